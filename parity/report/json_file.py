"""A Report as JSON, and back."""

from pathlib import Path

import msgspec

from parity.errors import InputError
from parity.report.model import FORMAT, Report, tally


class _Versioned(msgspec.Struct):
    format: int


def render(report: Report) -> bytes:
    """One case a line, so that a committed baseline has a readable diff."""
    head = msgspec.json.encode(msgspec.structs.replace(report, cases=[]))
    cases = b",\n".join(map(msgspec.json.encode, report.cases))
    return head.removesuffix(b"]}") + b"\n" + cases + b"\n]}\n"


def load(path: Path) -> Report:
    try:
        content = path.read_bytes().decode("utf-8-sig")
        if (version := msgspec.json.decode(content, type=_Versioned).format) != FORMAT:
            raise InputError(
                f"{path} has format {version}, and this release reads format {FORMAT}; "
                "upgrade glmnet-parity"
            )
        report = msgspec.json.decode(content, type=Report)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InputError(f"{path} is not a whole parity report: {error}") from None
    part, parts = report.run.shard or (1, 1)
    ids = {case.id for case in report.cases}
    expected = len(range(part - 1, report.run.size, parts)) if 1 <= part <= parts else -1
    if report.summary != tally(report.cases) or not len(ids) == len(report.cases) == expected:
        raise InputError(f"{path} was edited: its cases do not add up to its summary")
    return report
