"""Times, coordinates and tags, in the spellings that every format shares."""

import re
from datetime import UTC, datetime

import msgspec


class MalformedError(ValueError):
    """Ends the reading of one post, and becomes its `Rejection`."""


def utc_time(value: str | float) -> str | None:
    """ISO 8601 in UTC. A time without a zone is taken to be in UTC."""
    try:
        if not isinstance(value, str):
            moment = datetime.fromtimestamp(value, UTC)
        elif not value:
            return None
        else:
            moment = datetime.fromisoformat(value)
            if value[-1] == "Z" and value[4:17:3] == "--T::":
                return value
            moment = moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (ValueError, OverflowError, OSError):
        raise MalformedError("`time` is not a date and time") from None
    return str(msgspec.to_builtins(moment))


def point(
    lat: float | str | None, lon: float | str | None
) -> tuple[float, float] | tuple[None, None]:
    if lat is None and lon is None:
        return None, None
    if lat is None or lon is None:
        raise MalformedError("only one of `lat` and `lon` is given")
    try:
        lat, lon = float(lat), float(lon)
    except ValueError:
        raise MalformedError("`lat` or `lon` is not a number") from None
    if not (-90 <= lat <= 90 and -180 <= lon <= 180):
        raise MalformedError("coordinates are out of range")
    return (lat, lon) if lat or lon else (None, None)


def split_tags(joined: str) -> list[str]:
    return [tag for tag in re.split(r"[,; ]+", joined) if tag]
