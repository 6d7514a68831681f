"""Writing many messages at once, in order, and knowing that Kafka has them."""

import asyncio
import logging
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import count, repeat, takewhile
from typing import Any, Self

import numpy as np
from aiokafka import AIOKafkaProducer, errors
from aiokafka.producer.message_accumulator import BatchBuilder

from streamgeo.compiled import Ints
from streamgeo.kafka.cluster import REMINDER_SECONDS, RETRY_SECONDS, reach
from streamgeo.kafka.partitioning import partitions_of
from streamgeo.kafka.settings import BrokerError, Connection

log = logging.getLogger(__name__)

Headers = Sequence[tuple[str, bytes]]

BATCH_BYTES = 1_000_000  # just under a broker's default limit
# A topic that refuses a message this small is refusing everything: the message is not to blame.
ORDINARY_BYTES = 1024
_LIMIT_SECONDS = 5  # how long batches stay small for a topic that refused a larger one


@dataclass
class _Queue:
    """One partition's messages that Kafka does not have yet."""

    partition: int
    indexes: list[int]


class Writer:
    """An idempotent producer that writes whole batches. Use it with `async with`.

    It waits out a broker that is away. When a broker refuses a write, a `patient` writer tries
    until it is accepted, and any other raises `BrokerError`.
    """

    def __init__(self, connection: Connection, *, patient: bool = False) -> None:
        self._connection = connection
        self._patient = patient
        self._producer: AIOKafkaProducer | None = None
        self._turn = asyncio.Lock()
        self._writes = count()
        self._limits: dict[str, tuple[int, float]] = {}  # bytes in a batch, and until when
        self._next_reminder = 0.0

    async def __aenter__(self) -> Self:
        await reach(self._connection, wait=self._patient)
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._disconnect()

    async def write(
        self,
        topic: str,
        keys: Sequence[bytes | None],
        values: Sequence[bytes | None],
        *,
        headers: Sequence[Headers] | None = None,
        place: Callable[[Ints], Ints] | None = None,
    ) -> list[int]:
        """Return once every message is acknowledged, with the indexes of those too large to be.

        Messages with one key keep their order, also from call to call. Keys are spread as Kafka's
        Java client spreads them; `place` is shown each message's partition, and may change it.
        """
        too_large: list[int] = []
        queues: list[_Queue] | None = None if values else []
        async with self._turn:
            while queues is None or any(queue.indexes for queue in queues):
                try:
                    producer = await self._connected()
                    if queues is None:
                        width = len(await producer.partitions_for(topic))
                        queues = self._queues(keys, width, place)
                    limit = self._limit(topic)
                    batches = [
                        (queue, _batch(queue.indexes, limit, keys, values, headers))
                        for queue in queues
                        if queue.indexes
                    ]
                    too_large += await self._deliver(producer, topic, batches)
                except errors.KafkaError as error:
                    await self._disconnect()
                    if not (self._patient or error.retriable):
                        raise BrokerError(f"Kafka refuses writes to {topic}: {error}") from error
                    self._remind(topic, str(error))
                    await asyncio.sleep(RETRY_SECONDS)
                except asyncio.CancelledError:
                    await self._disconnect()  # or what was given up could still be written later
                    raise
        return sorted(too_large)

    def _queues(
        self, keys: Sequence[Any], width: int, place: Callable[[Ints], Ints] | None
    ) -> list[_Queue]:
        if None in keys:
            keyed = partitions_of([key or b"" for key in keys], width)
            chosen = np.where([key is None for key in keys], next(self._writes) % width, keyed)
        else:
            chosen = partitions_of(keys, width)
        if place:
            chosen = place(chosen)
        return [
            _Queue(number, np.flatnonzero(chosen == number).tolist())
            for number in np.flatnonzero(np.bincount(chosen)).tolist()
        ]

    async def _deliver(
        self, producer: AIOKafkaProducer, topic: str, batches: list[tuple[_Queue, BatchBuilder]]
    ) -> list[int]:
        """Send one batch for each partition, so that none can overtake a batch that fails."""
        deliveries = [
            await producer.send_batch(batch, topic, partition=queue.partition)
            for queue, batch in batches
        ]
        settled = asyncio.gather(*deliveries, return_exceptions=True)
        while (await asyncio.wait([settled], timeout=10))[1]:
            self._remind(topic, "no acknowledgement yet")
        too_large, refusal = [], None
        for (queue, batch), delivery in zip(batches, deliveries, strict=True):
            error, sent = delivery.exception(), batch.record_count()
            oversized = (
                isinstance(error, errors.MessageSizeTooLargeError) and batch.size() > ORDINARY_BYTES
            )
            if error is None:
                del queue.indexes[:sent]
            elif oversized and sent > 1:
                limit = min(batch.size() // 2, self._limit(topic))
                self._limits[topic] = limit, time.monotonic() + _LIMIT_SECONDS
            elif oversized:
                too_large.append(queue.indexes.pop(0))
            else:
                refusal = error
        if any(delivery.exception() for delivery in deliveries):
            await self._disconnect()  # a failed batch leaves a gap in the producer's sequence
        if refusal:
            raise refusal
        return too_large

    def _limit(self, topic: str) -> int:
        limit, until = self._limits.get(topic, (0, 0))
        return limit if time.monotonic() < until else BATCH_BYTES

    async def _connected(self) -> AIOKafkaProducer:
        if self._producer is None:
            self._producer = AIOKafkaProducer(
                **self._connection.client_settings(),
                enable_idempotence=True,
            )
            await self._producer.start()
        return self._producer

    async def _disconnect(self) -> None:
        producer, self._producer = self._producer, None
        if producer is not None:
            # `stop` would wait for ever for a batch that Kafka does not take.
            producer._message_accumulator.fail_all(errors.ProducerClosed())
            with suppress(TimeoutError, errors.KafkaError):
                await asyncio.wait_for(producer.stop(), 2)

    def _remind(self, topic: str, cause: str) -> None:
        if time.monotonic() >= self._next_reminder:
            log.warning("cannot write; still trying", extra={"topic": topic, "cause": cause})
            self._next_reminder = time.monotonic() + REMINDER_SECONDS


def _batch(
    indexes: list[int],
    limit: int,
    keys: Sequence[bytes | None],
    values: Sequence[bytes | None],
    headers: Sequence[Headers] | None,
) -> BatchBuilder:
    """As many of the first messages as fit in `limit` bytes. One alone always does."""
    batch = BatchBuilder(limit, compression_type=0)
    # Straight to aiokafka's compiled builder, which answers None once it is full. Its Python
    # wrapper costs more than the work.
    appended = map(
        batch._builder.append,
        count(),
        repeat(int(time.time() * 1000)),
        map(keys.__getitem__, indexes),
        map(values.__getitem__, indexes),
        (list(headers[index]) for index in indexes) if headers else repeat([]),
    )
    batch._relative_offset = len(list(takewhile(bool, appended)))
    return batch
