"""Writing a finding's folder."""

import inspect
import itertools
from pathlib import Path

from parity.errors import InputError
from parity.files import write_atomic
from parity.oracle.source import Oracle
from parity.workflows.hunt.findings import Fault
from parity.workflows.hunt.python_script import python_script, through_parity
from parity.workflows.hunt.r_script import r_script
from parity.workflows.hunt.suite_file import suite_files
from parity.workflows.implementations import BUILTIN
from parity.workflows.plan import Plan

_BUILTIN = "parity:fit"


def write_finding(plan: Plan, oracle: Oracle, fault: Fault, wanted: Path) -> Path:
    """Write the suite, its data and both reproductions into a new folder, and return that."""
    last = fault.calls[-1]
    reference = oracle.reference(last.problem, last.queries)
    files = suite_files(fault.calls)
    files["reproduce.R"] = r_script(last.problem, reference.versions["glmnet"], last.queries)
    if (target := _target(plan)) and not last.asks_more:
        script = python_script(fault.calls, reference, target, str(Path.cwd()), plan.tolerance)
    else:
        impl = plan.implementation.label if target in (None, _BUILTIN) else target
        given = {name: getattr(plan.settings, name) for name in ("python", "timeout")}
        script = through_parity(
            impl=impl,
            tolerance=plan.tolerance,
            precision=plan.precision,
            glmnet=plan.glmnet,
            **given,
        )
    folder = _new_folder(wanted)
    for name, text in (files | {"reproduce.py": script}).items():
        write_atomic(folder / name, text)
    return folder


def _target(plan: Plan) -> str | None:
    """Where a script finds the candidate, if it is a plain Python function."""
    label, source, impl = plan.implementation.label, plan.implementation.source, plan.settings.impl
    if label == BUILTIN:
        return _BUILTIN
    if label.startswith("cmd:") or ":" not in label:
        return None
    if inspect.isfunction(impl) and Path(impl.__code__.co_filename).is_file():
        source = Path(impl.__code__.co_filename)
    return f"{source.resolve()}:{label.rpartition(':')[2]}" if source else label


def _new_folder(wanted: Path) -> Path:
    """`wanted`, with a number after it if need be. Nothing that exists is ever written to."""
    folder = wanted
    try:
        wanted.parent.mkdir(parents=True, exist_ok=True)
        for number in itertools.count(2):
            try:
                folder.mkdir()
                break
            except FileExistsError:
                folder = wanted.with_name(f"{wanted.name}-{number}")
    except OSError as error:
        raise InputError(f"cannot write {folder}: {error.strerror}") from None
    return folder
