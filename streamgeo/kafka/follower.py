"""Reading a topic outside any consumer group, so that nothing is committed."""

import asyncio
import logging
from collections.abc import AsyncGenerator, Iterator

from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition, errors

from streamgeo.kafka.cluster import RETRY_SECONDS, admin_client, partition_counts, reach
from streamgeo.kafka.settings import BrokerError, Connection, checked_name
from streamgeo.posts.events import Reading
from streamgeo.posts.messages import read_messages

log = logging.getLogger(__name__)


async def follow(
    connection: Connection,
    topic: str,
    *,
    from_start: bool = False,
    to_end: bool = False,
    wait: bool = False,
) -> AsyncGenerator[list[ConsumerRecord], None]:
    """Batches of a topic's messages, from now on or `from_start`. Close it with `aclosing`.

    With `to_end` it stops at what was the end when it began. Otherwise it waits for a missing
    topic, without creating it, and with `wait` for a missing broker too.
    """
    await reach(connection, wait=wait)
    width, is_new = await _width(connection, checked_name(topic), wait=not to_end)
    consumer = AIOKafkaConsumer(
        **connection.client_settings(),
        auto_offset_reset="earliest",
        enable_auto_commit=False,
        isolation_level="read_committed",
    )
    try:
        await consumer.start()
        partitions = [TopicPartition(topic, number) for number in range(width)]
        consumer.assign(partitions)
        if not (from_start or is_new):
            await consumer.seek_to_end()
        ends = await consumer.end_offsets(partitions) if to_end else {}
        while partitions:
            fetched = await consumer.getmany(*partitions, timeout_ms=500)
            batch = [message for messages in fetched.values() for message in messages]
            if to_end:
                batch = [m for m in batch if m.offset < ends[topic, m.partition]]
                partitions = [p for p in partitions if await consumer.position(p) < ends[p]]
            if batch:
                yield batch
    except errors.KafkaError as error:
        raise BrokerError(f"cannot read {topic}: {error}") from error
    finally:
        await consumer.stop()


async def _width(connection: Connection, topic: str, *, wait: bool) -> tuple[int, bool]:
    """The topic's number of partitions, and whether it appeared only while we waited."""
    waited = False
    async with admin_client(connection) as admin:
        while topic not in (counts := await partition_counts(admin)):
            if not wait:
                raise BrokerError(f"Kafka at {connection.broker} has no topic {topic}")
            if not waited:
                log.warning("waiting for the topic to be created", extra={"topic": topic})
            waited = True
            await asyncio.sleep(RETRY_SECONDS)
    return counts[topic], waited


def messages_so_far(connection: Connection, topic: str) -> Iterator[list[ConsumerRecord]]:
    """Batches of a topic's messages from its start to its present end, without asyncio."""
    batches = follow(connection, topic, from_start=True, to_end=True)

    async def next_batch() -> list[ConsumerRecord] | None:
        return await anext(batches, None)

    with asyncio.Runner() as runner:
        try:
            while batch := runner.run(next_batch()):
                yield batch
        finally:
            runner.run(batches.aclose())


def read_topic(connection: Connection, topic: str) -> Iterator[Reading]:
    """The posts in a topic from its start to its present end, read as the worker reads them."""
    for batch in messages_so_far(connection, topic):
        yield _reading(topic, batch)


def _reading(topic: str, batch: list[ConsumerRecord]) -> Reading:
    return read_messages(
        [message.value for message in batch],
        keys=[message.key for message in batch],
        source=topic,
        name=lambda index: f"{topic}-{batch[index].partition}-{batch[index].offset}",
    )
