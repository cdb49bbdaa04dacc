"""The file formats of a report."""

import os
from collections.abc import Mapping
from importlib import import_module
from pathlib import Path

from parity.errors import InputError
from parity.files import write_all
from parity.report.results import Results

#: Each module has `render(report) -> str | bytes`, and is imported only when it is asked for.
RENDERERS = {
    "json": "parity.report.json_text",
    "markdown": "parity.report.markdown",
    "html": "parity.report.html",
    "junit": "parity.report.junit",
}
#: What users give to parity. A report lands on one by a slip, as in `check --json suite.toml`.
_INPUTS = {".toml", ".py", ".r", ".csv", ".tsv", ".xlsx", ".parquet", ".zip", ".json"}


def require_safe(files: Mapping[str, Path | None]) -> None:
    """Refuse files that would replace an input, or each other. JSON may replace JSON."""
    taken: dict[str, str] = {}
    for name, path in files.items():
        if path is None:
            continue
        if path.suffix.lower() in _INPUTS - {f".{name}"} and os.path.isfile(path):  # noqa: PTH113
            raise InputError(f"the {name} report would replace {path}; give it a file of its own")
        if (other := taken.setdefault(os.path.realpath(path), name)) != name:
            raise InputError(f"the {other} and {name} reports would both be written to {path}")


def write(report: Results, files: Mapping[str, Path | None]) -> None:
    require_safe(files)
    wanted = {path: import_module(RENDERERS[name]) for name, path in files.items() if path}
    write_all({path: renderer.render(report) for path, renderer in wanted.items()})
