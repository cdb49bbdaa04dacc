"""A candidate's answer, with what is known of how precise it is."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from parity.compare.causes.refit import refit
from parity.compare.distance import differences
from parity.compare.solution import Solution
from parity.model.arrays import Array, Mask
from parity.model.problem import Problem


@dataclass(frozen=True, eq=False)
class Recoded:
    """Pasted coefficients in the coding that their names show, which is not the table's."""

    #: For each factor's columns of x, the level that has no dummy, or None if every level has one.
    baselines: dict[tuple[int, ...], int | None]
    answer: Solution
    slack: Solution


@dataclass(frozen=True, eq=False)
class Hints:
    """What is known of pasted coefficients besides their values."""

    #: How far rounding may have moved each number; Inf for an intercept or a lambda not given.
    slack: Solution | None = None
    #: By how much a lambda that is taken as exact may have been rounded, as a share of itself.
    lambda_rounding: float = 0.0
    #: The columns of x that are each factor's dummies.
    factors: tuple[tuple[int, ...], ...] | None = None
    recoded: Recoded | None = None
    #: The package that the user says made them.
    package: str | None = None
    #: What they call the intercept, which may tell packages of like conventions apart.
    intercept_name: str = ""
    #: R's path at its default convergence, or None where it fails.
    glmnet: Callable[[Problem], Solution | None] | None = None


@dataclass(frozen=True, eq=False)
class CandidateFit:
    problem: Problem
    answer: Solution
    tolerance: float
    hints: Hints = Hints()
    #: Whether the candidate warned that it had not converged.
    warned: bool = False
    #: glmnet's lambdas, which the answer's own may not be.
    expected: Array | None = None
    #: R code for the problem's columns, in terms of the table's own.
    x: str = "x"

    @cached_property
    def slack(self) -> Solution:
        own = self.answer
        exact = Solution(0 * own.lambdas, np.zeros_like(own.intercepts), np.zeros_like(own.coefs))
        return self.hints.slack or exact

    @cached_property
    def optimum(self) -> Solution:
        return refit(self.problem, self.answer.lambdas)

    @cached_property
    def distance(self) -> float:
        return float(differences(self.problem, self.answer, self.optimum).max())

    @cached_property
    def used(self) -> Mask:
        """(p,): the columns with a nonzero coefficient anywhere in the answer."""
        return np.count_nonzero(self.answer.coefs, axis=(0, 1)) > 0

    @property
    def has_intercepts(self) -> bool:
        return bool(np.isfinite(self.slack.intercepts).all())

    @property
    def has_lambdas(self) -> bool:
        return bool(np.isfinite(self.slack.lambdas).all())

    @property
    def work(self) -> int:
        """Roughly the multiplications in one refit, by which the search is budgeted."""
        problem = self.problem
        dense = problem.x.size * min(problem.n, problem.p * problem.k) * problem.k
        return int(dense * (1 if problem.family.least_squares else 3 * len(self.answer)))

    def slack_of(self, restate: Callable[[Solution], Solution], slack: Solution) -> Solution:
        """`slack` after a restatement that scales or moves the numbers."""
        missing = np.isinf(slack.intercepts)
        moved = restate(replace(slack, intercepts=np.where(missing, 0, slack.intercepts)))
        intercepts, coefs = np.abs(moved.intercepts), np.abs(moved.coefs)
        if missing.any() and coefs.shape != slack.coefs.shape:  # the intercept became a column
            coefs[..., -1] = np.inf
        elif missing.any():
            intercepts = slack.intercepts
        return Solution(slack.lambdas, intercepts, coefs)
