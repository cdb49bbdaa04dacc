"""One choice of a suite's settings, to the problem and queries that it stands for."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from parity.data.dataset import Dataset, read_dataset
from parity.data.lambdas import fractions_of_max, spanning_grid
from parity.data.suite_format import Fixture
from parity.errors import InputError
from parity.model.arrays import Array
from parity.model.invalid import INVALID
from parity.model.options import DEFAULTS, penalties, validate
from parity.model.options import choice as options_choice
from parity.model.problem import Problem
from parity.model.queries import CvOptions, Queries

if TYPE_CHECKING:
    import pandas as pd

_TABLE_KEYS = ("family", "weights", "offset", "strata", "columns", "one_hot")
_OPTION_KEYS = DEFAULTS.keys() - {*_TABLE_KEYS, "lambdas"}
_CV_KEYS = ("type_measure", "alignment", "grouped")


class Source:
    """A fixture whose table is read on first use, and coded once for each way it is used."""

    def __init__(self, fixture: Fixture, read: Callable[[], pd.DataFrame]) -> None:
        self.fixture, self._read = fixture, read
        self._datasets: dict[str, Dataset] = {}

    @classmethod
    def in_folder(cls, fixture: Fixture, folder: Path) -> Source:
        return cls(fixture, partial(_read_table, folder / fixture.file))

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process reads the table for itself."""
        return Source, (self.fixture, self._read)

    @cached_property
    def _table(self) -> pd.DataFrame:
        return self._read()

    def dataset(self, choice: Mapping[str, Any]) -> Dataset:
        fixture = self.fixture
        use: dict[str, Any] = {"family": fixture.family}
        use |= {key: choice[key] for key in _TABLE_KEYS if key in choice}
        if (key := repr(use)) not in self._datasets:
            reading = (fixture.response, fixture.factor, fixture.drop)
            use |= {name: getattr(fixture, name) for name in ("levels", "ordered", "formula")}
            self._datasets[key] = read_dataset(self._table, *reading, **use)
        return self._datasets[key]


def _read_table(path: Path) -> pd.DataFrame:
    from parity.data.tables import read_table

    return read_table(path)


def require_consistent(choice: Mapping[str, Any]) -> None:
    """Refuse a key that would be silently ignored."""
    for explicit, relative in (("lambdas", "lambda_fractions"), ("s", "s_fractions")):
        if explicit in choice and relative in choice:
            raise InputError(f"give {explicit} or {relative}, not both")
    for key in ("nlambda", "lambda_min_ratio"):
        if key in choice and choice.get("lambdas") != "path":
            raise InputError(f'{key} needs lambdas = "path"')
    for key in _CV_KEYS:
        if key in choice and "folds" not in choice:
            raise InputError(f"{key} needs folds")
    if "invalid" in choice:
        argument = INVALID[options_choice("invalid", choice["invalid"], list(INVALID))].argument
        if choice.get(argument, "path") == "path" and argument not in ("x", "y"):
            raise InputError(f'invalid = "{choice["invalid"]}" needs values for {argument}')
        for key in choice.keys() & {"check", "sparse"}:
            raise InputError(f"give invalid or {key}, not both")


def build(case_id: str, source: Source, choice: Mapping[str, Any]) -> tuple[Problem, Queries]:
    try:
        return _build(source.dataset(choice), choice)
    except InputError as error:
        raise InputError(f"{case_id}: {error}") from None


def _build(dataset: Dataset, choice: Mapping[str, Any]) -> tuple[Problem, Queries]:
    """The response is scale · (y + shift). Lambdas and s are stated before scaling."""
    options = {key: value for key, value in choice.items() if key in _OPTION_KEYS}
    if shift := choice.get("shift"):
        dataset = replace(dataset, y=_measured(dataset.y) + shift)
    unscaled = dataset.problem(**options)
    lambdas, s = _lambdas(unscaled, choice), _given(unscaled, choice, "s", "s_fractions")
    scale, sparse = choice.get("scale", 1), choice.get("sparse")
    if scale != 1:
        dataset = replace(dataset, y=_measured(dataset.y) * scale)
        if choice.get("scale_lambda", True):
            lambdas, s = _scaled(lambdas, scale), _scaled(s, scale)
    if sparse:
        from scipy.sparse import csc_array

        dataset = replace(dataset, x=csc_array(dataset.x))
    predict, cv = tuple(_as_list(choice.get("predict", []))), dealt_folds(unscaled.n, choice)
    queries = Queries(s, predict, cv, choice.get("check"), choice.get("invalid"))
    if scale != 1 or sparse:
        return dataset.problem(lambdas=lambdas, **options), queries
    checked = validate({"lambdas": lambdas}, unscaled.n, unscaled.names).lambdas
    return replace(unscaled, options=replace(unscaled.options, lambdas=checked)), queries


def _measured(y: Any) -> Any:
    if hasattr(y, "categories"):
        raise InputError("scale and shift need a response of numbers, not classes")
    return y


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _lambdas(problem: Problem, choice: Mapping[str, Any]) -> Array | None:
    if choice.get("lambdas") == "path":
        return None
    given = _given(problem, choice, "lambdas", "lambda_fractions")
    return spanning_grid(problem) if given is None else given


def _given(problem: Problem, choice: Mapping[str, Any], key: str, relative: str) -> Array | None:
    if relative in choice:
        return fractions_of_max(problem, penalties(relative, choice[relative]))
    return penalties(key, choice[key]) if key in choice else None


def _scaled(values: Array | None, scale: float) -> Array | None:
    """The products without their rounding dust, so that reports show 0.0123, not 0.012300…01."""
    return None if values is None else np.array([float(f"{v * scale:.15g}") for v in values])


def dealt_folds(n: int, choice: Mapping[str, Any]) -> CvOptions | None:
    """Rows are dealt to the folds in turn."""
    if "folds" not in choice:
        return None
    if choice["folds"] > n:
        raise InputError(f"folds is {choice['folds']}, but the table has {n} rows")
    foldid = np.arange(n, dtype=np.int64) % choice["folds"] + 1
    return CvOptions(foldid, **{key: choice[key] for key in _CV_KEYS if key in choice})
