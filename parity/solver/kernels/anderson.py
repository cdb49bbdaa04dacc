"""Anderson acceleration of Newton steps that reuse a stale Hessian."""

import numpy as np

from parity.model.arrays import Array
from parity.solver.kernels import kernel

MEMORY = 6


@kernel
def accelerate(history: Array, turn: int, points: Array, errors: Array) -> Array:
    """What to add to each lane's model pull before its next step, (B, m).

    `errors` are the true pulls at `points` less the model's, so plain Newton steps add just those.
    This adds the mix of recent turns whose error is orthogonal to the recent moves, which on a
    quadratic is the choice of conjugate gradients. `history` is (B, MEMORY + 1, 3, m): each turn's
    points, errors and result.
    """
    count, m = points.shape
    out, basis, scales = np.empty((count, m)), np.empty((MEMORY, 3, m)), np.empty(MEMORY)
    left = np.empty(m)
    for lane in range(count):
        past, result, kept = history[lane], out[lane], 0
        now = past[turn % (MEMORY + 1)]
        for j in range(m):
            now[0, j] = points[lane, j]
            now[1, j] = result[j] = left[j] = errors[lane, j]
        for age in range(min(turn, MEMORY)):
            new, old = past[(turn - age) % (MEMORY + 1)], past[(turn - age - 1) % (MEMORY + 1)]
            secant, whole = basis[kept], 0.0
            for j in range(m):
                secant[0, j], secant[1, j] = new[0, j] - old[0, j], new[1, j] - old[1, j]
                secant[2, j] = old[2, j] + secant[1, j]
                whole += secant[0, j] * secant[1, j]
            for other in range(kept):  # the newest secants are the truest, so they stay whole
                overlap = 0.0
                for j in range(m):
                    overlap += basis[other, 0, j] * secant[1, j]
                for part in range(3):
                    for j in range(m):
                        secant[part, j] -= overlap / scales[other] * basis[other, part, j]
            scale = overlap = 0.0
            for j in range(m):
                scale += secant[0, j] * secant[1, j]
                overlap += secant[0, j] * left[j]
            if not scale < 0.01 * whole < 0:
                break
            for j in range(m):
                left[j] -= overlap / scale * secant[1, j]
                result[j] -= overlap / scale * secant[2, j]
            scales[kept], kept = scale, kept + 1
        for j in range(m):
            now[2, j] = result[j]
    return out
