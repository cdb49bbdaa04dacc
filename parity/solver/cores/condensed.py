"""Approximate Newton steps for a block of lambdas, when many coefficients are nonzero.

Most coordinates keep their sign, or stay zero, throughout a block. Eliminating the first kind once
leaves a small and well-conditioned problem in the rest, and no lambda needs a factor of its own.
"""

import numpy as np

from parity.model.arrays import Array, Mask
from parity.solver.cores.elimination import Elimination
from parity.solver.cores.quadratic import Minima
from parity.solver.kernels import L1, LOWER, UPPER, tableau_step
from parity.solver.kernels.lanes import aligned

#: This share of its diagonal keeps a Hessian positive definite, despite single precision.
DAMPING = 3e-6
#: Sweeps of a block's first steps, after which what has proved steady is swept out too.
_BRIEF = 8
_SWEEPS = 300
#: With less room than this, a swept coordinate is opened along with those that must be; and a
#: zero one.
_KEPT, _LEFT_OUT = 0.3, 0.05


class Condensed:
    """A `Quadratic` without groups whose H is good to a few digits, so its steps must be repeated.

    It takes up to 16 lambdas, which share the curvature of the ridge term at one.
    """

    def __init__(self, hessian: Elimination, terms: Array, points: Array) -> None:
        """`points` (B, m) are the first origins."""
        self._hessian, self._terms, self._fresh = hessian, np.ascontiguousarray(terms), True
        self._assign(_steady(terms, points), np.logical_or.reduce(points))

    def slack(self, last: bool) -> float:
        return 5e-4 if last else 0.01

    @np.errstate(all="ignore")  # steps that overflow are judged not to have converged
    def minimise(self, lambdas: Array, origins: Array, pulls: Array, slack: float) -> Minima:
        hessian, lambdas = self._hessian, lambdas.copy()
        for turn in range(20):
            limit = _BRIEF if self._fresh and turn < 2 else _SWEEPS
            model = tableau_step.Model(
                self._terms, hessian.scales, hessian.swept, self._opened, lambdas, origins, pulls
            )
            moves = tableau_step.excess(model)
            falls = hessian.times(moves)
            left, sweeps = tableau_step.descend(model, self._block, falls, moves, slack, limit)
            falls += hessian.times(moves)
            points, report, room, holds = tableau_step.complete(model, moves, falls)
            slow = sweeps == _BRIEF == limit
            if holds and not slow:
                break
            swept = hessian.swept & (room > _KEPT)
            if slow:
                swept |= ~hessian.swept & _steady(self._terms, points)
            self._assign(swept, (room < _LEFT_OUT) | points.any(axis=0))
            origins, pulls, left = points, report[:, :-2].copy(), np.inf
        self._fresh = False
        report[:, -2:] = left * self._sizes[0], min(hessian.least, 0.05) * self._sizes[1]
        return Minima(points, report)

    def _assign(self, swept: Mask, moving: Mask) -> None:
        hessian = self._hessian
        hessian.sweep(swept)
        self._opened = opened = (moving & ~hessian.swept).nonzero()[0]
        v = len(opened)
        self._block = aligned(0.0, (v + -v % 8,) * 2, np.float32)
        self._block[:v, :v] = hessian.block(opened)
        diagonal = self._block.reshape(-1)[:: len(self._block) + 1]
        diagonal[:] = np.maximum(diagonal, 0) + DAMPING
        # What turns a violation and a curvature back from the scaled coordinates.
        self._sizes = 1 / hessian.scales.min(), 1 / max(hessian.scales.max(), 1) ** 2


def _steady(terms: Array, points: Array) -> Mask:
    """The coordinates that are within their limits at all these points, and well away from zero."""
    low, high = points.min(axis=0), points.max(axis=0)
    away = (4 * low > high) & (low > 0) | (4 * high < low) & (high < 0) | (terms[L1] == 0)
    return away & (terms[LOWER] < low) & (high < terms[UPPER])
