"""Batches of messages in, events out."""

from collections.abc import Callable, Sequence

import msgspec
import orjson

from streamgeo.posts.events import Reading, Rejection, Skip
from streamgeo.posts.plain import Plain, from_plain

_decode_plain = msgspec.json.Decoder(Plain).decode


def read_messages(
    values: Sequence[bytes | None],
    *,
    source: str,
    name: Callable[[int], str],
    keys: Sequence[bytes | None] | None = None,
) -> Reading:
    reading = Reading()
    for index, value in enumerate(values):
        if not value or value.isspace():
            reading.add(index, Skip("empty"))
            continue
        try:
            reading.events.append(from_plain(_decode_plain(value), source, name, index))
            reading.origins.append(index)
        except ValueError as error:
            reading.add(index, Rejection(str(error)))
    return reading


def read_objects(objects: Sequence[object], *, source: str, name: Callable[[int], str]) -> Reading:
    values = [orjson.dumps({"text": it} if isinstance(it, str) else it) for it in objects]
    return read_messages(values, source=source, name=name)
