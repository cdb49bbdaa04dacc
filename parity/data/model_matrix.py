"""R's model.matrix: a formula's variables and terms, as columns with R's names."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from itertools import product
from typing import TYPE_CHECKING, Any

import numpy as np

from parity.data import polynomials
from parity.data.expressions import Call, Column, Expression, columns_in, evaluate
from parity.data.factors import label, levels_of, numeric, require_complete
from parity.data.formula import Formula
from parity.data.limits import require_shape
from parity.errors import InputError
from parity.model.arrays import Array, Index

if TYPE_CHECKING:
    import pandas as pd

#: Each row's position among some levels.
Codes = Callable[["pd.Series", Sequence[str]], Index]
_MAX_DEGREE = 25


@dataclass(frozen=True)
class Declared:
    """What the user says of the table's columns, beyond their types."""

    factor: Collection[str]
    levels: Mapping[str, Sequence[Any]]
    ordered: Collection[str]
    #: True accepts a factor with a single level, which has no contrasts.
    single: bool = False


@dataclass(frozen=True)
class Variable:
    """A number, a factor or a polynomial, with all that the training rows fix about it."""

    name: str
    expression: Expression
    levels: tuple[str, ...] = ()
    ordered: bool = False
    poly: polynomials.Poly | None = None
    #: With poly(raw = TRUE), the highest power.
    powers: int = 0

    def suffixes(self, every_level: bool) -> tuple[str, ...]:
        """What the names of its columns add to its own."""
        if self.ordered and not every_level:
            return polynomials.contrast_names(len(self.levels))
        if self.levels:
            return self.levels[not every_level :]
        degree = len(self.poly.centres) if self.poly else self.powers
        return tuple(map(str, range(1, degree + 1))) if degree > 1 else ("",)

    def contrasts(self, every_level: bool) -> Array:
        """A factor's columns, with a row for each level."""
        if self.ordered and not every_level:
            return polynomials.contrasts(len(self.levels))
        return np.eye(len(self.levels))[:, int(not every_level) :]

    def columns(self, values: pd.Series, every_level: bool, codes: Codes) -> Array:
        if self.levels:
            return self.contrasts(every_level)[codes(values, self.levels)]
        x = numeric(values.to_frame())
        return (
            self.poly.columns(x[:, 0]) if self.poly else x ** np.arange(1, max(self.powers, 1) + 1)
        )


#: The variables that a term multiplies. Each is marked where it has a dummy for every level.
Term = tuple[tuple[Variable, bool], ...]


@dataclass(frozen=True)
class ModelMatrix:
    variables: tuple[Variable, ...]
    terms: tuple[Term, ...]

    @classmethod
    def learn(cls, formula: Formula, frame: pd.DataFrame, declared: Declared) -> ModelMatrix:
        found = {n: _learn(n, part, frame, declared) for n, part in formula.variables.items()}
        terms = tuple(_marked(formula, found))
        width = sum(math.prod(len(v.suffixes(every)) for v, every in term) for term in terms)
        require_shape("the design matrix", len(frame), width)
        return cls(tuple(found.values()), terms)

    @cached_property
    def inputs(self) -> tuple[str, ...]:
        """The table's columns that it reads."""
        return tuple(dict.fromkeys(c for v in self.variables for c in columns_in(v.expression)))

    @cached_property
    def plain_factors(self) -> dict[str, tuple[str, ...]]:
        """The terms that are one factor with a baseline, and their levels."""
        alone = (term[0] for term in self.terms if len(term) == 1)
        return {v.name: v.levels for v, every in alone if v.levels and not (every or v.ordered)}

    @cached_property
    def names(self) -> dict[str, tuple[str, ...]]:
        """Each term's columns in `expand`."""
        found = {}
        for term in self.terms:
            name = ":".join(v.name for v, _ in term)
            parts = [[v.name + suffix for suffix in v.suffixes(every)] for v, every in term]
            joined = tuple(":".join(names[::-1]) for names in product(*parts[::-1]))
            found[name] = (name,) if name in self.plain_factors else joined
        return found

    def model_frame(self, rows: pd.DataFrame) -> dict[str, pd.Series]:
        return {v.name: values_of(v.name, v.expression, rows) for v in self.variables}

    def expand(self, rows: pd.DataFrame, codes: Codes) -> pd.DataFrame:
        """The terms as numbers, but for the `plain_factors`, which are left for dummy coding."""
        import pandas as pd

        values, found = self.model_frame(rows), dict[str, Any]()
        for term, (name, names) in zip(self.terms, self.names.items(), strict=True):
            if name in self.plain_factors:
                found[name] = values[name].array
            else:
                parts = [v.columns(values[v.name], every, codes) for v, every in term]
                found.update(zip(names, reduce(_interact, parts).T, strict=True))
        return pd.DataFrame(found)


def values_of(name: str, expression: Expression, rows: pd.DataFrame) -> pd.Series:
    import pandas as pd

    if isinstance(expression, Column):
        require_complete(rows[expression.name])
        return rows[expression.name].rename(name)
    for column in columns_in(expression):
        require_complete(rows[column])
    try:
        values = evaluate(expression, rows)
    except InputError as error:
        raise InputError(f"formula: in {name}, {error}") from None
    if np.shape(values) != (len(rows),):
        raise InputError(f"formula: {name} does not give a value for each row")
    if values.dtype.kind == "f" and (bad := ~np.isfinite(values)).any():
        raise InputError(f"formula: {name} is {values[bad][0]} in row {bad.argmax() + 1}")
    return pd.Series(values, rows.index, name=name)


def _interact(first: Array, second: Array) -> Array:
    """Every product of a column from each. The first varies fastest."""
    width = first.shape[1] * second.shape[1]
    return (second[:, :, None] * first[:, None, :]).reshape(len(first), width)


def _marked(formula: Formula, variables: Mapping[str, Variable]) -> Iterator[Term]:
    """A factor keeps every level unless the rest of its term lies within an earlier term. With no
    intercept, so does the first factor."""
    within: dict[str, list[set[str]]] = {name: [] for name in variables}
    lacks_constant = not formula.intercept
    for names in formula.terms:
        term = []
        for name in names:
            rest = set(names) - {name}
            covered = not rest or any(rest <= earlier for earlier in within[min(rest)])
            is_factor = bool(variables[name].levels)
            term.append((variables[name], is_factor and (lacks_constant or not covered)))
            lacks_constant &= not is_factor
        for name in names:
            within[name].append(set(names))
        yield tuple(term)


def _learn(name: str, expression: Expression, frame: pd.DataFrame, declared: Declared) -> Variable:
    if isinstance(expression, Call) and expression.function in ("poly", "scale"):
        return _polynomial(name, expression, frame)
    found = _factor(name, expression, frame, declared)
    if found.ordered and len(found.levels) > polynomials.MAX_ORDERED_LEVELS:
        raise InputError(
            f"{name!r} is ordered and has {len(found.levels)} levels. Past "
            f"{polynomials.MAX_ORDERED_LEVELS}, round-off decides R's polynomial contrasts; "
            "make it a number or an unordered factor"
        )
    return found


def _factor(
    name: str, expression: Expression, frame: pd.DataFrame, declared: Declared, forced: bool = False
) -> Variable:
    """Or a number, where the values are numbers and nothing makes them a factor."""
    match expression:
        case Call("relevel"):
            given = expression.bound("x", "ref")
            inner = _factor(name, given["x"], frame, declared, forced=True)
            if (first := label(given.get("ref"))) not in inner.levels:
                raise InputError(f"formula: {name} needs ref to be one of the levels")
            return replace(inner, levels=(first, *(v for v in inner.levels if v != first)))
        case Call("factor" | "as.factor" | "ordered" | "as.ordered" as function):
            given = expression.bound("x", "levels", "ordered")
            inner = _factor(name, given["x"], frame, declared, forced=True)
            values, levels = values_of(name, inner.expression, frame), given.get("levels")
            if levels is None and function.startswith("as."):
                levels = inner.levels
            elif levels is None:  # factor() drops the levels that no row has
                seen = set(map(label, values.unique().tolist()))
                levels = tuple(level for level in inner.levels if level in seen)
            if not isinstance(levels, tuple):
                raise InputError(f'formula: {name} needs its levels as c("a", "b")')
            ordered = _flag(given.get("ordered", inner.ordered or "ordered" in function))
            levels = levels_of(values, levels, True, declared.single)
            return replace(inner, levels=levels, ordered=ordered)
    values = values_of(name, expression, frame)
    column = expression.name if isinstance(expression, Column) else None
    forced |= column in declared.factor
    if values.dtype.kind in "iuf" and not forced:
        return Variable(name, expression)
    levels = levels_of(values, declared.levels.get(column or ""), forced, declared.single)
    return Variable(name, expression, levels, column in declared.ordered)


def _polynomial(name: str, call: Call, frame: pd.DataFrame) -> Variable:
    given = call.bound("x", "degree", "raw") if call.function == "poly" else call.bound("x")
    x, degree = numeric(values_of(name, given["x"], frame).to_frame())[:, 0], given.get("degree", 1)
    if degree not in range(1, _MAX_DEGREE + 1):
        raise InputError(f"formula: {name} needs a whole degree from 1 to {_MAX_DEGREE}")
    if _flag(given.get("raw", False)):
        return Variable(name, given["x"], powers=int(degree))
    if len(np.unique(x)) <= degree:
        raise InputError(f"formula: {name} needs more than {degree:g} different values")
    poly = polynomials.Poly.learn(x, int(degree))
    if call.function == "scale":  # the first polynomial, at a variance of 1
        poly = replace(poly, squares=(poly.squares[0], poly.squares[1] / (len(x) - 1)))
    return Variable(name, given["x"], poly=poly)


def _flag(value: Expression) -> bool:
    if value not in (True, False, Column("T"), Column("F")):
        raise InputError("formula: an option that is on or off must be TRUE or FALSE")
    return value in (True, Column("T"))
