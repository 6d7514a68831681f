"""Bluesky's Jetstream, v1 and v2.

The envelope is the server's, but the record is whatever a client wrote. So only its text must be
well formed: a broken facet, tag or embed is passed over.
"""

from typing import Any, TypeVar

from msgspec import Struct, ValidationError, convert, field

from streamgeo.posts.events import Deletion, Event, Post, Skip
from streamgeo.posts.markup import join_text
from streamgeo.posts.times import network_time
from streamgeo.posts.values import MalformedError, required_id

SOURCE = "bluesky"
POSTS = "app.bsky.feed.post"

Part = TypeVar("Part")


class Commit(Struct):
    operation: str
    collection: str
    rkey: str
    record: Any = None


class Account(Struct):
    active: bool = True
    status: str | None = None


class Frame(Struct):
    """A v1 message, or the payload of a v2 one."""

    did: str
    kind: str = ""
    time_us: int | None = None
    time: str | None = None
    commit: Any = None
    account: Account | None = None


class Kind(Struct):
    name: str = field(name="$type")


class Envelope(Struct):
    payload: Kind


class Record(Struct):
    text: str
    facets: Any = None
    tags: Any = None
    embed: Any = None


class Span(Struct, rename="camel"):
    byte_start: int
    byte_end: int


class Feature(Struct):
    tag: str | None = None
    did: str | None = None


class Facet(Struct):
    index: Span
    features: list[Feature]


class Picture(Struct):
    alt: str


def read_v1(message: object) -> Event:
    frame = convert(message, Frame)
    return _read(frame.kind, frame, frame.commit)


def read_v2(message: dict[str, Any]) -> Event:
    if message["$type"] == "error":
        return Skip("notice")
    kind = convert(message, Envelope).payload.name.rpartition("#")[2]
    if kind not in ("commit", "account", "sync"):
        return Skip("notice")
    return _read(kind, convert(message["payload"], Frame), message["payload"])


def _read(kind: str, frame: Frame, fields: object) -> Event:
    author = required_id(frame.did, "author")
    # A sync voids an author's earlier records, and those that still exist are sent again.
    if kind == "sync" or (kind == "account" and frame.account == Account(False, "deleted")):
        return Deletion(None, SOURCE, author)
    if kind != "commit":
        return Skip("notice")
    commit = convert(fields, Commit)
    if commit.collection != POSTS:
        return Skip("not_a_post")
    uri = f"at://{author}/{POSTS}/{commit.rkey}"
    if commit.operation == "delete":
        return Deletion(uri, SOURCE, author)
    if commit.record is None:
        raise MalformedError("the commit has no record")
    record = convert(commit.record, Record)
    facets = _well_formed(record.facets, Facet)
    features = [feature for facet in facets for feature in facet.features]
    tags = [feature.tag for feature in features if feature.tag] + _well_formed(record.tags, str)
    return Post(
        id=uri,
        source=SOURCE,
        user=author,
        text=join_text(_without_links(record.text, facets), *_descriptions(record.embed)),
        tags=list(dict.fromkeys(tags)),
        time=network_time(frame.time_us or frame.time),
        mentions=[feature.did for feature in features if feature.did],
    )


def _well_formed(items: object, kind: type[Part]) -> list[Part]:
    parts = []
    for item in items if isinstance(items, list) else ():
        try:
            parts.append(convert(item, kind))
        except ValidationError:
            continue
    return parts


def _without_links(text: str, facets: list[Facet]) -> str:
    """Links and mentions look like domains, often cut short, so only their facets can find them."""
    spans = sorted(
        (facet.index.byte_start, facet.index.byte_end)
        for facet in facets
        if not any(feature.tag for feature in facet.features)
    )
    if not spans:
        return text
    encoded, kept, position = text.encode(), [], 0
    for start, end in spans:
        if 0 <= start < end:
            kept.append(encoded[position:start].strip(b" "))
            position = max(position, end)
    return b" ".join([*kept, encoded[position:].strip(b" ")]).decode(errors="ignore")


def _descriptions(embed: object) -> list[str]:
    """The alt text of the author's own pictures or video, but nothing from a quote or link card."""
    media = embed.get("media", embed) if isinstance(embed, dict) else None
    if not isinstance(media, dict):
        return []
    pictures = media.get("images") or media.get("items") or [media]
    return [picture.alt for picture in _well_formed(pictures, Picture)]
