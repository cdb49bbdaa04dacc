"""The narrowest known difference that would accept a finding."""

import json
import math
import os
from collections.abc import Iterator, Sequence

from msgspec import structs

from parity.compare.known import QUANTITY_NAMES, SIZELESS, Known, cause_names, largest_difference
from parity.compare.result import CaseResult

REASON = "say why you keep this difference"
#: Room for another machine's last digits.
_MARGIN = 1.1


def entry_for(cases: Sequence[CaseResult]) -> Known | None:
    """For the cases of one finding. Each entry is tried on them, and None is left if none does."""
    return next((entry for entry in _entries(cases) if all(map(entry.accepts, cases))), None)


def as_toml(entry: Known) -> str:
    given = ((key, value) for key, value in structs.asdict(entry).items() if value is not None)
    lines = (f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in given)
    return "\n".join(["[[tool.parity.known]]", *lines])


def _entries(cases: Sequence[CaseResult]) -> Iterator[Known]:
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
    causes = sorted({cause for case in cases for cause in case.causes})
    quantities = sorted({name for case in cases for name in case.differing or ["coefs"]})
    if not set(quantities) <= set(QUANTITY_NAMES):
        return
    size = max(largest_difference(case, quantities) for case in cases)
    bound = None if set(quantities) <= SIZELESS or not 0 < size < 1e300 else _rounded_up(size)
    if set(causes) <= set(cause_names()):
        # Any fit can be called loose, so that cause alone would accept too much.
        loose = bound if "convergence" in causes else None
        yield Known(select, REASON, loose, cause=_one_or_all(causes))
        yield Known(select, REASON, bound, None, _one_or_all(causes), _one_or_all(quantities))
    yield Known(select, REASON, bound, quantity=_one_or_all(quantities))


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
