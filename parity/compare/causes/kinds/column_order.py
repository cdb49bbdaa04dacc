"""column-order: the right coefficients stand at the wrong terms."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from parity.compare.causes.candidate_fit import CandidateFit
from parity.compare.causes.interface import FITTED, Cause, Change, Form, Misreport
from parity.compare.solution import Solution

PERMUTED = Form(
    "column-order/permuted",
    "Your coefficients are in another order than the columns of x",
    "return coefs[:, j] for column j of x, and the intercept apart",
    FITTED,
)
DUMMIES_LAST = Form(
    "column-order/dummies-last",
    "Your dummies come after all the numbers, as from pandas's get_dummies, and not in their place",
    "give each coefficient its name, or keep the order of the table's columns",
    1.0,
    incidental=True,
)


def changes(fit: CandidateFit) -> Iterator[Change]:
    """Orders found by ranking both sides, which a second fault can upset, and the usual ones."""
    problem = fit.problem
    places = np.arange(problem.k * (problem.p + 1)).reshape(problem.k, -1)
    slopes = places[:, 1:]
    orders = [_by_rank(fit, among.ravel()) for among in (slopes, places)[: 1 + fit.has_intercepts]]
    by_name = np.argsort(np.argsort(problem.names))
    for moved in (slopes[:, ::-1], slopes[:, by_name], *(np.roll(slopes, by, 1) for by in (1, -1))):
        orders.append(np.hstack([places[:, :1], moved]).ravel())
    distinct = {order.tobytes(): order for order in orders}
    distinct.pop(places.tobytes(), None)
    dummies = np.isin(np.arange(problem.p), [j for own in fit.hints.factors or () for j in own])
    moved = slopes[:, np.argsort(np.argsort(dummies, kind="stable"))]
    if (moved != slopes).any():
        order = np.hstack([places[:, :1], moved]).ravel()
        distinct.pop(order.tobytes(), None)
        yield _reordered(order, DUMMIES_LAST)
    yield from map(_reordered, distinct.values())


def _by_rank(fit: CandidateFit, among: NDArray[np.intp]) -> NDArray[np.intp]:
    """Where the answer has each term, going by the largest fit, which the penalty affects least."""
    tables = (side.table()[:, among] for side in (fit.answer, fit.optimum))
    ours, theirs = (np.lexsort(t[np.argsort(np.abs(t).sum(axis=1))]) for t in tables)
    order = np.arange(fit.problem.k * (fit.problem.p + 1))
    order[among[theirs]] = among[ours]
    return order


def _reordered(order: NDArray[np.intp], form: Form = PERMUTED) -> Misreport:
    def undo(answer: Solution) -> Solution:
        table = answer.table()[:, order].reshape(*answer.intercepts.shape, -1)
        return Solution(answer.lambdas, table[..., 0], table[..., 1:])

    return Misreport(form, undo)


CAUSE = Cause(
    (PERMUTED, DUMMIES_LAST),
    "glmnet: your fit is sound, but its numbers stand at the wrong terms",
    changes,
)
