"""pandas code that reads a user's table into the x and y that parity made of it."""

import math
import textwrap
import warnings
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from parity.data.coding import with_text_names
from parity.data.dataset import Dataset
from parity.data.tables import read_table
from parity.errors import InputError
from parity.model.problem import Problem

#: The variables that the code sets, besides `terms`, `x` and `y`, where the table has them.
BY_ROW = ("weights", "offset", "strata")


def table_code(data: Path | pd.DataFrame, dataset: Dataset, problem: Problem) -> str:
    """For a DataFrame, the code expects it in `table`. The code is run here, and checked."""
    if isinstance(data, Path):
        if not data.is_file():
            raise InputError(f"{data} is not a regular file, so the code could not read it again")
        frame, start = read_table(data), {}
        readers = list(_readers(data.absolute(), frame))
    else:
        frame, start = with_text_names(data), {"table": data}
        readers = ["table = table.rename(columns=str)  # your DataFrame"]
    for reader in readers:
        found: dict[str, Any] = {"np": np, "pd": pd, **start}
        try:
            with warnings.catch_warnings(action="ignore"):
                exec(reader, found)
                design = _design(frame, list(found["table"]), dataset, problem)
                exec(design, found)
        except Exception:  # this way does not suit the file; pandas' errors share no base class
            continue
        if _agrees(found, problem):
            return f"{reader}\n{design}"
    raise InputError(
        "pandas does not read this table as parity does; save it as a plain CSV file, "
        "with one header line, and translate that"
    )


def literal(value: Any) -> str:
    """Python source for a value. A user's text stays a string, whatever it holds."""
    if isinstance(value, np.generic):
        return literal(value.item())
    if isinstance(value, np.ndarray):
        return f"np.array({literal(value.tolist())})"
    if isinstance(value, Mapping):
        return _listed("{}", [f"{literal(k)}: {literal(v)}" for k, v in value.items()])
    if isinstance(value, (list, tuple)):
        return _listed("[]", [literal(item) for item in value])
    if isinstance(value, float) and math.isinf(value):
        return "np.inf" if value > 0 else "-np.inf"
    if isinstance(value, (int, float)):
        return repr(value)
    # The leading quote makes repr choose single quotes; "##[" would be a command in a CI log.
    inside = repr('"' + str(value))[2:-1].replace('"', '\\"').replace("##[", "#\\x23[")
    return f'"{inside}"'


def _listed(brackets: str, items: list[str]) -> str:
    """On one line, or else filled to the page's width."""
    if len(joined := ", ".join(items)) <= 70:
        return brackets[0] + joined + brackets[1]
    lines = [""]
    for item in items:
        if lines[-1] and len(lines[-1]) + len(item) > 90:
            lines.append("")
        lines[-1] += f"{item}, "
    return "\n".join([brackets[0], *(textwrap.indent(s[:-1], "    ") for s in lines), brackets[1]])


def _readers(path: Path, frame: pd.DataFrame) -> Iterator[str]:
    """Ways to set `table`, the plainest first."""
    place = frame.attrs.get("place")
    if place is None:
        yield f"table = pd.read_parquet({literal(path)})"
        return
    given = [
        f"{k}={literal(v)}" for k, v in place.items() if v not in (",", 0) or k == "sheet_name"
    ]
    if "sep" in place:
        call, loose = f"pd.read_csv({', '.join([literal(path), *given])}", ", skipinitialspace=True"
    else:
        call, loose = f'pd.read_excel({", ".join([literal(path), *given])}, engine="calamine"', ""
    yield f"table = {call})"
    yield f'table = {call}, decimal=",")'
    numbers, logicals = (list(frame.select_dtypes(kind)) for kind in ("number", "bool"))
    for row_names in ("", ", index_col=False"):
        lines = [
            f"table = {call}, dtype=str, na_filter=False{loose}{row_names})",
            'table.columns = table.columns.astype(str).str.strip().str.normalize("NFC")',
            'table = table.fillna("").apply(lambda cells: cells.str.strip().str.normalize("NFC"))',
            'table = table[(table != "").any(axis=1)].copy()',
            f"for name in {literal(numbers)}:",
            '    table[name] = pd.to_numeric(table[name].str.replace(",", "."), errors="coerce")',
        ]
        if logicals:
            lines.append(f"for name in {literal(logicals)}:")
            lines.append('    table[name] = table[name].str.upper().isin(["TRUE", "T"])')
        yield "\n".join(lines)


def _design(frame: pd.DataFrame, columns: list[Any], dataset: Dataset, problem: Problem) -> str:
    """`columns` are those that the code's own `table` has."""
    variables = set(dataset.coding.variables)
    others = literal([name for name in columns if name not in variables])
    if dummies := _dummies(frame, dataset):
        lines = [
            "# Each dummy column, and the level at which it is 1.",
            f"dummies = {literal(dummies)}",
            "terms = {}",
            f"for name, column in table.drop(columns={others}).items():",
            "    if name in dummies:",
            "        terms |= {term: column == level for term, level in dummies[name].items()}",
            "    else:",
            "        terms[name] = column",
            "x = pd.DataFrame(terms).to_numpy(float)",
        ]
    else:
        lines = [f"terms = table.drop(columns={others})", "x = terms.to_numpy(float)"]
    response = dataset.roles["response"]
    labels = frame[response[0]].tolist()
    if len(response) == 1 and labels != problem.y.tolist():
        codes = dict(sorted(set(zip(labels, map(int, problem.y), strict=True)), key=lambda p: p[1]))
        lines.append(f"y = {_column(response)}.map({literal(codes)}).to_numpy(float)")
    else:
        lines.append(f"y = {_column(response)}.to_numpy(float)")
    for role in BY_ROW:
        if names := dataset.roles[role]:
            convert = "factorize(sort=True)[0]" if role == "strata" else "to_numpy(float)"
            lines.append(f"{role} = {_column(names)}.{convert}")
    return "\n".join(lines)


def _dummies(frame: pd.DataFrame, dataset: Dataset) -> dict[str, dict[str, Any]]:
    """For each factor, its terms and their levels as the table holds them."""
    found: dict[str, dict[str, Any]] = {}
    for factor in dataset.coding.factors:
        values = found[factor.name] = {}
        for j, level in zip(factor.columns, factor.levels[-len(factor.columns) :], strict=True):
            rows = np.flatnonzero(dataset.x[:, j])
            values[dataset.names[j]] = frame[factor.name].iloc[rows[0]] if rows.size else level
    return found


def _column(names: tuple[str, ...]) -> str:
    return f"table[{literal(names[0] if len(names) == 1 else names)}]"


def _agrees(found: dict[str, Any], problem: Problem) -> bool:
    wanted = {"x": problem.x, "y": problem.y} | {k: getattr(problem.options, k) for k in BY_ROW}
    return list(found["terms"]) == list(problem.names) and all(
        found[name].shape == value.shape and np.allclose(found[name], value, rtol=1e-12, atol=0)
        for name, value in wanted.items()
        if value is not None
    )
