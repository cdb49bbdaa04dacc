"""The calling convention: how any implementation is called, and how its result is read.

A request holds `x`, `y`, every option under `options`, the names of those not at their default
under `needs`, and `queries`. A reply holds `arrays` and `notes`, or `unsupported`, or `error`.
This runs in the candidate's interpreter, so it assumes Python 3.9 and NumPy alone.
"""

from __future__ import annotations

import copy
import inspect
import traceback
import warnings
from collections.abc import Callable, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

Function = Callable[..., Any]

#: Predictions are compared on this many leading rows.
PREDICTED_ROWS = 6
_CV_RESULTS = ("cvm", "cvsd", "lambda_min", "lambda_1se")
#: Relaxed fits are compared at these values of gamma, under these names.
RELAXED = {"gamma_0": 0.0, "gamma_0.25": 0.25}


def call(fit: Function, request: dict[str, Any]) -> dict[str, Any]:
    """Answer a request. `fit` sees copies, so nothing it does to them reaches another case."""
    handed: list[tuple[str, Any, Any]] = []
    results = []

    def run(function: Function, options: dict[str, Any], needs: list[str]) -> Any:
        taken = select(_parameters(function), options, needs)
        given = {"x": request["x"], "y": request["y"], **taken}
        own = {name: copy.copy(value) for name, value in given.items()}
        own["x"] = as_matrix(request["x"])
        handed.extend((name, given[name], own[name]) for name in given)
        results.append(function(own.pop("x"), own.pop("y"), **own))
        return results[-1]

    try:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            warnings.simplefilter("ignore", DeprecationWarning)
            arrays = _collect(fit, run, request)
    except NotImplementedError as error:
        return {"unsupported": str(error) or "it raised NotImplementedError"}
    except (Exception, SystemExit) as error:
        return {"error": describe_error(error)}
    notes = [f"warning: {warning.message}" for warning in caught]
    notes += [f"it overwrote its input {name}" for name, a, b in handed if _changed(a, b)]
    for remarks in (_field(result, "notes") for result in results):
        notes += map(str, remarks) if isinstance(remarks, (list, tuple)) else []
    return {
        "arrays": arrays,
        "notes": [note[:500] for note in dict.fromkeys(notes)],
        "failure": _failure(results[-1]),
    }


def select(
    named: frozenset[str] | None, options: dict[str, Any], needs: list[str]
) -> dict[str, Any]:
    """The `named` options, or all for None. Raises NotImplementedError if `needs` has another."""
    if named is None:
        return options
    missing = [name for name in needs if name not in named]
    if missing:
        raise NotImplementedError(f"it does not take {', '.join(missing)}")
    return {name: value for name, value in options.items() if name in named}


def _parameters(function: Function) -> frozenset[str] | None:
    """The names in the signature, or None for **kwargs."""
    read = _cached_signature if inspect.isfunction(function) else inspect.signature
    parameters = read(function).parameters
    if any(p.kind is p.VAR_KEYWORD for p in parameters.values()):
        return None
    return frozenset(parameters)


_cached_signature = lru_cache(maxsize=8)(inspect.signature)


def as_matrix(x: Any) -> Any:
    """A fresh copy of x. A sparse matrix travels as the parts of its CSC form."""
    if not isinstance(x, dict):
        return x.copy()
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


def _collect(fit: Function, run: Function, request: dict[str, Any]) -> dict[str, Any]:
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
    if _failure(result) is None:
        found.update(_query(result, cv, run, request))
    return {name: _floats(name, v) for name, v in found.items() if v is not None}


def _query(result: Any, cv: Any, run: Function, request: dict[str, Any]) -> dict[str, Any]:
    queries, found = request["queries"], {}
    if queries["s"] is not None and (interpolate := _field(result, "interpolate")):
        found["interpolated"] = interpolate(queries["s"].copy())
    for kind in queries["predict"] if _field(result, "predict") else ():
        found[kind] = _predict(result, kind, request)
    options = request["options"]
    if options["relax"]:
        interpolate, s = _offered(result, "interpolate"), _lambdas(result, options)
        found.update({name: interpolate(s.copy(), gamma=g) for name, g in RELAXED.items()})
    if cv:
        folds = queries["cv"]
        scores = run(cv, {**options, **folds["options"]}, request["needs"] + folds["needs"])
        if _failure(scores) is None:
            found.update(_scores(scores, options["relax"]))
    return found


def _scores(scores: Any, relax: bool) -> dict[str, Any]:
    found = {name: _offered(scores, name) for name in _CV_RESULTS}
    found["cv_lambdas"] = _offered(scores, "lambdas")
    for name in (*_CV_RESULTS, "gamma_min", "gamma_1se") if relax else ():
        found[f"relaxed_{name}"] = _offered(_offered(scores, "relaxed"), name)
    return found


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
    predict, s = _field(result, "predict"), _lambdas(result, options)
    predicted = predict(as_matrix(request["x"])[rows], s, type=kind, **offset)
    return np.moveaxis(np.asarray(predicted), -1, 0)


def _field(result: Any, name: str) -> Any:
    return result.get(name) if isinstance(result, Mapping) else getattr(result, name, None)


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
    if isinstance(given, dict):
        return not np.array_equal(given["data"], own.data)
    return isinstance(given, np.ndarray) and given.tobytes() != own.tobytes()
