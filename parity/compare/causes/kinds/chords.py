"""Whether each point of an answer lies between two fits of the true path, on an unknown grid.

    β = t·β(a) + (1 − t)·β(b)

A coarse search over pairs gives a and b, and Gauss–Newton steps in their logarithms refine them.
"""

import numpy as np
from numpy.typing import NDArray

from parity.compare.causes.candidate_fit import CandidateFit
from parity.compare.causes.refit import refit
from parity.compare.distance import coefficient_units
from parity.compare.solution import Solution
from parity.model.arrays import Array

#: a, b and t.
PARAMETERS = 3
#: Where a and b are looked for, as logarithms of their ratio to lambda.
_OFFSETS = np.geomspace(0.02, 4, 12)
_MOST_POINTS, _STEPS, _NUDGE = 16, 14, 1e-5
#: The share of the worst point's difference that the coarse search may leave.
_PROMISING = 0.2


def interpolation(fit: CandidateFit) -> tuple[Solution, NDArray[np.intp]] | None:
    """The nearest such answer and the points that it moves, if it is promising."""
    answer, best = fit.answer, fit.optimum
    target = _flat(fit, answer)
    gaps = np.linalg.norm(target - _flat(fit, best), axis=1)
    points = np.flatnonzero((gaps > fit.tolerance / 10) & (answer.lambdas > 0))
    if not 0 < len(points) <= _MOST_POINTS:
        return None
    worst = points[[gaps[points].argmax()]]
    if _search(fit, worst, target[worst])[1][0] > _PROMISING * gaps[worst[0]]:
        return None
    ends = _refined(fit, _search(fit, points, target[points])[0], target[points])
    fits = refit(fit.problem, np.exp(ends).ravel())
    above, below = _flat(fit, fits).reshape(2, len(points), -1)
    t = _chord(above, below, target[points])[0][:, None]
    above, below = fits.table().reshape(2, len(points), -1)
    table = best.table()
    table[points] = t * above + (1 - t) * below
    table = table.reshape(*best.intercepts.shape, -1)
    return Solution(best.lambdas, table[..., 0], table[..., 1:]), points


def _flat(fit: CandidateFit, solution: Solution) -> Array:
    return (solution.coefs * coefficient_units(fit.problem)).reshape(len(solution), -1)


def _at(fit: CandidateFit, logs: Array) -> Array:
    return _flat(fit, refit(fit.problem, np.exp(logs).ravel())).reshape(*logs.shape, -1)


def _chord(above: Array, below: Array, target: Array) -> tuple[Array, Array]:
    """The best t, and what it leaves. Coefficients are on the last axis."""
    along, rest = above - below, target - below
    t = np.clip(np.nan_to_num((along * rest).sum(axis=-1) / np.square(along).sum(axis=-1)), 0, 1)
    return t, rest - t[..., None] * along


def _search(fit: CandidateFit, points: NDArray[np.intp], target: Array) -> tuple[Array, Array]:
    """log a and log b, (2, points), and the distance from each target to its chord."""
    logs = np.log(fit.answer.lambdas[points])[:, None] + [[_OFFSETS], [-_OFFSETS]]
    above, below = _at(fit, logs)
    left = _chord(above[:, :, None], below[:, None], target[:, None, None])[1]
    distances = np.linalg.norm(left, axis=-1).reshape(len(points), -1)
    rows, (i, j) = np.arange(len(points)), np.divmod(distances.argmin(axis=1), len(_OFFSETS))
    return np.array([logs[0, rows, i], logs[1, rows, j]]), distances.min(axis=1)


def _refined(fit: CandidateFit, ends: Array, target: Array) -> Array:
    """A step that does not help is taken back and halved."""
    best, least = ends, np.full(len(target), np.inf)
    for _ in range(_STEPS):
        (above, below), (up, down) = _at(fit, np.array([ends, ends + _NUDGE]))
        left = _chord(above, below, target)[1]
        size = np.linalg.norm(left, axis=1)
        better = size < least
        best, least = np.where(better, ends, best), np.minimum(size, least)
        if least.max() < fit.tolerance / 10:
            break
        moved = (_chord(up, below, target)[1], _chord(above, down, target)[1])
        slopes = (np.stack(moved, axis=2) - left[..., None]) / _NUDGE
        step = (np.linalg.pinv(slopes, rcond=1e-6) @ left[..., None])[..., 0].T
        step /= np.maximum(2 * np.abs(step).max(axis=0), 1)
        ends = np.where(better, ends - step, (best + ends) / 2)
    return best
