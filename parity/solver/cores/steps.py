"""Newton steps for a block of lambdas that share one approximate Hessian.

Products with x, and the family's NumPy code, then serve all the lambdas at once. Anderson
acceleration makes up for the Hessian.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from parity.model.arrays import Array
from parity.solver.cores.condensed import Condensed
from parity.solver.cores.grouped import Grouped
from parity.solver.cores.quadratic import Minima, Quadratic
from parity.solver.kernels import anderson

_TURNS = 40
#: Pulls in single precision serve until the next error is expected to be below this.
_SINGLE = 2e-7
#: A change in such pulls that is smaller than this is mostly rounding.
_NOISE = 3e-7


class Steps(NamedTuple):
    found: Minima
    solved: int  # how many of the first lambdas have converged
    turns: int


def shared_steps(
    core: Quadratic | Condensed | Grouped,
    lambdas: Array,
    points: Array,
    pulls_at: Callable[[Array, bool], Array],
    near: float,
    single: bool = False,
    rounding: float = 0.0,
) -> Steps:
    """Steps from `points` (B, m), until all are `near` the optimum or the next is not going to be.

    `pulls_at(points, single)` gives the true pulls. If `single`, it is asked for the early ones in
    single precision, which never count towards convergence. No error below their `rounding` is
    worked on.
    """
    count, worst = len(lambdas), np.inf
    history = np.empty((count, anderson.MEMORY + 1, 3, points.shape[1]))
    progress, pulls = np.empty((count, 2)), pulls_at(points, single)
    noises, begun = np.zeros(_TURNS), 0
    for turn in range(_TURNS):
        # The last steps are judged by their length, so they must be complete.
        found = core.minimise(lambdas, points, pulls, core.slack(worst < 1e-8))
        origins, points, before = points, found.points, worst
        pulls = pulls_at(points, single)
        solved, stuck, worst = anderson.judge(
            progress, turn - begun, origins, points, found.report, pulls, near, rounding
        )
        if single:
            solved, stuck, begun, rate = 0, False, turn + 1, worst / before if turn else 0.1
            noises[:begun] = _NOISE if rate < 0.6 else max(_NOISE, 3 * worst)
            single = rate < 0.6 and worst * rate > _SINGLE
        if stuck or solved == count:
            break
        anderson.accelerate(history, turn, points, found.report, pulls, noises)
    return Steps(found, solved, turn + 1)
