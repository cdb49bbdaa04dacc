"""The standardised predictors z = (x − centre) / spread, without forming them."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from parity.model.arrays import Array, Index, Matrix
from parity.solver.kernels.sparse import Columns


@dataclass(frozen=True, eq=False)
class Design(ABC):
    """Products with z. Under the row weights, every column of z has a mean square of 1."""

    x: Matrix
    centre: Array
    spread: Array

    def subset(self, columns: Index) -> Self:
        """The design of some columns, given in increasing order."""
        if len(columns) == len(self.centre):
            return self
        x, centre, spread = self._taken(columns), self.centre[columns], self.spread[columns]
        return replace(self, x=x, centre=centre, spread=spread)

    def times(self, slopes: Array, levels: Array | float = 0.0) -> Array:
        """levels + z b, from (B, K) and (B, K, p) to (B, K, n)."""
        count, k, p = slopes.shape
        flat = slopes.reshape(count * k, p) / self.spread
        product = self._multiply(flat, self.x.T)
        product -= (flat @ self.centre - np.ravel(levels))[:, None]
        return product.reshape(count, k, self.x.shape[0])

    def pull(self, residuals: Array, sums: Array | None = None) -> Array:
        """zᵀ r, from (B, K, n) to (B, K, p). The caller may have r's `sums`, (B, K, 1)."""
        product = self.products(residuals)
        product -= (residuals.sum(axis=2, keepdims=True) if sums is None else sums) * self.centre
        product /= self.spread
        return product

    def products(self, residuals: Array) -> Array:
        """xᵀ r, from (B, K, n) to (B, K, p)."""
        count, k, n = residuals.shape
        product = self._multiply(residuals.reshape(count * k, n), self.x)
        return product.reshape(count, k, len(self.centre))

    def outer(self, factors: Array) -> Array:
        """z diag(factors) zᵀ, (n, n)."""
        roots = np.sqrt(factors) / self.spread
        cross = self.x @ (roots**2 * self.centre) - np.square(roots * self.centre).sum() / 2
        return self._outer(roots) - cross - cross[:, None]

    @abstractmethod
    def gram(self, w: Array) -> Array:
        """zᵀ diag(w) z, (p, p), for the row weights that the centre was taken under."""

    @abstractmethod
    def dense(self, columns: Index, out: Array) -> None:
        """Write zᵀ for some columns, (w, n)."""

    @abstractmethod
    def compressed(self, columns: Index) -> Columns:
        """Some columns, given in increasing order, in the form that sparse kernels take."""

    @abstractmethod
    def shifted(self, shift: Array) -> Matrix:
        """A copy of x with `shift` taken off its columns."""

    @abstractmethod
    def _taken(self, columns: Index) -> Matrix:
        """x[:, columns]."""

    @abstractmethod
    def _multiply(self, rows: Array, matrix: Matrix) -> Array:
        """rows @ matrix, for x or its transpose."""

    @abstractmethod
    def _outer(self, roots: Array) -> Array:
        """x diag(roots²) xᵀ."""

    def _standardised(self, gram: Array) -> Array:
        """The Gram matrix of z, from that of x, which it overwrites."""
        gram -= self.centre[:, None] * self.centre
        gram /= self.spread[:, None] * self.spread
        return gram
