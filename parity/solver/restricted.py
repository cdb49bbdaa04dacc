"""A family's loss as a function of the coordinates in a working set."""

import numpy as np

from parity.model.arrays import Array, Mask, is_sparse
from parity.solver.kernels import L1, L2, LOWER, UPPER
from parity.solver.kernels.factored import UNFACTORED, Factored, is_quicker
from parity.solver.kernels.lanes import aligned
from parity.solver.kernels.products import multiply
from parity.solver.quadratic import Quadratic
from parity.solver.scaled import Attempt, Block, Scaled

_CHUNK = 1 << 20  # entries of a sparse design that may be dense at a time


class Restricted:
    """A *point* is a row of m numbers: the chosen slopes and, as a last column, the levels."""

    def __init__(self, scaled: Scaled, chosen: Mask) -> None:
        problem = scaled.problem
        self.scaled, self.family, self.chosen = scaled, problem.family, chosen.copy()
        self.columns = np.flatnonzero(chosen.any(axis=0))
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
        if self._sparse:
            self._design = scaled.design.subset(self.columns)
        else:
            #: zᵀ for a dense x, and then a row of ones.
            self.rows = aligned(1.0, (width, problem.n))
            scaled.design.dense(self.columns, out=self.rows[:-1])

    def points(self, block: Block) -> Array:
        table = np.concatenate([block.on(self.columns).slopes, block.levels[..., None]], axis=2)
        return self._picked(table)

    def guesses(self, before: Block, lambdas: Array) -> Array:
        return self.points(self.scaled.guess(before.on(self.columns), lambdas))

    def attempt(self, lambdas: Array, points: Array, loss: Array, gradient: Array) -> Attempt:
        table = self._table(points)
        block = Block(lambdas, self.columns, table[..., :-1], table[..., -1], loss)
        return Attempt(block, lambda: gradient * self.factor)

    def eta(self, points: Array) -> Array:
        """(B, K, n)."""
        return self.scaled.eta(self._times(self._table(points)))

    def pull(self, gradient: Array) -> Array:
        """(B, m), from the family's gradient in eta."""
        if self._sparse:
            parts = self._design.pull(gradient), gradient.sum(axis=2, keepdims=True)
            return self._picked(np.concatenate(parts, axis=2)) * self.factor
        product = multiply(gradient.reshape(-1, gradient.shape[2]), self.rows.T)
        return self._picked(product.reshape(len(gradient), *self._shape)) * self.factor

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

    def quadratic(self, eta: Array, start: Array, lambdas: Array, damping: float = 0) -> Quadratic:
        """The penalised model with the loss's Hessian at one eta, (1, K, n)."""
        hessian = self._hessian(eta)
        hessian *= -self.factor
        diagonal = hessian.reshape(-1)[:: len(hessian) + 1]
        diagonal += damping
        sizes, factored = None, UNFACTORED
        if self.has_groups(lambdas[0]):
            sizes, pins = self.scaled.size[:, 0].copy(), self._pin_shifts(hessian)
            if not self._sparse and is_quicker(eta.shape[2], len(pins), len(hessian)):
                unit = np.eye(len(sizes))[..., None]
                weights = self.family.hessian_times(eta, unit.repeat(eta.shape[2], axis=2))
                own = pins + damping * unit
                factored = Factored(self.rows[: len(pins)], aligned(weights * -self.factor), own)
        return Quadratic(hessian, self.terms, start, len(lambdas), sizes, factored)

    def _pin_shifts(self, hessian: Array) -> Array:
        """Add curvature against raising a column's coefficients for all classes alike; return it.

        The loss has none. Without limits, the group penalty never moves that way, so no step is
        changed, but the Hessian is no longer singular.
        """
        k = self._shape[0]
        blocks = hessian.reshape(k, len(hessian) // k, k, len(hessian) // k)
        free = np.isinf(self.terms[LOWER:, : blocks.shape[1]]).all(axis=0)
        pins = free * np.einsum("kjkj->j", blocks) / k**2
        np.einsum("kjlj->klj", blocks)[...] += pins
        return pins

    def _hessian(self, eta: Array) -> Array:
        outputs, columns = np.divmod(self._index, self._shape[1])
        if not self._sparse and len(columns):
            return self.family.hessian(eta, self.rows, columns, outputs)
        m, height = len(columns), max(1, _CHUNK // eta.size)
        hessian = np.empty((m, m))
        for start in range(0, m, height):
            basis = np.eye(min(height, m - start), m, start)
            images = self.family.hessian_times(eta, self._times(self._table(basis)))
            hessian[start : start + height] = self.pull(images) / self.factor
        return hessian

    def _times(self, table: Array) -> Array:
        if self._sparse:
            return self._design.times(table[..., :-1]) + table[..., -1:]
        product = multiply(table.reshape(-1, self._shape[1]), self.rows)
        return product.reshape(len(table), self._shape[0], -1)

    def _table(self, points: Array) -> Array:
        """(B, m) to (B, K, w + 1)."""
        size = self._shape[0] * self._shape[1]
        if points.shape[1] < size:
            points, picked = np.zeros((len(points), size)), points
            points[:, self._index] = picked
        return points.reshape(len(points), *self._shape)

    def _picked(self, table: Array) -> Array:
        flat = table.reshape(len(table), -1)
        return flat if flat.shape[1] == len(self._index) else flat.take(self._index, axis=1)
