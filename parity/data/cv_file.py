"""A cross-validation curve as a file: columns lambda, cvm and perhaps cvsd."""

import csv
import io
from dataclasses import dataclass

import numpy as np

from parity.data.pasted import finite_number, split
from parity.data.rounding import half_units
from parity.errors import InputError
from parity.model.arrays import Array
from parity.solver.cv.result import CrossValidation

#: The headings of glmnet, broom, tune and caret, without their punctuation.
_ROLES = {
    "lambda": ("lambda", "lambdas", "penalty"),
    "cvm": ("cvm", "estimate", "mean", "cve", "mse", "score"),
    "cvsd": ("cvsd", "stderror", "stderr", "se", "cvse"),
}
_ROLE_OF = {word: role for role, words in _ROLES.items() for word in words}


@dataclass(frozen=True, eq=False)
class WrittenCurve:
    """Each is (2, L), by decreasing lambda: the values, and how far rounding may move them."""

    lambdas: Array
    cvm: Array
    cvsd: Array | None


def parse_curve(text: str) -> WrittenCurve:
    rows, _ = split(text)
    for i, (_, cells) in enumerate(rows):
        roles = [_ROLE_OF.get("".join(filter(str.isalnum, cell.casefold()))) for cell in cells]
        if "lambda" in roles and "cvm" in roles:
            body = rows[i + 1 :]
            break
    else:
        raise InputError("it needs a header with the columns lambda and cvm, and perhaps cvsd")
    if len(body) < 2:
        raise InputError("a curve needs at least 2 lambdas")
    # A printed table has row numbers before the columns that it names.
    first = int(all(len(cells) == len(roles) + 1 for _, cells in body))
    needed = max(i for i, role in enumerate(roles) if role) + 1
    for line, cells in body:
        if not needed <= len(cells) - first <= len(roles):
            raise InputError(f"line {line} has {len(cells)} cells, and the header {len(roles)}")
    columns = {}
    for role in _ROLES.keys() & set(roles):
        if roles.count(role) > 1:
            raise InputError(f"the header has two columns that could be {role}")
        at = first + roles.index(role)
        texts = [finite_number(line, role, cells[at]) for line, cells in body]
        columns[role] = np.array([list(map(float, texts)), half_units(texts)])
    lambdas = columns["lambda"][0]
    if lambdas.min() < 0 or len(set(lambdas)) < len(lambdas):
        raise InputError("each lambda must be given once, and none can be negative")
    ordered = {role: values[:, np.argsort(-lambdas)] for role, values in columns.items()}
    return WrittenCurve(ordered["lambda"], ordered["cvm"], ordered.get("cvsd"))


def curve_csv(found: CrossValidation) -> str:
    """A row for each lambda, in digits that read back exactly. `chosen` marks min and 1se."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["lambda", "cvm", "cvsd", "nonzero", "chosen"])
    chosen = {"min": found.lambda_min, "1se": found.lambda_1se}
    columns = (found.lambdas, found.cvm, found.cvsd, found.fit.df)
    for row in zip(*(column.tolist() for column in columns), strict=True):
        writer.writerow([*row, " ".join(name for name in chosen if chosen[name] == row[0])])
    return text.getvalue()
