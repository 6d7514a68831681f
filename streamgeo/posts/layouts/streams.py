"""A file or pipe, perhaps compressed, as chunks of bytes and then as blocks of whole lines."""

import bz2
import io
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any, cast

from isal import igzip
from isal.igzip_lib import IsalError

from streamgeo.errors import InputError
from streamgeo.posts.limits import MAX_MESSAGE_BYTES

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

CHUNK_BYTES = 2**18  # about 2,000 short posts

_DAMAGE: tuple[Any, ...] = (EOFError, OSError, IsalError, zstd.ZstdError)
_OPENERS: dict[bytes, Callable[[Any], Any]] = {
    b"\x1f\x8b": igzip.open,
    b"BZh": bz2.open,
    b"\x28\xb5\x2f\xfd": zstd.open,
    b"\x50\x2a\x4d\x18": zstd.open,  # a skippable frame, with which pzstd starts
}


def read_chunks(path: str, name: str) -> Iterator[bytes]:
    """Full chunks from a file, but from a pipe whatever has arrived. `-` is standard input."""
    with ExitStack() as stack:
        if path == "-":
            stream = cast(io.BufferedReader, sys.stdin.buffer)
        else:
            stream = stack.enter_context(Path(path).open("rb"))
        enough = CHUNK_BYTES if stream.seekable() else 1
        start = stream.read(4) if stream.seekable() else stream.peek(4)
        if stream.seekable():
            stream.seek(-len(start), io.SEEK_CUR)
        for magic, opener in _OPENERS.items():
            if start.startswith(magic):
                stream, enough = stack.enter_context(opener(stream)), CHUNK_BYTES
        chunk = b""
        try:
            while more := stream.read1(CHUNK_BYTES):
                chunk += more
                if len(chunk) >= enough:
                    yield chunk
                    chunk = b""
        except _DAMAGE as error:
            yield chunk
            raise InputError(f"{name} is damaged or cut short: {error}") from None
        # Ending the last line now keeps it in one batch with those above it.
        yield chunk if not chunk or chunk.endswith(b"\n") else chunk + b"\n"


class LineJoiner:
    """Holds back a line until it ends. Of an overlong one, only enough is kept to refuse it."""

    def __init__(self) -> None:
        self.pending = bytearray()

    def add(self, chunk: bytes) -> bytes:
        """The whole lines that have now arrived."""
        # A final \r is held back, since it may be the first half of \r\n.
        end = chunk.rfind(b"\n") + 1 or chunk.rfind(b"\r", 0, -1) + 1
        if not end:
            if len(self.pending) <= MAX_MESSAGE_BYTES:
                self.pending += chunk
            return b""
        block = b"".join((self.pending, memoryview(chunk)[:end]))
        self.pending = bytearray(chunk[end:])
        return block


def whole_lines(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Blocks that end where a line does."""
    joiner = LineJoiner()
    yield from filter(None, map(joiner.add, chunks))
    if joiner.pending:
        yield bytes(joiner.pending)


def split_lines(block: bytes) -> list[bytes]:
    if b"\r" in block:
        return block.splitlines()
    return block.removesuffix(b"\n").split(b"\n")  # several times faster
