"""parity check"""

from typing import Annotated

import typer

from parity.cli import run_options as options
from parity.cli.data_options import DataOptions
from parity.cli.output import Outputs
from parity.cli.progress import LIVE_CASE, progress
from parity.errors import InputError


def check(
    suites: options.Suites = None,
    impl: options.Impl = None,
    python: options.Python = None,
    timeout: options.Timeout = None,
    oracle: options.OracleSource = None,
    glmnet: options.Glmnet = None,
    oracle_timeout: options.OracleTimeout = None,
    tolerance: options.Tolerance = None,
    precision: options.Precision = None,
    k: Annotated[
        str | None,
        typer.Option("-k", metavar="SELECTOR", help='Cases to run, such as "candy and alpha:0.5".'),
    ] = None,
    jobs: options.Jobs = None,
    shard: Annotated[str | None, typer.Option(metavar="K/N", help="Run part K of N.")] = None,
    baseline: options.Baseline = None,
    *,
    table: DataOptions,
    outputs: Outputs,
) -> None:
    """Compare an implementation with glmnet, on suites or on your own table.

    With --data, whichever of --alpha, --lambda and --standardize is not given is swept, and
    --foldid or --nfolds compares cross-validation too.
    """
    from parity.data.sweep import sweep
    from parity.workflows.plan import Plan, Settings
    from parity.workflows.run import run

    settings = Settings(
        impl=impl,
        python=python,
        timeout=timeout,
        tolerance=tolerance,
        precision=precision,
        oracle=oracle,
        oracle_timeout=oracle_timeout,
        glmnet=glmnet,
        jobs=jobs,
        baseline=baseline,
        k=k,
        shard=shard,
    )
    arguments = table.arguments()
    if arguments and suites:
        raise InputError("give suites or --data with its options, not both")
    with progress("Checking", guess=LIVE_CASE) as update:
        if arguments:
            table.protect(outputs.json, outputs.markdown, outputs.html, outputs.junit)
            swept = table.alpha, table.lambdas, table.standardize
            rest = table.unswept() | table.cv_options()
            plan = Plan(settings, sweep(table.read(), *swept, **rest), arguments)
        else:
            plan = Plan(settings, None, suites or [])
        update(0, len(plan.cases))
        report = run(plan, outputs.detail, update, may_spawn=True)
    outputs.finish(report)
