"""The report as JSON."""

import msgspec

from parity.report.results import Results


def render(report: Results) -> bytes:
    """One case a line, so that a committed baseline has a readable diff."""
    head = msgspec.json.encode(msgspec.structs.replace(report, cases=[]))
    cases = b",\n".join(map(msgspec.json.encode, report.cases))
    return head.removesuffix(b"]}") + b"\n" + cases + b"\n]}\n"
