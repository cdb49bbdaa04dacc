"""parity check"""

from typing import Annotated

import typer

from parity.cli import run_options as options
from parity.cli.output import finish, progress

_VERBOSE_TERMS = 60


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
    verbose: options.Verbose = False,
    json: options.Json = None,
    markdown: options.Markdown = None,
    html: options.Html = None,
    junit: options.Junit = None,
) -> None:
    """Compare an implementation with glmnet, on suites or on your own table."""
    from parity.compare.outcome import KEPT_TERMS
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
    plan = Plan(settings, None, suites or [])
    detail = _VERBOSE_TERMS if verbose else KEPT_TERMS if html else 0
    with progress("Checking") as update:
        report = run(plan, detail, update)
    finish(report, verbose, json=json, markdown=markdown, html=html, junit=junit)
