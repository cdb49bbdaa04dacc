"""parity explain"""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from parity.cli import model_options
from parity.cli import run_options as options
from parity.cli.data_options import DataOptions
from parity.cli.output import Outputs
from parity.cli.progress import LIVE_CASE, progress
from parity.errors import InputError


def explain(
    coef: Annotated[
        Path | None,
        Option(metavar="FILE", help="A table of terms and estimates, or as R or Python prints it."),
    ] = None,
    model: Annotated[
        Path | None,
        Option(
            metavar="FILE", help="A saved .rds, .pkl or .joblib instead. Loading runs its code."
        ),
    ] = None,
    cv_lambda: model_options.CvLambda = None,
    python: model_options.Python = None,
    cv: Annotated[
        Path | None, Option(metavar="FILE", help="A CV curve instead: lambda, cvm, perhaps cvsd.")
    ] = None,
    package: Annotated[
        str | None, Option("--from", metavar="PACKAGE", help="What made them, such as sklearn.")
    ] = None,
    glmnet: options.Glmnet = None,
    oracle_timeout: options.OracleTimeout = None,
    tolerance: options.Tolerance = None,
    precision: options.Precision = None,
    *,
    table: DataOptions,
    outputs: Outputs,
) -> None:
    """Judge coefficients that were made elsewhere against glmnet, and say why they differ.

    Whatever is not given has glmnet's default: --alpha 1 and --standardize. A lambda that is not
    given is looked for.
    """
    from parity.workflows.explain import explain_dataset
    from parity.workflows.plan import Settings

    files = (outputs.json, outputs.markdown, outputs.html, outputs.junit)
    table.protect(*files)
    DataOptions(data=coef or model or cv).protect(*files)
    given: dict[str, object] = {"coef": coef, "cv": cv, "from": package}
    given |= {"model": model, "cv-lambda": cv_lambda, "python": python}
    given |= {"tolerance": tolerance, "precision": precision, "glmnet": glmnet}
    flags = [word for name, v in given.items() if v is not None for word in (f"--{name}", str(v))]
    settings = Settings(
        tolerance=tolerance, precision=precision, glmnet=glmnet, oracle_timeout=oracle_timeout
    )
    fit, arguments = table.fit_options() | table.cv_options(), [*table.arguments(), *flags]
    with progress("Explaining", unit=None, guess=LIVE_CASE) as update:
        label: str | None = None
        numbers: Any = coef
        if model is None:
            dataset = table.read()
        elif coef or table.data is None:
            raise InputError("give --model with --data FILE, and without --coef")
        else:
            from parity.workflows.saved_fit import saved_fit

            found = saved_fit(
                model, table.data, table.reading(), fit, cv_lambda or "1se", python, glmnet
            )
            label, numbers, dataset, fit = found
        named: dict[str, Any] = {"cv": cv, "package": package, "name": label}
        report = explain_dataset(
            numbers, dataset, fit, settings, outputs.detail, arguments, update, **named
        )
    outputs.finish(report)
