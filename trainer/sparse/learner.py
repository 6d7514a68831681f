"""From one corpus and one choice of settings to a sparse-coding model's parts."""

from typing import NamedTuple

import numpy as np

from streamgeo.compiled import Floats, Ints
from streamgeo.models.sparse.embeddings import Embedding
from streamgeo.models.sparse.features import Dictionaries, Extractor
from streamgeo.models.sparse.locator import BLOCK
from streamgeo.models.sparse.parameters import Parameters
from streamgeo.models.terms import TermIndex
from trainer.corpus import Corpus
from trainer.sparse.dictionaries import learn_dictionaries
from trainer.sparse.regions import RegionalScores

CROSS_FITS = 10
MOST_UNLOCATED = 8_000


class Vectors(NamedTuple):
    full: Floats
    served: Floats


class Learner:
    """Embeds the table's authors, and some without coordinates for the dictionaries' sake."""

    def __init__(self, corpus: Corpus, vocabulary: Ints, parameters: Parameters, seed: int) -> None:
        chance = np.random.default_rng(seed)
        located = corpus.take(corpus.located)
        # Shuffled, so that the table's order says nothing of its authors.
        in_table = chance.permutation(len(located))[: parameters.table_rows]
        unlocated = chance.permutation(np.flatnonzero(~corpus.located))[:MOST_UNLOCATED]
        if parameters.embedding == "regions":
            scores = RegionalScores(located, vocabulary, parameters.regions, seed)
            self.embedding = scores.embedding()
            # A stranger's words never saw the stranger's place, so a row's must not see its own.
            parts = [
                _embed(scores.embedding(without=rows), located.take(rows))
                for rows in np.array_split(in_table, CROSS_FITS)
            ]
        else:
            nothing = np.empty((0, 0), np.float32)
            index = TermIndex.build(vocabulary)
            self.embedding = Embedding(parameters.embedding, index, nothing, nothing)
            parts = [_embed(self.embedding, located.take(in_table))]
        parts.append(_embed(self.embedding, corpus.take(unlocated)))
        self._vectors = Vectors(*map(np.concatenate, zip(*parts, strict=True)))
        self.latlon = np.column_stack([located.lat, located.lon])[in_table]
        self._seed = seed
        self._learned: dict[tuple[object, ...], Dictionaries] = {}

    def dictionaries(self, parameters: Parameters) -> Dictionaries:
        """A longer chain of refinements begins with a shorter one, so one serves for both."""
        p = parameters
        key = (p.patch_size, p.whitening, p.atoms, p.sparsity, p.upconversion)
        if key not in self._learned or len(self._learned[key].analysis) < p.stages:
            self._learned[key] = learn_dictionaries(*self._vectors, p, self._seed)
        mean, whitening, analysis, synthesis = self._learned[key]
        return Dictionaries(mean, whitening, analysis[: p.stages], synthesis[: p.stages])

    def features(self, vectors: Floats, parameters: Parameters) -> Floats:
        extractor = Extractor(self.dictionaries(parameters), parameters)
        starts = range(0, len(vectors), BLOCK)
        return np.concatenate([extractor.features(vectors[n : n + BLOCK]) for n in starts])

    def table_features(self, parameters: Parameters) -> Floats:
        """A column for each author, made from their text as it would be served."""
        served = self._vectors.served[: len(self.latlon)]
        return np.ascontiguousarray(self.features(served, parameters).T)


def _embed(embedding: Embedding, authors: Corpus) -> Vectors:
    return Vectors(embedding.embed(authors.tokens).vectors, embedding.embed(authors.served).vectors)
