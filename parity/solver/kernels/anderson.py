"""Anderson acceleration of a fixed-point iteration b → T(b) (Walker and Ni 2011).

The next point is the combination of recent images T(b) whose steps T(b) − b cancel best. Their
differences are kept orthonormal by truncated Gram-Schmidt (Tang and others 2024), so that no least-
squares problem is solved.
"""

import numpy as np

from parity.model.arrays import Array, Index
from parity.solver.kernels import L1, LOWER, UPPER, kernel
from parity.solver.kernels.vectors import add, copy, dot

#: Differences that are remembered. More gained nothing on the benchmark.
DEPTH = 6


def empty_history(count: int, m: int) -> Array:
    """For each of `count` iterations, DEPTH differences and the last pair of (step, image)."""
    return np.zeros((count, DEPTH + 1, 2 * m))


@kernel
def accelerate(
    points: Array, rows: Index, images: Array, history: Array, turn: int, terms: Array
) -> Array:
    """Move these rows of `points` on, given their images. Returns each one's largest change.

    That counts the move as well as the step, since a slow iteration's steps understate its error.
    A coordinate keeps its image's value where that is zero or a limit, or would pass one.
    """
    m = points.shape[1]
    lengths, pair = np.zeros(len(rows)), np.empty(2 * m)
    for i in range(len(rows)):
        b, image, past = points[rows[i]], images[i], history[rows[i]]
        newest, last = past[turn % DEPTH], past[DEPTH]
        for j in range(m):
            pair[j], pair[m + j] = image[j] - b[j], image[j]
        if turn > 0:
            copy(newest, pair, 0, 2 * m)
            add(newest, -1.0, last, 0, 2 * m)
            whole = dot(newest, newest, 0, m)
            for back in range(1, min(turn, DEPTH)):
                other = past[(turn - back) % DEPTH]
                add(newest, -dot(newest, other, 0, m), other, 0, 2 * m)
            new = dot(newest, newest, 0, m)
            scale = 1 / np.sqrt(new) if new > 1e-8 * whole else 0.0  # or it is mostly round-off
            for j in range(2 * m):
                newest[j] *= scale
        copy(last, pair, 0, 2 * m)
        for back in range(min(turn, DEPTH)):
            other = past[(turn - back) % DEPTH]
            add(pair, -dot(pair, other, 0, m), other, 0, 2 * m)
        longest = 0.0
        for j in range(m):
            mixed, lower, upper = pair[m + j], terms[LOWER, j], terms[UPPER, j]
            inside = (lower < min(mixed, image[j])) & (max(mixed, image[j]) < upper)
            kept = inside & ((mixed * image[j] > 0) | (terms[L1, j] == 0))
            moved = mixed if kept else image[j]
            b[j], longest = moved, max(longest, abs(moved - b[j]), abs(last[j]))
        lengths[i] = longest
    return lengths
