"""One level's vocabulary, by chi-square, and its smoothed language model."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from streamgeo.compiled import Floats, Ints, Mask
from streamgeo.text.tokens import Documents
from trainer.placing.parameters import Parameters


class Level(NamedTuple):
    vocabulary: Mask
    log_prior: Floats
    per_term: Floats
    gains: sparse.csr_array  # terms by areas


def fit_level(
    photos: Documents, area: Ints, term_photos: Ints, features: int, parameters: Parameters
) -> Level:
    """`photos` are sets of terms, and `term_photos` says how many of them have each term."""
    sizes = np.bincount(area)
    vocabulary = np.zeros(len(term_photos), bool)
    seen = []
    for rows in np.split(np.argsort(area, kind="stable"), np.cumsum(sizes)[:-1]):
        terms, counts = _count_terms(photos, rows)
        scores = chi_square(counts, len(rows), term_photos[terms], len(area))
        vocabulary[terms[np.argsort(-scores, kind="stable")[:features]]] = True
        seen.append((terms, counts))

    background = term_photos / max(term_photos[vocabulary].sum(), 1)
    vocabulary_size = int(vocabulary.sum())
    per_term = np.zeros(len(sizes))
    columns, gains = [], []
    for number, (terms, counts) in enumerate(seen):
        terms, counts = terms[vocabulary[terms]], counts[vocabulary[terms]]
        per_term[number], ratios = _smooth(counts, background[terms], vocabulary_size, parameters)
        columns.append(terms)
        gains.append(np.log1p(ratios).astype(np.float32))
    offsets = np.cumsum([0, *map(len, columns)], dtype=np.int32)
    by_area = (np.concatenate(gains), np.concatenate(columns), offsets)
    matrix = sparse.csc_array(by_area, shape=(len(vocabulary), len(sizes))).tocsr()
    return Level(vocabulary, np.log(sizes / sizes.sum()), per_term, matrix)


def chi_square(both: Ints, in_area: int, with_term: Ints, total: int) -> Floats:
    """For each term, the statistic of the two-by-two table of photos: has it, is in the area."""
    share, term_share = in_area / total, with_term / total
    variance = total * share * (1 - share) * term_share * (1 - term_share)
    surplus = both - with_term * share
    return np.asarray(surplus**2 / np.where(variance > 0, variance, np.inf))


def _count_terms(photos: Documents, rows: Ints) -> tuple[Ints, Ints]:
    terms, counts = np.unique(photos.take(rows).values, return_counts=True)
    return terms, counts.astype(np.int32)


def _smooth(
    counts: Ints, background: Floats, vocabulary_size: int, parameters: Parameters
) -> tuple[float, Floats]:
    """Split P(term | area) into an unseen term's share and a seen term's surplus over it.

    Gives the log of the factor in the first that depends on the area, and the second as a ratio.
    """
    total = counts.sum()
    if parameters.smoothing == "dirichlet":
        return -np.log(total + parameters.mu), counts / (parameters.mu * background)
    if parameters.smoothing == "jelinek-mercer":
        own = parameters.jm_lambda
        return 0.0, own * counts / (total * (1 - own) * background)
    return -np.log(max(total + vocabulary_size, 1)), counts.astype(np.float64)
