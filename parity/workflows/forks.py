"""Spreading cases over copies of this process, which unlike threads can all run Python at once."""

import os
import signal
import sys
import threading
import traceback
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from multiprocessing import get_context, parent_process
from multiprocessing.connection import Connection, wait
from typing import Any

from parity.errors import ParityError
from parity.workflows.jobs import Item, Progress, Result, Tool

#: Elsewhere, the system's own libraries may not survive a fork.
CAN_FORK = sys.platform == "linux"
_AHEAD = 2  # batches that a copy holds, so that it never waits for the next
_BATCH = 16  # items at most
_GRACE = 5.0  # seconds for a copy to close its tool


def spread_forked(
    work: Callable[[Tool, Item], Result],
    tools: Sequence[Tool],
    items: Sequence[Item],
    progress: Progress | None = None,
) -> list[Result]:
    """As `spread`, with a process for each tool. The tools must not have started anything yet.

    Each takes a stretch of the items, so that few load the same tables or compile the same kernels,
    and then helps with the longest stretch that is left.
    """
    context, count, jobs = get_context("fork"), len(items), len(tools)
    size = min(_BATCH, 1 + count // (_BATCH * jobs))
    batches = [range(count)[start : start + size] for start in range(0, count, size)]
    results: dict[int, Result] = {}
    stretches: dict[Any, deque[range]] = {}
    processes = []

    def deal(pipe: Any) -> None:
        if own := stretches[pipe]:
            pipe.send(own.popleft())
        elif longest := max(stretches.values(), key=len):
            pipe.send(longest.pop())

    try:
        for i, tool in enumerate(tools):
            ours, theirs = context.Pipe()
            first, last = (j * len(batches) // jobs for j in (i, i + 1))
            stretches[ours] = deque(batches[first:last])
            with theirs:
                process = context.Process(target=_serve, args=(theirs, work, tool, items))
                process.start()
            processes.append(process)
        for pipe in [*stretches] * _AHEAD:
            deal(pipe)
        while len(results) < count:
            for pipe in wait(list(stretches)):
                results |= _received(pipe)
                deal(pipe)
            if progress:
                progress(len(results), count)
        return [results[index] for index in range(count)]
    except (EOFError, ConnectionError):
        raise ParityError("a job's process was killed; if memory is short, try --jobs 1") from None
    finally:
        for process in processes:
            process.terminate()
        for process in processes:
            process.join(_GRACE)
            process.kill()
        for pipe in stretches:
            pipe.close()


def _received(pipe: Any) -> Any:
    if isinstance(message := pipe.recv(), Exception):
        raise message
    return message


def _serve(
    pipe: Connection, work: Callable[[Tool, Item], Result], tool: Tool, items: Sequence[Item]
) -> None:
    """Answers each batch with its results by index, or an exception, until it is terminated."""
    signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl-C is for the parent to act on
    threading.Thread(target=_end_with_parent, daemon=True).start()
    with suppress(KeyboardInterrupt), closing(tool):
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        while batch := pipe.recv():
            try:
                pipe.send({index: work(tool, items[index]) for index in batch})
            except Exception as error:
                error.add_note(traceback.format_exc())
                pipe.send(error)


def _end_with_parent() -> None:
    parent = parent_process()
    assert parent
    parent.join()
    os._exit(1)
