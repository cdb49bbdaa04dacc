"""Three remedies for slow sweeps. Each lane has its own, but for the order.

*Momentum* suits columns that crowd the rows, whose errors die at every rate. If a sweep takes the
share μ off the slowest, the best momentum is (1 − √μ) / (1 + √μ), and the share becomes about √μ.
*Mixing* is Anderson's, and suits a few slow errors, such as one for each one-hot factor.
*Shuffling* suits columns that are all correlated, whose errors a fixed order only rotates.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from parity.model.arrays import Array
from parity.solver.kernels import inlined, part
from parity.solver.kernels.lanes import larger, largest, root, smaller, width, zero
from parity.solver.kernels.sparse import set_vector, vector
from parity.solver.kernels.sweeps import MOVE, SHIFT, Model, take

#: Of each coordinate: where the last sweep ended, where the next starts, and the last change in
#: the start for momentum, or the last step for mixing.
_END, _START, _CHANGE = range(3)


class Past(NamedTuple):
    """What the remedies remember."""

    moves: Array  # (m + K, 3, 16): the slopes, and then the levels
    falls: NDArray[np.float32]
    #: (depth, 2, m, 16), or empty: orthonormal changes in the step, and their changes in the end.
    basis: Array


@part
def carry_on(model: Model, past: Past, momentum: Any, fresh: bool) -> Any:
    """Go further in the direction of the last sweep; or, if `fresh`, only remember its end.

    Returns √μ, with μ estimated as the change in the step over that in its start.
    """
    steps = starts = zero(model.falls) + 1e-36
    for c, own in enumerate(model.by_coordinate):
        kept = past.moves[c]
        if not fresh:
            change = vector(kept, _CHANGE)
            turn = vector(own, MOVE) - vector(kept, _END) - change
            steps, starts = steps + turn * turn, starts + change * change
        start = _carried(own, kept, MOVE, momentum, fresh)
        set_vector(kept, _CHANGE, start if fresh else start - vector(kept, _START))
        set_vector(kept, _START, start)
    for k, level in enumerate(model.by_output):
        _carried(level, past.moves[len(model.places) + k], SHIFT, momentum, fresh)
    for i in range(model.falls.shape[0] * model.falls.shape[1]):
        _carried(model.falls, past.falls, i, momentum, fresh)
    return smaller(root(root(steps / starts)), 1.0)


@inlined
def _carried(table: Array, past: Array, i: int, momentum: Any, fresh: bool) -> Any:
    value = vector(table, i)
    ahead = value if fresh else value + momentum * (value - vector(past, i))
    set_vector(past, i, value)
    set_vector(table, i, ahead)
    return ahead


@part
def mix(model: Model, past: Past, foreseen: Any, count: int, live: Any) -> Any:
    """Go to the mix of the last ends whose steps cancel best, after `count` sweeps, in lanes
    that are `live`.

    Returns the squared step that it foresees. A lane whose step is then far longer has met a kink,
    and forgets its basis.
    """
    basis, slot = past.basis[: count - 1], (count - 2) % len(past.basis)
    squares = zero(basis) + 1e-36
    for c, own in enumerate(model.by_coordinate):
        kept, end = past.moves[c], vector(own, MOVE)
        step = end - vector(kept, _START) if count > 1 else end
        if count > 1:
            set_vector(basis[slot, 0], c, step - vector(kept, _CHANGE))
            set_vector(basis[slot, 1], c, end - vector(kept, _END))
        set_vector(kept, _END, end)
        set_vector(kept, _START, end)
        set_vector(kept, _CHANGE, step)
        squares = squares + step * step
    if count == 1:
        return squares
    _orthonormalise(basis, slot)
    lost, foreseen = larger(smaller((squares / foreseen - 10.0) * 1e6, 1.0), 0.0), squares
    for i in range(basis.size // width(basis) if largest(lost) else 0):
        set_vector(basis, i, vector(basis, i) * (1.0 - lost))
    for pair in basis:
        weight = zero(pair)
        for c in range(pair.shape[1]):
            weight = weight + vector(pair[0], c) * vector(past.moves[c], _CHANGE)
        share = weight * live
        for c in range(pair.shape[1]):
            set_vector(
                past.moves[c], _START, vector(past.moves[c], _START) - share * vector(pair[1], c)
            )
        foreseen = foreseen - weight * share
    for k, level in enumerate(model.by_output):
        for c in range(model.bounds[k], model.bounds[k + 1]):
            set_vector(
                level,
                SHIFT,
                vector(level, SHIFT) + take(model, k, c, vector(past.moves[c], _START)),
            )
    return larger(foreseen, squares * 1e-4)


@inlined
def _orthonormalise(basis: Array, slot: int) -> None:
    """A change that the others all but span, or that is tiny beside its end's, is damped."""
    new, m = basis[slot], basis.shape[2]
    floor = _inner(new[0], new[0]) * 1e-6 + 1e-36
    for other in range(len(basis)):
        if other != slot:
            weight = _inner(basis[other, 0], new[0])
            for c in range(2 * m):
                set_vector(new, c, vector(new, c) - weight * vector(basis[other], c))
    scale = 1.0 / root(_inner(new[0], new[0]) + _inner(new[1], new[1]) * 1e-7 + floor)
    for c in range(2 * m):
        set_vector(new, c, vector(new, c) * scale)


@inlined
def _inner(left: Array, right: Array) -> Any:
    total = zero(left)
    for c in range(len(left)):
        total = total + vector(left, c) * vector(right, c)
    return total


@part
def shuffle(model: Model, seed: int) -> None:
    """Put each output's coordinates in a new order, by Knuth's linear congruential generator."""
    order, state = model.order, seed
    for k in range(len(model.by_output)):
        for c in range(model.bounds[k], model.bounds[k + 1]):
            state = (state * 6364136223846793005 + 1442695040888963407) & (1 << 62) - 1
            other = c - ((state >> 31) * (c + 1 - model.bounds[k]) >> 31)
            order[c], order[other] = order[other], order[c]
