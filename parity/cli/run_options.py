"""Options that several subcommands share."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

Suites = Annotated[
    list[str] | None,
    Argument(metavar="SUITE", help="Bundled suites or TOML files. Default: core."),
]
Impl = Annotated[
    str | None,
    Option(
        metavar="SPEC",
        help="builtin (default), file.py:function, package.module:function, cmd:PROGRAM ARGS, "
        "an adapter such as sklearn, glmnet@VERSION or glmnet-default.",
    ),
]
Python = Annotated[str | None, Option(metavar="PATH", help="The candidate's interpreter.")]
Timeout = Annotated[
    float | None, Option(metavar="SECONDS", help="The candidate's time per case. Default: 60.")
]
OracleSource = Annotated[
    Literal["recorded", "live"] | None,
    Option("--oracle", help="Use only this source. Default: recorded where possible, else live."),
]
OracleTimeout = Annotated[
    float | None, Option(metavar="SECONDS", help="glmnet's time per case. Default: 120.")
]
Glmnet = Annotated[
    str | None,
    Option(metavar="VERSION", help="5.0 (default), 4.1-10, latest, or system for your own R."),
]
Tolerance = Annotated[
    float | None, Option(help="The largest scaled difference that passes. Default: 1e-6.")
]
Precision = Annotated[
    Literal["exact", "glmnet"] | None,
    Option(help="With glmnet, a fit as loose as default glmnet's passes too. Default: exact."),
]
Jobs = Annotated[
    int | None, Option("--jobs", "-j", min=1, help="Cases at once. Default: your cores, up to 4.")
]
Baseline = Annotated[
    Path | None,
    Option(metavar="FILE.json", help="An earlier --json report. Only new and worse failures fail."),
]
