"""parity.translate"""

import textwrap
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from parity.candidates import adapters
from parity.candidates.adapters.mapping import Mapped
from parity.candidates.adapters.settings import Given
from parity.candidates.answer import request
from parity.compare.lookup import lookup_warning
from parity.data.dataset import Dataset, read_dataset
from parity.errors import InputError
from parity.model.queries import Queries
from parity.report.text import one_line
from parity.workflows.check import TABLE_OPTIONS
from parity.workflows.translation.pipeline import pipeline_code
from parity.workflows.translation.script import script


def translate(
    data: str | Path | pd.DataFrame,
    to: str,
    response: Any = None,
    *,
    pipeline: bool = False,
    **options: Any,
) -> str:
    """Python code that makes the package `to` reproduce glmnet's fit of a table.

    `options` are the command's DATA options and those of `parity.fit`. The code needs only pandas
    and that package. It sets `intercepts` and `coefs`, shaped as `parity.fit` shapes them, and
    prints them as CSV. With `pipeline`, it sets `model` to a fitted scikit-learn Pipeline instead.
    Where `data` is a DataFrame, the code expects it in the variable `table`.
    """
    table = {name: options.pop(name) for name in TABLE_OPTIONS if name in options}
    source = Path(data) if isinstance(data, str) else data
    return translation(source, read_dataset(source, response, **table), to, options, pipeline)[0]


def translation(
    data: Path | pd.DataFrame, dataset: Dataset, to: str, options: dict[str, Any], pipeline: bool
) -> tuple[str, str]:
    """The code, and the warning that heads it, if any."""
    package, mapped = _target(to)
    if pipeline and package != "scikit-learn":
        raise InputError("a Pipeline is scikit-learn's, so use --to sklearn")
    problem = dataset.problem(**options)
    chosen = request(problem, Queries())["options"]
    if pipeline and np.shape(chosen["lambdas"]) != (1,):
        raise InputError("a Pipeline is one model, so give --lambda once")
    if chosen["lambdas"] is None:
        from parity.solver.solve import solve

        chosen |= {"lambdas": solve(problem).lambdas, "pmax": problem.p}
    try:
        given = Given.read(problem.x, problem.y, chosen, mapped.takes_factors and not pipeline)
        solver = mapped.solver(given)
        code = (
            pipeline_code(data, dataset, problem, given)
            if pipeline
            else script(data, dataset, problem, given, solver)
        )
    except NotImplementedError as reason:
        raise InputError(f"{package} cannot reproduce this fit: {reason}") from None
    heading = f"# glmnet's {problem.options.family} fit, by {package}. It also needs pandas."
    # A comment cannot hold a line break or a control character from a column's name.
    warning = one_line(lookup_warning(problem), 1000)
    comments = [heading, *(f"# {line}" for line in textwrap.wrap(warning, 96))]
    return "\n".join([*comments, "", code, ""]), warning


def _target(to: str) -> tuple[str, Mapped]:
    targets = []
    for name in adapters.NAMES:
        adapter = adapters.adapter(name)
        if isinstance(adapter.fit, Mapped):
            if to.lower() in (name, adapter.distribution):
                return adapter.distribution, adapter.fit
            targets.append(name)
    raise InputError(f"cannot translate to {to!r}; choose from {', '.join(targets)}")
