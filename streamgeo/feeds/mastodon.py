"""A Mastodon server's public timeline, or one hashtag's, over its WebSocket."""

from collections.abc import AsyncGenerator

import aiohttp
import msgspec
from yarl import URL

from streamgeo.feeds.service import Message, Service
from streamgeo.posts.limits import MAX_MESSAGE_BYTES


class _Urls(msgspec.Struct):
    streaming: str


class _Configuration(msgspec.Struct):
    urls: _Urls


class _Instance(msgspec.Struct):
    configuration: _Configuration


class _Failure(msgspec.Struct):
    """What the server sends, on a socket that stays open, when it refuses a subscription."""

    error: str
    status: int = 400


class Mastodon(Service):
    name = "mastodon"
    token_variable = "STREAMGEO_MASTODON_TOKEN"
    takes_query = True

    def __init__(self, url: str | None = None, query: str | None = None) -> None:
        super().__init__(url, query)
        # Ids and local accounts' names are unique only on their own server.
        self.source = f"mastodon@{self.url.host}"

    async def messages(
        self, session: aiohttp.ClientSession, cursor: int | None
    ) -> AsyncGenerator[Message, None]:
        stream = {"stream": "hashtag", "tag": self.query.lstrip("#")} if self.query else None
        async with session.ws_connect(
            (await self._streaming_host(session)).with_path("/api/v1/streaming"),
            params=stream or {"stream": "public"},
            headers=self._bearer(),
            heartbeat=self.stall_seconds,  # a quiet timeline is no stall, but a lost ping is
            max_msg_size=MAX_MESSAGE_BYTES,
        ) as socket:
            async for received in socket:
                if received.type is not aiohttp.WSMsgType.TEXT:
                    return
                value = received.data.encode()
                try:
                    failure = msgspec.json.decode(value, type=_Failure)
                except (msgspec.DecodeError, RecursionError):
                    yield Message(value)
                else:
                    raise self.refusal(failure.status)

    async def _streaming_host(self, session: aiohttp.ClientSession) -> URL:
        async with session.get(self.url.with_path("/api/v2/instance")) as response:
            if response.status == 429 or response.status >= 500:
                raise self.refusal(response.status, response.headers)
            try:
                instance = msgspec.json.decode(await response.read(), type=_Instance)
            except msgspec.DecodeError:
                return self.url  # older and closed servers do not say
        return self._checked(instance.configuration.urls.streaming)
