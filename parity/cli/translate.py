"""parity translate"""

import sys
from typing import Annotated

from typer import Option

from parity.cli.data_options import DataOptions


def translate(
    table: DataOptions,
    to: Annotated[
        str, Option(metavar="PACKAGE", help="sklearn, statsmodels, glum, skglm or adelie.")
    ],
    pipeline: Annotated[
        bool, Option("--pipeline", help="With sklearn and one --lambda: a Pipeline that predicts.")
    ] = False,
) -> None:
    """Print Python code that makes a package reproduce glmnet's fit of your table.

    The code runs without parity. Without --lambda, it follows glmnet's own sequence.
    """
    from parity.workflows.translate import translation

    options, dataset = table.fit_options(), table.read()
    assert table.data is not None
    code, warning = translation(table.data, dataset, to, options, pipeline)
    sys.stdout.write(code)
    if warning:
        print(f"warning: {warning}", file=sys.stderr)
