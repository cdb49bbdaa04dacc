"""The data of a study, and fits to it by both sides."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from parity.candidates.answer import CandidateError
from parity.candidates.hosts import NO_QUERIES, Host, InProcess
from parity.compare.comparison import Judgement, compare
from parity.compare.standard import Standard
from parity.compare.verdict import DEFAULT_TOLERANCE, judge
from parity.data.lambdas import fractions_of_max
from parity.errors import SolverError
from parity.model.arrays import Array
from parity.model.problem import Problem
from parity.oracle.source import Oracle
from parity.report.study import Curve
from parity.solver.solve import solve
from parity.workflows import builtin

#: Tables and plots show this many terms at most: those with the largest effect.
TABLE_TERMS, PLOT_TERMS = 25, 10
#: Whose numbers a pair of columns holds.
SIDES = ("Python", "glmnet")


@dataclass(frozen=True, eq=False)
class Pair:
    """Slopes at each lambda, (L, p). glmnet's are NaN where it gave none."""

    ours: Array
    glmnet: Array

    def at(self, point: int, column: int, unit: float = 1.0) -> list[float]:
        return [float(side[point, column] * unit) for side in (self.ours, self.glmnet)]


class Lab:
    def __init__(
        self,
        problem: Problem,
        alphas: list[float],
        lambdas: list[float],
        oracle: Oracle,
        default: Host,
        units: str,
    ) -> None:
        """`default` is glmnet at its default convergence. `units` are the coefficients'."""
        self.units = units
        self.problem, self.alphas, self.default = problem, alphas, default
        self._oracle = oracle
        self.judgements: list[Judgement] = []
        lasso = self.variant(alpha=1.0, standardize=True)
        #: The penalties of the look-up table. The first positive one is where the others look.
        tenth = fractions_of_max(lasso, [0.1])[0]
        usual = 10.0 ** round(np.log10(tenth))
        self.penalties = sorted({0.0, *(lambdas or [usual, 10 * usual])})
        self.strength = next((value for value in self.penalties if value > 0), usual)
        effects = solve(lasso.with_options(alpha=0.5, lambdas=[tenth / 10])).coefs[0]
        order = np.argsort(-np.abs(effects) * problem.moments.sd, kind="stable")
        self.by_effect: list[int] = order.tolist()
        #: The column with the largest effect, which the one-term tables follow.
        self.lead = self.by_effect[0]

    def terms(self, count: int) -> list[int]:
        return sorted(self.by_effect[:count])

    def variant(self, x: Array | None = None, y_factor: float = 1.0, **options: Any) -> Problem:
        """The study's problem with other columns, a multiple of its response, or other options."""
        base = self.problem
        given = base.options.changed() | options
        if base.options.offset is not None:
            given["offset"] = base.options.offset * y_factor
        return Problem.build(base.x if x is None else x, base.y * y_factor, base.names, **given)

    def both(self, problem: Problem) -> Pair:
        """Fit with the solver and with tightly converged glmnet, and keep the verdict."""
        try:
            answer = InProcess(builtin.fit).answer(problem)
        except CandidateError as error:
            raise SolverError(str(error)) from None
        reference = self._oracle.reference(problem, NO_QUERIES)
        comparison = compare(Standard.of(problem, reference, DEFAULT_TOLERANCE), answer)
        self.judgements.append(judge(comparison))
        theirs = np.full_like(answer.coefs, np.nan)
        theirs[: comparison.shared] = comparison.theirs.coefs[: comparison.shared, 0]
        return Pair(answer.coefs, theirs)


def model_name(alpha: float) -> str:
    return {0.0: "ridge", 1.0: "lasso"}.get(alpha, f"elastic net (alpha {alpha:g})")


def flag(on: bool) -> str:
    return f"standardize {str(on).upper()}"


def flag_curve(on: bool, ours: Array, glmnet: Array) -> Curve:
    return Curve(flag(on), "standardized" if on else "unstandardized", ours, glmnet)


def number(value: float) -> str:
    """Three digits, for a sentence."""
    return f"{float(f'{value:.3g}') + 0.0:g}"
