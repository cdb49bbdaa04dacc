"""Opening a saved model. That runs its code, so it happens in a worker."""

from __future__ import annotations

import hashlib
import pickle
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from parity.candidates import wire
from parity.candidates.answer import CandidateError
from parity.candidates.hosts import Worker
from parity.data.factors import label, numeric
from parity.errors import InputError, OracleUnavailable
from parity.model.options import choice, penalties
from parity.oracle import environments
from parity.oracle.live import QUICK_START
from parity.saved.model import (
    PYTHON_FILES,
    R_FILES,
    CannotPredict,
    GlmnetPath,
    Model,
    Strengths,
    Values,
)
from parity.saved.python_side import Estimator

_SECONDS = 600.0


@dataclass(frozen=True)
class Opening:
    """How to open models."""

    #: A number, or "min" or "1se" for the choice of a cv.glmnet.
    lambda_: float | str = "1se"
    python: str | Path | None = None
    glmnet: str = environments.DEFAULT_VERSION

    @classmethod
    def of(cls, lambda_: Any, python: str | Path | None, glmnet: str | None) -> Opening:
        if isinstance(lambda_, str):
            lambda_ = choice("lambda_", lambda_.removeprefix("lambda."), ("min", "1se"))
        elif len(given := penalties("lambda", lambda_)) > 1:
            raise InputError("a model has one lambda, so give only one")
        else:
            lambda_ = float(given[0])
        return cls(lambda_, python, glmnet or environments.DEFAULT_VERSION)


def open_models(sources: list[Any], how: Opening, workers: ExitStack) -> list[Model]:
    """The workers start together, and stay until `workers` is closed."""
    files = {i: Path(s) for i, s in enumerate(sources) if isinstance(s, (str, Path))}
    digests = {i: sha256(file) for i, file in files.items()}
    hosts = {i: workers.enter_context(_host(file, how)) for i, file in files.items()}
    for host in hosts.values():
        host.launch()
    for i, host in hosts.items():  # R takes longer to start, and meanwhile these load
        if not isinstance(host, _RHost):
            host.post(file=str(files[i].absolute()))
    found = []
    for i, source in enumerate(sources):
        if i not in files:
            found.append(_from_object(source))
            continue
        read = _from_r if files[i].suffix.lower() in R_FILES else _from_pickle
        try:
            found.append(Model(str(source), sha256=digests[i], **read(hosts[i], files[i], how)))
        except CannotPredict as error:
            raise InputError(f"cannot load {source}: {error}{_remedy(str(error))}") from None
    return found


def sha256(file: Path) -> str:
    try:
        with file.open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()
    except OSError as error:
        raise InputError(f"cannot read {file}: {error.strerror}") from None


class _Host(Worker):
    def ask(self, **request: Any) -> dict[str, Any]:
        self.post(**request)
        return self.reply()

    def post(self, **request: Any) -> None:
        self.start().send(wire.encode(request), self.timeout)

    def reply(self) -> dict[str, Any]:
        try:
            reply = wire.decode(self.start().read)
        except CandidateError as error:
            self.close()
            raise CannotPredict(str(error)) from None
        if "error" in reply:
            raise CannotPredict(" ".join(reply["error"].split()).rstrip(":"))
        return reply

    def _load_error(self, reason: str) -> Exception:
        return InputError(f"cannot start Python to read the model: {reason}")


class _RHost(_Host):
    def call(self, function: str, *arguments: Any) -> dict[str, Any]:
        return self.ask(function=function, arguments=arguments)

    def _load_error(self, reason: str) -> Exception:
        return OracleUnavailable(f"cannot start R to read the model: {reason}")


def _host(file: Path, how: Opening) -> _Host:
    if file.suffix.lower() in PYTHON_FILES:
        return _Host("parity.saved.python_side:answer", how.python, _SECONDS)
    r = environments.environment(how.glmnet)
    quick = {} if how.glmnet == environments.SYSTEM else QUICK_START
    return _RHost("parity.saved.r_side:answer", r.python, _SECONDS, r.variables | quick)


def _remedy(error: str) -> str:
    if "No module named" in error:
        return ". Name the interpreter that made it with --python"
    if "__main__" in error:
        return (
            ". It refers to a function or class of the script that saved it. Move that to a module "
            "beside the file and save it again, or pass the object to parity.diff"
        )
    if "unknown input format" in error:
        return ". Save it with saveRDS(), and not with save()"
    return ""


def _columns(rows: pd.DataFrame) -> list[Any]:
    """A table for the wire: its names, values as numbers, the labels that those count through,
    and which columns are logical."""
    values, labels, logical = [], list[list[str]](), []
    for _, column in rows.items():
        logical.append(pd.api.types.infer_dtype(column) == "boolean")
        if column.dtype == "category" and column.cat.categories.dtype.kind in "iuf":
            column = column.astype(float)
        if column.dtype.kind in "iuf" or logical[-1]:
            values.append(column.to_numpy(np.float64, na_value=np.nan))
            labels.append([])
        else:
            codes, distinct = column.factorize()
            values.append(np.where(codes < 0, np.nan, codes))
            labels.append([label(value) for value in distinct.tolist()])
    return [rows.columns.tolist(), values, labels, np.array(logical, dtype=np.float64)]


def _from_r(host: Any, file: Path, how: Opening) -> dict[str, Any]:
    needs = host.call("open_model", str(file.absolute()))
    if needs["missing"] and how.glmnet != environments.SYSTEM:
        host.close()
        environments.add(how.glmnet, needs["from"][0])
        needs = host.call("open_model", str(file.absolute()))
    if needs["missing"]:
        raise OracleUnavailable(f"{file} needs the R packages {', '.join(needs['missing'])}")
    named = isinstance(how.lambda_, str)
    about = host.call("describe_model", *((how.lambda_, None) if named else ("1se", how.lambda_)))
    coefs, terms, prepares = about["coefs"][0], tuple(about["terms"]), about["prepares"][0]

    def evaluate(rows: pd.DataFrame, _: str) -> Values:
        x = host.call("design_of", *_columns(rows))["design"] if prepares else numeric(rows)
        return Values(x @ coefs[:, 1:].T + coefs[:, 0], x)

    options = {name: np.squeeze(value).tolist() for name, value in about["options"].items()}
    options |= {
        k: bool(v) for k, v in options.items() if k.startswith(("standardize", "intercept"))
    }
    if "exclude" in options:
        options["exclude"] = [int(j) - 1 for j in about["options"]["exclude"]]
    lost = [
        *about["lost"],
        *["offset"] * about["has_offset"][0],
        *["gamma"] * int(about["gamma"][0] < 1),
    ]
    path = GlmnetPath(
        about["lambdas"],
        about["knots"],
        about["dev_ratios"],
        int(about["rows"][0]),
        about["own_path"][0],
        int(about.get("nlambda", [100])[0]),
        about["foldid"].astype(np.intp) if "foldid" in about else None,
        about.get("measure", ["default"])[0],
        tuple(map(float, about.get("chosen", ()))),
    )
    return {
        "kind": about["kind"][0],
        "evaluate": evaluate,
        "versions": {name: version for name, (version,) in about["versions"].items()},
        "family": about["family"][0],
        "classes": tuple(about["classes"]),
        "response": about.get("response", [None])[0],
        "inputs": (tuple(about.get("inputs", ())) or None) if prepares else terms,
        "terms": terms,
        "coefs": coefs,
        "asked": float(about["s"][0]),
        "options": options,
        "lost": tuple(lost),
        "path": path,
    }


def _from_pickle(host: _Host, *_: Any) -> dict[str, Any]:
    def evaluate(rows: Any, family: str) -> dict[str, Any]:
        given = {"matrix": rows} if isinstance(rows, np.ndarray) else {"table": _columns(rows)}
        return host.ask(family=family, **given)

    return _estimator_fields(host.reply(), evaluate)


def _from_object(source: Any) -> Model:
    try:
        estimator = Estimator(source)
    except TypeError as error:
        raise InputError(f"cannot compare the model: {error}") from None

    def evaluate(rows: Any, family: str) -> dict[str, Any]:
        try:
            return estimator.evaluate(rows, family)
        except Exception as error:  # a transformer may raise anything
            raise CannotPredict(f"{type(error).__name__}: {error}") from error

    digest = ""
    with suppress(pickle.PicklingError, AttributeError, TypeError):
        digest = hashlib.sha256(pickle.dumps(source)).hexdigest()
    fields = _estimator_fields(estimator.describe(), evaluate)
    return Model(f"a {type(source).__name__} in memory", sha256=digest, **fields)


def _estimator_fields(about: dict[str, Any], evaluate: Any) -> dict[str, Any]:
    named = about["inputs"] is not None

    def values(rows: pd.DataFrame, family: str) -> Values:
        try:
            given = rows if named else rows.to_numpy(np.float64)
        except (TypeError, ValueError):
            given = rows
        return Values(**evaluate(given, family))

    return {
        "kind": about["kind"],
        "evaluate": values,
        "versions": about["versions"],
        "family": about["family"],
        "classes": tuple(about["classes"]),
        "inputs": tuple(about["inputs"]) if named else about["input_count"],
        "terms": tuple(about.get("terms", ())),
        "coefs": about.get("coefs"),
        "asked": about.get("lambda"),
        "options": about.get("options", {}),
        "strengths": about["strengths"] and Strengths(**about["strengths"]),
    }
