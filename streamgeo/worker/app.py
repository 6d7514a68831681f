"""The worker's life: load, connect, run the agents, stop."""

import asyncio
import gc
import logging
import signal
import time
from collections.abc import Awaitable, Callable, Set
from contextlib import AsyncExitStack, suppress
from functools import partial

from faust.types import TP
from prometheus_client import CollectorRegistry, disable_created_metrics

from streamgeo.kafka.batch import Batch
from streamgeo.kafka.cluster import admin_client, create_topics, reach
from streamgeo.kafka.settings import BrokerError
from streamgeo.kafka.writer import Writer
from streamgeo.worker.authors import AuthorTable
from streamgeo.worker.health import Health, serving
from streamgeo.worker.hooks import BatchApp, Handler
from streamgeo.worker.metrics import Metrics
from streamgeo.worker.models import Models
from streamgeo.worker.settings import Settings
from streamgeo.worker.stages import Stages

log = logging.getLogger(__name__)

CHORE_SECONDS = 1


class Worker:
    def __init__(self, settings: Settings, registry: CollectorRegistry) -> None:
        self._settings, self._registry = settings, registry
        self._health = Health(settings.stall_seconds)
        self._metrics = Metrics(registry, settings.topics.inputs)
        self._models = Models(settings.model_paths, settings.options, self._metrics)
        self._writer = Writer(settings.connection, patient=True)
        self._app = BatchApp(settings)
        self._authors = AuthorTable(self._app, settings, self._writer)
        self._topics: Set[str] = set(settings.topics.inputs)

        stages = Stages(settings, self._models, self._authors, self._writer, self._metrics)
        handlers: dict[str, Handler] = {
            settings.topics.tweets: stages.on_messages,
            settings.topics.photos: stages.on_messages,
            settings.authors_topic: stages.on_digests,
        }
        for topic, handler in handlers.items():
            self._app.batch_agent(topic, partial(self._timed, handler))
        self._metrics.last_progress.set_function(lambda: self._health.last_progress)
        self._metrics.authors.set_function(lambda: len(self._authors.states))

    async def run(self) -> None:
        """Until it is cancelled, which stops it cleanly."""
        settings = self._settings
        async with AsyncExitStack() as stack:
            if settings.port is not None:
                server = serving(settings.host, settings.port, self._health, self._registry)
                await stack.enter_async_context(server)
            await self._models.load()
            self._health.enter("waiting for Kafka")
            await reach(settings.connection, wait=True)
            await create_topics(
                settings.connection, settings.public_topics(), partitions=settings.partitions
            )
            if self._models.need_authors or await self._authors_topic_exists():
                await self._take_up_authors()
            await stack.enter_async_context(self._writer)
            for chore in (self._health.warn_if_stalled, self._show_lag, self._swap_models):
                stack.callback(asyncio.create_task(_regularly(chore)).cancel)
            self._health.enter("joining the group")
            _quieten_garbage_collector()
            await self._app.consume(self)

    def topics(self) -> Set[str]:
        return self._topics

    async def on_assigned(self, partitions: Set[TP], *, unbroken: bool) -> None:
        log.info("assigned", extra={"partitions": [f"{t}-{n}" for t, n in sorted(partitions)]})
        ours = {number for topic, number in partitions if topic == self._settings.authors_topic}
        restoring = partial(self._health.enter, "restoring authors")
        await self._authors.hold(ours, unbroken=unbroken, on_progress=restoring)

    async def on_progress(self) -> None:
        await self._authors.expire_some()
        self._health.progress()

    async def _timed(self, handler: Handler, batch: Batch) -> None:
        began = time.perf_counter()
        await handler(batch)
        self._metrics.batch_seconds.labels(batch.topic).observe(time.perf_counter() - began)

    async def _authors_topic_exists(self) -> bool:
        """An earlier author model may have left digests there, and they need their records."""
        async with admin_client(self._settings.connection) as admin:
            return self._settings.authors_topic in await admin.list_topics()

    async def _take_up_authors(self) -> None:
        if self._settings.authors_topic not in self._topics:
            await self._authors.create_topics()
            self._topics = self._topics | {self._settings.authors_topic}

    async def _show_lag(self) -> None:
        if (lag := await self._app.lag()) is not None:
            self._metrics.show_lag(lag)

    async def _swap_models(self) -> None:
        if await self._models.look_for_new():
            try:
                if self._models.need_authors:
                    await self._take_up_authors()
                self._models.swap()
            except BrokerError as error:
                log.error("a new model waits for its topics", extra={"cause": str(error)})


async def _regularly(chore: Callable[[], Awaitable[None] | None]) -> None:
    while True:
        await asyncio.sleep(CHORE_SECONDS)
        try:
            if unfinished := chore():
                await unfinished
        except Exception:
            log.exception("a chore failed", extra={"chore": chore.__name__})


def _quieten_garbage_collector() -> None:
    """A batch makes thousands of objects and no cycles, so frequent collections find nothing."""
    gc.freeze()
    gc.set_threshold(100_000)


def run_worker(settings: Settings) -> None:
    """Run until SIGINT or SIGTERM. A second signal ends the process at once, as a crash would."""
    signals = (signal.SIGINT, signal.SIGTERM)

    async def main() -> None:
        loop = asyncio.get_running_loop()
        running = asyncio.create_task(Worker(settings, CollectorRegistry()).run())

        def stop() -> None:
            running.cancel()
            for number in signals:
                loop.remove_signal_handler(number)
                signal.signal(number, signal.SIG_DFL)

        for number in signals:
            loop.add_signal_handler(number, stop)
        with suppress(asyncio.CancelledError):
            await running

    disable_created_metrics()  # type: ignore[no-untyped-call]
    asyncio.run(main())
