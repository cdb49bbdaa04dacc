"""`parity.cv`: cross-validation with the Python solver, on the user's data."""

from dataclasses import replace
from typing import Any

from numpy.typing import ArrayLike

from parity.data.design import coded_problem, require_aligned, with_coding
from parity.data.folds import folds
from parity.errors import InputError
from parity.model.options import gammas
from parity.solver.cv.result import DEFAULT_GAMMA, CrossValidation
from parity.solver.cv.run import cross_validate
from parity.solver.cv.threads import borrowed


def cv(
    x: Any,
    y: Any = None,
    family: str = "gaussian",
    *,
    foldid: ArrayLike | None = None,
    nfolds: int = 10,
    seed: int = 0,
    type_measure: str = "default",
    alignment: str = "lambda",
    grouped: bool = True,
    gamma: ArrayLike | None = None,
    **options: Any,
) -> CrossValidation:
    """What cv.glmnet returns for the same folds, with every fit at its optimum.

    `foldid` numbers each row's fold, from 0 or from 1. Without it, the rows are dealt to `nfolds`
    folds at random, by `seed`. `options` are those of `parity.fit`. With relax=True, `gamma` lists
    the mixtures to try, by default 0, 0.25, 0.5, 0.75 and 1.
    """
    require_aligned(x=x, foldid=foldid)
    with borrowed(
        True
    ):  # once woken, the threads of BLAS would spin while the folds need the cores
        problem, coding = coded_problem(x, y, family=family, **options)
    if gamma is not None and not problem.options.relax:
        raise InputError("gamma needs relax=True")
    split = folds(problem.n, foldid, nfolds, seed, type_measure, alignment, grouped)
    found = cross_validate(problem, split, gammas(DEFAULT_GAMMA if gamma is None else gamma))
    return replace(found, fit=with_coding(found.fit, coding))
