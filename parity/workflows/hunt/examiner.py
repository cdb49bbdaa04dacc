"""Examining one problem: screen the candidate's answer, and put any doubt to live glmnet."""

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from parity.candidates.answer import Answer, CandidateError, CandidateTimeout, Unsupported
from parity.candidates.hosts import NO_QUERIES, ChildHost, Host
from parity.compare import outcome, verdict
from parity.compare.comparison import Comparison, Judgement, compare
from parity.compare.solution import Solution, from_candidate, from_glmnet
from parity.model.arrays import Array
from parity.model.certificate import certify
from parity.model.problem import Problem
from parity.oracle.source import Oracle, Reference
from parity.report.model import OracleInfo
from parity.workflows.checker import Checker
from parity.workflows.hunt.precision import ROUNDING, uncertainty
from parity.workflows.hunt.specimen import Specimen

#: docs/hunt.md says what each means.
Status = Literal[
    "certified", "agreed", "excused", "undecidable", "refused", "slow", "unsupported", "failed"
]
#: How many earlier calls are kept, for a fault that depends on them.
MEMORY = 2000


@dataclass(frozen=True, eq=False)
class Examined:
    specimen: Specimen
    status: Status
    #: Fields of a CaseResult.
    fields: dict[str, Any]
    #: The candidate's, where it is well formed.
    solution: Solution | None = None
    #: glmnet's, where it was asked.
    reference: Reference | None = None
    timed_out: bool = False


class Examiner:
    """One candidate host and one oracle, for one thread."""

    def __init__(self, host: Host, oracle: Oracle, tolerance: float) -> None:
        self.host, self.oracle, self.tolerance = host, oracle, tolerance
        self.oracles: set[OracleInfo] = set()
        #: What the candidate has been asked, oldest first.
        self.history: deque[Specimen] = deque(maxlen=MEMORY)

    def ask(self, specimen: Specimen) -> Answer:
        self.history.append(specimen.but())  # a copy, without the Problem and its arrays
        return self.host.answer(specimen.problem)

    def examine(self, specimen: Specimen, sampled: bool = False) -> Examined:
        """A `sampled` answer goes to glmnet even where it passes the screen."""
        problem = specimen.problem
        try:
            answer = self.ask(specimen)
            ours = from_candidate(problem, answer, expected=0)
            if not sampled and self._screen(problem, ours):
                fields = {"verdict": "match", "compared": ["certificate"]}
                return Examined(specimen, "certified", fields, ours)
            return self._confirm(specimen, answer)
        except Unsupported as reason:
            fields = {"verdict": "unsupported", "message": str(reason)}
            return Examined(specimen, "unsupported", fields)
        except CandidateError as error:
            return self._confirm_error(specimen, error)

    @contextmanager
    def waiting(self, seconds: float | None) -> Iterator[None]:
        """Meanwhile the candidate gets no more than this time per problem."""
        host = self.host
        if seconds is None or not isinstance(host, ChildHost):
            yield
            return
        usual, host.timeout = host.timeout, min(host.timeout, seconds)
        try:
            yield
        finally:
            host.timeout = usual

    def checker(self) -> Checker:
        """One that shares this host and oracle, and so is not to be closed."""
        return Checker(self.host, self.oracle, self.tolerance)

    def kill(self) -> None:
        self.host.kill()
        self.oracle.kill()

    def close(self) -> None:
        self.host.close()
        self.oracle.close()

    def _screen(self, problem: Problem, ours: Solution) -> bool:
        """Whether the certificate alone puts the answer well within tolerance of the optimum."""
        asked, enough = problem.options.lambdas, self.tolerance / 4
        if asked is not None and not (
            len(asked) == len(ours) and np.allclose(asked, ours.lambdas, rtol=ROUNDING, atol=0)
        ):
            return False
        kkt = _kkt(problem, ours)
        if kkt.max() > enough or not (doubtful := kkt > ROUNDING).any():
            return bool(kkt.max() <= enough)
        points = Solution(ours.lambdas[doubtful], ours.intercepts[doubtful], ours.coefs[doubtful])
        return bool(uncertainty(problem, points, kkt[doubtful]).max() <= enough)

    def _reference(self, problem: Problem) -> Reference:
        reference = self.oracle.reference(problem, NO_QUERIES)
        versions = reference.versions
        self.oracles.add(OracleInfo(reference.source, versions["glmnet"], versions["r"]))
        return reference

    def _confirm(self, specimen: Specimen, answer: Answer) -> Examined:
        reference = self._reference(specimen.problem)
        comparison = compare(specimen.problem, answer, reference, self.tolerance)
        judgement = verdict.judge(comparison)
        status: Status
        if judgement.verdict in ("match", "equivalent"):
            status = "agreed"
        elif judgement.excuse:
            status = "excused"
        else:
            status = "failed" if _beyond_doubt(comparison, judgement) else "undecidable"
        fields = outcome.fields(comparison, judgement, kept_terms=0)
        return Examined(specimen, status, fields, comparison.ours, reference)

    def _confirm_error(self, specimen: Specimen, error: CandidateError) -> Examined:
        """An error is a fault only on a problem that glmnet shows to have a definite answer."""
        problem = specimen.problem
        reference = self._reference(problem)
        theirs = from_glmnet(problem, reference.answer)
        definite = (
            not reference.answer.failure
            and 0 < len(theirs) == len(reference.answer.lambdas)
            and uncertainty(problem, theirs, _kkt(problem, theirs)).max() <= self.tolerance
        )
        return Examined(
            specimen,
            "failed" if definite else "refused",
            {"verdict": "error", "message": str(error)},
            reference=reference,
            timed_out=isinstance(error, CandidateTimeout),
        )


def _kkt(problem: Problem, points: Solution) -> Array:
    return certify(problem, points.lambdas, points.intercepts, points.coefs).kkt


def _beyond_doubt(c: Comparison, judgement: Judgement) -> bool:
    """Whether a failing verdict is more than rounding and glmnet's own convergence can explain."""
    kkt = c.their_scores.kkt
    if judgement.verdict == "glmnet-off":
        return c.reference.crashed or kkt.max(initial=0) > c.tolerance
    if judgement.max_diff is None or judgement.worst is None or not len(kkt):
        return False
    if judgement.compared == ("lambdas",) and _dust_decides_path(c):
        return False
    doubt = np.where(kkt <= c.tolerance, uncertainty(c.problem, c.theirs, kkt), np.inf)
    if judgement.compared == ("coefs",):
        doubt = doubt[c.theirs.lambdas == judgement.worst.at]
    return bool(judgement.max_diff > c.tolerance + 3 * doubt.max())


def _dust_decides_path(c: Comparison) -> bool:
    """Whether rounding sets glmnet's own path: its start, where no column pulls at all; or its
    end, where dfmax counts a column that is zero in another optimum."""
    options = c.problem.options
    if options.lambdas is not None:
        return False
    if _kkt(c.problem, replace(c.theirs[:1], lambdas=np.zeros(1)))[0] <= c.tolerance:
        return True
    ours, theirs = (side.coefs[: c.shared].any(axis=1) for side in (c.ours, c.theirs))
    optimal = c.our_scores.kkt.max() <= c.tolerance
    return bool(options.dfmax is not None and optimal and (ours != theirs)[1:].any())
