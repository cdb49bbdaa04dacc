"""How far the columns outside a working set are from entering it."""

import numpy as np

from parity.model.arrays import Array
from parity.solver.kernels import L1, LOWER, UPPER, kernel

_RUN = 1024  # columns at a time, so that their terms stay in the cache


@kernel
def least_margins(
    products: Array,
    sums: Array,
    centre: Array,
    spread: Array,
    terms: Array,
    lambdas: Array,
    grouped: bool,
) -> Array:
    """The least of λ l1 − |pull| over the lambdas, leaving out pulls that a limit blocks.

    A pull is (products − sums · centre) / spread, for `products` (B, K, p) of the residuals with x
    and their `sums` (B, K). `terms` is (4, K, p). Returns (K, p), or (1, p) if `grouped`.
    """
    count, outputs, p = products.shape
    margins = np.full((1 if grouped else outputs, p), np.inf)
    squares, scales = np.zeros(_RUN), np.empty(_RUN)
    for left in range(0, p, _RUN):
        run, size = slice(left, left + _RUN), min(_RUN, p - left)
        l1, lower, upper = terms[L1, 0, run], terms[LOWER, 0, run], terms[UPPER, 0, run]
        means, spreads = centre[run], spread[run]
        for j in range(size):
            scales[j] = 1 / spreads[j]
        for i in range(count):
            for k in range(outputs):
                row, least = products[i, k, run], margins[0 if grouped else k, run]
                lam, total = lambdas[i], sums[i, k]
                for j in range(size):
                    pull = (row[j] - total * means[j]) * scales[j]
                    pull = max(pull * (upper[j] != 0), -pull * (lower[j] != 0))
                    if grouped:
                        squares[j] += pull * pull
                    else:
                        least[j] = min(least[j], lam * l1[j] - pull)
            for j in range(size if grouped else 0):
                least[j], squares[j] = min(least[j], lam * l1[j] - np.sqrt(squares[j])), 0.0
    return margins
