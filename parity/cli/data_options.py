"""DATA: the options that name a user's table and the fit to make on it."""

import csv
import sys
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from parity.errors import InputError
from parity.report.text import printable

if TYPE_CHECKING:
    from parity.data.dataset import Dataset

_Names = list[str] | None


def _column(text: str) -> Any:
    return Option(metavar="COLUMN", help=text)


def _penalty_factor(given: str) -> tuple[str, float]:
    term, _, value = given.rpartition("=")
    with suppress(ValueError):
        if term:
            return term, float(value)
    raise InputError(f"--penalty-factor takes TERM=VALUE, such as age=0, not {given!r}")


@dataclass(frozen=True)
class DataOptions:
    data: Annotated[Path | None, Option(metavar="FILE", help="CSV, TSV, Parquet or xlsx.")] = None
    response: Annotated[_Names, _column("The response; repeat for several columns.")] = None
    formula: Annotated[
        str | None, Option(metavar="TEXT", help='As in R, such as "y ~ a * b + log(c)".')
    ] = None
    factor: Annotated[_Names, _column("Dummy-code this column; repeatable.")] = None
    ordered: Annotated[_Names, _column("An ordered factor, coded as in R; repeatable.")] = None
    levels: Annotated[
        _Names, Option(metavar="COLUMN=A,B,C", help="A factor's levels, in order; repeatable.")
    ] = None
    drop: Annotated[_Names, _column("Leave this column out; repeatable.")] = None
    weights: Annotated[str | None, _column("Row weights.")] = None
    offset: Annotated[_Names, _column("An offset; repeat for one per class or response.")] = None
    strata: Annotated[str | None, _column("Cox strata.")] = None
    foldid: Annotated[str | None, _column("Each row's fold, for cross-validation.")] = None
    nfolds: Annotated[int | None, Option(metavar="K", help="Random folds instead.")] = None
    type_measure: Annotated[
        str | None, Option(metavar="NAME", help="Scores the folds: deviance, mse, auc, ...")
    ] = None
    penalty_factor: Annotated[
        _Names, Option(metavar="TERM=VALUE", help="0 leaves a term unpenalised; repeatable.")
    ] = None
    family: Annotated[
        str | None,
        Option(metavar="NAME", help='gaussian (default), binomial, cox, "Gamma(link=log)", ...'),
    ] = None
    alpha: Annotated[
        list[float] | None, Option(metavar="NUMBER", help="1 is the lasso, 0 ridge.")
    ] = None
    lambdas: Annotated[
        list[float] | None, Option("--lambda", metavar="NUMBER", help="Repeatable.")
    ] = None
    standardize: Annotated[bool | None, Option("--standardize/--no-standardize")] = None
    intercept: Annotated[bool | None, Option("--intercept/--no-intercept")] = None
    cox_ties: Annotated[
        str | None, Option(metavar="METHOD", help="breslow (default) or efron.")
    ] = None
    type_multinomial: Annotated[
        str | None, Option(metavar="PENALTY", help="ungrouped (default) or grouped.")
    ] = None
    standardize_response: Annotated[
        bool | None, Option("--standardize-response/--no-standardize-response", help="mgaussian.")
    ] = None

    def read(self) -> "Dataset":
        """Read the table, and say on stderr how its columns were read."""
        from parity.data.dataset import read_dataset

        if self.data is None:
            raise InputError("name the table with --data FILE --response COLUMN")
        dataset = read_dataset(self.data, **self.reading())
        for line in dataset.describe():
            print(printable(line.replace("\n", " ")), file=sys.stderr)
        return dataset

    def reading(self) -> dict[str, Any]:
        """The arguments of `read_dataset` that were given."""
        names = ("response", "formula", "factor", "ordered", "drop", "weights", "offset", "strata")
        given = {name: getattr(self, name) for name in (*names, "foldid", "family")}
        return {k: v for k, v in (given | {"levels": self.level_orders()}).items() if v is not None}

    def level_orders(self) -> dict[str, list[str]]:
        """A level that holds a comma goes in double quotes, as in a CSV file."""
        pairs = [text.partition("=") for text in self.levels or ()]
        if not all(column and levels for column, _, levels in pairs):
            raise InputError("give --levels as COLUMN=A,B,C")
        return {c: next(csv.reader([levels], skipinitialspace=True)) for c, _, levels in pairs}

    def fit_options(self) -> dict[str, Any]:
        """The options of `parity.fit` that were given, for a command that makes one fit."""
        if self.alpha and len(self.alpha) > 1:
            raise InputError("give --alpha once; only `parity check` takes several")
        given = {
            "alpha": self.alpha[0] if self.alpha else None,
            "lambdas": self.lambdas or None,
            "standardize": self.standardize,
        }
        return {name: value for name, value in given.items() if value is not None} | self.unswept()

    def unswept(self) -> dict[str, Any]:
        """The options that were given, besides the three that `parity check` sweeps."""
        names = ("intercept", "cox_ties", "type_multinomial", "standardize_response")
        factors = dict(map(_penalty_factor, self.penalty_factor or ()))
        return self._given(names) | ({"penalty_factor": factors} if factors else {})

    def cv_options(self) -> dict[str, Any]:
        """The options of `parity.cv` that were given, besides the column of folds."""
        if self.foldid is not None and self.nfolds is not None:
            raise InputError("give --foldid or --nfolds, not both")
        return self._given(("nfolds", "type_measure"))

    def _given(self, names: tuple[str, ...]) -> dict[str, Any]:
        return {name: getattr(self, name) for name in names if getattr(self, name) is not None}

    def protect(self, *outputs: Path | None) -> None:
        """Refuse to write over the table, under any of its names."""
        for output in outputs:
            with suppress(OSError):  # a file that does not exist has nothing to lose
                if output and self.data and output.is_file() and output.samefile(self.data):
                    raise InputError(f"{output} is the table being read; write to another file")

    def arguments(self) -> list[str]:
        """These options as they would be typed; empty if none was given."""
        words = []
        for name, value in vars(self).items():
            flag = "lambda" if name == "lambdas" else name.replace("_", "-")
            if isinstance(value, bool):
                words.append(f"--{flag}" if value else f"--no-{flag}")
            elif value is not None:
                for item in value if isinstance(value, list) else [value]:
                    words += [f"--{flag}", str(item)]
        return words
