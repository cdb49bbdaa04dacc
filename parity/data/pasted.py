"""Coefficients as people paste them: a table with a row for each estimate, or a printed matrix."""

import csv
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

from parity.data.coef_file import unescape
from parity.errors import InputError

MAX_BYTES = 100_000_000

_ROLES = {
    "term": ("term", "terms", "name", "names", "variable", "feature", "predictor"),
    "estimate": ("estimate", "estimates", "coef", "coefs", "coefficient", "coefficients", "beta"),
    "lambda": ("lambda", "lambdas", "penalty"),
    "output": ("class", "response"),
}
_ROLE_OF = {word: role for role, words in _ROLES.items() for word in words}
_NUMBER = re.compile(r"[-+]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]{1,3})?")
_NO_NUMBER = re.compile(r"NA|[-+]?(?:nan|inf)", re.IGNORECASE)
#: What knitr and reprex put before each line of R's output.
_PREFIX = re.compile(r"^(?:##|#>) ?")
#: Rules, column types, prompts and footers.
_DECORATION = re.compile(r"[-+=:|\s]*$|```|\s*(?:<\w+>\s*)+$|[#>] |\[\d+ rows|\s*\[\[ suppressing")
_CUT_SHORT = re.compile(r"\d more rows?\b|^\s*\.\.\.?\s+\.\.\.|omitted \d+ rows|suppressing \d+ ro")

#: A line's number, counted from 1, and its cells.
Row = tuple[int, list[str]]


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


def read_pasted(path: Path) -> Pasted:
    try:
        with path.open("rb") as stream:
            content = stream.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise InputError(f"it holds more than the limit of {MAX_BYTES // 10**6} MB")
        if content.startswith((b"PAR1", b"PK\x03\x04")):
            from parity.data.tables import read_table

            return parse_pasted(read_table(path).to_csv(index=False))
        return parse_pasted(content.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise InputError(f"cannot read {path}: it is not UTF-8 text; save it as UTF-8") from None
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}") from None
    except InputError as error:
        raise InputError(f"cannot read {path}: {error}") from None


def parse_pasted(text: str) -> Pasted:
    rows, spaced = _rows(text)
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


def _rows(text: str) -> tuple[list[Row], bool]:
    """The lines that matter, split into cells, and whether mere spaces separate those."""
    lines = []
    for number, raw in enumerate(text.splitlines(), 1):
        line = _PREFIX.sub("", raw)
        if _CUT_SHORT.search(line):
            raise InputError(f"line {number} shows that the printing was cut short; print it all")
        if line.strip(",; \t") and not _DECORATION.match(line):
            lines.append((number, line))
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
    return number if _NUMBER.fullmatch(number) else cell


def _is_number(cell: str) -> bool:
    return cell == "." or bool(_NUMBER.fullmatch(cell) or _NO_NUMBER.fullmatch(cell))


def _number(line: int, what: str, cell: str) -> str:
    if not (_NUMBER.fullmatch(cell) and math.isfinite(float(cell))):
        raise InputError(f"line {line}: {what} is {cell[:40]!r}, which is not a finite number")
    return cell


def _estimate(line: int, term: str, cell: str) -> str:
    return cell if cell == "." else _number(line, f"the estimate of {term[:100]!r}", cell)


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
        lam = float(_number(line, "lambda", named["lambda"])) if "lambda" in named else None
        term, output = unescape(named["term"]), named.get("output")
        estimate = _estimate(line, term, named["estimate"])
        yield Entry(line, term, estimate, lam, output and unescape(output))


def _matrices(rows: Sequence[Row], spaced: bool) -> Iterator[Entry]:
    """Labelled numbers. R wraps a wide matrix into blocks, and heads each class's with $name."""
    output, first, start, width = None, None, 0, 0
    for above, block in _blocks(rows):
        for cells in above:
            if cells[0].startswith("$"):
                output, first, start = " ".join(cells)[1:].strip("`"), None, 0
        heading = above[-1] if above else []
        if all(_is_number(cell) for cell in block[0][1] if cell):
            if len(block) == 1:
                yield from _across(block[0], heading, output)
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


def _across(row: Row, names: list[str], output: str | None) -> Iterator[Entry]:
    line, cells = row
    if len(cells) != len(names):
        raise InputError(f"line {line} has {len(cells)} numbers under {len(names)} names")
    for name, cell in zip(names, cells, strict=True):
        yield Entry(line, name, _estimate(line, name, cell), output=output)


def _lambda_in(heading: str) -> float | None:
    """The lambda in a heading such as s=0.1."""
    name, _, value = heading.partition("=")
    return float(value) if name in ("s", "lambda") and _NUMBER.fullmatch(value) else None
