"""The engine for every other family: Newton's method on the penalised least-squares core.

Neighbouring lambdas are solved together, so that products with x are matrix products and the
family's NumPy code runs on all of them at once. They share one Hessian, which Anderson
acceleration makes up for. A lambda that this fails on gets exact Newton steps with a line search.
"""

import numpy as np

from parity.errors import InputError
from parity.model.arrays import Array, Mask
from parity.solver.cores.condensed import DAMPING, Condensed
from parity.solver.cores.elimination import Tableau
from parity.solver.cores.grouped import Grouped
from parity.solver.cores.quadratic import Quadratic
from parity.solver.cores.steps import shared_steps
from parity.solver.engines.pieces import Pieces
from parity.solver.engines.restricted import Restricted
from parity.solver.kernels import L2, LOWER
from parity.solver.kernels.lanes import LANES
from parity.solver.scaled import ACCEPTED, Attempt, Block, Null, Scaled, not_certified, require_room

#: A lambda has converged when its pulls and its coefficients are both this near the optimum's.
_NEAR = 3e-10
_FARTHEST = 1e7
_FACTOR_ENTRIES = 1 << 24


class Newton:
    def __init__(self, scaled: Scaled) -> None:
        self._scaled, problem = scaled, scaled.problem
        self.whole = problem.p <= max(32, min(128, problem.n // 8))
        self._restricted: Restricted | None = None
        self._pieces = Pieces(scaled)
        self._coarse = True  # until steps in single precision have failed
        self._reach = 3.0  # the largest ratio of lambdas that may share a Hessian

    def null(self) -> Null:
        scaled, problem = self._scaled, self._scaled.problem
        levels = problem.family.starting_intercept()[None] * problem.intercept
        zero, nothing = np.zeros(1), np.zeros((problem.k, problem.p), dtype=bool)
        block = Block(zero, np.empty(0, dtype=np.intp), np.empty((1, problem.k, 0)), levels, zero)
        block, residuals = self._exact(self._restrict(nothing), zero, block)
        baseline = float(block.loss[0])
        if baseline <= 1e-14 * scaled.loss_unit:
            raise InputError("y is fitted perfectly without x, so there is nothing to fit")
        if scaled.unpenalised.any():
            block, residuals = self._exact(
                self._restrict(nothing | scaled.unpenalised), zero, block
            )
        return Null(block, scaled.design.pull(residuals())[0], baseline)

    def span(self, lambdas: Array, before: Block) -> int:
        """Those near enough to share a Hessian. Wide data make a working set harder to guess."""
        top, problem = before.lambdas[-1] or lambdas[0], self._scaled.problem
        near = lambdas[: 8 if problem.p > problem.n else LANES] * self._reach > top
        count = int(np.count_nonzero(near))
        return count - count % 4 if 4 < count < len(lambdas) else max(count, 1)  # whole tiles

    def solve(self, chosen: Mask, lambdas: Array, before: Block) -> Attempt:
        restricted, lambdas = self._restrict(chosen), lambdas[:LANES]
        if not self._coarse:  # then each lambda has a whole factor
            lambdas = lambdas[: _FACTOR_ENTRIES // (restricted.terms.shape[1] ** 2 + 1) + 1]
        near = lambdas[0] * self._reach > before.lambdas[-1] and lambdas[-1] > 0
        together = self._together(restricted, lambdas, before) if near else None
        return together or self._exact(restricted, lambdas[:1], before)

    def _restrict(self, chosen: Mask) -> Restricted:
        if self._restricted is None or not np.array_equal(chosen, self._restricted.chosen):
            self._restricted = None  # free it first
            self._restricted = Restricted(self._scaled, chosen, self._pieces)
        return self._restricted

    def _together(self, restricted: Restricted, lambdas: Array, before: Block) -> Attempt | None:
        """As many of the first lambdas as converge with one Hessian, if any do."""
        points, single = restricted.guesses(before, lambdas), self._coarse and self._pieces.single
        core = self._core(restricted, lambdas, points, single)
        found, solved, turns = shared_steps(
            core, lambdas, points, restricted.pulls_at, _NEAR, single
        )
        self._coarse &= solved > 0
        power = 0.6 if solved < len(lambdas) else 0.8 if turns > 10 else 1.3 if turns < 8 else 1
        self._reach = min(max(self._reach**power, 1.15), 30.0)
        return restricted.attempt(lambdas[:solved], found.points[:solved]) if solved else None

    @np.errstate(all="ignore")
    def _core(
        self, restricted: Restricted, lambdas: Array, points: Array, single: bool
    ) -> Quadratic | Condensed | Grouped:
        """The model with the Hessian at the middle lambda's guess."""
        middle = len(lambdas) // 2
        at = points[middle][None]
        if restricted.family.grouped:
            return restricted.grouped(at, single)
        hessian = restricted.hessian(at, single)
        large = points.shape[1] > 200 or np.count_nonzero(points[-1]) > 64
        if large and self._coarse:
            ridge = lambdas[middle] * restricted.terms[L2]
            return Condensed(Tableau(hessian, ridge), restricted.terms, points)
        hessian = hessian.astype(np.float64, copy=False)
        damping = DAMPING * hessian.diagonal() * single
        return restricted.quadratic(hessian, points[0], lambdas, damping)

    @np.errstate(all="ignore")
    def _exact(self, restricted: Restricted, lambdas: Array, before: Block) -> Attempt:
        """One lambda, by Newton steps that are damped until the objective falls."""
        family, lam = restricted.family, float(lambdas[0])
        point = restricted.points(before.nearest(lam))
        eta = restricted.eta(point)
        loss, pull = family.loss(eta), restricted.pull(family.gradient(eta))
        error, damping, shift = np.inf, 0.0, np.inf
        quick = family.grouped and lam > 0
        for turn in range(200):
            # The group kernel would drift along a direction without curvature.
            floor = 1e-4 * min(error, 1e-2) * restricted.has_groups(lam)
            if quick:
                core = restricted.grouped(point, damping=damping + floor)
                found = core.minimise(lambdas, point, pull, 1e-3, 1e-12)
                quick = turn < 30 and found.violations[0] < np.inf
            if not quick:
                require_room(self._scaled.problem, point.size, lam)
                hessian = restricted.hessian(point)
                quadratic = restricted.quadratic(hessian, point, lambdas, damping + floor)
                found = quadratic.minimise(lambdas, point, pull)
            trial = restricted.eta(found.points)
            trial_loss = family.loss(trial)
            objective = restricted.objective(lam, point[0], loss)
            rise = restricted.objective(lam, found.points[0], trial_loss) - objective
            # Rounding would hide the optimum from a point that large, so look for a nearer one.
            far = np.abs(found.points).sum() > _FARTHEST
            if far or not rise <= 1e-12 * (1 + abs(objective) + np.abs(point).sum() / 10):
                damping = max(10 * damping, 1e-3 * min(error, 1.0), 1e-14)
                continue
            last, shift = shift, np.abs(family.counted(family.identified(trial - eta))).max()
            if lam == 0 and error <= 1e-10 and shift > 0.01:
                raise _separated(restricted)
            point, eta, loss, damping = found.points, trial, trial_loss, damping / 10
            pull, settled = restricted.pull(family.gradient(eta)), error <= 1e-12
            error = np.abs(pull - found.pulls).max(initial=0) + found.violations[0]
            if error <= ACCEPTED and (shift <= 1e-7 or settled or last / 2 < shift < 1e-4):
                return restricted.attempt(lambdas, point)
        raise _separated(restricted) if lam == 0 and np.ptp(eta) > 300 else not_certified(lam)


def _separated(restricted: Restricted) -> InputError:
    penalised = restricted.terms[:LOWER].any()
    which, remedy = (
        ("at lambda 0, the columns of x", "use a positive lambda")
        if penalised
        else ("the unpenalised columns of x", "give them a positive penalty_factor")
    )
    return InputError(
        f"there is no finite optimum: {which} separate the outcomes, or fit some rows perfectly, "
        f"so coefficients grow without bound; {remedy}"
    )
