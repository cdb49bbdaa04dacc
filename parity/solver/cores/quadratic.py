"""Penalised quadratic problems on a dense Hessian: the core that every family shares."""

from typing import NamedTuple

import numpy as np

from parity.model.arrays import Array
from parity.solver.kernels import active_set, groups


class Minima(NamedTuple):
    points: Array  # (B, m)
    report: Array  # (B, m + 2): the three properties below

    @property
    def pulls(self) -> Array:
        """(B, m), of the quadratic alone."""
        return self.report[:, :-2]

    @property
    def violations(self) -> Array:
        """(B,), of the optimality conditions."""
        return self.report[:, -2]

    @property
    def pivots(self) -> Array:
        """(B,): about the least curvature among the coordinates that are free."""
        return self.report[:, -1]


class Quadratic:
    """½ (b − b₀)ᵀ H (b − b₀) − g₀ᵀ (b − b₀) + penalty, in m coordinates with `terms` (4, m).

    With `sizes` (K,), the coordinates are K outputs of m / K groups. It keeps `lanes` solutions
    between calls to start from: one for a path that is solved once, or one for each lambda.
    """

    def __init__(
        self, hessian: Array, terms: Array, start: Array, lanes: int, sizes: Array | None
    ) -> None:
        self._hessian, self._terms = hessian, np.ascontiguousarray(terms)
        self._start, self._sizes, self._fresh = start, sizes, True
        if sizes is None:
            m = terms.shape[1]
            self._factors = np.empty((lanes, m, m))
            self._faces = np.empty((lanes, m), dtype=np.uint64)
            self._states = np.full((lanes, 3), -1.0)

    def slack(self, last: bool) -> float:
        """The share of its violation that a step may leave, where H is not exact either."""
        return 0.02

    def minimise(self, lambdas: Array, origins: Array, pulls: Array, slack: float = 0.0) -> Minima:
        """Minimise at B lambdas. b₀ and g₀ have one row, or one for each lambda."""
        points = np.empty((len(lambdas), self._terms.shape[1]))
        points[:] = self._start
        lambdas = lambdas.copy()  # contiguous and writeable, so that one compilation serves all
        if self._sizes is None:
            report = active_set.minimise(
                self._hessian, self._terms, lambdas, origins, pulls, points, slack,
                self._factors, self._faces, self._states,
            )  # fmt: skip
        else:
            k = len(self._sizes)
            terms, origins, pulls, out = (
                a.reshape(len(a), k, a.shape[1] // k) for a in (self._terms, origins, pulls, points)
            )
            report = groups.minimise(
                self._hessian, terms, lambdas, origins, pulls, out, self._sizes, self._fresh
            )
        self._start, self._fresh = points, False
        return Minima(points, report)
