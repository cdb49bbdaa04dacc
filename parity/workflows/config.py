"""The user's defaults: `[tool.parity]` in the nearest pyproject.toml."""

import os
import tomllib
from pathlib import Path

import msgspec
from msgspec.structs import replace

from parity.compare.known import Known
from parity.errors import InputError
from parity.oracle.source import Source


class Config(msgspec.Struct, frozen=True, forbid_unknown_fields=True, rename="kebab"):
    impl: str | None = None
    suites: list[str] = []
    python: str | None = None
    timeout: float | None = None
    tolerance: float | None = None
    oracle: Source | None = None
    oracle_timeout: float | None = None
    glmnet: str | None = None
    jobs: int | None = None
    baseline: str | None = None
    known: list[Known] = []


def load(start: Path | None = None) -> Config:
    """Paths in the file are relative to it; here they become relative to the working directory."""
    start = start or Path.cwd()
    folder = next((f for f in (start, *start.parents) if (f / "pyproject.toml").is_file()), None)
    if folder is None:
        return Config()
    path = folder / "pyproject.toml"
    try:
        table = (
            tomllib.loads(path.read_text(encoding="utf-8-sig")).get("tool", {}).get("parity", {})
        )
        config = msgspec.convert(table, Config)
    except (OSError, ValueError, msgspec.ValidationError) as error:
        raise InputError(f"cannot read [tool.parity] in {path}: {error}") from None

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


def without_candidate(config: Config) -> Config:
    """`config` less what describes its own implementation."""
    return replace(config, python=None, baseline=None, known=[])
