"""Limits, excluded columns and intercept=False, which hold exactly, whatever the units."""

import numpy as np

from parity.compare.comparison import Comparison, Difference
from parity.compare.result import Worst
from parity.compare.solution import Solution, terms
from parity.model.penalty import left_out
from parity.model.problem import Problem

#: A limit that is scaled and scaled back can move by this share of itself.
_ROUND_OFF = 1e-12


def violations(problem: Problem, ours: Solution) -> list[Difference]:
    """The first constraint that these points break, if any."""
    options = problem.options
    excluded, _ = left_out(options, problem.moments)
    lower = -np.inf if options.lower_limits is None else options.lower_limits * (1 + _ROUND_OFF)
    upper = np.inf if options.upper_limits is None else options.upper_limits * (1 + _ROUND_OFF)
    coefs = np.where(excluded, 0, np.clip(ours.coefs, lower, upper))
    given = ours.table()
    # glmnet's family objects leave 1e-17 in place of no intercept.
    free = np.abs(ours.intercepts) <= 1e-15 * np.minimum(problem.family.eta_unit, 1)
    allowed = Solution(ours.lambdas, ours.intercepts * (free | options.intercept), coefs).table()
    for point, term in np.argwhere(given != allowed)[:1].tolist():
        column = term % (problem.p + 1) - 1
        rule = "the column is excluded" if excluded[column] else "that is beyond its limit"
        name, value = terms(problem)[term], given[point, term].item()
        worst = Worst(name, ours.lambdas[point].item(), value, allowed[point, term].item(), True)
        message = f"{name} is {value:.9g}, but {'intercept=False' if column < 0 else rule}"
        return [Difference("constraints", 1.0, worst, message)]
    return []


def has_no_exact_zero(c: Comparison) -> bool:
    """Whether the lasso sets several coefficients to zero, and the candidate not one of them."""
    penalty = c.problem.penalty
    zero = (c.theirs.coefs[: c.shared] == 0) & (penalty.l1 > 0) & (penalty.lower < penalty.upper)
    return bool(zero.sum() > 1 and c.ours.coefs[: c.shared][zero].all())
