"""Numba kernels, compiled on first use and kept on disk."""

import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from numba import njit
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

#: The rows of a table of `terms`: the penalty's two strengths, and the limits.
L1, L2, LOWER, UPPER = range(4)

# Sums may be reordered, so that they vectorise. Infinite limits must keep their meaning.
_OPTIONS = {
    "fastmath": {"reassoc", "contract", "nsz"},
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
}
# Numba's cache notices changes only in a kernel's own file, not in the files that it calls.
_SOURCES = zlib.crc32(b"".join(map(Path.read_bytes, sorted(Path(__file__).parent.glob("*.py")))))


class _Cache(FunctionCache):
    """Numba's own first imports all of its compiler, and SciPy, which takes longer than most fits.
    Code that is already compiled needs only the runtime."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)


def kernel(function: Callable[..., Any]) -> Any:
    """A function that Python calls, with the GIL released."""
    function.__qualname__ += f"_{_SOURCES:x}"  # which names its cache file
    compiled = njit(nogil=True, **_OPTIONS)(function)
    with suppress(RuntimeError):  # there is no writable cache directory
        compiled._cache = _Cache(function)
    return compiled


def part(function: Callable[..., Any]) -> Any:
    """A function that only kernels call. It cannot allocate, and so need not count references."""
    return njit(_nrt=False, no_cpython_wrapper=True, **_OPTIONS)(function)


def inlined(function: Callable[..., Any]) -> Any:
    """A part whose values must stay in its caller's registers."""
    return njit(_nrt=False, no_cpython_wrapper=True, forceinline=True, **_OPTIONS)(function)
