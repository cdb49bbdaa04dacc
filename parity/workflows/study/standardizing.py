"""Coefficients under standardize TRUE and FALSE."""

import numpy as np

from parity.data.lambdas import spanning_grid
from parity.model.arrays import Array
from parity.model.problem import Problem
from parity.report.study import Plot, Section, Table, Value
from parity.workflows.study.lab import (
    PLOT_TERMS,
    SIDES,
    TABLE_TERMS,
    Lab,
    Pair,
    flag,
    flag_curve,
    model_name,
    number,
)

_POINTS, _EVERY = 31, 5
_COLUMNS = [(flag(on), name) for on in (True, False) for name in (*SIDES, "per std. dev.")]
_LESSON = (
    "With standardize TRUE, glmnet penalises each coefficient in standard deviations of its "
    "column; with FALSE, in the column's own units. A 0/1 dummy has a standard deviation of at "
    "most 0.5, and a rare one has less. So standardizing spares dummies, and rare ones the most."
)
_ALIKE = " Here every standard deviation is already about 1, so the two nearly coincide."


def section(lab: Lab) -> Section:
    tables, plots, more = [_weights(lab)], [], []
    names, sd, pair = lab.problem.names, lab.problem.moments.sd, _contrasting(lab)
    for alpha in lab.alphas:
        model = model_name(alpha)
        variants = {on: lab.variant(alpha=alpha, standardize=on) for on in (True, False)}
        span = np.concatenate([spanning_grid(problem) for problem in variants.values()])
        grid = np.unique([lab.strength, *np.geomspace(span.max(), span.min(), _POINTS)])[::-1]
        fits = {on: lab.both(one.with_options(lambdas=grid)) for on, one in variants.items()}
        point = int(np.argmax(grid == lab.strength))
        caption = f"{model} coefficients at lambda {lab.strength:g} ({lab.units})"
        rows = [[names[j], *_sides(fits, point, j, sd)] for j in lab.terms(TABLE_TERMS)]
        tables.append(Table(caption, "term", _COLUMNS, rows))
        along = range(0, len(grid), _EVERY)
        rows = [[f"{grid[i]:.3g}", *_sides(fits, i, lab.lead, sd)] for i in along]
        caption = f"{model} coefficient of {names[lab.lead]} along lambda ({lab.units})"
        tables.append(Table(caption, "lambda", _COLUMNS, rows))
        plots += [_plot(lab, model, grid, fits, point, j) for j in pair]
        more += [
            _plot(lab, model, grid, fits, point, j) for j in lab.terms(PLOT_TERMS) if j not in pair
        ]
    lesson = _LESSON + _ALIKE * bool(np.allclose(sd, 1, atol=0.05))
    return Section("Standardize TRUE and FALSE", lesson, tables, plots, more)


def _share(problem: Problem, j: int) -> float | None:
    """For a column of two values, as a dummy is even when normalised, the share of the higher."""
    values = problem.x[:, j]
    high = values == values.max()
    if high.all() or np.ptp(values[~high]):
        return None
    return float(np.average(high, weights=problem.family.w))


def _contrasting(lab: Lab) -> list[int]:
    """A rare dummy and a common one; or else the columns of least and most spread.

    Of columns that are nearly as extreme, the one with the largest effect is taken.
    """
    problem, terms = lab.problem, lab.by_effect[:PLOT_TERMS]
    spread = {j: np.sqrt(q * (1 - q)) for j in terms if (q := _share(problem, j))}
    if not spread or min(spread.values()) > 0.8 * max(spread.values()):
        spread = {j: problem.moments.sd[j] for j in terms if not problem.moments.constant[j]}
    least = (j for j, s in spread.items() if s <= 1.1 * min(spread.values()))
    most = (j for j, s in spread.items() if s >= 0.9 * max(spread.values()))
    first = next(least, lab.lead)
    return [first, *[j for j in most if j != first][:1]]


def _plot(lab: Lab, model: str, grid: Array, fits: dict[bool, Pair], point: int, j: int) -> Plot:
    name, share = lab.problem.names[j], _share(lab.problem, j)
    kind = f"standard deviation {number(lab.problem.moments.sd[j])}"
    kind = kind if share is None else f"a dummy for {share:.1%} of the rows"
    on, off = (number(fit.ours[point, j]) for fit in fits.values())
    sentence = (
        f"At lambda {lab.strength:g}, the {model} coefficient of {name} ({kind}) is {on} with "
        f"standardize TRUE and {off} with FALSE."
    )
    curves = [flag_curve(on, fit.ours[:, j], fit.glmnet[:, j]) for on, fit in fits.items()]
    y_label, marker = f"coefficient, {lab.units}", (lab.strength, "")
    return Plot(f"{model}: {name}", sentence, "lambda", y_label, grid, curves, marker=marker)


def _sides(fits: dict[bool, Pair], point: int, j: int, sd: Array) -> list[Value]:
    return [
        value for fit in fits.values() for value in (*fit.at(point, j), fit.ours[point, j] * sd[j])
    ]


def _weights(lab: Lab) -> Table:
    problem, rows = lab.problem, list[list[Value]]()
    for j in lab.terms(TABLE_TERMS):
        s, share = problem.moments.sd[j], _share(problem, j)
        rows.append([problem.names[j], None if share is None else f"{share:.1%}", s, s * s])
    columns = [
        ("dummy is on in", "share of rows"),
        ("weight with standardize TRUE", "lasso: std. dev."),
        ("weight with standardize TRUE", "ridge: variance"),
    ]
    caption = "Each column's weight in the penalty, which is 1 with standardize FALSE"
    return Table(caption, "term", columns, rows)
