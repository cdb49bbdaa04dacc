"""NumPy code that builds a formula's model matrix."""

import textwrap
from typing import Any

import numpy as np
import pandas as pd

from parity.data.coding import Coding
from parity.data.expressions import FUNCTIONS, Call, Column, Expression
from parity.data.factors import label
from parity.data.model_matrix import Variable
from parity.workflows.translation.literals import literal

_INFIX = {name: name for name in ("+", "-", "*", "/", "<", "<=", ">", ">=", "==", "!=")} | {
    "^": "**"
}
_HELPERS = {
    "factor": """
def factor(values, levels, contrasts):
    return contrasts[[levels.index(value) for value in values]]
""",
    "interact": """
def interact(first, *others):
    # Every product of one column from each. As in R, the first varies fastest.
    if not others:
        return np.column_stack([first]).astype(float)
    return np.hstack([interact(first) * other[:, None] for other in interact(*others).T])
""",
}


def design_function(coding: Coding, frame: pd.DataFrame) -> str:
    """Defines `design(table)`, which returns the columns of x as a DataFrame."""
    assert coding.derived
    values, blocks = coding.derived.model_frame(frame), []
    for term in coding.derived.terms:
        parts = [_columns(v, every_level, values[v.name]) for v, every_level in term]
        blocks.append(f"interact({', '.join(parts)})," if parts[1:] else f"{parts[0]},")
    body = "\n".join(
        [
            "# The columns of R's model.matrix.",
            "blocks = [",
            textwrap.indent("\n".join(blocks), "    "),
            "]",
            f"names = {literal(coding.names)}",
            "return pd.DataFrame(np.column_stack(blocks).astype(float), table.index, names)",
        ]
    )
    helpers = [code for name, code in _HELPERS.items() if f"{name}(" in "".join(blocks)]
    return "\n".join(["", *helpers, f"\ndef design(table):\n{textwrap.indent(body, '    ')}\n\n"])


def source(expression: Expression, nested: bool = False) -> str:
    """Code for its values, from `table`."""
    if isinstance(expression, Column):
        return f"table[{literal(expression.name)}]"
    if not isinstance(expression, Call):
        code = literal(expression)
        return f"({code})" if nested and code.startswith("-") else code
    if operator := _INFIX.get(expression.function):
        # pandas would add two logicals as an "or", so arithmetic gets floats.
        parts = [source(part, nested=True) for part in expression.arguments]
        if operator in "+-" and all(map(_may_be_logical, expression.arguments)):
            parts[0] = f"1.0 * {parts[0]}"
        code = f" {operator} ".join(parts)
        return f"({code})" if nested else code
    arguments = ", ".join(map(source, expression.arguments))
    return f"np.{FUNCTIONS[expression.function][0]}({arguments})"


def held_as(levels: tuple[str, ...], values: pd.Series) -> list[Any]:
    """The levels as the table holds them, which may be as numbers or logicals."""
    held = {label(value): value for value in values.drop_duplicates().tolist()}
    return [held.get(level, level) for level in levels]


def _may_be_logical(expression: Expression) -> bool:
    return isinstance(expression, (Call, Column))


def _columns(variable: Variable, every_level: bool, values: pd.Series) -> str:
    code, count = source(variable.expression), len(variable.levels)
    if count:
        contrasts = f"np.eye({count})" if every_level else f"np.eye({count})[:, 1:]"
        if variable.ordered and not every_level:
            contrasts = literal(variable.contrasts(every_level))
        return f"factor({code}, {literal(held_as(variable.levels, values))}, {contrasts})"
    if poly := variable.poly:
        centre, degree = poly.centres[0], len(poly.centres)
        each = [p.coef for p in poly.of(np.polynomial.Polynomial([centre, 1]))]
        table = np.column_stack([np.pad(c, (0, degree + 1 - len(c))) for c in each])
        powers = f"np.vander({source(variable.expression, True)} - {centre!r}, {degree + 1}, True)"
        return f"{powers} @ {literal(table)}"
    return f"np.vander({code}, {variable.powers + 1}, True)[:, 1:]" if variable.powers else code
