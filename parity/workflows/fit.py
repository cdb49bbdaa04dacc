"""`parity.fit`: the Python solver, on the user's data."""

from collections.abc import Sequence
from typing import Any

from numpy.typing import ArrayLike

from parity.model.path import CoefPath
from parity.model.problem import Problem
from parity.solver.solve import solve


def fit(
    x: Any,
    y: Any,
    family: str = "gaussian",
    alpha: float = 1.0,
    lambdas: ArrayLike | None = None,
    standardize: bool = True,
    intercept: bool = True,
    *,
    weights: ArrayLike | None = None,
    offset: ArrayLike | None = None,
    penalty_factor: ArrayLike | None = None,
    lower_limits: ArrayLike | None = None,
    upper_limits: ArrayLike | None = None,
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
) -> CoefPath:
    """Minimise glmnet's objective at each lambda, to a relative KKT residual of 1e-9 or better.

    `x` is an array, a SciPy sparse matrix or a DataFrame. The options are glmnet's, in snake case
    and with its defaults; `exclude` counts from zero or names columns. Without `lambdas`, the path
    follows glmnet's own sequence and stops where glmnet would.

    Raises `InputError` for bad input, and `SolverError` where no optimum can be certified.
    """
    return solve(Problem.build(**locals()))
