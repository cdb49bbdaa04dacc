"""DATA: the options that name a user's table and the fit to make on it."""

import sys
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


@dataclass(frozen=True)
class DataOptions:
    data: Annotated[Path | None, Option(metavar="FILE", help="CSV, TSV, Parquet or xlsx.")] = None
    response: Annotated[_Names, _column("The response; repeat for several columns.")] = None
    factor: Annotated[_Names, _column("Dummy-code this column; repeatable.")] = None
    drop: Annotated[_Names, _column("Leave this column out; repeatable.")] = None
    weights: Annotated[str | None, _column("Row weights.")] = None
    offset: Annotated[_Names, _column("An offset; repeat for one per class or response.")] = None
    strata: Annotated[str | None, _column("Cox strata.")] = None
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

    def read(self) -> "Dataset":
        """Read the table, and say on stderr how its columns were read."""
        from parity.data.dataset import read_dataset

        if self.data is None:
            raise InputError("name the table with --data FILE --response COLUMN")
        dataset = read_dataset(
            self.data,
            self.response,
            self.factor,
            self.drop,
            self.weights,
            self.offset,
            self.strata,
            self.family or "gaussian",
        )
        for line in dataset.describe():
            print(printable(line.replace("\n", " ")), file=sys.stderr)
        return dataset

    def fit_options(self) -> dict[str, Any]:
        """The options of `parity.fit` that were given, for a command that makes one fit."""
        if self.alpha and len(self.alpha) > 1:
            raise InputError("give --alpha once; only `parity check` takes several")
        given = {
            "alpha": self.alpha[0] if self.alpha else None,
            "lambdas": self.lambdas or None,
            "standardize": self.standardize,
            "intercept": self.intercept,
        }
        return {name: value for name, value in given.items() if value is not None}

    def arguments(self) -> list[str]:
        """These options as they would be typed; empty if none was given."""
        words = []
        for name, value in vars(self).items():
            flag = "lambda" if name == "lambdas" else name
            if isinstance(value, bool):
                words.append(f"--{flag}" if value else f"--no-{flag}")
            elif value is not None:
                for item in value if isinstance(value, list) else [value]:
                    words += [f"--{flag}", str(item)]
        return words
