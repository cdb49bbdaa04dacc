"""Solving a problem as the candidate may have posed it."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from parity.compare.causes.stationarity import Equations
from parity.compare.solution import Solution
from parity.errors import SolverError
from parity.model.arrays import Array
from parity.model.columns import column
from parity.model.path import CoefPath, neighbours
from parity.model.problem import Problem

_NEWTON_STEPS, _MISSED = 4, 1e-6


def refit(problem: Problem, lambdas: Array) -> Solution:
    """The optimum at lambdas in any order."""
    distinct, place = np.unique(-lambdas, return_inverse=True)
    path = _solve(problem, -distinct)
    intercepts, coefs = problem.stack(path.intercepts, path.coefs)
    return Solution(lambdas, intercepts[place], coefs[place])


def on_same_support(problem: Problem, answer: Solution) -> Solution:
    """The stationary points next to an answer, by Newton steps in its nonzero coefficients.

    It needs only the family's gradient, so it serves for losses that the solver does not have.
    """
    family, penalty = problem.family, problem.penalty
    if family.grouped or np.count_nonzero(answer.coefs, axis=(1, 2)).max() ** 2 * problem.n > 1e9:
        raise SolverError("Newton steps are out of reach here")
    table = answer.table().reshape(len(answer), problem.k, -1)
    for lam, point in zip(answer.lambdas, table, strict=True):
        free = (point[:, 1:] != 0) & (penalty.lower < point[:, 1:]) & (point[:, 1:] < penalty.upper)
        outputs, columns = np.nonzero(np.column_stack([[problem.intercept] * problem.k, free]))
        moves = np.zeros((len(columns), problem.k, problem.n))
        for move, k, j in zip(moves, outputs, columns.tolist(), strict=True):
            move[k] = column(problem.x, j - 1) if j else 1
        l1, l2 = (lam * np.append(0, part)[columns] for part in (penalty.l1, penalty.l2))
        flat = moves.reshape(len(columns), problem.k * problem.n)
        for _ in range(_NEWTON_STEPS):
            eta, b = problem.eta(point[None, :, 0], point[None, :, 1:]), point[outputs, columns]
            slope = flat @ family.gradient(eta).ravel() + l1 * np.sign(b) + l2 * b
            hessian = flat @ family.hessian_times(eta, moves).reshape(flat.shape).T + np.diag(l2)
            point[outputs, columns] -= np.linalg.lstsq(hessian, slope, rcond=None)[0]
    found = Solution(answer.lambdas, table[..., 0], table[..., 1:])
    if not Equations.of(problem, [found]).missed(penalty.l1).max() <= _MISSED:
        raise SolverError("the optimum has other nonzero coefficients")
    return found


def always(result: Solution) -> Callable[[Problem, Array], Solution]:
    """In place of `refit`, for a result that is already worked out."""
    return lambda *_: result


def default_path(problem: Problem) -> Solution:
    """The knots that coef(fit, s=) reads from, where glmnet chose the lambdas."""
    path = _solve(problem, None)
    table = path.interpolate()
    return Solution(path.lambdas, *problem.stack(table[:, 0], table[:, 1:]))


def read_off(path: Solution, s: Array) -> Solution:
    """R's coef(fit, s=): linear in lambda between the knots, and clamped beyond them."""
    above, below, share = neighbours(path.lambdas, s)
    t = share[:, None]
    intercepts = t * path.intercepts[above] + (1 - t) * path.intercepts[below]
    return Solution(
        s, intercepts, t[..., None] * path.coefs[above] + (1 - t[..., None]) * path.coefs[below]
    )


def nearest_on(path: Solution, answer: Solution, units: Array) -> tuple[Array, Array]:
    """For each point, the lambda of the nearest knot and that of the nearest interpolation."""
    knots, points = ((side.coefs * units).reshape(len(side), -1) for side in (path, answer))
    along, ends = (
        np.diff(knots, axis=0, append=knots[-1:]),
        np.append(path.lambdas, path.lambdas[-1]),
    )
    found = []
    for point in points:
        rest = point - knots
        t = np.clip(
            (rest * along).sum(axis=1) / np.fmax(np.square(along).sum(axis=1), 1e-300), 0, 1
        )
        i = np.square(rest - t[:, None] * along).sum(axis=1).argmin()
        found.append(
            (ends[np.square(rest).sum(axis=1).argmin()], ends[i] + t[i] * (ends[i + 1] - ends[i]))
        )
    return tuple(np.transpose(found))


def _solve(problem: Problem, lambdas: Array | None) -> CoefPath:
    from parity.solver.solve import solve  # here, so that reading a report never loads Numba

    options = replace(problem.options, lambdas=lambdas, dfmax=None, pmax=None, relax=False)
    return solve(replace(problem, options=options))
