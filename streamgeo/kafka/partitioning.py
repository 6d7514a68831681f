"""The partition of a key, as Kafka's Java client chooses it."""

from collections.abc import Sequence

import numpy as np

from streamgeo.compiled import Array, Ints, kernel

_SEED = 0x9747B28C
_MIX = 0x5BD1E995
_WORD = 0xFFFFFFFF


def partitions_of(keys: Sequence[bytes], partitions: int) -> Ints:
    lengths = np.fromiter(map(len, keys), np.int64, len(keys))
    return (_murmur2(np.frombuffer(b"".join(keys), np.uint8), lengths) & 0x7FFFFFFF) % partitions


@kernel
def _murmur2(joined: Array, lengths: Array) -> Ints:
    hashes = np.empty(len(lengths), np.int64)
    at = 0
    for index, length in enumerate(lengths):
        state = _SEED ^ length
        for _ in range(length // 4):
            word = np.int64(0)
            for byte in range(4):
                word |= np.int64(joined[at + byte]) << (8 * byte)
            at += 4
            word = word * _MIX & _WORD
            word = (word ^ word >> 24) * _MIX & _WORD
            state = (state * _MIX & _WORD) ^ word
        if length % 4:
            for byte in range(length % 4):
                state ^= np.int64(joined[at + byte]) << (8 * byte)
            at += length % 4
            state = state * _MIX & _WORD
        state = (state ^ state >> 13) * _MIX & _WORD
        hashes[index] = state ^ state >> 15
    return hashes
