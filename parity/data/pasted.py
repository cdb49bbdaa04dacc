"""Coefficients as people paste them: a table with a row for each estimate, a printed matrix, or
bare numbers."""

import csv
import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path
from typing import TypeVar

from parity.data.coef_file import unescape
from parity.data.unnamed import NUMBER, lists_in
from parity.errors import InputError
from parity.model.problem import INTERCEPT

MAX_BYTES = 100_000_000

_ROLES = {
    "term": ("term", "terms", "name", "names", "variable", "feature", "predictor"),
    "estimate": ("estimate", "estimates", "coef", "coefs", "coefficient", "coefficients", "beta"),
    "lambda": ("lambda", "lambdas", "penalty"),
    "output": ("class", "response"),
}
_ROLE_OF = {word: role for role, words in _ROLES.items() for word in words}
_NO_NUMBER = re.compile(r"NA|[-+]?(?:nan|inf)", re.IGNORECASE)
#: What knitr and reprex put before each line of R's output.
_PREFIX = re.compile(r"^(?:##|#>) ?")
#: Rules, column types, prompts and footers.
_DECORATION = re.compile(r"[-+=:|\s]*$|```|\s*(?:<\w+>\s*)+$|[#>] |\[\d+ rows|\s*\[\[ suppressing")
#: The footers of pandas and nnet.
_FOOTER = re.compile(r"(?:Name: .*, )?dtype: \w+$|(?:Residual Deviance|AIC): ")
#: R's label of a row that has no name, and the space that a tibble leaves in an exponent.
_ROW, _GAP = re.compile(r"^ *\[(\d+),\]"), re.compile(r"(?<=\de[-+]) (?=\d)")
_RECORD = re.compile(
    r"""((?:(?<![^,;\t\r\n])"(?:[^"]|""){0,1000}+"(?![^,;\t\r\n])|[^\r\n])*+)(?:\r\n?|\n|\Z)"""
)
_CUT_SHORT = re.compile(r"\d more rows?\b|^\s*\.\.\.?\s+\.\.\.|omitted \d+ rows|suppressing \d+ ro")

#: A line's number, counted from 1, and its cells.
Row = tuple[int, list[str]]
_Parsed = TypeVar("_Parsed")


@dataclass(frozen=True)
class Entry:
    line: int
    term: str
    #: As written, with a decimal point, since its digits tell its precision. "." is an exact 0.
    estimate: str
    lam: float | None = None
    output: str | None = None
    #: In a matrix, the column's position and heading.
    column: int = 0
    heading: str = ""


@dataclass(frozen=True)
class Pasted:
    entries: list[Entry]
    #: True for broom's tidy(), which leaves out the zeros.
    omits_zeros: bool = False
    #: In place of entries: lists of numbers that have no names.
    unnamed: list[list[str]] = field(default_factory=list)


def read_pasted(path: Path) -> Pasted:
    return read_with(parse_pasted, path)


def read_with(parse: Callable[[str], _Parsed], path: Path) -> _Parsed:
    """Parse a small text file, or a workbook or Parquet table as CSV."""
    try:
        with path.open("rb") as stream:
            content = stream.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise InputError(f"it holds more than the limit of {MAX_BYTES // 10**6} MB")
        if content.startswith((b"PAR1", b"PK\x03\x04")):
            from parity.data.tables import read_table

            return parse(read_table(path).to_csv(index=False))
        return parse(content.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise InputError(f"cannot read {path}: it is not UTF-8 text; save it as UTF-8") from None
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}") from None
    except InputError as error:
        raise InputError(f"cannot read {path}: {error}") from None


def parse_pasted(text: str) -> Pasted:
    lines = _lines(text)
    if not _is_indexed(lines) and (lists := lists_in("\n".join(line for _, line in lines))):
        return Pasted([], unnamed=lists)
    rows, spaced = split(text)
    for i, (_, cells) in enumerate(rows):
        roles = [_ROLE_OF.get(cell.casefold()) for cell in cells]
        if "estimate" in roles and not any(map(_is_number, cells)):
            found = Pasted(list(_table(roles, rows[i + 1 :], spaced)), "step" in cells)
            break
    else:
        found = Pasted(list(_matrices(rows, spaced)))
    if not found.entries:
        raise InputError("it has no coefficients; give columns term and estimate, or R's coef()")
    return found


def _records(text: str) -> Iterator[tuple[int, str]]:
    """Lines and their numbers. A quoted cell, which may hold line breaks, is kept whole."""
    number = 1
    for record in _RECORD.finditer(text):
        yield number, record[1]
        number += len(record[0].splitlines())


def _lines(text: str) -> list[tuple[int, str]]:
    """The lines that matter, with their numbers."""
    lines = []
    for number, raw in _records(text):
        line = _GAP.sub("", _PREFIX.sub("", raw))
        if _CUT_SHORT.search(line):
            raise InputError(f"line {number} shows that the printing was cut short; print it all")
        if line.strip(",; \t") and not (_DECORATION.match(line) or _FOOTER.match(line)):
            lines.append((number, line))
    return lines


def _is_indexed(lines: Sequence[tuple[int, str]]) -> bool:
    """Whether the lines are numbered, as pandas and R number rows, perhaps under a heading."""
    cells = [re.split(r"[\s,;]+", line.strip()) for _, line in lines]
    firsts = [row[0] for row in cells if len(row) > 1]
    runs = (
        [str(i + start) for i in range(len(firsts) - skip)] for start in (0, 1) for skip in (0, 1)
    )
    return any(len(run) > 1 and firsts[-len(run) :] == run for run in runs)


def split(text: str) -> tuple[list[Row], bool]:
    """The lines that matter, split into cells, and whether mere spaces separate those."""
    lines = [(number, _ROW.sub(r"[\1]", line)) for number, line in _lines(text)]
    lines = [(number, re.sub(r"\[,(\d+)\]", r"[\1]", line)) for number, line in lines]
    separator = next((s for s in "\t;|," if 2 * sum(s in t for _, t in lines) > len(lines)), " ")
    rows = []
    for number, line in lines:
        try:
            bare = line.strip().strip("|") if separator in " |" else line
            cells = next(csv.reader([bare], delimiter=separator, skipinitialspace=True), [])
        except csv.Error as error:
            raise InputError(f"line {number}: {error}") from None
        cells = [_plain(cell.strip()) for cell in cells]
        while cells and not cells[-1]:
            cells.pop()
        rows += [(number, cells)] * bool(cells)
    return rows, separator == " "


def _plain(cell: str) -> str:
    """A number with ASCII's minus and a decimal point; any other cell as it is."""
    number = cell.replace("−", "-").replace(",", ".")
    return number if NUMBER.fullmatch(number) else cell


def _is_number(cell: str) -> bool:
    return cell == "." or bool(NUMBER.fullmatch(cell) or _NO_NUMBER.fullmatch(cell))


def finite_number(line: int, what: str, cell: str) -> str:
    if not (NUMBER.fullmatch(cell) and math.isfinite(float(cell))):
        raise InputError(f"line {line}: {what} is {cell[:40]!r}, which is not a finite number")
    return cell


def _estimate(line: int, term: str, cell: str) -> str:
    return cell if cell == "." else finite_number(line, f"the estimate of {term[:100]!r}", cell)


def _table(roles: list[str | None], rows: Sequence[Row], spaced: bool) -> Iterator[Entry]:
    """Cells may come before those that the header names: row numbers, or an index of terms."""
    if repeated := [role for role in _ROLES if roles.count(role) > 1]:
        raise InputError(f"the header has two columns that could be the {repeated[0]}")
    if "term" not in roles:
        roles = ["term", *roles[roles[0] is None and not spaced :]]
    at = roles.index("term")
    numbered = all(len(cells) > len(roles) and cells[0].isdecimal() for _, cells in rows)
    for line, given in rows:
        cells = given[numbered:]
        if spaced and (extra := len(cells) - len(roles)) > 0:
            cells = [*cells[:at], " ".join(cells[at : at + extra + 1]), *cells[at + extra + 1 :]]
        named = dict(zip(roles, cells, strict=False))
        if len(cells) > len(roles) or any(role not in named for role in roles if role):
            raise InputError(f"line {line} has {len(cells)} cells, and the header {len(roles)}")
        lam = float(finite_number(line, "lambda", named["lambda"])) if "lambda" in named else None
        term, output = unescape(named["term"]), named.get("output")
        estimate = _estimate(line, term, named["estimate"])
        yield Entry(line, term, estimate, lam, output and unescape(output))


def _matrices(rows: Sequence[Row], spaced: bool) -> Iterator[Entry]:
    """Labelled numbers. R wraps a wide matrix into blocks, and heads each class's with $name."""
    output, first, start, width = None, None, 0, 0
    first_line = next((line for line, cells in rows if _is_number(cells[-1])), 0)
    for above, block in _blocks(rows):
        for cells in above:
            if cells[0].startswith("$"):
                output, first, start = " ".join(cells)[1:].strip("`"), None, 0
        heading = above[-1] if above else []
        if all(_is_number(cell) for cell in block[0][1] if cell) and not _is_numbered(block):
            if len(block) == 1:
                yield from _across(block[0], heading, output, first_line)
                continue
            heading = block.pop(0)[1]
        count = _width(block, spaced)
        labels = [unescape(" ".join(cells[:-count])) for _, cells in block]
        start += width if labels[0] == first else 0
        first, width = first or labels[0], count
        names = heading[-count:] if len(heading) >= count else [""] * count
        for term, (line, cells) in zip(labels, block, strict=True):
            for j, (name, cell) in enumerate(zip(names, cells[-count:], strict=True), start):
                yield Entry(
                    line, term, _estimate(line, term, cell), _lambda_in(name), output, j, name
                )


def _is_numbered(block: Sequence[Row]) -> bool:
    """Whether a block's first line is a row like the others, and not a heading of numbers."""
    return (
        len(block) > 1
        and len(block[0][1]) == len(block[1][1]) > 1
        and all(block[0][1])
        and _is_number(block[1][1][0])
    )


def _blocks(rows: Sequence[Row]) -> Iterator[tuple[list[list[str]], list[Row]]]:
    """Runs of lines that end in a number, each with the other lines above it.

    A run also ends where its first term comes again after a gap.
    """
    above: list[list[str]] = []
    block: list[Row] = []
    for line, cells in rows:
        again = block and line > block[-1][0] + 1 and cells[0] == block[0][1][0]
        if block and (again or not _is_number(cells[-1])):
            yield above, block
            above, block = [], []
        if _is_number(cells[-1]):
            block.append((line, cells))
        else:
            above.append(cells)
    if block:
        yield above, block


def _width(block: Sequence[Row], spaced: bool) -> int:
    """The numbers in each line. Between spaces, a term's own last word may be a number too."""
    counts = [len(list(takewhile(_is_number, reversed(cells[1:])))) for _, cells in block]
    width = min(counts)
    for (line, _), count in zip(block, counts, strict=True):
        if not 0 < count <= width + spaced:
            raise InputError(f"line {line} does not have a term and {width or 1} numbers")
    return width


def _across(row: Row, names: list[str], output: str | None, first_line: int) -> Iterator[Entry]:
    line, cells = row
    if len(cells) == len(names) + 1 > 1 and line == first_line:  # lm.ridge's has no name
        names = [INTERCEPT, *names]
    if len(cells) != len(names):
        raise InputError(f"line {line} has {len(cells)} numbers under {len(names)} names")
    for name, cell in zip(names, cells, strict=True):
        yield Entry(line, name, _estimate(line, name, cell), output=output)


def _lambda_in(heading: str) -> float | None:
    """The lambda in a heading such as s=0.1."""
    name, _, value = heading.partition("=")
    return float(value) if name in ("s", "lambda") and NUMBER.fullmatch(value) else None
