"""Differences between two solutions, free of units."""

import numpy as np

from parity.compare.solution import Solution
from parity.model.arrays import Array, Mask
from parity.model.certificate import intercept_rounding
from parity.model.columns import column
from parity.model.problem import Problem

# A direction that x shrinks by this much has a curvature below double precision.
_FLAT = 1e-8


def coefficient_units(problem: Problem) -> Array:
    """sd(xⱼ) over the response scale, (K or 1, p).

    A constant column counts by its size instead, or any coefficient on it would pass.
    """
    size = np.where(problem.moments.constant, problem.spread, problem.moments.sd)
    return size / np.reshape(problem.family.eta_unit, (-1, 1))


def differences(problem: Problem, ours: Solution, theirs: Solution) -> Array:
    """(L, K·(p+1)), in the order of `terms`: |Δβⱼ|·sd(xⱼ), and for the intercept |Δη| at the mean
    of x, both over the response scale. What overflows is Inf."""
    family = problem.family
    with np.errstate(over="ignore", invalid="ignore"):
        slopes, level = ours.coefs - theirs.coefs, ours.intercepts - theirs.intercepts
        if family.has_intercept:
            level = family.identified((level + slopes @ problem.moments.mean)[..., None])[..., 0]
        level = np.abs(level) / family.eta_unit
        level = np.maximum(level - intercept_rounding(problem, theirs.intercepts, theirs.coefs), 0)
        table = Solution(ours.lambdas, level, np.abs(slopes) * coefficient_units(problem)).table()
    return np.where(np.isnan(table), np.inf, table)


def prediction_differences(problem: Problem, ours: Solution, theirs: Solution) -> Array:
    """The weighted root mean square of Δη over the response scale, (L,)."""
    family, slopes = problem.family, ours.coefs - theirs.coefs
    level = ours.intercepts - theirs.intercepts + slopes @ problem.centre
    change = family.identified(problem.centred_times(slopes) + level[..., None])
    return (np.sqrt(np.square(change) @ family.w) / family.eta_unit).max(axis=1)


def equivalent(problem: Problem, ours: Solution, theirs: Solution, tolerance: float) -> bool:
    """Whether two solutions at one lambda differ only in a direction that the objective is flat in.

    Small KKT residuals and like predictions are not enough: an ill-conditioned problem with one
    optimum has those too. What is left after the flat part is removed must be within tolerance.
    """
    penalty, family, strength = problem.penalty, problem.family, theirs.lambdas[0]
    used = (ours.coefs[0] != 0) | (theirs.coefs[0] != 0)
    flat = used & (strength * penalty.l2 == 0) & (penalty.lower < penalty.upper)
    if not flat.any() or prediction_differences(problem, ours, theirs)[0] > tolerance:
        return False
    units = coefficient_units(problem)
    slack = tolerance * np.sum(used * penalty.l1 / units / np.reshape(family.penalty_unit, (-1, 1)))
    costs = penalty.per_lambda(family, np.concatenate([ours.coefs, theirs.coefs]))
    if strength > 0 and abs(costs[0] - costs[1]) > slack:
        return False
    change = (ours.coefs[0] - theirs.coefs[0]) * problem.spread
    # The group penalty is curved along a shift across the classes, which the loss cannot see.
    visible = _visible_directions(problem, flat, family.grouped * strength * penalty.l1 > 0)
    change[flat] = visible @ (visible.T @ change[flat])
    return bool(np.max(np.abs(change) / problem.spread * units) <= tolerance)


def dependent(problem: Problem, columns: Mask) -> bool:
    """Whether some move in these columns' coefficients, (p,), leaves the loss as it is."""
    if not columns.any():
        return False
    return _visible_directions(problem, columns[None], columns).shape[1] < columns.sum()


def _visible_directions(problem: Problem, flat: Mask, curved: Mask) -> Array:
    """An orthonormal basis, (m, rank), of the moves in m coefficients that change the loss."""
    outputs, columns = np.nonzero(flat)
    effects = np.zeros((len(columns), problem.k, problem.n))
    for i, (k, j) in enumerate(zip(outputs.tolist(), columns.tolist(), strict=True)):
        effects[i, k] = (column(problem.x, j) - problem.centre[j]) / problem.spread[j]
    free = ~curved[columns]
    effects[free] = problem.family.identified(effects[free])
    effects *= np.sqrt(problem.family.w)
    basis, sizes, _ = np.linalg.svd(effects.reshape(len(columns), -1), full_matrices=False)
    return basis[:, sizes > _FLAT]
