"""A finding as a suite that `parity check` runs, with its data."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np

from parity.data.suite_format import FORMAT
from parity.workflows.hunt.specimen import BY_ROW, QUERIES, Specimen

SUITE = "finding.toml"


def suite_files(calls: Sequence[Specimen]) -> dict[str, str]:
    """The text of each file, by name. Several calls make a suite that must be run in order."""
    files: dict[str, str] = {}
    names: dict[str, str] = {}
    lines = [f"format = {FORMAT}", 'about = "A discrepancy found by parity hunt"']
    lines += ["in_order = true"] * (len(calls) > 1)
    for number, specimen in enumerate(calls, start=1):
        columns = _columns(specimen)
        table = _csv([part for parts in columns.values() for part in parts.items()])
        file = names.setdefault(table, f"data-{len(names) + 1}.csv" if names else "data.csv")
        files[file] = table
        fixture = f"call-{number}" if len(calls) > 1 else "data"
        roles = {role: _one_or_list(list(parts)) for role, parts in columns.items() if role != "x"}
        lines += ["", f"[fixtures.{fixture}]"]
        lines += _entries(file=file, response=roles.pop("y"), family=specimen.family)
        lines += ["", "[[grid]]", *_entries(fixture=fixture, **_settings(specimen), **roles)]
    return {SUITE: "\n".join(lines) + "\n", **files}


def _columns(specimen: Specimen) -> dict[str, dict[str, Any]]:
    """The table's columns by role, and within it by name."""
    arrays = {"x": specimen.x, "y": specimen.y}
    arrays |= {name: specimen.options[name] for name in BY_ROW if name in specimen.options}
    return {
        role: {role: values}
        if values.ndim == 1
        else {f"{role}{j + 1}": column for j, column in enumerate(values.T)}
        for role, values in arrays.items()
    }


def _one_or_list(names: list[str]) -> str | list[str]:
    return names if len(names) > 1 else names[0]


def _csv(columns: Sequence[tuple[str, Any]]) -> str:
    rows = zip(*([name, *map(literal, values)] for name, values in columns), strict=True)
    return "".join(",".join(row) + "\n" for row in rows)


def _settings(specimen: Specimen) -> dict[str, Any]:
    options = specimen.problem.options
    shown = {"alpha": options.alpha, "standardize": options.standardize, "lambdas": "path"}
    shown |= {k: v for k, v in options.changed().items() if k not in ("family", *BY_ROW)}
    shown |= {name: specimen.options[name] for name in QUERIES if name in specimen.options}
    return shown | ({"sparse": True} if specimen.sparse else {})


def _entries(**values: Any) -> list[str]:
    return [f"{key} = {_toml(value)}" for key, value in values.items()]


def _toml(value: Any) -> str:
    if isinstance(value, (str, bool)):
        return json.dumps(value)
    return f"[{', '.join(map(_toml, value))}]" if np.ndim(value) else literal(value)


def literal(number: Any) -> str:
    """The shortest text that reads back as this double."""
    return repr(float(number)).removesuffix(".0")
