"""Kafka Connect: its schema envelope, and the Twitter source connector's statuses and deletes."""

from msgspec import Struct, convert

from streamgeo.posts.events import Deletion, Event, Post, Skip
from streamgeo.posts.markup import unescape
from streamgeo.posts.networks.x_v1 import SOURCE
from streamgeo.posts.parsing import parse_json
from streamgeo.posts.times import network_time
from streamgeo.posts.values import NOWHERE, REFUSALS, optional_id, point, required_id

_ENVELOPE = frozenset({"schema", "payload"})


class User(Struct, rename="pascal"):
    id: int | str | None = None
    protected: bool | None = None


class Hashtag(Struct, rename="pascal"):
    text: str


class Position(Struct, rename="pascal"):
    latitude: float
    longitude: float


class Status(Struct, rename="pascal"):
    id: int | str
    text: str
    user: User | None = None
    created_at: float | str | None = None
    retweet: bool | None = None
    geo_location: Position | None = None
    hashtag_entities: list[Hashtag] | None = None
    user_mention_entities: list[User] | None = None


class DeletionNotice(Struct, rename="pascal"):
    status_id: int | str
    user_id: int | str | None = None


def unwrap(message: object) -> object:
    """The message inside any envelopes. A string schema's payload is JSON within a string."""
    while isinstance(message, dict) and message.keys() == _ENVELOPE:
        message = message["payload"]
        if isinstance(message, str):
            message = parse_json(message.encode())
    return message


def read_status(message: object) -> Event:
    status = convert(message, Status)
    user = status.user or User()
    if status.retweet:
        return Skip("repost")
    if user.protected:
        return Skip("not_public")
    position = status.geo_location
    lat, lon = point(position.latitude, position.longitude) if position else NOWHERE
    return Post(
        id=required_id(status.id),
        source=SOURCE,
        user=optional_id(user.id),
        text=unescape(status.text),
        tags=[hashtag.text for hashtag in status.hashtag_entities or ()],
        time=network_time(status.created_at),
        lat=lat,
        lon=lon,
        mentions=[str(other.id) for other in status.user_mention_entities or () if other.id],
    )


def read_tombstone(key: bytes | None) -> Event:
    """A null value deletes the status that its key names. Other keys may be anything at all."""
    try:
        notice = convert(unwrap(parse_json(key or b"")), DeletionNotice)
        return Deletion(required_id(notice.status_id), SOURCE, optional_id(notice.user_id))
    except REFUSALS:
        return Skip("empty")
