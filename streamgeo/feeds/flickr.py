"""Flickr's newest public photos, by polling its search in order of upload."""

import asyncio
import time
from collections.abc import AsyncGenerator
from typing import Any

import aiohttp
import msgspec

from streamgeo.feeds.backoff import InterruptionError, Trouble
from streamgeo.feeds.service import FeedError, Message, Service
from streamgeo.posts.parsing import parse_json
from streamgeo.posts.values import REFUSALS

INDEXING_SECONDS = 300  # newer photos may not be searchable yet, and the cursor would pass them
PER_PAGE = 500
MOST_PAGES = 4000 // PER_PAGE  # a search repeats itself after 4,000 results

_BAD_KEY = 100
_PASSING_FAULTS = (0, 10, 105, 201)


class _Photos(msgspec.Struct):
    photo: list[dict[str, Any]] = []
    pages: int = 0


class _Answer(msgspec.Struct):
    stat: str
    code: int = 0
    photos: _Photos = msgspec.field(default_factory=_Photos)


class Flickr(Service):
    name = "flickr"
    default_url = "https://api.flickr.com/services/rest/"
    token_variable = "STREAMGEO_FLICKR_KEY"
    takes_query = True
    has_cursor = True
    request_seconds = 1.1  # a key may make 3,600 requests an hour
    idle_seconds = 30.0

    async def messages(
        self, session: aiohttp.ClientSession, cursor: int | None
    ) -> AsyncGenerator[Message, None]:
        """Moves the search's start forward instead of paging, except within one busy second."""
        since = cursor or int(time.time()) - INDEXING_SECONDS - 60
        page, seen = 1, set[str]()  # the photos uploaded in the second `since`
        while True:
            start, photos = since, await self._search(session, since, page)
            for photo in photos.photo:
                uploaded = str(photo.get("dateupload"))
                if uploaded.isdecimal() and int(uploaded) > since:
                    since, seen = int(uploaded), set()
                if (photo_id := str(photo.get("id"))) not in seen:
                    seen.add(photo_id)
                    yield Message(msgspec.json.encode(photo), since)
            more = bool(photos.photo) and page < photos.pages
            page = page + 1 if more and since == start else 1
            if page > MOST_PAGES:
                since, page = since + 1, 1
            await asyncio.sleep(self.request_seconds if more else self.idle_seconds)

    async def _search(self, session: aiohttp.ClientSession, since: int, page: int) -> _Photos:
        query: dict[str, str | int] = {
            "method": "flickr.photos.search",
            "api_key": self._token,
            "format": "json",
            "nojsoncallback": 1,
            "extras": "tags,description,date_upload,geo",
            "sort": "date-posted-asc",
            "min_upload_date": since,
            "max_upload_date": max(since, int(time.time()) - INDEXING_SECONDS),
            "per_page": PER_PAGE,
            "page": page,
            **({"text": self.query} if self.query else {}),
        }
        async with session.get(self.url, params=query, allow_redirects=False) as response:
            if response.status != 200:
                raise self.refusal(response.status, response.headers)
            try:
                answer = msgspec.convert(parse_json(await response.read()), _Answer, strict=False)
            except REFUSALS:
                raise InterruptionError(Trouble.SERVER, "flickr's answer is unreadable") from None
        if answer.stat == "ok":
            return answer.photos
        failure = f"flickr answered error {answer.code}"
        if answer.code in _PASSING_FAULTS:
            raise InterruptionError(Trouble.SERVER, failure)
        advice = self.token_variable if answer.code == _BAD_KEY else "--query"
        raise FeedError(f"{failure}: check {advice}")
