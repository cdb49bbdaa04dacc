"""The judge's table: what the candidate's coefficients are, at each of its lambdas."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from parity.compare import loose
from parity.compare.comparison import Comparison
from parity.compare.distance import differences, equivalent
from parity.compare.quantities import relative
from parity.compare.solution import Solution
from parity.model.arrays import Array, Mask
from parity.model.certificate import OPTIMAL

Case = Literal["match", "equivalent", "faithful", "optimal", "loose", "undecided", "wrong"]


@dataclass(frozen=True, eq=False)
class Points:
    """Every mask and array is over the candidate's lambdas."""

    c: Comparison

    @cached_property
    def cases(self) -> dict[Case, Mask]:
        """At each lambda, the first of TABLE that holds. Later ones are tried only where needed."""
        left, found = np.ones(len(self.c.ours), dtype=bool), {}
        for case, holds in TABLE.items():
            found[case] = holds(self, left) & left if left.any() else left
            left = left & ~found[case]
        return found

    @cached_property
    def guided(self) -> Mask:
        """Where glmnet shows what the optimum is. Elsewhere it failed, or a defect may move it."""
        c, standard = self.c, self.c.standard
        same = relative(None, c.ours.lambdas[: c.shared], c.theirs.lambdas[: c.shared])
        finished = c.padded(standard.finished) & (c.padded(same <= c.tolerance) | ~c.affected)
        untouched = c.padded(standard.converged) & ~c.affected & (not c.reference.answer.thresh)
        return finished | untouched

    def best(self, where: Mask) -> tuple[Solution, Array]:
        """The best that is known of the optimum at some lambdas, with its error bound."""
        c = self.c
        points, bound, known = c.ours, np.full(len(c.ours), np.inf), where & self.guided
        if known.any():
            theirs = c.theirs[: c.shared][known[: c.shared]]
            points, bound[known] = points.replaced(known, theirs), 0
        if (rest := where & ~known).any():
            solved = c.standard.optimum.at(c.ours.lambdas[rest])
            points, bound[rest] = points.replaced(rest, solved.points), solved.bound
        return points, bound

    def is_another_optimum(self, optimum: Solution, where: Mask) -> Mask:
        c = self.c
        found = where & (c.our_scores.kkt <= max(c.tolerance, OPTIMAL))
        for i in np.flatnonzero(found):
            found[i] = equivalent(c.problem, c.ours[i : i + 1], optimum[i : i + 1], c.tolerance)
        return found


def _match(points: Points, _: Mask) -> Mask:
    """Within tolerance of glmnet."""
    return points.c.padded(points.c.by_lambda <= points.c.tolerance)


def _equivalent(points: Points, left: Mask) -> Mask:
    """Both sides are optimal, and differ only in a direction in which the objective is flat."""
    c = points.c
    optimal = c.padded(c.their_scores.kkt <= max(c.tolerance, OPTIMAL))
    return points.is_another_optimum(c.theirs, left & optimal)


def _faithful(points: Points, left: Mask) -> Mask:
    """Within tolerance of what glmnet returns where it stops short, as it does by default."""
    c = points.c
    near = (c.against(r.points).max(axis=1) <= c.tolerance for r in c.standard.loose_answers)
    return np.any([left & False, *map(c.padded, near)], axis=0)


def _optimal(points: Points, left: Mask) -> Mask:
    """glmnet is no guide, and the error bound puts the candidate within tolerance of the optimum:
    by itself, or by way of the solver's answer."""
    c = points.c
    asked, found = left & ~points.guided, np.zeros_like(left)
    found[asked] = c.standard.optimum.bound(c.ours[asked]) <= c.tolerance
    optimum, bound = points.best(asked := asked & ~found)
    found |= differences(c.problem, c.ours, optimum).max(axis=1) + bound <= c.tolerance
    return found | points.is_another_optimum(optimum, ~found & c.standard.optimum.confirms(bound))


def _loose(points: Points, left: Mask) -> Mask:
    """On request: it solves the right problem about as well as default glmnet does."""
    if points.c.precision == "exact":
        return left & False
    optimum, bound = points.best(left)
    return loose.is_loose(points.c, optimum, left & np.isfinite(bound))


def _undecided(points: Points, left: Mask) -> Mask:
    """Its residual is small, and doubles do not fix the optimum well enough to say more."""
    c, optimum = points.c, points.c.standard.optimum
    asked = left & (c.our_scores.kkt <= c.tolerance)
    best, bound = points.best(asked)
    untouched = asked & points.guided & ~c.padded(c.standard.finished)
    bound[untouched] = optimum.bound(best[untouched])
    gap = differences(c.problem, c.ours, best).max(axis=1)
    return asked & ~optimum.confirms(bound) & ~(gap > c.tolerance + bound)


def _wrong(_: Points, left: Mask) -> Mask:
    return left


TABLE: dict[Case, Callable[[Points, Mask], Mask]] = {
    "match": _match,
    "equivalent": _equivalent,
    "faithful": _faithful,
    "optimal": _optimal,
    "loose": _loose,
    "undecided": _undecided,
    "wrong": _wrong,
}
