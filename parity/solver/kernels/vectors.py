"""Loops over part of a vector. They are too short for a call to BLAS, and unsigned counters let
the compiler vectorise them."""

import numpy as np

from parity.model.arrays import Array
from parity.solver.kernels import subroutine


@subroutine
def dot(u: Array, v: Array, start: int, stop: int) -> float:
    total = 0.0
    for i in range(np.uint64(start), np.uint64(stop)):
        total += u[i] * v[i]
    return total


@subroutine
def add(u: Array, factor: float, v: Array, start: int, stop: int) -> None:
    """u += factor · v."""
    for i in range(np.uint64(start), np.uint64(stop)):
        u[i] += factor * v[i]


@subroutine
def copy(u: Array, v: Array, start: int, stop: int) -> None:
    """u = v."""
    for i in range(np.uint64(start), np.uint64(stop)):
        u[i] = v[i]


@subroutine
def gradient_rounding(size: float) -> float:
    """The round-off in H b + g, where H and g have entries up to 1 and b has this L1 norm."""
    return 3e-14 + 4e-16 * size
