"""Reading on past a header whose name is not UTF-8.

Brokers accept such a name, but aiokafka raises on it, so one message would stop every consumer of
its partition for good. This uses private parts of aiokafka's pinned version.
"""

import struct
from collections import deque
from collections.abc import Iterator
from typing import Any

from aiokafka.consumer import fetcher
from aiokafka.record.default_records import _DefaultRecordBatchPy
from aiokafka.record.memory_records import MemoryRecords

_FRAME = struct.Struct(">qi")  # a batch's first offset, and the length of what follows


def tolerate_any_header_name() -> None:
    fetcher.MemoryRecords, fetcher.PartitionRecords = _Fetched, _PartitionRecords


class _Fetched:
    """aiokafka's compiled reader, beside the bytes that it reads."""

    def __init__(self, data: bytes) -> None:
        self.data, reader = data, MemoryRecords(data)
        self.has_next, self.next_batch = reader.has_next, reader.next_batch
        self.size_in_bytes = reader.size_in_bytes

    def resume_leniently(self, offset: int) -> None:
        """From the batch that holds `offset`."""
        batches, at = deque[_LenientBatch](), 0
        while at + _FRAME.size <= len(self.data):
            start, at = at, at + _FRAME.size + _FRAME.unpack_from(self.data, at)[1]
            if at <= len(self.data):  # a fetch may end in mid-batch
                batch = _LenientBatch(self.data[start:at])
                if batch.next_offset > offset:
                    batches.append(batch)
        self.has_next, self.next_batch = lambda: bool(batches), batches.popleft


class _PartitionRecords(fetcher.PartitionRecords):  # type: ignore[misc]
    def _unpack_records(self) -> Iterator[Any]:
        try:
            yield from super()._unpack_records()
        except UnicodeDecodeError:
            self._records.resume_leniently(self.next_fetch_offset)
            yield from super()._unpack_records()


class _LenientBatch(_DefaultRecordBatchPy):  # type: ignore[misc]
    _buffer: bytearray

    def __iter__(self) -> Any:
        super().__iter__()
        self._buffer = _LenientBytes(self._buffer)
        return self


class _LenientBytes(bytearray):
    def __getitem__(self, index: Any) -> Any:
        part = super().__getitem__(index)
        return _LenientBytes(part) if isinstance(index, slice) else part

    def decode(self, encoding: str = "utf-8", errors: str = "") -> str:
        return super().decode(encoding, "replace")
