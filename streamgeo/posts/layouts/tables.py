"""CSV and TSV, as spreadsheets and scripts save them."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from msgspec import convert

from streamgeo.errors import InputError
from streamgeo.posts.events import Event, Rejection, Skip
from streamgeo.posts.layouts.batch import FileBatch, read_rows
from streamgeo.posts.layouts.headers import Header
from streamgeo.posts.layouts.streams import whole_lines
from streamgeo.posts.limits import MAX_MESSAGE_BYTES, MAX_TEXT_CHARS
from streamgeo.posts.markup import join_text
from streamgeo.posts.parsing import TOO_LARGE
from streamgeo.posts.plain import Plain
from streamgeo.posts.times import DAY_AND_MONTH, utc_time
from streamgeo.posts.values import MISSING, MalformedError, split_tags

Row = list[str] | Rejection

_MAX_LINES_IN_ROW = 1000
_MAX_LINES_IN_DOUBT = 100_000
_YES = frozenset({"true", "t", "yes", "y", "1", "1.0"})
_TOTALS = frozenset({"total", "totals", "grand total", "sum"})
_WHOLE_NUMBER = re.compile(r"(\d+)[.,]0+")
_ROUNDED_NUMBER = re.compile(r"\d[.,]\d+[Ee]\+\d+")
_CLOCK_TIME = re.compile(r"\d\d?:\d\d")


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
    reader = _RowReader(header, day_first, with_title="text" not in columns)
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


class _RowReader:
    """Turns cells into plain posts, by the habits that the table has shown so far."""

    def __init__(self, header: Header, day_first: bool | None, *, with_title: bool) -> None:
        self._names = header.names
        self._positions = dict(header.positions)
        title = header.position("title") if with_title else None
        if title is not None and title not in self._positions.values():
            self._positions["title"] = title
        self._needed = 1 + max(header.positions.get("text", 0), header.positions.get("tags", 0))
        self._date_at = header.position("date")
        self._day_first = day_first
        self._tags_have_spaces = False
        self.doubtful_date: tuple[int, str] | None = None  # the first, and its line

    def learn(self, numbers: list[int], rows: list[Row]) -> None:
        """A cell such as `new york` or `01/02/2024` can be read only in the light of others."""
        self._tags_have_spaces = self._tags_have_spaces or any(
            len(tags := split_tags(cell, at_spaces=False)) > 1 and " " in "".join(tags)
            for _, cell in self._column(rows, self._positions.get("tags"))
            if " " in cell
        )
        if self._day_first is not None or "time" not in self._positions:
            return
        for position in {self._positions["time"], self._date_at}:
            for index, cell in self._column(rows, position):
                if date := DAY_AND_MONTH.match(cell):
                    first, second = int(date[1]), int(date[3])
                    if max(first, second) > 12 or date[2] == ".":
                        self._day_first, self.doubtful_date = second <= 12, None
                        return
                    if first != second and not self.doubtful_date:
                        self.doubtful_date = numbers[index], cell[:40]

    @staticmethod
    def _column(rows: list[Row], position: int | None) -> Iterator[tuple[int, str]]:
        if position is None:
            return
        for index, row in enumerate(rows):
            if isinstance(row, list) and position < len(row):
                yield index, row[position].strip()

    def read(self, row: Row) -> Plain | Event:
        if isinstance(row, Rejection):
            return row
        cells = [cell.strip() for cell in row]
        if not any(cells) or cells == self._names:
            return Skip("empty")
        self._fit(cells)
        fields: dict[str, Any] = {field: cells[at] for field, at in self._positions.items()}
        if next(filter(None, cells)).lower() in _TOTALS and _only_sums(fields):
            return Skip("not_a_post")
        try:
            "".join(fields.values()).encode()
        except UnicodeEncodeError:
            raise MalformedError("not UTF-8 text: save the table as CSV UTF-8") from None
        self._interpret(fields, cells)
        return convert(fields, Plain)

    def _fit(self, cells: list[str]) -> None:
        width = len(self._names)
        if len(cells) < self._needed or any(cells[width:]):
            hint = ": a cell that holds the separator needs quotes" if len(cells) > width else ""
            raise MalformedError(f"the header has {width} cells and this row {len(cells)}{hint}")
        cells += [""] * (width - len(cells))

    def _interpret(self, fields: dict[str, Any], cells: list[str]) -> None:
        if "title" in fields:
            fields["text"] = join_text(fields.pop("title"), fields.get("text"))
        for field in ("id", "user"):
            if field in fields:
                fields[field] = _identifier(fields[field], field)
        for field in ("tags", "mentions"):
            if (joined := fields.get(field)) is not None:
                at_spaces = not self._tags_have_spaces or field == "mentions"
                fields[field] = (
                    None if joined in MISSING else split_tags(joined, at_spaces=at_spaces)
                )
        for field in ("deleted", "subsampled"):
            if field in fields:
                fields[field] = fields[field].lower() in _YES
        if time := fields.get("time"):
            if self._date_at is not None and _CLOCK_TIME.match(time):
                time = f"{cells[self._date_at]} {time}"
            try:
                fields["time"] = utc_time(time, day_first=self._day_first)
            except MalformedError as error:
                raise MalformedError(f"{error}; --column time= ignores that column") from None


def _only_sums(fields: dict[str, str]) -> bool:
    """Whether a row labelled "Total" lacks what a post with that one word would have."""
    others = [fields[field] for field in ("user", "time") if field in fields]
    words = (fields.get("text", "") + fields.get("tags", "")).lower()
    return not words or (words in _TOTALS and bool(others) and not any(others))


def _identifier(cell: str, field: str) -> str | None:
    if cell in MISSING:
        return None
    if "." not in cell and "," not in cell:
        return cell
    if _ROUNDED_NUMBER.fullmatch(cell):
        raise MalformedError(
            f"{field} was rounded by a spreadsheet, so rows could share it: "
            f"save that column as text, or ignore it with --column {field}="
        )
    whole = _WHOLE_NUMBER.fullmatch(cell)
    return whole[1] if whole else cell
