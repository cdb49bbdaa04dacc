"""Differences in everything but the coefficients: lambdas, df, predictions, CV scores."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from parity.candidates.answer import Answer, CandidateError
from parity.candidates.convention import PREDICTED_ROWS, RELAXED
from parity.compare.distance import differences, prediction_differences
from parity.compare.result import Worst, storable
from parity.compare.solution import Solution
from parity.model.arrays import Array, Mask
from parity.model.problem import Problem
from parity.solver.cv.result import DEFAULT_GAMMA, choose

_PMIN = 1e-9  # glmnet.control()$pmin
_TIED_CLASSES = 1e-9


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
    #: Everything that each side returned.
    our_answer: Answer
    their_answer: Answer
    #: True where the candidate may be loose, so that its CV scores are its own.
    loose: bool = False


@dataclass(frozen=True)
class Quantity:
    #: The difference free of units, for each entry or for each item of the first axis.
    measure: Callable[[Paired, Array, Array], Array]
    #: True where the first axis is the fit's lambdas.
    by_lambda: bool = False
    #: True where it comes from further fits, and so does not follow from the coefficients.
    refitted: bool = False


def relative(_: Paired | None, ours: Array, theirs: Array) -> Array:
    size = np.maximum(np.abs(ours), np.abs(theirs))
    return np.abs(ours - theirs) / np.where(size > 0, size, 1)


def _dev_ratio(paired: Paired, ours: Array, theirs: Array) -> Array:
    """glmnet's deviance clips probabilities, so an outlier's lambdas are left uncompared."""
    problem, diffs = paired.problem, np.abs(ours - theirs)
    if "class" in problem.family.measures and diffs.max() > _PMIN:
        eta = problem.eta(paired.theirs.intercepts, paired.theirs.coefs)
        observed, fitted = problem.family.observed_and_fitted(eta)
        diffs[((fitted < _PMIN) & (observed * problem.family.w > 0)).any(axis=(1, 2))] = 0
    return diffs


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


def _class(paired: Paired, ours: Array, theirs: Array) -> Array:
    """Rounding decides between equally likely classes, as at lambda max in balanced data."""
    problem = paired.problem
    eta = problem.eta(paired.theirs.intercepts, paired.theirs.coefs)
    fitted = problem.family.observed_and_fitted(eta)[1][..., :PREDICTED_ROWS]
    tied = fitted >= fitted.max(axis=1, keepdims=True) - _TIED_CLASSES
    named = ours[:, None] == np.arange(fitted.shape[1])[:, None]
    return (ours != theirs) * 1.0 * ~((tied & named).any(axis=1) & (tied.sum(axis=1) > 1))


def _relaxed_table(paired: Paired, ours: Array, theirs: Array) -> Array:
    """With no penalty, nothing fixes a shift of a column's coefficients across the classes."""
    family = paired.problem.family
    if family.outputs:
        ours = theirs + family.identified((ours - theirs).transpose(0, 2, 1)).transpose(0, 2, 1)
    return _coefficient_table(paired, ours, theirs)


def _standard_error(scores: str, paired: Paired, ours: Array, theirs: Array) -> Array:
    """Relative to the score, since a standard error can be 0.

    What a loose fit is allowed would then pass any standard error of thousands of rows.
    """
    size = np.maximum(np.abs(paired.their_answer.arrays[scores]) / 1000**paired.loose, theirs)
    return np.abs(ours - theirs) / size


def _chosen(prefix: str, name: str, paired: Paired, ours: Array, theirs: Array) -> Array:
    """Rounding decides between tied scores. So glmnet's choice may differ where its own scores,
    with near ties counted as ties, lead to the candidate's. A loose fit may go by its own."""
    arrays = paired.their_answer.arrays
    # The answer does not name its measure, but glmnet's own choice shows which way is better.
    at = np.abs(arrays["cv_lambdas"] - arrays["lambda_min"]).argmin()
    sign = 1 if arrays["cvm"][at] == arrays["cvm"].min() else -1
    choices: list[Array | float] = [theirs]
    for scores in (arrays, paired.our_answer.arrays) if paired.loose else (arrays,):
        cvm, cvsd = np.atleast_2d(scores[f"{prefix}cvm"], scores[f"{prefix}cvsd"])
        row, column = choose(sign * cvm, cvsd)[name.endswith("1se")]
        choices.append(DEFAULT_GAMMA[row] if name[0] == "g" else scores["cv_lambdas"][column])
    return np.min([relative(None, ours, np.array(choice)) for choice in choices], axis=0)


def _coefficient_table(paired: Paired, ours: Array, theirs: Array) -> Array:
    problem = paired.problem
    a, b = (Solution(np.zeros(len(t)), *problem.stack(t[:, 0], t[:, 1:])) for t in (ours, theirs))
    if not paired.unique:
        return prediction_differences(problem, a, b)
    table = differences(problem, a, b).reshape(len(ours), problem.k, -1)
    return problem.unstack(table[..., 0], table)[1]


QUANTITIES = {
    "dev_ratio": Quantity(_dev_ratio, by_lambda=True),
    "df": Quantity(_df, by_lambda=True),
    "link": Quantity(_link, by_lambda=True),
    "response": Quantity(_response, by_lambda=True),
    "class": Quantity(_class, by_lambda=True),
    "interpolated": Quantity(_coefficient_table),
    "cv_lambdas": Quantity(relative),
    **{name: Quantity(_relaxed_table, by_lambda=True, refitted=True) for name in RELAXED},
    **{f"{prefix}cvm": Quantity(relative, refitted=True) for prefix in ("", "relaxed_")},
    **{
        f"{prefix}cvsd": Quantity(partial(_standard_error, f"{prefix}cvm"), refitted=True)
        for prefix in ("", "relaxed_")
    },
    **{
        prefix + name: Quantity(partial(_chosen, prefix, name))
        for prefix, axis in (("", "lambda"), ("relaxed_", "lambda"), ("relaxed_", "gamma"))
        for name in (f"{axis}_min", f"{axis}_1se")
    },
}


def compare(paired: Paired) -> Iterator[tuple[float, Worst]]:
    """The largest difference in each quantity that both sides gave."""
    ours, theirs = paired.our_answer, paired.their_answer
    for name, quantity in QUANTITIES.items():
        if ours.failure and name in theirs.arrays and name not in ours.arrays:
            raise CandidateError(f"it gave no {name}, and reported a failure: {ours.failure}")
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
        given, standard = (storable(side[where].flat[0]) for side in (a, b))
        yield float(diffs[where]), Worst(name, at, given, standard)
