"""Running independent fits on the threads that BLAS would otherwise have had.

So OMP_NUM_THREADS and its like limit these threads too, and no core is asked for twice.
"""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from contextvars import copy_context
from functools import cache
from typing import Any, TypeVar

Result = TypeVar("Result")

#: The Python between kernels holds the GIL, so more would only add working sets.
_MOST = 4
_lent = threading.Lock()


@contextmanager
def borrowed(wanted: bool) -> Iterator[int]:
    """How many threads may be used, while BLAS goes without them."""
    with ExitStack() as stack:
        threads = 1
        if wanted and _lent.acquire(blocking=False):
            stack.callback(_lent.release)
            allowed = min((each["num_threads"] for each in _blas().info()), default=1)
            threads = min(allowed, _MOST)
            stack.enter_context(_blas().limit(limits=allowed // threads))
        yield threads


def in_order(work: Callable[[int], Result], count: int, threads: int) -> list[Result]:
    """work(0), work(1), …, or the error of the first that fails."""
    if threads == 1:
        return [work(i) for i in range(count)]
    pool = ThreadPoolExecutor(threads)
    try:  # the context holds NumPy's error settings
        futures = [pool.submit(copy_context().run, work, i) for i in range(count)]
        return [future.result() for future in futures]
    finally:
        pool.shutdown(cancel_futures=True)


@cache
def _blas() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")
