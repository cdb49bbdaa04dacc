"""Coding: a table of numbers and factors to a numeric matrix with R's column names."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from parity.data.factors import level_codes, levels_of, numeric
from parity.data.formula import Formula
from parity.data.limits import require_shape
from parity.data.model_matrix import Declared, ModelMatrix
from parity.errors import InputError
from parity.model.arrays import Index, Matrix
from parity.model.options import choice
from parity.model.problem import INTERCEPT

if TYPE_CHECKING:
    import pandas as pd

#: What a level that was not seen in training can do. "warn" is "baseline" with a warning.
UNSEEN = ("error", "warn", "baseline", "commonest")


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
    #: Makes the `variables` from the table, where there is a formula or an ordered factor.
    derived: ModelMatrix | None = None
    #: By factor, the position of the level that stands in for one that was not seen in training.
    stand_ins: Mapping[str, int] = field(default_factory=dict)
    warns: bool = False

    @property
    def inputs(self) -> tuple[str, ...]:
        """The table's columns that it reads."""
        return self.derived.inputs if self.derived else self.variables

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
        """Where a column is in x, or all those of a factor or a term; empty for an unknown name."""
        terms = (name,) if name in self._position else self.terms.get(name, ())
        if self.derived and not terms and name not in self.terms:
            terms = self.derived.names.get(name, ())
        return [self._position[term] for term in terms]

    def apply(self, rows: Any) -> Matrix:
        """A DataFrame's rows as a matrix, matching columns by name. A matrix is left as it is."""
        if not is_frame(rows):
            return rows
        rows = with_text_names(rows)
        if missing := [name for name in self.inputs if name not in rows.columns]:
            raise InputError(f"the table has no column {missing[0]!r}")
        if self.derived:
            rows = self.derived.expand(rows, self._codes)
        plain = [name for name in self.variables if name not in self.levels]
        if not self.levels:
            return np.array(numeric(rows[plain]), order="C")
        x = np.zeros((len(rows), len(self.names)))
        x[:, [self._position[name] for name in plain]] = numeric(rows[plain])
        for factor in self.factors:
            dummy = self._codes(rows[factor.name], factor.levels) - (factor.baseline is not None)
            has_one = np.flatnonzero(dummy >= 0)
            x[has_one, np.array(factor.columns, dtype=np.intp)[dummy[has_one]]] = 1.0
        return x

    def _codes(self, column: pd.Series, levels: Sequence[str]) -> Index:
        return level_codes(column, levels, self.stand_ins.get(str(column.name)), self.warns)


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
    *,
    ordered: Collection[str] = (),
    formula: Formula | None = None,
    unseen: str = "error",
) -> Coding:
    """The coding of a table. Its factors are the logical, categorical and text columns, and those
    named in `factor` or `ordered` or given `levels`."""
    frame, levels = with_text_names(frame), levels or {}
    named = {*factor, *levels, *ordered}
    if unknown := sorted(named - set(frame.columns)):
        raise InputError(f"{unknown[0]!r} is named as a factor, but is not a predictor")
    if formula and one_hot:
        raise InputError("give a formula or one_hot, not both")
    types = dict(zip(frame.columns.tolist(), frame.dtypes, strict=True))
    ordered = {*ordered, *(name for name, dtype in types.items() if getattr(dtype, "ordered", 0))}
    lenient = choice("unseen", unseen, UNSEEN) != "error"
    if formula or (ordered and not one_hot):
        declared = Declared(named, levels, ordered, lenient)
        derived = ModelMatrix.learn(formula or Formula.additive(list(types)), frame, declared)
        variables = tuple(name for names in derived.names.values() for name in names)
        coding = Coding(variables, derived.plain_factors, derived=derived)
    else:
        found = {
            name: levels_of(frame[name], levels.get(name), name in named, lenient)
            for name, dtype in types.items()
            if name in named or dtype.kind not in "iuf"
        }
        coding = Coding(tuple(types), found, one_hot)
    if lenient:
        coding = replace(
            coding, stand_ins=_stand_ins(coding, frame, unseen), warns=unseen == "warn"
        )
    if len(coding.names) > frame.shape[1]:  # a frame that is no larger is in memory already
        require_shape("the design matrix", len(frame), len(coding.names))
    if INTERCEPT in coding.names:
        raise InputError(f"a column is named {INTERCEPT!r}, as the fitted intercept is; drop it")
    if repeated := _repeated(coding.names):
        raise InputError(f"dummy coding gives two terms named {repeated[0]!r}; rename a column")
    return coding


def _stand_ins(coding: Coding, frame: pd.DataFrame, unseen: str) -> dict[str, int]:
    values: Any = coding.derived.model_frame(frame) if coding.derived else frame
    levels = coding.levels
    if coding.derived:
        levels = {v.name: v.levels for v in coding.derived.variables if v.levels}
    if unseen != "commonest":
        return dict.fromkeys(levels, 0)
    return {n: int(np.bincount(level_codes(values[n], levels[n])).argmax()) for n in levels}


def _repeated(names: Sequence[str]) -> list[str]:
    return [name for name, count in Counter(names).items() if count > 1]
