"""The user's defaults: `[tool.parity]` in the nearest pyproject.toml that has it."""

import inspect
import os
import re
import sys
import tomllib
from difflib import get_close_matches
from functools import reduce
from pathlib import Path

import msgspec
from msgspec.structs import replace

from parity.compare.known import Known
from parity.compare.result import Precision
from parity.errors import InputError
from parity.oracle.source import Source


class Config(msgspec.Struct, frozen=True, forbid_unknown_fields=True, rename="kebab"):
    impl: str | None = None
    suites: list[str] = []
    python: str | None = None
    timeout: float | None = None
    tolerance: float | None = None
    precision: Precision | None = None
    oracle: Source | None = None
    oracle_timeout: float | None = None
    glmnet: str | None = None
    jobs: int | None = None
    baseline: str | None = None
    known: list[Known] = []


def load(start: Path | None = None) -> Config:
    """Paths in the file are relative to it; here they become relative to the working directory."""
    start = start or Path.cwd()
    for folder in (start, *start.parents):
        if (config := _read(folder / "pyproject.toml")) is not None:
            break
    else:
        return Config()

    def near(name: str) -> str:
        return name if folder == Path.cwd() else os.path.relpath(folder / name)

    source, _, function = (config.impl or "").rpartition(":")
    is_file = source.endswith(".py") and not source.startswith("cmd:")
    return replace(
        config,
        impl=f"{near(source)}:{function}" if is_file else config.impl,
        suites=[near(name) if name.endswith(".toml") else name for name in config.suites],
        python=near(config.python) if config.python and os.sep in config.python else config.python,
        baseline=config.baseline and near(config.baseline),
    )


def _read(path: Path) -> Config | None:
    """Refuses a table that is nearly ours, or the built-in solver would be checked in silence."""
    if not path.is_file():
        return None
    try:
        content = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        tools = content.get("tool", {})
        tables = [
            *content,
            *(f"{k}.{n}" for k, v in content.items() if isinstance(v, dict) for n in v),
        ]
        for name in (name for name in tables if name != "tool.parity" and _is_meant(name)):
            raise ValueError(f"it has [{name}], which is not read; rename that to [tool.parity]")
        return msgspec.convert(tools["parity"], Config) if "parity" in tools else None
    except (OSError, TypeError, ValueError, msgspec.ValidationError) as error:
        raise InputError(f"cannot read [tool.parity] in {path}: {error}") from None


def _is_meant(table: str) -> bool:
    """Whether a table's name, such as "tool.glmnet-parity", can only be a slip for ours."""
    bare = re.sub(r"^tools?|glmnet|[-_ ]", "", table.casefold()).removeprefix(".")
    return bool(get_close_matches(bare, ["parity"], cutoff=0.8)) and "." not in bare


def applicable(config: Config, impl: object, own_data: bool) -> Config:
    """`config` less what does not describe a run of `impl`, which None leaves to `config`."""
    if config.impl and impl is not None and not _names(config.impl, impl):
        config = replace(config, python=None, baseline=None, known=[])  # or they would excuse it
    if callable(impl):  # it runs in this process
        config = replace(config, python=None, timeout=None)
    return replace(config, baseline=None) if own_data else config


def _names(spec: str, impl: object) -> bool:
    """Whether `spec` is another spelling of `impl`, or names that very function."""
    source, _, name = spec.rpartition(":")
    if isinstance(impl, str):
        return os.path.normpath(spec) == os.path.normpath(impl)
    module = sys.modules.get(source)
    if source.endswith(".py"):
        module = inspect.getmodule(impl)
        if Path(getattr(module, "__file__", "")).resolve() != Path(source).resolve():
            return False
    return reduce(lambda owner, part: getattr(owner, part, None), name.split("."), module) == impl
