"""Messages that cannot be handled, set aside with their cause and position."""

import logging
import time
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from streamgeo.kafka.batch import Batch
from streamgeo.kafka.cluster import REMINDER_SECONDS
from streamgeo.kafka.writer import Headers, Writer
from streamgeo.worker.metrics import Metrics

log = logging.getLogger(__name__)

_CAUSE_BYTES = 500  # with its position, a letter without its message stays an ordinary size


class Fault(NamedTuple):
    row: int
    kind: str  # "unreadable", "pipeline" or "oversized"
    cause: str


class DeadLetters:
    def __init__(self, writer: Writer, topic: str, metrics: Metrics) -> None:
        self._writer, self._topic, self._metrics = writer, topic, metrics
        self._next_reminder = 0.0

    async def send(self, batch: Batch, faults: Sequence[Fault], *, whole: bool) -> None:
        """One letter for each message at fault. It holds the message if `whole` and if it fits."""
        if not faults:
            return
        letters = _one_for_each_message(faults)
        headers = [_headers(batch, letter) for letter in letters]
        # A compacted topic would refuse a letter without a key.
        positions = [batch.position(letter.row).encode() for letter in letters]
        bare: Sequence[int] = range(len(letters))
        if whole:
            messages = batch.take([letter.row for letter in letters])
            keys = [key or position for key, position in zip(messages.keys, positions, strict=True)]
            bare = await self._writer.write(self._topic, keys, messages.values, headers=headers)
        await self._writer.write(
            self._topic,
            [positions[index] for index in bare],
            [b""] * len(bare),
            headers=[headers[index] for index in bare],
        )
        for kind, count in Counter(letter.kind for letter in letters).items():
            self._metrics.dead_letters.labels(batch.topic, kind).inc(count)
        if time.monotonic() >= self._next_reminder:
            self._next_reminder = time.monotonic() + REMINDER_SECONDS
            where = {"topic": batch.topic, "dead_letters": self._topic}
            log.warning("setting messages aside; their headers say why", extra=where)


def _one_for_each_message(faults: Sequence[Fault]) -> list[Fault]:
    """A page of posts can have several faults."""
    counts = Counter(fault.row for fault in faults)
    firsts = {fault.row: fault for fault in reversed(faults)}
    return [
        fault._replace(cause=f"{fault.cause} (and {counts[row] - 1} more)")
        if counts[row] > 1
        else fault
        for row, fault in sorted(firsts.items())
    ]


def _headers(batch: Batch, fault: Fault) -> Headers:
    cause = fault.cause.encode(errors="replace")[:_CAUSE_BYTES].decode(errors="ignore")
    fields = {
        "cause": cause,
        "kind": fault.kind,
        "topic": batch.topic,
        "partition": batch.partitions[fault.row],
        "offset": batch.offsets[fault.row],
    }
    return [(name, str(value).encode()) for name, value in fields.items()]
