"""intercept: it is penalised, left out, or not converted back."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from parity.compare.causes.candidate_fit import CandidateFit
from parity.compare.causes.interface import (
    COMMON,
    FITTED,
    RARE,
    Cause,
    Change,
    Form,
    Hypothesis,
    Recast,
    Trial,
)
from parity.compare.solution import Solution
from parity.model.arrays import is_sparse
from parity.model.columns import Moments
from parity.model.penalty import left_out, penalty_factors
from parity.model.problem import INTERCEPT, Problem


def _form(name: str, text: str, fix: str, cost: float = COMMON, trust: str = "") -> Form:
    return Form(f"intercept/{name}", text, fix, cost, trust, at_intercept=name != "constant-column")


_SLOPES = "glmnet, for the intercept: your slopes go with glmnet's intercept, and not with yours"
PENALISED = _form(
    "penalised",
    "Your fit penalises the intercept, and glmnet does not",
    "leave the intercept out of the penalty",
)
PENALISED_CENTRED = _form(
    "penalised-centred",
    "Your fit penalises the intercept of the centred columns, and glmnet does not",
    PENALISED.fix,
    2.0,
)
PENALISED_CONVERTED = replace(PENALISED_CENTRED, key="intercept/penalised-converted", cost=RARE)
OMITTED = _form(
    "omitted",
    "Your fit has no intercept, and glmnet's has one",
    "fit an intercept that is not penalised",
)
CENTRED = _form(
    "centred",
    "Your intercept is that of centred columns",
    "subtract each slope times its column's weighted mean from the intercept",
    trust=_SLOPES,
)
ZERO = _form(
    "zero", "Your fit has an intercept, but returns 0 for it", "return the intercept", trust=_SLOPES
)
OTHER = _form(
    "other",
    "Your slopes are reproduced, but your intercept is not",
    "hold the slopes, and take the intercept at which the loss is least",
    FITTED,
    _SLOPES,
)
CONSTANT = _form(
    "constant-column",
    "Your fit uses a constant column, which glmnet leaves at 0 without a warning",
    "drop the constant column, and let glmnet fit the intercept",
    trust="yours: it is the optimum with all your columns, and glmnet has left one out",
)


def changes(fit: CandidateFit) -> Iterator[Change]:
    problem, answer = fit.problem, fit.answer
    if (problem.moments.constant & fit.used).any():
        for penalised in (True, False):
            yield Recast(
                CONSTANT, "intercept", partial(_with_constants, penalised=penalised), r=None
            )
    if not problem.intercept:
        return
    if not fit.has_intercepts or not answer.intercepts.any():
        yield Recast(
            OMITTED, "intercept", lambda given: given.with_options(intercept=False), _without
        )
    slope = problem.family.gradient(problem.eta(answer.intercepts, answer.coefs)).sum(axis=2)
    if np.abs(slope / problem.family.residual_unit).max() < fit.tolerance and not fit.hints.slack:
        return
    yield Recast(
        PENALISED, "intercept", partial(_with_ones, centred=False), partial(_as_column, back=False)
    )
    if not is_sparse(problem.x):
        centred, r = partial(_with_ones, centred=True), {"centre": problem.moments.mean}
        yield Recast(PENALISED_CENTRED, "intercept", centred, partial(_as_column, back=False), r)
        if fit.has_intercepts:
            yield Recast(
                PENALISED_CONVERTED, "intercept", centred, partial(_as_column, back=True), None
            )


def amendments(fit: CandidateFit, trial: Trial) -> Iterator[Hypothesis]:
    h = trial.hypothesis
    problem, answer, slack, mean = h.problem, h.answer, h.slack, h.problem.moments.mean
    if trial.level <= max(fit.tolerance, 3 * trial.slopes) or not problem.intercept:
        return
    unchecked = replace(slack, intercepts=slack.intercepts + np.inf)
    if not answer.intercepts.any():
        yield h.adding(ZERO, slack=unchecked, r=None)
        return
    moved = replace(answer, intercepts=answer.intercepts - answer.coefs @ mean)
    room = replace(slack, intercepts=slack.intercepts + slack.coefs @ np.abs(mean))
    yield h.adding(CENTRED, answer=moved, slack=room, r=h.calling(centre=mean))
    if trial.slopes <= min(fit.tolerance, 1e-3 * trial.level):
        yield h.adding(OTHER, slack=unchecked, r=None)


def _without(_: Problem, answer: Solution) -> Solution:
    return replace(answer, intercepts=np.zeros_like(answer.intercepts))


def _with_constants(problem: Problem, penalised: bool) -> Problem:
    freed = problem.moments.constant & ~left_out(problem.options, problem.moments)[0]
    penalty, options = problem.penalty, problem.options
    lower, upper = np.where(freed, -np.inf, penalty.lower), np.where(freed, np.inf, penalty.upper)
    if not penalised:
        options = replace(
            options,
            penalty_factor=np.where(
                freed, 0.0, penalty_factors(options, problem.family, problem.moments)
            ),
        )
    return replace(problem, options=options, penalty=replace(penalty, lower=lower, upper=upper))


def _with_ones(problem: Problem, centred: bool) -> Problem:
    """The intercept as a last column, named INTERCEPT, which can be penalised like any other."""
    x, ones, columns = problem.x, np.ones((problem.n, 1)), problem.moments
    if is_sparse(x):
        from scipy.sparse import hstack

        x = hstack([x, type(x)(ones)], format="csc")
    else:
        x = np.hstack([x - columns.mean if centred else x, ones])
    factors = np.append(penalty_factors(problem.options, problem.family, columns), 1.0)
    penalty = problem.penalty
    return Problem(
        x,
        (*problem.names, INTERCEPT),
        replace(problem.options, intercept=False, penalty_factor=factors, exclude=()),
        problem.family,
        Moments(
            np.append(columns.mean * (not centred), 1.0),
            np.append(columns.sd, 0.0),
            np.append(columns.constant, True),
        ),
        replace(
            penalty, lower=np.append(penalty.lower, -np.inf), upper=np.append(penalty.upper, np.inf)
        ),
    )


def _as_column(problem: Problem, answer: Solution, back: bool) -> Solution:
    """`back` says that the intercept was converted back from that of centred columns."""
    level = answer.intercepts + answer.coefs @ problem.moments.mean * back
    coefs = np.concatenate([answer.coefs, level[..., None]], axis=2)
    return Solution(answer.lambdas, np.zeros_like(level), coefs)


CAUSE = Cause(
    (PENALISED, PENALISED_CENTRED, PENALISED_CONVERTED, OMITTED, CENTRED, ZERO, OTHER, CONSTANT),
    changes=changes,
    amendments=amendments,
)
