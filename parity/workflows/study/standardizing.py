"""Coefficients under standardize TRUE and FALSE."""

import numpy as np

from parity.data.lambdas import spanning_grid
from parity.model.arrays import Array
from parity.report.study import Plot, Section, Table, Value
from parity.workflows.study.lab import PLOT_TERMS, TABLE_TERMS, Lab, Pair, model_name

_POINTS, _EVERY = 25, 4
_SIDES = ["TRUE", "glmnet", "× sd", "FALSE", "glmnet", "× sd"]
_LESSON = (
    "With standardize, glmnet penalises each coefficient in standard deviations of its column, "
    "then reports it in the original units. So a column with standard deviation s really gets the "
    "weight s in the lasso penalty and s² in ridge; without standardize, every column gets 1. "
    "A dummy that is 1 in a share q of the rows has s = √(q(1 − q)), at most 0.5: standardizing "
    "spares dummies, and rare ones the most."
)


def section(lab: Lab) -> Section:
    tables, plots = [_weights(lab)], []
    names, sd = lab.problem.names, lab.problem.moments.sd
    for alpha in lab.alphas:
        model = model_name(alpha)
        top, *_, bottom = spanning_grid(lab.variant(alpha=alpha, standardize=True))
        grid = np.unique([lab.strength, *np.geomspace(top, bottom, _POINTS)])[::-1]
        fits = {
            on: lab.both(lab.variant(alpha=alpha, standardize=on, lambdas=grid))
            for on in (True, False)
        }
        point = int(np.argmax(grid == lab.strength))
        caption = f"{model} at lambda {lab.strength:g}, by standardize"
        rows = [[names[j], *_sides(fits, point, j, sd)] for j in lab.terms(TABLE_TERMS)]
        tables.append(Table(caption, ["term", *_SIDES], rows))
        along = range(0, len(grid), _EVERY)
        rows = [[f"{grid[i]:.3g}", *_sides(fits, i, lab.lead, sd)] for i in along]
        tables.append(Table(f"{model}: {names[lab.lead]} along lambda", ["lambda", *_SIDES], rows))
        for units, scale in (("original units", np.ones_like(sd)), ("per standard deviation", sd)):
            for on, fit in fits.items():
                series = {
                    names[j]: (fit.ours[:, j] * scale[j], fit.glmnet[:, j] * scale[j])
                    for j in lab.terms(PLOT_TERMS)
                }
                title = f"{model}, standardize={str(on).upper()}, {units}"
                plots.append(Plot(title, "lambda", "coefficient", grid, series))
    return Section("Standardize TRUE and FALSE", _LESSON, tables, plots)


def _sides(fits: dict[bool, Pair], point: int, j: int, sd: Array) -> list[Value]:
    return [
        value for fit in fits.values() for value in (*fit.at(point, j), fit.ours[point, j] * sd[j])
    ]


def _weights(lab: Lab) -> Table:
    problem, rows = lab.problem, list[list[Value]]()
    for j in lab.terms(TABLE_TERMS):
        s, is_dummy = problem.moments.sd[j], np.isin(problem.x[:, j], (0, 1)).all()
        share = f"{problem.moments.mean[j]:.1%}" if is_dummy else None
        rows.append([problem.names[j], share, s, s * s])
    header = ["term", "prevalence", "lasso weight s", "ridge weight s²"]
    return Table("The penalty weight that each column gets with standardize", header, rows)
