"""Lambda grids that suit a problem.

Recordings are keyed by the bits of a problem, so every value is rounded far more coarsely than
machines differ.
"""

from collections.abc import Iterable

import numpy as np

from parity.errors import InputError
from parity.model.arrays import Array, Mask
from parity.model.problem import Problem

GRID_SIZE = 8


def spanning_grid(problem: Problem) -> Array:
    """A geometric grid from just above λmax to where every column is nearly unpenalised.

    The last λ puts the most heavily penalised column at 1e-4 (0.01 if n ≤ p) of the penalty that
    would hold it at zero or halve it, whatever the columns' units.
    """
    family, penalty, spread = problem.family, problem.penalty, problem.spread
    pull, penalised = _null_pull(problem), _penalised(problem)
    unit = np.asarray(family.penalty_unit)
    curvature = np.mean(unit**2 * family.residual_unit / family.eta_unit)
    top = _lambda_max(problem, pull)
    pressure = penalty.l1 / spread / np.max((pull / spread)[penalised])
    pressure += penalty.l2 / spread**2 / curvature
    bottom = (1e-4 if problem.n > problem.p else 0.01) / pressure[penalised].max()
    return _rounded(1.1 * top * (bottom / (1.1 * top)) ** np.linspace(0, 1, GRID_SIZE))


def fractions_of_max(problem: Problem, fractions: Iterable[float]) -> Array:
    top = _lambda_max(problem, _null_pull(problem))
    return _rounded(top * fraction for fraction in fractions)


def _lambda_max(problem: Problem, pull: Array) -> float:
    """max |gⱼ| / (vⱼ sⱼ max(α, 0.001)), as glmnet has it where every column is penalised."""
    penalty, alpha = problem.penalty, problem.options.alpha
    s = problem.moments.sd if problem.options.standardize else np.ones(problem.p)
    penalised = _penalised(problem)
    ridge = penalty.l2[penalised] * problem.family.ridge_scale / s[penalised]
    vs = penalty.l1[penalised] + ridge  # v s α + v s (1 − α)
    top = float(np.max(pull[penalised] / vs, initial=0)) / max(alpha, 0.001)
    if not 0 < top < np.inf:
        raise InputError("no penalised column is correlated with the response; give lambdas")
    return top


def _penalised(problem: Problem) -> Mask:
    penalty = problem.penalty
    return (penalty.l1 + penalty.l2 > 0) & (penalty.lower < penalty.upper)


def _null_pull(problem: Problem) -> Array:
    """|gⱼ|: the size of each column's gradient with only the intercept fitted, (p,)."""
    family = problem.family
    offset = problem.options.offset
    eta = np.zeros((1, problem.k, problem.n)) + (0 if offset is None else offset.T)
    if problem.intercept and family.least_squares:
        eta += family.starting_intercept()[:, None]
    elif problem.intercept:
        eta = _with_intercept(problem, eta)
    gradient = problem.centred_transposed_times(family.gradient(eta))[0]
    gradient *= np.reshape(family.penalty_unit, (-1, 1))
    return np.linalg.norm(gradient, ord=2 if family.grouped else np.inf, axis=0)


def _with_intercept(problem: Problem, eta: Array) -> Array:
    """eta plus the best intercept, by Newton's method with differences for the curvature."""
    family, k = problem.family, problem.k
    nudge = 1e-4 * np.broadcast_to(family.eta_unit, k)
    nudges = np.vstack([np.zeros(k), np.diag(nudge)])[..., None]
    lengths = 0.25 ** np.arange(12)[:, None, None]
    with np.errstate(all="ignore"):
        for _ in range(100):
            slopes = family.gradient(eta + nudges).sum(axis=2)
            if (np.abs(slopes[0]) <= 1e-7 * family.residual_unit).all():
                break
            hessian = (slopes[1:] - slopes[0]) / nudge[:, None]
            step = np.linalg.lstsq(hessian, slopes[0], rcond=1e-8)[0]
            trials = eta - lengths * step[:, None]
            eta = trials[[np.nanargmin(family.loss(trials))]]
    return eta


def _rounded(values: Iterable[float]) -> Array:
    # Rounding twice keeps a value such as 0.1235, which round data can give, off the boundary.
    return np.array([float(f"{float(f'{value:.6g}'):.3g}") for value in values])
