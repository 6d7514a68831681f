"""The plain form: streamgeo's own JSON, in which any network's event can be rewritten."""

from collections.abc import Callable
from typing import Annotated

import msgspec
from msgspec import UNSET, Meta, UnsetType

from streamgeo.posts.events import Deletion, Post
from streamgeo.posts.limits import MAX_NAME_CHARS, MAX_NAMES, MAX_TEXT_CHARS
from streamgeo.posts.values import MalformedError, point, split_tags, utc_time

Name = Annotated[str, Meta(max_length=MAX_NAME_CHARS)]
Text = Annotated[str, Meta(max_length=MAX_TEXT_CHARS)]
Names = Annotated[list[Name], Meta(max_length=MAX_NAMES)]


class Plain(msgspec.Struct, gc=False, forbid_unknown_fields=True):
    """A plain message as it was written. Any other key may be the mark of a network's format."""

    id: Name | int | None = None
    user: Name | int | None = None
    text: Text | UnsetType | None = UNSET
    tags: Names | Text | UnsetType | None = UNSET
    time: Name | float | None = None
    lat: float | Name | None = None
    lon: float | Name | None = None
    accuracy: int | None = None
    source: Name | None = None
    mentions: Names | None = None
    subsampled: bool | None = None
    deleted: bool | None = None


def from_plain(
    plain: Plain, source: str, name: Callable[[int], str], index: int
) -> Post | Deletion:
    post_id = None if plain.id is None else str(plain.id)
    user = None if plain.user is None else str(plain.user) or None
    if plain.deleted:
        return Deletion(post_id, plain.source or source, user)
    tags = plain.tags
    if plain.text is UNSET and tags is UNSET:
        raise MalformedError("a post needs a `text` or a `tags` key")
    lat, lon = point(plain.lat, plain.lon)
    return Post(
        post_id or name(index),
        plain.source or source,
        user,
        plain.text or "",
        split_tags(tags) if isinstance(tags, str) else tags or (),
        None if plain.time is None else utc_time(plain.time),
        lat,
        lon,
        plain.accuracy,
        plain.mentions or (),
        plain.subsampled is True,
    )


def to_plain(event: Post | Deletion) -> bytes:
    """The event as a plain message that reads back as the same event."""
    fields = msgspec.structs.asdict(event)
    written = {key: value for key, value in fields.items() if value or type(value) is float}
    if isinstance(event, Deletion):
        return msgspec.json.encode(written | {"deleted": True})
    return msgspec.json.encode(written | {"text": event.text})
