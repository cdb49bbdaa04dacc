"""The `parity` command. Subcommands import their workflow when they run, so --help is quick."""

import functools
import io
import sys
from collections.abc import Callable
from typing import Any

import typer

from parity.cli import check, oracle, record, report
from parity.errors import ParityError
from parity.report.text import printable

app = typer.Typer(
    help="Does this implementation give the same coefficients as R's glmnet, and if not, why?\n\n"
    "Exit status: 0 passed, 1 discrepancy or nothing compared, 2 bad usage or input, "
    "3 oracle unavailable.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def register(group: typer.Typer, name: str, command: Callable[..., None]) -> None:
    """Add a subcommand whose expected errors end in a message and their exit status."""

    @functools.wraps(command)
    def guarded(**arguments: Any) -> None:
        try:
            command(**arguments)
        except ParityError as error:
            print(f"error: {printable(str(error))}", file=sys.stderr)
            raise typer.Exit(error.status) from None

    group.command(name)(guarded)


register(app, "check", check.check)
register(app, "report", report.report)
register(app, "record", record.record)

oracle_app = typer.Typer(help="Manage the R environments.", no_args_is_help=True)
register(oracle_app, "install", oracle.install)
register(oracle_app, "list", oracle.show)
register(oracle_app, "remove", oracle.remove)
app.add_typer(oracle_app, name="oracle")


def main() -> None:
    for stream in (
        sys.stdout,
        sys.stderr,
    ):  # a terminal that lacks a character still gets a verdict
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    app(prog_name="parity")
