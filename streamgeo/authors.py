"""What is remembered of one author: the tokens of their recent posts, never the text.

A state is little-endian int64s: the format version, the latest arrival, and then for each post its
id's hash, its time, its number of tokens, and the tokens. Times are Unix seconds.
"""

from hashlib import blake2b

import numpy as np

from streamgeo.compiled import Ints, kernel
from streamgeo.errors import StreamgeoError

STATE_VERSION = 1
MOST_POSTS = 300
MOST_TOKENS = 4_000

_HEADER, _POST_HEADER = 2, 3
_EMPTY = np.array([STATE_VERSION, 0], "<i8").tobytes()


def author_key(source: str, user: str) -> bytes:
    return blake2b(f"{source}:{user}".encode(), digest_size=16).digest()


def last_arrival(state: bytes) -> float:
    return float(_open(state)[1])


def remember(
    state: bytes | None, post_id: str, tokens: bytes, time: int, arrival: int, window: int
) -> tuple[bytes, Ints]:
    """The state with this post in it, and the tokens to locate its author from."""
    updated, document = _remember(
        _open(state or _EMPTY),
        stable_hash(post_id),
        np.frombuffer(tokens, "<i8"),
        time,
        arrival,
        window,
    )
    return updated.tobytes(), document


def forget(state: bytes, post_id: str) -> bytes | None:
    """The state without this post, or None when nothing is left."""
    values = _open(state)
    at = _find(values, stable_hash(post_id))
    if at < len(values):
        values = np.delete(values, slice(at, at + _POST_HEADER + values[at + 2]))
    return values.tobytes() if len(values) > _HEADER else None


def _open(state: bytes) -> Ints:
    values = np.frombuffer(state, "<i8")
    if values[0] != STATE_VERSION:
        raise StreamgeoError(
            f"author state of format version {values[0]} is newer than this streamgeo; upgrade it"
        )
    return values


def stable_hash(name: str) -> int:
    return int.from_bytes(blake2b(name.encode(), digest_size=8).digest(), signed=True)


@kernel
def _find(state: Ints, post: int) -> int:
    at = _HEADER
    while at < len(state) and state[at] != post:
        at += _POST_HEADER + state[at + 2]
    return at


@kernel
def _remember(
    state: Ints, post: int, tokens: Ints, time: int, arrival: int, window: int
) -> tuple[Ints, Ints]:
    tokens = tokens[:MOST_TOKENS]
    own = _find(state, post)
    after = own + _POST_HEADER + state[own + 2] if own < len(state) else own
    earlier = state[own + _POST_HEADER : after]
    replayed = own < len(state) and len(earlier) == len(tokens) and (earlier == tokens).all()
    entry = np.array([post, state[own + 1] if replayed else time, len(tokens)])
    time = entry[1]
    # A replay keeps its place and ignores later posts, so it gives the record it gave before.
    # Anything else, an edit too, goes last.
    if replayed:
        posts = state[_HEADER:]
        own -= _HEADER
    else:
        posts = np.concatenate((state[_HEADER:own], state[after:], entry, tokens))
        own = len(posts) - _POST_HEADER - len(tokens)

    oldest = min(time, arrival) - window  # a date far in the future must not erase the rest
    post_count = token_count = at = 0
    while at < len(posts):
        if posts[at + 1] >= oldest:
            post_count, token_count = post_count + 1, token_count + posts[at + 2]
        at += _POST_HEADER + posts[at + 2]

    updated, document = np.empty(_HEADER + len(posts), np.int64), np.empty(len(posts), np.int64)
    updated[0], updated[1] = STATE_VERSION, max(state[1], arrival)
    kept, used, at = _HEADER, 0, 0
    while at < len(posts):
        size = posts[at + 2]
        if posts[at + 1] >= oldest and (post_count > MOST_POSTS or token_count > MOST_TOKENS):
            post_count, token_count = post_count - 1, token_count - size
        elif posts[at + 1] >= oldest:
            for position in range(_POST_HEADER + size):
                updated[kept + position] = posts[at + position]
            kept += _POST_HEADER + size
            if at <= own and abs(posts[at + 1] - time) <= window:
                for position in range(size):
                    document[used + position] = posts[at + _POST_HEADER + position]
                used += size
        at += _POST_HEADER + size
    return updated[:kept], document[:used]
