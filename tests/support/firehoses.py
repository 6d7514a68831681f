"""A loopback server that gives scripted answers, over HTTP and WebSockets."""

import asyncio
import json
from contextlib import asynccontextmanager

from aiohttp import web
from aiohttp.test_utils import TestServer

V2_PATH = "/xrpc/network.bsky.jetstream.subscribeEvents"


@asynccontextmanager
async def serving(*answers):
    """Gives each request the next answer, and repeats the last. Yields its URL and the requests."""
    requests = []

    async def handle(request):
        requests.append(request)
        return await answers[min(len(requests), len(answers)) - 1](request)

    app = web.Application()
    app.router.add_get("/{path:.*}", handle)
    async with TestServer(app, host="127.0.0.1") as server:
        assert [address[0] for address in server.runner.addresses] == ["127.0.0.1"]
        yield f"http://127.0.0.1:{server.port}", requests


def http(status=200, body=None, headers=None):
    async def answer(_):
        return web.json_response(body, status=status, headers=headers)

    return answer


def socket(*frames, then="listen", after=0):
    """After its frames, the server drops the line, closes, stops reading, or goes on listening."""

    async def answer(request):
        link = web.WebSocketResponse(protocols=["xrpc.v1.json"], autoping=then != "freeze")
        await link.prepare(request)
        listening = asyncio.create_task(link.receive())
        await asyncio.sleep(after)
        for frame in frames:
            await link.send_str(frame if isinstance(frame, str) else json.dumps(frame))
        if then == "drop":
            request.transport.close()
        elif then == "close":
            await link.close()
        elif then == "freeze":
            await asyncio.sleep(60)
        await listening
        return link

    return answer


def lines(*pieces, then="stall"):
    async def answer(request):
        response = web.StreamResponse()
        await response.prepare(request)
        for piece in pieces:
            await response.write(piece)
            await asyncio.sleep(0.02)
        if then == "drop":
            request.transport.close()
        elif then == "stall":
            await asyncio.sleep(60)
        return response

    return answer
