"""A quadratic plus the penalty, on a formed Hessian: the subproblem that the families share."""

from typing import NamedTuple

import numpy as np

from parity.model.arrays import Array, Index
from parity.solver.kernels import active_set, groups


class Minima(NamedTuple):
    points: Array  # (B, m)
    violations: Array  # (B,): of the KKT conditions, at the starting points
    curvatures: Array  # (B,): about the least, among the coordinates that are free


class Quadratic:
    """g₀ᵀ (b − b₀) + ½ (b − b₀)ᵀ H (b − b₀) + penalty, in m coordinates with `terms` (4, m).

    There can be several `hessians`, each in a numbered slot with its own Cholesky factor, which is
    kept between calls. With `sizes` (K,), the coordinates are K outputs of m / K groups.
    """

    def __init__(self, hessians: Array, terms: Array, sizes: Array | None) -> None:
        self._hessians, self._terms = np.ascontiguousarray(hessians), np.ascontiguousarray(terms)
        self._sizes = sizes
        if sizes is None:
            slots, m, _ = hessians.shape
            actives, records = np.empty((slots, m), np.intp), np.full((slots, 3), -1.0)
            self._factors = np.empty((slots, m, m)), actives, records

    def minimise(
        self,
        lambdas: Array,
        origins: Array,
        gradients: Array,
        slots: Index | None = None,
        slack: float = 0.0,
        start: Array | None = None,
    ) -> Minima:
        """Minimise at B lambdas, each from its b₀; or the first from `start`, and each of the rest
        from the one before. The share `slack` of a starting violation may be left."""
        points = np.empty((len(lambdas), self._terms.shape[1]))
        points[:] = origins if start is None else start
        slots = np.zeros(len(lambdas), np.intp) if slots is None else slots
        # Contiguous and writeable arrays, so that one compilation serves every call.
        origins, gradients = np.ascontiguousarray(origins), np.ascontiguousarray(gradients)
        given = lambdas.copy(), origins, gradients, points, slack, start is not None, slots
        if self._sizes is None:
            report = active_set.minimise(self._hessians, self._terms, *given, *self._factors)
        else:
            terms = self._terms.reshape(4, len(self._sizes), -1)
            report = groups.minimise(self._hessians, terms, *given, self._sizes)
        return Minima(points, report[:, 0], report[:, 1])
