"""The standardised predictors of a dense x."""

import numpy as np
from numpy.typing import NDArray

from parity.model.arrays import Array, Index
from parity.solver.design import Design
from parity.solver.kernels.products import multiply

_CHUNK = 1 << 18  # entries reweighted at a time


class DenseDesign(Design):
    def gram(self, w: Array) -> Array:
        n, p = self.x.shape
        if n > 2 * p and w.min() == w.max():
            gram = self.x.T @ self.x
            gram *= w[0]
            return self._standardised(gram)
        return self._explicit_gram(np.sqrt(w)[:, None])

    def dense(self, columns: Index, out: Array) -> None:
        height = max(64, _CHUNK // 8 // max(len(columns), 1))  # pieces that fit in the cache
        for start in range(0, len(self.x), height):
            out[:, start : start + height] = _taken(self.x[start : start + height], columns).T
        out -= self.centre[columns, None]
        out *= 1 / self.spread[columns, None]

    def compressed(self) -> tuple[Array, NDArray[np.uint32], NDArray[np.uint64]]:
        n, p = self.x.shape
        values = np.divide(self.x.T, self.spread[:, None], order="C").ravel()
        starts = np.arange(p + 1, dtype=np.uint64) * np.uint64(n)
        return values, np.tile(np.arange(n, dtype=np.uint32), p), starts

    def shifted(self, shift: Array) -> Array:
        return self.x - shift

    def _taken(self, columns: Index) -> Array:
        return _taken(self.x, columns)

    def _multiply(self, rows: Array, matrix: Array) -> Array:
        return multiply(rows, matrix)

    def _outer(self, roots: Array) -> Array:
        n, p = self.x.shape
        outer, width = np.zeros((n, n)), max(1024, _CHUNK // n)
        for start in range(0, p, width):
            rooted = self.x[:, start : start + width] * roots[start : start + width]
            outer += rooted @ rooted.T
        return outer

    def _explicit_gram(self, roots: Array) -> Array:
        """From z itself, some rows at a time."""

        def part(start: int) -> Array:
            rows = self.x[start : start + height] - self.centre
            rows *= 1 / self.spread
            rows *= roots[start : start + height]
            return rows.T @ rows

        height = max(1024, _CHUNK // max(len(self.centre), 1))
        gram = part(0)
        for start in range(height, len(roots), height):
            gram += part(start)
        return gram


def _taken(x: Array, columns: Index) -> Array:
    """x[:, columns], by whichever way is the faster for its layout."""
    return x.take(columns, axis=1) if x.flags.c_contiguous else x[:, columns]
