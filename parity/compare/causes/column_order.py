"""column-order: the right coefficients stand at the wrong terms."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from parity.compare.causes.twists import Form, Misreport, Suspect, Twist
from parity.compare.solution import Solution

PERMUTED = Form(
    "column-order/permuted",
    "the coefficients are in another order than the columns of x",
    "return coefs[:, j] for column j of x, and the intercept apart",
)


def twists(suspect: Suspect) -> Iterator[Twist]:
    """Orders found by ranking both sides, which a second fault can upset, and the usual ones."""
    problem = suspect.problem
    places = np.arange(problem.k * (problem.p + 1)).reshape(problem.k, -1)
    slopes = places[:, 1:]
    orders = [_by_rank(suspect, among.ravel()) for among in (slopes, places)]
    by_name = np.argsort(np.argsort(problem.names))
    for moved in (slopes[:, ::-1], slopes[:, by_name], *(np.roll(slopes, by, 1) for by in (1, -1))):
        orders.append(np.hstack([places[:, :1], moved]).ravel())
    distinct = {order.tobytes(): order for order in orders}
    distinct.pop(places.tobytes(), None)
    yield from map(_reordered, distinct.values())


def _by_rank(suspect: Suspect, among: NDArray[np.intp]) -> NDArray[np.intp]:
    """Where the answer has each term, going by the largest fit, which the penalty affects least."""
    tables = (side.table()[:, among] for side in (suspect.answer, suspect.optimum))
    ours, theirs = (np.lexsort(t[np.argsort(np.abs(t).sum(axis=1))]) for t in tables)
    order = np.arange(suspect.problem.k * (suspect.problem.p + 1))
    order[among[theirs]] = among[ours]
    return order


def _reordered(order: NDArray[np.intp]) -> Misreport:
    def undo(answer: Solution) -> Solution:
        table = answer.table()[:, order].reshape(*answer.intercepts.shape, -1)
        return Solution(answer.lambdas, table[..., 0], table[..., 1:])

    return Misreport(PERMUTED, undo)
