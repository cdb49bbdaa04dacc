"""The result of `parity study`: sections of plots and tables, for a terminal or a page."""

import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby
from typing import Literal

from parity.model.arrays import Array
from parity.report.text import one_line

Value = str | float | None
#: The first two mean standardize TRUE and FALSE on every page, and nothing else.
Colour = Literal["standardized", "unstandardized", "first", "second"]


@dataclass(frozen=True)
class Table:
    caption: str
    #: The heading of the first column, which names the row.
    corner: str
    #: Each other column's group, which is written once above its run of columns, and its own name.
    columns: list[tuple[str, str]]
    rows: list[list[Value]]

    def groups(self) -> list[tuple[str, int]]:
        """Each group with its number of columns."""
        runs = groupby(self.columns, lambda column: column[0])
        return [(group, len(list(run))) for group, run in runs]

    def cells(self) -> list[list[str]]:
        return [[_shown(value) for value in row] for row in self.rows]


@dataclass(frozen=True, eq=False)
class Curve:
    label: str
    colour: Colour
    ours: Array
    #: NaN where glmnet gave no answer.
    glmnet: Array


@dataclass(frozen=True, eq=False)
class Plot:
    """Curves against a logarithmic axis."""

    title: str
    #: What the plot shows, with these data's numbers.
    sentence: str
    x_label: str
    y_label: str
    x: Array
    curves: list[Curve]
    #: True for lambda, which falls from left to right on every page.
    falling: bool = True
    #: True where the y axis is logarithmic too.
    log: bool = False
    #: A place on the x axis to point out, and its name.
    marker: tuple[float, str] | None = None


@dataclass(frozen=True)
class Section:
    title: str
    lesson: str
    tables: list[Table]
    plots: list[Plot]
    #: Further plots of the same kind, which a page folds away.
    more: list[Plot] = field(default_factory=list)


@dataclass(frozen=True)
class Study:
    title: str
    #: How the data were prepared, and so what units the coefficients are in.
    preparation: str
    sections: list[Section]
    #: How the solver's fits compared with tightly converged glmnet's.
    agreement: str
    agrees: bool

    def __str__(self) -> str:
        parts = [f"{one_line(self.title)}\n{_paragraph(self.preparation)}"]
        for number, section in enumerate(self.sections, 1):
            parts.append(f"{number}. {section.title.upper()}\n{_paragraph(section.lesson)}")
            parts.append("\n".join(_paragraph(p.sentence, "- ", "  ") for p in section.plots))
            parts += ("\n".join(_lines(table)) for table in section.tables)
        return "\n\n".join([*parts, self.agreement])


def _paragraph(text: str, first: str = "", later: str = "") -> str:
    return textwrap.fill(one_line(text, 2000), 100, initial_indent=first, subsequent_indent=later)


def _shown(value: Value) -> str:
    if value is None or value != value:
        return "-"
    if isinstance(value, str):
        return one_line(value, 48)
    return f"{value:.6f}" if 1e-3 <= abs(value) < 1e5 else f"{value + 0.0:.3g}"


def _lines(table: Table) -> Iterator[str]:
    names = [table.corner, *(name for _, name in table.columns)]
    rows = [[one_line(name, 48) for name in names], *table.cells()]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    heads, end = [" " * widths[0]], 1
    for group, span in table.groups():
        room = sum(widths[end : end + span]) + 2 * (span - 1)
        widths[end] += max(len(group) - room, 0)
        heads.append(group.center(room))
        end += span
    yield one_line(table.caption)
    yield "  ".join(["", *heads]).rstrip()
    for name, *values in rows:
        numbers = (value.rjust(width) for value, width in zip(values, widths[1:], strict=True))
        yield "  ".join(["", name.ljust(widths[0]), *numbers])
