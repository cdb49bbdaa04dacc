"""The form of a suite file, and reading one."""

import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal, TypeAlias, TypeVar

import msgspec
from msgspec import Meta, Struct

from parity.data.limits import MAX_SUITE_BYTES
from parity.errors import InputError
from parity.model.queries import Check

FORMAT = 1

_T = TypeVar("_T")
_Some = Annotated[list[_T], Meta(min_length=1)]
# In a grid, a key holds one value or a list of values to cross. None stands for an absent key.
_Axis: TypeAlias = _T | _Some[_T] | None
# Where a value is itself a list, a flat list is one value and a list of lists is several.
_ListAxis: TypeAlias = _Some[_T | _Some[_T]] | None
_Terms = dict[str, float]
_ColumnAxis: TypeAlias = float | _Terms | _Some[float | _Some[float] | _Terms] | None


class Fixture(Struct, forbid_unknown_fields=True, frozen=True):
    """A table and how to read it."""

    file: str
    response: str | _Some[str] | None = None
    formula: str | None = None
    family: str = "gaussian"
    factor: list[str] = []
    ordered: list[str] = []
    levels: dict[str, list[str | float | bool]] = {}
    drop: list[str] = []
    about: str = ""
    source: str = ""
    licence: str = ""


class Axes(Struct, forbid_unknown_fields=True, frozen=True):
    """The settings that a grid can cross, in the order that ids list them."""

    family: _Axis[str] = None
    alpha: _Axis[Annotated[float, Meta(ge=0, le=1)]] = None
    standardize: _Axis[bool] = None
    # The data.
    scale: _Axis[Annotated[float, Meta(gt=0)]] = None
    scale_lambda: _Axis[bool] = None
    shift: _Axis[float] = None
    columns: _ListAxis[str] = None
    one_hot: _Axis[bool] = None
    sparse: _Axis[bool] = None
    # glmnet's other options.
    intercept: _Axis[bool] = None
    weights: _Axis[str] = None
    offset: str | _ListAxis[str] = None
    strata: _Axis[str] = None
    penalty_factor: _ColumnAxis = None
    lower_limits: _ColumnAxis = None
    upper_limits: _ColumnAxis = None
    exclude: _ListAxis[str | int] = None
    standardize_response: _Axis[bool] = None
    type_multinomial: _Axis[Literal["ungrouped", "grouped"]] = None
    cox_ties: _Axis[Literal["breslow", "efron"]] = None
    relax: _Axis[bool] = None
    # The lambdas.
    lambdas: Literal["path"] | _ListAxis[float] = None
    lambda_fractions: _ListAxis[float] = None
    nlambda: _Axis[int] = None
    lambda_min_ratio: _Axis[float] = None
    dfmax: _Axis[int] = None
    pmax: _Axis[int] = None
    # The queries.
    s: _ListAxis[float] = None
    s_fractions: _ListAxis[float] = None
    predict: _ListAxis[Literal["link", "response", "class"]] = None
    folds: _Axis[Annotated[int, Meta(ge=3)]] = None
    type_measure: _Axis[str] = None
    alignment: _Axis[Literal["lambda", "fraction"]] = None
    grouped: _Axis[bool] = None
    # The contract.
    check: _Axis[Check] = None
    invalid: _Axis[str] = None


#: The keys whose value is a list.
LIST_KEYS = frozenset(
    {"columns", "offset", "penalty_factor", "lower_limits", "upper_limits", "exclude"}
    | {"lambdas", "lambda_fractions", "s", "s_fractions", "predict"}
)


class Grid(Axes, frozen=True, kw_only=True):
    fixture: str | _Some[str]
    #: Settings that are switched on one and two at a time, instead of being crossed in full.
    pairwise: Axes = Axes()


class Suite(Struct, forbid_unknown_fields=True, frozen=True):
    format: int
    about: str = ""
    #: Run the cases in order in one process, for a fault that depends on earlier calls.
    in_order: bool = False
    include: list[str] = []
    fixtures: dict[str, Fixture] = {}
    grid: list[Grid] = []


def alternatives(axes: Axes) -> dict[str, list[Any]]:
    """The values of each key that is present."""
    given = {key: getattr(axes, key) for key in Axes.__struct_fields__}
    return {key: _values(key, value) for key, value in given.items() if value is not None}


def _values(key: str, value: Any) -> list[Any]:
    if not isinstance(value, list):
        return [value]
    if key in LIST_KEYS and not any(isinstance(item, (list, dict)) for item in value):
        return [value]
    return value


def read_suite(path: Path) -> Suite:
    content = _read_toml(path)
    version = content.get("format")
    if isinstance(version, int) and version > FORMAT:
        raise InputError(
            f"{path} has format {version}, from a newer release; upgrade glmnet-parity"
        )
    if version != FORMAT:
        raise InputError(f"{path} must begin with the line: format = {FORMAT}")
    suite = _convert(path, content, Suite)
    if not suite.grid and not suite.include:
        raise InputError(f"{path} has no [[grid]] and includes no suite")
    return suite


def read_fixtures(path: Path) -> dict[str, Fixture]:
    return _convert(path, _read_toml(path), dict[str, Fixture])


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        if path.stat().st_size <= MAX_SUITE_BYTES:
            return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not TOML in UTF-8: {error}") from None
    raise InputError(f"{path} is past the limit of {MAX_SUITE_BYTES:,} bytes for a suite")


def _convert(path: Path, content: dict[str, Any], form: type[_T]) -> _T:
    try:
        return msgspec.convert(content, form)
    except msgspec.ValidationError as error:
        raise InputError(f"{path}: {error}") from None
