"""Both sides of a case, scored by the certificate, and the form that a judgement of them takes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from parity.candidates.answer import Answer
from parity.candidates.hosts import NO_QUERIES
from parity.compare.distance import differences
from parity.compare.result import Verdict, Worst
from parity.compare.solution import Solution, from_candidate, from_glmnet, terms
from parity.model.arrays import Array, Mask
from parity.model.certificate import Certificate, certify
from parity.model.problem import Problem
from parity.model.queries import Queries
from parity.oracle.defects import Defect
from parity.oracle.source import Reference


@dataclass(frozen=True, eq=False)
class Comparison:
    """Both sides of a case, scored. Paths can differ in length; `shared` points are in both."""

    problem: Problem
    queries: Queries
    tolerance: float
    answer: Answer
    reference: Reference
    ours: Solution
    theirs: Solution
    our_scores: Certificate
    their_scores: Certificate
    #: (shared, K·(p+1)), free of units.
    diffs: Array

    @property
    def shared(self) -> int:
        return len(self.diffs)

    @cached_property
    def by_lambda(self) -> Array:
        return self.diffs.max(axis=1)

    @cached_property
    def defects(self) -> dict[Defect, Mask]:
        """The catalogued defects that the candidate's path runs into, and at which lambdas."""
        struck = {defect: self._struck(defect) for defect in self.reference.defects}
        return {defect: where for defect, where in struck.items() if where.any()}

    @property
    def whole_path_strikes(self) -> list[Mask]:
        return [where for defect, where in self.defects.items() if defect.whole_path]

    def _struck(self, defect: Defect) -> Mask:
        where = np.zeros(len(self.ours), dtype=bool)
        seen = self.theirs[: self.shared] if defect.seen_in_answer else self.ours
        if len(seen):
            where[: len(seen)] = defect.strikes(self.problem, seen.coefs)
        return where

    def worst_coefficient(self, among: Mask) -> tuple[float, Worst]:
        point = int(np.where(among, self.by_lambda, -1).argmax())
        term = int(self.diffs[point].argmax())
        values = (
            side[point : point + 1].table()[0, term].item() for side in (self.ours, self.theirs)
        )
        at = self.theirs.lambdas[point].item()
        return self.by_lambda[point].item(), Worst(terms(self.problem)[term], at, *values)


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


def compare(
    problem: Problem,
    answer: Answer,
    reference: Reference,
    tolerance: float,
    queries: Queries = NO_QUERIES,
) -> Comparison:
    """Raises CandidateError if the candidate's answer has a wrong shape, NaN or Inf."""
    theirs = from_glmnet(problem, reference.answer)
    ours = from_candidate(problem, answer, len(theirs))
    both = certify(
        problem, *(np.concatenate(pair) for pair in zip(*map(_parts, (ours, theirs)), strict=True))
    )
    split, shared = len(ours), slice(min(len(ours), len(theirs)))
    return Comparison(
        problem,
        queries,
        tolerance,
        answer,
        reference,
        ours,
        theirs,
        Certificate(both.objective[:split], both.kkt[:split]),
        Certificate(both.objective[split:], both.kkt[split:]),
        differences(problem, ours[shared], theirs[shared]),
    )


def _parts(solution: Solution) -> tuple[Array, Array, Array]:
    return solution.lambdas, solution.intercepts, solution.coefs
