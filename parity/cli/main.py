"""The `parity` command. Subcommands import their workflow when they run, so --help is quick."""

import gc
import io
import sys

import typer

from parity.cli import check, cv, diff, explain, fit, hunt, oracle, record, report, study, translate
from parity.cli.commands import register

app = typer.Typer(
    help="Does this implementation give the same coefficients as R's glmnet, and if not, why?\n\n"
    "Exit status: 0 passed, 1 discrepancy or nothing compared, 2 bad usage or input, "
    "3 oracle unavailable, 4 a fault in parity.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


register(app, "check", check.check)
register(app, "explain", explain.explain)
register(app, "diff", diff.diff)
register(app, "fit", fit.fit)
register(app, "cv", cv.cv)
register(app, "study", study.study)
register(app, "hunt", hunt.hunt)
register(app, "translate", translate.translate)
register(app, "report", report.report)
register(app, "record", record.record)

oracle_app = typer.Typer(help="Manage the R environments.", no_args_is_help=True)
register(oracle_app, "install", oracle.install)
register(oracle_app, "list", oracle.show)
register(oracle_app, "remove", oracle.remove)
app.add_typer(oracle_app, name="oracle")


def main() -> None:
    for stream in (sys.stdout, sys.stderr):  # a terminal that lacks a character gets the rest
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    # Imports make most of the objects, and keep them. Searching those for cycles, again and again
    # and once more at exit, would take a quarter of a short run.
    gc.set_threshold(10_000)
    try:
        app(prog_name="parity")
    finally:
        gc.freeze()
