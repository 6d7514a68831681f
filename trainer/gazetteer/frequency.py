"""How often a name turns up as ordinary words, from wordfreq's lists."""

import numpy as np
import wordfreq

from streamgeo.compiled import Floats, Ints
from streamgeo.models.terms import TermIndex
from streamgeo.text.tokenizer import tokenize_names
from streamgeo.text.tokens import HASH_MASK, Documents, whole_words

RAREST = 1e-8
_SHARE_BESIDE_ENGLISH = 0.3
_PHRASE_AFFINITY = 10.0  # words that make a name follow each other more often than by chance


def ordinary_frequency(names: Documents, keys: Ints) -> Floats:
    """For each tokenized name, its frequency as one word plus that of its words in a row."""
    index, frequencies = _word_list()

    def look_up(hashes: Ints) -> Floats:
        return np.asarray(frequencies[index.find(hashes)])

    logs = np.log(np.maximum(look_up(names.values & HASH_MASK), RAREST))
    in_a_row = np.exp(np.bincount(names.owners, logs, names.size)) * _PHRASE_AFFINITY
    return np.asarray(look_up(keys) + np.where(names.lengths > 1, in_a_row, 0))


def _word_list() -> tuple[TermIndex, Floats]:
    keys, frequencies = [], []
    for language, path in wordfreq.available_languages("best").items():
        english = language == "en"
        bands = wordfreq.read_cBpack(path)[: None if english else 600]  # a band is a centibel
        words = whole_words(tokenize_names([word for band in bands for word in band]))
        each = np.repeat(10 ** (-np.arange(len(bands)) / 100), [len(band) for band in bands])
        single = words.lengths == 1
        keys.append(words.values[words.offsets[:-1][single]])
        frequencies.append(each[single] * (1 if english else _SHARE_BESIDE_ENGLISH))
    distinct, word = np.unique(np.concatenate(keys), return_inverse=True)
    highest = np.zeros(len(distinct) + 1)  # the last stands for unknown words
    np.maximum.at(highest, word, np.concatenate(frequencies))
    return TermIndex.build(distinct), highest
