"""The objective as a function of the coefficients in a working set, with the rest held at zero."""

from functools import cached_property

import numpy as np

from parity.model.arrays import Array, Index, Mask
from parity.solver.design import Design, design_of
from parity.solver.kernels import L1, L2, LOWER, UPPER
from parity.solver.quadratic import Quadratic
from parity.solver.scaling import Block, Scaled

#: Between lambdas that are nearer than this factor, a trend would be mostly round-off.
DISTINCT = 1.000001
#: A trend says nothing of a lambda that is smaller by more than this factor.
_FARTHEST_GUESS = 100


class WorkingSet:
    """A point is a row of the m `chosen` coefficients, output by output."""

    def __init__(self, scaled: Scaled, chosen: Mask, design: Design | None = None) -> None:
        self.scaled, self.family, self.chosen = scaled, scaled.family, chosen
        self.columns = np.flatnonzero(chosen.any(axis=0))
        self.design = design or design_of(scaled.problem, self.columns)
        self._shape = len(chosen), len(self.columns)
        self._index = np.flatnonzero(chosen[:, self.columns])
        self.terms = self.picked(scaled.terms[..., self.columns])

    def picked(self, table: Array) -> Array:
        """(B, K, w) to (B, m)."""
        flat = table.reshape(len(table), self._shape[0] * self._shape[1])
        return flat if flat.shape[1] == len(self._index) else flat.take(self._index, axis=1)

    def table(self, points: Array) -> Array:
        """(B, m) to (B, K, w)."""
        if points.shape[1] < self._shape[0] * self._shape[1]:
            points, given = np.zeros((len(points), self._shape[0] * self._shape[1])), points
            points[:, self._index] = given
        return points.reshape(len(points), *self._shape)

    def block(self, lambdas: Array, points: Array) -> Block:
        return Block(lambdas, self.columns, self.table(points))

    def guesses(self, known: Block, lambdas: Array) -> Array:
        """Warm starts, (B, m): the known solutions as far as they go, and then their trend."""
        known = known.on(self.columns)
        points, ends = self.picked(known.at(lambdas).coefs), [max(len(known) - 3, 0), -1]
        beyond, pair = lambdas < known.lambdas[-1], known.lambdas[ends]
        if np.inf > pair[0] > DISTINCT * pair[1] and pair[1] < _FARTHEST_GUESS * lambdas[-1]:
            earlier, last = self.picked(known.coefs[ends])
            points[beyond] = self.extrapolated(pair, earlier, last, lambdas[beyond])
        return points

    def extrapolated(self, pair: Array, earlier: Array, last: Array, lambdas: Array) -> Array:
        """The line in √λ through the points at a `pair` of lambdas, up to zero or a limit."""
        start, end = np.sqrt(pair)
        points = last + (np.sqrt(lambdas[:, None]) - end) / (end - start) * (last - earlier)
        along = points * last
        if self.family.grouped:
            along = np.tile(self.table(along).sum(axis=1), self._shape[0])
        points *= (along > 0) | (self.terms[L1] == 0)
        return np.minimum(np.maximum(points, self.terms[LOWER]), self.terms[UPPER])

    def eta(self, points: Array) -> Array:
        """The linear predictor, (B, K, n)."""
        count, (k, w) = len(points), self._shape
        eta = self.design.times(self.table(points).reshape(count * k, w)).reshape(count, k, -1)
        if self.scaled.offset is not None:
            eta += self.scaled.offset
        return eta

    def gradient(self, eta: Array) -> Array:
        """The loss's, (B, m)."""
        by_row, (count, k, n) = self.family.gradient(eta), eta.shape
        table = self.design.transposed_times(by_row.reshape(count * k, n)).reshape(count, k, -1)
        table /= self.scaled.loss_unit
        if self.family.shift_invariant:  # rounding would drive a shift that nothing resists
            table -= table.sum(axis=1, keepdims=True) / k
        return self.picked(table)

    def penalty(self, point: Array) -> float:
        """Over λ."""
        sizes, k = np.abs(point), self._shape[0]
        if self.family.grouped:
            sizes = np.tile(np.linalg.norm(point.reshape(k, -1), axis=0) / k, k)
        return float(sizes @ self.terms[L1] + np.square(point) @ self.terms[L2] / 2)

    def hessian(self, eta: Array, trace: float = 0.0) -> Array:
        """The loss's, (m, m), at one eta, (1, K, n).

        A multinomial loss has no curvature along a shift of all classes, so some is added to make
        the matrix regular. Any amount will do where no step moves the classes' mean. The lasso
        does move it, and gets only a `trace`.
        """
        outputs, picks = np.divmod(self._index, self._shape[1])
        hessian = self.design.hessian(self.family, eta, picks, outputs)
        hessian /= self.scaled.loss_unit
        if self.family.shift_invariant:
            places, still = self._shifts
            added = hessian.diagonal()[places].sum(axis=1) * np.where(still, 1, trace)
            hessian[places[:, :, None], places[:, None]] += added[:, None, None] / len(eta[0]) ** 2
        return hessian

    def quadratic(self, hessians: Array, lam: float) -> Quadratic:
        return Quadratic(hessians, self.terms, self.scaled.size if self.has_groups(lam) else None)

    def has_groups(self, lam: float) -> bool:
        """Is there a group norm at this lambda? Without one, the penalty is separable."""
        return self.family.grouped and lam > 0 and bool(self.terms[L1].any())

    @cached_property
    def _shifts(self) -> tuple[Index, Mask]:
        """The places, (columns, K), of the coefficients that can shift together at no cost in
        curvature, and whether their mean stays still."""
        l1, l2, lower, upper = self.scaled.terms[:, 0, self.columns]
        still = (l1 == 0) | self.family.grouped
        wanted = (still | (l2 == 0)) & np.isinf(lower) & np.isinf(upper)
        wanted &= self.chosen[:, self.columns].all(axis=0)
        places = np.arange(self._shape[0]) * self._shape[1] + np.flatnonzero(wanted)[:, None]
        return self._index.searchsorted(places), still[wanted]
