"""CSV, TSV and their like to a sheet of text."""

import codecs
import csv
import io
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import Any, BinaryIO, NamedTuple

from parity.data.cells import END, Column, as_column
from parity.data.layout import SAMPLE_ROWS, Sheet, header_row
from parity.data.limits import require_shape
from parity.errors import InputError

#: Where several fit equally the earlier wins, since cells often hold the later ones.
_SEPARATORS = "\t;|, "
_SAMPLE_BYTES = 1 << 23
#: Cells that are held as separate strings at a time.
_BLOCK = 1 << 14
_SAVE_AS = 'save the table as "CSV UTF-8", xlsx or Parquet'


class _Split(NamedTuple):
    """The first lines of a file, split at one separator."""

    separator: str
    rows: list[list[str]]
    ends: list[int]  # the number of lines up to the end of each row
    #: How many rows agree on their number of cells; then, how few quotes are left inside cells.
    fit: tuple[int, int]


def read_delimited(stream: BinaryIO) -> Sheet:
    lines = _first_lines(stream)
    bare = [line.removeprefix("\ufeff") for line in lines]
    split = max((_split(bare, separator) for separator in _SEPARATORS), key=lambda s: s.fit)
    require_shape("it", 1, max(map(len, split.rows), default=0))
    start = header_row(split.rows)
    width = _width(split.rows[start + 1 :], len(split.rows[start]))
    body = len("".join(lines[: split.ends[start]]).encode())

    stream.seek(body)
    chunks = iter(lambda: stream.read(1 << 20), b"")
    separators = sum(chunk.count(split.separator.encode()) for chunk in chunks)
    require_shape("it", separators // (width - 1), width)
    stream.seek(body)
    columns = _columns(stream, split.separator, width) if separators else []
    place: dict[str, str | int] = {"sep": split.separator, "skiprows": start}
    return Sheet(split.rows[:start], split.rows[start], columns, split.separator != ";", place)


def _first_lines(stream: BinaryIO) -> list[str]:
    sample = stream.read(_SAMPLE_BYTES)
    try:
        text = codecs.getincrementaldecoder("utf-8")().decode(sample)
    except UnicodeDecodeError as error:
        line = sample.count(b"\n", 0, error.start) + 1
        raise InputError(f"line {line} is not UTF-8 text; {_SAVE_AS}") from None
    return list(islice(io.StringIO(text, newline=""), SAMPLE_ROWS))


def _reader(lines: Iterable[str], separator: str) -> Any:
    return csv.reader(lines, delimiter=separator, skipinitialspace=separator != " ")


def _split(lines: list[str], separator: str) -> _Split:
    reader = _reader(lines, separator)
    rows, ends = [], []
    # A wrong separator can make a cell longer than the reader allows, which ends its rows.
    with suppress(csv.Error):
        for row in reader:
            rows.append(row)
            ends.append(reader.line_num)
    quotes = sum("".join(row).count('"') for row in rows)
    return _Split(separator, rows, ends, (max(_widths(rows).values(), default=0), -quotes))


def _widths(rows: list[list[str]]) -> Counter[int]:
    return Counter(len(row) for row in rows if len(row) > 1 and any(row))


def _width(rows: list[list[str]], names: int) -> int:
    """The commonest number of cells in a row, or the header's where that is as common."""
    widths = _widths(rows)
    return max([names, *widths], key=lambda width: widths[width])


def _columns(body: BinaryIO, separator: str, width: int) -> list[Column]:
    parts: list[list[str]] = [[] for _ in range(width)]
    with io.TextIOWrapper(body, "utf-8", newline="") as text:
        rows = _rows(text, separator, width)
        try:
            while block := list(islice(rows, max(_BLOCK // width, 32))):
                for part, cells in zip(parts, zip(*block, strict=True), strict=True):
                    part.append(as_column(cells))
        except UnicodeDecodeError:
            raise InputError(f"it is not UTF-8 text throughout; {_SAVE_AS}") from None
    return [Column("".join(parts.pop())) for _ in range(width)][::-1]


def _rows(text: Iterable[str], separator: str, width: int) -> Iterator[list[str]]:
    """An open quote takes in the rest of the file, and so a last line that is put after it."""
    number = 0
    with suppress(csv.Error):  # a cell of over 128 kB
        for row in filter(None, _reader(chain(text, ["\n", END]), separator)):
            if row == [END] and next(iter(text), None) is None:
                return
            if row[-1].endswith(END):
                break
            number += 1
            if len(row) == width:
                yield row
            elif "".join(row).strip():
                raise InputError(
                    f"row {number} below the header has {len(row)} cells, "
                    f"where {width} are expected: {separator.join(row)[:60]!r}"
                )
    raise InputError(f"row {number + 1} below the header opens a quote that is never closed")
