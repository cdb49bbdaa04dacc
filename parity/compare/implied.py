"""What a candidate should have answered, given its own coefficients.

This is the standard for its df, deviance, predictions and interpolation wherever glmnet has other
coefficients, or none. Relaxed fits and CV scores, which need further fits, are the solver's.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from parity.candidates.answer import Answer, CandidateError
from parity.candidates.hosts import InProcess
from parity.compare.solution import Solution
from parity.model.arrays import Array
from parity.model.path import CoefPath
from parity.model.problem import Problem
from parity.model.queries import Queries
from parity.solver.cv.result import DEFAULT_GAMMA
from parity.solver.cv.run import cross_validate
from parity.solver.solve import solve


def implied(problem: Problem, queries: Queries, own: Solution) -> Answer:
    """Raises CandidateError if the solver finds no answer to hold the candidate to."""
    problem = problem.with_options()  # its classes become codes, as a candidate's are

    def fit(*_: Any, **__: Any) -> CoefPath:
        return _path(problem, queries, own)

    def cv(*_: Any, **__: Any) -> Any:
        assert queries.cv
        return cross_validate(problem, queries.cv, np.array(DEFAULT_GAMMA))

    vars(fit)["cv"] = cv
    try:
        return InProcess(fit).answer(problem, queries)
    except CandidateError as error:
        raise CandidateError(f"its further quantities cannot be confirmed: {error}") from None


def dev_ratios(problem: Problem, points: Solution) -> Array:
    """The share of the null deviance that each point explains."""
    return 1 - problem.family.loss(problem.eta(points.intercepts, points.coefs)) / null_loss(
        problem
    )


def null_loss(problem: Problem) -> float:
    null = _null_fit(problem)
    return problem.family.loss(problem.eta(*problem.stack(null.intercepts, null.coefs))).item()


def _null_fit(problem: Problem) -> CoefPath:
    zero = np.zeros(problem.p)
    options = replace(problem.options, lambdas=np.ones(1), relax=False)
    penalty = replace(problem.penalty, lower=zero, upper=zero)
    return solve(replace(problem, options=options, penalty=penalty))


def _path(problem: Problem, queries: Queries, own: Solution) -> CoefPath:
    options = problem.options
    intercepts, coefs = problem.unstack(own.intercepts, own.coefs)
    return replace(
        # Only these two read more of a path than is set here: its refits and its first knot.
        solve(problem) if options.relax or queries.s is not None else _null_fit(problem),
        lambdas=own.lambdas if options.lambdas is None else options.lambdas[: len(own)],
        intercepts=intercepts,
        coefs=coefs,
        dev_ratio=dev_ratios(problem, own),
        df=own.coefs.any(axis=1).sum(axis=1),
    )
