"""The fits that leave out one fold each."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from parity.errors import InputError, SolverError
from parity.model.arrays import Array, Index, Matrix
from parity.model.families.responses import require_two_rows_each
from parity.model.path import CoefPath, linear_predictor
from parity.model.problem import Problem
from parity.solver.cv import downdate
from parity.solver.methods import has_few_columns
from parity.solver.solve import solve

#: Least squares on fewer entries of x spends its time in Python, where threads only contend.
_FEW = 1_000_000
#: Folds that copy more entries than this take turns, so that there is one copy at a time.
_MANY = 1 << 22


@dataclass(frozen=True, eq=False)
class Fitted:
    """A path fitted without the `held` rows, on the `columns` of x that it may use."""

    held: Index
    x: Matrix
    columns: Index
    path: CoefPath
    #: From coefficients to the held rows' mean squared error, where sums can give it.
    squared_errors: Callable[[Array], Array | None] = lambda _: None

    def predicted(self, tables: list[Array], rows: Index | None = None) -> Array:
        """β₀ + xβ, (G, L, K, rows), for coefficients (L, w + 1, [K]) by gamma."""
        x = self.x if rows is None else self.x[rows]
        x = x if len(self.columns) == x.shape[1] else x[:, self.columns]
        return np.stack([linear_predictor(x, table) for table in tables])


def suit_threads(problem: Problem, folds: int) -> bool:
    """Fits that can warn take turns, so that the warnings come in order."""
    options, size = problem.options, problem.x.size  # which for a sparse x is what it stores
    if options.relax or options.dfmax is not None or options.pmax is not None:
        return False
    work = size if problem.family.least_squares else 3 * size
    return work > _FEW and (downdate.subtracts(problem, folds) or size <= _MANY)


class Folds:
    """`whole` is the fit to all rows. Unless lambdas are given, each fold follows its own."""

    def __init__(self, problem: Problem, foldid: Index, threads: int) -> None:
        order = foldid.argsort(kind="stable")
        self._rows = np.split(order, np.bincount(foldid)[1:-1].cumsum())
        self._subtracts = downdate.subtracts(problem, len(self._rows))
        tall = self._subtracts and has_few_columns(problem)
        self._sums = downdate.FoldSums.of(problem, self._rows, threads) if tall else None
        self.whole = solve(problem, self._sums.whole() if self._sums else None)
        self._problem = downdate.shifted(problem) if self._subtracts else problem

    def fit(self, fold: int) -> Fitted:
        """Folds count from 0 here."""
        try:
            return self._fit(fold)
        except (InputError, SolverError) as error:
            raise type(error)(f"without fold {fold + 1}: {error}") from None

    def _fit(self, fold: int) -> Fitted:
        problem, held = self._problem, self._rows[fold]
        if not self._subtracts:
            return Fitted(held, problem.x, *_fit_copy(problem, held))
        if self._sums is None:
            return Fitted(held, problem.x, *_narrowed(solve(downdate.without(problem, held))))
        sums = self._sums.held(fold)
        columns, path = _narrowed(solve(*self._sums.without(problem, fold, sums)))
        errors = partial(self._sums.squared_errors, problem, sums, columns)
        return Fitted(held, problem.x, columns, path, errors)


def _fit_copy(problem: Problem, held: Index) -> tuple[Index, CoefPath]:
    rows = np.ones(problem.n, dtype=bool)
    rows[held] = False
    family, y = problem.family, problem.y[rows]
    if family.classes and y.ndim == 1 and not family.is_object:  # or a class could vanish unseen
        require_two_rows_each(y.astype(np.intp), family.classes)
    options = problem.options.for_rows(rows).changed()
    training = Problem.build(problem.x[rows], y, problem.names, **options)
    path = solve(training)
    if path.first_knot is not None and not family.has_intercept and problem.options.alpha == 0:
        path = replace(path, first_knot=_faint_ridge(training, *path.first_knot))
    return _narrowed(path)


def _narrowed(path: CoefPath) -> tuple[Index, CoefPath]:
    """The columns that are ever nonzero and the path on those alone, where that saves work."""
    columns = np.flatnonzero(path.coefs.any(axis=0).reshape(len(path.names), -1).any(axis=1))
    if path.relaxed or path.first_knot or not 0 < 2 * len(columns) < len(path.names):
        return np.arange(len(path.names)), path
    names = tuple(path.names[j] for j in columns.tolist())
    return columns, replace(path, coefs=path.coefs[:, columns], names=names, refit=None)


def _faint_ridge(problem: Problem, intercepts: Array, coefs: Array) -> tuple[Array, Array]:
    """Ridge at glmnet's stand-in for infinite lambda. The slopes are near 1e-36, but with no
    intercept to swallow them they still rank the rows, and so count in a concordance."""
    penalty, eta = problem.penalty, problem.eta(*problem.stack(intercepts, coefs))
    gradient = problem.centred_transposed_times(problem.family.gradient(eta))[0]
    step = gradient / np.where(penalty.l2 > 0, 9.9e35 * penalty.l2, np.inf)
    return intercepts, np.clip(coefs - step, penalty.lower, penalty.upper)
