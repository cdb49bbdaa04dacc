"""Proximal Newton steps with Levenberg-Marquardt damping, at one lambda: the method of last resort.

Each step has an exact Hessian, and is damped until the objective falls (Nocedal and Wright 2006,
§10.3). So it converges from any start, and it can tell that there is no finite optimum.
"""

from typing import NamedTuple

import numpy as np

from parity.errors import InputError, SolverError
from parity.model.arrays import Array, Mask
from parity.solver.kernels import LOWER
from parity.solver.scaling import Block, Scaled
from parity.solver.working_set import WorkingSet

#: The rows of a Hessian of about a gigabyte.
_MOST_COEFFICIENTS = 12_000
#: Rounding would hide the optimum from a point with a larger L1 norm.
_FARTHEST = 1e7
#: Separated outcomes gain a factor e with each step, so they need about 30. Refused steps count.
_MOST_STEPS = 200


def fits_in_memory(chosen: Mask, n: int) -> bool:
    """Is the Hessian of these coefficients small enough to form, or no larger than a dense x?"""
    return bool(np.count_nonzero(chosen) <= max(_MOST_COEFFICIENTS, n))


class _Point(NamedTuple):
    b: Array  # (1, m)
    eta: Array
    objective: float


class DampedNewton:
    def __init__(self, scaled: Scaled) -> None:
        self._scaled = scaled

    @np.errstate(all="ignore")
    def solve(self, chosen: Mask, lambdas: Array, known: Block) -> Block:
        """The best point that it finds at the first lambda."""
        lambdas = lambdas[:1]
        if not fits_in_memory(chosen, self._scaled.problem.n):
            raise SolverError(
                f"at lambda {lambdas[0]:.6g} the curvature is too slight for iterations, and "
                f"{np.count_nonzero(chosen):,} coefficients are too many to factor (at most "
                f"{_MOST_COEFFICIENTS:,}); a larger lambda helps"
            )
        working = WorkingSet(self._scaled, chosen)
        start = working.picked(known.at(lambdas).on(working.columns).coefs)
        return working.block(lambdas, _minimum(working, float(lambdas[0]), start))


def _minimum(working: WorkingSet, lam: float, start: Array) -> Array:
    family, size = working.family, working.scaled.size[:, None]
    may_be_separated = lam == 0 and not family.least_squares
    at, damping, move, violation = _evaluated(working, lam, start), 0.0, np.inf, np.inf
    hessian, gradient = working.hessian(at.eta), working.gradient(at.eta)
    for _ in range(_MOST_STEPS):
        # The group kernel would drift along a direction without curvature.
        added = damping + 1e-4 * min(violation, 1e-2) * working.has_groups(lam)
        damped = hessian.copy()
        damped[np.diag_indices_from(damped)] += added
        found = working.quadratic(damped[None], lam).minimise(np.array([lam]), at.b, gradient)
        trial, violation = _evaluated(working, lam, found.points), found.violations[0]
        if violation <= 1e-12 and not may_be_separated:
            return trial.b if np.abs(trial.b - at.b).max() < 1e-6 * size.max() else at.b
        # The loss is a sum of terms as large as eta, which may cancel.
        rounding = 1e-12 * (1 + abs(at.objective) + np.abs(at.b).sum() / 10)
        too_far = np.abs(working.table(trial.b) / size).sum() > _FARTHEST
        if too_far or not trial.objective - at.objective <= rounding:
            damping = max(10 * damping, 1e-3 * min(violation, 1.0), 1e-14)
            continue
        change = family.counted(family.identified(trial.eta - at.eta))
        before, move = move, np.abs(change / size).max()
        if may_be_separated and violation <= 1e-10 and move > 0.01:  # flat, but still moving
            raise _separated(working)
        # After a short step only the damping's share of the violation is left, since convergence
        # is quadratic. Steps that have stopped shrinking are round-off.
        left = added * np.abs(working.table(trial.b - at.b) / size).max()
        converged = max(violation, move) <= 1e-7 and left <= 1e-12
        if converged or violation <= 1e-12 or (violation <= 2e-10 and before / 2 < move < 1e-4):
            return trial.b
        at, damping = trial, damping / 10
        hessian, gradient = working.hessian(at.eta), working.gradient(at.eta)
    if may_be_separated and np.ptp(at.eta) > 300:  # e^η leaves the range of doubles first
        raise _separated(working)
    return at.b


def _evaluated(working: WorkingSet, lam: float, b: Array) -> _Point:
    eta = working.eta(b)
    loss = working.family.loss(eta)[0] / working.scaled.loss_unit
    return _Point(b, eta, loss + lam * working.penalty(b[0]))


def _separated(working: WorkingSet) -> InputError:
    which, remedy = (
        ("at lambda 0, the columns of x", "use a positive lambda")
        if working.terms[:LOWER].any()
        else ("the unpenalised columns of x", "give them a positive penalty_factor")
    )
    return InputError(
        f"there is no finite optimum: {which} separate the outcomes, or fit some rows perfectly, "
        f"so coefficients grow without bound; {remedy}"
    )
