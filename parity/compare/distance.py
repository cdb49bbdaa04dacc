"""Differences between two solutions, free of units."""

import numpy as np

from parity.compare.result import Distance, storable
from parity.compare.solution import Solution
from parity.model.arrays import Array, Mask
from parity.model.certificate import intercept_rounding
from parity.model.columns import column
from parity.model.error_bound import FLAT
from parity.model.problem import Problem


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


def distance(problem: Problem, ours: Solution, optimum: Solution) -> Distance:
    """How far some points are from the optimum at worst, or from the nearest one of several."""
    table = differences(problem, ours, optimum).reshape(len(ours), problem.k, -1)
    largest, slopes = table[..., 0].max(), table[..., 1:].max(axis=(1, 2))
    for i in np.argsort(-slopes):
        if slopes[i] <= largest:
            break
        pair = ours[i : i + 1], optimum[i : i + 1]
        flat = np.isfinite(slopes[i]) and _may_be_flat(problem, *pair).any()
        largest = max(largest, min(slopes[i], _visible(problem, *pair) if flat else np.inf))
    with np.errstate(all="ignore"):
        predictions = prediction_differences(problem, ours, optimum).max()
    return Distance(storable(largest), storable(predictions))


def equivalent(problem: Problem, ours: Solution, theirs: Solution, tolerance: float) -> bool:
    """Whether two solutions at one lambda differ only in a direction that the objective is flat in.

    Small KKT residuals and like predictions are not enough: an ill-conditioned problem with one
    optimum has those too. What is left after the flat part is removed must be within tolerance.
    """
    penalty, family, strength = problem.penalty, problem.family, theirs.lambdas[0]
    flat = _may_be_flat(problem, ours, theirs)
    if not flat.any() or prediction_differences(problem, ours, theirs)[0] > tolerance:
        return False
    used = (ours.coefs[0] != 0) | (theirs.coefs[0] != 0)
    units = coefficient_units(problem)
    slack = tolerance * np.sum(used * penalty.l1 / units / np.reshape(family.penalty_unit, (-1, 1)))
    costs = penalty.per_lambda(family, np.concatenate([ours.coefs, theirs.coefs]))
    if strength > 0 and abs(costs[0] - costs[1]) > slack:
        return False
    return _visible(problem, ours, theirs) <= tolerance


def _may_be_flat(problem: Problem, ours: Solution, theirs: Solution) -> Mask:
    """The coefficients in use at one lambda that no ridge term holds, (K, p)."""
    penalty, used = problem.penalty, (ours.coefs[0] != 0) | (theirs.coefs[0] != 0)
    return used & (theirs.lambdas[0] * penalty.l2 == 0) & (penalty.lower < penalty.upper)


def _visible(problem: Problem, ours: Solution, theirs: Solution) -> float:
    """The largest difference in a slope at one lambda, less the moves that the loss cannot see."""
    flat = _may_be_flat(problem, ours, theirs)
    change = (ours.coefs[0] - theirs.coefs[0]) * problem.spread
    # The group penalty is curved along a shift across the classes, which the loss cannot see.
    curved = problem.family.grouped * theirs.lambdas[0] * problem.penalty.l1 > 0
    visible = _visible_directions(problem, flat, curved)
    change[flat] = visible @ (visible.T @ change[flat])
    return float(np.max(np.abs(change) / problem.spread * coefficient_units(problem)))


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
    return basis[:, sizes > FLAT]
