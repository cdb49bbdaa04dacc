"""The files of the command protocol: a case as parity writes it, and the program's answer.

docs/protocol.md is the specification.
"""

import math
from pathlib import Path
from typing import Any

import numpy as np

from parity.candidates.convention import PREDICTED_ROWS
from parity.model.arrays import Array, is_sparse
from parity.model.problem import Problem
from parity.model.queries import Queries

CV_OPTIONS = ("type_measure", "alignment", "grouped")
_REFUSALS = ("error", "unsupported")
_LONGEST_NUMBER = 400  # bytes; %f spells the largest double in 316
_LONGEST_REASON = 2000


def query_files(problem: Problem, queries: Queries) -> dict[str, Any]:
    """The values that ask for more than a fit, by the name of their file."""
    found: dict[str, Any] = {"s": queries.s, "foldid": queries.cv and queries.cv.foldid}
    if queries.predict:
        rows, offset = problem.x[:PREDICTED_ROWS], problem.options.offset
        found["predict"] = "\n".join(queries.predict)
        found["newx"] = rows.toarray() if is_sparse(rows) else rows
        found["newoffset"] = None if offset is None else offset[:PREDICTED_ROWS]
    return found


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


def read_reply(folder: Path, problem: Problem, queries: Queries) -> dict[str, Any]:
    """The program's answer, as a reply of the calling convention."""
    try:
        for kind in _REFUSALS:
            if (path := folder / f"{kind}.txt").exists():
                reason = _head(path, _LONGEST_REASON).decode(errors="replace").strip()
                return {kind: reason or f"it wrote an empty {path.name}", "raised": True}
        return {"arrays": _arrays(folder, problem, queries), "notes": [], "failure": None}
    except (OSError, ValueError) as error:
        return {"error": str(error)}


def _arrays(folder: Path, problem: Problem, queries: Queries) -> dict[str, Array]:
    """A file that was asked for must be there, or its quantity would pass unchecked."""
    lambdas, k = problem.options.lambdas, problem.k
    points = problem.options.nlambda if lambdas is None else len(lambdas)

    def read(name: str, width: int, layout: str, lines: int = points) -> Array:
        limit = (lines + 1) * width * _LONGEST_NUMBER
        if len(content := _head(folder / f"{name}.csv", limit + 1)) > limit:
            raise ValueError(f"{name}.csv is far too long for {lines} lines of {width} numbers")
        return parse_table(content, width, f"{name}.csv", layout)

    def coefficients(name: str, lines: int) -> tuple[Array, Array, Array]:
        layout = "lambda, then the intercept and the coefficients"
        table = read(name, 1 + k * (problem.p + 1), layout, lines)
        blocks = table[:, 1:].reshape(len(table), k, problem.p + 1)
        return table[:, 0], *problem.unstack(blocks[..., 0], blocks[..., 1:])

    found = dict(
        zip(("lambdas", "intercepts", "coefs"), coefficients("result", points), strict=True)
    )
    for name in ("df", "dev_ratio"):
        if (folder / f"{name}.csv").exists():
            found[name] = read(name, 1, "one for each lambda")[:, 0]
    if queries.s is not None:
        _, intercepts, coefs = coefficients("interpolated", len(queries.s))
        found["interpolated"] = np.concatenate([intercepts[:, None], coefs], axis=1)
    for name in queries.predict:
        outputs = (k,) if problem.family.outputs and name != "class" else ()
        shape = (min(PREDICTED_ROWS, problem.n), *outputs)
        found[name] = read(name, math.prod(shape), "each row of newx in turn").reshape(-1, *shape)
    if queries.cv:
        scores = read("cv", 3, "lambda, cvm and cvsd").T
        chosen = read("cv_choice", 2, "lambda_min and lambda_1se", 1)[0, :, None]
        found |= dict(zip(("cv_lambdas", "cvm", "cvsd"), scores, strict=True))
        found |= {"lambda_min": chosen[0].reshape(()), "lambda_1se": chosen[1].reshape(())}
    return found


def parse_table(content: bytes, width: int, name: str, layout: str) -> Array:
    """(L, width), for L ≥ 1. Raises ValueError, naming the line."""
    rows = []
    for number, line in enumerate(content.decode("utf-8-sig", "replace").splitlines(), start=1):
        if fields := line.split("," if "," in line else None):
            where = f"line {number} of {name}"
            rows.append([_number(field, where) for field in fields])
            if len(fields) != width:
                raise ValueError(f"{where} has {len(fields)} numbers, not {width}: {layout}")
    if not rows:
        raise ValueError(f"{name} is empty")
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
