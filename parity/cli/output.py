"""How commands end: their report, its files and the exit status."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NoReturn

import typer
from typer import Option

if TYPE_CHECKING:
    from parity.report.diff.model import Diff
    from parity.report.model import Report

_VERBOSE_TERMS = 60


def _file(text: str) -> Any:
    return Option(metavar="FILE", help=text)


@dataclass(frozen=True)
class Outputs:
    """The options of every command that ends in a Report."""

    verbose: Annotated[
        bool, Option("--verbose", "-v", help="Show the worst case's coefficients side by side.")
    ] = False
    json: Annotated[Path | None, _file("Write the report as JSON.")] = None
    markdown: Annotated[Path | None, _file("Write a pull-request comment.")] = None
    html: Annotated[Path | None, _file("Write a self-contained page.")] = None
    junit: Annotated[Path | None, _file("Write JUnit XML.")] = None

    def __post_init__(self) -> None:
        from parity.report.formats import require_safe

        require_safe(self._files())

    def _files(self) -> dict[str, Path | None]:
        from parity.report.formats import RENDERERS

        return {name: getattr(self, name) for name in RENDERERS}

    @property
    def detail(self) -> int:
        """How many coefficient paths these outputs show for a case that matches."""
        from parity.compare.outcome import KEPT_TERMS

        return _VERBOSE_TERMS if self.verbose else KEPT_TERMS if self.html else 0

    def finish(self, report: "Report", text: str | None = None) -> NoReturn:
        """Print the report, or `text` in its place; write its files; and exit with its status."""
        from parity.report import formats, terminal

        shown = text or terminal.plain_text(report, self.verbose)
        _end(shown, lambda: formats.write(report, self._files()), report.exit_status)

    def finish_diff(self, diff: "Diff") -> NoReturn:
        """The same, for a comparison of two models."""
        from parity.report.diff.render import plain_text

        _end(plain_text(diff, self.verbose), lambda: diff.save(**self._files()), diff.exit_status)


def _end(text: str, write: Callable[[], None], status: int) -> NoReturn:
    body, _, verdict = text.rpartition("\n")
    try:
        write()
    finally:
        print(body)
        typer.secho(verdict, fg="red" if status else "green", bold=True)
    raise typer.Exit(status)
