"""Both sides of a case, scored by the certificate, and the form that a judgement of them takes."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from parity.candidates.answer import Answer
from parity.candidates.hosts import NO_QUERIES
from parity.compare.distance import differences
from parity.compare.result import Precision, Verdict, Worst
from parity.compare.solution import Solution, from_candidate, scores, terms
from parity.compare.standard import Standard
from parity.model.arrays import Array, Mask
from parity.model.certificate import Certificate
from parity.model.problem import Problem
from parity.model.queries import Queries
from parity.oracle.defects import Defect
from parity.oracle.source import Reference

#: A candidate whose KKT residual is this many times the tolerance is off, whatever glmnet's error.
_PLAINLY_OFF = 100


@dataclass(frozen=True, eq=False)
class Comparison:
    """Both sides of a case, scored. Paths can differ in length; `shared` points are in both."""

    standard: Standard
    queries: Queries
    precision: Precision
    answer: Answer
    ours: Solution
    our_scores: Certificate

    @property
    def problem(self) -> Problem:
        return self.standard.problem

    @property
    def tolerance(self) -> float:
        return self.standard.optimum.tolerance

    @property
    def reference(self) -> Reference:
        return self.standard.reference

    @property
    def theirs(self) -> Solution:
        return self.standard.points

    @property
    def their_scores(self) -> Certificate:
        return self.standard.scores

    @property
    def shared(self) -> int:
        return min(len(self.ours), len(self.theirs))

    @cached_property
    def diffs(self) -> Array:
        """(shared, K·(p+1)), free of units."""
        return differences(self.problem, self.ours[: self.shared], self.theirs[: self.shared])

    @cached_property
    def by_lambda(self) -> Array:
        return self.diffs.max(axis=1)

    @cached_property
    def has_glmnets_coefficients(self) -> bool:
        """Tight or default glmnet's, as far as both paths go, and whatever their lambdas."""
        every = (self.theirs, *(returned.points for returned in self.standard.loose_answers))
        return any(len(one) and self.against(one).max() <= self.tolerance for one in every)

    @cached_property
    def defects(self) -> dict[Defect, Mask]:
        """The catalogued defects that the candidate's path runs into, and at which lambdas."""
        found = {defect: self._affected(defect) for defect in self.reference.defects}
        return {defect: where for defect, where in found.items() if where.any()}

    @property
    def affected(self) -> Mask:
        """The candidate's lambdas that any defect reaches."""
        return np.any([self.padded(np.zeros(0, dtype=bool)), *self.defects.values()], axis=0)

    def padded(self, where: Mask) -> Mask:
        """A mask over glmnet's lambdas as one over the candidate's."""
        found = np.zeros(len(self.ours), dtype=bool)
        found[: len(where)] = where[: len(found)]
        return found

    def _affected(self, defect: Defect) -> Mask:
        seen = self.standard.tightest.points if defect.seen_in_answer else self.ours
        return self.padded(
            defect.affects(self.problem, seen.coefs) if len(seen) else np.zeros(0, bool)
        )

    def worst_coefficient(self, among: Mask, other: Solution | None = None) -> tuple[float, Worst]:
        """Against glmnet, or `other`, at some of the candidate's lambdas that both have."""
        diffs = self.diffs if other is None else self.against(other)
        other = self.theirs if other is None else other
        point = int(np.where(among[: len(diffs)], diffs.max(axis=1), -1).argmax())
        term = int(diffs[point].argmax())
        size, width = diffs[point, term].item(), self.problem.p + 1
        ours, theirs = (side[point : point + 1].table()[0] for side in (self.ours, other))
        # An intercept is measured with the slopes, so it is they that may be off.
        own = abs(ours[term] - theirs[term]) / np.max(self.problem.family.eta_unit)
        slopes = np.where(np.arange(len(ours)) % width > 0, diffs[point], 0)
        if (
            term % width == 0
            and slopes.max() > self.tolerance
            and (own < size / 2 or slopes.max() > size / 10)
        ):
            term = int(slopes.argmax())
        at = other.lambdas[point].item()
        return size, Worst(terms(self.problem)[term], at, ours[term].item(), theirs[term].item())

    def against(self, other: Solution) -> Array:
        count = min(len(self.ours), len(other))
        return differences(self.problem, self.ours[:count], other[:count])


@dataclass(frozen=True)
class Difference:
    """One quantity that is beyond tolerance."""

    quantity: str
    size: float
    worst: Worst
    message: str
    #: True where it is no more than a fit as loose as default glmnet's may have.
    loose: bool = False


@dataclass(frozen=True)
class Judgement:
    verdict: Verdict
    message: str = ""
    max_diff: float | None = None
    worst: Worst | None = None
    excuse: str | None = None
    compared: tuple[str, ...] = ()
    #: For a mismatch, the size of each further quantity's difference that is beyond tolerance.
    other_diffs: dict[str, float] | None = None
    #: For a mismatch, every quantity that differs.
    differing: tuple[str, ...] = ()


def compare(
    standard: Standard,
    answer: Answer,
    queries: Queries = NO_QUERIES,
    precision: Precision = "exact",
) -> Comparison:
    """Raises CandidateError if the candidate's answer has a wrong shape, NaN or Inf."""
    problem, optimum = standard.problem, standard.optimum
    ours = from_candidate(problem, answer, len(standard.points))
    c = Comparison(standard, queries, precision, answer, ours, scores(problem, ours))
    # Even a tight fit is off on near-duplicate columns. It is finished where that could matter.
    doubtful = (c.by_lambda > c.tolerance / 10) & standard.converged[: c.shared]
    doubtful &= c.our_scores.kkt[: c.shared] <= _PLAINLY_OFF * c.tolerance
    if c.reference.answer.thresh or not doubtful.any():
        return c
    doubtful &= ~c.affected[: c.shared]
    doubtful[doubtful] = ~optimum.confirms(optimum.bound(c.theirs[: c.shared][doubtful]))
    if not doubtful.any():
        return c
    rest = np.zeros(len(c.theirs) - c.shared, dtype=bool)
    return replace(c, standard=standard.finish(np.append(doubtful, rest)))
