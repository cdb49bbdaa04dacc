"""Reading the columns of a dense x."""

import numpy as np
from numba import uint64

from parity.model.arrays import Array, Index
from parity.solver.kernels import kernel


@kernel
def standardise(
    x: Array, centre: Array, spread: Array, columns: Index, places: Index, out: Array
) -> None:
    """Write zᵀ for some columns into these rows of `out`, reading x in the order it is stored."""
    scales = np.empty(len(columns))
    for a, j in enumerate(columns):
        scales[a] = 1 / spread[j]
    tiled = len(x) // 8 * 8 if abs(x.strides[0]) > abs(x.strides[1]) else 0
    for top in range(uint64(0), uint64(tiled), uint64(8)):
        for a in range(len(columns)):
            j, row = uint64(columns[a]), out[uint64(places[a])]
            mean, scale = centre[j], scales[a]
            for i in range(uint64(8)):
                row[top + i] = (x[top + i, j] - mean) * scale
    for a, j in enumerate(columns):
        row, mean, scale = out[places[a]], centre[j], scales[a]
        for i in range(uint64(tiled), uint64(len(x))):
            row[i] = (x[i, j] - mean) * scale


@kernel
def regrouped(old: Array, sources: Index, fresh: Array) -> Array:
    """A symmetric matrix from an old one's rows and columns, and `fresh` rows for sources of −1."""
    w, count = len(sources), 0
    new, moved = np.empty((w, w)), np.empty(w, np.uint64)
    for a in range(w):
        if sources[a] != a and sources[a] >= 0:
            moved[count], count = a, count + 1
    for a in range(w):
        if sources[a] >= 0:
            row, source = new[a], old[sources[a]]
            for c in range(uint64(min(w, len(old)))):
                row[c] = source[c]
            for c in moved[:count]:
                row[c] = source[sources[c]]
    for top in range(0, w, 64):
        count = 0
        for a in range(w):
            if sources[a] < 0:
                for c in range(uint64(top), uint64(min(top + 64, w))):
                    new[a, c] = new[c, a] = fresh[count, c]
                count += 1
    return new
