"""Spreading cases over threads, each of which drives child processes of its own."""

import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from typing import Protocol, TypeVar

Progress = Callable[[int, int], None]


class Killable(Protocol):
    def kill(self) -> None: ...
    def close(self) -> None: ...


Tool = TypeVar("Tool", bound=Killable)
Item = TypeVar("Item")
Result = TypeVar("Result")


def default_jobs() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, 4)


def spread(
    work: Callable[[Tool, Item], Result],
    tools: Sequence[Tool],
    items: Sequence[Item],
    progress: Progress | None = None,
) -> list[Result]:
    """`work` on every item, in order, with one thread per tool. Closes the tools, come what may."""
    results: dict[int, Result] = {}
    waiting, stop = iter(range(len(items))), threading.Event()

    def drain(tool: Tool) -> None:
        for index in waiting:
            if stop.is_set():
                return
            results[index] = work(tool, items[index])
            if progress:
                progress(len(results), len(items))

    pool = ThreadPoolExecutor(max(len(tools) - 1, 1))
    try:
        # The first tool works on this thread, where Ctrl-C and a debugger can reach it.
        others = [pool.submit(drain, tool) for tool in tools[1:]]
        for other in others:
            other.add_done_callback(lambda done: stop.set() if done.exception() else None)
        drain(tools[0])
        for other in wait(others, return_when=FIRST_EXCEPTION).done:
            other.result()
        return [results[index] for index in range(len(items))]
    finally:
        stop.set()
        for tool in tools:
            tool.kill()
        pool.shutdown()
        for tool in tools:
            tool.close()
