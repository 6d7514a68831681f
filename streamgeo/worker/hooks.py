"""Faust in batches. Every use of Faust's private parts is here, written against its pinned version.

Stock Faust makes an event of each message, and acknowledges it even when its agent raised or its
output was refused. Here an event is a whole `Batch`, and the consumer moves in lock-step:

    fetch ─▶ each topic's agent handles its batch ─▶ the fetch's offsets are safe ─▶ fetch ...

So an offset is committed only after its agent has returned. A rebalance or a stop waits for the
round in hand and commits it. Whatever was fetched beyond that is dropped unhandled, and the
partition's next owner starts from the commit.
"""

import asyncio
import logging
import time
from collections import OrderedDict
from collections.abc import Awaitable, Callable, Iterable, Mapping, Set
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Protocol, cast

import faust
import numpy as np
from aiokafka import AIOKafkaConsumer, ConsumerRebalanceListener, TopicPartition, errors
from faust.app import base
from faust.serializers import codecs
from faust.tables.manager import TableManager
from faust.transport.drivers import aiokafka as driver
from faust.types import TP, ConsumerMessage

from streamgeo.kafka.batch import Batch
from streamgeo.kafka.header_names import tolerate_any_header_name
from streamgeo.kafka.settings import BrokerError
from streamgeo.worker.settings import Settings

log = logging.getLogger(__name__)
_FAUST_LOG = logging.getLogger("faust")  # or our subclasses would log Faust's chatter as ours

# Large batches are cheaper, but a slow model must not keep the probes or a rebalance waiting.
ROUND_SECONDS = 0.2
ROUND_MESSAGES = (256, 16_384)
POLL_SECONDS = 0.25
COMMIT_SECONDS = 0.5
GRACE_SECONDS = 20  # for the round in hand, at a rebalance or a stop
CONTACT_SECONDS = 5

Handler = Callable[[Batch], Awaitable[None]]


class Owner(Protocol):
    """Whom the consumer reports to. It is never called while an agent has a batch."""

    def topics(self) -> Set[str]:
        """The topics to consume now. Each needs an agent."""

    async def on_assigned(self, partitions: Set[TP], *, unbroken: bool) -> None:
        """Comes before their first batch. `unbroken`: nobody else had those that were ours."""

    async def on_progress(self) -> None:
        """A fetch has been handled, even an empty one, and Kafka is answering."""


@dataclass
class _Tenure:
    """The time from one rebalance to the next."""

    partitions: set[TP]
    generation: int
    begun: bool = False
    ended: bool = False


@dataclass
class _Fetch:
    tenure: _Tenure
    batches: list[Batch]
    positions: dict[TP, int]
    answered: bool


@dataclass
class _Delivery:
    """The value of a Faust event. The agent that takes it up answers with its task."""

    batch: Batch
    work: asyncio.Future[asyncio.Future[None]]


class _Unchanged(codecs.Codec):
    def _loads(self, s: Any) -> Any:
        return s


class _RawRecords(OrderedDict[Any, Any]):
    """For aiokafka's fetcher: hand over its compiled records, and not a Python copy of each."""

    def __setitem__(self, partition: Any, fetched: Any) -> None:
        if records := getattr(fetched, "_partition_records", None):
            records._consumer_record = lambda _, record: record
        super().__setitem__(partition, fetched)


class _Listener(ConsumerRebalanceListener):  # type: ignore[misc]
    def __init__(self, thread: "_Thread") -> None:
        self._thread = thread

    def on_partitions_assigned(self, assigned: Iterable[TopicPartition]) -> None:
        self._thread.begin_tenure({TP(*partition) for partition in assigned})

    async def on_partitions_revoked(self, revoked: Iterable[TopicPartition]) -> None:
        await self._thread.end_tenure()


class _Thread(driver.AIOKafkaConsumerThread):
    """Kafka's side of the consumer. It has its own thread, so a long batch misses no heartbeat."""

    logger = _FAUST_LOG
    _tenure: _Tenure | None = None

    @property
    def _settings(self) -> Settings:
        return cast(BatchApp, self.app).settings

    def _create_worker_consumer(self, transport: Any) -> AIOKafkaConsumer:
        self._rebalance_listener = _Listener(self)
        tolerate_any_header_name()
        return AIOKafkaConsumer(
            **self._settings.connection.client_settings(),
            group_id=self._settings.group,
            partition_assignment_strategy=[self.app.assignor],
            enable_auto_commit=False,
            auto_offset_reset="earliest",
            isolation_level="read_committed",
            fetch_max_wait_ms=int(POLL_SECONDS * 1000),
            session_timeout_ms=int(self._settings.session_seconds * 1000),
            heartbeat_interval_ms=500,
            rebalance_timeout_ms=2 * GRACE_SECONDS * 1000,
            request_timeout_ms=3 * GRACE_SECONDS * 1000,
            max_poll_interval_ms=1_800_000,  # restoring a large table takes a while
            metadata_max_age_ms=30_000,
        )

    async def on_start(self) -> None:
        await super().on_start()
        self._ensure_consumer()._fetcher._records = _RawRecords()

    async def on_thread_stop(self) -> None:
        # Without a broker, aiokafka either waits or lets the cancellation of its own task escape.
        with suppress(TimeoutError, asyncio.CancelledError):
            await asyncio.wait_for(super().on_thread_stop(), CONTACT_SECONDS)

    def begin_tenure(self, partitions: set[TP]) -> None:
        self._tenure = _Tenure(partitions, self._ensure_consumer()._coordinator.generation)

    async def end_tenure(self) -> None:
        tenure, self._tenure = self._tenure, None
        if tenure:
            finishing = cast(BatchConsumer, self.consumer).finish(tenure)
            await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(finishing, self.parent_loop))

    async def fetch(self, most: int) -> _Fetch | None:
        """Up to `most` messages, without waiting for more than one. None during a rebalance."""
        consumer = self._ensure_consumer()
        consumer._coordinator.check_errors()
        if consumer._fetcher.error_future.done():
            consumer._fetcher.error_future.result()
        with consumer._subscription.fetch_context():
            tenure = self._tenure
            if tenure is None or consumer._subscription.reassignment_in_progress:
                await asyncio.sleep(0.02)
                return None
            if not tenure.begun:
                return _Fetch(tenure, [], {}, answered=False)
            fetched = await consumer._fetcher.fetched_records((), 0, most)
            if not fetched:
                await asyncio.wait([consumer._fetcher._create_fetch_waiter()], timeout=POLL_SECONDS)
                if consumer._subscription.reassignment_in_progress or self._tenure is not tenure:
                    return None
                fetched = await consumer._fetcher.fetched_records((), 0, most)
        return _Fetch(tenure, _batches(fetched), *self._standing())

    def _standing(self) -> tuple[dict[TP, int], bool]:
        """Each partition's position, and whether Kafka is answering."""
        consumer = self._ensure_consumer()
        assignment = consumer._subscription.subscription.assignment
        states = {TP(*partition): assignment.state_value(partition) for partition in assignment.tps}
        positions = {tp: state.position for tp, state in states.items() if state.has_valid_position}
        heard = max((state.timestamp or 0 for state in states.values()), default=np.inf) / 1000
        in_group = consumer._coordinator.coordinator_id is not None
        return positions, in_group and time.time() < heard + CONTACT_SECONDS

    async def lag(self, handled: Mapping[TP, int]) -> dict[TP, int]:
        """Asked of Kafka, since the fetches of a stuck worker would never show it grow."""
        consumer = self._ensure_consumer()
        partitions = list(consumer.assignment())
        if not partitions:
            return {}
        async with asyncio.timeout(CONTACT_SECONDS):
            lag = {}
            for partition, end in (await consumer.end_offsets(partitions)).items():
                position = handled.get(partition)
                if position is None:
                    start = (await consumer.beginning_offsets([partition]))[partition]
                    position = max(start, await consumer.committed(partition) or 0)
                lag[TP(*partition)] = max(end - position, 0)
            return lag

    async def skip_backlog(self, partitions: Iterable[TP]) -> None:
        """Start at the end where the group has no offset yet, and commit that at once."""
        consumer = self._ensure_consumer()
        ours = [TopicPartition(*partition) for partition in partitions]
        if new := [partition for partition in ours if await consumer.committed(partition) is None]:
            ends = await consumer.end_offsets(new)
            for partition, end in ends.items():
                consumer.seek(partition, end)
            await consumer.commit(ends)

    async def commit_offsets(self, offsets: Mapping[TP, int]) -> bool:
        try:
            async with asyncio.timeout(CONTACT_SECONDS):
                await self._ensure_consumer().commit(
                    {TopicPartition(*partition): offset for partition, offset in offsets.items()}
                )
        except (TimeoutError, errors.CommitFailedError, errors.IllegalStateError):
            return False
        return True


def _batches(fetched: Mapping[TopicPartition, list[Any]]) -> list[Batch]:
    batches = []
    for topic in {partition.topic for partition in fetched}:
        own = {tp.partition: records for tp, records in fetched.items() if tp.topic == topic}
        records = [record for some in own.values() for record in some]
        batches.append(Batch.of(topic, records, np.repeat(list(own), list(map(len, own.values())))))
    return batches


class BatchConsumer(driver.Consumer):
    """The agents' side of the consumer."""

    logger = _FAUST_LOG
    _thread: _Thread

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._round = asyncio.Lock()
        self._deadline: asyncio.Timeout | None = None
        self._tenure: _Tenure | None = None
        self._closing = False
        self._most = ROUND_MESSAGES[0]
        self._safe: dict[TP, int] = {}  # offsets whose messages' outputs are all acknowledged
        self._committed: dict[TP, int] = {}
        self._next_commit = 0.0

    def _new_consumer_thread(self) -> _Thread:
        return _Thread(self, loop=self.loop, beacon=self.beacon)

    async def subscribe(self, topics: Iterable[str]) -> None:
        """Faust would subscribe to the topic of every agent and table. The `Owner` chooses."""

    def verify_event_path(self, now: float, tp: TP) -> None:
        """Faust's stall detector reads sensors that count single messages."""

    async def consume(self, owner: Owner) -> None:
        """Until it is cancelled or an agent raises. Either way it commits what is safe."""
        rounds = asyncio.create_task(self._rounds(owner))
        try:
            await asyncio.shield(rounds)
        except errors.KafkaError as error:
            raise BrokerError(f"cannot consume from Kafka: {error}") from error
        finally:
            self._closing = True
            await self.finish(self._tenure)
            rounds.cancel()

    async def lag(self) -> dict[TP, int] | None:
        """The messages not yet handled in each of our partitions, if Kafka says."""
        with suppress(TimeoutError, errors.KafkaError):
            return cast(dict[TP, int], await self._thread.call_thread(self._thread.lag, self._safe))
        return None

    async def finish(self, tenure: _Tenure | None) -> None:
        """Let the round in hand end, commit, and take up nothing more of this tenure."""
        if tenure is None or tenure.ended:
            async with self._round:  # whoever ended it may still be committing
                return
        tenure.ended = True
        if self._deadline:
            self._deadline.reschedule(self.loop.time() + GRACE_SECONDS)
        async with self._round:
            if not await self._commit_safe():
                log.warning("could not commit, so some records will be repeated")
            self._safe, self._committed = {}, {}

    async def _rounds(self, owner: Owner) -> None:
        subscribed: Set[str] = set()
        while not self._closing:
            if subscribed != owner.topics():
                subscribed = owner.topics()
                await self.finish(self._tenure)
                await self._thread.subscribe(subscribed)
            fetch = await self._thread.call_thread(self._thread.fetch, self._most)
            async with self._round:
                if fetch and not (fetch.tenure.ended or self._closing):
                    await self._within_deadline(self._handle(fetch, owner))

    async def _within_deadline(self, work: Awaitable[None]) -> None:
        """There is none until `finish` sets one."""
        self._deadline = deadline = asyncio.timeout(None)
        try:
            async with deadline:
                await work
        except TimeoutError:
            if not deadline.expired():
                raise
            log.warning("gave up a batch, which will be handled again")
        finally:
            self._deadline = None

    async def _handle(self, fetch: _Fetch, owner: Owner) -> None:
        if not fetch.tenure.begun:
            await self._begin(fetch.tenure, owner)
            return
        began = time.perf_counter()
        for batch in fetch.batches:
            await self._hand_to_agent(batch)
        if fetch.batches:
            rate = sum(map(len, fetch.batches)) / (time.perf_counter() - began)
            self._most = int(np.clip(rate * ROUND_SECONDS, *ROUND_MESSAGES))
        self._safe = fetch.positions
        if time.monotonic() >= self._next_commit:
            await self._commit_safe()
        if fetch.answered:
            await owner.on_progress()

    async def _begin(self, tenure: _Tenure, owner: Owner) -> None:
        earlier, self._tenure = self._tenure, tenure
        settings = cast(BatchApp, self.app).settings
        if settings.start == "latest":
            inputs = [tp for tp in tenure.partitions if tp.topic in settings.topics.inputs]
            await self._thread.call_thread(self._thread.skip_backlog, inputs)
        await self.app.topics.on_partitions_assigned(tenure.partitions)
        unbroken = earlier is not None and tenure.generation == earlier.generation + 1
        await owner.on_assigned(tenure.partitions, unbroken=unbroken)
        tenure.begun = True

    async def _hand_to_agent(self, batch: Batch) -> None:
        delivery = _Delivery(batch, self.loop.create_future())
        message = ConsumerMessage(
            topic=batch.topic,
            partition=int(batch.partitions[0]),
            offset=int(batch.offsets[0]),
            timestamp=time.time(),
            timestamp_type=0,
            headers=None,
            key=None,
            value=cast(bytes, delivery),
            checksum=None,
            generation_id=self.app.consumer_generation_id,
        )
        message.tracked = True  # keeps it out of Faust's books, so Faust itself never commits
        await self.callback(message)
        await (await delivery.work)

    async def _commit_safe(self) -> bool:
        safe = self._safe
        if safe != self._committed:
            if not await self._thread.call_thread(self._thread.commit_offsets, safe):
                return False
            self._committed = safe
        self._next_commit = time.monotonic() + COMMIT_SECONDS
        return True


class _Transport(driver.Transport):
    Consumer = BatchConsumer


class _Tables(TableManager):
    """Without Faust's recovery, which replays a changelog one event at a time."""

    logger = _FAUST_LOG

    async def on_start(self) -> None:
        self._tables_registered.set()


def table_contents(table: Any) -> dict[Any, Any]:
    """The dictionary inside a table. Whoever changes it must write the changelog."""
    return cast(dict[Any, Any], table.data.data)


class BatchApp(faust.App):
    """It has no producer, web server or directory: `Writer` and `health` do those jobs."""

    logger = _FAUST_LOG

    class BootStrategy(base.BootStrategy):
        enable_kafka_producer = False
        enable_web = False

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._consuming = False
        super().__init__(
            settings.group,
            loop=asyncio.get_running_loop(),
            store="memory://",
            TableManager=_Tables,
            table_standby_replicas=0,
            topic_allow_declare=False,
            topic_disable_leader=True,
        )

    def batch_agent(self, topic: str, handle: Handler) -> None:
        """Add an agent that calls `handle` on each batch of `topic`."""

        async def agent(stream: Any) -> None:
            async for delivery in stream.noack():
                # In a task, so that an error reaches the consumer and not Faust's supervisor,
                # which would restart the agent and go on.
                work = asyncio.ensure_future(handle(delivery.batch))
                delivery.work.set_result(work)
                await asyncio.wait([work])

        self.agent(self.topic(topic, value_serializer=_Unchanged()), name=topic)(agent)

    async def consume(self, owner: Owner) -> None:
        """Run the agents until this is cancelled or one of them raises."""
        try:
            await self.start()
            self.flow_control.resume()
            self._consuming = True
            await cast(BatchConsumer, self.consumer).consume(owner)
        finally:
            self._consuming = False
            await self.stop()

    async def lag(self) -> dict[TP, int] | None:
        return await cast(BatchConsumer, self.consumer).lag() if self._consuming else None

    def _new_transport(self) -> _Transport:
        return _Transport(self.conf.broker_consumer, self)

    async def on_first_start(self) -> None:
        """Faust would create directories for stores on disk."""

    async def on_stop(self) -> None:
        """Faust would drain its queues and commit, which `consume` has done."""
