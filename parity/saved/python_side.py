"""A fitted scikit-learn estimator or Pipeline, as far as its public attributes describe it.

For a saved one this runs in a worker, in the user's interpreter: Python 3.9, with NumPy alone until
the model brings its own packages.
"""

from __future__ import annotations

import importlib.util
import pickle
import platform
import sys
import warnings
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

_LOG_LINKS = {"PoissonRegressor": "poisson", "GammaRegressor": "Gamma(link=log)"}
#: Labels that pandas reads as missing by default, though R and parity keep them.
_MISSING_IN_PANDAS = ("None", "null", "NULL", "N/A", "n/a", "nan", "NaN", "<NA>")
_PACKAGES = {"sklearn": "scikit-learn", "pandas": "pandas", "numpy": "numpy"}


class Estimator:
    def __init__(self, model: Any) -> None:
        if not hasattr(model, "predict") or not hasattr(model, "get_params"):
            raise TypeError(f"it is a {type(model).__name__}, not a scikit-learn estimator")
        self._model = model
        self._steps, self._last = _unwrapped(model)
        if not any(name.endswith("_") for name in vars(self._last).keys() - {"lambda_"}):
            raise TypeError("it has not been fitted")
        self._categories = dict(_categories(self._steps))

    def describe(self) -> dict[str, Any]:
        last, inputs = self._last, getattr(self._model, "feature_names_in_", None)
        classes = [str(label) for label in getattr(self._model, "classes_", ())]
        family = _LOG_LINKS.get(type(last).__name__)
        if classes:
            family = "binomial" if len(classes) == 2 else "multinomial"
        versions = {v: sys.modules[k].__version__ for k, v in _PACKAGES.items() if k in sys.modules}
        found: dict[str, Any] = {
            "kind": " with ".join(dict.fromkeys(type(m).__name__ for m in (self._model, last))),
            "versions": {"Python": platform.python_version(), **versions},
            "family": family,
            "classes": classes,
            "inputs": None if inputs is None else [str(name) for name in inputs],
            "input_count": getattr(self._model, "n_features_in_", None),
            "strengths": _strengths(last),
        }
        if hasattr(last, "coef_") and hasattr(last, "intercept_"):
            slopes = np.atleast_2d(_dense(last.coef_))
            found["coefs"] = np.column_stack([np.zeros(len(slopes)) + last.intercept_, slopes])
            found["terms"] = self._terms(slopes.shape[1])
            found["options"] = {"intercept": bool(getattr(last, "fit_intercept", True))}
        if hasattr(last, "path_") and hasattr(last, "chosen_lambda_"):
            found["family"] = str(last.path_.family.spec)
            found["lambda"] = last.chosen_lambda_
            found["options"].update(_glmnet_options(last))
        return found

    def evaluate(self, rows: Any, family: str) -> dict[str, Any]:
        """`rows` is an array, or a DataFrame with the model's inputs."""
        model, found = self._model, {}
        with warnings.catch_warnings(), np.errstate(all="ignore"):
            warnings.simplefilter("ignore")
            rows = self._as_trained(rows)
            predicted = model.predict(rows)
            if hasattr(model, "classes_"):
                places = {label: k for k, label in enumerate(model.classes_)}
                found["labels"] = np.array([places[label] for label in np.ravel(predicted)])
                link = _class_link(model, rows)
                if hasattr(model, "predict_proba") and family in ("binomial", "multinomial"):
                    found["probability_gap"] = _probability_gap(model.predict_proba(rows), link)
            elif "nomial" in family and not family.startswith("negative"):
                raise TypeError(f"it has no classes, and the family is {family}")
            else:
                logged = "poisson" in family or family.startswith(("Gamma", "negative.binomial"))
                link = np.log(predicted) if logged else predicted
            found["link"] = np.asarray(link, dtype=np.float64).reshape(len(rows), -1)
            if hasattr(self._last, "coef_"):
                found["design"] = self._design(rows)
        return found

    def _design(self, rows: Any) -> Any:
        for step in self._steps:
            rows = step.transform(rows)
        if hasattr(self._last, "path_") and hasattr(rows, "columns"):
            rows = self._last.path_.encode(rows)
        return _dense(rows)

    def _terms(self, count: int) -> list[str]:
        names = getattr(self._model, "feature_names_in_", None)
        for step in self._steps:
            with suppress(Exception):  # not every transformer can name its columns
                names = step.get_feature_names_out(getattr(step, "feature_names_in_", names))
        names = getattr(self._last, "term_names_", getattr(self._last, "feature_names_in_", names))
        if names is None or len(names) != count:
            return [f"column {j + 1}" for j in range(count)]
        return [str(name) for name in names]

    def _as_trained(self, rows: Any) -> Any:
        """Labels spelt as the model's encoders know them: with the spaces around a cell that parity
        drops, or missing where pandas read them so."""
        for name, known in self._categories.items():
            if name in getattr(rows, "columns", ()) and rows[name].dtype.kind == "O":
                spelt: dict[str, Any] = {c.strip(): c for c in known if isinstance(c, str)}
                if any(label != label for label in known):
                    spelt.update({word: np.nan for word in _MISSING_IN_PANDAS if word not in spelt})
                others = {plain: own for plain, own in spelt.items() if plain not in known}
                rows = rows.assign(**{name: rows[name].replace(others)}) if others else rows
        return rows


def _unwrapped(model: Any) -> tuple[list[Any], Any]:
    """The transformers in order, and the estimator that they lead to."""
    if hasattr(model, "steps"):
        steps, last = _unwrapped(model.steps[-1][1])
        return [step for _, step in model.steps[:-1] if hasattr(step, "transform")] + steps, last
    if "best_estimator_" in vars(model) or "ThresholdClassifier" in type(model).__name__:
        return _unwrapped(vars(model).get("best_estimator_", getattr(model, "estimator_", model)))
    return [], model


def _categories(part: Any, names: Any = None) -> Iterator[tuple[str, list[Any]]]:
    """Each column's categories, from every encoder inside."""
    names = getattr(part, "feature_names_in_", names)
    if isinstance(part, (list, tuple)):
        for item in part:
            yield from _categories(item, names)
    elif hasattr(part, "categories_") and names is not None:
        yield from zip(names, map(list, part.categories_))  # noqa: B905
    elif hasattr(part, "get_params"):
        yield from _categories(getattr(part, "transformers_", getattr(part, "steps", ())), names)


def _class_link(model: Any, rows: Any) -> Any:
    if hasattr(model, "decision_function"):
        return model.decision_function(rows)
    logs = np.log(model.predict_proba(rows))
    return logs[:, 1] - logs[:, 0] if logs.shape[1] == 2 else logs


def _probability_gap(probabilities: Any, link: Any) -> Any:
    link = np.column_stack([0 * link, link]) if np.ndim(link) == 1 else np.asarray(link)
    odds = np.exp(link - link.max(axis=1, keepdims=True))
    return np.abs(probabilities - odds / odds.sum(axis=1, keepdims=True)).max(axis=1)


def _dense(matrix: Any) -> Any:
    return np.asarray(matrix.toarray() if hasattr(matrix, "toarray") else matrix, dtype=np.float64)


def _strengths(model: Any) -> dict[str, Any] | None:
    """The fields of `Strengths`, for the estimators whose documentation states their objective."""
    name = type(model).__name__.removesuffix("CV").removeprefix("MultiTask")
    if not type(model).__module__.startswith("sklearn.linear_model"):
        return None

    def fitted(parameter: str, default: Any = None) -> Any:
        value = getattr(model, f"{parameter}_", getattr(model, parameter, default))
        return np.ravel(value)[0]

    if name == "LogisticRegression":
        share = {"l1": 1.0, "l2": 0.0}.get(penalty := getattr(model, "penalty", "deprecated"))
        share = fitted("l1_ratio") if share is None else share
        total, parameter = 0.0 if penalty in (None, "none") else 1 / fitted("C"), "C"
    elif name in ("Lasso", "ElasticNet", "Ridge", *_LOG_LINKS):
        share = fitted("l1_ratio", 1.0 if name == "Lasso" else 0.0)
        total, parameter = fitted("alpha"), "alpha"
    else:
        return None
    return {
        "l1": float(total * (share or 0)),
        "l2": float(total * (1 - (share or 0))),
        "summed": name in ("LogisticRegression", "Ridge"),
        "parameter": parameter,
    }


def _glmnet_options(model: Any) -> dict[str, Any]:
    """Of a GlmnetRegressor or GlmnetClassifier."""
    from parity.data.design import by_position

    names = ("alpha", "standardize", "penalty_factor", "lower_limits", "upper_limits")
    given = {name: getattr(model, name) for name in names if getattr(model, name) is not None}
    coding: Any = getattr(model.path_.encode, "__self__", None)
    given = by_position(coding, given) if hasattr(coding, "positions") else given
    return {name: np.asarray(value).tolist() for name, value in given.items()}


_OPEN: list[Estimator] = []


def answer(request: dict[str, Any]) -> dict[str, Any]:
    """Load and describe a `file`, or evaluate the one that was loaded on some rows."""
    if "file" in request:
        _OPEN[:] = [Estimator(_load(Path(request["file"])))]
        return _OPEN[0].describe()
    rows = request["matrix"] if "matrix" in request else _frame(*request["table"])
    return _OPEN[0].evaluate(rows, request["family"])


def _load(file: Path) -> Any:
    sys.path += [str(file.parent), str(Path.cwd())]  # for the user's own transformers
    if importlib.util.find_spec("joblib"):  # which reads plain pickles too
        import joblib

        return joblib.load(file)
    return pickle.loads(file.read_bytes())


def _frame(names: list[str], values: list[Any], labels: list[list[str]], logical: Any) -> Any:
    import pandas as pd

    columns = {}
    for name, numbers, texts, is_logical in zip(names, values, labels, logical):  # noqa: B905
        if texts or (is_logical and np.isnan(numbers).any()):
            choices = np.array([*(texts or (False, True)), np.nan], dtype=object)
            columns[name] = choices[np.nan_to_num(numbers, nan=-1).astype(int)]
        else:
            columns[name] = numbers.astype(bool) if is_logical else numbers
    return pd.DataFrame(columns)


vars(answer)["takes_requests"] = True
