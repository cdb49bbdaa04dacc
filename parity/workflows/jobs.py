"""Spreading cases over jobs, each of which drives child processes of its own."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent import futures
from contextlib import contextmanager
from functools import partial
from typing import Any, Protocol, TypeVar

from parity.errors import ParityError

Progress = Callable[[int, int], None]
#: A process takes at most this many items at once.
_BATCH = 32
_job = threading.local()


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
    processes: bool = False,
) -> list[Result]:
    """`work` on every item, with a job for each tool. Closes the tools, come what may.

    Jobs are threads. As `processes` they can all run Python at once, but take a second to start,
    and all that they are given must pickle.
    """
    jobs = [partial(_work_on, work, tool, items) for tool in tools]
    size = min(_BATCH, 1 + len(items) // (_BATCH * len(tools))) if processes else 1
    batches = [range(len(items))[start : start + size] for start in range(0, len(items), size)]
    results: dict[int, Result] = {}
    with _executor(jobs, tools, processes) as pool:
        if len(jobs) == 1:  # on this thread, where a debugger can reach it
            finished: Iterator[dict[int, Result]] = map(jobs[0], batches)
        else:
            submitted = [pool.submit(_run, batch) for batch in batches]
            finished = (done.result() for done in futures.as_completed(submitted))
        for found in finished:
            results |= found
            if progress:
                progress(len(results), len(items))
    return [results[index] for index in range(len(items))]


@contextmanager
def _executor(
    jobs: Sequence[Any], tools: Sequence[Killable], processes: bool
) -> Iterator[futures.Executor]:
    pool: futures.Executor
    if processes and len(jobs) > 1:
        spawn = multiprocessing.get_context("spawn")
        pool = futures.ProcessPoolExecutor(len(jobs), spawn, _begin_process, (jobs[0],))
    else:
        waiting = list(jobs)
        pool = futures.ThreadPoolExecutor(len(jobs), initializer=lambda: _begin(waiting.pop()))
    try:
        yield pool
    except futures.BrokenExecutor:
        raise ParityError("a job's process was killed; if memory is short, try --jobs 1") from None
    finally:
        for process in multiprocessing.active_children() if processes else ():
            process.kill()  # what it started ends with it
        pool.shutdown(wait=processes, cancel_futures=not processes)
        for tool in tools:
            tool.kill()
        pool.shutdown()
        for tool in tools:
            tool.close()


def _work_on(
    work: Callable[[Tool, Item], Result], tool: Tool, items: Sequence[Item], batch: range
) -> dict[int, Result]:
    return {index: work(tool, items[index]) for index in batch}


def _run(batch: range) -> dict[int, Any]:
    return dict(_job.work_on(batch))


def _begin(job: Any) -> None:
    _job.work_on = job


def _begin_process(job: Any) -> None:
    signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl-C is for the parent to act on
    threading.Thread(target=_end_with_parent, daemon=True).start()
    # The jobs fill the cores, so BLAS threads would only wait on each other. SciPy's loads later.
    from threadpoolctl import threadpool_limits

    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    threadpool_limits(1)
    _begin(job)


def _end_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent
    parent.join()
    os._exit(1)
