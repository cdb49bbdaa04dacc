"""The standardised predictors z = (x − centre) / spread, without forming them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from parity.model.arrays import Array, Index, Matrix, is_sparse
from parity.model.problem import Problem
from parity.solver.kernels.products import multiply

#: A centre of more than this many spreads costs digits, so it is taken off x itself.
_FAR = 3.0
_CHUNK = 1 << 18  # entries reweighted at a time


@dataclass(frozen=True, eq=False)
class Design:
    """Products with z. Under the row weights, every column of z has a mean square of 1."""

    x: Matrix
    centre: Array
    spread: Array

    @classmethod
    def of(cls, problem: Problem) -> tuple["Design", Array]:
        """The design, and the centre of the original columns."""
        x, centre, spread = problem.x, problem.centre, problem.spread
        far = (np.abs(centre) > _FAR * spread) & (problem.penalty.lower < problem.penalty.upper)
        if not far.any():
            return cls(x, centre, spread), centre
        shift = np.where(far, centre, 0.0)
        if is_sparse(x):  # such a column has hardly any zeros, so little is filled in
            x = (x - type(x)(np.ones((problem.n, 1))) @ type(x)(shift[None])).tocsc()
        else:
            x = x - shift
        rest = problem.family.w @ x
        return cls(x, rest, spread), shift + rest

    def subset(self, columns: Index) -> "Design":
        """The design of some columns, given in increasing order."""
        if len(columns) == len(self.centre):
            return self
        return Design(_taken(self.x, columns), self.centre[columns], self.spread[columns])

    def dense(self, columns: Index, out: Array) -> None:
        """Write zᵀ for some columns, (w, n), in pieces that fit in the cache."""
        if is_sparse(self.x):
            out[:] = self.x[:, columns].T.toarray()
        else:
            height = max(64, _CHUNK // 8 // max(len(columns), 1))
            for start in range(0, len(self.x), height):
                out[:, start : start + height] = _taken(self.x[start : start + height], columns).T
        out -= self.centre[columns, None]
        out *= 1 / self.spread[columns, None]

    def compressed(self) -> tuple[Array, NDArray[np.uint32], NDArray[np.uint64]]:
        """x / spread, not centred, as the values, rows and column starts of a CSC matrix."""
        n, p = self.x.shape
        if is_sparse(self.x):
            values = self.x.data / self.spread.repeat(np.diff(self.x.indptr))
            return values, self.x.indices.astype(np.uint32), self.x.indptr.astype(np.uint64)
        values = np.divide(self.x.T, self.spread[:, None], order="C").ravel()
        starts = np.arange(p + 1, dtype=np.uint64) * np.uint64(n)
        return values, np.tile(np.arange(n, dtype=np.uint32), p), starts

    def times(self, slopes: Array) -> Array:
        """z b, from (B, K, p) to (B, K, n)."""
        count, k, p = slopes.shape
        flat = slopes.reshape(count * k, p) / self.spread
        product = multiply(flat, self.x.T)
        product -= (flat @ self.centre)[:, None]
        return product.reshape(count, k, self.x.shape[0])

    def pull(self, residuals: Array) -> Array:
        """zᵀ r, from (B, K, n) to (B, K, p)."""
        count, k, n = residuals.shape
        flat = residuals.reshape(count * k, n)
        product = multiply(flat, self.x)
        product -= flat.sum(axis=1)[:, None] * self.centre
        product /= self.spread
        return product.reshape(count, k, len(self.centre))

    def gram(self, w: Array) -> Array:
        """zᵀ diag(w) z, (p, p), for the row weights that the centre was taken under."""
        n, p = self.x.shape
        if is_sparse(self.x):
            gram = (self.x.T @ self.x.multiply(w[:, None])).toarray(order="C")
        elif n > 2 * p and w.min() == w.max():
            gram = self.x.T @ self.x
            gram *= w[0]
        else:
            return self._explicit_gram(np.sqrt(w)[:, None])
        gram -= self.centre[:, None] * self.centre
        gram /= self.spread[:, None] * self.spread
        return gram

    def outer(self, factors: Array) -> Array:
        """z diag(factors) zᵀ, (n, n)."""
        roots, (n, p) = np.sqrt(factors) / self.spread, self.x.shape
        if is_sparse(self.x):
            rooted = self.x.multiply(roots).tocsr()
            outer = (rooted @ rooted.T).toarray()
        else:
            outer, width = np.zeros((n, n)), max(1024, _CHUNK // n)
            for start in range(0, p, width):
                rooted = self.x[:, start : start + width] * roots[start : start + width]
                outer += rooted @ rooted.T
        cross = self.x @ (roots**2 * self.centre) - np.square(roots * self.centre).sum() / 2
        return outer - cross - cross[:, None]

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


def _taken(x: Matrix, columns: Index) -> Matrix:
    """x[:, columns], by whichever way is the faster for its layout."""
    return x.take(columns, axis=1) if not is_sparse(x) and x.flags.c_contiguous else x[:, columns]
