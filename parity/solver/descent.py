"""The engine for working sets whose Hessian would be too slow or too large to hold."""

import itertools
from collections.abc import Iterator

import numpy as np

from parity.model.arrays import Array, Mask, is_sparse
from parity.solver.kernels import L1, L2, LOWER, UPPER, sweeps
from parity.solver.kernels.lanes import WIDTH, aligned
from parity.solver.scaled import Attempt, Block, Engine, Null, Scaled, not_certified

#: No Hessian has more rows than this, unless x is dense and has more.
_LARGEST = 4000
_NEAR = 2e-10
_BURST = 40  # sweeps between evaluations of the family
_PATIENCE = 8  # bursts before extrapolation starts
_STALL = 150  # bursts without progress before it gives up
_MEMORY = 12


class Descent:
    """Coordinate descent wherever that is likely to be quicker than `exact`, which does the rest.

    It gets as many sweeps as `exact` would cost. Once those are not enough, it is tried again only
    with twice as many.
    """

    def __init__(self, scaled: Scaled, exact: Engine) -> None:
        self._scaled, self._exact = scaled, exact
        self.whole, self._descending = exact.whole, False
        x = scaled.design.x
        self._stored = np.diff(x.indptr) if is_sparse(x) else None
        self._needed = 30.0 if is_sparse(x) else 100.0  # dense columns tend to be more correlated

    def null(self) -> Null:
        return self._exact.null()

    def span(self, lambdas: Array, before: Block) -> int:
        if not self._descending:
            return self._exact.span(lambdas, before)
        return _near(lambdas)

    def solve(self, chosen: Mask, lambdas: Array, before: Block) -> Iterator[Attempt]:
        budget = self._budget(chosen)
        self._descending = budget == np.inf or (budget > self._needed and lambdas[0] > 0)
        if self._descending:
            run = _Run(self._scaled, chosen, lambdas[: _near(lambdas)], before)
            yield from run.attempts(min(budget, 50_000))
            if run.converged:
                return
            if budget == np.inf:
                raise not_certified(lambdas[0])
            self._needed = 2 * budget
        yield from self._exact.solve(chosen, lambdas, before)

    def _budget(self, chosen: Mask) -> float:
        """What `exact` would cost for eight lambdas, in sweeps. The constants are nanoseconds."""
        problem = self._scaled.problem
        n, k, gaussian = problem.n, problem.k, problem.family.least_squares
        m = int(np.count_nonzero(chosen[0] if gaussian else chosen))
        if m > (_LARGEST if self._stored is not None else max(_LARGEST, n)):
            return np.inf
        if self.whole and gaussian:
            return 0.0
        factors = (0.02 * m**3 + 6 * m**2) * (1 if gaussian else 4)
        if self._stored is None:
            return (factors + 0.01 * n * m**2) / (k * m * (1.5 * n + 20) + 1e4)
        entries = float(self._stored[chosen.any(axis=0)].sum())
        hessian = 3 * entries**2 / n + 1e5 if gaussian else 10 * n * k * m
        return (factors + hessian) / (k * (1.5 * entries + 20 * m) + 1e4)


class _Run:
    """Proximal Newton steps for up to eight lambdas, with the diagonal curvature of each row.

    A *point* is (w + 1, K, 8): the slopes of the uncentred columns, then the level.
    """

    def __init__(self, scaled: Scaled, chosen: Mask, lambdas: Array, before: Block) -> None:
        problem = scaled.problem
        self._scaled, self._family, self._count = scaled, problem.family, len(lambdas)
        self._columns = np.flatnonzero(chosen.any(axis=0))
        design = scaled.design.subset(self._columns)
        self._x, self._centre = sweeps.Columns(*design.compressed()), design.centre / design.spread
        self._terms = np.ascontiguousarray(scaled.terms[..., self._columns])
        lanes = np.minimum(np.arange(WIDTH), len(lambdas) - 1)
        self._lambdas = lambdas[lanes]
        start = scaled.guess(before.on(self._columns), lambdas)
        levels = start.levels - start.slopes @ self._centre
        self._point = np.concatenate([start.slopes, levels[..., None]], axis=2)[lanes].T.copy()
        self.converged = False

    def attempts(self, budget: float) -> Iterator[Attempt]:
        """A rough answer and then, if the budget of sweeps is enough, the optimum."""
        point, spent, rough = self._point, 0, not self._family.least_squares
        eta, sizes = self._eta(point), [np.inf]
        # Where the diagonal is not the whole curvature, the steps converge slowly from the start.
        patience = 0 if self._family.coupled else _PATIENCE
        history: list[tuple[Array, Array]] = []
        for turn in itertools.count():
            # The slower the descent, the further from the optimum a small step leaves it.
            stalled = turn > _STALL and min(sizes[-_STALL:]) > 0.9 * min(sizes[:-_STALL])
            tolerance = _NEAR if stalled else max(_NEAR / (1 + spent / 100), 2e-12)
            with np.errstate(all="ignore"):
                residuals = self._family.gradient(eta) * self._scaled.residual_factor
                moved, size, count = self._step(point, eta, residuals, tolerance, turn >= _PATIENCE)
            sound, spent = bool(np.isfinite(moved).all()), spent + max(count, 4)
            self.converged = sound and size <= tolerance
            if self.converged or (rough and size < 2e-3):
                yield Attempt(self._block(point, eta), residuals[: self._count].view)
                rough = False
            if self.converged or stalled or spent > budget or not sound:
                return
            history = [*history[-_MEMORY:], (moved, moved - point)] if turn >= patience else []
            with np.errstate(all="ignore"):
                point, eta = self._advance(point, eta, moved, history, size < min(sizes))
            sizes.append(size)

    def _step(
        self, point: Array, eta: Array, residuals: Array, tolerance: float, slow: bool
    ) -> tuple[Array, float, int]:
        """Where some sweeps lead, how far from optimal the point was, and how many were made."""
        scaled, family, moved = self._scaled, self._family, point.copy()
        if family.least_squares:
            weights, slack = family.w.reshape(-1, 1, 1), 0.0
        else:  # the classes of a multinomial all step at once, and together would overshoot
            factor = scaled.residual_factor * (-1.2 if scaled.problem.k > 1 else -1)
            weights = aligned((family.curvature(eta) * factor).T)
            slack = 0.1 if family.coupled else 0.01
        has_level = scaled.problem.intercept or not family.has_intercept
        sizes = scaled.size[:, 0].copy() if family.grouped else np.empty(0)
        # Over-relaxation pays more as columns crowd the rows. Extrapolation needs symmetry instead.
        crowding = np.count_nonzero(point[:, 0, -1]) / scaled.problem.n
        relaxation = 1.0 if slow else min(1.03 + 0.7 * crowding, 1.6)
        size, count, shift = sweeps.descend(
            self._x, self._terms, sizes, self._lambdas, weights, aligned(residuals.T), moved[:-1],
            has_level, tolerance, slack, relaxation, _BURST, slow,
        )  # fmt: skip
        moved[-1] += shift
        return moved, size, count

    def _advance(
        self,
        point: Array,
        eta: Array,
        moved: Array,
        history: list[tuple[Array, Array]],
        gaining: bool,
    ) -> tuple[Array, Array]:
        """In each lane, the boldest of these that lowers the objective: Anderson's extrapolation,
        the step, and its halves."""
        trial = self._extrapolated(history) if len(history) > 1 else moved
        reached = self._eta(trial)
        # A short step is trusted while each is shorter than all before, which spares the loss.
        short = (
            np.abs(reached - eta).max() < (1 if trial is moved else 1e-3) * self._scaled.unit.min()
        )
        if (gaining and short) or (trial is moved and self._family.least_squares):
            return trial, reached
        bound = self._objective(point, eta)
        bound += 1e-12 * (1 + np.abs(bound))
        for halvings in range(trial is moved, 20):
            worse = ~(self._objective(trial, reached) <= bound)
            if not worse.any():
                break
            trial = np.where(worse, point + (moved - point) / 2**halvings, trial)
            reached = self._eta(trial)
        return trial, reached

    def _extrapolated(self, history: list[tuple[Array, Array]]) -> Array:
        """The mix of recent points whose steps cancel best, stopping at zero and the limits."""
        points, steps = (np.reshape(a, (len(a), -1, WIDTH)) for a in zip(*history, strict=True))
        steps = steps.transpose(2, 0, 1).copy()
        steps[:, :-1] -= steps[:, -1:]
        gram = steps @ steps.transpose(0, 2, 1)
        sizes = np.sqrt(gram.diagonal(axis1=1, axis2=2)[:, :-1, None]) + 1e-100
        scaled = gram[:, :-1, :-1] / sizes / sizes.transpose(0, 2, 1)
        scaled += 1e-12 * np.eye(len(points) - 1)
        weights = np.linalg.solve(scaled, gram[:, :-1, -1:] / sizes) / sizes
        latest = history[-1][0]
        change = np.einsum("hjl,lh->jl", points[:-1] - points[-1], weights[..., 0])
        mixed = latest - change.reshape(latest.shape)
        terms, slopes = self._terms.transpose(0, 2, 1)[..., None], mixed[:-1]
        if not self._family.grouped:
            slopes[(slopes * latest[:-1] <= 0) & (terms[L1] > 0)] = 0
        np.clip(slopes, terms[LOWER], terms[UPPER], out=slopes)
        return mixed

    def _objective(self, point: Array, eta: Array) -> Array:
        squares = np.square(point[:-1]).sum(axis=1)
        norms = np.sqrt(squares) if self._family.grouped else np.abs(point[:-1]).sum(axis=1)
        penalty = self._terms[L1, 0] @ norms + self._terms[L2, 0] @ squares / 2
        return self._family.loss(eta) / self._scaled.loss_unit + self._lambdas * penalty

    def _eta(self, point: Array) -> Array:
        """(8, K, n)."""
        problem = self._scaled.problem
        by_row = aligned(point[-1], (problem.n, problem.k, WIDTH))
        sweeps.add_times(self._x, point[:-1], by_row)
        return self._scaled.eta(by_row.T.copy())

    def _block(self, point: Array, eta: Array) -> Block:
        table, loss = point.T[: self._count], self._family.loss(eta[: self._count])
        levels = table[..., -1] + table[..., :-1] @ self._centre
        return Block(self._lambdas[: self._count], self._columns, table[..., :-1], levels, loss)


def _near(lambdas: Array) -> int:
    """How many of the first lambdas are alike enough to share the lanes."""
    return max(1, int(np.count_nonzero(lambdas[:WIDTH] > lambdas[0] / 4)))
