"""Why a penalty of 0, looked up on glmnet's path, is not least squares."""

import numpy as np

from parity.candidates.answer import CandidateError
from parity.model.arrays import Array
from parity.model.problem import INTERCEPT, Problem
from parity.model.queries import Queries
from parity.report.study import Colour, Curve, Plot, Section, Table, Value
from parity.solver.solve import solve
from parity.workflows.study.lab import SIDES, TABLE_TERMS, Lab, model_name, number

_LESSON = (
    "At penalty 0, ridge and lasso ought to equal least squares. But coef(fit, s=0), which "
    "tidymodels calls, looks 0 up on a path that ends above it, and silently returns the last "
    "point. That clamping is one part of the gap. The other is glmnet's default convergence."
)
_NOT_UNIQUE = " These columns have no unique least-squares fit, so some gap can always remain."
_GAPS = (
    "lambda at which the path ends",
    "gap when 0 is looked up",
    "gap when refitted, default convergence",
    "gap when refitted, tight convergence",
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
    columns = [("", "least squares"), *((m, f"penalty {value:g}") for m in models for value in s)]
    terms = [0, *(j + 1 for j in lab.terms(TABLE_TERMS))]

    def table(caption: str, fits: list[Array]) -> Table:
        names = (INTERCEPT, *problem.names)
        rows: list[list[Value]] = [[names[j], *(fit[j] for fit in (ols, *fits))] for j in terms]
        return Table(f"{caption} ({lab.units})", "term", columns, rows)

    tables = [
        table("Default glmnet's coefficients, looked up on its path", looked_up),
        table("The Python solver's coefficients, at the optimum for each penalty", exact),
        Table(
            "The largest gap between a slope at penalty 0 and least squares",
            "",
            [(model, side) for model in models for side in SIDES],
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
    on_path = solve(problem).interpolate(s), _by_default(lab, problem, s)[1]
    ways: list[tuple[str, Colour, tuple[Array, Array]]] = [
        ("looked up on the path", "first", on_path),
        ("refitted", "second", (refits.ours[::-1], refits.glmnet[::-1])),
    ]
    looked_up, refitted = (
        Curve(name, colour, *(np.array([_gap(c, ols) for c in side]) for side in sides))
        for name, colour, sides in ways
    )
    model, gap = model_name(problem.options.alpha), looked_up.glmnet[0]
    gap = gap if np.isfinite(gap) else looked_up.ours[0]
    sentence = (
        f"The {model} path ends at lambda {number(last)}, so every smaller penalty is looked up "
        f"there and leaves a slope {number(gap)} from least squares; a refit at a thousandth of "
        f"that lambda leaves {number(refitted.ours[0])}."
    )
    y_label, marker = "largest gap from least squares", (last, "the path ends")
    curves = [looked_up, refitted]
    return Plot(model, sentence, "penalty asked for", y_label, s, curves, log=True, marker=marker)
