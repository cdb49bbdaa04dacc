"""The penalty l1 ‖c‖₂ + l2 ‖c‖₂² / 2 on one column's K coefficients, within limits.

`terms` is (4, K, w): l1, l2, lower and upper.
"""

import numpy as np

from parity.model.arrays import Array
from parity.solver.kernels import L1, L2, LOWER, UPPER, inlined, part


@part
def prox(terms: Array, j: int, strength: float, c: Array) -> None:
    """Replace c by argmin ½‖b − c‖² + strength · (column j's penalty)."""
    shrink, size = 1 / (1 + strength * terms[L2, 0, j]), 0.0
    threshold = strength * terms[L1, 0, j] * shrink
    for k in range(len(c)):
        c[k] = 0.0 if terms[UPPER if c[k] > 0 else LOWER, k, j] == 0 else c[k] * shrink
        size += c[k] * c[k]
    t, inside = 1 - threshold / np.sqrt(size) if size > threshold**2 else 0.0, True
    for k in range(len(c)):
        inside &= terms[LOWER, k, j] <= t * c[k] <= terms[UPPER, k, j]
    if not inside:  # the minimiser is clip(t c), where (1 − t) ‖clip(t c)‖ = t · threshold
        width, t = t, 0.0
        for _ in range(54):
            width, size = width / 2, 0.0
            for k in range(len(c)):
                size += clip(terms, k, j, (t + width) * c[k]) ** 2
            if (1 - t - width) * np.sqrt(size) > (t + width) * threshold:
                t += width
    for k in range(len(c)):
        c[k] = clip(terms, k, j, t * c[k])


@inlined
def clip(terms: Array, k: int, j: int, value: float) -> float:
    return min(max(value, terms[LOWER, k, j]), terms[UPPER, k, j])
