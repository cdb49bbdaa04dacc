"""The file formats of a report."""

from collections.abc import Mapping
from importlib import import_module
from pathlib import Path

from parity.files import write_atomic
from parity.report.model import Report

#: Each module has `render(report) -> str | bytes`, and is imported only when it is asked for.
RENDERERS = {
    "json": "parity.report.json_file",
    "markdown": "parity.report.markdown",
    "html": "parity.report.html",
    "junit": "parity.report.junit",
}


def write(report: Report, files: Mapping[str, Path | None]) -> None:
    for name, path in files.items():
        if path is not None:
            write_atomic(path, import_module(RENDERERS[name]).render(report))
