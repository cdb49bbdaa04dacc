"""Harrell's concordance, of which the area under the ROC curve is a special case."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from parity.model.arrays import Array

#: Predictions closer than this, relative to the largest, are tied but for rounding.
_TIED = 1e-13


def concordance(eta: Array, start: Array, stop: Array, event: Array, w: Array) -> Array:
    """The weighted share of pairs in which the event has the higher eta, (L,), for eta (L, m).

    Each event is paired with the rows at risk at its time, other events at that time aside. A pair
    weighs wᵢwⱼ, and a tie in eta counts a half. With no pairs the result is NaN.
    """
    order = np.argsort(eta, axis=1)
    ordered = np.take_along_axis(eta, order, axis=1)
    steps = np.diff(ordered, axis=1, prepend=-np.inf) > _TIED * np.abs(eta).max(axis=1)[:, None]
    ranks = np.empty_like(order)
    np.put_along_axis(ranks, order, steps.cumsum(axis=1), axis=1)

    # Back through time, each row joins at its stop and leaves at its start. At one time, rows leave
    # first, then the censored join, then the events are scored, and then they join too.
    rows, events = np.arange(len(w)), np.flatnonzero(event)
    who = np.concatenate([rows, rows, events])
    when = np.concatenate([start, stop, stop[events]])
    turn = np.concatenate([0 * rows, np.where(event, 3, 1), 0 * events + 2])
    change = np.concatenate([-w, w, 0 * w[events]])
    sweep = np.lexsort((turn, -when))
    who, change, scored = who[sweep], change[sweep], (w[who] * (turn == 2))[sweep]
    # Counted in whole rows, so that "no pairs" is exact.
    is_paired = (scored > 0) & (np.cumsum(np.sign(change)) > 0)
    scored *= is_paired
    with np.errstate(invalid="ignore"):
        return _concordant(ranks, who, change, scored) / (scored @ np.cumsum(change))


@njit(cache=True, nogil=True)
def _concordant(
    ranks: NDArray[np.intp], who: NDArray[np.intp], change: Array, scored: Array
) -> Array:
    """The weight of concordant pairs, with the rows at risk held by rank in a Fenwick tree."""
    found = np.zeros(len(ranks))
    for i in range(len(ranks)):
        tree, level = np.zeros(ranks.shape[1] + 1), np.zeros(ranks.shape[1] + 1)
        for step in range(len(who)):
            rank = ranks[i, who[step]]
            if scored[step] > 0:
                below, node = level[rank] / 2, rank - 1
                while node > 0:
                    below += tree[node]
                    node -= node & -node
                found[i] += scored[step] * below
            else:
                level[rank] += change[step]
                while rank < len(tree):
                    tree[rank] += change[step]
                    rank += rank & -rank
    return found
