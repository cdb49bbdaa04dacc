"""Changing the units of a predictor, and of the response."""

from itertools import product

import numpy as np

from parity.model.arrays import Array
from parity.report.study import Plot, Section, Table, Value
from parity.workflows.study.lab import Lab, Pair, model_name

_FACTORS: Array = np.array([1e-3, 0.01, 0.1, 1, 10, 100, 1000])
_TABLED = (0, 3, 6)
_COLUMNS = [name for i in _TABLED for name in (f"× {_FACTORS[i]:g}", "glmnet")]
_OBJECTIVES = {"gaussian": "glmnet's", "gaussian()": "textbook"}


def predictor_section(lab: Lab) -> Section:
    problem, j = lab.problem, lab.lead
    curves = {}
    for alpha, on in product(lab.alphas, (True, False)):
        options = {"alpha": alpha, "standardize": on, "lambdas": [lab.strength]}
        units = (np.where(np.arange(problem.p) == j, factor, 1) for factor in _FACTORS)
        fits = [lab.both(lab.variant(problem.x * unit, **options)) for unit in units]  # type: ignore[arg-type]
        curves[f"{model_name(alpha)}, {str(on).upper()}"] = _curve(fits, j, _FACTORS)
    lesson = (
        f"Here {problem.names[j]} is multiplied by a factor, and its coefficient is converted back "
        "to the first units. With standardize nothing happens. Without it, large units escape the "
        "penalty and small ones are crushed by it."
    )
    caption = f"{problem.names[j]} at lambda {lab.strength:g}, in its first units"
    table = Table(caption, ["model, standardize", *_COLUMNS], _rows(curves))
    plot = Plot(caption, "factor on the column", "coefficient", _FACTORS, curves)
    return Section("A predictor's units", lesson, [table], [plot])


def response_section(lab: Lab) -> Section:
    name, tables, plots = lab.problem.names[lab.lead], [], []
    for alpha in lab.alphas:
        curves = {}
        for family, along in product(_OBJECTIVES, (True, False)):
            fits = [
                lab.both(
                    lab.variant(
                        None, k, family=family, alpha=alpha, lambdas=[lab.strength * k**along]
                    )
                )
                for k in _FACTORS
            ]
            label = f"{_OBJECTIVES[family]}, λ {'scaled' if along else 'fixed'}"
            curves[label] = _curve(fits, lab.lead, 1 / _FACTORS)
        caption = f"{model_name(alpha)}: {name} over the factor on y, from lambda {lab.strength:g}"
        tables.append(Table(caption, ["objective", *_COLUMNS], _rows(curves)))
        plots.append(Plot(caption, "factor on y", "coefficient / factor", _FACTORS, curves))
    lesson = (
        'glmnet\'s "gaussian" divides the ridge term by the standard deviation of y. So '
        "multiplying y and lambda by one factor multiplies every coefficient by it, for any alpha. "
        "The textbook objective, gaussian() in R, does that only for the lasso; its ridge needs "
        "lambda left alone. The two objectives are the same for the lasso."
    )
    return Section("The response's scale", lesson, tables, plots)


def _curve(fits: list[Pair], j: int, units: Array) -> tuple[Array, Array]:
    ours, theirs = np.transpose([fit.at(0, j) for fit in fits]) * units
    return ours, theirs


def _rows(curves: dict[str, tuple[Array, Array]]) -> list[list[Value]]:
    return [[name, *(side[i] for i in _TABLED for side in pair)] for name, pair in curves.items()]
