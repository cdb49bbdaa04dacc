"""parity fit"""

import sys
from pathlib import Path
from typing import Annotated

from typer import Option

from parity.cli.data_options import DataOptions
from parity.cli.progress import progress
from parity.errors import InputError
from parity.files import write_atomic
from parity.report.text import printable


def fit(
    table: DataOptions,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="Write the CSV here instead of printing it.")
    ] = None,
) -> None:
    """Fit your table with the Python solver, as CSV with columns lambda, term and estimate.

    Without --lambda, the fit follows glmnet's own sequence.
    """
    from parity.data.coef_file import coef_csv
    from parity.solver.solve import solve

    table.protect(out)
    if table.cv_options():
        raise InputError("--nfolds and --type-measure are for `parity cv`")
    options = table.fit_options()
    with progress("Fitting", unit=None):
        text = coef_csv(solve(table.read().problem(**options)))
    if out is not None:
        write_atomic(out, text)
    elif sys.stdout.isatty():
        print(printable(text), end="")
    else:  # redirected, it is the same UTF-8 file in every locale
        sys.stdout.buffer.write(text.encode())
