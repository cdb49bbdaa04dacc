"""parity.translate"""

from pathlib import Path
from typing import Any

import pandas as pd

from parity.candidates import adapters
from parity.candidates.adapters.mapping import Mapped
from parity.candidates.adapters.settings import Given
from parity.candidates.answer import request
from parity.data.coef_file import escape
from parity.data.dataset import Dataset, read_dataset
from parity.errors import InputError
from parity.model.problem import INTERCEPT, Problem
from parity.model.queries import Queries
from parity.workflows.flatten import flatten
from parity.workflows.translation.literals import literal
from parity.workflows.translation.table_code import BY_ROW, table_code

_TABLE_OPTIONS = ("factor", "drop", "family", "levels", "one_hot", "ordered", "formula", *BY_ROW)


def translate(
    data: str | Path | pd.DataFrame, to: str, response: Any = None, **options: Any
) -> str:
    """Python code that makes the package `to` reproduce glmnet's fit of a table.

    `options` are the command's DATA options and those of `parity.fit`. The code needs only pandas
    and that package. It sets `intercepts` and `coefs`, shaped as `parity.fit` shapes them, and
    prints them as CSV. Where `data` is a DataFrame, the code expects it in the variable `table`.
    """
    table = {name: options.pop(name) for name in _TABLE_OPTIONS if name in options}
    source = Path(data) if isinstance(data, str) else data
    return translation(source, read_dataset(source, response, **table), to, options)


def translation(
    data: Path | pd.DataFrame, dataset: Dataset, to: str, options: dict[str, Any]
) -> str:
    package, mapped = _target(to)
    problem = dataset.problem(**options)
    chosen = request(problem, Queries())["options"]
    if own_path := chosen["lambdas"] is None:
        from parity.solver.solve import solve

        chosen |= {"lambdas": solve(problem).lambdas, "pmax": problem.p}
    try:
        given = Given.read(problem.x, problem.y, chosen, mapped.takes_factors)
        script = flatten(given, mapped.solve)
    except NotImplementedError as reason:
        raise InputError(f"{package} cannot reproduce this fit: {reason}") from None
    values = {name: literal(getattr(given, name)) for name in script.inputs if name not in BY_ROW}
    if own_path:
        first, last = map(literal, given.lambdas[[0, -1]])
        values["lambdas"] = f"np.geomspace({first}, {last}, {len(given.lambdas)})  # glmnet's own"
    parts = [
        f"# glmnet's {problem.options.family} fit, by {package}. It also needs pandas.",
        "\n".join(["import numpy as np", "import pandas as pd", *script.imports]),
        table_code(data, dataset, problem),
        "\n".join(["# glmnet's settings.", *(f"{k} = {v}" for k, v in values.items())]),
        script.body,
        _printing(problem),
    ]
    return "\n\n".join(parts) + "\n"


def _target(to: str) -> tuple[str, Mapped]:
    targets = []
    for name in adapters.NAMES:
        adapter = adapters.adapter(name)
        if isinstance(adapter.fit, Mapped):
            if to.lower() in (name, adapter.distribution):
                return adapter.distribution, adapter.fit
            targets.append(name)
    raise InputError(f"cannot translate to {to!r}; choose from {', '.join(targets)}")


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
