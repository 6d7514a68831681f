"""X's filtered stream, or any other v2 stream whose address is given."""

from collections.abc import AsyncGenerator

import aiohttp

from streamgeo.feeds.service import FeedError, Message, Service
from streamgeo.posts.layouts.streams import LineJoiner

# The API is being renamed from tweets to posts, and answers 400 to a spelling it does not know.
_FIELDS = (
    {"tweet.fields": "author_id,created_at,entities,geo,note_tweet,referenced_tweets"},
    {"post.fields": "author_id,created_at,entities,geo,note_post,referenced_posts"},
)


class X(Service):
    name = "x"
    default_url = "https://api.x.com/2/tweets/search/stream"
    token_variable = "STREAMGEO_X_TOKEN"
    stall_seconds = 30  # X sends an empty line at least every 20 seconds

    async def messages(
        self, session: aiohttp.ClientSession, cursor: int | None
    ) -> AsyncGenerator[Message, None]:
        async with await self._connect(session) as response:
            if response.status == 409:
                raise FeedError("x answered HTTP 409: add a rule to the filtered stream first")
            if response.status != 200:
                raise self.refusal(response.status, response.headers)
            joiner = LineJoiner()  # a line that a drop cuts short stays in it
            async for chunk in response.content.iter_any():
                for line in joiner.add(chunk).splitlines():
                    if line.strip():
                        yield Message(line)

    async def _connect(self, session: aiohttp.ClientSession) -> aiohttp.ClientResponse:
        for fields in [{}] if self.url.query else _FIELDS:
            response = await session.get(
                self.url, params=fields, headers=self._bearer(), allow_redirects=False
            )
            if response.status != 400:
                break
            response.close()
        return response
