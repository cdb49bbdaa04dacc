"""A Hessian of low rank, applied through the data it was made from.

With few rows and many coordinates that takes less arithmetic, and the data stay in the cache.
"""

from typing import NamedTuple

import numpy as np

from parity.model.arrays import Array
from parity.solver.kernels import part
from parity.solver.kernels.lanes import WIDTH, load, store
from parity.solver.kernels.products import accumulate, accumulate_transposed


class Factored(NamedTuple):
    """Block (k, l) of H is Z diag(weights[k, l]) Zᵀ + diag(own[k, l]).

    If `weights` and `own` are empty, H is Z Zᵀ for each output.
    """

    rows: Array  # Z, (w, n)
    weights: Array = np.empty((0, 0, 0))  # (K, K, n)
    own: Array = np.empty((0, 0, 0))  # (K, K, w)


UNFACTORED = Factored(np.empty((0, 0)))


def is_quicker(n: int, w: int, size: int) -> bool:
    """Do two products with Z (w, n) beat one with a dense H that has `size` rows?"""
    return 2 * n * w < size**2 and size > 300  # a smaller H stays in the cache too


@part
def add_times(hessian: Factored, vector: Array, image: Array, by_row: Array) -> None:
    """image += H · vector. Both are (K, w), and `by_row` is space for two (K, n), with K padded."""
    by_row[:] = 0.0
    accumulate(vector, hessian.rows, by_row[0], 0, by_row.shape[2])
    _mix(hessian.weights, by_row[0], by_row[1])
    accumulate_transposed(by_row[1 if len(hessian.weights) else 0], hessian.rows, image)
    _mix(hessian.own, vector, image)


@part
def _mix(blocks: Array, table: Array, out: Array) -> None:
    """out[:, j] += blocks[:, :, j] @ table[:, j]."""
    stop = blocks.shape[2]
    for k in range(len(blocks)):
        for j in range(0, stop, WIDTH):
            sums = load(out[k], j, stop)
            for other in range(len(blocks)):
                sums = sums + load(blocks[k, other], j, stop) * load(table[other], j, stop)
            store(out[k], j, stop, sums)
