"""What `--impl` names."""

import os
import re
import shlex
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from parity.candidates import adapters, command
from parity.candidates.hosts import DEFAULT_TIMEOUT, Host, InProcess, Worker
from parity.candidates.signatures import Function
from parity.compare.known import Known
from parity.errors import InputError
from parity.oracle.environments import check_version
from parity.oracle.live import LiveGlmnet

BUILTIN = "builtin"
_PRINT_VERSION = "import importlib.metadata as m, sys; print(m.version(sys.argv[1]))"


@dataclass(frozen=True)
class Implementation:
    label: str
    #: Makes a host. Each job has its own.
    host: Callable[[], Host]
    in_process: bool = False
    #: The file that holds it, where that is known.
    source: Path | None = None
    #: Differences that come with it.
    known: tuple[Known, ...] = ()
    #: The third-party package that it runs, with its version.
    package: str | None = None

    @property
    def title(self) -> str:
        """How a report names it."""
        return f"{self.label} ({self.package})" if self.package else self.label


def resolve(
    impl: str | Function, glmnet: str, python: str | None = None, timeout: float | None = None
) -> Implementation:
    """`glmnet` is the oracle's version, which glmnet-default shares."""
    if not isinstance(impl, str):
        if not callable(impl) or python or timeout:
            raise InputError(
                "impl must be a name such as 'file.py:function', or else a function object, "
                "which runs in this process and so takes neither python nor timeout"
            )
        name = getattr(impl, "__qualname__", type(impl).__name__)
        return Implementation(
            f"{impl.__module__}:{name}", partial(InProcess, impl), in_process=True
        )
    limit = timeout or DEFAULT_TIMEOUT
    if impl == BUILTIN and not (python or timeout):
        return Implementation(impl, _builtin, in_process=True)
    if impl == "glmnet-default":
        return Implementation(impl, partial(LiveGlmnet, glmnet, tight=False, timeout=limit))
    if impl.startswith("glmnet@"):
        version = check_version(impl.removeprefix("glmnet@"))
        return Implementation(impl, partial(LiveGlmnet, version, timeout=limit))
    if impl.startswith(command.PREFIX):
        return _command(impl, python, limit)
    if impl in adapters.NAMES:
        return _adapter(impl, python or sys.executable, limit)
    target = "parity.workflows.builtin:fit" if impl == BUILTIN else impl
    source, _, function = target.rpartition(":")
    if not source or not function:
        raise InputError(
            f"unknown implementation {impl!r}; give builtin, file.py:function, "
            "package.module:function, cmd:PROGRAM, glmnet@VERSION, glmnet-default, "
            f"or an adapter: {', '.join(adapters.NAMES)}"
        )
    file = Path(source) if source.endswith(".py") else None
    if file and not file.is_file():
        raise InputError(f"cannot load {impl}: there is no file {source}")
    return Implementation(impl, partial(Worker, target, python, limit), source=file)


def _command(spec: str, python: str | None, timeout: float) -> Implementation:
    if python:
        raise InputError("--python does not apply to cmd:; put the interpreter in the command")
    # Not Path.is_file, which raises on an argument that is too long to be a file name.
    files = [Path(word) for word in command.split(spec) if os.path.isfile(word)]  # noqa: PTH113
    source = files[-1] if files else None
    return Implementation(spec, partial(command.Command, spec, timeout), source=source)


def _adapter(name: str, python: str, timeout: float) -> Implementation:
    adapter = adapters.adapter(name)
    found = _installed_version(adapter.distribution, python)
    if _release(found) < _release(adapter.oldest):
        upgrade = shlex.join([python, "-m", "pip", "install", "--upgrade", adapter.distribution])
        raise InputError(
            f"the adapter needs {adapter.distribution} {adapter.oldest} or later, and {python} has "
            f"{found}. Run `{upgrade}`"
        )
    env = {"OMP_NUM_THREADS": "1", **os.environ}  # the jobs already fill the cores
    return Implementation(
        name,
        partial(Worker, f"{adapters.module_name(name)}:ADAPTER.fit", python, timeout, env),
        known=tuple(
            Known(select, reason, error=bound)
            if isinstance(bound, str)
            else Known(select, reason, max_diff=bound)
            for select, reason, bound in adapter.known
        ),
        package=f"{adapter.distribution} {found}",
    )


def _release(version: str) -> list[int]:
    return [int(part) for part in re.findall(r"\d+", version)[:2]]


def _installed_version(distribution: str, python: str) -> str:
    try:
        asked = subprocess.run(
            [python, "-c", _PRINT_VERSION, distribution],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=DEFAULT_TIMEOUT,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise InputError(f"cannot run the interpreter {python}: {error}") from None
    if asked.returncode or not asked.stdout.strip():
        install = shlex.join([python, "-m", "pip", "install", distribution])
        raise InputError(
            f"{distribution} is not installed for {python}. Run `{install}`, "
            "or name an interpreter that has it with --python"
        )
    return asked.stdout.decode(errors="replace").split()[-1]


def _builtin() -> Host:
    from parity.workflows.builtin import fit

    return InProcess(fit)
