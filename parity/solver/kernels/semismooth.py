"""The problem of groups.py by a semismooth Newton method, with H in single precision.

Each step linearises the penalty at the *target* of a proximal gradient step, not at the point
itself. So groups enter and leave many at a time, and a small group takes its direction from its
pull. A step that does not lower the objective is damped. H only ever multiplies moves, so a short
one is as accurate for its length as a long one.
"""

import numpy as np

from parity.model.arrays import Array
from parity.solver.kernels import conjugate, group_model, inlined, kernel, part
from parity.solver.kernels.conjugate import DIRECTION, FREE, IMAGE, LEFT, STEP, System
from parity.solver.kernels.group_model import MOVE, POINT, PULL, TARGET, TRIAL, Model
from parity.solver.kernels.group_products import times
from parity.solver.kernels.lanes import flat
from parity.solver.kernels.triangular import add, copy

#: A point's error is taken to be at least this many times its violation.
LEAST_GAIN = 4.0
#: A larger gain shows a curvature too slight for single precision.
_MOST_GAIN = 1e6
#: With more damping, rounding would swallow the step that measures the violation.
_MOST_DAMPING = 1e4
#: Far below its start, a lambda would let in too many groups, so it is reached in stages.
_STAGE, _STAGES = 0.6, 40


@kernel
def minimise(
    model: Model,
    system: System,
    lambdas: Array,
    origins: Array,
    pulls: Array,
    chained: bool,
    top: float,
    slack: float,
    near: float,
    budget: int,
    gain: float,
    points: Array,
    report: Array,
) -> tuple[float, int]:
    """Solve at B lambdas, each with its own b₀ and g₀, (B, K, w), into `points` and `report`.

    It stops when the share `slack` of the violation is left, or the error is within `near`. The
    error is the violation times a *gain*, which it learns from its steps. The first origin is about
    optimal at lambda `top`. If `chained`, later lambdas start from the trend of the solutions.
    One that takes more than `budget` products ends the call, with an infinite violation.
    Returns the gain, and the number of products.
    """
    tables, (count, outputs, w) = model.tables, points.shape
    spent = 0
    for i in range(count):
        follows = chained and i > 0
        trend, newer, ahead = origins, 1, 1.0
        if i > 1:
            ahead = np.log(lambdas[i] / lambdas[i - 1]) / np.log(lambdas[i - 1] / lambdas[i - 2])
            trend, newer, ahead = points, i - 1, ahead if 0 < ahead < 2 else 0.0
        for k in range(outputs):
            copy(tables[POINT, k], origins[i, k], 0, w)
            copy(tables[PULL, k], pulls[i, k], 0, w)
            copy(tables[TARGET, k], points[i - 1, k] if follows else origins[i, k], 0, w)
            copy(tables[TRIAL, k], tables[TARGET, k], 0, w)
            if follows:
                add(tables[TRIAL, k], ahead, trend[newer, k], 0, w)
                add(tables[TRIAL, k], -ahead, trend[newer - 1, k], 0, w)
        _try(model, system, lambdas[i])
        group_model.accept(model)
        gain = max(0.9 * gain if chained else gain, LEAST_GAIN)
        left, lam = budget, lambdas[i - 1] if follows else top if i == 0 else 0.0
        for _ in range(_STAGES):
            lam *= _STAGE
            if not lam > lambdas[i] > 0:
                break
            left = _descend(model, system, lam, 0.01, near, left, gain)[2]
        worst, gain, left = _descend(model, system, lambdas[i], slack, near, left, gain)
        for k in range(outputs):
            copy(points[i, k], tables[POINT, k], 0, w)
            copy(report[i, k * w :], tables[PULL, k], 0, w)
        report[i, -2], report[i, -1] = worst, 1 / gain
        spent += budget - left
        if worst == np.inf:
            break
    return gain, spent


@part
def _descend(
    model: Model, system: System, lam: float, slack: float, near: float, budget: int, gain: float
) -> tuple[float, float, int]:
    """Newton steps from POINT. Returns the violation, the gain, and what is left of the budget."""
    damping, growth, allowed = 0.0, 4.0, 0.0
    for turn in range(3000):
        group_model.aim(model, lam, damping)
        worst, forced, rounding = group_model.linearise(model, lam, damping)
        if not (worst < np.inf and damping < _MOST_DAMPING):
            break
        if turn == 0:
            allowed = slack * worst
        enough = max(allowed, near / gain, rounding)
        if worst <= enough and forced == 0:
            return worst, gain, budget
        if budget <= 0 or gain > _MOST_GAIN:
            break
        # While groups come and go, the system is not yet the right one to solve closely.
        accuracy = worst * (0.3 if forced > 0 or turn == 0 else 0.02)
        if accuracy < 3 * enough:
            accuracy = 0.7 * enough
        budget -= 2 + _step(model, system, forced > 0, accuracy, budget)
        change, length = _try(model, system, lam)
        if change <= 100 * rounding * length:
            group_model.accept(model)
            gain = max(gain, length / worst) if turn and worst > rounding else gain
            damping, growth = damping / 3, 4.0
        else:
            damping, growth = growth * damping if damping else 0.1, min(4 * growth, 100.0)
    return np.inf, gain, budget


@part
def _step(model: Model, system: System, forced: bool, accuracy: float, budget: int) -> int:
    """Set TRIAL by conjugate gradients. Returns the number of products."""
    tables, singles, size = model.tables, system.tables, model.tables[POINT].size
    _convert(singles[: LEFT + 1], tables)
    _convert(system.rows, model.rows)
    if forced:
        _times_move(model, system)
        left, image, free = (
            flat(singles[LEFT], size),
            flat(singles[IMAGE], size),
            flat(singles[FREE], size),
        )
        for j in range(size):
            left[j] -= image[j] * free[j]
    face = flat(system.picks[0], _listed(singles[FREE], system.picks[0]))
    count = conjugate.solve(system, face, accuracy, min(budget, 2 * size))
    _convert(tables[MOVE], singles[STEP])
    group_model.step(model)
    return count


@part
def _try(model: Model, system: System, lam: float) -> tuple[float, float]:
    """The objective's change at TRIAL, and how far that is. MOVE becomes the fall in the pull."""
    change, length = group_model.confine(model, lam)
    _times_move(model, system)
    move, image = system.tables[DIRECTION], system.tables[IMAGE]
    bend = np.float32(0)
    for j in range(move.size):
        bend += flat(move, move.size)[j] * flat(image, move.size)[j]
    _convert(model.tables[MOVE], image)
    return change + bend / 2, length


@part
def _times_move(model: Model, system: System) -> None:
    """DIRECTION = MOVE, and IMAGE = H · MOVE."""
    move, (room, every) = system.tables[DIRECTION], (system.picks[0], system.picks[1])
    _convert(move, model.tables[MOVE])
    count = _listed(move, room)
    targets = flat(every, len(every) * (count > 0))
    times(system.hessian, move, flat(room, count), targets, system.tables[IMAGE], system.room)


@inlined
def _convert(out: Array, values: Array) -> None:
    _convert_row(flat(out, out.size), flat(values, out.size))


@part
def _convert_row(out: Array, values: Array) -> None:
    for j in range(len(out)):
        out[j] = values[j]


@part
def _listed(table: Array, room: Array) -> int:
    """List the groups in which a table is not zero, and count them."""
    count = 0
    for j in range(table.shape[1]):
        room[count], some = j, False
        for k in range(len(table)):
            some |= table[k, j] != 0
        count += some
    return count
