"""Penalised quadratic problems on a dense Hessian: the core that every family shares."""

from typing import NamedTuple

import numpy as np

from parity.model.arrays import Array
from parity.solver.kernels import active_set


class Minima(NamedTuple):
    points: Array  # (B, m)
    pulls: Array  # (B, m), of the quadratic alone
    violations: Array  # (B,), of the optimality conditions
    pivots: Array  # (B,): about the least curvature among the coordinates that are free


class Quadratic:
    """½ (b − b₀)ᵀ H (b − b₀) − g₀ᵀ (b − b₀) + penalty, in m coordinates with `terms` (4, m).

    It keeps `lanes` Cholesky factors between calls: one for a path, or one for each lambda.
    """

    def __init__(self, hessian: Array, terms: Array, lanes: int) -> None:
        m = terms.shape[1]
        self._hessian, self._terms = hessian, np.ascontiguousarray(terms)
        self._factors = np.empty((lanes, m, m))
        self._faces = np.empty((lanes, m), dtype=np.uint64)
        self._states = np.full((lanes, 3), -1.0)

    def minimise(self, lambdas: Array, origins: Array, pulls: Array, starts: Array) -> Minima:
        """Minimise at B lambdas. b₀, g₀ and `starts` have one row each, or one per lambda.

        With a single lane, each lambda starts from the solution before it.
        """
        points = np.empty((len(lambdas), self._terms.shape[1]))
        points[:] = starts
        lambdas, origins, pulls = (np.array(a, order="C") for a in (lambdas, origins, pulls))
        report = active_set.minimise(
            self._hessian, self._terms, lambdas, origins, pulls, points,
            self._factors, self._faces, self._states,
        )  # fmt: skip
        return Minima(points, report[:, :-2], report[:, -2], report[:, -1])
