"""Approximate Newton steps for a block of lambdas, when many coefficients are nonzero.

Most coordinates keep their sign, or stay zero, throughout a block. Eliminating the first kind once
leaves a small and well-conditioned problem in the rest, and no lambda needs a factor of its own.
"""

import numpy as np

from parity.model.arrays import Array, Mask
from parity.solver.kernels import L1, L2, LOWER, UPPER, tableau
from parity.solver.kernels.lanes import aligned
from parity.solver.kernels.tableau import OPEN, SWEPT, TILE, ZERO
from parity.solver.kernels.tableau_step import LANES, step
from parity.solver.quadratic import Minima

#: Sweeps of a block's first steps, after which what has proved steady is swept out too.
_BRIEF = 8
_SWEEPS = 300
#: With less room than this, a swept coordinate is opened along with those that must be; and a
#: zero one.
_KEPT, _LEFT_OUT = 0.3, 0.05


class Condensed:
    """A `Quadratic` without groups whose H is good to a few digits, so its steps must be repeated.

    It takes up to 16 lambdas, which share the ridge term's curvature at `lam`.
    """

    def __init__(self, hessian: Array, terms: Array, lam: float) -> None:
        m = len(hessian)
        side = -(-m // TILE) * TILE
        table = aligned(0.0, (side, side + LANES), np.float32)  # whose rows share no cache set
        roles = np.full(m, ZERO, np.int8)
        self._tableau = tableau.Tableau(table, np.empty(m), roles, np.ascontiguousarray(terms))
        tableau.fill(self._tableau, hessian, lam * terms[L2])
        self._least = 0.05

    def start(self, points: Array) -> None:
        """Get ready for a block of lambdas whose first origins are these, (B, m)."""
        self._assign(_steady(self._tableau.terms, points), np.any(points, axis=0))
        self._fresh = True

    def slack(self, last: bool) -> float:
        return 5e-4 if last else 0.01

    def minimise(self, lambdas: Array, origins: Array, pulls: Array, slack: float) -> Minima:
        lambdas, (_, scales, roles, terms) = lambdas.copy(), self._tableau
        for turn in range(20):
            limit = _BRIEF if self._fresh and turn < 2 else _SWEEPS
            points, report, room, sweeps = step(
                self._tableau, lambdas, origins, pulls, slack, limit
            )
            slow = sweeps == _BRIEF == limit
            if not slow and not ((room <= 0) & (roles != OPEN)).any():
                break
            kept = (roles == SWEPT) & (room > _KEPT)
            sure = kept | (roles == OPEN) & _steady(terms, points) if slow else kept
            self._assign(sure, (room < _LEFT_OUT) | points.any(axis=0))
            origins, pulls = points, report[:, :-2].copy()
        else:
            report[:, -2] = np.inf
        self._fresh = False
        report[:, -2] /= scales.min()
        report[:, -1] = self._least / max(scales.max(), 1) ** 2
        return Minima(points, report)

    def _assign(self, swept: Mask, moving: Mask) -> None:
        roles = self._tableau.roles
        pivots = (swept != (roles == SWEPT)).nonzero()[0]
        if len(pivots):
            self._least = min(self._least, tableau.pivot(self._tableau, pivots))
        np.copyto(roles, np.where(moving, OPEN, ZERO), "unsafe", roles != SWEPT)


def _steady(terms: Array, points: Array) -> Mask:
    """The coordinates that are within their limits at all these points, and well away from zero."""
    low, high = points.min(axis=0), points.max(axis=0)
    away = (4 * low > high) & (low > 0) | (4 * high < low) & (high < 0) | (terms[L1] == 0)
    return away & (terms[LOWER] < low) & (high < terms[UPPER])
