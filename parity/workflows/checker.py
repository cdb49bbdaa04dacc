"""Checking one case: ask both sides, judge, diagnose."""

import threading
from dataclasses import dataclass, field
from typing import Any

from parity.candidates.answer import Answer, CandidateError, CandidateTimeout, Unsupported
from parity.candidates.hosts import Host
from parity.compare import outcome, verdict
from parity.compare.causes.diagnose import diagnose
from parity.compare.comparison import compare
from parity.compare.result import CaseResult
from parity.data.case import Case
from parity.model.problem import Problem
from parity.model.queries import Queries
from parity.oracle.source import Oracle
from parity.report.model import OracleInfo

#: A candidate that has timed out this often without ever answering is not asked again.
TRIES = 3


@dataclass
class Patience:
    """Shared by the jobs of a run."""

    timeouts: int = 0
    answered: bool = False
    lock: threading.Lock = field(default_factory=threading.Lock)


class Checker:
    """One candidate host and one oracle, for one thread. It closes both."""

    def __init__(
        self,
        host: Host,
        oracle: Oracle,
        tolerance: float = verdict.DEFAULT_TOLERANCE,
        detail: int = 0,
        patience: Patience | None = None,
    ) -> None:
        """`detail` is the number of coefficient paths to keep even where a case matches."""
        self._host, self._oracle, self._tolerance, self._detail = host, oracle, tolerance, detail
        self._patience = patience or Patience()
        #: The oracles that have answered so far.
        self.oracles: set[OracleInfo] = set()

    def check(self, case: Case) -> CaseResult:
        problem, queries = case.load()
        try:
            found = self._judge(case, problem, queries, self._ask(problem, queries))
        except Unsupported as reason:
            found = {"verdict": "unsupported", "message": str(reason)}
        except CandidateError as error:
            found = {"verdict": "error", "message": str(error)}
        return CaseResult(
            id=case.id,
            suite=case.suite,
            fixture=case.fixture,
            settings=case.settings,
            shape=(problem.n, problem.p),
            **found,
        )

    def _ask(self, problem: Problem, queries: Queries) -> Answer:
        patience = self._patience
        if patience.timeouts >= TRIES and not patience.answered:
            raise CandidateError(f"not run, after {TRIES} timeouts and no answer")
        try:
            answer = self._host.answer(problem, queries)
        except CandidateTimeout:
            with patience.lock:
                patience.timeouts += 1
            raise
        patience.answered = True
        return answer

    def _judge(
        self, case: Case, problem: Problem, queries: Queries, answer: Answer
    ) -> dict[str, Any]:
        reference = self._oracle.reference(problem, queries, case.origin)
        versions = reference.versions
        self.oracles.add(OracleInfo(reference.source, versions["glmnet"], versions["r"]))
        comparison = compare(problem, answer, reference, self._tolerance, queries)
        judgement = verdict.judge(comparison)
        kept = max(self._detail, 0 if judgement.verdict == "match" else outcome.KEPT_TERMS)
        found = outcome.fields(comparison, judgement, kept)
        if judgement.verdict == "mismatch":
            found["diagnosis"] = diagnose(comparison, judgement)
        return found

    def kill(self) -> None:
        self._host.kill()
        self._oracle.kill()

    def close(self) -> None:
        self._host.close()
        self._oracle.close()
