"""An upper Cholesky factor R that gains and loses columns (Golub and Van Loan 2013, §6.5).

R is the leading m × m part of a larger array, so that it can grow in place.
"""

import numpy as np

from parity.model.arrays import Array
from parity.solver.kernels import subroutine
from parity.solver.kernels.vectors import add, dot


@subroutine
def factorise(matrix: Array, factor: Array) -> bool:
    """Set `factor` to R, by LAPACK. False if the matrix is not positive definite."""
    try:
        lower = np.linalg.cholesky(matrix)
    except Exception:  # Numba cannot tell exceptions apart
        return False
    for a in range(len(matrix)):
        for c in range(a + 1):
            factor[c, a] = lower[a, c]
    return True


@subroutine
def forward(factor: Array, v: Array, m: int) -> None:
    """v = R⁻ᵀ v."""
    for a in range(m):
        v[a] /= factor[a, a]
        add(v, -v[a], factor[a], a + 1, m)


@subroutine
def backward(factor: Array, v: Array, m: int) -> None:
    """v = R⁻¹ v."""
    for a in range(m - 1, -1, -1):
        v[a] = (v[a] - dot(factor[a], v, a + 1, m)) / factor[a, a]


@subroutine
def delete(factor: Array, gone: int, m: int) -> None:
    """Take out a column, and restore the triangle by Givens rotations."""
    one = np.uint64(1)
    for a in range(gone + 1):
        for c in range(np.uint64(gone), np.uint64(m - 1)):
            factor[a, c] = factor[a, np.uint64(c) + one]
    for a in range(gone, m - 1):
        upper, lower = factor[a], factor[a + 1]
        length = np.sqrt(upper[a] ** 2 + lower[a + 1] ** 2)
        cos, sin = upper[a] / length, lower[a + 1] / length
        for c in range(np.uint64(a), np.uint64(m - 1)):
            above, below = upper[c], lower[np.uint64(c) + one]
            upper[c], lower[c] = cos * above + sin * below, cos * below - sin * above
