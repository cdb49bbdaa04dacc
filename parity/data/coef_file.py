"""Coefficients as CSV, with users' names kept from becoming spreadsheet formulas."""

import csv
import io
import re

from parity.model.path import CoefPath
from parity.model.problem import INTERCEPT

# A plain number is no formula. Leading apostrophes are passed over, so that escaping can be undone.
_FORMULA = re.compile(r"(?![-+]?[0-9.]+\Z)'*\s*[-=+@]")


def escape(name: str) -> str:
    """`name` as a spreadsheet's cell: an apostrophe keeps what would be a formula as text."""
    return f"'{name}" if _FORMULA.match(name) else name


def unescape(cell: str) -> str:
    """The inverse of `escape`."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell[1:]) else cell


def coef_csv(path: CoefPath) -> str:
    """A row for each lambda and term, zeros included, in digits that read back exactly.

    Several outputs add a column: class or response. As in R, a Cox model has no intercept.
    """
    family = path.family
    first = 0 if family.has_intercept else 1
    terms = [escape(term) for term in (INTERCEPT, *path.names)[first:]]
    outputs: list[tuple[str, ...]] = [(escape(name),) for name in family.outputs] or [()]
    heading = ["class" if family.classes else "response"] if family.outputs else []
    # Adding zero turns -0.0 into 0.0.
    estimates = path.coef()[:, first:].reshape(len(path.lambdas), len(terms), len(outputs)) + 0.0

    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["lambda", "term", "estimate", *heading])
    for penalty, table in zip(map(repr, path.lambdas.tolist()), estimates, strict=True):
        for output, values in zip(outputs, table.T.tolist(), strict=True):
            writer.writerows((penalty, *pair, *output) for pair in zip(terms, values, strict=True))
    return text.getvalue()
