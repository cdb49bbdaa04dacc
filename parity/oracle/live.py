"""Live R glmnet, in a worker."""

import time
from dataclasses import asdict, replace
from typing import Any

from parity.candidates.answer import Answer, CandidateTimeout
from parity.candidates.hosts import DEFAULT_TIMEOUT, NO_QUERIES, Worker
from parity.errors import OracleUnavailable
from parity.model.certificate import OPTIMAL, certify
from parity.model.problem import Problem
from parity.model.queries import Queries
from parity.oracle.convergence import Attempt, Convergence, attempts, implied_residual
from parity.oracle.environments import DEFAULT_VERSION, SYSTEM, environment
from parity.oracle.rpy2_fit import OUT_OF_PASSES, UNSETTLED

# rpy2 starts R three times, so packages are left for fit.R to load. Packages come compiled, and a
# larger heap spares the collector most of its passes over the Matrix package.
QUICK_START = {"R_DEFAULT_PACKAGES": "utils", "R_ENABLE_JIT": "0", "R_NSIZE": "3M"}


class LiveGlmnet(Worker):
    """glmnet as tightly converged as a short budget allows, or with `tight=False` at its
    defaults."""

    def __init__(
        self, version: str = DEFAULT_VERSION, tight: bool = True, timeout: float = DEFAULT_TIMEOUT
    ) -> None:
        found = environment(version)
        variables = found.variables if version == SYSTEM else found.variables | QUICK_START
        super().__init__("parity.oracle.rpy2_fit:fit", found.python, timeout, variables)
        self._version, self._tight = version, tight
        self._control: Convergence | None = None

    def answer(self, problem: Problem, queries: Queries = NO_QUERIES) -> Answer:
        if not self._tight:
            return self.at(None, problem, queries, self.timeout)
        self.start()
        start = time.monotonic()
        failed: list[Answer] = []
        for attempt in attempts(problem, self.versions["glmnet"]):
            spent = time.monotonic() - start
            if spent > attempt.seconds:
                continue
            try:
                seconds = min(attempt.seconds, self.timeout) - spent
                answer = self.at(attempt.control, problem, queries, seconds)
            except CandidateTimeout:
                if attempt.seconds < self.timeout:
                    continue
                raise CandidateTimeout(f"no answer within {self.timeout:g} s") from None
            answer = answer if attempt.tight else replace(answer, thresh=attempt.control.thresh)
            if not (failure := _stopped_short(problem, attempt, answer, [answer, *failed])):
                return answer
            failed.append(replace(answer, failure=failure))
        return max(failed, key=lambda answer: len(answer.lambdas))  # the tightest that got as far

    def at(
        self, control: Convergence | None, problem: Problem, queries: Queries, seconds: float
    ) -> Answer:
        """One fit. With no `control` it is glmnet as a user calls it, with nothing restated."""
        self.start()
        usual, self.timeout, self._control = self.timeout, seconds, control
        try:
            return super().answer(problem, queries)
        finally:
            self.timeout = usual

    def _request(self, problem: Problem, queries: Queries) -> dict[str, Any]:
        request = super()._request(problem, queries)
        request["options"]["control"] = self._control and asdict(self._control)
        return request

    def _load_error(self, reason: str) -> Exception:
        version = self._version
        remedy = (
            "Install glmnet in your R and this package with its `r` extra, and put R on PATH or "
            "set R_HOME. Or leave out --glmnet system, to have parity install an R of its own."
            if version == SYSTEM
            else f"Run `parity oracle remove {version}`, and it is installed afresh on next use."
        )
        return OracleUnavailable(f"cannot start R glmnet ({version}): {reason}\n{remedy}")


def _stopped_short(
    problem: Problem, attempt: Attempt, answer: Answer, tried: list[Answer]
) -> str | None:
    """Why another attempt may do better, if it may. Reweighting that has once failed to settle may
    be cycling, which a looser setting takes for convergence."""
    counts_rounds = attempt.control.epsnr == 0
    if answer.failure:
        return answer.failure if counts_rounds or answer.failure == OUT_OF_PASSES else None
    if not (counts_rounds or any(UNSETTLED in note for one in tried for note in one.notes)):
        return None
    intercepts, coefs = problem.stack(answer.intercepts, answer.coefs)
    kkt = certify(problem, answer.lambdas, intercepts, coefs).kkt
    met = kkt <= (OPTIMAL if attempt.tight else implied_residual(answer.thresh, coefs))
    # The first point of glmnet's own path is not solved at its label.
    return None if met[problem.options.lambdas is None :].all() else "it did not converge tightly"
