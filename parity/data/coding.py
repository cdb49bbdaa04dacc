"""Dummy coding: a table of numbers and factors to a numeric matrix with R's column names."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from parity.data.factors import level_codes, levels_of, numeric
from parity.data.limits import require_shape
from parity.errors import InputError
from parity.model.arrays import Matrix
from parity.model.problem import INTERCEPT

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Factor:
    name: str
    levels: tuple[str, ...]
    #: The level that has no dummy; None under one-hot coding.
    baseline: str | None
    #: The positions of its dummies in the matrix, in level order.
    columns: tuple[int, ...]


@dataclass(frozen=True)
class Coding:
    """How a table's columns become the columns of x. `apply` codes new rows alike."""

    variables: tuple[str, ...]
    #: The levels of the variables that are factors.
    levels: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    #: True gives every level a dummy. False leaves out the first, as R's treatment contrasts do.
    one_hot: bool = False
    #: False where x was an array, whose columns have only positions.
    by_name: bool = True

    @cached_property
    def terms(self) -> dict[str, tuple[str, ...]]:
        """Each variable's columns of x. A dummy's name joins variable and level, as in R."""
        first = 0 if self.one_hot else 1
        return {
            name: tuple(name + level for level in self.levels[name][first:])
            if name in self.levels
            else (name,)
            for name in self.variables
        }

    @cached_property
    def names(self) -> tuple[str, ...]:
        if not self.levels:
            return self.variables
        return tuple(term for terms in self.terms.values() for term in terms)

    @cached_property
    def factors(self) -> tuple[Factor, ...]:
        return tuple(
            Factor(name, levels, None if self.one_hot else levels[0], tuple(self.positions(name)))
            for name, levels in self.levels.items()
        )

    @cached_property
    def _position(self) -> dict[str, int]:
        return {term: j for j, term in enumerate(self.names)}

    def positions(self, name: str) -> list[int]:
        """Where a term is in x, or all the dummies of a factor; empty for an unknown name."""
        terms = (name,) if name in self._position else self.terms.get(name, ())
        return [self._position[term] for term in terms]

    def apply(self, rows: Any) -> Matrix:
        """A DataFrame's rows as a matrix, matching columns by name. A matrix is left as it is."""
        if not is_frame(rows):
            return rows
        rows = with_text_names(rows)
        if missing := [name for name in self.variables if name not in rows.columns]:
            raise InputError(f"the table has no column {missing[0]!r}")
        plain = [name for name in self.variables if name not in self.levels]
        if not self.levels:
            return np.array(numeric(rows[plain]), order="C")
        x = np.zeros((len(rows), len(self.names)))
        x[:, [self._position[name] for name in plain]] = numeric(rows[plain])
        for factor in self.factors:
            dummy = level_codes(rows[factor.name], factor.levels) - (factor.baseline is not None)
            has_one = np.flatnonzero(dummy >= 0)
            x[has_one, factor.columns[0] + dummy[has_one]] = 1.0
        return x


def is_frame(x: Any) -> bool:
    return hasattr(x, "iloc") and x.ndim == 2  # without importing pandas, which arrays never need


def with_text_names(frame: pd.DataFrame) -> pd.DataFrame:
    """The frame with its column names as strings, refusing a repeated one."""
    names = [str(name) for name in frame.columns.tolist()]
    require_distinct(names)
    return frame.set_axis(names, axis=1).infer_objects()


def require_distinct(names: Sequence[str]) -> None:
    if repeated := _repeated(names):
        raise InputError(f"two columns are named {repeated[0]!r}")


def learn_coding(
    frame: pd.DataFrame,
    factor: Collection[str] = (),
    levels: Mapping[str, Sequence[Any]] | None = None,
    one_hot: bool = False,
) -> Coding:
    """The coding of a table. Its factors are the logical, categorical and text columns, and those
    named in `factor` or given `levels`."""
    frame, levels = with_text_names(frame), levels or {}
    declared = {*factor, *levels}
    if unknown := sorted(declared - set(frame.columns)):
        raise InputError(f"{unknown[0]!r} is named as a factor, but is not a predictor")
    found = {
        name: levels_of(frame[name], levels.get(name), declared=name in declared)
        for name, dtype in zip(frame.columns.tolist(), frame.dtypes, strict=True)
        if name in declared or dtype.kind not in "iuf"
    }
    coding = Coding(tuple(frame.columns.tolist()), found, one_hot)
    if len(coding.names) > frame.shape[1]:  # a frame that is no larger is in memory already
        require_shape("the design matrix", len(frame), len(coding.names))
    if INTERCEPT in coding.names:
        raise InputError(f"a column is named {INTERCEPT!r}, as the fitted intercept is; drop it")
    if repeated := _repeated(coding.names):
        raise InputError(f"dummy coding gives two terms named {repeated[0]!r}; rename a column")
    return coding


def _repeated(names: Sequence[str]) -> list[str]:
    return [name for name, count in Counter(names).items() if count > 1]
