"""Products with the standardised columns z = (x − centre) / spread, through BLAS and SciPy."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from parity.model.arrays import Array, Index, Matrix, is_sparse
from parity.model.families.base import Family, weighted_gram
from parity.model.problem import Problem
from parity.solver.kernels.sparse import upper_gram

#: BLAS takes about a tenth of the time for an entry that a sparse product takes.
_DENSE_ENOUGH = 0.1
#: With fewer columns than this, a dense x would gain less than it costs to make it sparse.
_MANY_COLUMNS = 100
_CHUNK = 1 << 17  # entries of temporary arrays: a megabyte
#: The values, rows and ends of the columns, as `kernels.descent` takes them.
Compressed = tuple[Array, NDArray[np.uint32], NDArray[np.uint64]]


@dataclass(frozen=True, eq=False)
class DenseDesign:
    """Some columns of z, formed."""

    rows: Array  # zᵀ, (w, n)

    def times(self, coefs: Array) -> Array:
        """z b, from (m, w) to (m, n)."""
        return coefs @ self.rows

    def transposed_times(self, values: Array) -> Array:
        """zᵀ r, from (m, n) to (m, w)."""
        return values @ self.rows.T

    def dense(self) -> Array:
        """zᵀ, (w, n)."""
        return self.rows

    def gram(self, weights: Array) -> Array:
        return weighted_gram(self.rows, weights)

    @property
    def centre(self) -> Array:
        return np.zeros(len(self.rows))

    def moments(self, weights: Array) -> tuple[Array, Array]:
        """Each column's weighted sum and sum of squares, (K, w, B), for weights (K, n, B)."""
        return self.rows @ weights, np.square(self.rows) @ weights

    def compressed(self) -> Compressed:
        w, n = self.rows.shape
        return self.rows.ravel(), np.empty(0, np.uint32), np.arange(w + 1, dtype=np.uint64) * n

    def hessian(self, family: Family, eta: Array, picks: Index, outputs: Index) -> Array:
        """As `Family.hessian`."""
        return family.hessian(eta, self.rows, picks, outputs)


@dataclass(frozen=True, eq=False)
class SparseDesign:
    """Some columns of z = x − centre, where x is scaled already and stays sparse."""

    x: Matrix
    centre: Array

    def times(self, coefs: Array) -> Array:
        product = (self.x @ coefs.T).T
        product -= (coefs @ self.centre)[:, None]
        return product

    def transposed_times(self, values: Array) -> Array:
        product = (self._transposed @ values.T).T
        return np.ascontiguousarray(product - values.sum(axis=1)[:, None] * self.centre)

    def dense(self) -> Array:
        return self._transposed.toarray() - self.centre[:, None]

    def gram(self, weights: Array) -> Array:
        by_row, gram = self._by_row, np.zeros((len(self.centre),) * 2)
        columns, ends = by_row.indices.astype(np.uint32), by_row.indptr.astype(np.uint64)
        upper_gram(by_row.data, columns, ends, np.array(weights), gram)
        gram[np.diag_indices_from(gram)] /= 2
        gram -= np.outer(self._transposed @ weights - weights.sum() / 2 * self.centre, self.centre)
        return gram + gram.T

    def hessian(self, family: Family, eta: Array, picks: Index, outputs: Index) -> Array:
        if not family.coupled and eta.shape[1] == 1:
            return self.gram(family.curvature(eta)[0, 0])
        (_, k, n), m = eta.shape, len(picks)
        hessian, height = np.empty((m, m)), max(1, _CHUNK // eta.size)
        for some in (slice(start, start + height) for start in range(0, m, height)):
            columns = self.x[:, picks[some]].T.toarray() - self.centre[picks[some], None]
            directions = np.zeros((len(columns), k, n))
            directions[np.arange(len(columns)), outputs[some]] = columns
            images = self.transposed_times(family.hessian_times(eta, directions).reshape(-1, n))
            hessian[some] = images.reshape(len(columns), k, -1)[:, outputs, picks]
        return hessian

    def moments(self, weights: Array) -> tuple[Array, Array]:
        """Those of x, before it is centred."""
        values, squares = self._transposed, self._transposed.power(2)
        return np.array([values @ w for w in weights]), np.array([squares @ w for w in weights])

    def compressed(self) -> Compressed:
        return self.x.data, self.x.indices.astype(np.uint32), self.x.indptr.astype(np.uint64)

    @cached_property
    def _transposed(self) -> Matrix:
        return self.x.T

    @cached_property
    def _by_row(self) -> Matrix:
        return self.x.tocsr()


Design = DenseDesign | SparseDesign


def design_of(problem: Problem, columns: Index) -> Design:
    """These columns of z, given in increasing order. Column p is a column of ones.

    They are kept sparse if they are mostly zero, as dummies for many levels are.
    """
    (x, centre), n = problem.near_zero, problem.n
    own = columns[: columns.searchsorted(problem.p)]
    centre, scale = centre[own], 1 / problem.spread[own]
    if len(own) < problem.p:
        x = x.take(own, axis=1) if not is_sparse(x) and x.flags.c_contiguous else x[:, own]
    if not is_sparse(x) and len(own) > _MANY_COLUMNS and _mostly_zero(x):
        from scipy.sparse import csc_array

        x = csc_array(x)
    if is_sparse(x) and x.nnz < _DENSE_ENOUGH * n * len(own):
        ones = len(columns) - len(own)
        values = np.concatenate([x.data * scale.repeat(np.diff(x.indptr)), np.ones(n * ones)])
        rows = np.concatenate([x.indices, np.arange(n * ones, dtype=x.indices.dtype)])
        ends = np.concatenate([x.indptr, x.indptr[-1:].repeat(ones) + n])
        scaled = type(x)((values, rows, ends), (n, len(columns)))
        return SparseDesign(scaled, np.append(centre * scale, np.zeros(ones)))
    x, z = x.toarray() if is_sparse(x) else x, np.empty((len(columns), n))
    for start in range(0, n, 256):  # few enough rows to stay in the cache while they are transposed
        z[: len(own), start : start + 256] = x[start : start + 256].T
    z[: len(own)] -= centre[:, None]
    z[: len(own)] *= scale[:, None]
    z[len(own) :] = 1.0
    return DenseDesign(z)


def _mostly_zero(x: Array) -> bool:
    """To judge by some two hundred of its rows."""
    return bool(x[:: len(x) // 200 + 1].astype(bool).mean() < _DENSE_ENOUGH)


def column_gram(problem: Problem) -> Array:
    """zᵀ W z for all the columns, (p, p), with no copy of a dense x."""
    (x, centre), w = problem.near_zero, problem.family.w
    if is_sparse(x):
        return design_of(problem, np.arange(problem.p)).gram(w)
    gram = x.T @ x * w[0] if w.min() == w.max() else weighted_gram(x.T, w)
    cross = np.outer(w @ x - centre / 2, centre)  # a mean differs from its centre by rounding
    gram -= cross + cross.T
    gram /= problem.spread[:, None] * problem.spread
    return gram


def row_gram(problem: Problem, factors: Array) -> Array:
    """z diag(factors) zᵀ, (n, n)."""
    (x, centre), factors = problem.near_zero, factors / problem.spread**2
    gram = (x.multiply(factors) @ x.T).toarray() if is_sparse(x) else weighted_gram(x, factors)
    cross = x @ (factors * centre) - factors @ centre**2 / 2
    return gram - cross - cross[:, None]
