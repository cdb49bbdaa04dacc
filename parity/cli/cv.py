"""parity cv"""

import sys
from pathlib import Path
from typing import Annotated

from typer import Option

from parity.cli.data_options import DataOptions
from parity.cli.progress import progress
from parity.files import write_atomic


def cv(
    table: DataOptions,
    seed: Annotated[int, Option(metavar="N", help="Deals the rows to --nfolds folds.")] = 0,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="Write the CSV here instead of printing it.")
    ] = None,
) -> None:
    """Cross-validate on your table as cv.glmnet does, and print the curve and the chosen lambdas.

    The folds are those of --foldid, or else 10 or --nfolds random ones.
    """
    import numpy as np

    from parity.data.cv_file import curve_csv
    from parity.data.folds import folds_of
    from parity.solver.cv.run import cross_validate

    table.protect(out)
    options = table.fit_options()
    with progress("Cross-validating", unit=None):
        dataset = table.read()
        folds = folds_of(dataset, {"nfolds": 10, "seed": seed} | table.cv_options())
        assert folds
        found = cross_validate(dataset.problem(**options), folds, np.ones(1))
    if out is None:
        print(curve_csv(found), end="")
    else:
        write_atomic(out, curve_csv(found))
    summary = sys.stderr if out is None else sys.stdout  # so that a redirected table stays one
    for name, at in (("lambda.min", found.lambda_min), ("lambda.1se", found.lambda_1se)):
        i = int(np.argmax(found.lambdas == at))
        score = f"{found.type_measure} {found.cvm[i]:.7g} ± {found.cvsd[i]:.4g}"
        print(f"{name} {at:.7g}: {score}, {found.fit.df[i]} nonzero", file=summary)
