"""df and dev-ratio: the path's summaries are defined otherwise than glmnet's."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from parity.compare.causes.interface import COMMON, RARE, Cause, Form, Recomputed
from parity.compare.comparison import Comparison
from parity.model.arrays import Array
from parity.model.problem import Problem

_COUNT = "count the columns that have a nonzero slope at that lambda, in any class"
_RATIO = (
    "return 1 − deviance / null deviance, both weighted, where the null model has the offset, and "
    "an intercept only if the fit has one"
)


def _df(name: str, text: str, cost: float = COMMON) -> Form:
    return Form(f"df/{name}", f"Your df {text}: {{detail}}", _COUNT, cost)


def _ratio(name: str, text: str, cost: float = COMMON) -> Form:
    return Form(f"dev-ratio/{name}", f"Your dev_ratio {text}: {{detail}}", _RATIO, cost)


INTERCEPT = _df("intercept", "counts the intercept", 1.0)
EVER = _df("ever", "counts the columns that have been nonzero at any lambda so far", 1.0)
EVERY_CLASS = _df("every-class", "counts a column once for each class", 1.0)
BUSIEST = _df("busiest-class", "is that of the class with the most columns")
ALL = _df("all", "counts every column, zero or not")

PERCENT = _ratio("percent", "is a percentage")
UNEXPLAINED = _ratio("unexplained", "is the share of the deviance that is left, not explained")
SQUARES = _ratio("r-squared", "is an R² of squared errors, and not of deviances")
PENALTY = _ratio("penalty", "counts the penalty as deviance", RARE)
UNWEIGHTED = _ratio("unweighted", "leaves out the weights")
NO_OFFSET = _ratio("null-offset", "has a null model without the offset")
NULL_INTERCEPT = _ratio("null-intercept", "has a null model whose intercept is not as in the fit")
ABOUT_THE_MEAN = _ratio(
    "about-the-mean",
    "divides the deviance that is explained by that about the mean, though there is no intercept",
)
FIRST = _ratio("first-fit", "takes the first fit of the path for the null model")


def _counts(c: Comparison) -> Iterator[Recomputed]:
    if (given := c.answer.arrays.get("df")) is None or given.shape != c.ours.lambdas.shape:
        return
    nonzero = c.ours.coefs != 0
    used = nonzero.any(axis=1)
    for form, values in (
        (INTERCEPT, used.sum(axis=1) + 1),
        (EVER, np.logical_or.accumulate(used).sum(axis=1)),
        (EVERY_CLASS, nonzero.sum(axis=(1, 2))),
        (BUSIEST, nonzero.sum(axis=2).max(axis=1)),
        (ALL, np.full(len(used), c.problem.p)),
    ):
        yield Recomputed.of(form, "df", given, used.sum(axis=1), values)


def _ratios(c: Comparison) -> Iterator[Recomputed]:
    given = c.answer.arrays.get("dev_ratio")
    if given is None or given.shape != c.ours.lambdas.shape:
        return
    from parity.compare.implied import dev_ratios, null_loss

    problem, points = c.problem, c.ours
    options, family = problem.options, problem.family
    own, eta = dev_ratios(problem, points), problem.eta(points.intercepts, points.coefs)
    loss = family.loss(eta)
    penalty = points.lambdas * problem.penalty.per_lambda(family, points.coefs)
    ways = {PERCENT: 100 * own, UNEXPLAINED: 1 - own, FIRST: 1 - loss / loss[0]}
    ways[PENALTY] = own - penalty / null_loss(problem)
    if options.weights is not None:
        ways[UNWEIGHTED] = dev_ratios(problem.with_options(weights=None), points)
    if options.offset is not None:
        ways[NO_OFFSET] = 1 - loss / null_loss(problem.with_options(offset=None))
    if family.has_intercept:
        other = replace(problem, options=replace(options, intercept=not options.intercept))
        ways[NULL_INTERCEPT] = 1 - loss / null_loss(other)
        if not options.intercept:
            ways[ABOUT_THE_MEAN] = own * null_loss(problem) / null_loss(other)
    if family.has_intercept and not family.least_squares:
        ways[SQUARES] = _r_squared(problem, eta)
    for form, values in ways.items():
        # A fit that ignores an option leaves it out of its deviance too, which is no further fault.
        independent = form not in (UNWEIGHTED, NO_OFFSET, NULL_INTERCEPT, FIRST)
        yield replace(Recomputed.of(form, "dev_ratio", given, own, values), independent=independent)


def _r_squared(problem: Problem, eta: Array) -> Array:
    w, (observed, fitted) = problem.family.w, problem.family.observed_and_fitted(eta)
    total = np.square(observed - (observed @ w)[:, None]).sum(axis=0) @ w
    return 1 - np.square(observed - fitted).sum(axis=1) @ w / total


_TRUST = "your coefficients, and glmnet's definition if you want its numbers"
DF = Cause((INTERCEPT, EVER, EVERY_CLASS, BUSIEST, ALL), _TRUST, quantities={"df": _counts})
DEV_RATIO = Cause(
    (
        PERCENT,
        UNEXPLAINED,
        SQUARES,
        PENALTY,
        UNWEIGHTED,
        NO_OFFSET,
        NULL_INTERCEPT,
        ABOUT_THE_MEAN,
        FIRST,
    ),
    _TRUST,
    quantities={"dev_ratio": _ratios},
)
