"""Numba kernels. Each file is self-contained, because Numba's cache watches only that file."""

from collections.abc import Callable
from typing import Any

from numba import njit

# Sums may be reordered, so that they vectorise. Infinite limits must keep their meaning.
_OPTIONS = {"fastmath": {"reassoc", "contract", "nsz"}, "error_model": "numpy", "nogil": True}


def kernel(function: Callable[..., Any]) -> Any:
    """Compile on first call, and keep the result on disk wherever there is room to write."""
    try:
        return njit(cache=True, no_cfunc_wrapper=True, **_OPTIONS)(function)
    except RuntimeError:  # Numba found no writable cache directory
        return njit(no_cfunc_wrapper=True, **_OPTIONS)(function)


def part(function: Callable[..., Any]) -> Any:
    """A function that only kernels call. It compiles faster without a Python entry point."""
    return njit(no_cpython_wrapper=True, no_cfunc_wrapper=True, **_OPTIONS)(function)
