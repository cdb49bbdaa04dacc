"""A family's loss as a function of the coordinates in a working set."""

from collections.abc import Iterator
from functools import reduce
from operator import iadd

import numpy as np

from parity.model.arrays import Array, Mask, is_sparse
from parity.solver.cores import grouped
from parity.solver.cores.quadratic import Quadratic
from parity.solver.design.sparse import SparseDesign
from parity.solver.engines.pieces import Piece, Pieces
from parity.solver.kernels import L1, L2, LOWER, UPPER
from parity.solver.kernels.lanes import aligned
from parity.solver.kernels.products import gram
from parity.solver.scaled import Attempt, Block, Scaled

_CHUNK = 1 << 20  # entries of a sparse design that may be dense at a time


class Restricted:
    """A *point* is a row of m numbers: the chosen slopes and, as a last column, the levels."""

    def __init__(self, scaled: Scaled, chosen: Mask, pieces: Pieces) -> None:
        problem = scaled.problem
        self.scaled, self.family, self.chosen = scaled, problem.family, chosen.copy()
        self.columns, self._pieces = pieces.of(chosen)
        self._shape = k, width = problem.k, len(self.columns) + 1
        terms = np.zeros((4, k, width))
        terms[..., :-1] = scaled.terms[..., self.columns]
        terms[LOWER, :, -1], terms[UPPER, :, -1] = -np.inf, np.inf
        mask = np.full(self._shape, problem.intercept)
        mask[:, :-1] = chosen[:, self.columns]
        self._index = np.flatnonzero(mask)
        self.terms = terms.reshape(4, -1).take(self._index, axis=1)
        #: Residuals over the family's gradient.
        self.factor = float(scaled.residual_factor[0, 0])
        self._sparse = is_sparse(problem.x)

    @property
    def rows(self) -> Array:
        """zᵀ for a dense x, and then a row of ones."""
        return _joined([piece.rows() for piece in self._pieces[0]])

    def points(self, block: Block) -> Array:
        table = np.concatenate([block.on(self.columns).slopes, block.levels[..., None]], axis=2)
        return self._picked(table)

    def guesses(self, before: Block, lambdas: Array) -> Array:
        return self.points(self.scaled.guess(before.on(self.columns), lambdas))

    def attempt(self, lambdas: Array, points: Array) -> Attempt:
        table, loss = self._table(points), self.loss(points)
        block = Block(lambdas, self.columns, table[..., :-1], table[..., -1], loss)

        def residuals() -> Array:
            parts = [piece.family.gradient(eta) for piece, eta in self._etas(points)]
            return _joined(parts) * self.factor

        return Attempt(block, residuals)

    def eta(self, points: Array) -> Array:
        """(B, K, n)."""
        return _joined([eta for _, eta in self._etas(points)])

    def loss(self, points: Array) -> Array:
        return reduce(iadd, (piece.family.loss(eta) for piece, eta in self._etas(points)))

    def pull(self, gradient: Array) -> Array:
        """(B, m), from the family's gradient in eta."""
        return self._summed(piece.pull(gradient[..., piece.span]) for piece in self._pieces[0])

    @np.errstate(all="ignore")
    def pulls_at(self, points: Array, single: bool = False) -> Array:
        etas = self._etas(points, single)
        return self._summed(piece.pull(piece.family.gradient(eta)) for piece, eta in etas)

    def objective(self, lam: float, point: Array, loss: Array) -> float:
        sizes = np.abs(point)
        if self.family.grouped:
            k = self._shape[0]
            sizes = np.tile(np.linalg.norm(point.reshape(k, -1), axis=0) / k, k)
        penalty = sizes @ self.terms[L1] + np.square(point) @ self.terms[L2] / 2
        return float(lam * penalty - self.factor * loss[0])

    def has_groups(self, lam: float) -> bool:
        """Is there a group norm at this lambda? Without one, the penalty is separable."""
        return self.family.grouped and lam > 0 and bool(self.terms[L1].any())

    def quadratic(
        self, hessian: Array, start: Array, lambdas: Array, damping: Array | float = 0
    ) -> Quadratic:
        """The penalised model with this `hessian`, which it overwrites."""
        diagonal = hessian.reshape(-1)[:: len(hessian) + 1]
        diagonal += damping
        sizes = None
        if self.has_groups(lambdas[0]):
            sizes = self.scaled.size[:, 0].copy()
            self._pin_shifts(hessian)
        return Quadratic(hessian, self.terms, start, len(lambdas), sizes)

    @np.errstate(all="ignore")
    def grouped(self, at: Array, single: bool = False, damping: float = 0.0) -> grouped.Grouped:
        """The model with groups, and the Hessian at one point, (1, m)."""
        k, n, terms = self._shape[0], self.scaled.problem.n, self.terms
        if self._sparse or terms.shape[1] * (1 + n / 8000) < n / 2:
            hessian = grouped.dense(self.hessian(at, single), k, damping)
        else:  # products with z cost less than forming it and reading it
            weights = self.family.hessian_times(
                self.eta(at), np.eye(k)[..., None].repeat(n, axis=2)
            )
            hessian = grouped.factored(
                self.rows[: terms.shape[1] // k], weights * -self.factor, damping
            )
        return grouped.Grouped(*hessian, terms.reshape(4, k, -1), self.scaled.size[:, 0])

    def _pin_shifts(self, hessian: Array) -> None:
        """Add curvature against raising a column's coefficients for all classes alike.

        The loss has none. Without limits, the group penalty never moves that way, so no step is
        changed, but the Hessian is no longer singular.
        """
        k = self._shape[0]
        blocks = hessian.reshape(k, len(hessian) // k, k, len(hessian) // k)
        free = np.isinf(self.terms[LOWER:, : blocks.shape[1]]).all(axis=0)
        pins = free * np.einsum("kjkj->j", blocks) / k**2
        np.einsum("kjlj->klj", blocks)[...] += pins

    @np.errstate(all="ignore")
    def hessian(self, at: Array, single: bool = False) -> Array:
        """That of the loss at one point, (1, m)."""
        parts = (self._hessian(piece, eta) for piece, eta in self._etas(at, single))
        hessian = reduce(iadd, parts)
        hessian *= -self.factor
        return hessian

    def root(self, at: Array, single: bool) -> Array:
        """R (m, n) in single precision, where R Rᵀ is the Hessian of a family with one output."""
        ((piece, eta),) = self._etas(at, single)
        roots = np.sqrt(
            piece.family.curvature(eta)[0, 0] * -self.factor * self.scaled.unit[0]
        ).astype(np.float32)
        root = aligned(None, (len(self._index), len(roots)), np.float32)
        return np.multiply(piece.rows()[: len(root)], roots, out=root)

    def _hessian(self, piece: Piece, eta: Array) -> Array:
        outputs, columns = np.divmod(self._index, self._shape[1])
        if not self._sparse and len(columns):
            return piece.family.hessian(eta, piece.rows(), columns, outputs, gram)
        design = self.scaled.design
        if isinstance(design, SparseDesign) and len(self.columns) and not self.family.coupled:
            hessian = design.subset(self.columns).hessian(self.family.curvature(eta)[0, 0])
            return hessian[: len(columns), : len(columns)].copy()  # the level may be left out
        m, height = len(columns), max(1, _CHUNK // eta.size)
        hessian = np.empty((m, m))
        for start in range(0, m, height):
            basis = np.eye(min(height, m - start), m, start)
            images = piece.family.hessian_times(eta, piece.times(self._table(basis)))
            hessian[start : start + height] = self._picked(piece.pull(images))
        return hessian

    def _etas(self, points: Array, single: bool = False) -> Iterator[tuple[Piece, Array]]:
        table = self._table(points.astype(np.float32) if single else points)
        for piece in self._pieces[single]:
            yield piece, self.scaled.eta(piece.times(table), piece.span)

    def _summed(self, tables: Iterator[Array]) -> Array:
        table = np.multiply(reduce(iadd, tables), self.factor, dtype=np.float64, order="C")
        if self.scaled.softmax:  # rounding would drive a shift that nothing resists
            table -= table.sum(axis=1, keepdims=True) / self._shape[0]
        return self._picked(table)

    def _table(self, points: Array) -> Array:
        """(B, m) to (B, K, w + 1)."""
        size = self._shape[0] * self._shape[1]
        if points.shape[1] < size:
            points, picked = np.zeros((len(points), size), points.dtype), points
            points[:, self._index] = picked
        return points.reshape(len(points), *self._shape)

    def _picked(self, table: Array) -> Array:
        flat = table.reshape(len(table), -1)
        return flat if flat.shape[1] == len(self._index) else flat.take(self._index, axis=1)


def _joined(parts: list[Array]) -> Array:
    return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=-1)
