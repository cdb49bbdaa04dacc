"""The engine for every other family: Newton's method on the penalised least-squares core.

Neighbouring lambdas are solved together, so that products with x are matrix products and the
family's NumPy code runs on all of them at once. They share one Hessian, which Anderson
acceleration makes up for. A lambda that this fails on gets exact Newton steps with a line search.
"""

import numpy as np

from parity.errors import InputError
from parity.model.arrays import Array, Mask
from parity.solver.kernels import anderson
from parity.solver.restricted import Restricted
from parity.solver.scaled import ACCEPTED, Block, Null, Scaled, not_certified

#: Iteration ends when the pulls and the coefficients are both judged this near the optimum's.
_NEAR = 2e-10
_FACTOR_ENTRIES = 1 << 24


class Newton:
    def __init__(self, scaled: Scaled) -> None:
        self._scaled, problem = scaled, scaled.problem
        self.whole, self.batch = problem.p <= 48, 32
        self._restricted: Restricted | None = None
        self._gradient: Array
        self._reach = 2.5  # the largest ratio of lambdas that may share a Hessian

    def null(self) -> Null:
        scaled, problem = self._scaled, self._scaled.problem
        levels = problem.family.starting_intercept()[None] * problem.intercept
        zero, nothing = np.zeros(1), np.zeros((problem.k, problem.p), dtype=bool)
        block = Block(zero, np.empty(0, dtype=np.intp), np.empty((1, problem.k, 0)), levels, zero)
        with np.errstate(all="ignore"):
            block = self._exact(self._restrict(nothing), zero, block)
            baseline = float(block.loss[0])
            if baseline <= 1e-14 * scaled.pull_unit:
                raise InputError("y is fitted perfectly without x, so there is nothing to fit")
            if scaled.unpenalised.any():
                block = self._exact(self._restrict(nothing | scaled.unpenalised), zero, block)
        return Null(block, scaled.design.pull(self.residuals(block))[0], baseline)

    def solve(self, chosen: Mask, lambdas: Array, before: Block) -> Block:
        restricted = self._restrict(chosen)
        top = before.lambdas[-1] or lambdas[0]
        room = _FACTOR_ENTRIES // (restricted.terms.shape[1] ** 2 + 1) + 1
        near = lambdas[(lambdas * self._reach >= top) & (lambdas > 0)][:room]
        with np.errstate(all="ignore"):
            block = self._together(restricted, near, before) if len(near) else None
            return block or self._exact(restricted, lambdas[:1], before)

    def residuals(self, block: Block) -> Array:
        return self._gradient * self._scaled.residual_factor

    def _restrict(self, chosen: Mask) -> Restricted:
        if self._restricted is None or not np.array_equal(chosen, self._restricted.chosen):
            self._restricted = None  # free it first
            self._restricted = Restricted(self._scaled, chosen)
        return self._restricted

    def _together(self, restricted: Restricted, lambdas: Array, before: Block) -> Block | None:
        """As many of the first lambdas as converge with one Hessian."""
        family, count = restricted.family, len(lambdas)
        points = _extrapolated(restricted, before, lambdas)
        eta = restricted.eta(points)
        quadratic = restricted.quadratic(eta[count // 2][None], points[0], lambdas)
        found = quadratic.minimise(lambdas, points, restricted.pull(family.gradient(eta)))
        history = np.empty((count, anderson.MEMORY + 1, 3, points.shape[1]))
        previous, patience = np.full(count, np.inf), np.inf
        for turn in range(40):
            moves, points = np.abs(found.points - points).max(axis=1, initial=0), found.points
            eta = restricted.eta(points)
            gradient = family.gradient(eta)
            errors = restricted.pull(gradient) - found.pulls
            sizes = np.abs(errors).max(axis=1, initial=0) + found.violations
            done = (sizes <= _NEAR) & (moves * np.minimum(sizes / previous, 1) <= _NEAR)
            if turn == 0:
                done &= moves <= _NEAR
                patience = 10 * sizes + 1e-6
            previous, patience = sizes + 1e-300, patience * 0.7
            if (done | ~(sizes < patience))[done.argmin()]:
                break
            pulls = found.pulls + anderson.accelerate(history, turn, points, errors)
            found = quadratic.minimise(lambdas, points, pulls)
        solved = count if done.all() else int(done.argmin())
        self._reach **= 0.6 if solved < count else 0.8 if turn > 12 else 1.3 if turn < 9 else 1.0
        self._reach = min(max(self._reach, 1.15), 30.0)
        if not solved:
            return None
        self._gradient = gradient[:solved]
        return restricted.block(lambdas[:solved], points[:solved], family.loss(eta[:solved]))

    def _exact(self, restricted: Restricted, lambdas: Array, before: Block) -> Block:
        """One lambda, by Newton steps that are damped until the objective falls."""
        family, lam = restricted.family, float(lambdas[0])
        point = restricted.points(before.nearest(lam))
        eta = restricted.eta(point)
        loss, pull = family.loss(eta), restricted.pull(family.gradient(eta))
        error, damping, shift = np.inf, 0.0, np.inf
        for _ in range(200):
            # The group kernel would drift along a direction without curvature.
            floor = 1e-4 * min(error, 1e-2) * restricted.has_groups(lam)
            quadratic = restricted.quadratic(eta, point, lambdas, damping + floor)
            found = quadratic.minimise(lambdas, point, pull)
            trial = restricted.eta(found.points)
            trial_loss = family.loss(trial)
            objective = restricted.objective(lam, point[0], loss)
            rise = restricted.objective(lam, found.points[0], trial_loss) - objective
            if not rise <= 1e-13 * (1 + abs(objective) + np.abs(point).sum()):
                damping = max(10 * damping, 1e-3 * min(error, 1.0), 1e-14)
                continue
            last, shift = shift, np.abs(family.counted(family.identified(trial - eta))).max()
            if lam == 0 and error <= 1e-10 and shift > 0.01:
                raise _separated(restricted)
            point, eta, loss, damping = found.points, trial, trial_loss, damping / 10
            self._gradient = family.gradient(eta)
            pull, settled = restricted.pull(self._gradient), error <= 1e-12
            error = np.abs(pull - found.pulls).max(initial=0) + found.violations[0]
            if error <= ACCEPTED and (shift <= 1e-7 or settled or last / 2 < shift < 1e-4):
                return restricted.block(lambdas, point, loss)
        raise _separated(restricted) if lam == 0 and np.ptp(eta) > 300 else not_certified(lam)


def _extrapolated(restricted: Restricted, before: Block, lambdas: Array) -> Array:
    """Starting points: those in `before`, or its last trend in log lambda, stopping at zero."""
    known = restricted.points(before)
    if len(before.lambdas) >= len(lambdas) and before.lambdas[0] == lambdas[0]:
        return known[: len(lambdas)]
    back = max(len(known) - 3, 0)
    if not before.lambdas[back] > before.lambdas[-1]:
        return known[-1:].repeat(len(lambdas), axis=0)
    ahead = np.log(lambdas / before.lambdas[-1]) / np.log(before.lambdas[-1] / before.lambdas[back])
    points = known[-1] + ahead[:, None] * (known[-1] - known[back])
    points[(points * known[-1] <= 0) & (restricted.terms[0] > 0)] = 0
    return np.clip(points, restricted.terms[2], restricted.terms[3])


def _separated(restricted: Restricted) -> InputError:
    penalised = restricted.terms[:2].any()
    which, remedy = (
        ("at lambda 0, the columns of x", "use a positive lambda")
        if penalised
        else ("the unpenalised columns of x", "give them a positive penalty_factor")
    )
    return InputError(
        f"there is no finite optimum: {which} separate the outcomes, or fit some rows perfectly, "
        f"so coefficients grow without bound; {remedy}"
    )
