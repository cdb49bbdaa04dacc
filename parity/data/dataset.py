"""A table with a role for each column: response, predictor, weights, offset or strata."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path
from typing import TYPE_CHECKING, Any

from parity.data.coding import Coding, learn_coding, with_text_names
from parity.data.design import CODING, by_position, design, require_aligned
from parity.data.expressions import columns_in
from parity.data.factors import numeric, require_complete, spelling
from parity.data.formula import Formula, parse_formula
from parity.data.response import formula_response, read_response
from parity.errors import InputError
from parity.model.arrays import Matrix
from parity.model.problem import Problem

if TYPE_CHECKING:
    import pandas as pd

Names = str | Sequence[str] | None


@dataclass(frozen=True, eq=False)
class Dataset:
    name: str
    x: Matrix
    y: Any
    coding: Coding
    #: The options that come with the data: family, weights, offset and strata.
    options: Mapping[str, Any] = field(default_factory=dict)
    #: The table's columns that are not predictors, by role, and what else its file had.
    roles: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    #: The formula that was given for a table, if one was.
    formula: Formula | None = None
    #: Each row's fold, where a column holds them.
    foldid: Any = None

    @classmethod
    def from_arrays(cls, x: Any, y: Any, name: str = "data", **options: Any) -> Dataset:
        """x is an array, a sparse matrix or a DataFrame, as for `parity.fit`."""
        require_aligned(x=x, y=y, **{k: options.get(k) for k in ("weights", "offset", "strata")})
        coded = {key: options.pop(key) for key in CODING if key in options}
        matrix, y, coding = design(x, y, options.get("family") or "gaussian", **coded)
        return cls(name, matrix, y, coding, options)

    @property
    def names(self) -> tuple[str, ...]:
        return self.coding.names

    def problem(self, **options: Any) -> Problem:
        resolved = by_position(self.coding, {**self.options, **options})
        return Problem.build(self.x, self.y, self.names, **resolved)

    def describe(self) -> list[str]:
        """How each column was read. The lines hold users' text, unescaped."""
        n, p = self.x.shape
        lines = [f"{self.name}: {n:,} rows, {p:,} terms"]
        lines += [f"{role}: {_listed(names)}" for role, names in self.roles.items() if names]
        if plain := [name for name in self.coding.variables if name not in self.coding.levels]:
            lines.append(f"numbers: {_listed(plain)}")
        factors = {name: (levels, False) for name, levels in self.coding.levels.items()}
        if derived := self.coding.derived:
            factors = {v.name: (v.levels, v.ordered) for v in derived.variables if v.levels}
        alike: dict[tuple[tuple[str, ...], bool], list[str]] = {}
        for name, kind in factors.items():
            alike.setdefault(kind, []).append(name)
        for (levels, ordered), names in alike.items():
            coded = "one-hot" if self.coding.one_hot else f"baseline {levels[0]}"
            coded = "ordered, so polynomial contrasts" if ordered else coded
            lines.append(f"factor: {_listed(names)} (levels {_listed(levels)}; {coded})")
        return lines


def read_dataset(
    data: Path | str | pd.DataFrame,
    response: Names = None,
    factor: Names = (),
    drop: Names = (),
    weights: str | None = None,
    offset: Names = None,
    strata: str | None = None,
    family: str = "gaussian",
    *,
    columns: Names = None,
    levels: Mapping[str, Sequence[Any]] | None = None,
    one_hot: bool = False,
    ordered: Names = (),
    formula: str | None = None,
    coded: bool = True,
    foldid: str | None = None,
) -> Dataset:
    """Read a table and code it. The predictors are the terms of `formula`, or `columns`, or all the
    columns that have no other role. There are none unless `coded`."""
    from parity.data.tables import read_table

    if isinstance(data, (Path, str)):
        name, frame = Path(data).stem, read_table(Path(data))
    else:
        name, frame = "data", with_text_names(data)
    given = {"response": response, "weights": weights, "offset": offset, "strata": strata}
    given["foldid"] = foldid
    roles = {role: find_columns(frame, role, names) for role, names in given.items()}
    dropped, terms = find_columns(frame, "drop", drop), None
    if formula is not None:
        others = [*dropped, *(column for names in roles.values() for column in names)]
        terms = parse_formula(formula, frame.columns.tolist(), others)
        if columns or (terms.responses and response):
            raise InputError("a formula names the columns and the response, so leave those out")
        left = (column for part in terms.responses.values() for column in columns_in(part))
        roles["response"] += tuple(dict.fromkeys(left))
    used = _distinct_roles(roles)
    roles["dropped"] = tuple(c for c in dropped if c not in used)
    roles["ignored"] = tuple(frame.attrs.get("ignored", ()))
    taken = {*used, *roles["dropped"]}
    chosen = find_columns(frame, "columns", columns)
    if clash := [c for c in chosen if c in taken]:
        raise InputError(f"columns has {clash[0]!r}, which is dropped or has another role")
    predictors = [c for c in chosen or frame.columns.tolist() if c not in taken]
    predictors = terms.columns if terms else predictors
    predictors = predictors if coded else []
    if coded and not predictors:
        raise InputError(f"{name} has no column left to be a predictor")

    orders = {find_columns(frame, "levels", c)[0]: order for c, order in (levels or {}).items()}
    ranked = set(find_columns(frame, "ordered", ordered))
    declared = {*find_columns(frame, "factor", factor), *orders}
    coding = learn_coding(
        frame[predictors],
        declared.intersection(predictors),
        {c: order for c, order in orders.items() if c in predictors},
        one_hot,
        ordered=ranked.intersection(predictors),
        formula=terms if coded else None,
    )
    options: dict[str, Any] = {"family": family}
    options |= {r: numeric(frame[list(roles[r])]) for r in ("weights", "offset") if roles[r]}
    for column in roles["strata"]:
        require_complete(frame[column])
        options["strata"] = frame[column].factorize(sort=True)[0]
    if terms and terms.responses:
        y = formula_response(terms, frame, family, declared, orders)
    else:
        y = read_response(frame[list(roles["response"])], family, declared, orders)
    folds = None
    for column in roles["foldid"]:
        require_complete(frame[column])
        folds = frame[column].factorize(sort=True)[0]
    return Dataset(name, coding.apply(frame), y, coding, options, roles, terms, folds)


def find_columns(frame: pd.DataFrame, role: str, names: Names) -> tuple[str, ...]:
    """The columns with these names. Letter case counts only where it tells two columns apart."""
    found, columns = [], frame.columns.tolist()
    for name in [names] if isinstance(names, str) else map(str, names or ()):
        matches = [name] if name in frame else _alike(name, columns)
        if len(matches) != 1:
            close = get_close_matches(name, columns, n=1)
            hint = f"did you mean {close[0]!r}?" if close else f"it has {_listed(columns)}"
            raise InputError(f"{role}: the table has no column {name!r}; {hint}")
        found.append(str(matches[0]))
    return tuple(found)


def _alike(name: str, columns: Sequence[str]) -> list[str]:
    return [column for column in columns if spelling(column) == spelling(name)]


def _distinct_roles(roles: Mapping[str, tuple[str, ...]]) -> dict[str, str]:
    """Each named column's one role."""
    if not roles["response"]:
        raise InputError("name the response column with --response, or in --formula")
    role_of: dict[str, str] = {}
    for role, names in roles.items():
        for name in names:
            if name in role_of:
                raise InputError(f"column {name!r} is given as {role_of[name]} and again as {role}")
            role_of[name] = role
    return role_of


def _listed(names: Sequence[str], most: int = 12) -> str:
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest
