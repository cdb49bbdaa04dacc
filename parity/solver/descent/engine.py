"""When to use coordinate descent: for a sparse x, or a Hessian too slow or too large to hold."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from parity.model.arrays import Array, Mask, is_sparse
from parity.solver.descent.lockstep import Lockstep, descent_time
from parity.solver.engines.least_squares import takes_all_columns
from parity.solver.kernels.lanes import LANES
from parity.solver.scaled import Attempt, Block, Engine, Null, Scaled, not_certified
from parity.solver.walk import walk

#: A Hessian with more rows than this is a last resort, and one with twice as many is never formed,
#: unless x is dense and has that many.
_LARGEST = 4000
#: The sweeps and steps that a block needs on well-conditioned columns.
_SWEEPS, _STEPS = 15, 3


def descends(scaled: Scaled) -> bool:
    """Is x sparse, and large enough that descent may be the quicker?"""
    problem = scaled.problem
    if not is_sparse(problem.x) or not scaled.usable.any():
        return False
    w = min(int(np.count_nonzero(scaled.usable)), problem.n)
    swept = w * problem.k, problem.x.nnz * problem.k * w / problem.p
    return _budget(scaled, *swept) > descent_time(scaled, *swept, _SWEEPS, _STEPS)


def descend(scaled: Scaled, engine: Engine, null: Null, lambdas: Array) -> Iterator[Block]:
    """The optimum at each lambda: by descent for as long as that is the quicker, then by `walk`."""
    run, before = Lockstep(scaled, np.flatnonzero(scaled.usable)), null.block
    # The last blocks of a wide problem are by far the slowest, so they get no idle lanes.
    spare = -len(lambdas) % LANES if 2 * scaled.problem.p > scaled.problem.n else 0
    while len(lambdas):
        wanted = lambdas[: _near(lambdas[: LANES - spare])]
        block = run.solve(wanted, before, partial(_budget, scaled)) if wanted[0] > 0 else None
        if block is None:
            break
        yield block
        before, lambdas, spare = block, lambdas[len(wanted) :], 0
    if len(lambdas):
        del run
        pull = scaled.design.pull(_residuals(scaled, before[-1:]))[0]
        yield from walk(scaled, engine, Null(before, pull, null.baseline), lambdas)


class Descent:
    """Descent on each working set where it is likely to beat `exact`, which does the rest.

    It gets as long as `exact` would take. Once that is not enough, it is tried again only when it
    can have twice as many sweeps.
    """

    def __init__(self, scaled: Scaled, exact: Engine) -> None:
        self._scaled, self._exact = scaled, exact
        self.whole, self._descending = exact.whole, False
        x = scaled.design.x
        self._stored = np.diff(x.indptr) if is_sparse(x) else np.full(x.shape[1], len(x))
        self._needed = 7.0  # times the best case, as the columns may have proved hard

    def null(self) -> Null:
        return self._exact.null()

    def span(self, lambdas: Array, before: Block) -> int:
        return _near(lambdas) if self._descending else self._exact.span(lambdas, before)

    def solve(self, chosen: Mask, lambdas: Array, before: Block) -> Attempt:
        scaled = self._scaled
        swept = int(chosen.sum()), float((chosen @ self._stored).sum())
        budget, least = _budget(scaled, *swept), descent_time(scaled, *swept, _SWEEPS, _STEPS)
        worthwhile = budget > self._needed * least and lambdas[0] > 0
        self._descending = swept[0] > 0 and (worthwhile or budget == np.inf)
        if self._descending:
            run = Lockstep(scaled, np.flatnonzero(chosen.any(axis=0)))
            block = run.solve(lambdas[: _near(lambdas)], before, lambda *_: budget)
            if block is not None:
                return Attempt(block, partial(_residuals, scaled, block))
            if _rows(scaled, swept[0]) > 2 * _most_rows(scaled):
                raise not_certified(lambdas[0])
            self._needed = 2 * budget / least
        return self._exact.solve(chosen, lambdas, before)


def _budget(scaled: Scaled, slopes: int, entries: float) -> float:
    """The rough nanoseconds that an exact engine would take for a block."""
    problem = scaled.problem
    n, k, gaussian = problem.n, problem.k, problem.family.least_squares
    m = _rows(scaled, slopes)
    if m > _most_rows(scaled):
        return np.inf
    if not is_sparse(problem.x):
        return 0.0  # descent reads dense columns no faster than sparse ones
    stored = problem.x.nnz
    if not gaussian:
        hessians = 10 * (entries + n * k) * m if problem.family.coupled else 3 * _gram(n, entries)
        return 3 * _factoring(m) + hessians + 200 * entries + 600 * n * k + 20 * stored + 2e6
    if takes_all_columns(problem):  # then one Gram matrix serves the whole path
        return (_factoring(problem.p) * k**2 + _gram(n, stored)) / 3
    return _factoring(m) * k**2 + 2 * _gram(n, entries / k) + 20 * stored + 3e6


def _rows(scaled: Scaled, slopes: int) -> float:
    """Of the Hessian."""
    return slopes / scaled.problem.k if scaled.problem.family.least_squares else slopes


def _most_rows(scaled: Scaled) -> int:
    return _LARGEST if is_sparse(scaled.problem.x) else max(_LARGEST, scaled.problem.n)


def _factoring(m: float) -> float:
    return 0.012 * m**3 + 9 * m**2


def _gram(n: int, entries: float) -> float:
    return 0.5 * entries**2 / n + 7 * entries


def _near(lambdas: Array) -> int:
    """How many of the first lambdas are alike enough to share the lanes."""
    return max(1, int(np.count_nonzero(lambdas[:LANES] > lambdas[0] / 5)))


def _residuals(scaled: Scaled, block: Block) -> Array:
    fitted = scaled.design.subset(block.columns).times(block.slopes, block.levels)
    return scaled.problem.family.gradient(scaled.eta(fitted)) * scaled.residual_factor
