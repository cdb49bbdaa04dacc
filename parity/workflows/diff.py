"""parity.diff"""

import hashlib
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd
from msgspec.structs import asdict

from parity.compare.pair.pair import Pair
from parity.compare.pair.result import Source
from parity.compare.pair.side import Side
from parity.compare.pair.summary import compared
from parity.compare.pair.verdict import Explained, Judge
from parity.compare.result import Precision
from parity.data.coding import with_text_names
from parity.data.tables import read_table
from parity.errors import InputError
from parity.report.diff.audit import FORMAT
from parity.report.diff.model import Diff
from parity.saved.loading import Opening, open_models, sha256
from parity.saved.model import is_model
from parity.saved.table import Table
from parity.workflows.check import TABLE_OPTIONS
from parity.workflows.implementations import BUILTIN
from parity.workflows.plan import Plan, Settings

_Table = str | Path | pd.DataFrame


def diff(
    a: Any,
    b: Any,
    data: _Table,
    *,
    new_data: _Table | None = None,
    lambda_: float | str = "1se",
    ignore_unused: bool = False,
    python: str | Path | None = None,
    tolerance: float | None = None,
    precision: Precision | None = None,
    glmnet: str | None = None,
    **options: Any,
) -> Diff:
    """Compare two fitted models with each other. The result is true where they agree.

    Each is an .rds file, a .pkl or .joblib file, a fitted scikit-learn estimator or Pipeline, or a
    coefficient file. Loading a saved model runs its code. `data` is the training table.

    `lambda_` is a number, or "min" or "1se" for the choice of a cv.glmnet. `options` are the
    command's DATA options and those of `parity.fit`; they fill in what the models do not hold.
    `ignore_unused` accepts other preprocessing of a column whose coefficients are 0 in both.
    """
    reading = {name: options.pop(name) for name in TABLE_OPTIONS if name in options}
    settings = Settings(python=python, tolerance=tolerance, precision=precision, glmnet=glmnet)
    return diff_models([a, b], data, new_data, reading, options, lambda_, ignore_unused, settings)


def diff_models(
    sources: list[Any],
    data: _Table,
    new_data: _Table | None,
    reading: Mapping[str, Any],
    options: Mapping[str, Any],
    lambda_: float | str,
    ignore_unused: bool,
    settings: Settings,
    command: Sequence[str] = (),
) -> Diff:
    """`reading` holds arguments of `read_dataset`, and `options` those of a fit."""
    if "lambdas" in options:
        raise InputError("a model has one lambda, so give it as lambda_")
    plan = Plan(replace(settings, impl=BUILTIN, python=None), [], ())
    how = Opening.of(lambda_, settings.python, plan.glmnet)
    with ExitStack() as workers:
        saved = open_models([source for source in sources if is_model(source)], how, workers)
        (frame, about), (new, about_new) = (
            read_source(data),
            read_source(new_data) if new_data is not None else (None, None),
        )
        table = Table.for_models(frame, reading, saved)
        fed = iter([table.feeding(*both) for both in zip(saved, saved[::-1], strict=True)])
        models = [
            next(fed)
            if is_model(source)
            else table.coefficient_file(source, options, how.lambda_, saved)
            for source in sources
        ]
        pair = Pair.of(models, table, new, options, plan.tolerance)
        if all(isinstance(side.new, str) for side in pair.sides):
            raise InputError(f"neither model can predict the new rows: {pair.sides[0].new}")

        def explained(side: Side) -> Explained:
            from parity.workflows.explain import explain_dataset

            fit = {**options, **side.model.options, "lambdas": [side.model.asked]}
            dataset = replace(table.coded, y=side.outcome.y)
            judged = Settings(tolerance=plan.tolerance, precision="exact", glmnet=plan.glmnet)
            report = explain_dataset(side.model.label, dataset, fit, judged)
            return Explained(report.cases[0].verdict, report.findings)

        found = compared(Judge.of(pair, plan.precision, plan.glmnet, explained), ignore_unused)
    return Diff(
        kind="diff",
        format=FORMAT,
        parity=version("glmnet-parity"),
        command=list(command),
        data=about,
        new_data=about_new,
        **asdict(found),
    )


def read_source(data: _Table) -> tuple[pd.DataFrame, Source]:
    """What is not a regular file is hashed as the CSV text that pandas writes for it."""
    if isinstance(data, pd.DataFrame):
        label, frame = "a DataFrame", with_text_names(data).reset_index(drop=True)
    else:
        label, frame = str(data), read_table(Path(data))
    if isinstance(data, pd.DataFrame) or not Path(data).is_file():
        digest = hashlib.sha256(frame.to_csv(index=False).encode()).hexdigest()
    else:
        digest = sha256(Path(data))
    return frame, Source(label, digest, len(frame))
