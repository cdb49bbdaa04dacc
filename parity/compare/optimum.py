"""A problem's optimum: found by the solver, and believed only as far as the error bound goes."""

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from parity.compare.solution import Solution
from parity.errors import ParityError
from parity.model.arrays import Array, Mask
from parity.model.error_bound import error_bound
from parity.model.problem import Problem

#: A point stands for the optimum once its error is bounded by this share of the tolerance.
CONFIRMED = 0.25


@dataclass(frozen=True, eq=False)
class Bounded:
    points: Solution
    #: The most by which each point is off, free of units. Inf where nothing is known.
    bound: Array


class Optimum:
    """Solves and bounds each set of lambdas once, and only when asked."""

    def __init__(self, problem: Problem, tolerance: float) -> None:
        self.problem, self.tolerance = problem, tolerance
        self._found: dict[float, tuple[Array, Array, float]] = {}

    def bound(self, points: Solution) -> Array:
        """The error bound of any points, no sharper than the tolerance needs."""
        parts = points.lambdas, points.intercepts, points.coefs
        return error_bound(self.problem, *parts, enough=self.tolerance / 100)

    def confirms(self, bound: Array) -> Mask:
        return bound <= CONFIRMED * self.tolerance

    def at(self, lambdas: Array) -> Bounded:
        """At lambdas in any order. Where the solver finds no optimum, the points are zero."""
        missing = np.array(sorted(set(lambdas.tolist()) - self._found.keys(), reverse=True))
        # Separated outcomes have no optimum at lambda 0, which must not cost the others theirs.
        for some in (missing[missing > 0], missing[missing == 0]):
            with suppress(ParityError):
                if some.size:
                    self._solve(lambdas=some, dfmax=None, pmax=None)
        k, p = self.problem.k, self.problem.p
        unknown = np.zeros(k), np.zeros((k, p)), np.inf
        found = (self._found.setdefault(value, unknown) for value in lambdas.tolist())
        intercepts, coefs, bound = map(np.array, zip(*found, strict=True))
        return Bounded(Solution(lambdas, intercepts, coefs), bound)

    def path(self) -> Solution:
        """The problem's own path, begun and ended by glmnet's rules. Raises ParityError."""
        return self._solve()

    def _solve(self, **changes: Array | None) -> Solution:
        from parity.solver.solve import solve  # here, as most runs need no solver

        problem = self.problem
        options = replace(problem.options, relax=False, **changes)  # type: ignore[arg-type]
        path = solve(replace(problem, options=options), tight=True)
        points = Solution(path.lambdas, *problem.stack(path.intercepts, path.coefs))
        rows = zip(points.intercepts, points.coefs, self.bound(points).tolist(), strict=True)
        self._found.update(zip(points.lambdas.tolist(), rows, strict=True))
        return points
