"""Restatements of a problem that have exactly its solution, and keep clear of a glmnet defect.

Each returns the restated call with a note for the report, or None where it is not needed. This
runs under the R environment's Python, so it assumes NumPy and SciPy alone.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from parity.model.arrays import is_sparse
from parity.model.families.binomial import Logit
from parity.model.options import Options

#: A sparse matrix of more entries than this, zeros included, is never made dense.
MAX_DENSE = 50_000_000
#: A sparse column is fitted inaccurately once its size is this many times its range.
FAR_FROM_ZERO = 100


@dataclass(frozen=True, eq=False)
class Call:
    """What glmnet is given."""

    x: Any
    y: Any
    options: dict[str, Any]
    #: glmnet's version, such as "5.0".
    version: str
    #: How much of the offset has been moved into the intercept.
    absorbed: float = 0.0
    notes: tuple[str, ...] = ()

    @property
    def is_old_cox(self) -> bool:
        return self.options["family"] == "cox" and self.version < "5"

    @property
    def is_stepwise(self) -> bool:
        """Whether version 4 fits this Cox model as it does a family object."""
        return is_sparse(self.x) or self.options["strata"] is not None or self.y.shape[1] == 3

    def but(self, note: str, **changes: Any) -> "Call":
        return replace(self, notes=(*self.notes, note), **changes)


def two_columns(call: Call) -> Call | None:
    """A lone penalty factor always rescales to 1. The zero column takes its neighbour's limits."""
    if call.x.shape[1] > 1:
        return None
    limits = {name: np.repeat(call.options[name], 2) for name in ("lower_limits", "upper_limits")}
    return call.but(
        "two columns are needed, so a column of zeros was appended",
        x=with_zero_column(call.x),
        options=call.options | limits | {"penalty_factor": np.ones(2)},
    )


def with_zero_column(x: Any) -> Any:
    return np.column_stack([x.toarray() if is_sparse(x) else x, np.zeros(x.shape[0])])


def zeroed_constants(call: Call) -> Call | None:
    """glmnet overlooks a constant column that is sparse, or varies only on rows of no weight."""
    x, counted = call.x, _weights(call) > 0
    if counted.all() and not is_sparse(x):
        return None
    (low, high), (least, most) = _extremes(x[counted]), _extremes(x)
    missed = (low == high) & ((least != most) | (is_sparse(x) & (most != 0)))
    if not missed.any():
        return None
    if is_sparse(x):
        x = x.multiply(~missed).tocsc()
        x.eliminate_zeros()
    else:
        x = x * ~missed
    return call.but("a constant column would go unnoticed, so it was set to zero", x=x)


def made_dense(call: Call) -> Call | None:
    if not is_sparse(call.x) or np.prod(call.x.shape) > MAX_DENSE:
        return None
    low, high = _extremes(call.x[_weights(call) > 0])
    if call.options["family"] == "cox":
        return call.but("a sparse x cannot be centred, so it was made dense", x=call.x.toarray())
    if (np.abs(high) > FAR_FROM_ZERO * (high - low)).any():
        note = "a sparse column far from 0 loses digits, so x was made dense"
        return call.but(note, x=call.x.toarray())
    return None


def centred_for_cox(call: Call) -> Call | None:
    """The partial likelihood cannot see a shift in a column."""
    if call.options["family"] != "cox" or is_sparse(call.x):
        return None
    return call.but(
        "Cox fits go wrong on uncentred columns, so x was centred",
        x=call.x - np.average(call.x, axis=0, weights=_weights(call)),
    )


def ranked_times(call: Call) -> Call | None:
    """The partial likelihood sees only the order of the times."""
    if not call.is_old_cox or call.y[:, :-1].max() < 256:
        return None
    times = call.y[:, :-1]
    levels = np.unique(np.append(times, 0))
    return call.but(
        "ties are mishandled at times from 256 up, so the times were replaced by their ranks",
        y=np.column_stack([np.searchsorted(levels, times) / len(levels), call.y[:, -1]]),
    )


def weighted_rows_only(call: Call) -> Call | None:
    if not (call.is_old_cox and call.is_stepwise) or (rows := _weights(call) > 0).all():
        return None
    by_row = {name: call.options.get(name) for name in ("weights", "offset", "strata", "foldid")}
    return call.but(
        "rows of zero weight derail this Cox fit, so they were deleted",
        x=call.x[rows],
        y=call.y[rows],
        options=call.options | {name: v[rows] for name, v in by_row.items() if v is not None},
    )


def exact_step(call: Call) -> Call | None:
    """Version 4 raises the ratio to the power 1/(nlambda − 1) in single precision."""
    options = call.options
    if not call.is_old_cox or call.is_stepwise or options["lambdas"] is not None:
        return None
    power = 1 / max(options["nlambda"] - 1, 1)
    ratio = options["lambda_min_ratio"] ** (power / float(np.float32(power)))
    return call.but(
        "the step between lambdas is rounded, so lambda.min.ratio was adjusted to undo that",
        options=options | {"lambda_min_ratio": ratio},
    )


def shifted_offset(call: Call) -> Call | None:
    """glmnet seeks the null intercept from 0, and can diverge. This shift makes it 0."""
    options, offset = call.options, call.options["offset"]
    if options["family"] != "binomial" or offset is None or not options["intercept"]:
        return None
    if (reach := np.abs(offset).max()) <= 1:
        return None
    from scipy.optimize import brentq

    family = Logit(call.y, len(offset), Options("binomial", weights=options["weights"]))
    reach += abs(family.null_eta()) + 1
    shift = brentq(lambda by: family.gradient(offset[None, None] - by).sum(), -reach, reach)
    return call.but(
        "a large binomial offset can hang the fit, so part of it was moved into the intercept",
        options=options | {"offset": offset - shift},
        absorbed=float(shift),
    )


def lighter_weights(call: Call) -> Call | None:
    """Only the ratios of the weights matter."""
    options, w = call.options, _weights(call)
    if "binomial(" not in options["family"] or options["offset"] is None or w.max() <= 1000:
        return None
    given = np.ones(len(w)) if options["weights"] is None else options["weights"]
    return call.but(
        "large weights derail the null model beside an offset, so they were scaled down",
        options=options | {"weights": given / w.max()},
    )


#: Applied in this order to the reference, and never to glmnet as a candidate.
REFORMULATIONS: tuple[Callable[[Call], Call | None], ...] = (
    zeroed_constants,
    made_dense,
    centred_for_cox,
    ranked_times,
    weighted_rows_only,
    exact_step,
    shifted_offset,
    lighter_weights,
)


def restated(call: Call) -> Call:
    """The call that gives the reference."""
    for restate in (*REFORMULATIONS, two_columns):
        call = restate(call) or call
    return call


def _weights(call: Call) -> Any:
    """The rows' weights, times their totals where y holds counts."""
    w = np.ones(len(call.y)) if call.options["weights"] is None else call.options["weights"]
    counts = call.y.ndim == 2 and call.options["family"] not in ("cox", "mgaussian")
    return w * call.y.sum(axis=1) if counts else w


def _extremes(x: Any) -> tuple[Any, Any]:
    low, high = x.min(axis=0), x.max(axis=0)
    return (low.toarray().ravel(), high.toarray().ravel()) if is_sparse(x) else (low, high)
