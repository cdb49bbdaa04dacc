"""Cases on a user's own data."""

from collections.abc import Sequence
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from parity.data.case import Case
from parity.data.dataset import Dataset
from parity.data.folds import folds_of
from parity.data.lambdas import spanning_grid
from parity.data.naming import case_id, settings_of
from parity.model.problem import Problem
from parity.model.queries import CvOptions, Queries

ALPHAS = (0.0, 0.5, 1.0)


def sweep(
    dataset: Dataset,
    alphas: float | Sequence[float] | None = None,
    lambdas: float | Sequence[float] | None = None,
    standardize: bool | None = None,
    **options: Any,
) -> list[Case]:
    """One case for each alpha and standardize. Whatever is not given is swept.

    Naming folds, `nlambda` or `lambda_min_ratio` asks for glmnet's own path in place of a grid.
    """
    folds = folds_of(dataset, options)
    each_alpha = ALPHAS if _absent(alphas) else dict.fromkeys(np.asarray(alphas).ravel().tolist())
    each_standardize = (True, False) if standardize is None else (standardize,)
    given = {"lambdas": None if _absent(lambdas) else lambdas, **options}
    own_path = folds or any(options.get(key) is not None for key in ("nlambda", "lambda_min_ratio"))
    cases = []
    for alpha, scaled in product(each_alpha, each_standardize):
        problem = dataset.problem(alpha=alpha, standardize=scaled, **given)
        settings = settings_of(_shown(dataset, problem, folds))
        load = partial(_load, problem, folds, needs_grid=_absent(lambdas) and not own_path)
        cases.append(
            Case(case_id("data", dataset.name, settings), "data", dataset.name, settings, load)
        )
    return cases


def _absent(values: Any) -> bool:
    return values is None or np.size(values) == 0


def _shown(dataset: Dataset, problem: Problem, folds: CvOptions | None) -> dict[str, Any]:
    """The options that are set, with a row vector shown as the column that it came from."""
    shown = problem.options.changed()
    for role in shown.keys() & {"weights", "offset", "strata"}:
        shown[role] = dataset.roles.get(role) or "given"
    if folds:
        shown |= folds.changed() | {"folds": int(folds.foldid.max())}
        del shown["foldid"]
    return shown


def _load(problem: Problem, folds: CvOptions | None, needs_grid: bool) -> tuple[Problem, Queries]:
    if needs_grid:
        problem = problem.with_options(lambdas=spanning_grid(problem))
    return problem, Queries(cv=folds)
