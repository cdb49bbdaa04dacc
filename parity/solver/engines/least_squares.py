"""The engine for least squares, whose Hessian is one Gram matrix."""

from typing import NamedTuple

import numpy as np

from parity.model.arrays import Array, Index, Mask, is_sparse
from parity.model.problem import Problem
from parity.solver.cores.condensed import Condensed
from parity.solver.cores.elimination import Tableau
from parity.solver.cores.quadratic import Minima, Quadratic
from parity.solver.cores.steps import shared_steps
from parity.solver.design.base import Design
from parity.solver.design.dense import DenseDesign
from parity.solver.design.working_set import WorkingSet
from parity.solver.kernels import L1, L2
from parity.solver.kernels.columns import regrouped
from parity.solver.kernels.lanes import LANES
from parity.solver.kernels.products import multiply
from parity.solver.scaled import ACCEPTED, Attempt, Block, Null, Scaled, not_certified

_EPS = np.finfo(float).eps
#: Where rounding in the Gram matrix could move a solution by more than this, x itself refines it.
ACCURATE = 1e-11
_DAMPING = 1e-10
#: Below this many nonzero coefficients, one factor that follows the path is the quicker.
_MANY = 350
#: Up to this many columns, screening a long path costs more in Python than it saves.
_UNSCREENED = 700
#: From this many columns, even a tall x is screened until an eighth of them are needed.
_SCREENED = 1200


class Sums(NamedTuple):
    """Weighted sums over the rows, for all the standardised columns."""

    gram: Array  # (p, p)
    cross: Array  # (K, p), with y − offset, centred if there is an intercept


def takes_all_columns(problem: Problem) -> bool:
    """Is one Gram matrix of all the columns better than one of each working set?"""
    if is_sparse(problem.x):
        return problem.p <= max(128, min(problem.n, 1500))
    options = problem.options
    count = options.nlambda if options.lambdas is None else len(options.lambdas)
    many_blocks = problem.k == 1 and options.alpha >= 0.1 and count > 20
    return problem.p <= max(_UNSCREENED if many_blocks else 128, min(problem.n, 5000))


class LeastSquares:
    def __init__(self, scaled: Scaled, sums: Sums | None = None) -> None:
        problem = scaled.problem
        self._scaled, self._w, self._known = scaled, problem.family.w, sums.gram if sums else None
        n, offset = problem.n, problem.options.offset
        self._tall = takes_all_columns(problem)
        self.whole = self._tall and (problem.p < _SCREENED or problem.k > 1 or sums is not None)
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
        self._coarse = True  # until steps in single precision have failed
        # What belongs to the working set of the latest solve.
        self._chosen: Mask | None = None
        self._held: WorkingSet | None = None
        self._tableau: Tableau | None = None
        self._gram = np.empty((0, 0))
        self._columns: Index
        self._design: Design

    def null(self) -> Null:
        baseline = self._total * self._loss_unit
        slopes = np.empty((1, len(self._level), 0))
        none = np.empty(0, dtype=np.intp)
        block = Block(np.zeros(1), none, slopes, self._level[None], np.array([baseline]))
        if not (free := self._scaled.unpenalised).any():
            return Null(block, self._pull, baseline)
        block, residuals = self._optimum(free[None], block.lambdas, block)
        return Null(block, self._scaled.design.pull(residuals())[0], baseline)

    def span(self, lambdas: Array, before: Block) -> int:
        """A longer block needs more columns that never enter, and more of its signs change. On a
        few columns, a pause is only a chance to stop early, and costs a new factor."""
        problem = self._scaled.problem
        if not self.whole:
            return 16 if len(self._gram) < 100 else 8
        never_many = problem.n <= _MANY and problem.options.alpha > 0.3 and problem.k == 1
        if problem.p <= 200 or never_many:
            return len(lambdas)
        return 8 if 1.5 * problem.p > problem.n else 12

    def solve(self, chosen: Mask, lambdas: Array, before: Block) -> Attempt:
        if self._tall and not self.whole and 8 * np.count_nonzero(chosen[0]) > chosen.shape[1]:
            self.whole, self._held, chosen = True, None, self._scaled.usable[None]
        return self._optimum(chosen, lambdas, before)

    def _optimum(self, chosen: Mask, lambdas: Array, before: Block) -> Attempt:
        if self._chosen is None or (chosen[0] != self._chosen).any():
            self._restrict(chosen[0].copy())
        columns = self._columns
        pull, before = self._pull[:, columns].reshape(1, -1), before.on(columns)
        if (found := self._together(lambdas, before, pull)) is None:
            start = before.nearest(lambdas[0]).slopes
            quadratic = self._quadratic(self._gram, start)
            found = quadratic.minimise(lambdas, 0 * pull, pull)
        block = self._block(lambdas, found.points, found.pulls)
        sizes = (np.abs(block.slopes).sum(axis=2) / self._scaled.size.T).max(axis=1)
        error = _EPS * sizes / found.pivots + found.violations
        for i in (~(error <= ACCURATE)).nonzero()[0]:
            self._repair(block[i : i + 1])
        return Attempt(block, lambda: self._residuals(block))

    def _block(self, lambdas: Array, points: Array, pulls: Array) -> Block:
        count, pull = len(lambdas), self._pull[:, self._columns]
        explained = np.einsum("lj,lj->l", points, pulls + pull.ravel())
        loss = np.maximum(self._total - explained, 0) * self._loss_unit
        levels = self._level[None].repeat(count, axis=0)
        return Block(lambdas, self._columns, points.reshape(count, *pull.shape), levels, loss)

    def _restrict(self, chosen: Mask) -> None:
        self._chosen, self._tableau, design = chosen, None, self._scaled.design
        if self.whole or not isinstance(design, DenseDesign):
            self._columns = columns = chosen.nonzero()[0]
            self._design = design.subset(columns)
            if self._known is None:
                self._gram = self._design.gram(self._w)
            else:
                self._gram = self._known.take(columns, axis=0).take(columns, axis=1)
            return
        self._held = self._held or WorkingSet(design, [slice(None)], [np.float64])
        sources, rows = self._held.hold(chosen), self._held.pieces()[0][:-1]
        self._columns, w, fresh = self._held.columns, len(rows), (sources < 0).nonzero()[0]
        self._design = DenseDesign(rows.T, np.zeros(w), np.ones(w))
        self._gram = regrouped(self._gram, sources, multiply(rows[fresh] * self._w, rows.T))

    def _together(self, lambdas: Array, before: Block, pull: Array) -> Minima | None:
        """The solutions by repeated steps in single precision, where those are quicker."""
        if (
            len(self._level) > 1
            or not self._coarse
            or len(self._columns) < _MANY
            or not 4 <= len(lambdas) <= LANES
        ):
            return None
        terms = self._scaled.terms[:, 0, self._columns]
        points = self._scaled.guess(before, lambdas).slopes[:, 0].copy()
        if np.count_nonzero((points[-1] != 0) | (terms[L1] == 0)) < max(_MANY, len(terms[L1]) / 8):
            return None
        if self._tableau is None or terms[L2].any():
            self._tableau = Tableau(self._gram, lambdas[len(lambdas) // 2] * terms[L2])
        core = Condensed(self._tableau, terms, points)
        found, solved, _ = shared_steps(
            core,
            lambdas,
            points,
            lambda b, _: pull - multiply(b, self._gram),
            ACCURATE / 2,
            rounding=2e-15,
        )
        self._coarse = solved == len(lambdas)
        return found if self._coarse else None

    def _residuals(self, block: Block) -> Array:
        return (self._target - self._design.times(block.slopes)) * self._w

    def _quadratic(self, gram: Array, start: Array) -> Quadratic:
        terms = self._scaled.terms[..., self._columns].reshape(4, -1)
        sizes = self._scaled.size[:, 0].copy() if len(self._level) > 1 else None
        return Quadratic(gram, terms, start.ravel(), 1, sizes)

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
            if not ACCURATE < move < previous / 2:
                break
        error = found.violations[0] + (np.abs(pull - found.pulls) / size).max()
        return bool(error + _EPS * np.linalg.norm(point / size) / 2 <= ACCEPTED)
