"""The standardised predictors of a sparse x, which stays sparse."""

import numpy as np
from numpy.typing import NDArray

from parity.model.arrays import Array, Index, Matrix
from parity.solver.design import Design


class SparseDesign(Design):
    def gram(self, w: Array) -> Array:
        return self._standardised((self.x.T @ self.x.multiply(w[:, None])).toarray(order="C"))

    def dense(self, columns: Index, out: Array) -> None:
        out[:] = (self.x[:, columns].T.toarray() - self.centre[columns, None]) / self.spread[
            columns, None
        ]

    def compressed(self) -> tuple[Array, NDArray[np.uint32], NDArray[np.uint64]]:
        values = self.x.data / self.spread.repeat(np.diff(self.x.indptr))
        return values, self.x.indices.astype(np.uint32), self.x.indptr.astype(np.uint64)

    def shifted(self, shift: Array) -> Matrix:
        kind = type(self.x)  # a column far from 0 has hardly any zeros, so little is filled in
        return (self.x - kind(np.ones((self.x.shape[0], 1))) @ kind(shift[None])).tocsc()

    def _taken(self, columns: Index) -> Matrix:
        return self.x[:, columns]

    def _multiply(self, rows: Array, matrix: Matrix) -> Array:
        return np.ascontiguousarray((matrix.T @ rows.T).T)

    def _outer(self, roots: Array) -> Array:
        rooted = self.x.multiply(roots).tocsr()
        return (rooted @ rooted.T).toarray()
