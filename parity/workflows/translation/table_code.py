"""pandas code that reads a user's table into the x and y that parity made of it."""

import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from parity.data.coding import with_text_names
from parity.data.dataset import Dataset
from parity.data.expressions import Column
from parity.data.model_matrix import values_of
from parity.data.response import bare
from parity.data.tables import read_table
from parity.errors import InputError
from parity.model.problem import Problem
from parity.workflows.translation.formula_code import design_function, source
from parity.workflows.translation.literals import literal

#: The variables that the code sets, besides `terms`, `x` and `y`, where the table has them.
BY_ROW = ("weights", "offset", "strata")


def table_code(data: Path | pd.DataFrame, dataset: Dataset, problem: Problem) -> str:
    return "\n".join(checked_code(data, dataset, problem)[:2])


def checked_code(
    data: Path | pd.DataFrame, dataset: Dataset, problem: Problem
) -> tuple[str, str, pd.DataFrame]:
    """Code that sets `table`, code that makes x and y of that, and the table that the first gives.

    For a DataFrame, the code expects it in `table`. The code is run here, and checked.
    """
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
            return reader, design, found["table"]
    raise InputError(
        "pandas does not read this table as parity does; save it as a plain CSV file, "
        "with one header line, and translate that"
    )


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
    if dataset.coding.derived:
        lines = [design_function(dataset.coding, frame), "terms = design(table)"]
        lines.append("x = terms.to_numpy(float)")
    elif dummies := _dummies(frame, dataset):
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
    lines.append(f"y = {_response(frame, dataset, problem)}")
    for role in BY_ROW:
        if names := dataset.roles[role]:
            convert = "factorize(sort=True)[0]" if role == "strata" else "to_numpy(float)"
            lines.append(f"{role} = {_column(names)}.{convert}")
    return "\n".join(lines)


def _response(frame: pd.DataFrame, dataset: Dataset, problem: Problem) -> str:
    written = dataset.formula.responses.values() if dataset.formula else ()
    parts = list(map(bare, written)) or list(map(Column, dataset.roles["response"]))
    if len(parts) > 1:
        return f"np.column_stack([{', '.join(map(source, parts))}]).astype(float)"
    labels = values_of("y", parts[0], frame).tolist()
    if labels == problem.y.tolist():
        return f"np.asarray({source(parts[0])}, float)"
    codes = dict(sorted(set(zip(labels, map(int, problem.y), strict=True)), key=lambda p: p[1]))
    return f"pd.Series({source(parts[0])}).map({literal(codes)}).to_numpy(float)"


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
