"""How far the workers have come, from Kafka's offsets. It holds for any number of workers."""

import asyncio
import time
from collections.abc import AsyncGenerator, Iterable, Mapping
from typing import NamedTuple

from aiokafka import AIOKafkaConsumer, TopicPartition, errors
from aiokafka.admin import AIOKafkaAdminClient

from streamgeo.kafka.cluster import admin_client, partition_counts
from streamgeo.kafka.settings import Connection, Topics

POLL_SECONDS = 1.0
PATIENCE_SECONDS = 8.0


class Offsets(NamedTuple):
    at: float  # on the monotonic clock
    output_ends: dict[int, int]  # by partition; empty while the topic does not exist
    lag: int | None  # input messages that the group has yet to commit, where Kafka will say


async def poll_offsets(
    connection: Connection, topics: Topics, group: str
) -> AsyncGenerator[Offsets, None]:
    """A reading every second. Raises `BrokerError` or `TimeoutError` when Kafka stops answering."""
    async with (
        admin_client(connection) as admin,
        AIOKafkaConsumer(**connection.client_settings()) as consumer,
    ):
        while True:
            async with asyncio.timeout(PATIENCE_SECONDS):
                widths = await partition_counts(admin)
                inputs = _partitions([*topics.inputs, f"{group}-authors"], widths)
                lag = await _lag(admin, consumer, group, inputs)
                ends = await consumer.end_offsets(_partitions([topics.output], widths))
            yield Offsets(time.monotonic(), {p.partition: end for p, end in ends.items()}, lag)
            await asyncio.sleep(POLL_SECONDS)


async def _lag(
    admin: AIOKafkaAdminClient, consumer: AIOKafkaConsumer, group: str, inputs: list[TopicPartition]
) -> int | None:
    if not inputs:
        return None
    try:
        committed = await admin.list_consumer_group_offsets(group)
    except (
        errors.BrokerResponseError
    ):  # the coordinator is starting, or the group is not ours to see
        return None
    done = await consumer.beginning_offsets(inputs)
    for partition in done.keys() & committed.keys():
        done[partition] = max(done[partition], committed[partition].offset)
    ends = await consumer.end_offsets(inputs)
    return sum(max(ends[partition] - done[partition], 0) for partition in inputs)


def _partitions(names: Iterable[str], widths: Mapping[str, int]) -> list[TopicPartition]:
    return [TopicPartition(name, n) for name in names for n in range(widths.get(name, 0))]
