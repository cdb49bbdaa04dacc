"""parity study"""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from parity.cli import run_options as options
from parity.cli.data_options import DataOptions
from parity.cli.progress import progress
from parity.errors import InputError
from parity.files import write_atomic
from parity.oracle.environments import DEFAULT_VERSION


def study(
    html: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write a page with plots too.")
    ] = None,
    tidymodels: Annotated[
        bool,
        typer.Option(
            "--tidymodels",
            help="Normalise every predictor as step_normalize does; on candy, take the 61 "
            "training rows of the tidymodels example.",
        ),
    ] = False,
    glmnet: options.Glmnet = None,
    *,
    table: DataOptions,
) -> None:
    """Show what standardize, lambda and the response's scale do to the coefficients.

    Uses the candy data unless given --data, and live R.
    """
    from parity.workflows.study.run import study

    table.protect(html)
    if table.penalty_factor:
        raise InputError("the study has no penalty factors, so leave out --penalty-factor")
    fit = {"standardize": table.standardize, "intercept": table.intercept}
    names_data = replace(table, alpha=None, lambdas=None, standardize=None, intercept=None)
    dataset = table.read() if names_data.arguments() else None
    version = glmnet or DEFAULT_VERSION
    with progress("Studying", unit=None):
        found = study(dataset, version, table.alpha or [], table.lambdas or [], tidymodels, **fit)
    if html:
        from parity.report.study_page import render

        write_atomic(html, render(found))
    print(found)
    raise typer.Exit(0 if found.agrees else 1)
