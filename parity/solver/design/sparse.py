"""The standardised predictors of a sparse x, which stays sparse."""

import numpy as np

from parity.model.arrays import Array, Index, Matrix
from parity.solver.design.base import Design
from parity.solver.kernels import sparse


class SparseDesign(Design):
    def gram(self, w: Array) -> Array:
        return self._standardised(self._raw_gram(w))

    def hessian(self, weights: Array) -> Array:
        """The Gram matrix of z and a last column of ones, under any weights."""
        p, mass = len(self.centre), weights.sum()
        hessian, sums = np.full((p + 1, p + 1), mass), weights @ self.x
        cross = np.outer(sums - mass / 2 * self.centre, self.centre)
        hessian[:p, :p] = (self._raw_gram(weights) - cross - cross.T) / np.outer(
            self.spread, self.spread
        )
        hessian[p, :p] = hessian[:p, p] = (sums - mass * self.centre) / self.spread
        return hessian

    def dense(self, columns: Index, out: Array) -> None:
        out[:] = (self.x[:, columns].T.toarray() - self.centre[columns, None]) / self.spread[
            columns, None
        ]

    def compressed(self, columns: Index) -> sparse.Columns:
        x, scales = self.x, 1 / self.spread
        rows = np.ascontiguousarray(x.indices, np.int32).view(np.uint32)
        ends, entries = x.indptr.astype(np.uint64), (np.ascontiguousarray(x.data), rows)
        whole = sparse.Columns(*entries, ends[:-1], ends[1:], scales, self.centre * scales)
        return whole if len(columns) == len(scales) else whole.take(columns)

    def shifted(self, shift: Array) -> Matrix:
        kind = type(self.x)  # a column far from 0 has hardly any zeros, so little is filled in
        return (self.x - kind(np.ones((self.x.shape[0], 1))) @ kind(shift[None])).tocsc()

    def _raw_gram(self, w: Array) -> Array:
        by_row, gram = self.x.tocsr(), np.zeros((len(self.centre),) * 2)
        sparse.gram(by_row.data, by_row.indices, by_row.indptr, w, gram)
        return gram

    def _taken(self, columns: Index) -> Matrix:
        return self.x[:, columns]

    def _multiply(self, rows: Array, matrix: Matrix) -> Array:
        return np.ascontiguousarray((matrix.T @ rows.T).T)

    def _outer(self, roots: Array) -> Array:
        rooted = self.x.multiply(roots).tocsr()
        return (rooted @ rooted.T).toarray()
