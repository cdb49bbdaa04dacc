"""parity explain"""

from pathlib import Path
from typing import Annotated

from typer import Option

from parity.cli import run_options as options
from parity.cli.data_options import DataOptions
from parity.cli.output import Outputs
from parity.cli.progress import LIVE_CASE, progress


def explain(
    coef: Annotated[
        Path | None,
        Option(metavar="FILE", help="A table of terms and estimates, or as R or Python prints it."),
    ] = None,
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
    DataOptions(data=coef or cv).protect(*files)
    given: dict[str, object] = {"coef": coef, "cv": cv, "from": package}
    given |= {"tolerance": tolerance, "precision": precision, "glmnet": glmnet}
    flags = [word for name, v in given.items() if v is not None for word in (f"--{name}", str(v))]
    settings = Settings(
        tolerance=tolerance, precision=precision, glmnet=glmnet, oracle_timeout=oracle_timeout
    )
    fit, arguments = table.fit_options() | table.cv_options(), [*table.arguments(), *flags]
    with progress("Explaining", unit=None, guess=LIVE_CASE) as update:
        dataset = table.read()
        report = explain_dataset(
            coef, dataset, fit, settings, outputs.detail, arguments, update, cv=cv, package=package
        )
    outputs.finish(report)
