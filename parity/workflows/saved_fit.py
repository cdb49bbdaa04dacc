"""A fitted model as coefficients, a dataset and settings, which is what `explain` judges."""

from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from parity.compare.pair.pair import Pair
from parity.compare.pair.preprocessing import other_form
from parity.compare.pair.r_error import with_alpha
from parity.compare.verdict import DEFAULT_TOLERANCE
from parity.data.dataset import Dataset
from parity.errors import InputError
from parity.model.problem import INTERCEPT
from parity.saved.loading import Opening, open_models
from parity.saved.model import PYTHON_FILES, R_FILES, Values, is_model
from parity.saved.table import Table
from parity.workflows.diff import read_source


class SavedFit(NamedTuple):
    label: str
    #: With the columns term, estimate and perhaps class.
    coef: pd.DataFrame
    dataset: Dataset
    options: dict[str, Any]


def saved_fit(
    source: Any,
    data: str | Path | pd.DataFrame,
    reading: Mapping[str, Any],
    options: Mapping[str, Any],
    cv_lambda: str,
    python: str | Path | None,
    glmnet: str | None,
) -> SavedFit:
    """A model that has glmnet's settings is judged on its own columns, by those settings unless
    `options` say otherwise. Any other is restated on the table's columns."""
    if not is_model(source):
        endings = ", ".join(R_FILES + PYTHON_FILES)
        raise InputError(f"a model is an estimator, or a file that ends in {endings}")
    frame, given = read_source(data)[0], {k: v for k, v in options.items() if k != "lambdas"}
    how = Opening.of(
        cv_lambda if options.get("lambdas") is None else options["lambdas"], python, glmnet
    )
    with ExitStack() as workers:
        (loaded,) = open_models([source], how, workers)
        table = Table.for_models(frame, reading, [loaded])
        model = fed = table.feeding(loaded, loaded)
        if model.asked is None:
            model = replace(fed, evaluate=lambda *rows: Values(fed.evaluate(*rows).link))
        pair = Pair.of([model, model], table, None, given, DEFAULT_TOLERANCE)
        side, own = with_alpha(pair.lead), pair.expressed["A"]
        if own.misfit.max() > DEFAULT_TOLERANCE:
            text = other_form(pair, side).text.removeprefix("A ")
            raise InputError(f"{model.label} {text} Give the --formula that it stands for")
    if model.asked is None or side.training.design is None:
        dataset, settings = replace(table.coded, y=side.outcome.y), dict(options)
    elif side.unknown:
        raise InputError(f"{model.label} does not hold its {' or '.join(side.unknown)}; give that")
    else:
        dataset = side.dataset(side.training.design, model.terms)
        settings = {**side.model.options, **options, "lambdas": [model.asked]}
    family = pair.problem.family
    first = int(not family.has_intercept)
    terms = [INTERCEPT, *dataset.names][first:]
    columns = {"term": terms * len(own.coefs), "estimate": own.coefs[:, first:].ravel()}
    outputs = {"class": np.repeat(family.outputs, len(terms))} if family.outputs else {}
    named = replace(dataset, name=Path(data).stem) if isinstance(data, (str, Path)) else dataset
    return SavedFit(model.label, pd.DataFrame(columns | outputs), named, settings)
