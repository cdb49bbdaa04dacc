"""Moves between the steps of a descent, in directions along which its sweeps only creep."""

import numpy as np

from parity.model.arrays import Array
from parity.solver.kernels.optimality import Point

_MEMORY = 16
#: Where recent steps ended, and the steps themselves, (16, w) each.
History = list[tuple[Array, Array]]


def balance(point: Point) -> None:
    """Shift each column's slopes for all classes alike, to where their penalty is least.

    The loss is blind to this, and a ridge term may be very weak. The best shift is the median of
    the K slopes and of mean + (l1 / l2) (1 − 2i / K) for i from 0 to K.
    """
    slopes, k = point.values[1:], point.values.shape[1]
    l1, l2, lower, upper = point.terms[:, 0, point.columns, None]
    ranked, mean, ratio = np.sort(slopes, axis=1), slopes.mean(axis=1), l1 / (l2 + 1e-100)
    shift = mean - ratio
    for i in range(k):
        np.maximum(shift, np.minimum(ranked[:, i], mean + ratio * (1 - 2 * i / k)), out=shift)
    slopes -= np.clip(shift, ranked[:, -1] - upper, ranked[:, 0] - lower)[:, None]
    np.clip(slopes, lower[..., None], upper[..., None], out=slopes)


def extrapolate(point: Point, last: Array, history: History) -> None:
    """Go on to Anderson's mix of the ends of recent steps, stopping at zero and the limits.

    It is for one output whose Hessian by rows is not diagonal, so that steps converge slowly.
    """
    slopes = point.values[1:, 0]
    history[:] = [past for past in history[-_MEMORY:] if past[0].shape[1] == len(slopes)]
    history.append((slopes.T.copy(), (slopes - last[1:, 0]).T))
    ends, steps = (np.stack(tables, axis=1) for tables in zip(*history, strict=True))
    changes = steps[:, :-1] - steps[:, -1:]
    gram = changes @ changes.transpose(0, 2, 1)
    gram += (1e-12 * gram + 1e-100) * np.eye(len(history) - 1)
    weights = np.linalg.solve(gram, changes @ steps[:, -1, :, None])
    mixed = slopes - (weights.transpose(0, 2, 1) @ (ends[:, :-1] - ends[:, -1:]))[:, 0].T
    l1, _, lower, upper = point.terms[:, 0, point.columns, None]
    mixed[(mixed * slopes <= 0) & (l1 > 0)] = 0
    np.clip(mixed, lower, upper, out=slopes, where=(lower < slopes) & (slopes < upper))
