"""Sweeps of coordinate descent on weighted least-squares models, through the columns themselves.

Column j has `values[ends[j]:ends[j + 1]]`, in those of `rows`; one that is full needs no `rows`.
The columns are centred implicitly, so that they stay sparse. The B lambdas are on the last axis of
each array, so the innermost loops vectorise however the rows are scattered.
"""

import numpy as np
from numpy.typing import NDArray

from parity.model.arrays import Array, Index
from parity.solver.kernels import L1, L2, LOWER, UPPER, kernel
from parity.solver.kernels.prox import group_prox


@kernel
def sweep(
    values: Array,
    rows: NDArray[np.uint32],
    ends: NDArray[np.uint64],
    order: Index,
    terms: Array,
    grouped: bool,
    lambdas: Array,
    weights: Array,
    totals: Array,
    means: Array,
    curvatures: Array,
    residuals: Array,
    sums: Array,
    b: Array,
) -> None:
    """Update the coefficients `b`, (K, w, B), column by column in this `order`.

    The rows' `weights` are (K, n, B), or (K, n, 1) for all alike, and sum to `totals`, (K, B).
    The columns' `means` and `curvatures` under them are (K, w, B). `residuals`, (K, n, B), is the
    gradient in eta, and `sums` its total. Both are kept up to date, but for the centring.
    """
    outputs, n, count = residuals.shape
    shared, block = weights.shape[2] == 1, np.uint64(count)
    slope, new, group = np.zeros((outputs, count)), np.zeros((outputs, count)), np.zeros(outputs)
    for j in order:
        start, stop = ends[j], ends[j + 1]
        full = stop - start == n
        for k in range(outputs):
            for i in range(block):
                slope[k, i] = -means[k, j, i] * sums[k, i]
            l1, l2, lower, upper = (
                terms[L1, k, j],
                terms[L2, k, j],
                terms[LOWER, k, j],
                terms[UPPER, k, j],
            )
            for e in range(start, stop if lower < upper else start):
                value, r = values[e], np.uint64(e) - start if full else np.uint64(rows[e])
                for i in range(block):
                    slope[k, i] += value * residuals[k, r, i]
            for i in range(block):  # soft thresholding
                target, kink = curvatures[k, j, i] * b[k, j, i] - slope[k, i], lambdas[i] * l1
                target -= min(max(target, -kink), kink)
                new[k, i] = min(max(target / (curvatures[k, j, i] + lambdas[i] * l2), lower), upper)
        for i in range(count if grouped else 0):  # in its place, a proximal gradient step
            bound = 0.0
            for k in range(outputs):
                bound = max(bound, curvatures[k, j, i])
            for k in range(outputs):
                group[k] = b[k, j, i] - slope[k, i] / bound
            group_prox(terms, j, lambdas[i] / bound, group)
            for k in range(outputs):
                new[k, i] = group[k]
        for k in range(outputs):
            moved = 0.0
            for i in range(block):
                new[k, i], b[k, j, i] = new[k, i] - b[k, j, i], new[k, i]
                sums[k, i] += new[k, i] * means[k, j, i] * totals[k, i]
                moved += abs(new[k, i])
            for e in range(start, stop if moved else start):
                value, r = values[e], np.uint64(e) - start if full else np.uint64(rows[e])
                if shared:
                    value *= weights[k, r, 0]
                    for i in range(block):
                        residuals[k, r, i] += value * new[k, i]
                else:
                    for i in range(block):
                        residuals[k, r, i] += value * new[k, i] * weights[k, r, i]
