"""Finding known terms, of one word or several, among tokens."""

from typing import NamedTuple

import numpy as np

from streamgeo.compiled import Array, Ints, frozen, inline, kernel
from streamgeo.text import tokens as flag
from streamgeo.text.tokens import Documents, extend, flags_of, hash_of, scatter

PHRASE_BUDGET = 12  # three plain words, six capitalised ones or syllables, or twelve letters
ANY_WORD_COUNT = 255
_HANDLE_SALT = 0x15555AAAA555  # keeps @paris apart from the word

# What surrounds a match, beside the flags of its first token.
IN_LONGER_WORD = flag.FLAG_COUNT  # only a part of its word or tag
BEFORE_COMMA = 2 * flag.FLAG_COUNT  # and a capital after that, as in "Paris, Texas"
ALONE = 4 * flag.FLAG_COUNT  # the post has at most one other word, so it reads like a tag
CONTEXT_COUNT = 8 * flag.FLAG_COUNT


class TermIndex(NamedTuple):
    """A hash table from a term's hash to its position in `keys`."""

    keys: Ints
    slots: Ints
    sieve: Ints  # a bit for each key, small enough for the cache: most look-ups end here
    most_words: Ints  # "to be" must not match the town of Tobe

    @classmethod
    def build(cls, keys: Ints, most_words: Ints | None = None) -> "TermIndex":
        if most_words is None:
            most_words = np.full(len(keys), ANY_WORD_COUNT)
        keys = frozen(keys.astype(np.int64))
        size = 1 << max(len(keys) * 3 // 2, 8).bit_length()
        slots, sieve = np.full(size, -1, np.int32), np.zeros(size, np.uint8)
        _fill(keys, slots, sieve)
        return cls(keys, frozen(slots), frozen(sieve), frozen(most_words.astype(np.uint8)))

    @classmethod
    def from_arrays(cls, arrays: dict[str, Array], prefix: str = "term") -> "TermIndex":
        return cls(*(frozen(arrays[f"{prefix}_{field}"]) for field in cls._fields))

    def to_arrays(self, prefix: str = "term") -> dict[str, Array]:
        return {f"{prefix}_{field}": array for field, array in self._asdict().items()}

    def find(self, keys: Ints) -> Ints:
        """The term of each key, or -1."""
        return _find_all(self.keys, self.slots, frozen(keys))

    def match(self, tokens: Documents, *, overlapping: bool = False) -> "Matches":
        """The terms in each document. The longest wins, unless all that overlap are wanted."""
        return Matches(*_match(self, candidates(tokens, self.sieve), tokens, overlapping))


class Candidates(NamedTuple):
    """Runs of tokens that may be terms, ordered by their start, then by their length."""

    keys: Ints
    spans: Ints  # the first token's position times 16, plus the number of tokens
    offsets: Ints


class Matches(NamedTuple):
    terms: Ints
    contexts: Ints
    spans: Ints
    offsets: Ints


EVERYTHING = frozen(np.full(1, 255, np.uint8))


def candidates(tokens: Documents, sieve: Ints = EVERYTHING) -> Candidates:
    """Every word, phrase and handle that passes the sieve."""
    return Candidates(*_candidates(tokens.values, tokens.offsets, sieve))


def span_bounds(spans: Ints) -> tuple[Ints, Ints]:
    return spans >> 4, (spans >> 4) + (spans & 15)


def _cost(flags: int) -> int:
    if flags & flag.SCRIPT == flag.LETTER:
        return 1
    if flags & (flag.CAPITAL | flag.TAG) or flags & flag.SCRIPT == flag.SYLLABLE:
        return 2
    return 4


_COSTS = np.array([_cost(flags) for flags in range(flag.FLAG_COUNT)], np.uint8)


@kernel
def _candidates(tokens: Ints, offsets: Ints, sieve: Ints) -> tuple[Ints, Ints, Ints]:
    room = len(tokens) * PHRASE_BUDGET + 1  # pages that stay untouched cost nothing
    keys, spans = np.empty(room, np.int64), np.empty(room, np.int64)
    found_offsets = np.zeros(len(offsets), np.int64)
    last_byte = len(sieve) - 1
    count = 0
    for document in range(len(offsets) - 1):
        end = offsets[document + 1]
        for first in range(offsets[document], end):
            flags = flags_of(tokens[first])
            key = hash_of(tokens[first]) ^ (_HANDLE_SALT if flags & flag.MENTION else 0)
            spent = np.int64(_COSTS[flags])
            after = first + 1
            while True:
                # No branch on the sieve, so that the processor can overlap its cache misses.
                bit = scatter(key)
                keys[count], spans[count] = key, first * 16 + after - first
                count += (sieve[(bit >> 3) & last_byte] >> (bit & 7)) & 1
                if after == end or not flags_of(tokens[after]) & flag.JOINS:
                    break
                spent += _COSTS[flags_of(tokens[after])]
                if spent > PHRASE_BUDGET:
                    break
                key = extend(key, tokens[after])
                after += 1
        found_offsets[document + 1] = count
    return keys[:count], spans[:count], found_offsets


@kernel
def _match(
    index: TermIndex, found: Candidates, tokens: Documents, overlapping: bool
) -> tuple[Ints, Ints, Ints, Ints]:
    known = _find_all(index.keys, index.slots, found.keys)
    terms, contexts = np.empty(len(known), np.int32), np.empty(len(known), np.int16)
    spans, offsets = np.empty(len(known), np.int64), np.zeros(len(found.offsets), np.int64)
    values, most_words = tokens.values, index.most_words
    count = 0
    for document in range(len(offsets) - 1):
        covered, start, end = 0, tokens.offsets[document], tokens.offsets[document + 1]
        for candidate in range(found.offsets[document], found.offsets[document + 1]):
            term, span = known[candidate], found.spans[candidate]
            first, after = span >> 4, (span >> 4) + (span & 15)
            if term < 0 or (after <= covered and not overlapping):
                continue
            if after - first > 1 and _word_count(values, first, after) > most_words[term]:
                continue
            if not overlapping and count > offsets[document] and spans[count - 1] >> 4 == first:
                count -= 1
            covered, alone = after, end - start <= after - first + 1
            terms[count], spans[count] = term, span
            contexts[count] = _context(values, first, after, end) | ALONE * alone
            count += 1
        offsets[document + 1] = count
    return terms[:count], contexts[:count], spans[:count], offsets


@inline
def _word_count(tokens: Ints, first: int, after: int) -> int:
    words = 1
    for position in range(first + 1, after):
        flags = flags_of(tokens[position])
        words += not flags & flag.GLUED and flags & flag.SCRIPT < flag.SYLLABLE
    return words


@inline
def _context(tokens: Ints, first: int, after: int, end: int) -> int:
    own = flags_of(tokens[first])
    following = flags_of(tokens[after]) if after < end else 0
    if (own | following) & flag.GLUED:
        return int(own | IN_LONGER_WORD)
    if following & flag.AFTER_COMMA and following & (flag.CAPITAL | flag.UPPER):
        return int(own | BEFORE_COMMA)
    return int(own)


@kernel
def _fill(keys: Ints, slots: Ints, sieve: Ints) -> None:
    last = len(slots) - 1
    for term in range(len(keys)):
        bit = scatter(keys[term])
        sieve[(bit >> 3) & last] |= 1 << (bit & 7)
        slot = (bit >> 3) & last
        while slots[slot] >= 0:
            slot = (slot + 1) & last
        slots[slot] = term


@kernel
def _find_all(keys: Ints, slots: Ints, wanted: Ints) -> Ints:
    terms = np.empty(len(wanted), np.int32)
    last = len(slots) - 1
    for row in range(len(wanted)):
        slot = (scatter(wanted[row]) >> 3) & last
        while slots[slot] >= 0 and keys[slots[slot]] != wanted[row]:
            slot = (slot + 1) & last
        terms[row] = slots[slot]
    return terms
