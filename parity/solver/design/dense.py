"""The standardised predictors of a dense x."""

from functools import reduce
from operator import iadd

import numpy as np

from parity.model.arrays import Array, Index
from parity.solver.design.base import Design
from parity.solver.kernels.columns import standardise
from parity.solver.kernels.lanes import aligned
from parity.solver.kernels.products import SMALL, gram, multiply
from parity.solver.kernels.sparse import Columns

_CHUNK = 1 << 18  # entries reweighted at a time


class DenseDesign(Design):
    def gram(self, w: Array) -> Array:
        """From z itself, some rows at a time."""
        (n, p), columns = self.x.shape, np.arange(len(self.centre))
        height = max(_CHUNK // 8 // max(p, 1), min(4 * p, 2048)) // 256 * 256 + 256
        rows = aligned(None, (p * min(height, n),))

        def part(top: int) -> Array:
            weights = w[top : top + height]
            some = rows[: p * len(weights)].reshape(p, len(weights))
            self.write(columns, columns, slice(top, top + height), some)
            return gram(some, weights)

        return reduce(iadd, map(part, range(0, n, height)))

    def dense(self, columns: Index, out: Array) -> None:
        self.write(columns, np.arange(len(columns)), slice(None), out)

    def write(self, columns: Index, places: Index, span: slice, out: Array) -> None:
        """Write zᵀ for some columns and a span of observations into these rows of `out`."""
        if self.x.size < SMALL:
            out[places] = ((self.x[span, columns] - self.centre[columns]) / self.spread[columns]).T
        else:
            standardise(self.x[span], self.centre, self.spread, columns, places, out)

    def compressed(self, columns: Index) -> Columns:
        n, w, scales = len(self.x), len(columns), 1 / self.spread[columns]
        ends, rows = np.arange(w + 1, dtype=np.uint64) * n, np.arange(n, dtype=np.uint32)
        entries = self.x.T[columns].ravel(), np.tile(rows, w)
        return Columns(*entries, ends[:-1], ends[1:], scales, self.centre[columns] * scales)

    def shifted(self, shift: Array) -> Array:
        return self.x - shift

    def _taken(self, columns: Index) -> Array:
        x = self.x  # by whichever way is the faster for its layout
        return x.take(columns, axis=1) if x.flags.c_contiguous else x[:, columns]

    def _multiply(self, rows: Array, matrix: Array) -> Array:
        return multiply(rows, matrix)

    def _outer(self, roots: Array) -> Array:
        n, p = self.x.shape
        outer, width = np.zeros((n, n)), max(1024, _CHUNK // n)
        for start in range(0, p, width):
            rooted = self.x[:, start : start + width] * roots[start : start + width]
            outer += rooted @ rooted.T
        return outer
