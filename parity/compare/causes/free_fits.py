"""Accounts with a free strength for each lambda, or for each column."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from parity.compare.causes import column_scale, lambda_lookup, multipliers, penalty_factor
from parity.compare.causes.confirm import Account
from parity.compare.causes.screen import NEGLIGIBLE, Screen
from parity.compare.causes.stationarity import Sums
from parity.compare.causes.twists import Form
from parity.model.arrays import Array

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
            moved = np.abs(used - asked) > 1e-6 * asked
            if np.isfinite(used).all() and moved.any():
                posed = replace(problem, penalty=replace(problem.penalty, l1=l1, l2=l2))
                stated = replace(answer, lambdas=used)
                spare = int(np.maximum(counts[moved] - 1, 0).sum())
                detail = lambda_lookup.moved(asked, used)
                all_forms = (*forms, *extra, lambda_lookup.OTHER)
                yield Account(all_forms, posed, stated, stated, spare, detail=detail)
                return


def by_column(plain: Screen) -> Iterator[Account]:
    """Each column's own strengths. A factor multiplies both alike, and a scale does not."""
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
    forms = [column_scale.OTHER, penalty_factor.OTHER]
    if 0 < alpha < 1 and (known := (counts > 2) & (l1 > 0) & (plain.l1[0] > 0)).sum() > 1:
        forms = [forms[_same((l2 / l1 * plain.l1[0] / plain.l2[0])[known])]]
    spare = int(np.maximum(counts - parameters, 0).sum())
    yield from (Account((form,), posed, answer, answer, spare) for form in forms)


def _bound(plain: Screen) -> float:
    return _LEFT * float(plain.misfit[0, 0]) + 1e-12 * float(plain.sums.yy[0, 0]) + NEGLIGIBLE


def _same(values: Array) -> bool:
    return bool(np.median(np.abs(values / np.median(values) - 1)) < 1e-4)
