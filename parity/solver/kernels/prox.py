"""The proximal operator of the penalty on one column's K coefficients, within limits.

`terms` is (4, K, w): l1, l2, lower and upper.
"""

import numpy as np

from parity.model.arrays import Array
from parity.solver.kernels import L1, L2, LOWER, UPPER, subroutine


@subroutine
def group_prox(terms: Array, j: int, strength: float, c: Array) -> None:
    """Replace c by argmin ½‖b − c‖² + strength · (l1ⱼ ‖b‖₂ + l2ⱼ ‖b‖₂² / 2)."""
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
        for _ in range(54):  # bisection, to the last bit
            width, size = width / 2, 0.0
            for k in range(len(c)):
                size += min(max((t + width) * c[k], terms[LOWER, k, j]), terms[UPPER, k, j]) ** 2
            if (1 - t - width) * np.sqrt(size) > (t + width) * threshold:
                t += width
    for k in range(len(c)):
        c[k] = min(max(t * c[k], terms[LOWER, k, j]), terms[UPPER, k, j])
