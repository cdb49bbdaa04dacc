"""glmnet's answer to a case, from a recording where there is one, and otherwise live."""

import time
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Literal

import numpy as np

from parity.candidates.answer import Answer, CandidateError, CandidateTimeout, Unsupported
from parity.errors import OracleUnavailable
from parity.model.problem import Problem
from parity.model.queries import Queries
from parity.oracle import defects, recordings
from parity.oracle.environments import DEFAULT_VERSION, SYSTEM, check_version, installed
from parity.oracle.live import LiveGlmnet

Source = Literal["recorded", "live"]
ORACLE_TIMEOUT = 120.0
_HANG = 3.0  # seconds


@dataclass(frozen=True, eq=False)
class Reference:
    """Where glmnet failed, `answer` has the lambdas that it finished, if any, and a `failure`."""

    answer: Answer
    source: Source
    versions: dict[str, str]
    defects: tuple[defects.Defect, ...]
    #: R died, or our call to it raised. Unlike a failure that glmnet reports, this excuses nothing.
    crashed: bool = False
    timed_out: bool = False
    #: What glmnet returns at its default convergence. None where a recording lacks it.
    default: Answer | None = None


class Oracle:
    """R is started only when a case needs it. Use each Oracle from one thread at a time."""

    def __init__(
        self,
        version: str = DEFAULT_VERSION,
        source: Source | None = None,
        timeout: float = ORACLE_TIMEOUT,
    ) -> None:
        self._version, self._source, self._timeout = check_version(version), source, timeout
        self._live: LiveGlmnet | None = None
        self._recordings: dict[Path, recordings.Recording | None] = {}

    def reference(
        self, problem: Problem, queries: Queries, origin: Path | None = None
    ) -> Reference:
        """`origin` is the file that defined the case, beside which its recording is kept."""
        if self._source != "live" and (recording := self._recording(origin)):
            key, versions = recordings.key(problem, queries), recording.versions
            if (answer := recording.answers.get(key)) is not None:
                known = defects.applicable(problem, versions["glmnet"])
                default = recording.answers.get(key + recordings.DEFAULT)
                return Reference(answer, "recorded", versions, known, default=default)
        if self._source == "recorded":
            raise OracleUnavailable(
                f"there is no recorded answer from glmnet {self._version} for these data and "
                "settings. Run `parity record` on the suite, or leave out --oracle recorded."
            )
        versions = self.live().versions
        if queries.invalid:  # a restatement could mend it
            return Reference(self.default(problem, queries), "live", versions, ())
        start = time.monotonic()
        reference = self._ask(problem, queries)
        # It is never much slower than the tighter fit, unless it hangs for want of a restatement.
        seconds = min(_HANG + 5 * (time.monotonic() - start), self._timeout)
        return replace(reference, default=self.default(problem, queries, seconds))

    def default(self, problem: Problem, queries: Queries, seconds: float | None = None) -> Answer:
        """Live glmnet at its default convergence, as a user calls it."""
        try:
            return self.live().at(None, problem, queries, seconds or self._timeout)
        except CandidateTimeout:
            return _nothing("it gave no answer in time")
        except (CandidateError, Unsupported) as error:
            return _nothing(error)

    def is_live_for(self, origin: Path | None) -> bool:
        """Whether R is sure to be asked about the cases that `origin` defines."""
        if self._source is not None:
            return self._source == "live"
        return origin is None or not recordings.path_for(origin, self._version).exists()

    def launch(self) -> None:
        """Have R load meanwhile, where it will be needed. An install waits until it is."""
        if self._version == SYSTEM or self._version in installed():
            self._glmnet().launch()

    def live(self) -> LiveGlmnet:
        self._glmnet().start()
        return self._glmnet()

    def _glmnet(self) -> LiveGlmnet:
        self._live = self._live or LiveGlmnet(self._version, timeout=self._timeout)
        return self._live

    def kill(self) -> None:
        if self._live:
            self._live.kill()

    def close(self) -> None:
        if self._live:
            self._live.close()

    def _recording(self, origin: Path | None) -> recordings.Recording | None:
        if origin is None:
            return None
        if origin not in self._recordings:
            path = recordings.path_for(origin, self._version)
            self._recordings[origin] = _load(path, path.exists() and path.stat().st_mtime_ns)
        return self._recordings[origin]

    def _ask(self, problem: Problem, queries: Queries) -> Reference:
        glmnet = self.live()
        known = defects.applicable(problem, glmnet.versions["glmnet"])
        if any(defect.voids_answer for defect in known):
            return Reference(_nothing("it was not asked"), "live", glmnet.versions, known)
        for _ in range(2):  # R may have been killed from outside
            try:
                return Reference(glmnet.answer(problem, queries), "live", glmnet.versions, known)
            except Unsupported as error:
                return Reference(_nothing(error), "live", glmnet.versions, known)
            except CandidateTimeout as error:
                return Reference(_nothing(error), "live", glmnet.versions, known, timed_out=True)
            except CandidateError as error:
                answer = _nothing(error)
        return Reference(answer, "live", glmnet.versions, known, crashed=True)


@lru_cache(maxsize=32)
def _load(path: Path, _modified: int) -> recordings.Recording | None:
    return recordings.load(path)


def _nothing(error: Exception | str) -> Answer:
    return Answer(
        {name: np.empty(0) for name in ("lambdas", "intercepts", "coefs")}, (), str(error)
    )
