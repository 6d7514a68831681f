"""From photos to areas, language models and the index for the similarity search."""

from array import array
from dataclasses import asdict

import numpy as np
from scipy import sparse

from streamgeo.compiled import Floats, Ints, kernel
from streamgeo.geo import latlon_to_xyz
from streamgeo.models.locator import Estimates
from streamgeo.models.placing.areas import AreaModel
from streamgeo.models.placing.locator import PlacingLocator
from streamgeo.models.placing.search import PhotoIndex
from streamgeo.models.store import Contents
from streamgeo.models.terms import TermIndex
from streamgeo.models.words import word_sets
from streamgeo.text.tokens import Documents, whole_words
from trainer.corpus import Corpus
from trainer.folds import Fitted, Fold
from trainer.placing.language import fit_level
from trainer.placing.medoids import k_medoids, nearest
from trainer.placing.parameters import Parameters, choose_parameters
from trainer.progress import stage, steps
from trainer.settings import Settings


def fit(corpus: Corpus, folds: list[Fold], settings: Settings) -> Fitted:
    parameters = choose_parameters(settings, len(corpus))
    held_out = [Estimates(np.empty(0), np.empty(0), np.empty(0), np.empty(0, bool))]
    for number, fold in enumerate(folds, 1):
        stage(f"Validation fold {number} of {len(folds)}")
        locator = PlacingLocator(build(fold.learn, parameters, settings.seed))
        held_out.append(locator.estimate(fold.check.served))
        del locator  # two models of millions of photos need not be in memory together
    stage("The final model")
    return Fitted(build(corpus, parameters, settings.seed), Estimates.concatenate(held_out))


def build(corpus: Corpus, parameters: Parameters, seed: int) -> Contents:
    chance = np.random.default_rng(seed)
    terms, photos, term_photos = _number_terms(corpus)
    points = np.concatenate(
        [latlon_to_xyz(part.lat, part.lon).astype(np.float32) for part in corpus.chunks()]
    )
    # The last level is the whole training set as one area.
    medoids = [k_medoids(points, count, chance) for count in steps([*parameters.areas, 1], "Areas")]
    areas = np.array([nearest(level, points) for level in medoids])
    model = _area_model(photos, term_photos, points, medoids, areas, parameters)
    areas += model.level_starts[:-1, None].astype(np.int32)
    accurate = (corpus.accuracy == 0) | (corpus.accuracy >= parameters.min_accuracy)
    searched = np.flatnonzero(accurate & (parameters.similar_photos > 0))
    index = _photo_index(photos, searched, points, areas, model)
    arrays = {f"lm_{name}": values for name, values in model._asdict().items()}
    arrays |= {f"photo_{name}": values for name, values in index._asdict().items()}
    used = asdict(parameters) | {"areas": [len(level) for level in medoids[:-1]]}
    return Contents({"parameters": used}, arrays | terms.to_arrays())


def _number_terms(corpus: Corpus) -> tuple[TermIndex, Documents, Ints]:
    """Every word of the corpus, each photo's set of them, and how many photos have each."""
    seen = [np.unique(whole_words(part.tokens).values) for part in corpus.chunks()]
    terms = TermIndex.build(np.unique(np.concatenate(seen)))
    values, lengths = array("i"), []
    term_photos = np.zeros(len(terms.keys), np.int64)
    for part in steps(list(corpus.chunks()), "Terms"):
        words = word_sets(part.tokens)
        numbers = terms.find(words.values)
        np.add.at(term_photos, numbers, 1)
        values.frombytes(numbers.tobytes())
        lengths.append(words.lengths)
    return terms, Documents.of_lengths(np.asarray(values), np.concatenate(lengths)), term_photos


def _area_model(
    photos: Documents,
    term_photos: Ints,
    points: Floats,
    medoids: list[Floats],
    areas: Ints,
    parameters: Parameters,
) -> AreaModel:
    whole_set = len(parameters.features)
    term_level = np.full(len(term_photos), whole_set, np.int32)
    log_priors, per_terms, gains = [], [], []
    for number in steps(range(whole_set), "Language models"):
        level = fit_level(
            photos, areas[number], term_photos, parameters.features[number], parameters
        )
        new = level.vocabulary & (term_level == whole_set)
        term_level[new] = number
        level.gains.data *= np.repeat(new, np.diff(level.gains.indptr))
        level.gains.eliminate_zeros()
        gains.append(level.gains.copy())  # without the room that the other terms took
        log_priors.append(level.log_prior)
        per_terms.append(level.per_term)
    spreads = [
        np.bincount(area, _km_from(level, area, points)) / np.bincount(area)
        for level, area in zip(medoids, areas, strict=True)
    ]
    joined = sparse.hstack(gains, format="csr")
    return AreaModel(
        level_starts=np.cumsum([0, *map(len, medoids)]),
        log_prior=np.concatenate([*log_priors, [0.0]]),
        per_term=np.concatenate([*per_terms, [0.0]]),
        medoids=np.concatenate(medoids),
        spread_km=np.concatenate(spreads),
        term_level=term_level,
        gain_offsets=joined.indptr.astype(np.int64),
        gain_areas=joined.indices.astype(np.int32),
        gains=joined.data,
    )


def _photo_index(
    photos: Documents, rows: Ints, points: Floats, areas: Ints, model: AreaModel
) -> PhotoIndex:
    rows = rows[np.lexsort((_km_from(model.medoids, areas[0], points)[rows], areas[0, rows]))]
    photo_areas = areas[:, rows]
    numbers = np.arange(len(rows))
    firsts, ends = np.full(len(model.medoids), len(rows)), np.zeros(len(model.medoids), np.int64)
    for level in photo_areas:
        np.minimum.at(firsts, level, numbers)
        np.maximum.at(ends, level, numbers + 1)
    return PhotoIndex(
        points[rows],
        photos.lengths.astype(np.int32)[rows],
        photo_areas,
        np.column_stack([firsts, ends]),
        *_invert(photos.values, photos.offsets, rows, len(model.term_level)),
    )


def _km_from(medoids: Floats, area: Ints, points: Floats) -> Floats:
    return np.asarray(np.sqrt(sum((medoids[area, n] - points[:, n]) ** 2 for n in range(3))))


@kernel
def _invert(terms: Ints, offsets: Ints, rows: Ints, term_count: int) -> tuple[Ints, Ints]:
    """For each term, the positions in `rows` of the photos that have it, in ascending order."""
    counts = np.zeros(term_count + 1, np.int64)
    for row in rows:
        for term in terms[offsets[row] : offsets[row + 1]]:
            counts[term + 1] += 1
    term_offsets = np.cumsum(counts)
    photos, filled = np.empty(term_offsets[-1], np.int32), term_offsets.copy()
    for photo, row in enumerate(rows):
        for term in terms[offsets[row] : offsets[row + 1]]:
            photos[filled[term]] = photo
            filled[term] += 1
    return term_offsets, photos
