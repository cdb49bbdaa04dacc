"""Changing the units of a predictor, and of the response."""

import numpy as np

from parity.model.arrays import Array
from parity.report.study import Curve, Plot, Section, Table, Value
from parity.workflows.study.lab import SIDES, Lab, Pair, flag_curve, model_name, number

_FACTORS: Array = np.array([1e-3, 0.01, 0.1, 1, 10, 100, 1000])
_TABLED = (0, 3, 6)
_RANGE = f"{_FACTORS[0]:g} to {_FACTORS[-1]:g}"
_OBJECTIVES = {"gaussian": "glmnet's objective", "gaussian()": "the textbook objective"}
_PREDICTOR = (
    "With standardize TRUE, a column's units make no difference. With FALSE, a column of large "
    "numbers escapes the penalty, and one of small numbers is shrunk to nothing."
)
_RESPONSE = (
    "In glmnet, multiplying y and lambda by one factor multiplies every coefficient by it, because "
    "glmnet divides the ridge term by the standard deviation of y. The textbook objective, which "
    "most packages use and which is family = gaussian() in R, agrees only for the lasso: its ridge "
    "needs lambda left alone."
)


def predictor_section(lab: Lab) -> Section:
    name, plots, rows = lab.problem.names[lab.lead], [], []
    for alpha in lab.alphas:
        model = model_name(alpha)
        on, off = curves = [_by_column_factor(lab, alpha, on) for on in (True, False)]
        sentence = (
            f"As {name} is multiplied by {_RANGE}, its {model} coefficient at lambda "
            f"{lab.strength:g}, converted back, {_course(on)} with standardize TRUE and "
            f"{_course(off)} with FALSE."
        )
        labels = "factor on the column", f"coefficient × factor, {lab.units}"
        plots.append(Plot(f"{model}: {name}", sentence, *labels, _FACTORS, curves, falling=False))
        rows += _rows(model, curves)
    caption = f"Coefficient of {name} at lambda {lab.strength:g}, times the factor ({lab.units})"
    table = Table(caption, "model", _columns("column"), rows)
    return Section("A predictor's units", _PREDICTOR, [table], plots)


def _by_column_factor(lab: Lab, alpha: float, on: bool) -> Curve:
    problem, fits = lab.problem, []
    for factor in _FACTORS:
        x = problem.x * np.where(np.arange(problem.p) == lab.lead, factor, 1)
        fits.append(lab.both(lab.variant(x, alpha=alpha, standardize=on, lambdas=[lab.strength])))
    return flag_curve(on, *_sides(fits, lab.lead, _FACTORS))


def response_section(lab: Lab) -> Section:
    name, tables, plots = lab.problem.names[lab.lead], [], []
    for alpha in lab.alphas:
        model, rows = model_name(alpha), []
        for family, objective in _OBJECTIVES.items():
            curves = [_by_response_factor(lab, family, alpha, along) for along in (True, False)]
            rows += _rows(objective, curves)
            if alpha == 1 and family != "gaussian":
                continue  # its curves are the same, and would hide glmnet's
            under = "either objective" if alpha == 1 else objective
            sentence = (
                f"As y is multiplied by {_RANGE} under {under}, the {model} coefficient of {name}, "
                f"converted back, {_course(curves[0])} if lambda is multiplied too and "
                f"{_course(curves[1])} if it is kept at {lab.strength:g}."
            )
            labels = "factor on y", f"coefficient / factor, {lab.units}"
            title = f"{model}, {under}: {name}"
            plots.append(Plot(title, sentence, *labels, _FACTORS, curves, falling=False))
        caption = f"{model} coefficient of {name}, over the factor on y ({lab.units})"
        tables.append(Table(caption, "fit", _columns("y"), rows))
    return Section("The response's scale", _RESPONSE, tables, plots)


def _by_response_factor(lab: Lab, family: str, alpha: float, along: bool) -> Curve:
    problems = (
        lab.variant(None, k, family=family, alpha=alpha, lambdas=[lab.strength * k**along])
        for k in _FACTORS
    )
    sides = _sides([lab.both(problem) for problem in problems], lab.lead, 1 / _FACTORS)
    if along:
        return Curve("lambda multiplied too", "first", *sides)
    return Curve(f"lambda kept at {lab.strength:g}", "second", *sides)


def _sides(fits: list[Pair], j: int, units: Array) -> tuple[Array, Array]:
    ours, theirs = np.transpose([fit.at(0, j) for fit in fits]) * units
    return ours, theirs


def _course(curve: Curve) -> str:
    shown = [number(value) for value in curve.ours]
    return f"goes from {shown[0]} to {shown[-1]}" if len(set(shown)) > 1 else f"stays at {shown[0]}"


def _columns(scaled: str) -> list[tuple[str, str]]:
    return [(f"{scaled} × {_FACTORS[i]:g}", side) for i in _TABLED for side in SIDES]


def _rows(fit: str, curves: list[Curve]) -> list[list[Value]]:
    return [
        [f"{fit}, {c.label}", *(side[i] for i in _TABLED for side in (c.ours, c.glmnet))]
        for c in curves
    ]
