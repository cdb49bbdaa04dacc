"""`cmd:PROGRAM ARGS`: an implementation in any language.

Every number travels in a file, and each case has a new folder with a random name. Standard output
only signals, so nothing else that the program prints, and no earlier result, can become an answer.
"""

import os
import re
import secrets
import shlex
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir
from typing import Any

from parity.candidates import case_files, signatures
from parity.candidates.answer import CandidateError, request
from parity.candidates.child import Child
from parity.candidates.hosts import DEFAULT_TIMEOUT, ChildHost
from parity.errors import InputError
from parity.model.arrays import is_sparse
from parity.model.options import DEFAULTS
from parity.model.problem import Problem
from parity.model.queries import Queries

PREFIX = "cmd:"
VERSION = 1
_GREETING = re.compile(rb"parity-protocol +([0-9]{1,9}) +takes\b(.*)\n")
_OPTIONS = [name for name in DEFAULTS if name != "relax"]
_DECLARABLE = (*_OPTIONS, "sparse", "interpolate", "predict", "cv", *case_files.CV_OPTIONS)
_SIGNAL = re.compile(r"parity-done .*\n?")
_LONGEST_SIGNAL = 8192  # bytes; twice the longest path


def split(spec: str) -> list[str]:
    """The program and its arguments, split as a shell would split them. No shell is run."""
    try:
        words = shlex.split(spec.removeprefix(PREFIX))
    except ValueError as error:
        raise InputError(f"cannot read the command in {spec!r}: {error}") from None
    if not words:
        raise InputError("name a program after cmd:, as in 'cmd:Rscript fit.R'")
    return words


class Command(ChildHost):
    def __init__(self, spec: str, timeout: float = DEFAULT_TIMEOUT) -> None:
        super().__init__(spec, split(spec), timeout)
        self._takes: frozenset[str] = frozenset()
        self._prefix = ""

    def _spawn(self) -> Child:
        self._prefix = f"parity-{secrets.token_hex(4)}-"
        return Child(self._command, merged=True, scratch=[str(Path(gettempdir(), self._prefix))])

    def _greet(self, child: Child) -> None:
        try:
            greeting = _wait_for(child, _GREETING)
        except CandidateError as error:
            raise CandidateError(
                f"it did not print and flush `parity-protocol {VERSION} takes ...`: {error}"
            ) from None
        if int(greeting[1]) != VERSION:
            raise CandidateError(f"it speaks protocol {int(greeting[1])}, and parity {VERSION}")
        self._takes = frozenset(greeting[2].decode(errors="replace").split())
        if unknown := sorted(self._takes.difference(_DECLARABLE)):
            raise CandidateError(
                f"it declares {unknown[0][:40]!r}, which is none of {', '.join(_DECLARABLE)}"
            )

    def _exchange(self, child: Child, problem: Problem, queries: Queries) -> dict[str, Any]:
        message = request(problem, queries)
        folds = message["queries"]["cv"] or {"options": {}, "needs": []}
        needs = message["needs"] + ["sparse"] * is_sparse(problem.x)
        needs += ["cv" if name == "foldid" else name for name in folds["needs"]]
        try:
            options = signatures.select(self._takes, message["options"] | folds["options"], needs)
        except NotImplementedError as reason:
            return {"unsupported": str(reason)}
        asked = replace(
            queries,
            s=queries.s if "interpolate" in self._takes else None,
            predict=queries.predict if "predict" in self._takes else (),
        )
        token = secrets.token_hex(8)
        try:
            with TemporaryDirectory(f"-{token}", self._prefix, None, True) as folder:
                files = options | case_files.query_files(problem, asked)
                case_files.write_case(Path(folder), message["x"], message["y"], files)
                self._ask(child, folder, token)
                reply = case_files.read_reply(Path(folder), problem, asked)
                return reply | {"output": _SIGNAL.sub("", child.printed()).strip()}
        except OSError as error:
            raise InputError(f"cannot write a case to the temporary folder: {error}") from None

    def _ask(self, child: Child, folder: str, token: str) -> None:
        child.send(os.fsencode(folder) + b"\n", self.timeout)
        try:
            _wait_for(child, re.compile(rb"parity-done .*-%b\s*\n" % token.encode()))
        except BaseException:
            self.close()  # first, or it could go on writing while its folder is removed
            raise


def _wait_for(child: Child, signal: re.Pattern[bytes]) -> re.Match[bytes]:
    """Skip output up to a line that ends in `signal`. An unfinished print may come before it."""
    line = b""
    while not (found := signal.search(line)):
        line = ((b"" if line.endswith(b"\n") else line) + child.read_line())[-_LONGEST_SIGNAL:]
    return found
