"""What `--impl` names."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from parity.candidates.convention import Function
from parity.candidates.hosts import DEFAULT_TIMEOUT, Host, InProcess, Worker
from parity.compare.known import Known
from parity.errors import InputError
from parity.oracle.environments import check_version
from parity.oracle.live import LiveGlmnet

BUILTIN = "builtin"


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
    target = "parity.workflows.builtin:fit" if impl == BUILTIN else impl
    source, _, function = target.rpartition(":")
    if not source or not function:
        raise InputError(
            f"unknown implementation {impl!r}; give builtin, file.py:function, "
            "package.module:function, glmnet@VERSION or glmnet-default"
        )
    file = Path(source) if source.endswith(".py") else None
    if file and not file.is_file():
        raise InputError(f"cannot load {impl}: there is no file {source}")
    return Implementation(impl, partial(Worker, target, python, limit), source=file)


def _builtin() -> Host:
    from parity.workflows.builtin import fit

    return InProcess(fit)
