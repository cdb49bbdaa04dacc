"""Numba kernels, compiled on first use and kept on disk. They take arrays and scalars."""

import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from pathlib import Path
from pickle import UnpicklingError
from typing import Any

from numba import njit
from numba.extending import register_jitable

#: The rows of a table of `terms`: the penalty's two strengths, and the limits.
L1, L2, LOWER, UPPER = range(4)
#: A gradient this small, in coordinates free of units, cannot be told from rounding error.
ROUND_OFF = 1e-13

# Sums may be reordered, so that they vectorise. Infinite limits must keep their meaning.
_OPTIONS: dict[str, Any] = {"fastmath": {"reassoc", "contract", "nsz"}, "error_model": "numpy"}
# Numba's cache notices changes only in a kernel's own file, not in the files that it calls.
_SOURCES = zlib.crc32(b"".join(map(Path.read_bytes, sorted(Path(__file__).parent.glob("*.py")))))


def kernel(function: Callable[..., Any]) -> Any:
    """A function that Python calls, with the GIL released.

    Where the cache cannot be read or written, it is compiled for this process alone.
    """
    function.__qualname__ += f"_{_SOURCES:x}"  # which names its cache file
    compiled = uncached = njit(nogil=True, **_OPTIONS)(function)
    with suppress(RuntimeError):  # there is no writable cache directory
        compiled = njit(cache=True, nogil=True, **_OPTIONS)(function)

    @wraps(function)
    def call(*arguments: Any) -> Any:
        nonlocal compiled
        try:
            return compiled(*arguments)
        except (OSError, EOFError, UnpicklingError):  # a full disk, or a damaged file
            with suppress(OSError):
                compiled.recompile()  # which empties the cache, so the next process mends it
            compiled = uncached
            return compiled(*arguments)

    return call


def subroutine(function: Callable[..., Any]) -> Any:
    """A function that only kernels call."""
    return register_jitable(**_OPTIONS)(function)
