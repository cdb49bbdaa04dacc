"""Why a penalty of 0, looked up on glmnet's path, is not least squares."""

import numpy as np

from parity.candidates.answer import CandidateError
from parity.model.arrays import Array
from parity.model.problem import INTERCEPT, Problem
from parity.model.queries import Queries
from parity.report.study import Plot, Section, Table, Value
from parity.solver.solve import solve
from parity.workflows.study.lab import TABLE_TERMS, Lab, model_name

_LESSON = (
    "At penalty 0, ridge and lasso ought to equal least squares (OLS). But coef(fit, s=0), which "
    "tidymodels calls, looks 0 up on a path that ends above it, and silently returns the last "
    "point. That clamping is one part of the gap. The other is glmnet's default convergence."
)
_NOT_UNIQUE = " These columns have no unique OLS fit, so some of the gap can remain at any setting."
_GAPS = (
    "the path's last lambda",
    "looked up at 0, so clamped",
    "refitted at 0, default convergence",
    "refitted at 0, tight",
)


def section(lab: Lab) -> Section:
    problem, s = lab.problem, np.array(lab.penalties)
    ols = solve(lab.variant(lambdas=[0.0])).coef(0.0)
    looked_up, exact, gaps, plots = [], [], [], []
    for alpha in lab.alphas:
        on_path, at_zero = lab.variant(alpha=alpha), lab.variant(alpha=alpha, lambdas=[0.0])
        ours, refits = solve(on_path), lab.both(at_zero)
        last, theirs = _by_default(lab, on_path, s)
        looked_up += list(theirs)
        exact += list(ours.coef(s))
        loose = _by_default(lab, at_zero, s[:1])[1][0]
        gaps.append(
            [ours.lambdas[-1], _gap(ours.interpolate(0.0), ols), None, _gap(refits.ours[0], ols)]
        )
        gaps.append([last, *(_gap(fit, ols) for fit in (theirs[0], loose, refits.glmnet[0]))])
        plots.append(_plot(lab, on_path, ours.lambdas[-1], ols))
    models = [model_name(alpha) for alpha in lab.alphas]
    header = ["term", "OLS", *(f"{model} {value:g}" for model in models for value in s)]
    terms = [0, *(j + 1 for j in lab.terms(TABLE_TERMS))]

    def rows(columns: list[Array]) -> list[list[Value]]:
        return [[(INTERCEPT, *problem.names)[j], *(c[j] for c in (ols, *columns))] for j in terms]

    tables = [
        Table("glmnet, at its default convergence, looked up on its path", header, rows(looked_up)),
        Table("The Python solver: the optimum at each penalty", header, rows(exact)),
        Table(
            "The largest difference from OLS in a slope",
            ["", *(name for model in models for name in (model, "glmnet"))],
            [[name, *(column[i] for column in gaps)] for i, name in enumerate(_GAPS)],
        ),
    ]
    unique = np.linalg.matrix_rank((problem.x - problem.centre) / problem.spread) == problem.p
    return Section(
        "Penalty 0 and least squares", _LESSON + _NOT_UNIQUE * (not unique), tables, plots
    )


def _by_default(lab: Lab, problem: Problem, s: Array) -> tuple[float, Array]:
    """Default glmnet's last lambda and its coef(fit, s=s), (S, p + 1); NaN where it fails."""
    try:
        answer = lab.default.answer(problem, Queries(s=s))
        if answer.failure is None:
            return answer.lambdas[-1], answer.arrays["interpolated"]
    except CandidateError:
        pass
    return np.nan, np.full((len(s), problem.p + 1), np.nan)


def _gap(coefs: Array, ols: Array) -> float:
    p = len(ols) - 1
    return float(np.abs(coefs[-p:] - ols[1:]).max())


def _plot(lab: Lab, problem: Problem, last: float, ols: Array) -> Plot:
    s = last * np.geomspace(1e-3, 1e2, 21)
    refits = lab.both(problem.with_options(lambdas=s))
    sides = {
        "looked up": (solve(problem).interpolate(s), _by_default(lab, problem, s)[1]),
        "refitted": (refits.ours[::-1], refits.glmnet[::-1]),
    }
    series = {
        name: (np.array([_gap(c, ols) for c in ours]), np.array([_gap(c, ols) for c in theirs]))
        for name, (ours, theirs) in sides.items()
    }
    title = f"{model_name(problem.options.alpha)}: the path ends at lambda {last:.4g}"
    return Plot(title, "penalty asked for", "largest difference from OLS", s, series)
