"""parity record"""

from parity.cli import run_options as options
from parity.cli.progress import progress
from parity.report.text import printable


def record(
    suites: options.Suites = None,
    glmnet: options.Glmnet = None,
    jobs: options.Jobs = None,
    oracle_timeout: options.OracleTimeout = None,
) -> None:
    """Record live glmnet's answers to suites, so that checking them needs no R."""
    from parity.workflows.plan import Plan, Settings
    from parity.workflows.record import record

    settings = Settings(impl="builtin", glmnet=glmnet, jobs=jobs, oracle_timeout=oracle_timeout)
    with progress("Recording") as update:
        files = list(record(Plan(settings, None, suites or []), update))
    for file in files:
        state = "written" if file.changed else "unchanged"
        print(printable(f"{file.path}: {file.cases:,} answers, {state}"))
