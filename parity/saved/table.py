"""The training table, and how it supplies what a model does not hold: its response, and the coded
columns of a model that was fitted to a matrix."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from parity.data.coding import Coding
from parity.data.dataset import Dataset, find_columns, read_dataset
from parity.data.estimates import align
from parity.data.expressions import Column
from parity.data.factors import MAX_GUESSED_LEVELS, label
from parity.data.pasted import read_pasted
from parity.errors import InputError
from parity.model.spelling import parse_family
from parity.saved.loading import sha256
from parity.saved.model import CannotPredict, Model, Values

#: As the first level of a factor, it gives every real level a dummy.
_NO_LEVEL = "(none)"
#: The options that do not depend on a model's columns.
_SHARED = ("alpha", "standardize", "intercept", "cox_ties", "type_multinomial")
_Encode = Callable[[pd.DataFrame], pd.DataFrame]


@dataclass(frozen=True, eq=False)
class Table:
    frame: pd.DataFrame
    #: The arguments of `read_dataset`, the family included.
    reading: Mapping[str, Any]

    @classmethod
    def for_models(
        cls, frame: pd.DataFrame, given: Mapping[str, Any], models: list[Model]
    ) -> Table:
        """The models give the family and the response, where the user does not."""
        stated = [(m.label, m.family) for m in sorted(models, key=lambda m: not m.path) if m.family]
        stated += [("--family", given["family"])] if "family" in given else []
        for name, family in stated[1:]:
            if _likelihood(family) != _likelihood(stated[0][1]):
                raise InputError(f"{stated[0][0]} is {stated[0][1]}, but {name} is {family}")
        reading = {**given, "family": stated[0][1] if stated else "gaussian"}
        left, _, right = (given.get("formula") or "~ .").partition("~")
        response = next((model.response for model in models if model.response), None)
        if response and not (left.strip() or given.get("response")):
            plain = response.strip("`") in frame
            reading |= (
                {"response": response.strip("`")} if plain else {"formula": f"{response} ~{right}"}
            )
        return cls(frame, reading)

    def read(self, **changes: Any) -> Dataset:
        return read_dataset(self.frame, **{**self.reading, **changes})

    @cached_property
    def outcome(self) -> Dataset:
        """The response, weights, offset and strata, with no predictor."""
        return self.read(coded=False)

    @cached_property
    def coded(self) -> Dataset:
        return self.read()

    @cached_property
    def others(self) -> list[str]:
        """The columns that have no role."""
        taken = {name for names in self.outcome.roles.values() for name in names}
        return [name for name in self.frame.columns if name not in taken]

    def feeding(self, model: Model, peer: Model) -> Model:
        """The model as a function of this table's rows. One that takes a matrix with no names is
        given its `peer`'s columns if they are as many."""
        inputs = model.inputs
        if inputs is None:
            return model
        if isinstance(inputs, tuple) and inputs == tuple(f"V{j + 1}" for j in range(len(inputs))):
            inputs = inputs if inputs[0] in self.frame else len(inputs)
        if isinstance(inputs, int) and peer.path and isinstance(peer.inputs, tuple):
            named = len(peer.inputs) == inputs and peer.inputs[0] != "V1"
            inputs = peer.inputs if named else inputs
        try:
            encode = (
                self._by_position(inputs)
                if isinstance(inputs, int)
                else self._by_name(model, inputs)
            )
        except InputError as error:
            raise InputError(f"{model.label}: {error}") from None

        def evaluate(rows: pd.DataFrame, family: str) -> Values:
            try:
                return model.evaluate(encode(rows), family)
            except InputError as error:
                raise CannotPredict(str(error)) from None

        as_given = isinstance(inputs, tuple) and set(inputs) <= set(self.frame.columns)
        terms = model.terms
        if isinstance(inputs, tuple) and terms[:1] in (("column 1",), ("x0",)):
            terms = inputs if len(inputs) == len(terms) else terms
        return replace(model, evaluate=evaluate, coded_here=not as_given, terms=terms)

    def coefficient_file(
        self, file: Any, options: Mapping[str, Any], lambda_: float | str, peers: list[Model]
    ) -> Model:
        """The model that coefficients in this table's own coding make. They are taken to have
        the settings of a glmnet model among their `peers`, unless `options` say otherwise."""
        if not isinstance(file, (str, Path)):
            raise InputError(
                f"a {type(file).__name__} is no model; give a file or a scikit-learn estimator"
            )
        dataset, pasted = self.coded, read_pasted(Path(file))
        asked = [] if isinstance(lambda_, str) else [lambda_]
        problem = dataset.problem(**options)
        try:
            estimates = align(pasted, dataset, problem, asked)
        except InputError as error:
            raise InputError(f"{file}: {error}") from None
        if len(estimates.lambdas) > 1:
            raise InputError(f"{file} has several lambdas; choose one with --lambda")
        coefs, slack, at = estimates.values[0], estimates.slack[0], float(estimates.lambdas[0])
        if np.isinf(slack).any():
            raise InputError(f"{file} has no intercept, so it makes no predictions; add it")

        peer = next((model for model in peers if model.asked is not None), None)
        stated = peer.options if peer else {}

        def evaluate(rows: pd.DataFrame, _: str) -> Values:
            try:
                x = dataset.coding.apply(rows)
            except InputError as error:
                raise CannotPredict(str(error)) from None
            return Values(x @ coefs[:, 1:].T + coefs[:, 0], x)

        return Model(
            str(file),
            "coefficient file",
            sha256(Path(file)),
            evaluate,
            terms=dataset.names,
            coefs=coefs,
            slack=slack,
            asked=at if not np.isnan(at) else peer.in_effect if peer else None,
            options={k: v for k, v in stated.items() if k in _SHARED and k not in options},
            coded_here=True,
        )

    def _by_position(self, count: int) -> _Encode:
        if len(self.others) == count and not self.reading.get("formula"):
            return lambda rows: _taken(rows, self.others)
        if len(names := self.coded.names) != count:
            raise InputError(
                f"it takes {count} columns with no names, and the table gives {len(names)}. Give "
                "the --formula that made them, or --drop the columns that it did not have"
            )
        return lambda rows: pd.DataFrame(self.coded.coding.apply(rows), columns=names)

    def _by_name(self, model: Model, inputs: Sequence[str]) -> _Encode:
        made = [name for name in inputs if name not in self.frame]
        if not made:
            return lambda rows: _taken(rows, inputs)
        coding = self._every_dummy(made)
        places = _places(made, coding.names)
        for name in (name for name in made if name not in places):
            # R keeps a column of zeros for a level that no row has.
            if not (model.path and name in model.terms and _is_unused(model, name)):
                raise InputError(_no_such_term(name, coding))

        def encode(rows: pd.DataFrame) -> pd.DataFrame:
            x, zeros = coding.apply(rows), np.zeros(len(rows))
            given = _taken(rows, [name for name in inputs if name in self.frame])
            found = {name: x[:, places[name]] if name in places else zeros for name in made}
            return pd.DataFrame({n: found[n] if n in found else given[n].array for n in inputs})

        return encode

    def _every_dummy(self, names: Sequence[str]) -> Coding:
        """The table's coding with a dummy for every level, as the model has its own baselines."""
        changes: dict[str, Any] = {}
        if not self.reading.get("formula"):
            keys = {_loose(part) for name in names for part in name.split(":")}
            used = [c for c in self.others if any(key.startswith(_loose(c)) for key in keys)]
            factors = [c for c in used if _loose(c) not in keys and self._has_dummies(c, keys)]
            declared = find_columns(self.frame, "factor", self.reading.get("factor"))
            changes = {"columns": used, "factor": [*factors, *declared]}
        coding = self.read(**changes).coding
        levels = coding.levels
        if coding.derived:
            plain = (v for v in coding.derived.variables if v.levels and not v.ordered)
            levels = {
                v.expression.name: v.levels
                for v in plain
                if isinstance(v.expression, Column) and v.name.strip("`") == v.expression.name
            }
        orders = {name: [_NO_LEVEL, *order] for name, order in levels.items()}
        return self.read(**changes, levels={**(self.reading.get("levels") or {}), **orders}).coding

    def _has_dummies(self, column: str, keys: set[str]) -> bool:
        values = self.frame[column].drop_duplicates().head(MAX_GUESSED_LEVELS).tolist()
        return sum(_loose(column + label(value)) in keys for value in values) >= len(values) / 2


def _taken(rows: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
    if missing := [name for name in names if name not in rows]:
        raise InputError(f"the table has no column {missing[0]!r}")
    return rows[list(names)]


def _likelihood(family: str) -> tuple[str, str | None]:
    spec = parse_family(family)
    return spec.name.removeprefix("quasi"), spec.link if spec.link in (
        "probit",
        "cloglog",
    ) else None


def _loose(name: str) -> str:
    """Without what pandas, patsy and make.names() add to a name."""
    plain = re.sub(r"\[T\.|\bnp\.|^C(?=\()|\.0(?=\]?$)", "", name)
    return "".join(filter(str.isalnum, plain.casefold()))


def _places(wanted: Sequence[str], names: Sequence[str]) -> dict[str, int]:
    """Where each is among the names: as it is spelt, or else as the only one spelt alike."""
    found: dict[str, int] = {}
    for spelt in (lambda part: part.replace("`", "").strip(), _loose):
        places = defaultdict(set)
        for j, name in enumerate(names):
            for form in (name, re.sub(r"TRUE\b", "", name)):
                places[frozenset(map(spelt, form.split(":")))].add(j)
        for name in wanted:
            if len(own := places[frozenset(map(spelt, name.split(":")))]) == 1:
                found.setdefault(name, min(own))
    return found


def _is_unused(model: Model, term: str) -> bool:
    assert model.path
    unused = not model.path.knots[:, :, 1 + model.terms.index(term)].any()
    return unused and len(model.path.lambdas) > 1 and not re.search(r"[(^]|\.[LQC]$", term)


def _no_such_term(name: str, coding: Coding) -> str:
    if contrast := re.fullmatch(r"([^:]+)(?:\.[LQC]|\^\d+)", name):
        column = contrast[1]
        hint = (
            f"Add --ordered {column}, and --levels {column}=A,B,C unless they are in sorted order"
        )
    elif ":" in name or "(" in name:
        hint = "Give the --formula that made its matrix"
    else:
        close = get_close_matches(name, coding.names, n=1)
        hint = f"The nearest is {close[0]!r}" if close else "Give the table that it was fitted to"
    return f"it takes a column {name!r}, which the table does not give. {hint}"
