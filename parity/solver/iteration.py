"""Taking steps at a block of lambdas together, with Anderson acceleration, until they converge.

Together, their products with x are matrix products, which BLAS does ten times as fast.
"""

from collections.abc import Callable

import numpy as np

from parity.model.arrays import Array, Index, leading
from parity.solver.kernels import ROUND_OFF
from parity.solver.kernels.anderson import accelerate, empty_history

#: From the rows of a block that are still moving, and their points, to the points after one step
#: and the KKT violations before it.
Step = Callable[[Index, Array], tuple[Array, Array]]

#: A KKT violation counts as an error this many times its size, to stay clear of the certificate.
_MARGIN = 10


def iterate(
    points: Array, step: Step, terms: Array, tolerance: float, most: int, steady: bool = False
) -> tuple[int, int]:
    """Move `points`, (B, m), by `most` steps at most, within the limits in `terms`.

    Where they are `steady`, the last is trusted to gain a third as much as the one before it, up
    to a factor of 30. Returns how many converged before the first that did not, and the steps.
    """
    rows, done = np.arange(len(points)), np.zeros(len(points), dtype=bool)
    history, before = empty_history(*points.shape), np.zeros(len(points))
    first = np.inf
    for turn in range(most):
        images, violations = step(rows, points[rows])
        lengths = accelerate(points, rows, images, history, turn, terms)
        errors = np.maximum(lengths, _MARGIN * violations) / tolerance
        converged = errors * (np.clip(3 * errors / before, 0.03, 1) if steady else 1) <= 1
        if turn > 0:
            converged |= violations <= ROUND_OFF
        done[rows] = converged
        # A row is given up, with those after it, once it falls two digits behind the steady gain
        # that would converge just in time.
        first = errors.max(initial=1, where=errors < np.inf) if turn == 0 else first
        in_time = converged | (errors < (100 * first) ** (1 - turn / most))
        going = np.flatnonzero(~converged[: leading(in_time)])
        if not len(going):
            break
        rows, before = rows[going], errors[going]
    return leading(done & np.isfinite(points).all(axis=1)), turn + 1
