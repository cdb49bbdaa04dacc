"""parity report"""

from pathlib import Path
from typing import Annotated

import typer

from parity.cli import run_options as options
from parity.cli.output import Outputs


def report(
    files: Annotated[
        list[Path], typer.Argument(metavar="FILE.json", help="One report, or a run's shards.")
    ],
    baseline: options.Baseline = None,
    *,
    outputs: Outputs,
) -> None:
    """Merge and render saved reports. Exits as the run would have."""
    from parity.report.diff.model import load_diff
    from parity.report.json_file import load
    from parity.report.merge import merge

    if len(files) == 1 and not baseline and (diff := load_diff(files[0])) is not None:
        outputs.finish_diff(diff)
    merged = merge([load(file) for file in files])
    if baseline:
        merged = merged.since(load(baseline), [case.id for case in merged.cases])
    outputs.finish(merged)
