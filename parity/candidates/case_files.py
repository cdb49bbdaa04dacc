"""The files of the command protocol: a case as parity writes it, and the program's answer.

docs/protocol.md is the specification.
"""

from pathlib import Path
from typing import Any

import numpy as np

from parity.model.arrays import Array
from parity.model.problem import Problem

_REFUSALS = ("error", "unsupported")
_LONGEST_NUMBER = 400  # bytes; %f spells the largest double in 316
_LONGEST_REASON = 2000


def write_case(folder: Path, x: Any, y: Array, options: dict[str, Any]) -> None:
    """One file for each value. A value that is absent or empty has none."""
    values = {"x": x, "y": y, **options}
    if isinstance(x, dict):
        columns = np.repeat(np.arange(x["shape"][1]), np.diff(x["indptr"]))
        entries = np.column_stack([x["indices"], columns, x["data"]])
        values |= {"x": None, "x_entries": entries, "x_shape": x["shape"]}
    for name, value in values.items():
        if isinstance(value, str):
            (folder / f"{name}.csv").write_text(value + "\n")
        elif value is not None and np.size(value):
            table = np.atleast_1d(np.asarray(value, dtype=np.float64))
            line = ",".join(["%.17g"] * table[0].size) + "\n"
            with (folder / f"{name}.csv").open("w") as stream:
                for row in table.reshape(len(table), -1):
                    # The one spelling of infinity that R, C, Java and JavaScript all read.
                    stream.write((line % tuple(row.tolist())).replace("inf", "Infinity"))


def read_reply(folder: Path, problem: Problem) -> dict[str, Any]:
    """The program's answer, as a reply of the calling convention."""
    lambdas = problem.options.lambdas
    points = problem.options.nlambda if lambdas is None else len(lambdas)
    width = 1 + problem.k * (problem.p + 1)
    try:
        for kind in _REFUSALS:
            if (path := folder / f"{kind}.txt").exists():
                reason = _head(path, _LONGEST_REASON).decode(errors="replace").strip()
                return {kind: reason or f"it wrote an empty {path.name}"}
        limit = (points + 1) * width * _LONGEST_NUMBER
        if len(content := _head(folder / "result.csv", limit + 1)) > limit:
            raise ValueError(f"result.csv is far too long for {points} lines of {width} numbers")
        table = parse_result(content, width)
    except (OSError, ValueError) as error:
        return {"error": str(error)}
    blocks = table[:, 1:].reshape(len(table), problem.k, problem.p + 1)
    intercepts, coefs = problem.unstack(blocks[..., 0], blocks[..., 1:])
    arrays = {"lambdas": table[:, 0], "intercepts": intercepts, "coefs": coefs}
    return {"arrays": arrays, "notes": [], "failure": None}


def parse_result(content: bytes, width: int) -> Array:
    """(L, width), for L ≥ 1. Raises ValueError, naming the line."""
    rows = []
    for number, line in enumerate(content.decode("utf-8-sig", "replace").splitlines(), start=1):
        if fields := line.split("," if "," in line else None):
            where = f"line {number} of result.csv"
            rows.append([_number(field, where) for field in fields])
            if len(fields) != width:
                raise ValueError(
                    f"{where} has {len(fields)} numbers, not {width}: "
                    "lambda, then the intercept and the coefficients"
                )
    if not rows:
        raise ValueError("result.csv is empty")
    return np.array(rows)


def _number(field: str, where: str) -> float:
    try:
        return float(field)
    except ValueError:
        raise ValueError(
            f"{where} has {field[:40]!r}; write only numbers and commas, with no header"
        ) from None


def _head(path: Path, size: int) -> bytes:
    if not path.is_file():  # opening a pipe would wait for ever
        raise ValueError(f"it said parity-done, but wrote no file {path.name}")
    with path.open("rb") as stream:
        return stream.read(min(size, path.stat().st_size))
