"""Validate, then build the sparse-coding model from all authors."""

from collections.abc import Iterable
from dataclasses import asdict, replace

import numpy as np

from streamgeo.compiled import Floats, Ints
from streamgeo.geo import distance_km, latlon_to_xyz, xyz_to_latlon
from streamgeo.models.sparse.locator import Verdict, signs_of_error
from streamgeo.models.sparse.parameters import Parameters
from streamgeo.models.sparse.table import Votes
from streamgeo.models.store import Contents
from streamgeo.text.tokens import whole_words
from trainer.corpus import Corpus
from trainer.folds import Fitted, Fold
from trainer.progress import stage, steps
from trainer.scores import central_point
from trainer.settings import Settings
from trainer.sparse.learner import Learner
from trainer.sparse.presets import given_flags, starting_parameters
from trainer.sparse.validation import FEWEST_CHECKS, Trial, join, search
from trainer.vocabulary import choose_vocabulary

PAPER_VOCABULARY = 5216
MOST_REGIONAL_WORDS = 200_000
_AUTHORS_A_NEIGHBOUR = 10  # in a smaller table, the neighbours would be most of it
_SCATTER_ALONE = np.array([1.0, 0.0, 0.0])


def fit(corpus: Corpus, folds: list[Fold], settings: Settings) -> Fitted:
    """The corpus has three located authors or more, so there is always a fold."""
    parameters, given = starting_parameters(settings), given_flags(settings)
    vocabulary = vocabulary_for(corpus, settings, parameters)
    located = corpus.take(corpus.located)
    if "neighbours" not in given:
        most = max(len(located) // _AUTHORS_A_NEIGHBOUR, 1)
        parameters = replace(parameters, neighbours=min(parameters.neighbours, most))

    def trial(fold: Fold) -> Trial:
        return Trial(Learner(fold.learn, vocabulary, parameters, settings.seed), fold)

    # Without a search, one fold's vectors at a time are in memory.
    trials: Iterable[Trial] = map(trial, steps(folds, "Holding out authors"))
    if settings.preset is None and sum(len(fold.check) for fold in folds) >= 2 * FEWEST_CHECKS:
        trials = list(trials)
        parameters = search(trials, parameters, given)
    tried, strengths = zip(*((t.votes(parameters), t.strength) for t in trials), strict=True)
    votes, strength = join(tried), np.concatenate(strengths)
    centre = latlon_to_xyz(*central_point(located.lat, located.lon))
    verdict = _fit_verdict(votes, strength, Corpus.concatenate([f.check for f in folds]), centre)

    stage("Learning from all authors")
    learner = Learner(corpus, vocabulary, parameters, settings.seed)
    return Fitted(_contents(learner, parameters, verdict), verdict.estimates(votes, strength))


def _contents(learner: Learner, parameters: Parameters, verdict: Verdict) -> Contents:
    arrays = learner.embedding.to_arrays() | learner.dictionaries(parameters)._asdict()
    table = {"table_features": learner.table_features(parameters), "table_latlon": learner.latlon}
    return Contents({"parameters": asdict(parameters)}, arrays | table | verdict._asdict())


def vocabulary_for(corpus: Corpus, settings: Settings, parameters: Parameters) -> Ints:
    vocabulary = choose_vocabulary(corpus, settings)
    if settings.vocabulary is None:
        regional = parameters.embedding == "regions"
        return vocabulary[: MOST_REGIONAL_WORDS if regional else PAPER_VOCABULARY]
    if settings.subsampling and settings.subsampling.of_vocabulary:
        # As in the paper, the vector loses the dropped words' places.
        return vocabulary[np.isin(vocabulary, whole_words(corpus.tokens).values)]
    return vocabulary


def _fit_verdict(votes: Votes, strength: Floats, truth: Corpus, centre: Floats) -> Verdict:
    """Weigh the signs of error by how well they foretell the root of the held-out errors."""
    evidence = strength > 0
    signs = signs_of_error(votes, strength)[evidence]
    weights = _SCATTER_ALONE
    if len(signs) >= FEWEST_CHECKS:
        errors = distance_km(*xyz_to_latlon(votes.xyz), truth.lat, truth.lon)[evidence]
        weights = np.linalg.lstsq(signs - signs.mean(axis=0), np.sqrt(errors))[0]
    doubts = signs @ weights
    return Verdict(centre, weights, np.array([doubts.max() + 1 if len(doubts) else 0.0]))
