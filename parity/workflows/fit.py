"""`parity.fit`: the Python solver, on the user's data."""

from collections.abc import Mapping, Sequence
from typing import Any

from numpy.typing import ArrayLike

from parity.data.design import coded_problem, with_coding
from parity.model.path import CoefPath
from parity.solver.solve import solve


def fit(
    x: Any,
    y: Any = None,
    family: str = "gaussian",
    alpha: float = 1.0,
    lambdas: ArrayLike | None = None,
    standardize: bool = True,
    intercept: bool = True,
    *,
    weights: ArrayLike | None = None,
    offset: ArrayLike | None = None,
    penalty_factor: ArrayLike | Mapping[str, float] | None = None,
    lower_limits: ArrayLike | Mapping[str, float] | None = None,
    upper_limits: ArrayLike | Mapping[str, float] | None = None,
    exclude: Sequence[int | str] = (),
    nlambda: int = 100,
    lambda_min_ratio: float | None = None,
    dfmax: int | None = None,
    pmax: int | None = None,
    standardize_response: bool = False,
    type_multinomial: str = "ungrouped",
    cox_ties: str = "breslow",
    relax: bool = False,
    strata: ArrayLike | None = None,
    levels: Mapping[str, Sequence[Any]] | None = None,
    one_hot: bool = False,
    formula: str | None = None,
    unseen: str = "error",
) -> CoefPath:
    """Minimise glmnet's objective at each lambda, to a relative KKT residual of 1e-9 or better.

    `x` is an array, a SciPy sparse matrix or a DataFrame. The options are glmnet's, in snake case
    and with its defaults; `exclude` counts from zero or names columns. Without `lambdas`, the path
    follows glmnet's own sequence and stops where glmnet would.

    A DataFrame's logical, categorical and text columns are coded as by R's model.matrix, or with a
    dummy for every level if `one_hot`. `levels` gives a column's levels, baseline first. `formula`
    is R's, and may name the response in place of `y`. `unseen` says what `predict` makes of a new
    level: "error", "baseline", "warn" (the baseline, with a warning) or "commonest".
    Penalty factors and limits may be given by name; a factor's name stands for all its dummies.

    Raises `InputError` for bad input, and `SolverError` where no optimum can be certified.
    """
    problem, coding = coded_problem(**locals())
    return with_coding(solve(problem), coding)
