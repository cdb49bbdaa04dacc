"""From two answers to a verdict. Every doubt ends in a failing one."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from parity.candidates.answer import Answer
from parity.compare import quantities
from parity.compare.distance import differences, equivalent
from parity.compare.result import Verdict, Worst
from parity.compare.solution import Solution, from_candidate, from_glmnet, terms
from parity.errors import ParityError
from parity.model.arrays import Array, Mask
from parity.model.certificate import OPTIMAL, Certificate, certify
from parity.model.problem import Problem
from parity.oracle.defects import Defect
from parity.oracle.source import Reference
from parity.solver.solve import solve

DEFAULT_TOLERANCE = 1e-6


@dataclass(frozen=True, eq=False)
class Comparison:
    """Both sides of a case, scored. Paths can differ in length; `shared` points are in both."""

    problem: Problem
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


def compare(problem: Problem, answer: Answer, reference: Reference, tolerance: float) -> Comparison:
    """Raises CandidateError if the candidate's answer has a wrong shape, NaN or Inf."""
    theirs = from_glmnet(problem, reference.answer)
    ours = from_candidate(problem, answer, len(theirs))
    both = certify(
        problem, *(np.concatenate(pair) for pair in zip(*map(_parts, (ours, theirs)), strict=True))
    )
    split, shared = len(ours), slice(min(len(ours), len(theirs)))
    return Comparison(
        problem,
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


def judge(c: Comparison) -> Judgement:
    """Raises CandidateError if a further quantity, such as df, has a wrong shape or NaN."""
    agree, alike, off = _classify(c)
    broken = _breakdown(c)
    if wrong_lambdas := _wrong_lambdas(c, broken is not None):
        return wrong_lambdas
    if (wrong := ~(agree | alike | off)).any():
        message = "the coefficients differ from glmnet's"
        return Judgement("mismatch", message, *c.worst_coefficient(wrong), compared=("coefs",))
    if (beyond := c.our_scores.kkt[c.shared :]).size and beyond.max() > OPTIMAL:
        message = f"glmnet failed ({broken}), and the candidate is not optimal where it did"
        return Judgement("mismatch", message)
    found = []
    if c.shared and broken is None:
        sides, answers = (c.ours[: c.shared], c.theirs[: c.shared]), (c.answer, c.reference.answer)
        paired = quantities.Paired(c.problem, *sides, agree | alike, not alike.any(), *answers)
        found = list(quantities.compare(paired))
    compared = ("coefs", *(worst.term for _, worst in found)) if c.shared else ()
    diff, worst = max(found, key=lambda item: item[0], default=(0.0, None))
    if worst and diff > c.tolerance:
        message = f"the coefficients agree, but {worst.term} differs from glmnet's"
        return Judgement("mismatch", message, diff, worst, compared=compared)
    if broken or off.any():
        return _glmnet_off(c, off, broken, compared)
    if alike.any():
        message = "the optimum is not unique; both sides are optimal and predict alike"
        return Judgement("equivalent", message, *c.worst_coefficient(alike), compared=compared)
    return Judgement("match", "", *c.worst_coefficient(agree), compared=compared)


def _classify(c: Comparison) -> tuple[Mask, Mask, Mask]:
    """At each shared lambda: within tolerance, equivalent, or optimal while glmnet is not."""
    ours, theirs = c.our_scores.kkt[: c.shared], c.their_scores.kkt[: c.shared]
    agree = c.by_lambda <= c.tolerance
    alike = ~agree & (np.maximum(ours, theirs) <= max(c.tolerance, OPTIMAL))
    for i in np.flatnonzero(alike):
        alike[i] = equivalent(c.problem, c.ours[i : i + 1], c.theirs[i : i + 1], c.tolerance)
    # Where the objective is nearly flat, a defect can move glmnet and still leave a small residual.
    struck = np.any([where[: c.shared] for where in c.defects.values()], axis=0)
    behind = (theirs > OPTIMAL) | (struck & (theirs / 100 > ours + 1e-14))
    # A defect that moves glmnet's own lambdas can leave it optimal, but for another lambda.
    pair = (side.lambdas[: c.shared] for side in (c.ours, c.theirs))
    behind |= struck & (quantities.relative(None, *pair) > c.tolerance)
    return agree, alike, ~agree & ~alike & (ours <= OPTIMAL) & behind


def _breakdown(c: Comparison) -> str | None:
    """Why glmnet's path as a whole, with its length and its summaries, cannot be the standard."""
    if c.reference.answer.failure:
        return c.reference.answer.failure
    if len(c.theirs) < len(c.reference.answer.lambdas) or not len(c.theirs):
        return "it returned NaN or Inf"
    if _whole_path_defect(c) and np.max(c.reference.answer.arrays.get("dev_ratio", 0)) > 1 + 1e-6:
        return "it claims to explain more than all of the deviance"
    own_path = c.problem.options.lambdas is None
    if own_path and any(d.moves_path for d in c.defects) and _unlike(c, c.theirs.lambdas):
        return "its path starts or stops in the wrong place"
    # What another defect does to a single point says nothing of the path as a whole.
    apart = np.zeros(len(c.theirs), dtype=bool)
    for defect, where in c.defects.items():
        if not defect.whole_path and not any(w[where].all() for w in _whole_path_strikes(c)):
            apart[: c.shared] |= where[: c.shared]
    kkt = c.their_scores.kkt[~apart].max(initial=0)
    if _whole_path_defect(c) and kkt > max(c.tolerance, OPTIMAL):
        same = len(c.ours) == len(c.theirs) and c.by_lambda.max() <= c.tolerance
        return None if same else "it is not at the optimum"
    return None


def _whole_path_strikes(c: Comparison) -> list[Mask]:
    return [where for defect, where in c.defects.items() if defect.whole_path]


def _whole_path_defect(c: Comparison) -> bool:
    return bool(_whole_path_strikes(c))


def _wrong_lambdas(c: Comparison, broken: bool) -> Judgement | None:
    asked = c.problem.options.lambdas
    if not broken:
        return _unlike(c, c.theirs.lambdas)
    if asked is not None:
        return _unlike(c, asked)
    if not _whole_path_defect(c):  # glmnet's lambdas are good as far as they go
        unlike = _unlike(c, c.theirs.lambdas, may_go_on=True)
        if unlike or len(c.ours) == len(c.theirs):
            return unlike
    try:  # where glmnet's lambdas are spoilt or missing, its rules for them stand in
        return _unlike(c, solve(c.problem).lambdas, "by glmnet's rules it")
    except ParityError as error:
        return Judgement("mismatch", f"neither glmnet nor its rules give these lambdas: {error}")


def _unlike(
    c: Comparison, standard: Array, whose: str = "glmnet's", may_go_on: bool = False
) -> Judgement | None:
    """The mismatch, if the candidate's lambdas are not `standard`."""
    ours = c.ours.lambdas
    shared = min(len(ours), len(standard))
    diffs = quantities.relative(None, ours[:shared], standard[:shared])
    if shared and diffs.max() > c.tolerance:
        i = int(diffs.argmax())
        worst = Worst("lambda", standard[i].item(), ours[i].item(), standard[i].item())
        message = f"lambda number {i + 1} is {ours[i]:.7g}, and {whose} is {standard[i]:.7g}"
        return Judgement("mismatch", message, diffs[i].item(), worst, compared=("lambdas",))
    if len(ours) < len(standard) or (len(ours) > len(standard) and not may_go_on):
        worst = Worst("path length", None, len(ours), len(standard))
        message = f"the path has {len(ours)} lambdas, and {whose} has {len(standard)}"
        return Judgement("mismatch", message, 1.0, worst, compared=("lambdas",))
    return None


def _glmnet_off(
    c: Comparison, off: Mask, broken: str | None, compared: tuple[str, ...]
) -> Judgement:
    reference = c.reference
    covering = [
        defect
        for defect, where in c.defects.items()
        if (defect.whole_path or not broken) and not (off & ~where[: c.shared]).any()
    ]
    excuse = None
    if covering and not reference.crashed:
        excuse = f"glmnet defect {covering[0].name}: {covering[0].summary}"
        compared = compared or ("certificate",)
    elif reference.answer.failure and not reference.crashed:
        excuse = f"glmnet failed: {reference.answer.failure}"
    how = broken or f"its KKT residual is {c.their_scores.kkt.max():.1e}"
    message = f"the candidate is certified optimal and glmnet is not: {how}"
    diff, worst = c.worst_coefficient(off if off.any() else ~off) if c.shared else (None, None)
    return Judgement("glmnet-off", message, diff, worst, excuse, compared)
