"""The result of `parity study`: sections of tables and plots, for a terminal or a page."""

from collections.abc import Iterator
from dataclasses import dataclass

from parity.model.arrays import Array
from parity.report.text import one_line

Value = str | float | None


@dataclass(frozen=True)
class Table:
    caption: str
    #: The first column names the row.
    header: list[str]
    rows: list[list[Value]]

    def cells(self) -> list[list[str]]:
        return [[_shown(value) for value in row] for row in self.rows]


@dataclass(frozen=True, eq=False)
class Plot:
    """Lines are the Python solver's and dots are glmnet's, against a logarithmic axis."""

    title: str
    x_label: str
    y_label: str
    x: Array
    #: By label: ours and glmnet's.
    series: dict[str, tuple[Array, Array]]


@dataclass(frozen=True)
class Section:
    title: str
    lesson: str
    tables: list[Table]
    plots: list[Plot]


@dataclass(frozen=True)
class Study:
    title: str
    sections: list[Section]
    #: How the solver's fits compared with tightly converged glmnet's.
    agreement: str
    agrees: bool

    def __str__(self) -> str:
        import textwrap

        parts = [one_line(self.title)]
        for number, section in enumerate(self.sections, 1):
            lesson = textwrap.fill(one_line(section.lesson, 2000), 100)
            parts.append(f"{number}. {section.title.upper()}\n{lesson}")
            parts += ("\n".join(_lines(table)) for table in section.tables)
        return "\n\n".join([*parts, self.agreement])


def _shown(value: Value) -> str:
    if value is None or value != value:
        return "-"
    if isinstance(value, str):
        return one_line(value, 48)
    return f"{value:.6f}" if 1e-3 <= abs(value) < 1e5 else f"{value + 0.0:.3g}"


def _lines(table: Table) -> Iterator[str]:
    rows = [[one_line(name, 48) for name in table.header], *table.cells()]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    yield one_line(table.caption)
    for name, *values in rows:
        numbers = (value.rjust(width) for value, width in zip(values, widths[1:], strict=True))
        yield "  ".join(["", name.ljust(widths[0]), *numbers])
