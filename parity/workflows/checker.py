"""Checking one case: ask both sides, judge, diagnose."""

from dataclasses import replace
from functools import partial
from typing import Any

from parity.candidates.answer import Answer, CandidateError, CandidateTimeout, Unsupported
from parity.candidates.hosts import Host
from parity.compare import outcome, verdict
from parity.compare.causes.diagnose import diagnose
from parity.compare.comparison import compare
from parity.compare.contract import Contract, with_check
from parity.compare.result import AGREEING, CaseResult, Precision
from parity.compare.standard import Standard
from parity.data.case import Case
from parity.model.problem import Problem
from parity.model.queries import Queries
from parity.oracle.source import Oracle
from parity.report.results import OracleInfo

#: A candidate that has timed out this often without ever answering is not asked again.
TRIES = 3


class Patience:
    """Shared by the jobs of one process."""

    def __init__(self) -> None:
        self._timeouts, self._answered = 0, False

    def ask(self, host: Host, problem: Problem, queries: Queries) -> Answer:
        if self._timeouts >= TRIES and not self._answered:
            raise CandidateError(f"not run, after {TRIES} timeouts and no answer")
        try:
            answer = host.answer(problem, queries)
        except CandidateTimeout:
            self._timeouts += 1
            raise
        self._answered = True
        return answer


class Checker:
    """One candidate host and one oracle, for one thread. It closes both."""

    def __init__(
        self,
        host: Host,
        oracle: Oracle,
        tolerance: float = verdict.DEFAULT_TOLERANCE,
        precision: Precision = "exact",
        detail: int = 0,
        patience: Patience | None = None,
    ) -> None:
        """`detail` is the number of coefficient paths to keep even where a case matches."""
        self._host, self._oracle, self._detail = host, oracle, detail
        self._tolerance, self._precision = tolerance, precision
        self._patience = patience or Patience()
        self._begun = False
        #: The oracles that have answered so far.
        self.oracles: set[OracleInfo] = set()

    def check(self, case: Case) -> CaseResult:
        if not self._begun and self._oracle.is_live_for(case.origin):
            self._oracle.launch()
        self._begun = True
        problem, queries = case.load()
        try:
            found = self._judge(case, problem, queries)
        except Unsupported as reason:
            found = {"verdict": "unsupported", "message": str(reason)}
        except CandidateError as error:
            found = outcome.of_error(error)
        return CaseResult(
            id=case.id,
            suite=case.suite,
            fixture=case.fixture,
            settings=case.settings,
            shape=(problem.n, problem.p),
            **found,
        )

    def _judge(self, case: Case, problem: Problem, queries: Queries) -> dict[str, Any]:
        ask = partial(self._patience.ask, self._host)
        answer = ask(problem, replace(queries, invalid=None))
        reference = self._oracle.reference(problem, queries, case.origin)
        versions = reference.versions
        self.oracles.add(OracleInfo(reference.source, versions["glmnet"], versions["r"]))
        contract = Contract(ask, problem, queries, answer, self._tolerance)
        if queries.invalid:
            if answer.failure:
                raise CandidateError(f"it reported a failure on valid input: {answer.failure}")
            refused = {"verdict": "match", "source": reference.source}
            return with_check(refused, contract.refusal(reference))
        standard = Standard.of(problem, reference, self._tolerance)
        comparison = compare(standard, answer, queries, self._precision)
        judgement = verdict.judge(comparison)
        kept = max(self._detail, 0 if judgement.verdict == "match" else outcome.KEPT_TERMS)
        found = outcome.fields(comparison, judgement, kept)
        checked = contract.check()
        if not (checked and checked.breach):
            if answer.declined and (judgement.verdict in AGREEING or judgement.excuse):
                # The rest is right, but it is not what the case asks.
                raise Unsupported(answer.declined)
            if judgement.verdict == "mismatch":
                found["diagnosis"] = diagnose(comparison, judgement)
        if queries.check and not checked:
            found["notes"].append("its own defaults were not checked, as its signature has none")
        return with_check(found, checked) if checked else found

    def kill(self) -> None:
        self._host.kill()
        self._oracle.kill()

    def close(self) -> None:
        self._host.close()
        self._oracle.close()
