"""glmnet's options, under their snake-case names, and their validation."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from difflib import get_close_matches
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from parity.errors import InputError
from parity.model.arrays import Array, finite, numbers, per_row, require_rows
from parity.model.spelling import parse_family

MAX_LAMBDAS = 10_000


@dataclass(frozen=True, eq=False)
class Options:
    """Validated options. None stands for a default that is absent or depends on the shape of x."""

    family: str = "gaussian"
    alpha: float = 1.0
    lambdas: Array | None = None  # decreasing
    standardize: bool = True
    intercept: bool = True
    weights: Array | None = None  # (n,), as given
    offset: Array | None = None  # (n,), or (n, K)
    penalty_factor: Array | None = None  # (p,), as given
    lower_limits: Array | None = None  # (p,)
    upper_limits: Array | None = None  # (p,)
    exclude: tuple[int, ...] = ()  # zero-based, sorted
    nlambda: int = 100
    lambda_min_ratio: float | None = None
    dfmax: int | None = None
    pmax: int | None = None
    standardize_response: bool = False
    type_multinomial: str = "ungrouped"
    cox_ties: str = "breslow"
    relax: bool = False
    strata: NDArray[np.int64] | None = None  # (n,), codes from 0

    def changed(self) -> dict[str, Any]:
        """The options that are not at glmnet's default."""
        return {
            name: value
            for name, value in vars(self).items()
            if isinstance(value, np.ndarray) or value != DEFAULTS[name]
        }

    def for_rows(self, rows: NDArray[np.bool_]) -> "Options":
        """The same options, for some of the rows."""
        by_row = {name: getattr(self, name) for name in ("weights", "offset", "strata")}
        return replace(self, **{k: v[rows] for k, v in by_row.items() if v is not None})

    def resolved(self, n: int, p: int) -> dict[str, Any]:
        """Every option, with glmnet's default for an n × p matrix filled in."""
        dfmax = p + 1 if self.dfmax is None else self.dfmax
        by_shape = {
            "penalty_factor": np.ones(p),
            "lower_limits": np.full(p, -np.inf),
            "upper_limits": np.full(p, np.inf),
            "lambda_min_ratio": 0.01 if n < p else 1e-4,
            "dfmax": dfmax,
            "pmax": min(2 * dfmax + 20, p),
        }
        return {k: by_shape.get(k) if v is None else v for k, v in vars(self).items()}


DEFAULTS = {field.name: field.default for field in fields(Options)}


def validate(given: Mapping[str, Any], n: int, names: Sequence[str]) -> Options:
    """Check `given` against a matrix of n rows and these columns. None means the default."""
    checked = {}
    for name, value in given.items():
        if name not in DEFAULTS:
            close = get_close_matches(name, DEFAULTS, n=1)
            hint = f"; did you mean {close[0]!r}?" if close else ""
            raise InputError(f"unknown option {name!r}{hint}")
        if value is not None and value is not DEFAULTS[name]:
            checked[name] = _check(name, value, n, names)
    return Options(**checked)


def require_offset_shape(options: Options, n: int, outputs: int) -> None:
    shape = (n, outputs) if outputs > 1 else (n,)
    if options.offset is not None and options.offset.shape != shape:
        raise InputError(f"offset must have shape {shape}, not {options.offset.shape}")


def _check(name: str, value: Any, n: int, names: Sequence[str]) -> Any:
    match name:
        case "standardize" | "intercept" | "standardize_response" | "relax":
            _require(isinstance(value, (bool, np.bool_)), name, "True or False", value)
            return bool(value)
        case "family":
            _require(isinstance(value, str), name, "a name such as 'gaussian'", value)
            return str(parse_family(value))
        case "alpha":
            _require(isinstance(value, Real) and 0 <= float(value) <= 1, name, "in [0, 1]", value)
            return float(value)
        case "lambda_min_ratio":
            _require(isinstance(value, Real) and 0 < float(value) < 1, name, "in (0, 1)", value)
            return float(value)
        case "nlambda":
            fits = isinstance(value, Integral) and 1 <= int(value) <= MAX_LAMBDAS
            _require(fits, name, f"a whole number from 1 to {MAX_LAMBDAS:,}", value)
            return int(value)
        case "dfmax" | "pmax":
            _require(isinstance(value, Integral) and int(value) >= 0, name, "a count", value)
            return int(value)
        case "type_multinomial":
            return choice(name, value, ("ungrouped", "grouped"))
        case "cox_ties":
            return choice(name, value, ("breslow", "efron"))
        case "lambdas":
            return np.sort(penalties(name, value))[::-1].copy()
        case "weights":
            return _weights(value, n)
        case "offset":
            offset = finite(name, value)
            require_rows(name, offset, n)
            return offset.reshape(n) if offset.size == n else offset
        case "strata":
            return _strata(value, n)
        case "exclude":
            return _exclude(value, names)
    return _per_column(name, value, names)


def _require(holds: bool, name: str, wanted: str, value: Any) -> None:
    if not holds:
        raise InputError(f"{name} must be {wanted}, not {value!r}")


def choice(name: str, value: Any, allowed: Sequence[str]) -> str:
    _require(isinstance(value, str) and value in allowed, name, " or ".join(allowed), value)
    return str(value)


def penalties(name: str, value: Any) -> Array:
    """One or more lambda values, in the order given."""
    values = np.atleast_1d(finite(name, value))
    if values.ndim != 1 or not 1 <= len(values) <= MAX_LAMBDAS:
        raise InputError(f"{name} must be a list of 1 to {MAX_LAMBDAS:,} numbers")
    if values.min() < 0:
        raise InputError(f"{name} must not be negative, but has {values.min():g}")
    return values


def gammas(value: Any) -> Array:
    """One or more values of a relaxed fit's gamma, increasing."""
    values = np.atleast_1d(finite("gamma", value))
    _require(values.ndim == 1 and values.size > 0, "gamma", "a number", value)
    _require(values.min() >= 0 and values.max() <= 1, "gamma", "in [0, 1]", value)
    return np.unique(values)


def _weights(value: Any, n: int) -> Array:
    weights = per_row("weights", value, n)
    if weights.min() < 0:
        row = int(np.argmax(weights < 0))
        raise InputError(f"weights must not be negative, but row {row + 1} has {weights[row]:g}")
    if not weights.any():
        raise InputError("weights are all zero")
    return weights


def _strata(value: Any, n: int) -> NDArray[np.int64]:
    labels = np.asarray(value)
    require_rows("strata", labels, n)
    if labels.ndim != 1 or any(label is None or label != label for label in labels.tolist()):
        raise InputError("strata must have one label per row, with none missing")
    return np.unique(labels, return_inverse=True)[1].astype(np.int64)


def _exclude(value: Any, names: Sequence[str]) -> tuple[int, ...]:
    columns = set()
    for item in [value] if isinstance(value, (str, Integral)) else value:
        if isinstance(item, str) and item in names:
            columns.add(names.index(item))
        elif (
            isinstance(item, Integral) and not isinstance(item, bool) and item in range(len(names))
        ):
            columns.add(int(item))
        else:
            raise InputError(
                f"exclude has {item!r}, which is neither a column name "
                f"nor a position from 0 to {len(names) - 1}"
            )
    return tuple(sorted(columns))


def _per_column(name: str, value: Any, names: Sequence[str]) -> Array | None:
    """Penalty factors or limits as (p,), or None where all are at the default."""
    values, p = numbers(name, value), len(names)
    if values.size == 1 and name != "penalty_factor":
        values = np.full(p, values.item())
    if values.shape != (p,):
        raise InputError(f"{name} has {values.size} values, but x has {p} columns")
    allowed, rule, default = {
        "penalty_factor": (~np.isnan(values), "a number", 1.0),
        "lower_limits": (values <= 0, "zero or negative", -np.inf),
        "upper_limits": (values >= 0, "zero or positive", np.inf),
    }[name]
    if not allowed.all():
        j = int(np.argmin(allowed))
        raise InputError(f"{name} must be {rule}, but is {values[j]:g} for column {names[j]!r}")
    return None if (values == default).all() else values.copy()
