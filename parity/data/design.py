"""What users pass as x and y, to a Problem."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np

from parity.data.coding import Coding, is_frame, learn_coding, with_text_names
from parity.data.formula import parse_formula
from parity.data.response import formula_response
from parity.errors import InputError
from parity.model.arrays import Matrix
from parity.model.columns import as_matrix
from parity.model.options import DEFAULTS
from parity.model.path import CoefPath
from parity.model.problem import Problem

#: The options that say how a DataFrame becomes a matrix.
CODING = ("levels", "one_hot", "formula", "unseen")
_PER_ROW = ("weights", "offset", "strata")
#: The per-column options, with the value of a term that is not named.
_PER_COLUMN = {"penalty_factor": 1.0, "lower_limits": -np.inf, "upper_limits": np.inf}


def with_coding(path: CoefPath, coding: Coding) -> CoefPath:
    """The path, with `predict` coding a DataFrame's rows as the training rows were coded."""
    if not coding.by_name:
        return path
    relaxed = path.relaxed and with_coding(path.relaxed, coding)
    return replace(path, encode=coding.apply, relaxed=relaxed)


def coded_problem(x: Any, y: Any, **options: Any) -> tuple[Problem, Coding]:
    """The problem, and the coding that turns new rows into its columns.

    `options` are those of the fit, and those in `CODING`, which say how a DataFrame is coded.
    """
    require_aligned(x=x, y=y, **{name: options.get(name) for name in _PER_ROW})
    coded = {name: options.pop(name) for name in CODING if name in options}
    matrix, y, coding = design(x, y, options.get("family") or "gaussian", **coded)
    return Problem.build(matrix, y, coding.names, **by_position(coding, options)), coding


def design(
    x: Any,
    y: Any,
    family: str,
    levels: Mapping[str, Sequence[Any]] | None = None,
    one_hot: bool = False,
    formula: str | None = None,
    unseen: str = "error",
) -> tuple[Matrix, Any, Coding]:
    """x as a numeric matrix, the response, and the coding. A formula may name the response."""
    if not is_frame(x) and (levels or one_hot or formula is not None):
        raise InputError("formula, levels and one_hot apply only where x is a DataFrame")
    terms, levels = None, dict(levels or {})
    if formula is not None:
        x = with_text_names(x)
        terms = parse_formula(formula, x.columns.tolist())
    if (y is None) != bool(terms and terms.responses):
        raise InputError("give the response once: as y, or on the left of a formula's ~")
    if terms and terms.responses:
        y = formula_response(terms, x, family, set(levels), levels)
    if is_frame(x):
        coding = learn_coding(x, levels=levels, one_hot=one_hot, formula=terms, unseen=unseen)
        return coding.apply(x), y, coding
    matrix, names = as_matrix(x, None)
    return matrix, y, Coding(names, by_name=False)


def require_aligned(**by_row: Any) -> None:
    """Refuse pandas objects whose rows would pair one way by position and another by label."""
    indexes = [(name, value.index) for name, value in by_row.items() if hasattr(value, "iloc")]
    for name, index in indexes[1:]:
        first, expected = indexes[0]
        if len(index) == len(expected) and not index.equals(expected):
            raise InputError(
                f"{name} and {first} have different indexes. Pass {name}.loc[{first}.index] to "
                f"pair rows by label, or {name}.to_numpy() to pair them by position"
            )


def by_position(coding: Coding, options: Mapping[str, Any]) -> dict[str, Any]:
    """The options, with names of terms and factors turned into columns of x."""
    resolved = dict(options)
    for option, default in _PER_COLUMN.items():
        given: Any = options.get(option)
        if isinstance(given, Mapping) or (hasattr(given, "iloc") and given.index.dtype.kind == "O"):
            resolved[option] = values = [default] * len(coding.names)
            for name, value in given.items():
                for j in _positions(coding, option, name):
                    values[j] = value
    exclude: Any = options.get("exclude")
    if exclude is not None and exclude is not DEFAULTS["exclude"]:
        resolved["exclude"] = [
            j
            for item in ([exclude] if isinstance(exclude, (str, Integral)) else exclude)
            for j in (_positions(coding, "exclude", item) if isinstance(item, str) else [item])
        ]
    return resolved


def _positions(coding: Coding, option: str, name: str) -> list[int]:
    if positions := coding.positions(name):
        return positions
    raise InputError(f"{option} has {name!r}, which is not a term ({', '.join(coding.names[:20])})")
