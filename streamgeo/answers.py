"""From a locator's estimates to records."""

import hmac
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from streamgeo.compiled import Floats
from streamgeo.errors import SettingsError
from streamgeo.geo import distance_km
from streamgeo.models.model import Model
from streamgeo.posts.events import Deletion, Post
from streamgeo.text.tokens import Documents

Record = dict[str, Any]

KEEPABLE = ("text", "tags", "user")
DECIMALS = {"post": 3, "author": 1}
_LEAST_RADIUS_KM = {"post": 0.1, "author": 8.0}  # what rounding alone can be off by
_NONE = np.empty(0)


@dataclass(frozen=True, kw_only=True)
class Options:
    """How to answer. The command line's flags of the same names describe each."""

    subsample: str | None = None
    always_answer: bool = False
    max_radius_km: float = 1000.0
    ignore_gps: bool = False
    keep: Sequence[str] = ()
    pseudonym_key: str | None = field(default=None, repr=False)
    author_days: float = 7.0

    def __post_init__(self) -> None:
        if set(self.keep) - set(KEEPABLE):
            raise SettingsError(f"cannot keep {self.keep!r}: give a list of {', '.join(KEEPABLE)}")
        for name in ("max_radius_km", "author_days"):
            if not getattr(self, name) > 0:
                raise SettingsError(f"{name} must be above 0, not {getattr(self, name)}")
        if self.pseudonym_key == "":
            raise SettingsError("the pseudonym key is empty, so anyone could recompute the hashes")

    def pseudonym(self, event: Post | Deletion) -> str | None:
        if self.pseudonym_key is None or event.user is None:
            return None
        name = f"{event.source}:{event.user}"
        return hmac.digest(self.pseudonym_key.encode(), name.encode(), "sha256")[:12].hex()


class Answers(NamedTuple):
    """A record for each post; and the error and radius of each answer that GPS could check."""

    records: list[Record]
    located: int
    gps_errors_km: Floats
    gps_radii_km: Floats


def answer(model: Model, options: Options, posts: Sequence[Post], tokens: Documents) -> Answers:
    """Locate each post from its document in `tokens`."""
    scope, decimals = model.scope, DECIMALS[model.scope]
    estimates = model.locator.estimate(tokens)
    lat, lon = estimates.lat.astype(float), estimates.lon.astype(float)
    radius = np.maximum(model.radius_km(estimates.doubt), _LEAST_RADIUS_KM[scope]).round(1)
    located = (estimates.has_evidence & (radius <= options.max_radius_km)) | options.always_answer

    own_lat = np.array([post.lat for post in posts], float)
    has_gps = ~np.isnan(own_lat)
    errors, radii = _NONE, _NONE
    if has_gps.any():
        own_lon = np.array([post.lon for post in posts], float)
        errors = distance_km(lat, lon, own_lat, own_lon)[has_gps & located]
        radii = radius[has_gps & located]
        has_gps &= not options.ignore_gps
        lat[has_gps], lon[has_gps] = own_lat[has_gps], own_lon[has_gps]
        radius[has_gps] = _LEAST_RADIUS_KM[scope]
        located |= has_gps

    lat, lon = lat.round(decimals), lon.round(decimals)
    places, countries = model.places.name(lat, lon, np.where(located, radius, -1))
    located_form = blank_record(model, "located")
    forms = [
        blank_record(model, "unlocated") | {"reason": "no_evidence"},
        blank_record(model, "unlocated") | {"reason": "too_uncertain"},
        located_form,
        located_form | {"method": "gps"},
    ]
    form_numbers = np.where(located, 2 + has_gps, estimates.has_evidence).tolist()
    columns = (form_numbers, lat.tolist(), lon.tolist(), radius.tolist(), places, countries)
    records = []
    for post, form, north, east, radius_km, place, country in zip(posts, *columns, strict=True):
        record = forms[form].copy()  # several times quicker than a literal of 13 keys
        record["id"], record["source"], record["time"] = post.id, post.source, post.time
        if form >= 2:
            record["lat"], record["lon"], record["radius_km"] = north, east, radius_km
            record["place"], record["country"] = place, country
        records.append(record)
    for name in options.keep:
        for post, record in zip(posts, records, strict=True):
            record[name] = list(post.tags) if name == "tags" else getattr(post, name)
    return Answers(records, int(np.count_nonzero(located)), errors, radii)


def blank_record(model: Model, status: str) -> Record:
    return {
        "id": None,
        "source": None,
        "time": None,
        "status": status,
        "reason": None,
        "lat": None,
        "lon": None,
        "radius_km": None,
        "place": None,
        "country": None,
        "scope": model.scope,
        "method": model.method,
        "model": model.id,
    }
