"""Examining one problem: bound the candidate's error, and put any doubt to live glmnet."""

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from parity.candidates.answer import Answer, CandidateError, CandidateTimeout, Unsupported
from parity.candidates.hosts import ChildHost, Host
from parity.compare import outcome, verdict
from parity.compare.comparison import compare
from parity.compare.result import Precision, Verdict
from parity.compare.solution import Solution, from_candidate
from parity.compare.standard import Standard
from parity.oracle.source import Oracle, Reference
from parity.report.results import OracleInfo
from parity.workflows.checker import Checker
from parity.workflows.hunt.specimen import Specimen

#: How many earlier calls are kept, for a fault that depends on them.
MEMORY = 2000


@dataclass(frozen=True, eq=False)
class Examined:
    specimen: Specimen
    #: Fields of a CaseResult.
    fields: dict[str, Any]
    #: The candidate's, where it is well formed.
    solution: Solution | None = None
    #: glmnet's, where it was asked.
    reference: Reference | None = None
    timed_out: bool = False

    @property
    def verdict(self) -> Verdict:
        return self.fields["verdict"]

    @property
    def failed(self) -> bool:
        """Problems are drawn to be extreme, so one that cannot be decided is no finding."""
        unexcused = self.verdict == "glmnet-off" and not self.fields["excuse"]
        return unexcused or self.verdict in ("mismatch", "error")


class Examiner:
    """One candidate host and one oracle, for one thread."""

    def __init__(
        self, host: Host, oracle: Oracle, tolerance: float, precision: Precision = "exact"
    ) -> None:
        self.host, self.oracle = host, oracle
        self.tolerance, self.precision = tolerance, precision
        self.oracles: set[OracleInfo] = set()
        #: What the candidate has been asked, oldest first.
        self.history: deque[Specimen] = deque(maxlen=MEMORY)

    def ask(self, specimen: Specimen) -> Answer:
        self.history.append(specimen.but())  # a copy, without the Problem and its arrays
        return self.host.answer(specimen.problem, specimen.queries)

    def examine(self, specimen: Specimen, sampled: bool = False) -> Examined:
        """A `sampled` answer goes to glmnet even where it passes the error bound."""
        problem = specimen.problem
        fields: dict[str, Any]
        try:
            answer = self.ask(specimen)
            ours = from_candidate(problem, answer, expected=0)
            sampled = sampled or specimen.asks_more
            if not sampled and (found := verdict.judge_by_bound(problem, ours, self.tolerance)):
                fields = {"verdict": found.verdict, "compared": list(found.compared)}
                return Examined(specimen, fields, ours)
            c = compare(self._standard(specimen), answer, specimen.queries, self.precision)
            fields = outcome.fields(c, verdict.judge(c), kept_terms=0)
            return Examined(specimen, fields, c.ours, c.reference)
        except Unsupported as reason:
            return Examined(specimen, {"verdict": "unsupported", "message": str(reason)})
        except CandidateError as error:
            found = verdict.judge_error(standard := self._standard(specimen), error)
            fields = outcome.of_error(error) | {"verdict": found.verdict, "message": found.message}
            timed_out = isinstance(error, CandidateTimeout)
            return Examined(specimen, fields, None, standard.reference, timed_out)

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
        return Checker(self.host, self.oracle, self.tolerance, self.precision)

    def kill(self) -> None:
        self.host.kill()
        self.oracle.kill()

    def close(self) -> None:
        self.host.close()
        self.oracle.close()

    def _standard(self, specimen: Specimen) -> Standard:
        reference = self.oracle.reference(specimen.problem, specimen.queries)
        versions = reference.versions
        self.oracles.add(OracleInfo(reference.source, versions["glmnet"], versions["r"]))
        return Standard.of(specimen.problem, reference, self.tolerance)
