"""Reading a saved JSON report, and its schema."""

from pathlib import Path
from typing import Any

import msgspec

from parity.compare.result import CaseResult
from parity.errors import InputError
from parity.report.model import Report
from parity.report.results import FORMAT, tally


class _Versioned(msgspec.Struct):
    format: int


class _Settings(msgspec.Struct):
    """What the settings of every case hold, and renderers rely on."""

    family: str
    alpha: float
    standardize: bool
    response_scale: float


def load(path: Path) -> Report:
    try:
        content = path.read_bytes().decode("utf-8-sig")
        if (version := msgspec.json.decode(content, type=_Versioned).format) != FORMAT:
            raise InputError(
                f"{path} has format {version}, and this release reads format {FORMAT}; "
                "upgrade glmnet-parity"
            )
        report = msgspec.json.decode(content, type=Report)
        for case in report.cases:
            _check(case)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InputError(f"{path} is not a whole parity report: {error}") from None
    part, parts = report.run.shard or (1, 1)
    ids = {case.id for case in report.cases}
    size = report.run.size
    expected = (size - part) // parts + 1 if 1 <= part <= parts and size >= 0 else -1
    if report.summary != tally(report.cases) or not len(ids) == len(report.cases) == expected:
        raise InputError(f"{path} was edited: its cases do not add up to its summary")
    return report


def schema() -> dict[str, Any]:
    """The JSON Schema of a saved report."""
    (top, _), parts = msgspec.json.schema_components([Report, _Settings])
    always = parts.pop("_Settings")
    parts["CaseResult"]["properties"]["settings"] |= {
        key: always[key] for key in ("properties", "required")
    }
    parts["Report"]["properties"]["format"] = {"const": FORMAT}
    for part in parts.values():
        part.pop("description", None)  # the docstrings are about the Python classes
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": f"glmnet-parity report, format {FORMAT}",
        **top,
        "$defs": parts,
    }


def _check(case: CaseResult) -> None:
    """What the types cannot say. A report may come from a stranger's pull request."""
    series = [case.diffs, *(side for path in case.paths for side in (path.candidate, path.glmnet))]
    series += [path.diffs for path in case.paths if path.diffs]
    try:
        msgspec.convert(case.settings, _Settings)
        if any(len(values) != len(case.lambdas) for values in series):
            raise msgspec.ValidationError("Expected one value for each lambda")
    except msgspec.ValidationError as error:
        raise msgspec.ValidationError(f"case {case.id[:200]}: {error}") from None
