"""Quadratic models with the group penalty, whose Hessian is good to single precision."""

from typing import Any

import numpy as np

from parity.model.arrays import Array
from parity.solver.cores.quadratic import Minima
from parity.solver.kernels import L1, LOWER, conjugate, group_model, semismooth
from parity.solver.kernels.group_products import Hessian
from parity.solver.kernels.lanes import LANES, aligned
from parity.solver.scaled import not_certified

#: With more coordinates than this, there is no room for a Cholesky factor to fall back on.
_LARGEST = 16_000
_UNWEIGHTED = aligned(None, (0, 0, 0), np.float32)
_NO_INVERSE = Hessian(_UNWEIGHTED.reshape(0, 0), False, False, _UNWEIGHTED, 0.0)


class Grouped:
    """A `Quadratic` with groups, whose steps must be repeated. Each starts from its origin.

    A lambda that would be quicker with a Cholesky factor is reported with an infinite violation,
    and so are those after it.
    """

    def __init__(self, hessian: Hessian, diagonal: Array, terms: Array, sizes: Array) -> None:
        """H's `diagonal` is (w,), `terms` (4, K, w) and `sizes` (K,)."""
        _, k, w = terms.shape
        limited, side = np.isfinite(terms[LOWER:, 0]).any(axis=0), _whole(w)
        self._eagerness = np.divide(
            ~limited, terms[L1, 0] ** 2, out=np.zeros(w), where=terms[L1, 0] > 1e-100
        )
        terms, diagonal = _padded(terms, (4, k, side), float), _padded(diagonal, (side,), float)
        terms[L1, :, w:] = diagonal[w:] = 1.0
        self._model = group_model.Model(
            terms, np.maximum(diagonal, 1e-12), np.flatnonzero(limited),
            _padded(~limited * (hessian.softmax / k), (side,), float), 1 / sizes,
            aligned(0.0, (group_model.TABLES, k, side)), aligned(0.0, (conjugate.ROWS, side)),
            np.empty(k),
        )  # fmt: skip
        tables, rows, room = (
            aligned(0.0, shape, np.float32)
            for shape in (
                (conjugate.TABLES, k, side),
                (conjugate.ROWS, side),
                (3, k, max(hessian.matrix.shape[1] * hessian.factored, side)),
            )
        )
        picks, scales = np.arange(2 * side) % side, aligned(1 / sizes, dtype=np.float32)
        self._system = conjugate.System(
            hessian,
            _NO_INVERSE,
            _spike(hessian, diagonal[:w]),
            np.empty((k + 2, k)),
            tables,
            rows,
            room,
            picks.reshape(2, -1),
            scales,
        )
        self._shape = k, w
        # About what a few steps with a Cholesky factor would cost.
        self._budget = min(1000 + 6 * (k * w) ** 3 // (k * hessian.matrix.size + 20_000), 30_000)
        #: About how many times its violation a point is from the optimum.
        self.gain = semismooth.LEAST_GAIN
        #: True if the next call is to start each lambda from the trend of those before it.
        self.chained = True
        #: How many products with H it has made.
        self.products = 0

    def slack(self, last: bool) -> float:
        """The share of its violation that a step may leave, where H is not exact either."""
        return 0.01 if self._system.hessian.matrix.size > 10_000 else 0.002

    def precondition(self, inverse: Array) -> None:
        """Use this for each output, (w, w), in place of the inverse of each group's own block."""
        self._system = self._system._replace(inverse=dense(inverse)[0])

    def minimise(
        self, lambdas: Array, origins: Array, pulls: Array, slack: float, near: float = 1e-10
    ) -> Minima:
        """As `Quadratic.minimise`, but a point that is `near` the optimum need not move."""
        points, report = origins.copy(), np.ones((len(origins), origins.shape[1] + 2))
        report[:, :-2], report[:, -2] = pulls, np.inf
        shape = len(origins), *self._shape
        origins, pulls = (np.ascontiguousarray(a).reshape(shape) for a in (origins, pulls))
        top = self._entry(origins[0], pulls[0])
        self.gain, spent = semismooth.minimise(
            self._model, self._system, lambdas.copy(), origins, pulls, self.chained, top, slack,
            near, self._budget, self.gain, points.reshape(shape), report,
        )  # fmt: skip
        self.products, self.chained = self.products + spent, False
        if report[0, -2] == np.inf and points.shape[1] > _LARGEST:
            raise not_certified(lambdas[0])
        return Minima(points, report)

    def _entry(self, point: Array, pull: Array) -> float:
        """The lambda above which only a few more groups would enter, of those without limits."""
        zero = ~point.any(axis=0)
        few = 16 + (self._shape[1] - np.count_nonzero(zero)) // 2
        if np.count_nonzero(zero) <= few:
            return 0.0
        squares = np.einsum("kj,kj->j", pull, pull) * zero * self._eagerness
        return float(np.sqrt(np.partition(squares, -few)[-few]))


def dense(matrix: Array, classes: int = 0, damping: float = 0.0) -> tuple[Hessian, Array]:
    """H and its diagonal, from a matrix for each output or one for all the `classes`."""
    k, kept = max(classes, 1), max(classes - 1, 1)
    w = len(matrix) // k
    parts = _padded(matrix.reshape(k, w, k, w)[:kept, :, :kept], (kept, _whole(w)) * 2)
    hessian = Hessian(parts.reshape(kept * _whole(w), -1), False, k > 1, _UNWEIGHTED, damping)
    return hessian, matrix.diagonal().reshape(k, w).mean(axis=0) + damping


def factored(
    rows: Array, weights: Array | None = None, damping: float = 0.0
) -> tuple[Hessian, Array]:
    """H and its diagonal, from Z (w, n) and, for a softmax, each row's Hessian (K, K, n)."""
    w, n = rows.shape
    z = _padded(rows, (_whole(w), _whole(n)))
    if weights is None:
        return Hessian(z, True, False, _UNWEIGHTED, damping), np.vecdot(z, z)[:w] + damping
    k = len(weights)
    mix = _padded(weights[:-1, :-1], (k - 1, k - 1, _whole(n)))
    diagonal = np.square(z[:w, :n]) @ (weights.trace() / k).astype(np.float32)
    return Hessian(z, True, True, mix, damping), diagonal + damping


def _spike(hessian: Hessian, diagonal: Array) -> Array:
    """a, where a aᵀ is H's share from a factor that its columns have in common; or nothing."""
    matrix, side = hessian.matrix, _whole(len(diagonal))
    if len(diagonal) < 40:
        return matrix[0, :0]
    weights = hessian.weights.trace() / len(hessian.weights) if len(hessian.weights) else 1
    image, block = _padded(np.ones(len(diagonal)), (side,)), matrix[:side, :side]
    for _ in range(3):  # the power method
        vector = image / (np.abs(image).max() + 1e-30)
        image = matrix @ (vector @ matrix * weights) if hessian.factored else block @ vector
    bend, crowding = vector @ image, side / matrix.shape[1] if hessian.factored else 1.7
    # Sampling alone takes the largest eigenvalue this far above the diagonal.
    usual = (1 + np.sqrt(crowding)) ** 2 * diagonal.mean()
    if not image @ image > 1.5 * usual * bend > 0:
        return matrix[0, :0]
    return aligned(image / np.sqrt(2 * bend), dtype=np.float32)


def _whole(count: int) -> int:
    return -(-count // LANES) * LANES


def _padded(values: Array, shape: tuple[int, ...], dtype: Any = np.float32) -> Array:
    room = aligned(0.0, shape, dtype)
    room[tuple(map(slice, values.shape))] = values
    return room
