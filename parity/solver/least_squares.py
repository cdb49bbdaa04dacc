"""The engine for least squares, whose Hessian is one Gram matrix."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from parity.model.arrays import Array, Mask, is_sparse
from parity.model.problem import Problem
from parity.solver.design import Design
from parity.solver.kernels.factored import UNFACTORED, Factored, is_quicker
from parity.solver.kernels.lanes import aligned
from parity.solver.quadratic import Quadratic
from parity.solver.scaled import ACCEPTED, Attempt, Block, Null, Scaled, not_certified

_EPS = np.finfo(float).eps
#: Where rounding in the Gram matrix could move a solution by more than this, x itself refines it.
_ACCURATE = 1e-11
_DAMPING = 1e-10


class Sums(NamedTuple):
    """Weighted sums over the rows, for all the standardised columns."""

    gram: Array  # (p, p)
    cross: Array  # (K, p), with y − offset, centred if there is an intercept


def takes_all_columns(problem: Problem) -> bool:
    """Is one Gram matrix of all the columns better than one of each working set?"""
    return problem.p <= max(128, min(problem.n, 300 if is_sparse(problem.x) else 5000))


class LeastSquares:
    def __init__(self, scaled: Scaled, sums: Sums | None = None) -> None:
        problem = scaled.problem
        self._scaled, self._w, self._known = scaled, problem.family.w, sums.gram if sums else None
        n, offset = problem.n, problem.options.offset
        self.whole = takes_all_columns(problem)
        target = problem.y.reshape(n, -1).T - (0 if offset is None else offset.T)
        level = np.zeros(problem.k)
        for _ in range(2 * problem.intercept):  # the second pass takes off the rounding error
            mean = target @ self._w
            target, level = target - mean[:, None], level + mean
        self._target, self._level = target / scaled.unit, level / scaled.unit[:, 0]
        weighted = self._target * self._w
        self._total = float(np.vdot(weighted, self._target))
        self._loss_unit = scaled.loss_unit / 2
        self._pull = sums.cross / scaled.unit if sums else scaled.design.pull(weighted[None])[0]
        self._columns = np.full(1, -1)  # the working set of the latest solve; none yet
        self._design: Design
        self._gram: Array

    def null(self) -> Null:
        baseline = self._total * self._loss_unit
        slopes = np.empty((1, len(self._level), 0))
        none = np.empty(0, dtype=np.intp)
        block = Block(np.zeros(1), none, slopes, self._level[None], np.array([baseline]))
        if not (free := self._scaled.unpenalised).any():
            return Null(block, self._pull, baseline)
        ((block, residuals),) = self.solve(free[None], block.lambdas, block)
        return Null(block, self._scaled.design.pull(residuals())[0], baseline)

    def span(self, lambdas: Array, before: Block) -> int:
        """On all columns, a pause is only a chance to stop early, and costs a new factor."""
        if not self.whole:
            return 12 if len(self._level) == 1 else 4  # groups cost more on a larger working set
        return len(lambdas) if self._scaled.problem.p <= 200 else 20

    def solve(self, chosen: Mask, lambdas: Array, before: Block) -> Iterator[Attempt]:
        columns = chosen[0].nonzero()[0]
        if len(columns) != len(self._columns) or (columns != self._columns).any():
            self._columns, self._design = columns, self._scaled.design.subset(columns)
            if self._known is None:
                self._gram = self._design.gram(self._w)
            else:
                self._gram = self._known.take(columns, axis=0).take(columns, axis=1)
        pull, start = self._pull[:, columns], before.nearest(lambdas[0]).on(columns).slopes
        count, shape = len(lambdas), (len(lambdas), *pull.shape)
        pull = pull.reshape(1, -1)
        found = self._quadratic(self._gram, start, self._factored()).minimise(
            lambdas, 0 * pull, pull
        )
        explained = np.einsum("lj,lj->l", found.points, found.pulls + pull)
        loss = np.maximum(self._total - explained, 0) * self._loss_unit
        levels = self._level[None].repeat(count, axis=0)
        block = Block(lambdas, columns, found.points.reshape(shape), levels, loss)
        sizes = (np.abs(block.slopes).sum(axis=2) / self._scaled.size.T).max(axis=1)
        error = _EPS * sizes / found.pivots + found.violations
        for i in (~(error <= _ACCURATE)).nonzero()[0]:
            self._repair(block[i : i + 1])
        yield Attempt(block, lambda: self._residuals(block))

    def _residuals(self, block: Block) -> Array:
        return (self._target - self._design.times(block.slopes)) * self._w

    def _factored(self) -> Factored:
        n, w = len(self._w), len(self._columns)
        if len(self._level) == 1 or not is_quicker(n, w, w):
            return UNFACTORED
        rows = aligned(0.0, (w, n))
        self._scaled.design.dense(self._columns, out=rows)
        rows *= np.sqrt(self._w)
        return Factored(rows)

    def _quadratic(self, gram: Array, start: Array, factored: Factored = UNFACTORED) -> Quadratic:
        terms = self._scaled.terms[..., self._columns].reshape(4, -1)
        sizes = self._scaled.size[:, 0].copy() if len(self._level) > 1 else None
        return Quadratic(gram, terms, start.ravel(), 1, sizes, factored)

    def _repair(self, block: Block) -> None:
        """Make one doubtful solution accurate, in place."""
        if not self._refine(block, self._gram):
            # Columns that differ only by rounding have drawn it far away. Damped steps stay near.
            block.slopes[:] = 0
            if not self._refine(block, self._gram + _DAMPING * np.eye(len(self._gram))):
                raise not_certified(block.lambdas[0])
        errors = self._target - self._design.times(block.slopes)[0]
        block.loss[0] = (np.square(errors) @ self._w).sum() * self._loss_unit

    def _refine(self, block: Block, gram: Array) -> bool:
        """Iterative refinement with pulls computed from x itself. Is the result certified?

        The Gram matrix squares the condition number; these pulls do not.
        """
        quadratic, point = self._quadratic(gram, block.slopes), block.slopes.reshape(1, -1)
        size = self._scaled.size.repeat(len(self._columns))
        pull = self._design.pull(self._residuals(block)).reshape(1, -1)
        move = np.inf
        for _ in range(30):
            found = quadratic.minimise(block.lambdas, point, pull)
            previous, move = move, (np.abs(found.points - point) / size).max()
            point[:] = found.points
            pull = self._design.pull(self._residuals(block)).reshape(1, -1)
            if not _ACCURATE < move < previous / 2:
                break
        error = found.violations[0] + (np.abs(pull - found.pulls) / size).max()
        return bool(error + _EPS * np.linalg.norm(point / size) / 2 <= ACCEPTED)
