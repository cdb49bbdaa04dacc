"""parity hunt"""

from pathlib import Path
from typing import Annotated

from typer import Option

from parity.cli import run_options as options
from parity.cli.output import Outputs
from parity.cli.progress import progress


def hunt(
    impl: options.Impl = None,
    family: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="Repeat for several. Default: all that the candidate takes."),
    ] = None,
    cases: Annotated[int | None, Option(metavar="N", help="Stop after N problems.")] = None,
    seconds: Annotated[
        float | None, Option(help="Stop after this long. Default: 30, unless --cases is given.")
    ] = None,
    seed: Annotated[int, Option(help="The same seed draws the same problems.")] = 0,
    sample: Annotated[
        float, Option(metavar="SHARE", help="The share of passing problems put to live glmnet.")
    ] = 0.1,
    out: Annotated[
        Path, Option(metavar="FOLDER", help="Each finding gets a new folder in here.")
    ] = Path("parity-hunt"),
    python: options.Python = None,
    timeout: options.Timeout = None,
    tolerance: options.Tolerance = None,
    precision: options.Precision = None,
    glmnet: options.Glmnet = None,
    oracle_timeout: Annotated[
        float | None, Option(metavar="SECONDS", help="glmnet's time per problem. Default: 10.")
    ] = None,
    jobs: Annotated[
        int | None, Option("--jobs", "-j", min=1, help="Problems at once. Default: 1.")
    ] = None,
    *,
    outputs: Outputs,
) -> None:
    """Search random problems for a discrepancy with glmnet, and shrink it."""
    from parity.workflows.hunt import run

    with progress("Hunting", "problems" if cases else None, guess=seconds or 30) as update:
        found = run.hunt(
            impl,
            family=family or (),
            cases=cases,
            seconds=seconds,
            seed=seed,
            sample=sample,
            out=out,
            python=python,
            timeout=timeout,
            tolerance=tolerance,
            precision=precision,
            glmnet=glmnet,
            oracle_timeout=oracle_timeout,
            jobs=jobs,
            progress=update,
        )
    outputs.finish(found.report, found.text(outputs.verbose))
