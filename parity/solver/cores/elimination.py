"""A Hessian in single precision, with some coordinates eliminated, or *swept out*.

H includes the ridge term and is scaled to a unit diagonal. With S the swept coordinates, N the
others and M = H_SS⁻¹, the *table* has the blocks −M, M H_SN and H_NN − H_NS M H_SN.
"""

from typing import Any, Protocol

import numpy as np

from parity.model.arrays import Array, Index, Mask
from parity.solver.kernels import tableau
from parity.solver.kernels.lanes import aligned
from parity.solver.kernels.products import gram, multiply


class Elimination(Protocol):
    scales: Array  # (m,), which give H a unit diagonal
    swept: Mask
    least: float  # about the least curvature among those swept

    def sweep(self, wanted: Mask) -> None:
        """Sweep out just these, but for any that would leave too few digits."""

    def times(self, rows: Array) -> Array:
        """rows @ table, from (B, m). The result may be wider."""

    def block(self, some: Index) -> Array:
        """The table's rows and columns for some coordinates that are not swept."""


class Tableau:
    """The table itself, changed by pivoting."""

    def __init__(self, hessian: Array, ridge: Array) -> None:
        m = len(hessian)
        side = -(-m // tableau.TILE) * tableau.TILE
        self._table = aligned(0.0, (side, side + 16), np.float32)  # so rows share no cache set
        self.scales, self.swept, self.least = np.empty(m), np.zeros(m, bool), 1.0
        tableau.fill(self._table, self.scales, hessian, ridge)

    def sweep(self, wanted: Mask) -> None:
        if len(pivots := (wanted != self.swept).nonzero()[0]):
            self.least = min(self.least, tableau.pivot(self._table, self.swept, pivots))

    def times(self, rows: Array) -> Array:
        return multiply(rows, self._table[: len(self.swept)])

    def block(self, some: Index) -> Array:
        return self._table[some].take(some, axis=1)

    def inverse(self) -> Array:
        """About H⁻¹, unscaled. A coordinate that cannot be swept out is treated as if alone."""
        m = len(self.swept)
        self.sweep(np.ones(m, bool))
        scales = (self.scales * self.swept).astype(np.float32)
        inverse = self._table[:m, :m] * -scales
        inverse *= scales[:, None]
        inverse.reshape(-1)[:: m + 1] += self.scales**2 * ~self.swept
        return inverse


class LowRank:
    """For H = R Rᵀ + D, where R (m, n) has fewer columns than there are swept coordinates.

    By Woodbury's identity the table is C R P Rᵀ C plus a diagonal, with P = (I + R_Sᵀ D⁻¹ R_S)⁻¹
    of size n, and C = D⁻¹ on S and 1 elsewhere. The diagonal is −D⁻¹ on S and D elsewhere.
    """

    def __init__(self, root: Array, ridge: Array) -> None:
        """It overwrites `root`, which is R in single precision."""
        self.scales = 1 / np.sqrt(np.einsum("ji,ji->j", root, root) + ridge + 1e-100)
        root *= self.scales.astype(np.float32)[:, None]
        self._root, self._ridge = root, (ridge * self.scales**2).astype(np.float32)
        self.swept, self.least = np.zeros(len(ridge), bool), 1.0
        self._inner: Any = np.eye(root.shape[1], dtype=np.float32)  # P⁻¹
        self._inverse, self._factors, self._diagonal = (
            self._inner,
            np.ones_like(self._ridge),
            self._ridge,
        )

    def sweep(self, wanted: Mask) -> None:
        wanted, ridge = wanted & (self._ridge > tableau.LEAST), self._ridge
        if not (changed := wanted != self.swept).any():
            return
        for some, sign in (changed & wanted, 1), (changed & self.swept, -1):
            self._inner = self._inner + sign * gram(self._root[some].T, 1 / ridge[some])
        self._inverse = Tableau(self._inner, np.zeros(len(self._inner))).inverse()
        self.swept, self.least = wanted, float(ridge.min(where=wanted, initial=1))
        self._factors = 1 / np.where(wanted, ridge, np.float32(1))
        self._diagonal = np.where(wanted, -self._factors, ridge)

    def times(self, rows: Array) -> Array:
        inner = multiply(multiply(rows * self._factors, self._root), self._inverse)
        return multiply(inner, self._root.T) * self._factors + rows * self._diagonal

    def block(self, some: Index) -> Array:
        root = self._root[some]
        block = multiply(multiply(root, self._inverse), root.T)
        block[np.diag_indices(len(some))] += self._ridge[some]
        return block
