"""Accounts with a free strength for each lambda, or for each column."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from parity.compare.causes import column_scale, lambda_lookup, multipliers, penalty_factor
from parity.compare.causes.confirm import Account
from parity.compare.causes.screen import NEGLIGIBLE, Screen
from parity.compare.causes.stationarity import Sums
from parity.compare.causes.twists import Form
from parity.model.arrays import Array, Mask

#: The share of the squared residual that a fit may leave and still be worth a refit.
_LEFT = 1e-5


def by_lambda(plain: Screen) -> Iterator[Account]:
    """The lambda at which each point is optimal, under glmnet's ridge term or the textbook's."""
    problem, equations, answer = plain.problem, plain.equations, plain.answers[0]
    alpha, pull, asked = problem.options.alpha, equations.pull[0], answer.lambdas
    ridges: dict[tuple[Form, ...], float] = {(): 1.0}
    if 0 < alpha < 1:
        ridges[(multipliers.TEXTBOOK,)] = problem.family.ridge_scale
    for v, forms in enumerate(plain.penalty_forms[:2]):
        for extra, ridge in ridges.items():
            l1, l2 = alpha * plain.l1[v], (1 - alpha) * ridge * plain.l2[v]
            push = l1 * equations.sign[0] + l2 * equations.size[0]
            used = np.fmax((pull * push).sum(axis=(1, 2)) / (push * push).sum(axis=(1, 2)), 0)
            if np.square(pull - used[:, None, None] * push).sum() > _bound(plain):
                continue
            counts = equations.free[0].sum(axis=(1, 2))
            floor = np.fmax.reduce(equations.held[0] / l1, axis=(1, 2), initial=0)
            used = np.where(counts > 0, used, np.maximum(asked, floor))
            moved = np.abs(used - asked) > 1e-4 * asked
            if np.isfinite(used).all() and moved.any():
                posed = replace(problem, penalty=replace(problem.penalty, l1=l1, l2=l2))
                stated = replace(answer, lambdas=used)
                spare = int(np.maximum(counts[moved] - 1, 0).sum())
                detail = lambda_lookup.moved(asked, used)
                all_forms = (*forms, *extra, lambda_lookup.OTHER)
                yield Account(all_forms, posed, stated, stated, spare, detail=detail)
                return


def by_column(plain: Screen) -> Iterator[Account]:
    """Each column's own strengths, unless all that differs is a column left out."""
    problem, equations, answer = plain.problem, plain.equations, plain.answers[0]
    alpha, sums = problem.options.alpha, Sums(*(part[0] for part in plain.columns))
    l1, l2 = sums.solve()
    if alpha in (0, 1):
        l1, l2 = np.fmax(sums.ay / sums.aa, 0) * alpha, np.fmax(sums.by / sums.bb, 0) * (1 - alpha)
    if sums.misfit(l1, l2).sum() > _bound(plain):
        return
    counts, parameters = equations.free[0].sum(axis=(0, 1)), 1 + (0 < alpha < 1)
    held = equations.held[0] / answer.lambdas[:, None, None]
    l1 = np.where(counts < parameters, np.fmax(l1, np.fmax.reduce(held, axis=(0, 1))), l1)
    if not np.isfinite(l1).all():
        return
    posed = replace(problem, penalty=replace(problem.penalty, l1=l1, l2=l2))
    spare = int(np.maximum(counts - parameters, 0).sum())
    known = counts > parameters
    if not spare or sums.misfit(alpha * plain.l1[0], (1 - alpha) * plain.l2[0]).sum() > _bound(
        plain
    ):
        for forms in _column_forms(plain, l1 / plain.l1[0], l2 / plain.l2[0], known):
            yield Account(forms, posed, answer, answer, spare)


def _column_forms(plain: Screen, l1: Array, l2: Array, known: Mask) -> list[tuple[Form, ...]]:
    """Strengths are over glmnet's per-column terms. A factor multiplies both alike; a scale s
    multiplies the first by s and the second by s²."""
    problem, scale, factor = plain.problem, (column_scale.OTHER,), (penalty_factor.OTHER,)
    alpha, known = problem.options.alpha, known & (l1 > 0) & np.isfinite(l1)
    if alpha in (0, 1) or known.sum() < 2:
        return [scale, factor]
    l1, l2 = l1[known] / alpha, l2[known] / (1 - alpha)
    if _same(l2 / l1, np.median(l2 / l1)):
        return [factor, *[scale] * (problem.options.penalty_factor is None)]
    ridge = problem.family.ridge_scale
    return [(*scale, multipliers.TEXTBOOK) if ridge != 1 and _same(l2 / l1**2, ridge) else scale]


def _bound(plain: Screen) -> float:
    return _LEFT * float(plain.misfit[0, 0]) + 1e-12 * float(plain.sums.yy[0, 0]) + NEGLIGIBLE


def _same(values: Array, value: float) -> bool:
    return bool(np.median(np.abs(values / value - 1)) < 1e-4)
