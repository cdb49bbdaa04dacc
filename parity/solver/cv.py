"""K-fold cross-validation, as cv.glmnet does it."""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from parity.errors import InputError, SolverError
from parity.model.arrays import Array, Index, Mask, Matrix
from parity.model.families.base import Family
from parity.model.families.responses import require_two_rows_each
from parity.model.families.risk_sets import scatter
from parity.model.options import choice
from parity.model.path import CoefPath, linear_predictor
from parity.model.problem import Problem
from parity.model.queries import CvOptions
from parity.solver import measures
from parity.solver.cv_result import CrossValidation, RelaxedScores, choose
from parity.solver.downdate import Downdates
from parity.solver.solve import solve

#: A fold's held rows, the family of its other rows, the w columns that it uses, and their
#: coefficients (L, w + 1, [K]) by gamma.
_Fitted = tuple[Mask, Family, Index | slice, list[Array]]


def cross_validate(problem: Problem, folds: CvOptions, gamma: Array) -> CrossValidation:
    """`gamma` is increasing, and is used only where the problem is relaxed."""
    folds = _settled(problem, folds)
    downdates = Downdates(problem) if Downdates.suit(problem) else None
    fit = solve(problem, downdates.gram if downdates else None)
    if len(fit.lambdas) < 2:
        raise InputError("cross-validation needs at least 2 lambdas")
    gammas = np.union1d(gamma, 1.0) if problem.options.relax else np.ones(1)
    fitted = _fit_folds(problem, folds, fit.lambdas, gammas, downdates)
    score = measures.by_fold(problem.family, folds.type_measure, folds.grouped)
    scores = _by_fold(problem, fitted, score) if score else _by_row(problem, fitted, folds)
    cvm, cvsd = np.stack([_summary(*each) for each in scores], axis=1)
    if not np.isfinite(cvsd).all():
        raise InputError(f"the folds give no finite {folds.type_measure}; use fewer, larger folds")

    loss = -cvm if folds.type_measure in measures.GAINS else cvm
    best, simple = (float(fit.lambdas[i]) for _, i in choose(loss[-1:], cvsd[-1:]))
    result = CrossValidation(fit, cvm[-1], cvsd[-1], best, simple, folds.type_measure, folds.foldid)
    if not problem.options.relax:
        return result
    asked = slice(len(gamma))
    rows, columns = np.transpose(choose(loss[asked], cvsd[asked]))
    chosen = *fit.lambdas[columns].tolist(), *gamma[rows].tolist()
    return replace(result, relaxed=RelaxedScores(gamma, cvm[asked], cvsd[asked], *chosen))


def _settled(problem: Problem, folds: CvOptions) -> CvOptions:
    """The settings that glmnet would use in place of those that the folds cannot support."""
    family, per_fold = problem.family, problem.n / folds.foldid.max()
    measure = choice(
        f"type_measure for {family.spec}", folds.type_measure, ("default", *family.measures)
    )
    folds = replace(folds, type_measure=family.measures[0] if measure == "default" else measure)
    choice("alignment", folds.alignment, ("lambda", "fraction"))
    if folds.alignment == "fraction" and problem.options.lambdas is not None:
        folds = _instead(folds, "the lambdas are given", alignment="lambda")
    if measure == "auc" and per_fold < 10:
        folds = _instead(folds, "there are under 10 rows per fold", type_measure="deviance")
    if measures.by_fold(family, folds.type_measure, folds.grouped) is None:
        if folds.grouped and per_fold < 3:
            folds = _instead(folds, "there are under 3 rows per fold", grouped=False)
    elif not folds.grouped and per_fold < 10:
        folds = _instead(folds, "there are under 10 rows per fold", grouped=True)
    return folds


def _instead(folds: CvOptions, reason: str, **change: str | bool) -> CvOptions:
    ((name, value),) = change.items()
    warnings.warn(f"{name}={value!r} is used, as in glmnet, since {reason}", stacklevel=5)
    return replace(folds, **change)  # type: ignore[arg-type]


def _fit_folds(
    problem: Problem, folds: CvOptions, lambdas: Array, gammas: Array, downdates: Downdates | None
) -> Iterator[_Fitted]:
    """Unless lambdas are given, each fold follows its own sequence and is then aligned."""
    for fold in range(1, folds.foldid.max() + 1):
        held = folds.foldid == fold
        try:
            known = downdates.without(held) if downdates else None
            path = solve(*known) if known else _fit_rows(problem, ~held)
        except (InputError, SolverError) as error:
            raise type(error)(f"without fold {fold}: {error}") from None
        s = lambdas
        if folds.alignment == "fraction":
            s = path.lambdas.take(np.arange(len(lambdas)), mode="clip")
        columns, path = _narrowed(path)
        yield held, path.family, columns, [path.interpolate(s, gamma) for gamma in gammas]


def _narrowed(path: CoefPath) -> tuple[Index | slice, CoefPath]:
    """The columns that are ever nonzero and the path on them alone, if that is much smaller."""
    if path.relaxed or path.first_knot or 4 * path.df.max() > len(path.names):
        return slice(None), path
    columns = np.union1d(np.nonzero(path.coefs.any(axis=0))[0], 0)  # never empty
    return columns, replace(path, coefs=path.coefs.take(columns, axis=1))


def _fit_rows(problem: Problem, rows: Mask) -> CoefPath:
    family, y = problem.family, problem.y[rows]
    if family.classes and y.ndim == 1 and not family.is_object:  # or a class could vanish unseen
        require_two_rows_each(y.astype(np.intp), family.classes)
    options = problem.options.for_rows(rows).changed()
    training = Problem.build(problem.x[rows], y, problem.names, **options)
    path = solve(training)
    if path.first_knot is None or family.has_intercept or problem.options.alpha > 0:
        return path
    return replace(path, first_knot=_faint_ridge(training, *path.first_knot))


def _faint_ridge(problem: Problem, intercepts: Array, coefs: Array) -> tuple[Array, Array]:
    """Ridge at glmnet's stand-in for infinite lambda. The slopes are near 1e-36, but with no
    intercept to swallow them they still rank the rows, and so count in a concordance."""
    penalty, eta = problem.penalty, problem.eta(*problem.stack(intercepts, coefs))
    gradient = problem.centred_transposed_times(problem.family.gradient(eta))[0]
    step = gradient / np.where(penalty.l2 > 0, 9.9e35 * penalty.l2, np.inf)
    return intercepts, np.clip(coefs - step, penalty.lower, penalty.upper)


def _predicted(x: Matrix, tables: list[Array]) -> Array:
    """β₀ + xβ, (G, L, K, rows)."""
    return np.stack([linear_predictor(x, table) for table in tables])


def _by_row(
    problem: Problem, fitted: Iterator[_Fitted], folds: CvOptions
) -> Iterator[tuple[Array, Array]]:
    """For each gamma, the folds' scores (L, F) and weights (F,); the rows', if not grouped."""
    family, order = problem.family, folds.foldid.argsort(kind="stable")
    by_fold = [_predicted(problem.x[held][:, used], tables) for held, _, used, tables in fitted]
    eta = np.concatenate(by_fold, axis=-1).take(order.argsort(), axis=-1)
    if problem.options.offset is not None:
        eta += problem.options.offset.T
    for each in eta:
        with np.errstate(over="ignore", invalid="ignore"):
            losses = measures.BY_ROW[folds.type_measure](family, family.counted(each))
            if folds.grouped:
                weights = scatter(family.w[None], folds.foldid - 1, folds.foldid.max())[0]
                losses = scatter(losses * family.w, folds.foldid - 1, len(weights)) / weights
        yield losses, weights if folds.grouped else family.w


def _by_fold(
    problem: Problem, fitted: Iterator[_Fitted], score: Callable[[measures.Fold], Array]
) -> Iterator[tuple[Array, Array]]:
    scores, weights = [], []
    for held, training, columns, tables in fitted:
        etas = _predicted(problem.x[:, columns], tables)[:, :, 0]
        each = [measures.Fold(problem, held, training, eta) for eta in etas]
        weights.append(each[0].weights.sum())
        unscored = np.full(etas.shape[:2], np.nan)
        scores.append(np.array([score(fold) for fold in each]) if weights[-1] else unscored)
    return ((each, np.array(weights)) for each in np.stack(scores, axis=-1))


def _summary(scores: Array, weights: Array) -> Array:
    """cvm = ΣWe / ΣW and cvsd = √(ΣW(e − cvm)² / ΣW / (F − 1)), (2, L), for scores e (L, F).

    A fold with no score, such as an AUC with one class, leaves the sums but still counts in F.
    """
    scored = ~np.isnan(scores).all(axis=0)
    with np.errstate(all="ignore"):
        shares = weights[scored] / weights[scored].sum()
        cvm = scores[:, scored] @ shares
        variance = np.square(scores[:, scored] - cvm[:, None]) @ shares
    return np.stack([cvm, np.sqrt(variance / (len(weights) - 1))]) if scored.any() else scores.T[:2]
