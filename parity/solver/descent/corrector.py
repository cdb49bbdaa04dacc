"""The part of a descent that is in single precision."""

import numpy as np

from parity.model.arrays import Array, Mask, is_sparse
from parity.solver.descent.rows import Rows
from parity.solver.kernels import L2, LOWER, correction, optimality, sparse
from parity.solver.kernels.correction import MIXED, PLAIN, SHUFFLED
from parity.solver.kernels.hastening import Past
from parity.solver.kernels.lanes import LANES, WIDTH, aligned
from parity.solver.kernels.optimality import Point
from parity.solver.kernels.sweeps import LIGHTNESS, LOW, Model
from parity.solver.scaled import Scaled

_DEPTH = 12  # sweeps that are mixed


class Corrector:
    """Holds a copy of x in singles, to find the columns that should move, and to move them."""

    def __init__(self, scaled: Scaled, x: sparse.Columns, rows: Rows) -> None:
        problem, family = scaled.problem, scaled.problem.family
        self._rows, self._grouped = rows, family.grouped
        self._x = sparse.packed(x, rows.factors)
        both = np.array([rows.factors, family.w])
        self._inverses = np.divide(1, both, out=np.zeros_like(both), where=both[0] > 0)
        self._has_level = problem.intercept or not family.has_intercept
        self._slots = LOW + 2 * bool((np.isfinite(scaled.terms[LOWER:, 0]) & scaled.usable).any())
        tables = problem.k + scaled.softmax * (problem.k if family.grouped else 1)
        self._falls = aligned(None, (tables, problem.n, LANES), np.float32)
        self._by_output = aligned(self._has_level, (problem.k, 2, LANES), np.float32)
        #: (p, K): the least curvature of each slope when it was last swept, or 1 if that is less.
        self.curvatures = np.ones((len(x.starts), problem.k))
        #: The most times by which a move has exceeded its first step: so much further from the
        #: optimum may a point be than it seems.
        self.gain = 1.0
        # Dense columns tend to be correlated.
        self._slow, self._shuffles = False, not is_sparse(problem.x)

    def level_steps(self, point: Point) -> Array:
        """(K, 16): Newton's steps in the levels, or their pulls if those are larger."""
        return point.pulls[0] * np.maximum(self._by_output[:, LIGHTNESS], self._has_level)

    def screen(self, point: Point) -> Array:
        """By how much each column's pull may exceed nearly its L1 term; −∞ for the point's."""
        residuals, room = self._rows.residuals, self._falls
        return optimality.screen(self._x, point, residuals, self._inverses, self._grouped, room)

    def correct(self, point: Point, awake: Mask, reduction: float, limit: int) -> int:
        """Sweep the levels and the slopes that are `awake`, (K, w). Returns how many times."""
        rows, (k, n) = self._rows, self._rows.residuals.shape[1:3]
        model = self._model(point, awake)
        m = len(model.places)
        correction.describe(model, point, rows.weights, self._has_level, self.curvatures)
        groups = aligned(None, (3, k + 1, WIDTH)) if self._grouped else None
        crowding = m / (k * n)  # over-relaxation pays more as it grows, and mixing less
        mixes = self._slow and crowding < 0.3 and rows.shares is None
        way = SHUFFLED if self._shuffles else MIXED if mixes else PLAIN
        relaxation = min(1.03 + 0.7 * crowding, 1.25) if way == PLAIN else 1.0
        basis = aligned(None, (_DEPTH * (way == MIXED), 2, m, LANES), np.float32)
        past = Past(aligned(None, (m + k, 3, LANES), np.float32), rows.spare(), basis)
        given = rows.weights, rows.shares, groups, past, way, relaxation, reduction, limit
        count, left, gain = correction.correct(model, point, *given)
        self.gain = max(self.gain, gain)
        self._slow |= count > 6 and 0.5**count < reduction
        self._shuffles ^= count == limit and left > 0.3  # that order of the columns got nowhere
        return int(count)

    def _model(self, point: Point, awake: Mask) -> Model:
        used = np.flatnonzero(awake.any(axis=0))
        used = used[np.argsort(point.columns[used])]
        x = self._x.take(point.columns[used])
        if 2 * len(used) < len(self.curvatures):
            x = sparse.packed(x)
        outputs, picks = np.nonzero(awake[:, used])
        places, m = used[picks], len(picks)
        ridge = point.terms[L2, 0, point.columns[places]] * point.lambdas[0]
        self._falls[:] = 0
        return Model(
            x.take(picks) if len(awake) > 1 else x,
            places,
            np.searchsorted(outputs, np.arange(len(awake) + 1)),
            np.arange(m),
            np.minimum(ridge, 1e30).astype(np.float32),
            aligned(None, (m, self._slots, LANES), np.float32),
            self._by_output,
            self._falls,
        )
