"""What commands show while they run, and how they end."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NoReturn

import typer
from typer import Option

if TYPE_CHECKING:
    from parity.report.model import Report

_QUIET_FOR, _LOG_EVERY = 1.0, 10.0  # seconds
_VERBOSE_TERMS = 60


@contextmanager
def progress(label: str) -> Iterator[Callable[[int, int], None]]:
    """Progress on stderr, once a run has proved long: a bar on a terminal, else a line at times."""
    terminal, lock = sys.stderr.isatty(), threading.Lock()
    due = time.monotonic() + (_QUIET_FOR if terminal else _LOG_EVERY)
    bar: Any = None

    def update(done: int, total: int) -> None:
        nonlocal due, bar
        if time.monotonic() < due:
            return
        with lock:
            if not terminal:
                due = time.monotonic() + _LOG_EVERY
                print(f"{label}: {done:,} of {total:,}", file=sys.stderr)
                return
            if bar is None:
                from rich.console import Console
                from rich.progress import Progress

                bar = stack.enter_context(Progress(console=Console(stderr=True), transient=True))
                bar.add_task(label, total=total)
            bar.update(bar.task_ids[0], completed=done)

    with ExitStack() as stack:
        yield update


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

        body, _, verdict = (text or terminal.plain_text(report, self.verbose)).rpartition("\n")
        try:
            formats.write(report, self._files())
        finally:
            print(body)
            typer.secho(verdict, fg="green" if report.passed else "red", bold=True)
        raise typer.Exit(report.exit_status)
