"""Progress and the time left, on stderr, once work has proved long."""

import math
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

#: Seconds that a case of real size takes with live R. It stands in until there is a rate to go by.
LIVE_CASE = 10.0
_QUIET_FOR, _LOG_EVERY, _REDRAW_EVERY = 2.0, 10.0, 0.5


@dataclass
class _Work:
    label: str
    unit: str | None
    guess: float | None
    start: float
    #: How much is done, of how much, and by when.
    state: tuple[int, int, float] = (0, 0, 0.0)

    def update(self, done: int, total: int) -> None:
        self.state = done, total, time.monotonic() - self.start

    def line(self) -> str:
        (done, total, then), spent = self.state, time.monotonic() - self.start
        parts = [f"{done:,} of {total:,} {self.unit}"] if self.unit and total else []
        parts.append(f"{_duration(spent)} so far")
        if (expected := then * total / done if done else self.guess) and not 0 < total <= done:
            # Work that overruns its estimate tends to go on for a share of what it has taken.
            parts.append(f"about {_duration(max(expected - spent, spent / 4))} left")
        return f"{self.label}: {', '.join(parts)}"


@contextmanager
def progress(
    label: str, unit: str | None = "cases", guess: float | None = None
) -> Iterator[Callable[[int, int], None]]:
    """Yields a function of (done, total). A terminal gets one line that is redrawn, and a log gets
    a line at times. `guess` is the seconds to expect, until some of the work is done."""
    work, over, stream = _Work(label, unit, guess, time.monotonic()), threading.Event(), sys.stderr

    def show() -> None:
        terminal, wait, width = stream.isatty(), _QUIET_FOR, 0
        while not over.wait(wait):
            line, wait = work.line(), _REDRAW_EVERY if terminal else _LOG_EVERY
            width = max(width, len(line))
            print(
                line.ljust(width) if terminal else line,
                end="\r" if terminal else "\n",
                file=stream,
                flush=True,
            )
        if terminal and width:
            print(" " * width, end="\r", file=stream, flush=True)

    thread = threading.Thread(target=show, daemon=True)
    thread.start()
    try:
        yield work.update
    finally:
        over.set()
        thread.join()


def _duration(seconds: float) -> str:
    return f"{math.ceil(seconds)} s" if seconds < 120 else f"{round(seconds / 60)} min"
