"""The calling convention: how any implementation is called, and how its result is read.

A request holds `x`, `y`, every option under `options`, the names of those not at their default
under `needs`, and `queries`. A reply holds `arrays` and `notes`, or `unsupported`, `misnamed` or
`error`. This runs in the candidate's interpreter, so it assumes Python 3.9 and NumPy alone.
"""

from __future__ import annotations

import copy
import inspect
import traceback
import warnings
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from parity.candidates.signatures import Function, Misnamed, defaults_of, parameters_of, select

#: Predictions are compared on this many leading rows.
PREDICTED_ROWS = 6
_CV_RESULTS = ("cvm", "cvsd", "lambda_min", "lambda_1se")
#: Relaxed fits are compared at these values of gamma, under these names.
RELAXED = {"gamma_0": 0.0, "gamma_0.25": 0.25}


def call(fit: Function, request: dict[str, Any]) -> dict[str, Any]:
    """Answer a request. `fit` sees copies, so nothing it does to them reaches another case."""
    handed: list[tuple[str, Any, Any]] = []
    results, omitted, queries = [], {}, request["queries"]

    def run(function: Function, options: dict[str, Any], needs: list[str]) -> Any:
        taken = select(parameters_of(function, frozenset(options)), options, needs)
        defaults = defaults_of(function, [name for name in queries["omit"] if name in taken])
        omitted.update(defaults)
        given = {"x": request["x"], "y": request["y"], **taken}
        own = {name: copy.copy(value) for name, value in given.items() if name not in defaults}
        own["x"] = as_matrix(request["x"], "F" if queries["check"] == "fortran-order" else "C")
        handed.extend((name, given[name], own[name]) for name in own)
        try:
            results.append(function(own.pop("x"), own.pop("y"), **own))
        except Exception:
            if defaults and not defaults.keys() <= inspect.signature(function).parameters.keys():
                raise NotImplementedError("it needs what **kwargs was not given") from None
            raise
        return results[-1]

    try:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            warnings.simplefilter("ignore", DeprecationWarning)
            arrays, declined = _collect(fit, run, request)
    except Misnamed as error:
        return {"misnamed": str(error)}
    except NotImplementedError as error:
        return {"unsupported": _reason(error)}
    except (Exception, SystemExit) as error:
        frames = _own_frames(error)
        return {"error": describe_error(error), "raised": bool(frames), "traceback": frames}
    notes = [f"warning: {warning.message}" for warning in caught]
    overwrote = list(dict.fromkeys(name for name, a, b in handed if _changed(a, b)))
    notes += [f"it overwrote its input {name}" for name in overwrote]
    for remarks in (_field(result, "notes") for result in results):
        notes += map(str, remarks) if isinstance(remarks, (list, tuple)) else []
    return {
        "arrays": arrays,
        "notes": [note[:500] for note in dict.fromkeys(notes)],
        "failure": _failure(results[-1]),
        "declined": declined,
        "overwrote": overwrote,
        "omitted": omitted,
    }


def as_matrix(x: Any, order: str = "C") -> Any:
    """A fresh copy of x. A sparse matrix travels as the parts of its CSC form."""
    if not isinstance(x, dict):
        return x.copy(order)
    try:
        from scipy.sparse import csc_matrix
    except ImportError:
        raise NotImplementedError("sparse x needs SciPy in the candidate's interpreter") from None
    return csc_matrix((x["data"], x["indices"], x["indptr"]), shape=x["shape"], copy=True)


def describe_error(error: BaseException) -> str:
    frames = traceback.extract_tb(error.__traceback__)
    text = "".join(traceback.format_exception_only(type(error), error)).strip()[:2000]
    if not frames or Path(frames[-1].filename).parent == Path(__file__).parent:  # not the user's
        return text
    return f"{text} ({frames[-1].filename.rpartition('/')[2]}, line {frames[-1].lineno})"


def _own_frames(error: BaseException) -> str:
    """The traceback from the candidate's first frame on. Empty if the error is not its own."""
    frames = error.__traceback__
    while frames and frames.tb_frame.f_code.co_filename == __file__:
        frames = frames.tb_next
    return "".join(traceback.format_exception(type(error), error, frames))[-4000:] if frames else ""


def _collect(
    fit: Function, run: Function, request: dict[str, Any]
) -> tuple[dict[str, Any], str | None]:
    """The arrays, and why a relaxed fit or CV was declined. What was returned is always kept."""
    cv = _offered(fit, "cv") if request["queries"]["cv"] else None
    result = run(fit, request["options"], request["needs"])
    if isinstance(result, (tuple, list)) and not hasattr(result, "coefs") and len(result) == 2:
        result = {"intercepts": result[0], "coefs": result[1]}
    found = {name: _field(result, name) for name in ("intercepts", "coefs")}
    if any(value is None for value in found.values()):
        raise TypeError(
            f"it returned {type(result).__name__}, not (intercepts, coefs) "
            "or an object with those attributes"
        )
    found.update({name: _field(result, name) for name in ("lambdas", "dev_ratio", "df")})
    declined = None
    if _failure(result) is None:
        found.update(_look_ups(result, request))
        try:
            found.update(_further_fits(result, cv, run, request))
        except NotImplementedError as error:
            declined = _reason(error)
    return {name: _floats(name, v) for name, v in found.items() if v is not None}, declined


def _look_ups(result: Any, request: dict[str, Any]) -> dict[str, Any]:
    """Interpolation and predictions, as far as the result offers them."""
    queries, found = request["queries"], {}
    if queries["s"] is not None:
        with suppress(NotImplementedError):
            found["interpolated"] = _interpolated(result, request)
    for kind in queries["predict"]:
        with suppress(NotImplementedError):
            found[kind] = _predict(result, kind, request)
    return found


def _interpolated(result: Any, request: dict[str, Any]) -> Any:
    """From `interpolate`, or else from predictions at zero and at each unit vector."""
    x, offset, s = request["x"], request["options"]["offset"], request["queries"]["s"].copy()
    predicts = "link" in request["queries"]["predict"] and not isinstance(x, dict)
    if _field(result, "interpolate") is not None or not predicts:
        return _offered(result, "interpolate")(s)
    rows = np.eye(x.shape[1] + 1)[:, 1:]
    zero = {} if offset is None else {"offset": np.zeros((len(rows), *offset.shape[1:]))}
    link = np.asarray(_offered(result, "predict")(rows, s, type="link", **zero), dtype=float)
    return np.moveaxis(np.concatenate([link[:1], link[1:] - link[:1]]), -1, 0)


def _further_fits(
    result: Any, cv: Any, run: Function, request: dict[str, Any]
) -> Iterator[tuple[str, Any]]:
    options = request["options"]
    if options["relax"]:
        interpolate, s = _offered(result, "interpolate"), _lambdas(result, options)
        yield from ((name, interpolate(s.copy(), gamma=g)) for name, g in RELAXED.items())
    if cv:
        folds = request["queries"]["cv"]
        scores = run(cv, {**options, **folds["options"]}, request["needs"] + folds["needs"])
        if _failure(scores) is None:
            yield from _scores(scores, options["relax"])


def _scores(scores: Any, relax: bool) -> Iterator[tuple[str, Any]]:
    yield "cv_lambdas", _offered(scores, "lambdas")
    yield from ((name, _offered(scores, name)) for name in _CV_RESULTS)
    for name in (*_CV_RESULTS, "gamma_min", "gamma_1se") if relax else ():
        yield f"relaxed_{name}", _offered(_offered(scores, "relaxed"), name)


def _reason(error: NotImplementedError) -> str:
    return str(error) or "it raised NotImplementedError"


def _failure(result: Any) -> str | None:
    failure = _field(result, "failure")
    return failure if isinstance(failure, str) else None


def _lambdas(result: Any, options: dict[str, Any]) -> Any:
    given = options["lambdas"]
    return np.array(_offered(result, "lambdas") if given is None else given)


def _predict(result: Any, kind: str, request: dict[str, Any]) -> Any:
    """Predictions with the lambda axis first."""
    rows, options = slice(PREDICTED_ROWS), request["options"]
    offset = {} if options["offset"] is None else {"offset": options["offset"][rows].copy()}
    predict, s = _offered(result, "predict"), _lambdas(result, options)
    predicted = predict(as_matrix(request["x"])[rows], s, type=kind, **offset)
    return np.moveaxis(np.asarray(predicted), -1, 0)


def _field(result: Any, name: str) -> Any:
    with suppress(NotImplementedError):  # from a property
        return result.get(name) if isinstance(result, Mapping) else getattr(result, name, None)
    return None


def _offered(owner: Any, name: str) -> Any:
    value = _field(owner, name)
    if value is None:
        raise NotImplementedError(f"it does not offer {name}")
    return value


def _floats(name: str, value: Any) -> Any:
    if np.ma.is_masked(value):
        raise TypeError(f"{name} has masked entries")
    array = np.asarray(value.toarray() if hasattr(value, "toarray") else value)
    if array.dtype.kind not in "biuf":
        raise TypeError(f"{name} must hold real numbers, not {array.dtype}")
    return array.astype(np.float64)


def _changed(given: Any, own: Any) -> bool:
    if hasattr(own, "indptr"):
        return not np.array_equal(given["data"], own.data)
    return isinstance(given, np.ndarray) and (
        given.shape != own.shape or given.tobytes() != own.tobytes()
    )
