"""What commands show while they run, and how they end."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

import typer

if TYPE_CHECKING:
    from parity.report.model import Report

_QUIET_FOR, _LOG_EVERY = 1.0, 10.0  # seconds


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


def finish(report: "Report", verbose: bool, **files: Path | None) -> NoReturn:
    """Print the report, write its files, and exit with its status."""
    from parity.report import formats, terminal

    body, _, verdict = terminal.plain_text(report, verbose).rpartition("\n")
    try:
        formats.write(report, files)
    finally:
        print(body)
        typer.secho(verdict, fg="green" if report.passed else "red", bold=True)
    raise typer.Exit(report.exit_status)
