"""Following the output topic and its offsets, through outages, outside any consumer group."""

import asyncio
import logging
from collections import deque
from contextlib import aclosing
from typing import Any

from streamgeo.dashboard.offsets import Offsets, poll_offsets
from streamgeo.dashboard.window import Window
from streamgeo.kafka.cluster import reach
from streamgeo.kafka.follower import follow
from streamgeo.kafka.settings import BrokerError, Connection, Topics

log = logging.getLogger(__name__)

HISTORY = 90  # readings, a second apart
RATE_READINGS = 3
MOST_WINDOWS_BEHIND = 4
RETRY_SECONDS = 1.0


class _FellBehindError(Exception):
    """The topic grows faster than one process can read it."""


class Subscriber:
    def __init__(self, connection: Connection, topics: Topics, group: str, window: Window) -> None:
        self.window = window
        self._connection, self._topics, self._group = connection, topics, group
        self._state = "no_broker"
        self._positions: dict[int, int] = {}
        self._readings: deque[Offsets] = deque(maxlen=RATE_READINGS + 1)
        self._rates: deque[float] = deque(maxlen=HISTORY)
        self._lags: deque[int | None] = deque(maxlen=HISTORY)

    def progress(self) -> dict[str, Any]:
        """`state` is live, no_topic or no_broker. Rates are output messages a second."""
        return {"state": self._state, "rates": list(self._rates), "lags": list(self._lags)}

    async def run(self) -> None:
        """Until cancelled. Raises only what waiting cannot mend, such as a refused login."""
        while True:
            await reach(self._connection, wait=True)
            try:
                async with asyncio.TaskGroup() as tasks:
                    tasks.create_task(self._read_records())
                    tasks.create_task(self._read_offsets())
            except* _FellBehindError:
                log.info("the map fell behind, and skips to the latest records")
            except* (BrokerError, OSError) as failures:
                log.warning("lost Kafka", extra={"cause": str(failures.exceptions[0])})
                self._state = "no_broker"
                self._readings.clear()
                await asyncio.sleep(RETRY_SECONDS)

    async def _read_records(self) -> None:
        self._positions = {}
        batches = follow(self._connection, self._topics.output, last=self.window.capacity)
        self.window.clear()  # what we missed may have held tombstones
        async with aclosing(batches):
            async for batch in batches:
                self.window.add([m.key for m in batch], [m.value for m in batch])
                self._positions |= {m.partition: m.offset for m in batch}
                await asyncio.sleep(0)  # under a backlog, browsers would never get a turn

    async def _read_offsets(self) -> None:
        async with aclosing(poll_offsets(self._connection, self._topics, self._group)) as readings:
            async for reading in readings:
                self._record(reading)
                ends = reading.output_ends
                behind = sum(ends.get(number, 0) - at for number, at in self._positions.items())
                if behind > MOST_WINDOWS_BEHIND * self.window.capacity:
                    raise _FellBehindError

    def _record(self, reading: Offsets) -> None:
        self._state = "live" if reading.output_ends else "no_topic"
        self._lags.append(reading.lag)
        self._readings.append(reading)
        earlier = self._readings[0]
        if earlier is not reading:
            now, then = (sum(r.output_ends.values()) for r in (reading, earlier))
            self._rates.append(round(max(now - then, 0) / (reading.at - earlier.at), 1))
