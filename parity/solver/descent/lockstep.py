"""Proximal Newton steps for up to sixteen lambdas at once, each step by coordinate descent.

Points are held and judged in double precision. Only the steps between them are in single, and
so is the first look at a point that is still far away.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from parity.model.arrays import Array, Index, Mask
from parity.solver.descent.corrector import Corrector
from parity.solver.descent.leaps import History, balance, extrapolate
from parity.solver.descent.rows import FamilyRows, SquaredRows
from parity.solver.kernels import L1, L2, optimality
from parity.solver.kernels.lanes import LANES, WIDTH
from parity.solver.kernels.optimality import Point
from parity.solver.scaled import Block, Scaled

_NEAR = 2e-10  # the longest step that the optimum may still call for
_FAR = 3e-3  # the end of a longer step is judged in single precision
_NOISE = 1e-5  # which cannot show that a point is nearer than this
_BURST, _BRIEF = 200, 24  # the most sweeps in one step, and in one that ends with `balance`
_IDLE, _STALL = 8, 100  # steps without progress before it settles for _NEAR, and gives up
_MOST = 50_000  # sweeps
#: Once this share of the columns is needed, leaving out the rest is not worth the checks.
_NEARLY_ALL = 0.85
#: The nanoseconds that a block may take, given the number of slopes swept and of their entries.
Budget = Callable[[int, float], float]


def sweep_time(slopes: int, entries: float) -> float:
    """Rough nanoseconds."""
    return 1.2 * float(entries) + 8 * slopes + 100


def descent_time(scaled: Scaled, slopes: int, entries: float, sweeps: int, steps: int) -> float:
    """Rough nanoseconds."""
    problem = scaled.problem
    by_row = 10 if problem.family.least_squares else 100 if problem.family.coupled else 50
    fixed = 1.5e5 + by_row * problem.n * problem.k
    return (sweeps + 3 * steps) * sweep_time(slopes, entries) + steps * fixed


class Lockstep:
    """Solves on some columns of x, of which it sweeps only those that are nonzero or nearly so."""

    def __init__(self, scaled: Scaled, columns: Index) -> None:
        family = scaled.problem.family
        self._scaled, self._family = scaled, family
        x = scaled.design.compressed(columns)
        # Columns of one length in a row let the processor foresee where each loop ends.
        order = np.argsort(~np.minimum(x.stops - x.starts, 64).astype(np.uint8), kind="stable")
        self._columns, self._all = columns[order], x.take(order)
        self._places = np.full(scaled.problem.p, -1)
        self._places[self._columns] = np.arange(len(columns))
        self._terms = scaled.terms.take(self._columns, axis=2)
        self._usual_l1 = float(np.median(self._terms[L1, 0, :: len(columns) // 100 + 1]))
        self._sizes = scaled.size[:, 0].copy() if family.grouped else None
        #: True where the sweeps know only the diagonal of the Hessian by rows.
        self._rough = family.coupled and not scaled.softmax
        self._balances = scaled.softmax and not family.grouped and bool(self._terms[L2].any())
        largest = max(x.values.max(initial=0), -x.values.min(initial=0), x.scales.max())
        self._singles_serve = bool(largest < 1e12) and not self._rough
        self._rows = (SquaredRows if family.least_squares else FamilyRows)(scaled)
        self._corrector = Corrector(scaled, self._all, self._rows)

    @np.errstate(all="ignore")
    def solve(self, lambdas: Array, before: Block, budget: Budget) -> Block | None:
        """The optima, unless they take longer than the budget."""
        self._start(lambdas, before)
        sizes: list[float] = []
        sweeps, spent, allowed, unsure = 0, 0.0, 0.0, True
        while True:
            size = self._arrive(sizes)
            # With no other engine to turn to, it settles for less once rounding stops it.
            settles = allowed == np.inf and _stalled(sizes, _IDLE)
            tolerance = _NEAR / (1 if settles else min(max(self._corrector.gain / 2, 1), 1000))
            # The other columns are screened until none turns out to matter, and again at the end.
            if unsure or size <= tolerance:
                known, size = size, self._widen(size)
                unsure = not sizes or size > known
            if size <= tolerance:
                return self._block() if np.isfinite(self._point.values.sum()) else None
            awake = self._excess > -self._margin(size)
            awake |= np.count_nonzero(awake) > _NEARLY_ALL * self._corrector.curvatures.size
            swept = int(awake.sum()), awake.sum(axis=0) @ (self._x.stops - self._x.starts)
            allowed = budget(*swept)
            left = min((allowed - spent) / sweep_time(*swept), _MOST - sweeps, _BURST)
            if _stalled(sizes, _STALL) or left < 1 or not size < np.inf:
                return None
            if not sizes or size > (1e-3 if self._rough else 1e-6) or len(sizes) % 8 == 0:
                self._rows.reweigh()
            count = self._step(awake, self._reduction(len(sizes), size, tolerance), int(left))
            sweeps, spent = sweeps + count, spent + descent_time(self._scaled, *swept, count, 1)
            sizes.append(size)

    def _reduction(self, steps: int, size: float, tolerance: float) -> float:
        """The share of its error that a step may leave, since its columns or Hessian are rough."""
        if self._family.least_squares:
            slack = 3e-7 if steps else 0.04
        elif steps < (10 if self._rough else 1):
            slack = 0.02
        else:
            slack = min(max(30 * size, 1e-4), 2e-3)
        return max(slack, 0.6 * tolerance / size) if steps < 10 else slack

    def _step(self, awake: Mask, reduction: float, limit: int) -> int:
        self._last = self._point.values.copy()
        limit = min(limit, _BRIEF) if self._balances else limit
        count = self._corrector.correct(self._point, awake, reduction, limit)
        if self._balances:
            balance(self._point)
        elif self._rough:
            extrapolate(self._point, self._last, self._history)
        return count

    def _margin(self, size: float) -> float:
        """How much further a pull may well go, in a step of this size."""
        return min(0.3 * size, 0.02 * self._usual_l1 * float(self._point.lambdas[-1]))

    def _start(self, lambdas: Array, before: Block) -> None:
        """If half the lanes are enough, the other half copies it."""
        self._count = count = len(lambdas)
        self._history: History = []
        self._corrector.gain /= 2
        lanes = np.minimum(np.arange(LANES) % (WIDTH if count <= WIDTH else LANES), count - 1)
        held = before.columns[before.slopes.any(axis=(0, 1)) & (self._places[before.columns] >= 0)]
        start, columns = self._scaled.guess(before.on(held), lambdas), self._places[held]
        self._x = self._all.take(columns)
        levels = start.levels - self._rows.origin.T - start.slopes @ self._x.centres
        values = np.concatenate([levels[..., None], start.slopes], axis=2)[lanes].T.copy()
        fractions: NDArray[Any] = (lambdas[lanes] / (lambdas[0] or 1)).astype(np.float32)
        self._point = Point(columns, self._terms, lambdas[lanes], fractions, values, values)

    def _arrive(self, sizes: list[float]) -> float:
        """How far the point is from optimal on its columns, once any bad step has been undone."""
        far = not sizes or (sizes[-1] > _FAR and not self._family.least_squares)
        singles = far and self._count > WIDTH and self._singles_serve
        for single in [True] * singles + [False]:
            self._visit(self._point.values, single)
            size = self._judge(self._rows.pulls(self._x))
            if _trusted(size, sizes) and size < np.inf:
                return size
        return self._judge(self._rows.pulls(self._x)) if sizes and self._retreated() else size

    def _visit(self, values: Array, single: bool = False) -> None:
        self._rows.visit(self._x, values, self._count, single)

    def _judge(self, pulls: Array) -> float:
        """The longest step that these pulls call for."""
        self._point = point = self._point._replace(pulls=pulls)
        self._excess = np.empty((point.values.shape[1], len(point.columns)))
        size = optimality.judge(point, self._corrector.curvatures, self._sizes, self._excess)
        level = float(np.abs(self._corrector.level_steps(point) / self._scaled.size).max())
        floor = _NOISE * (self._rows.residuals.dtype == np.float32)
        return max(size, level, floor) if level < np.inf else np.inf

    def _widen(self, size: float) -> float:
        """Add the columns that the point may lack, the worst first if there are many. Returns how
        far it then is from optimal."""
        point, total = self._point, len(self._columns)
        known = len(point.columns)
        if known == total or not size < np.inf:
            return size
        excess = self._corrector.screen(point)
        wanted = np.flatnonzero(excess > -self._margin(size))
        room = self._scaled.problem.n // 2 + 2 * known
        if not len(wanted):
            return size
        if known + len(wanted) > _NEARLY_ALL * total and len(wanted) <= room:
            wanted = np.flatnonzero(excess > -np.inf)
        elif len(wanted) > room:
            wanted = wanted[np.argpartition(-excess[wanted], room)[:room]]
        zeros = np.zeros((len(wanted), *point.values.shape[1:]))
        values = np.concatenate([point.values, zeros])
        columns = np.concatenate([point.columns, wanted])
        self._point = point._replace(columns=columns, values=values)
        self._x = self._all.take(columns)
        pulls = self._rows.pulls(self._all.take(wanted))
        size = self._judge(np.concatenate([point.pulls, pulls[1:]]))
        return self._widen(size) if size <= _NEAR and len(wanted) == room else size

    def _retreated(self) -> bool:
        """Halve the last step in the lanes where the objective has risen. Were there any?"""
        values, last = self._point.values, self._last
        reached = self._objective(values)
        self._visit(last)
        bound = self._objective(last)
        bound += 1e-12 * (1 + np.abs(bound))
        halvings = 0
        while True:
            worse = np.resize(~(reached <= bound), LANES)
            values[..., worse] = (values + last)[..., worse] / 2
            self._visit(values)
            if not worse.any() or halvings == 20:
                return halvings > 0
            self._history.clear()
            reached, halvings = self._objective(values), halvings + 1

    def _objective(self, values: Array) -> Array:
        squares = np.square(values[1:]).sum(axis=1)
        norms = np.sqrt(squares) if self._family.grouped else np.abs(values[1:]).sum(axis=1)
        l1, l2 = self._terms[[L1, L2], 0][:, self._point.columns]
        loss = self._rows.loss() / self._scaled.loss_unit
        return loss + (self._point.lambdas * (l1 @ norms + l2 @ squares / 2))[: len(loss)]

    def _block(self) -> Block:
        point, lanes = self._point, slice(self._count)
        columns = self._columns[point.columns]
        held = np.flatnonzero((self._excess == np.inf).any(axis=0))
        held = held[np.argsort(columns[held])]
        slopes = point.values[1 + held].T[lanes]
        levels = (point.values[0] + self._rows.origin).T[lanes] + slopes @ self._x.centres[held]
        return Block(point.lambdas[lanes], columns[held], slopes, levels, self._rows.loss()[lanes])


def _stalled(sizes: list[float], steps: int) -> bool:
    return len(sizes) > steps and min(sizes[-steps:]) > 0.9 * min(sizes[:-steps])


def _trusted(size: float, sizes: list[float]) -> bool:
    """Has the last step done so well that the loss need not be looked at?"""
    if len(sizes) < 2:  # the first size was measured before the curvatures were known
        return not sizes or size < 2 * sizes[0]
    return size < min(sizes) * (1 if size < 1e-4 else 0.5)
