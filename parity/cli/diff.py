"""parity diff"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from parity.cli import model_options
from parity.cli import run_options as options
from parity.cli.data_options import DataOptions
from parity.cli.output import Outputs
from parity.cli.progress import progress
from parity.errors import InputError

_KINDS = "An .rds, .pkl or .joblib model, or a coefficient file."


def diff(
    a: Annotated[Path, Argument(metavar="A", help=_KINDS)],
    b: Annotated[Path, Argument(metavar="B", help="Another.")],
    new_data: Annotated[
        Path | None, Option(metavar="FILE", help="Compare predictions on these rows too.")
    ] = None,
    cv_lambda: model_options.CvLambda = None,
    ignore_unused: Annotated[
        bool, Option("--ignore-unused", help="Accept other preprocessing where coefficients are 0.")
    ] = False,
    python: model_options.Python = None,
    glmnet: options.Glmnet = None,
    tolerance: options.Tolerance = None,
    precision: options.Precision = None,
    *,
    table: DataOptions,
    outputs: Outputs,
) -> None:
    """Compare two fitted models with each other, and say why they differ.

    --data names the training rows. The other options fill in what the models do not hold. Loading
    a saved model runs its code, so give only files that you trust.
    """
    from parity.workflows.diff import diff_models
    from parity.workflows.plan import Settings

    if table.data is None:
        raise InputError("name the training table with --data FILE")
    for file in (table.data, a, b, new_data):
        DataOptions(data=file).protect(outputs.json, outputs.markdown, outputs.html, outputs.junit)
    fit = table.fit_options()
    lambda_ = model_options.one_lambda(fit.pop("lambdas", None), cv_lambda)
    given: dict[str, object] = {"new-data": new_data, "cv-lambda": cv_lambda, "python": python}
    given |= {"glmnet": glmnet, "tolerance": tolerance, "precision": precision}
    flags = [word for name, v in given.items() if v is not None for word in (f"--{name}", str(v))]
    flags += ["--ignore-unused"] * ignore_unused
    command = ["parity", "diff", str(a), str(b), *table.arguments(), *flags]
    settings = Settings(python=python, tolerance=tolerance, precision=precision, glmnet=glmnet)
    with progress("Comparing", unit=None):
        found = diff_models(
            [a, b],
            table.data,
            new_data,
            table.reading(),
            fit,
            lambda_,
            ignore_unused,
            settings,
            command,
        )
    outputs.finish_diff(found)
