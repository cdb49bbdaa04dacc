"""parity check"""

from typing import Annotated

import typer

from parity.cli import run_options as options
from parity.cli.data_options import DataOptions
from parity.cli.output import Outputs, progress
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

    With --data, whichever of --alpha, --lambda and --standardize is not given is swept.
    """
    from parity.data.sweep import sweep
    from parity.workflows.plan import Plan, Settings
    from parity.workflows.run import run

    settings = Settings(
        impl=impl,
        python=python,
        timeout=timeout,
        tolerance=tolerance,
        oracle=oracle,
        oracle_timeout=oracle_timeout,
        glmnet=glmnet,
        jobs=jobs,
        baseline=baseline,
        k=k,
        shard=shard,
    )
    if not (arguments := table.arguments()):
        plan = Plan(settings, None, suites or [])
    elif suites:
        raise InputError("give suites or --data with its options, not both")
    else:
        table.protect(outputs.json, outputs.markdown, outputs.html, outputs.junit)
        cases = sweep(
            table.read(), table.alpha, table.lambdas, table.standardize, **table.unswept()
        )
        plan = Plan(settings, cases, arguments)
    with progress("Checking") as update:
        report = run(plan, outputs.detail, update, may_fork=True)
    outputs.finish(report)
