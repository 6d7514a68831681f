"""Files of posts."""

import gzip
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from streamgeo.posts.events import Reading
from streamgeo.posts.messages import read_messages


@dataclass(frozen=True)
class FileBatch:
    reading: Reading
    file: str
    lines: Sequence[int]

    def where(self, index: int) -> str:
        return f"{self.file}:{self.lines[index]}"


def read_files(
    paths: Sequence[str], *, columns: Mapping[str, str] | None = None
) -> Iterator[FileBatch]:
    for path in paths or ["-"]:
        opener = gzip.open if path.endswith(".gz") else Path.open
        stream = sys.stdin.buffer if path == "-" else opener(Path(path), "rb")  # type: ignore
        first = 1
        while lines := list(islice(stream, 2000)):
            reading = read_messages(lines, source="file", name=lambda i: f"{path}:{first + i}")  # noqa: B023
            yield FileBatch(reading, path, range(first, first + len(lines)))
            first += len(lines)
