"""Fitted paths as tables and plots, laid out as glmnet's are."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from parity.model.arrays import Array
from parity.model.options import choice

if TYPE_CHECKING:
    from parity.model.path import CoefPath
    from parity.solver.cv.result import CrossValidation

_MEASURES = {
    "mse": "Mean-Squared Error",
    "mae": "Mean Absolute Error",
    "class": "Misclassification Error",
    "auc": "AUC",
    "C": "C-index",
}
_DEVIANCES = {
    "gaussian": "Mean-squared Error",
    "mgaussian": "Mean-squared Error",
    "binomial": "Binomial Deviance",
    "poisson": "Poisson Deviance",
    "multinomial": "Multinomial Deviance",
    "cox": "Partial Likelihood Deviance",
}


def named(path: CoefPath, table: Array, lambdas: Array | None) -> Any:
    """`table` is (p + 1, [K]), with a first axis for the `lambdas` if they are given."""
    import pandas as pd

    family, axes = path.family, {}
    if lambdas is not None:
        axes["lambda"], table = lambdas.tolist(), np.moveaxis(table, 0, 1)
    if family.outputs:
        axes["class" if family.classes else "response"] = list(family.classes or family.outputs)
    rows = slice(0 if family.has_intercept else 1, None)
    terms, table = pd.Index(["(Intercept)", *path.names][rows], name="term"), table[rows]
    if not axes:
        return pd.Series(table, terms, name="estimate")
    columns = pd.MultiIndex.from_product(list(axes.values()), names=list(axes))
    flat = columns if len(axes) > 1 else columns.get_level_values(0)
    return pd.DataFrame(table.reshape(len(terms), -1), terms, flat)


def path_table(path: CoefPath) -> str:
    columns = {"": range(1, len(path.df) + 1), "Df": path.df, "%Dev": _percent(path.dev_ratio)}
    if path.relaxed:
        columns["%Dev R"] = _percent(path.relaxed.dev_ratio)
    return _table(columns | {"Lambda": _aligned(path.lambdas)})


def cv_table(cv: CrossValidation) -> str:
    chosen = cv.relaxed or cv
    at = [int(np.argmax(cv.lambdas == s)) for s in (chosen.lambda_min, chosen.lambda_1se)]
    columns: dict[str, Any] = {"": ["min", "1se"]}
    cvm, cvsd = cv.cvm[at], cv.cvsd[at]
    if relaxed := cv.relaxed:
        rows = np.searchsorted(relaxed.gamma, [relaxed.gamma_min, relaxed.gamma_1se])
        columns["Gamma"] = [f"{gamma:.2f}" for gamma in relaxed.gamma[rows]]
        cvm, cvsd = relaxed.cvm[rows, at], relaxed.cvsd[rows, at]
    columns |= {"Lambda": _aligned(cv.lambdas[at]), "Index": [i + 1 for i in at]}
    columns |= {"Measure": _aligned(cvm), "SE": _aligned(cvsd), "Nonzero": cv.fit.df[at]}
    return f"Measure: {_measure(cv)}\n\n{_table(columns)}"


def plot_path(path: CoefPath, xvar: str, ax: Any) -> Any:
    """With several outputs there is a plot for each, and `ax` is as many axes."""
    import matplotlib.pyplot as plt

    coefs, outputs = np.atleast_3d(path.coefs), path.family.outputs
    if ax is None:
        ax = plt.subplots(coefs.shape[2], figsize=(6.4, 1.8 + 3 * coefs.shape[2]), layout="tight")[
            1
        ]
    places = {
        "lambda": (_minus_log(path.lambdas), "−Log(λ)"),
        "norm": (np.abs(coefs).sum(axis=(1, 2)), "L1 Norm"),
        "dev": (path.dev_ratio, "Fraction Deviance Explained"),
    }
    x, title = places[choice("xvar", xvar, list(places))]
    for k, axes in enumerate(np.ravel(ax)):
        for j in np.flatnonzero(coefs[:, :, k].any(axis=0)):
            axes.plot(x, coefs[:, j, k], label=path.names[j].replace("$", r"\$"))
        output = f": {outputs[k]}".replace("$", r"\$") if outputs else ""
        axes.set(xlabel=title, ylabel=f"Coefficients{output}")
        _count_above(axes, x, np.count_nonzero(coefs[:, :, k], axis=1))
    return ax


def plot_cv(cv: CrossValidation, ax: Any) -> Any:
    import matplotlib.pyplot as plt

    ax = ax or plt.subplots(layout="tight")[1]
    x, chosen = _minus_log(cv.lambdas), cv.relaxed or cv
    if cv.relaxed:
        for gamma, cvm in zip(cv.relaxed.gamma, cv.relaxed.cvm, strict=True):
            ax.plot(x, cvm, label=f"γ = {gamma:g}")
        ax.legend()
    else:
        ax.errorbar(x, cv.cvm, cv.cvsd, fmt=".", color="red", ecolor="darkgrey", capsize=2)
    for place in _minus_log(np.array([chosen.lambda_min, chosen.lambda_1se])):
        ax.axvline(place, color="black", linestyle=":")
    ax.set(xlabel="−Log(λ)", ylabel=_measure(cv))
    _count_above(ax, x, cv.fit.df)
    return ax


def _minus_log(lambdas: Array) -> Array:
    return -np.log(np.where(lambdas > 0, lambdas, np.nan))


def _count_above(ax: Any, x: Array, counts: Any) -> None:
    """The number of nonzero coefficients, along the top."""
    if len(shown := np.flatnonzero(np.isfinite(x))):
        places = np.linspace(x[shown].min(), x[shown].max(), 8)
        nearest = np.unique(shown[np.abs(x[shown, None] - places).argmin(axis=0)])
        ax.secondary_xaxis("top").set_xticks(x[nearest], list(map(str, counts[nearest])))


def _measure(cv: CrossValidation) -> str:
    deviance = _DEVIANCES.get(str(cv.fit.family.spec), "GLM Deviance")
    return _MEASURES.get(cv.type_measure, deviance)


def _percent(ratios: Array) -> list[str]:
    return [f"{100 * ratio:.2f}" for ratio in np.round(ratios, 4) + 0.0]


def _aligned(values: Array) -> list[str]:
    """Four significant digits, with the decimal points in line."""
    smallest = np.abs(values[values != 0]).min(initial=1e3)
    decimals = 3 - int(np.floor(np.log10(smallest)))
    return [f"{float(f'{v:.4g}'):.{decimals}f}" if decimals < 10 else f"{v:.3e}" for v in values]


def _table(columns: dict[str, Sequence[Any] | Any]) -> str:
    cells = [[name, *map(str, values)] for name, values in columns.items()]
    widths = [max(map(len, column)) for column in cells]
    rows = zip(*cells, strict=True)
    return "\n".join(
        " ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) for row in rows
    )
