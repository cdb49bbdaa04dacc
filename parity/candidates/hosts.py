"""Where an implementation runs: in this process, or in a child that is restarted when it dies."""

import sys
import threading
from abc import ABC, abstractmethod
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from parity.candidates import convention, wire
from parity.candidates.answer import Answer, CandidateError, request
from parity.candidates.child import Child
from parity.candidates.signatures import Function
from parity.errors import InputError
from parity.model.problem import Problem
from parity.model.queries import Queries

DEFAULT_TIMEOUT = 60.0
NO_QUERIES = Queries()
_WORKER = Path(__file__).with_name("worker.py")


class Host(ABC):
    """One running implementation. Use each from one thread at a time; `kill` is the exception."""

    @abstractmethod
    def answer(self, problem: Problem, queries: Queries = NO_QUERIES) -> Answer:
        """Raises Unsupported or CandidateError for one case, and InputError if it cannot load."""

    def launch(self) -> None:  # noqa: B027
        """Begin to load without waiting. Any failure is left for `answer` to raise."""

    def kill(self) -> None:  # noqa: B027
        """Make a running `answer` return at once, and refuse further ones."""

    def close(self) -> None:  # noqa: B027
        """Release processes and files."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class InProcess(Host):
    """A function object. It has no time limit, and a crash in it ends the run."""

    _one_at_a_time = threading.RLock()  # neither users' code nor warning filters are thread-safe

    def __init__(self, fit: Function) -> None:
        self._fit = fit

    def answer(self, problem: Problem, queries: Queries = NO_QUERIES) -> Answer:
        with self._one_at_a_time:
            return Answer.from_reply(convention.call(self._fit, request(problem, queries)))


class ChildHost(Host):
    """An implementation in a child process, started on first use and again after a failure."""

    def __init__(
        self, label: str, command: list[str], timeout: float, env: Mapping[str, str] | None = None
    ) -> None:
        self.timeout = timeout
        self._label, self._command, self._env = label, command, env
        self._child: Child | None = None
        self._ready = self._killed = False

    @abstractmethod
    def _greet(self, child: Child) -> None:
        """Wait until the child is ready. Raises CandidateError if it is not."""

    @abstractmethod
    def _exchange(self, child: Child, problem: Problem, queries: Queries) -> dict[str, Any]:
        """Send one request, and return the reply."""

    def _spawn(self) -> Child:
        return Child(self._command, self._env)

    def launch(self) -> None:
        with suppress(OSError):
            self._child = self._child or self._spawn()

    def start(self) -> Child:
        if self._child is None or not self._ready:
            try:
                self._child = self._child or self._spawn()
                if self._killed:
                    raise CandidateError("the run was stopped")
                self._child.send(b"", max(self.timeout, DEFAULT_TIMEOUT))  # imports can be slow
                self._greet(self._child)
            except (OSError, CandidateError) as error:
                self.close()
                raise self._load_error(str(error)) from None
            self._ready = True
        return self._child

    def _load_error(self, reason: str) -> Exception:
        return InputError(f"cannot load {self._label}: {reason}")

    def answer(self, problem: Problem, queries: Queries = NO_QUERIES) -> Answer:
        child = self.start()
        try:
            reply = self._exchange(child, problem, queries)
        except BaseException:  # a late reply must never be taken for the next case's
            self.close()
            raise
        return Answer.from_reply(reply)

    def kill(self) -> None:
        self._killed = True
        if child := self._child:
            child.kill()

    def close(self) -> None:
        child, self._child, self._ready = self._child, None, False
        if child:
            child.close()


class Worker(ChildHost):
    """`module:function` or `file.py:function`, under any Python interpreter."""

    def __init__(
        self,
        target: str,
        python: str | Path | None = None,
        timeout: float = DEFAULT_TIMEOUT,
        env: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__(
            target, [str(python or sys.executable), str(_WORKER), target], timeout, env
        )
        #: What the function's `versions()` attribute returned, if it has one.
        self.versions: dict[str, str] = {}

    def _greet(self, child: Child) -> None:
        hello = wire.decode(child.read)
        if "error" in hello:
            raise CandidateError(hello["error"])
        self.versions = hello["versions"]

    def _exchange(self, child: Child, problem: Problem, queries: Queries) -> dict[str, Any]:
        child.send(wire.encode(self._request(problem, queries)), self.timeout)
        reply = wire.decode(child.read)
        return reply | {"output": child.printed(answered=True)} if "error" in reply else reply

    def _request(self, problem: Problem, queries: Queries) -> dict[str, Any]:
        return request(problem, queries)
