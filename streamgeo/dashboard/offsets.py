"""How far the workers have come, from Kafka's offsets. It holds for any number of workers."""

import asyncio
import time
from collections.abc import AsyncGenerator
from typing import NamedTuple

from aiokafka import AIOKafkaConsumer, TopicPartition

from streamgeo.kafka.cluster import admin_client, partition_counts
from streamgeo.kafka.settings import Connection, Topics

POLL_SECONDS = 1.0
PATIENCE_SECONDS = 8.0


class Offsets(NamedTuple):
    at: float  # on the monotonic clock
    output_ends: dict[int, int] | None  # by partition; None while the topic does not exist
    lag: int  # input messages that the group has yet to commit


async def poll_offsets(
    connection: Connection, topics: Topics, group: str
) -> AsyncGenerator[Offsets, None]:
    """A reading every second. Raises `BrokerError` or `TimeoutError` when Kafka stops answering."""
    inputs = (*topics.inputs, f"{group}-authors")
    async with (
        admin_client(connection) as admin,
        AIOKafkaConsumer(**connection.client_settings()) as consumer,
    ):
        while True:
            async with asyncio.timeout(PATIENCE_SECONDS):
                widths = await partition_counts(admin)
                reading, writing = (
                    _partitions(inputs, widths),
                    _partitions((topics.output,), widths),
                )
                committed = await admin.list_consumer_group_offsets(group)
                starts = await consumer.beginning_offsets(reading) if reading else {}
                ends = await consumer.end_offsets(reading + writing) if reading + writing else {}
            done = {
                p: max(starts[p], committed[p].offset if p in committed else 0) for p in reading
            }
            yield Offsets(
                time.monotonic(),
                {p.partition: ends[p] for p in writing} or None,
                sum(max(ends[p] - done[p], 0) for p in reading),
            )
            await asyncio.sleep(POLL_SECONDS)


def _partitions(names: tuple[str, ...], widths: dict[str, int]) -> list[TopicPartition]:
    return [TopicPartition(name, n) for name in names for n in range(widths.get(name, 0))]
