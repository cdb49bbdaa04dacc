"""Differences in everything but the coefficients: lambdas, df, predictions, CV scores."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from parity.candidates.answer import Answer, CandidateError
from parity.compare.distance import differences, prediction_differences
from parity.compare.result import Worst, storable
from parity.compare.solution import Solution
from parity.model.arrays import Array, Mask
from parity.model.problem import Problem


@dataclass(frozen=True, eq=False)
class Paired:
    """Both sides, cut to the lambdas that both have."""

    problem: Problem
    ours: Solution
    theirs: Solution
    #: Where the coefficients agree, so that what follows from them should agree too.
    agreeing: Mask
    #: False where the two sides are different optima of one problem.
    unique: bool


@dataclass(frozen=True)
class Quantity:
    #: The difference free of units, for each entry or for each item of the first axis.
    measure: Callable[[Paired, Array, Array], Array]
    #: True where the first axis is the fit's lambdas.
    by_lambda: bool = False


def relative(_: Paired | None, ours: Array, theirs: Array) -> Array:
    size = np.maximum(np.abs(ours), np.abs(theirs))
    return np.abs(ours - theirs) / np.where(size > 0, size, 1)


def _absolute(_: Paired, ours: Array, theirs: Array) -> Array:
    return np.abs(ours - theirs)


def _df(paired: Paired, ours: Array, theirs: Array) -> Array:
    """glmnet counts rounding dust as nonzero, so each side may also be true to its own support."""
    counts = [side.coefs.any(axis=1).sum(axis=1) for side in (paired.ours, paired.theirs)]
    return np.minimum(np.abs(ours - theirs), np.abs((ours - counts[0]) - (theirs - counts[1])))


def _link(paired: Paired, ours: Array, theirs: Array) -> Array:
    change, problem = ours - theirs, paired.problem
    if problem.family.outputs:  # (L, rows, K)
        change = problem.family.identified(change.transpose(0, 2, 1)).transpose(0, 2, 1)
    return np.abs(change) / problem.family.eta_unit


def _response(paired: Paired, ours: Array, theirs: Array) -> Array:
    family = paired.problem.family
    return np.abs(ours - theirs) / np.maximum(
        family.eta_unit, np.abs(theirs) * (family.eta_unit == 1)
    )


def _coefficient_table(paired: Paired, ours: Array, theirs: Array) -> Array:
    problem = paired.problem
    a, b = (Solution(np.zeros(len(t)), *problem.stack(t[:, 0], t[:, 1:])) for t in (ours, theirs))
    if not paired.unique:
        return prediction_differences(problem, a, b)
    table = differences(problem, a, b).reshape(len(ours), problem.k, -1)
    return problem.unstack(table[..., 0], table)[1]


QUANTITIES = {
    "dev_ratio": Quantity(_absolute, by_lambda=True),
    "df": Quantity(_df, by_lambda=True),
    "link": Quantity(_link, by_lambda=True),
    "response": Quantity(_response, by_lambda=True),
    "class": Quantity(_absolute, by_lambda=True),
    "interpolated": Quantity(_coefficient_table),
    "cv_lambdas": Quantity(relative),
    "cvm": Quantity(relative),
    "cvsd": Quantity(relative),
    "lambda_min": Quantity(relative),
    "lambda_1se": Quantity(relative),
}


def compare(paired: Paired, ours: Answer, theirs: Answer) -> Iterator[tuple[float, Worst]]:
    """The largest difference in each quantity that both sides gave."""
    for name, quantity in QUANTITIES.items():
        if name not in ours.arrays or name not in theirs.arrays:
            continue
        a, b = np.atleast_1d(ours.arrays[name], theirs.arrays[name])
        if quantity.by_lambda:
            a, b = a[: len(paired.ours)], b[: len(paired.ours)]
        elif a.ndim == b.ndim == 1 and len(a) != len(b):
            yield 1.0, Worst(f"length of {name}", None, len(a), len(b))
            continue
        if a.shape != b.shape:
            raise CandidateError(f"{name} has shape {a.shape}; expected {b.shape}")
        if (np.isfinite(b) & ~np.isfinite(a)).any():
            raise CandidateError(f"{name} has NaN or Inf")
        with np.errstate(all="ignore"):
            diffs = np.where(np.isnan(found := quantity.measure(paired, a, b)), np.inf, found)
        if diffs.shape == a.shape:
            diffs[(a == b) | np.isnan(a) & np.isnan(b)] = 0
        if quantity.by_lambda:
            diffs[~paired.agreeing] = 0
        where = np.unravel_index(diffs.argmax(), diffs.shape)
        at = float(paired.theirs.lambdas[where[0]]) if quantity.by_lambda else None
        values = (storable(side[where].flat[0]) for side in (a, b))
        yield float(diffs[where]), Worst(name, at, *values)
