"""Values as Python source."""

import math
import textwrap
from collections.abc import Mapping
from typing import Any

import numpy as np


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
    if value is None or isinstance(value, (int, float)):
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
