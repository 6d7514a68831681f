"""local-geocode as a locator: the first of its matches, which it sorts by priority."""

from collections.abc import Sequence

from geocode.geocode import Geocode

NOWHERE = {"latitude": None, "longitude": None}


class LocalGeocode:
    def __init__(self) -> None:
        self._geocode = Geocode()
        self._geocode.load()  # the default settings, whose tables ship with the package

    def records(self, posts: Sequence[dict]) -> list[dict]:
        decode = self._geocode.decode
        found = [
            (decode(p.get("text") or " ".join(p.get("tags", ()))) or [NOWHERE])[0] for p in posts
        ]
        return [
            {"id": post["id"], "lat": place["latitude"], "lon": place["longitude"]}
            for post, place in zip(posts, found, strict=True)
        ]
