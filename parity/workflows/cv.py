"""`parity.cv`: cross-validation with the Python solver, on the user's data."""

from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from parity.data.design import coded_problem, require_aligned, with_coding
from parity.errors import InputError
from parity.model.arrays import per_row
from parity.model.options import gammas
from parity.model.queries import CvOptions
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
    if not isinstance(grouped, (bool, np.bool_)):
        raise InputError(f"grouped must be True or False, not {grouped!r}")
    ids = _dealt(problem.n, nfolds, seed) if foldid is None else _numbered(foldid, problem.n)
    folds = CvOptions(ids, type_measure, alignment, bool(grouped))
    found = cross_validate(problem, folds, gammas(DEFAULT_GAMMA if gamma is None else gamma))
    return replace(found, fit=with_coding(found.fit, coding))


def _dealt(n: int, nfolds: int, seed: int) -> NDArray[np.int64]:
    if not isinstance(nfolds, Integral) or not 3 <= nfolds <= n:
        raise InputError(f"nfolds must be a whole number from 3 to the {n} rows, not {nfolds!r}")
    if not isinstance(seed, Integral) or seed < 0:
        raise InputError(f"seed must be a whole number, not {seed!r}")
    return np.random.default_rng(seed).permutation(n) % nfolds + 1


def _numbered(foldid: ArrayLike, n: int) -> NDArray[np.int64]:
    values = per_row("foldid", foldid, n)
    if (bad := (values < 0) | (values % 1 != 0)).any():
        row = bad.argmax()
        raise InputError(f"foldid must hold whole numbers, but row {row + 1} has {values[row]:g}")
    folds, codes = np.unique(values, return_inverse=True)
    if len(folds) < 3:
        raise InputError(f"foldid must have at least 3 folds, not {len(folds)}")
    return codes.astype(np.int64) + 1
