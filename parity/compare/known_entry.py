"""The narrowest known difference that would accept a finding."""

import json
import math
import os
from collections.abc import Iterator, Sequence

from msgspec import structs

from parity.compare.causes.choice import UNEXPLAINED
from parity.compare.findings import Finding
from parity.compare.known import (
    QUANTITY_NAMES,
    SIZELESS,
    Known,
    accepting,
    cause_names,
    sizes,
)
from parity.compare.result import CaseResult

REASON = "say why you keep this difference"
#: Room for another machine's last digits.
_MARGIN = 1.1


def entry_for(finding: Finding, cases: Sequence[CaseResult]) -> Known | None:
    """Each entry is tried on the finding's cases, together with one for their other causes."""
    others = {cause for case in cases for cause in (*case.causes, *case.probable)}
    others = others.intersection(cause_names()).difference(finding.probable or finding.causes)
    beside = [Known("", REASON, cause=sorted(others), quantity=[*QUANTITY_NAMES])] if others else []
    entries = _entries(finding, cases)
    return next((e for e in entries if all(accepting([e, *beside], case) for case in cases)), None)


def as_toml(entry: Known) -> str:
    given = ((key, value) for key, value in structs.asdict(entry).items() if value is not None)
    lines = (f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in given)
    return "\n".join(["[[tool.parity.known]]", *lines])


def _entries(finding: Finding, cases: Sequence[CaseResult]) -> Iterator[Known]:
    select = _selector(cases)
    if cases[0].verdict == "error":
        shared = os.path.commonprefix([case.message for case in cases])  # noqa: RUF071
        words = shared.partition("\n")[0]
        if words := words.rpartition(" (")[0] or words:  # without the file and line
            yield Known(select, REASON, error=words[:80])
        return
    if cases[0].verdict != "mismatch":  # only its id can narrow such an entry
        yield from [Known(select, REASON)] * (len(cases) == 1)
        return
    causes = finding.probable or finding.causes
    if set(causes) <= set(cause_names()):
        alone = [case for case in cases if {*case.causes, *case.probable} <= {*causes, UNEXPLAINED}]
        quantities, bound = _quantities(alone or cases)
        # Any fit can be called loose, so that cause alone would accept too much.
        entry = Known(select, REASON, bound if "convergence" in causes else None)
        entry = structs.replace(entry, cause=_one_or_all(causes))
        # Beside wrong coefficients, a cause accepts only the further quantities that are named.
        if len(alone) == len(cases) or "coefs" in quantities:
            yield entry
        if quantities:
            yield structs.replace(entry, quantity=_one_or_all(quantities))
    quantities, bound = _quantities(cases)
    if quantities:
        yield Known(select, REASON, bound, quantity=_one_or_all(quantities))


def _quantities(cases: Sequence[CaseResult]) -> tuple[list[str], float | None]:
    """Those that differ and that an entry can name, and a bound on them all."""
    found = [item for case in cases for item in sizes(case).items() if item[0] in QUANTITY_NAMES]
    size = max((size for name, size in found if name not in SIZELESS), default=0)
    return sorted(dict(found)), _rounded_up(size) if 0 < size < 1e300 else None


def _selector(cases: Sequence[CaseResult]) -> str:
    """Their suites, and what else their ids have in common."""
    if len(cases) == 1:
        return cases[0].id
    ids = [case.id.split("/") for case in cases]
    suites = sorted({f"{parts[0]}/" for parts in ids})
    shared = [part for part in ids[0][1:] if all(part in parts for parts in ids)]
    return " and ".join([f"({' or '.join(suites)})" if suites[1:] else suites[0], *shared])


def _one_or_all(names: list[str]) -> str | list[str]:
    return names if names[1:] else names[0]


def _rounded_up(size: float) -> float:
    unit = 10.0 ** (math.floor(math.log10(size)) - 1)
    return float(f"{math.ceil(size * _MARGIN / unit) * unit:.3g}")
