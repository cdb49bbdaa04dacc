"""A table's response, in the form that its family takes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from parity.data.expressions import Call, Expression
from parity.data.factors import level_codes, levels_of, numeric
from parity.data.formula import Formula
from parity.data.model_matrix import values_of
from parity.model.spelling import parse_family

if TYPE_CHECKING:
    import pandas as pd


def read_response(
    frame: pd.DataFrame, family: str, declared: set[str], orders: Mapping[str, Sequence[Any]]
) -> Any:
    """Numbers, (n,) or with named columns; or, for a family that classifies, orders labels."""
    import pandas as pd

    if frame.shape[1] > 1:
        return pd.DataFrame(numeric(frame), columns=frame.columns)
    column, name = frame.iloc[:, 0], frame.columns[0]
    is_text = column.dtype.kind not in "biuf"
    kind = parse_family(str(family)).name
    two_classes = kind in ("binomial", "quasibinomial") and (is_text or name in declared)
    if two_classes or kind == "multinomial":
        levels = levels_of(column, orders.get(name), declared=name in declared or not is_text)
        return pd.Categorical.from_codes(level_codes(column, levels), pd.Index(levels))
    return numeric(frame)[:, 0]


def formula_response(
    formula: Formula,
    frame: pd.DataFrame,
    family: str,
    declared: set[str],
    orders: Mapping[str, Sequence[Any]],
) -> Any:
    import pandas as pd

    columns = {name: values_of(name, bare(part), frame) for name, part in formula.responses.items()}
    return read_response(pd.DataFrame(columns), family, declared, orders)


def bare(response: Expression) -> Expression:
    """Without factor() around it, since the family says whether it holds classes."""
    if isinstance(response, Call) and response.function in ("factor", "as.factor"):
        return response.bound("x")["x"]
    return response
