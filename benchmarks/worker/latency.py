"""From the moment a post is due to be sent until the broker has appended its record."""

import asyncio
import gc
import time
from collections.abc import Sequence
from contextlib import aclosing
from itertools import islice
from pathlib import Path

import numpy as np
import orjson

from benchmarks.worker.rig import Job, lengths, messages, running
from streamgeo.kafka.follower import messages_so_far
from streamgeo.kafka.settings import Connection
from streamgeo.kafka.writer import Writer

SECONDS = 8
WARM_SECONDS = 1
TICK_SECONDS = 0.005


def latencies_ms(
    connection: Connection, model: Path, posts: Sequence[dict], rate: float
) -> np.ndarray:
    """Posts are due at a steady `rate`, so a sender that falls behind counts against the worker."""
    job = Job.on(connection)
    pairs = list(islice(messages(posts), 1 + int(rate * (WARM_SECONDS + SECONDS))))
    keys, values = zip(*pairs, strict=True)
    gc.collect()  # now, so that the sender does not pause to look through all of those

    async def feed(processes: list) -> float:
        async def until_answered(total: int) -> None:
            async with aclosing(lengths(job, processes)) as readings:
                while await anext(readings) < total:
                    pass

        async with Writer(connection) as writer:
            await writer.write(job.source, keys[:1], values[:1])
            await until_answered(1)
            began, sent = time.time(), 1
            while sent < len(pairs):
                await asyncio.sleep(TICK_SECONDS)
                due = 1 + int((time.time() - began) * rate)
                await writer.write(job.source, keys[sent:due], values[sent:due])
                sent = due
        await until_answered(len(pairs))
        return began

    with running(job.worker(model)) as processes:
        began = asyncio.run(feed(processes))
    appended = {
        message.key.decode().partition(":")[2]: message.timestamp
        for batch in messages_so_far(connection, job.output)
        for message in batch
    }
    arrivals = np.array([appended[orjson.loads(value)["id"]] for value in values])
    due = (began + np.arange(len(pairs)) / rate) * 1000
    return (arrivals - due)[1 + int(rate * WARM_SECONDS) :]
