"""CSV and TSV, as spreadsheets and scripts save them."""

import csv
import io
from collections.abc import Iterable, Iterator, Mapping

from streamgeo.errors import InputError
from streamgeo.posts.events import Rejection
from streamgeo.posts.layouts.batch import FileBatch, read_rows
from streamgeo.posts.layouts.cells import Row, RowReader
from streamgeo.posts.layouts.headers import Header
from streamgeo.posts.layouts.streams import whole_lines
from streamgeo.posts.limits import MAX_MESSAGE_BYTES, MAX_TEXT_CHARS
from streamgeo.posts.parsing import TOO_LARGE

_MAX_LINES_IN_ROW = 1000
_MAX_LINES_IN_DOUBT = 100_000


def lines_of(block: bytes) -> list[str]:
    """With their ends. Bytes that are not UTF-8 are kept, to be refused with their row."""
    return io.StringIO(block.decode(errors="surrogateescape"), newline="").readlines()


def read_table(
    file: str,
    chunks: Iterable[bytes],
    header: Header,
    columns: Mapping[str, str],
    day_first: bool | None,
) -> Iterator[FileBatch]:
    found = f"its columns are {', '.join(map(repr, filter(None, header.names)))}"
    for field, name in columns.items():
        if name and field not in header.positions:
            raise InputError(f"{file} has no column {name!r}: {found}")
    for field, other in (("lat", "lon"), ("lon", "lat")):
        if field in header.positions and other not in header.positions:
            raise InputError(
                f"{file} has a column for {field} but none for {other}: {found}. "
                f"Name it with --column {other}=HEADER, or ignore both with --column {field}="
            )
    reader = RowReader(header, day_first, with_title="text" not in columns)
    held: list[tuple[list[int], list[Row]]] = []  # until a date shows which way round they are
    for numbers, rows in _rows(chunks, header):
        reader.learn(numbers, rows)
        held.append((numbers, rows))
        if not reader.doubtful_date:
            yield from (read_rows(file, *block, reader.read) for block in held)
            held.clear()
        elif numbers and numbers[-1] - reader.doubtful_date[0] > _MAX_LINES_IN_DOUBT:
            break
    if reader.doubtful_date:
        line, date = reader.doubtful_date
        name = header.names[header.positions["time"]]
        raise InputError(
            f"{file}:{line}: the date {date!r} could have its day or its month first. "
            f"Say which with --column 'time={name}:dmy' or --column 'time={name}:mdy'"
        )


def _rows(chunks: Iterable[bytes], header: Header) -> Iterator[tuple[list[int], list[Row]]]:
    """Each block's rows below the header, and the line on which each starts."""
    lines: list[str] = []
    first, start = 1, header.line + 1
    blocks = whole_lines(chunks)
    block: bytes | None = b""
    while block is not None:
        block = next(blocks, None)
        lines += lines_of(block or b"")
        numbers, rows = [], []
        while start < len(lines) and (found := _row_at(lines, start, header, block is None)):
            numbers.append(first + start)
            rows.append(found[0])
            start += found[1]
        done = min(start, len(lines))
        lines, first, start = lines[done:], first + done, start - done
        yield numbers, rows


def _row_at(lines: list[str], start: int, header: Header, last: bool) -> tuple[Row, int] | None:
    """A row and its number of lines, or None if it may go on in the next block.

    Scripts write quotes without escaping them. One of those must not swallow the rows below it.
    """
    line, separator, width = lines[start], header.separator, len(header.names)
    if len(line) > MAX_MESSAGE_BYTES:
        return Rejection(TOO_LARGE), 1
    unquoted = line.split(separator)
    if '"' not in line:
        return unquoted, 1
    end = min(start + _MAX_LINES_IN_ROW, len(lines))
    following = map(lines.__getitem__, range(start, end))
    reader = csv.reader(following, delimiter=separator, skipinitialspace=True, strict=True)
    try:
        cells = next(reader)
    except csv.Error as error:
        if "end of data" in str(error) and end - start < _MAX_LINES_IN_ROW and not last:
            return None
        if "limit" in str(error) and len(line) > MAX_TEXT_CHARS:
            return Rejection(f"a cell is too long: the limit is {MAX_TEXT_CHARS:,}"), 1
    else:
        count = reader.line_num
        # Text can hold commas, but hardly ever a full row's worth of tabs on each line.
        rows_of_their_own = separator == "\t" and all(
            other.count("\t") == width - 1 > 0 for other in lines[start : start + count]
        )
        if count == 1 or (len(cells) == width and not rows_of_their_own):
            return cells, count
    if len(unquoted) == width:
        return unquoted, 1
    return Rejection('a quote is not closed, or one inside a quoted cell is not doubled ("")'), 1
