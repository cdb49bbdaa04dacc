"""Guessing which coefficients will be nonzero, so that the others need not be solved for.

This is the sequential strong rule (Tibshirani and others 2012), with each gradient extrapolated
along its own trend in place of the rule's worst case. The certificate catches what it misses.
"""

import numpy as np

from parity.model.arrays import Array, Mask, is_sparse
from parity.solver.kernels import L1, ROUND_OFF
from parity.solver.scaling import Block, Scaled
from parity.solver.working_set import DISTINCT

#: A gradient within this share of the L1 term is too near to leave out.
_NEAR = 0.08
#: The lambdas that one working set serves. A larger set is dearest where it needs new Hessians.
_SPAN, _NEWTON_SPAN = 16, 8
#: While wide data have so few nonzero coefficients, a larger set costs less than another block.
_FEW, _LONG_SPAN = 40, 25
#: A trend is followed until lambda has fallen to this share.
_REACH = 0.22
#: On tall data, a set with this share of the coefficients will soon need the rest.
_MOST = 0.6
#: A set may triple, or gain this many, at one time. So few cost less than another try would.
_ROOM = 128


class Screen:
    """Its tables are (K, p), or (1, p) where a column's coefficients enter together."""

    def __init__(self, scaled: Scaled, lam: float, gradient: Array) -> None:
        """`gradient`, (K, p), is the certificate's at the first lambda."""
        self._scaled, self._l1 = scaled, scaled.terms[L1, 0, :-1]
        self._lam, self._sizes = lam, scaled.gradient_sizes(gradient)
        self._floor = 1e-4 * lam  # below this, the lambdas on the way would be too many
        self._trend: Array | float = 0.0
        self._needed = np.zeros(self._sizes.shape, dtype=bool)

    def working_set(self, known: Block, lambdas: Array) -> tuple[Array, Mask]:
        """The first few lambdas, and the coefficients, (K, p + 1), that they may need.

        If the first is too far to guess at, a lambda on the way is given in its place.
        """
        scaled, k, problem = self._scaled, self._scaled.problem.k, self._scaled.problem
        span = _SPAN if problem.family.least_squares or is_sparse(problem.x) else _NEWTON_SPAN
        if problem.n < problem.p and np.count_nonzero(known.coefs[-1]) < _FEW:
            span = _LONG_SPAN
        farthest, some = _REACH * self._lam, lambdas[:span]
        if self._floor < farthest < np.inf:
            some = some[some >= farthest] if some[0] >= farthest else np.array([farthest])
        lam = some[-1]
        chosen = scaled.for_all_outputs(scaled.unpenalised)
        nonzero = known.coefs[-1] != 0
        chosen[:, known.columns] |= nonzero.any(axis=0) if scaled.family.grouped else nonzero
        chosen[:, :-1] |= self._needed
        # The norm of several gradients strays less from its trend than one does.
        near = _NEAR / k**0.5 if scaled.family.grouped else _NEAR
        excess = self._sizes + self._trend * (lam - self._lam) - (1 - near) * lam * self._l1
        chosen[:, :-1] |= self._worst(excess, chosen)
        most = _MOST * k * np.count_nonzero(scaled.usable)
        if problem.n >= problem.p and np.count_nonzero(chosen) > most:
            return lambdas if lam <= lambdas[0] else some, scaled.for_all_outputs(scaled.usable)
        return some, chosen

    def update(self, lambdas: Array, gradients: Array, chosen: Mask, certified: int) -> bool:
        """Take in the certificate's gradients, (B, K, p), for a block solved on `chosen`.

        Returns whether that set lacked a coefficient that is needed.
        """
        sizes, lam = self._scaled.gradient_sizes(gradients[-1]), lambdas[-1]
        if len(lambdas) > 3:  # a trend over three steps is recent, but less noisy than over one
            self._lam, self._sizes = lambdas[-4], self._scaled.gradient_sizes(gradients[-4])
        apart = np.inf > self._lam > DISTINCT * lam
        slope = (self._sizes - sizes) / (self._lam - lam) if apart else 0.0
        # The strong rule takes the slope to be within ± l1. A steeper fall does no harm.
        self._trend = np.clip(slope, -self._l1, 3 * self._l1)
        self._lam, self._sizes = lam, sizes
        self._needed[:] = False
        if certified == len(lambdas):
            return False
        excess = self._scaled.gradient_sizes(gradients[certified:])
        excess -= lambdas[certified:, None, None] * self._l1
        self._needed = self._worst(excess.max(axis=0) - ROUND_OFF, chosen)
        missed = bool(self._needed.any())
        if not certified:  # the set must grow, or the same miss could come back
            self._needed |= chosen[: len(sizes), :-1]
        return missed

    def _worst(self, excess: Array, chosen: Mask) -> Mask:
        """Those outside `chosen` with a positive excess: the worst, if they would triple it."""
        chosen = chosen[: len(excess), :-1]
        wanted = (excess > 0) & self._scaled.usable[:-1] & ~chosen
        if np.count_nonzero(wanted) > (room := _ROOM + 2 * np.count_nonzero(chosen)):
            wanted &= excess >= np.partition(excess[wanted], -room)[-room]
        return wanted
