"""The engine for least squares with several responses, and so with the group penalty."""

import numpy as np

from parity.model.arrays import Array, Mask, leading
from parity.solver.cores import grouped, variational
from parity.solver.cores.elimination import Tableau
from parity.solver.design.dense import DenseDesign
from parity.solver.design.working_set import WorkingSet
from parity.solver.engines.least_squares import LeastSquares, Sums
from parity.solver.kernels.lanes import LANES
from parity.solver.kernels.products import multiply
from parity.solver.scaled import Attempt, Block, Scaled, require_room

#: How near the optimum the coefficients must be.
_NEAR = 5e-10
#: How near one step in single precision can take them.
_ROUGH = 1e-6


class Responses(LeastSquares):
    """Steps in single precision, from pulls in double. From the first lambda that these fail on,
    the exact core takes over."""

    def __init__(self, scaled: Scaled, sums: Sums | None = None) -> None:
        super().__init__(scaled, sums)
        self._core: grouped.Grouped | None = None
        self._wide: WorkingSet | None = None
        self._rows: Array | None = None  # Z, with the roots of the weights, in place of Z Zᵀ
        self._effort = 0.0  # products for each lambda, when conjugate gradients last did it all

    def span(self, lambdas: Array, before: Block) -> int:
        """Short enough to learn from one block which method suits the next."""
        return 8 if not self.whole else 16 if self._scaled.problem.p > 40 else len(lambdas)

    def solve(self, chosen: Mask, lambdas: Array, before: Block) -> Attempt:
        if self._coarse and chosen.any():
            block = self._stepped(self._core_on(chosen[0]), lambdas, before)
            if len(block.lambdas):
                return Attempt(block, lambda: self._residuals(block))
            self._coarse = False
        require_room(self._scaled.problem, int(chosen[0].sum()), lambdas[0])
        if self._rows is not None:
            self._chosen = self._rows = self._wide = None
        self._core = None
        return super().solve(chosen, lambdas, before)

    def _core_on(self, chosen: Mask) -> grouped.Grouped:
        if self._core and self._chosen is not None and (chosen == self._chosen).all():
            return self._core
        gain, design = self._core.gain if self._core else 0.0, self._scaled.design
        self._core = self._rows = None
        if isinstance(design, DenseDesign) and chosen.sum() > max(1.7 * len(self._w), 128):
            self._held, self._gram = None, np.empty((0, 0))
            self._wide = self._wide or WorkingSet(design, [slice(None)], [np.float64])
            self._wide.hold(chosen)
            self._chosen, self._columns = chosen.copy(), self._wide.columns
            rows = self._wide.pieces()[0][:-1]
            self._design = DenseDesign(rows.T, np.zeros(len(rows)), np.ones(len(rows)))
            self._rows = rows * np.sqrt(self._w)
            hessian = grouped.factored(self._rows)
        else:
            self._restrict(chosen.copy())
            hessian = grouped.dense(self._gram)
        terms = self._scaled.terms[..., self._columns]
        self._core = grouped.Grouped(*hessian, terms, self._scaled.size[:, 0])
        self._core.gain = gain
        return self._core

    def _stepped(self, core: grouped.Grouped, lambdas: Array, before: Block) -> Block:
        """The solutions at as many of the first lambdas as converge."""
        guesses, spent = self._scaled.guess(before.on(self._columns), lambdas).slopes, core.products
        if before.lambdas[0] == lambdas[0]:  # again with a few more columns, so most guesses hold
            core.chained = False
            return self._refined(core, lambdas, guesses, rough=True)
        inverted, improved = self._invert(core, lambdas, guesses), self._improved(lambdas, guesses)
        core.chained = rough = improved is guesses
        block = self._refined(core, lambdas, improved, rough)
        if rough and not inverted:
            self._effort = (core.products - spent) / len(lambdas)
        self._effort *= 1.3  # as it tends to from one block to the next
        return block

    def _refined(self, core: grouped.Grouped, lambdas: Array, start: Array, rough: bool) -> Block:
        """Steps from `start` (B, K, w), each checked by the true pulls where it ends."""
        sizes, points = self._scaled.size.repeat(len(self._columns)), start.reshape(len(start), -1)
        # Going further is cheap on few columns or tall data, and shows up any slight curvature.
        fine = 2e-13 if len(self._columns) <= 100 else 1e-11 if self.whole else _NEAR / 2
        pulls = self._pulls(points)
        for _ in range(6):
            near = _ROUGH if rough else fine
            found = core.minimise(lambdas[: len(points)], points, pulls, 0.0, near)
            if not np.array_equal(points, found.points):
                points, pulls = found.points, self._pulls(found.points)
            left = found.violations + (np.abs(pulls - found.pulls) / sizes).max(axis=1)
            left += 1e-16 * (np.abs(points) / sizes).max(axis=1)
            count, reached = leading(left <= _NEAR * found.pivots), leading(left < np.inf)
            if not reached or (count == reached and not rough):
                break
            points, pulls, rough = points[:reached], pulls[:reached], False
        return self._block(lambdas[:count], points[:count], pulls[:count])

    def _invert(self, core: grouped.Grouped, lambdas: Array, guesses: Array) -> bool:
        """Give the core an inverse, if that pays and the penalty adds little to most groups."""
        (count, k, w), middle = guesses.shape, len(guesses) // 2
        if self._rows is not None or self._effort < 30 + w / 2 / (count * k):
            return False
        l1, l2, lower, upper = self._scaled.terms[:, 0, self._columns]
        free = ((lower < guesses[middle]) & (guesses[middle] < upper)).all(axis=0)
        norms = np.linalg.norm(guesses[middle], axis=0) * free + 1e-100
        half, most = np.quantile(lambdas[middle] * l1 / norms, [0.5, 0.9])
        if most > 1:
            return False
        core.precondition(Tableau(self._gram, lambdas[middle] * l2 + half + 2e-4).inverse())
        return True

    def _improved(self, lambdas: Array, guesses: Array) -> Array:
        """The variational form's answer, once conjugate gradients have grown dearer than it."""
        if self._rows is None or len(lambdas) > LANES or lambdas[-1] <= lambdas[0] / 3:
            return guesses
        terms, target = self._scaled.terms[:, 0, self._columns], self._target * np.sqrt(self._w)
        if self._effort < variational.cost(terms, guesses, len(self._w)):
            return guesses
        return variational.improved(self._rows, target, terms, lambdas, guesses, _NEAR / 2)

    def _pulls(self, points: Array) -> Array:
        slopes = points.reshape(-1, len(self._columns))
        if self._rows is None:
            falls = multiply(slopes, self._gram)
        else:
            falls = multiply(multiply(slopes, self._rows), self._rows.T)
        return self._pull[:, self._columns].ravel() - falls.reshape(points.shape)
