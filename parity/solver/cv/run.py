"""K-fold cross-validation, as cv.glmnet does it."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from parity.errors import InputError
from parity.model.arrays import Array, Index
from parity.model.options import choice
from parity.model.problem import Problem
from parity.model.queries import CvOptions
from parity.solver.cv import measures
from parity.solver.cv.folds import Fitted, Folds, suit_threads
from parity.solver.cv.result import CrossValidation, RelaxedScores, choose
from parity.solver.cv.threads import borrowed, in_order

_CHUNK = 1 << 17  # predictions held at a time


class _Score(NamedTuple):
    """Of some rows, or of some folds, for each gamma and lambda."""

    mean: Array  # (G, L)
    variance: Array | float
    weight: float


def cross_validate(problem: Problem, folds: CvOptions, gamma: Array) -> CrossValidation:
    """`gamma` is increasing, and is used only where the problem is relaxed."""
    folds = _settled(problem, folds)
    gammas = np.union1d(gamma, 1.0) if problem.options.relax else np.ones(1)
    count = int(folds.foldid.max())
    with borrowed(suit_threads(problem, count)) as threads:
        fits = Folds(problem, folds.foldid, threads)
        fit = fits.whole
        if len(fit.lambdas) < 2:
            raise InputError("cross-validation needs at least 2 lambdas")
        scores = in_order(
            lambda i: _score(problem, folds, fits.fit(i), fit.lambdas, gammas), count, threads
        )
    cvm, variance, _ = _pooled(scores)
    by_row = not (folds.grouped or measures.by_fold(problem.family, folds.type_measure, False))
    # A fold or row with no score still counts here, as in glmnet.
    cvsd = np.sqrt(variance / ((problem.n if by_row else count) - 1))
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


def _score(problem: Problem, folds: CvOptions, fitted: Fitted, s: Array, gammas: Array) -> _Score:
    """A fold's score. Only where rows are not grouped does it vary within the fold."""
    family, held, path = problem.family, fitted.held, fitted.path
    if folds.alignment == "fraction":
        s = path.lambdas.take(np.arange(len(s)), mode="clip")
    tables = [path.interpolate(s, gamma) for gamma in gammas]
    if measure := measures.by_fold(family, folds.type_measure, folds.grouped):
        return _of_fold(problem, fitted, tables, measure)
    if folds.grouped and folds.type_measure != "mae":
        errors = fitted.squared_errors(tables[0])
        if errors is not None:
            return _Score(errors[None], 0.0, family.w[held].sum())
    pieces = -(-len(held) * len(gammas) * len(s) * problem.k // _CHUNK)
    of_rows = partial(_of_rows, problem, folds, fitted, tables)
    score = _pooled([of_rows(rows) for rows in np.array_split(held, min(pieces, len(held)))])
    return score._replace(variance=0.0) if folds.grouped else score


@np.errstate(all="ignore")
def _of_rows(
    problem: Problem, folds: CvOptions, fitted: Fitted, tables: list[Array], rows: Index
) -> _Score:
    family, offset = problem.family, problem.options.offset
    rows = rows[family.w[rows] > 0]  # in the others, an overflow would give 0 · ∞
    if not len(rows):
        return _Score(np.full((len(tables), len(tables[0])), np.nan), 0.0, 0.0)
    etas, w = fitted.predicted(tables, rows), family.w[rows]
    if offset is not None:
        etas += offset[rows].T
    losses = np.stack([measures.BY_ROW[folds.type_measure](family, eta, rows) for eta in etas])
    mean = losses @ w / w.sum()
    variance = 0.0 if folds.grouped else np.square(losses - mean[..., None]) @ w / w.sum()
    return _Score(mean, variance, w.sum())


def _of_fold(
    problem: Problem, fitted: Fitted, tables: list[Array], measure: Callable[[measures.Fold], Array]
) -> _Score:
    held, etas = np.zeros(problem.n, dtype=bool), fitted.predicted(tables)[:, :, 0]
    held[fitted.held] = True
    each = [measures.Fold(problem, held, fitted.path.family, eta) for eta in etas]
    if not (weight := each[0].weights.sum()):
        return _Score(np.full(etas.shape[:2], np.nan), 0.0, 0.0)
    return _Score(np.array([measure(fold) for fold in each]), 0.0, weight)


@np.errstate(all="ignore")
def _pooled(scores: list[_Score]) -> _Score:
    """The weighted mean and variance of all that the scores cover.

    One that is missing, such as an AUC with one class, is left out.
    """
    scored = [each for each in scores if not np.isnan(each.mean).all()]
    if not scored:
        return scores[0]._replace(variance=scores[0].mean)
    weight = sum(each.weight for each in scored)
    mean = np.sum([each.weight / weight * each.mean for each in scored], axis=0)
    spreads = [each.weight / weight * (each.variance + (each.mean - mean) ** 2) for each in scored]
    return _Score(mean, np.sum(spreads, axis=0), weight)
