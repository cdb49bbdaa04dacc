"""A script that fits a path: the adapter's own functions, as they are written, and their inputs."""

import ast
import inspect
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd

from parity.candidates import adapters
from parity.candidates.adapters import mapping
from parity.candidates.adapters.settings import Given
from parity.data.coef_file import escape
from parity.data.dataset import Dataset
from parity.model.problem import INTERCEPT, Problem
from parity.workflows.translation.literals import literal
from parity.workflows.translation.table_code import BY_ROW, table_code

_IMPORTS = """\
from __future__ import annotations

from types import SimpleNamespace
from typing import NamedTuple

import numpy as np
import pandas as pd"""


def script(
    data: Path | pd.DataFrame,
    dataset: Dataset,
    problem: Problem,
    given: Given,
    solve: mapping.Solve,
) -> str:
    response = mapping.response_step(given)
    sources = _sources([response, mapping.scale_columns, solve])
    lambdas = literal(given.lambdas)
    if problem.options.lambdas is None:
        first, last = map(literal, given.lambdas[[0, -1]])
        lambdas = f"np.geomspace({first}, {last}, {len(given.lambdas)})  # glmnet's own"
    settings = [f"    {name}={_value(given, name)}," for name in _settings_read(sources)]
    run = (
        f"problem = scale_columns(given, x, {response.__name__}(given, y))\n"
        f"intercepts, coefs = problem.restore(*{solve.__name__}(given, problem))"
    )
    parts = [
        _IMPORTS,
        table_code(data, dataset, problem),
        "\n".join(
            [
                "# glmnet's settings.",
                f"lambdas = {lambdas}",
                "given = SimpleNamespace(",
                *settings,
                ")",
            ]
        ),
        *(f"\n{source}" for source in sources),
        f"\n{run}",
        _printing(problem),
    ]
    return "\n\n".join(parts)


def _sources(functions: Iterable[Any]) -> list[str]:
    """Of these functions, each after the functions and classes of the adapters that it calls."""
    found: list[str] = []
    for function in functions:
        source, names = inspect.getsource(function), vars(sys.modules[function.__module__])
        calls = (node.func for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Call))
        called = (names.get(call.id) for call in calls if isinstance(call, ast.Name))
        ours = [f for f in called if getattr(f, "__module__", "").startswith(adapters.__name__)]
        found += [*_sources(ours), source.rstrip()]
    return list(dict.fromkeys(found))


def _settings_read(sources: list[str]) -> list[str]:
    nodes = (node for source in sources for node in ast.walk(ast.parse(source)))
    read = (node for node in nodes if isinstance(node, ast.Attribute))
    return sorted({node.attr for node in read if getattr(node.value, "id", "") == "given"})


def _value(given: Given, name: str) -> str:
    value = getattr(given, name)
    return name if name in ("lambdas", *BY_ROW) and value is not None else literal(value)


def _printing(problem: Problem) -> str:
    """Code that prints the columns of `parity fit`, which `parity explain` reads."""
    family, safe = problem.family, tuple(map(escape, problem.names))
    terms = "*terms" if safe == problem.names else f"*{literal(safe)}"
    if family.has_intercept:
        estimates = "np.concatenate([intercepts[:, None], coefs], axis=1)"
        terms = f"{literal(INTERCEPT)}, {terms}"
    else:
        estimates = "coefs"
    axes = f'"lambda": lambdas, "term": [{terms}]'
    if family.outputs:
        outputs = literal(list(map(escape, family.outputs)))
        axes += f', "{"class" if family.classes else "response"}": {outputs}'
    return (
        f"estimates = {estimates}\n"
        f"axes = {{{axes}}}\n"
        "index = pd.MultiIndex.from_product(list(axes.values()), names=list(axes))\n"
        'print(pd.Series(estimates.ravel(), index, name="estimate").to_csv(), end="")'
    )
