"""A table with a role for each column: response, predictor, weights, offset or strata."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path
from typing import TYPE_CHECKING, Any

from parity.data.coding import Coding, learn_coding, with_text_names
from parity.data.design import by_position, design, require_aligned
from parity.data.factors import level_codes, levels_of, numeric, require_complete, spelling
from parity.errors import InputError
from parity.model.arrays import Matrix
from parity.model.problem import Problem
from parity.model.spelling import parse_family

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

    @classmethod
    def from_arrays(cls, x: Any, y: Any, name: str = "data", **options: Any) -> Dataset:
        """x is an array, a sparse matrix or a DataFrame, as for `parity.fit`."""
        require_aligned(x=x, y=y, **{k: options.get(k) for k in ("weights", "offset", "strata")})
        matrix, coding = design(x, options.pop("levels", None), options.pop("one_hot", False))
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
        by_levels: dict[tuple[str, ...], list[str]] = {}
        for name, levels in self.coding.levels.items():
            by_levels.setdefault(levels, []).append(name)
        for levels, factors in by_levels.items():
            coded = "one-hot" if self.coding.one_hot else f"baseline {levels[0]}"
            lines.append(f"factor: {_listed(factors)} (levels {_listed(levels)}; {coded})")
        return lines


def read_dataset(
    data: Path | str | pd.DataFrame,
    response: Names,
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
) -> Dataset:
    """Read a table and code it. The predictors are `columns`, or all that have no other role."""
    from parity.data.tables import read_table

    if isinstance(data, (Path, str)):
        name, frame = Path(data).stem, read_table(Path(data))
    else:
        name, frame = "data", with_text_names(data)
    given = {"response": response, "weights": weights, "offset": offset, "strata": strata}
    roles = {role: find_columns(frame, role, names) for role, names in given.items()}
    used = _distinct_roles(roles)
    roles["dropped"] = tuple(c for c in find_columns(frame, "drop", drop) if c not in used)
    roles["ignored"] = tuple(frame.attrs.get("ignored", ()))
    taken = {*used, *roles["dropped"]}
    chosen = find_columns(frame, "columns", columns)
    if clash := [c for c in chosen if c in taken]:
        raise InputError(f"columns has {clash[0]!r}, which is dropped or has another role")
    predictors = [c for c in chosen or frame.columns.tolist() if c not in taken]
    if not predictors:
        raise InputError(f"{name} has no column left to be a predictor")

    ordered = {find_columns(frame, "levels", c)[0]: order for c, order in (levels or {}).items()}
    declared = {*find_columns(frame, "factor", factor), *ordered}
    coding = learn_coding(
        frame[predictors],
        declared.intersection(predictors),
        {c: order for c, order in ordered.items() if c in predictors},
        one_hot,
    )
    options: dict[str, Any] = {"family": family}
    options |= {r: numeric(frame[list(roles[r])]) for r in ("weights", "offset") if roles[r]}
    for column in roles["strata"]:
        require_complete(frame[column])
        options["strata"] = frame[column].factorize(sort=True)[0]
    y = _response(frame[list(roles["response"])], family, declared, ordered)
    return Dataset(name, coding.apply(frame), y, coding, options, roles)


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
        raise InputError("name the response column with --response")
    role_of: dict[str, str] = {}
    for role, names in roles.items():
        for name in names:
            if name in role_of:
                raise InputError(f"column {name!r} is given as {role_of[name]} and again as {role}")
            role_of[name] = role
    return role_of


def _response(
    frame: pd.DataFrame, family: str, declared: set[str], ordered: Mapping[str, Sequence[Any]]
) -> Any:
    """Numbers, (n,) or with named columns; or, for a family that classifies, ordered labels."""
    import pandas as pd

    if frame.shape[1] > 1:
        return pd.DataFrame(numeric(frame), columns=frame.columns)
    column, name = frame.iloc[:, 0], frame.columns[0]
    is_text = column.dtype.kind not in "biuf"
    kind = parse_family(str(family)).name
    two_classes = kind in ("binomial", "quasibinomial") and (is_text or name in declared)
    if two_classes or kind == "multinomial":
        levels = levels_of(column, ordered.get(name), declared=name in declared or not is_text)
        return pd.Categorical.from_codes(level_codes(column, levels), pd.Index(levels))
    return numeric(frame)[:, 0]


def _listed(names: Sequence[str], most: int = 12) -> str:
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest
