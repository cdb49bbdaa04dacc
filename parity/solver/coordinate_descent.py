"""Coordinate descent, for a working set whose Hessian is dear (Friedman and others 2010, §2.3).

It is the inner solver of proximal Newton steps, as in newGLMNET (Yuan, Ho and Lin 2012): a step is
two sweeps on the weighted least-squares model. The steps get Anderson acceleration (Bertrand and
Massias 2021).
"""

import numpy as np

from parity.model.arrays import Array, Index, Mask, is_sparse
from parity.solver.damped_newton import fits_in_memory
from parity.solver.iteration import iterate
from parity.solver.kernels import LOWER
from parity.solver.kernels.descent import sweep
from parity.solver.scaling import Block, Scaled
from parity.solver.working_set import WorkingSet

#: The lambdas of a block. They share each pass over x, and fill the processor's vectors.
_SPAN = 16
#: The sweeps of a step. A second costs less than the new gradient that a step begins with.
_SWEEPS = 2
#: A fit that needs more sweeps than this for one lambda is not going to end.
_MOST_SWEEPS = 20_000


def affordable_sweeps(scaled: Scaled, chosen: Mask, count: int) -> float:
    """How many sweeps at `count` lambdas cost as much as solving with Cholesky factors does.

    Both sides count BLAS operations for one lambda. A factor takes m³/3, though least squares keeps
    it for many lambdas, and the solves with it about 100 m². An entry of x costs a sweep about 20,
    or more where the lambdas are too few to fill a vector.
    """
    problem, m = scaled.problem, np.count_nonzero(chosen)
    if not fits_in_memory(chosen, problem.n):
        return _MOST_SWEEPS
    entries = problem.n * m
    if is_sparse(problem.x):
        entries = (chosen[:, :-1] @ np.diff(problem.x.indptr)).sum() + 20 * m + problem.n
    if problem.family.least_squares:
        direct = m**2 / problem.k * (100 + m / problem.k / 20)
    else:
        direct = m**2 * (100 + m / 3)
    return float(min(direct / (20 * max(4 / count, 1) * entries + 1), _MOST_SWEEPS))


class CoordinateDescent:
    """It gives up once a factor would have been cheaper, and tries again when that has doubled."""

    def __init__(self, scaled: Scaled) -> None:
        self._scaled, self._too_few = scaled, 0.0
        self._set: WorkingSet | None = None

    @np.errstate(all="ignore")
    def solve(self, chosen: Mask, lambdas: Array, known: Block) -> Block:
        sweeps, lambdas = affordable_sweeps(self._scaled, chosen, len(lambdas)), lambdas[:_SPAN]
        if sweeps < min(2 * self._too_few, _MOST_SWEEPS):
            return known[:0]
        if self._set is None or not np.array_equal(chosen, self._set.chosen):
            self._set = WorkingSet(self._scaled, chosen)
        working = self._set
        points = working.guesses(known, lambdas)
        step, most = _Sweeps(working, lambdas, points), int(sweeps / _SWEEPS)
        count, steps = iterate(points, step, working.terms, self._scaled.tolerance, most)
        if steps * _SWEEPS * len(lambdas) > sweeps * count:
            self._too_few = sweeps
        return working.block(lambdas[:count], points[:count])


class _Sweeps:
    """The step for a block. As the kernel wants, its arrays have the lambdas on their last axis,
    and a lambda that has converged idles on."""

    def __init__(self, working: WorkingSet, lambdas: Array, points: Array) -> None:
        scaled, columns = working.scaled, working.columns
        self._working, self._points, self._steps = working, points, 0
        self._intercept = bool(working.chosen[0, -1])
        terms = np.ascontiguousarray(scaled.terms[..., columns])
        terms[LOWER:][:, ~working.chosen[:, columns]] = 0.0
        order = np.tile(np.arange(len(columns) - self._intercept), _SWEEPS)
        penalty = terms, scaled.family.grouped, lambdas * scaled.loss_unit
        self._fixed = *working.design.compressed(), order, *penalty

    def __call__(self, rows: Index, points: Array) -> tuple[Array, Array]:
        working, family = self._working, self._working.family
        before = _lambdas_last(working.table(self._points))
        eta = working.eta(self._points)
        # The weights at a mere guess can be far off, so they are taken again, ever more seldom.
        if self._steps == 0 or (self._steps in (1, 4, 16, 64) and not family.least_squares):
            self._reweigh(eta[:1] if family.least_squares else eta, len(eta))
        self._steps += 1
        residuals = np.ascontiguousarray(family.gradient(eta).transpose(1, 2, 0))
        after, sums = before.copy(), np.ones(eta.shape[2]) @ residuals
        intercept_step = sums / self._totals
        sweep(*self._fixed, *self._model, residuals, sums, after)
        if self._intercept:
            after[:, -1] -= intercept_step + np.einsum("kjb,kjb->kb", after - before, self._offsets)
        images = np.ascontiguousarray(working.picked(after.transpose(2, 0, 1)[rows]))
        return images, np.abs(images - points).max(axis=1)

    def _reweigh(self, eta: Array, count: int) -> None:
        design, family = self._working.design, self._working.family
        # Twice the diagonal of a multinomial Hessian bounds the whole of it.
        weights = _lambdas_last(family.curvature(eta)) * (1 + family.shift_invariant)
        totals, (sums, squares) = weights.sum(axis=1, keepdims=True), design.moments(weights)
        # Centring under the weights frees the columns from the intercept.
        centred, centre = self._intercept or not family.has_intercept, design.centre[:, None]
        means = sums / totals if centred else centre + 0 * sums
        curvatures = squares - means * (2 * sums - means * totals)
        curvatures = np.maximum(curvatures, 1e-12 * squares + 1e-100)
        wide = np.ones(count)
        self._model = weights, totals[:, 0] * wide, means * wide, curvatures * wide
        self._totals, self._offsets = totals[:, 0], means - centre


def _lambdas_last(array: Array) -> Array:
    return array.transpose(1, 2, 0).copy()
