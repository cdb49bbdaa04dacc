"""One model of a pair, with what it makes of the rows and the problem that it says it solves."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from parity.compare.optimum import Optimum
from parity.compare.solution import Solution
from parity.data.coding import Coding
from parity.data.dataset import Dataset
from parity.data.factors import label
from parity.errors import InputError
from parity.model.arrays import Array, Mask
from parity.model.problem import Problem
from parity.saved.model import CannotPredict, Model, Values

#: Probes are as many as fix every coefficient, within these limits on rows and on cells.
_PROBES, _PROBE_CELLS = (500, 3000), 5_000_000


@dataclass(frozen=True, eq=False)
class Side:
    #: "A" or "B".
    name: str
    model: Model
    #: The response and the options of the rows, with the classes in this model's order.
    outcome: Dataset
    #: What the user says of the fit. It fills in what the model does not hold.
    given: Mapping[str, Any]
    tolerance: float
    training: Values
    #: On the training rows and then the probes.
    sample: Values
    #: On the new rows, or why it refused them.
    new: Values | str | None
    #: (K, K): takes its outputs to the order of the common classes.
    turn: Array

    @cached_property
    def problem(self) -> Problem | None:
        """On its own columns, at its own lambda. None where its settings are not all known."""
        model, x = self.model, self.training.design
        if x is None or model.coefs is None or self.unknown:
            return None
        dataset = self.dataset(x, model.terms)
        if model.strengths is None:
            return (
                None
                if model.asked is None
                else dataset.problem(**self.options, lambdas=[model.in_effect])
            )
        l1, l2, textbook = model.strengths.l1, model.strengths.l2, dict(model.options)
        if dataset.options["family"] == "gaussian":
            textbook["family"] = "gaussian()"  # whose ridge term is not divided by sd(y)
        plain = dataset.problem(**textbook, standardize=False, alpha=l1 / (l1 + l2) if l1 else 0.0)
        rows = plain.family.total_weight if model.strengths.summed else 1
        return plain.with_options(lambdas=[(l1 + l2) / rows])

    @property
    def options(self) -> dict[str, Any]:
        """A model that was not given an option has its default, but a file says nothing."""
        is_file, lost = self.model.slack is not None, self.model.lost
        return {k: v for k, v in self.given.items() if is_file or k in lost} | self.model.options

    @property
    def unknown(self) -> list[str]:
        """The options that it was given, which neither it nor the user states."""
        known = {*self.given, *self.outcome.options, *self.model.options}
        return [name for name in self.model.lost if name not in known]

    @cached_property
    def optimum(self) -> Optimum | None:
        return Optimum(self.problem, self.tolerance) if self.problem else None

    @cached_property
    def best(self) -> Solution | None:
        """The optimum of its problem."""
        if not self.optimum or (lambdas := self.optimum.problem.options.lambdas) is None:
            return None
        found = self.optimum.at(lambdas)
        return found.points if np.isfinite(found.bound[0]) or found.points.table().any() else None

    def dataset(self, x: Array, terms: tuple[str, ...]) -> Dataset:
        return replace(self.outcome, x=x, coding=Coding(terms))


def point(coefs: Array, lambda_: float | None = None) -> Solution:
    """(K, 1 + p) as a path of one point."""
    return Solution(np.array([lambda_ or 0.0]), coefs[None, :, 0], coefs[None, :, 1:])


def table(points: Solution) -> Array:
    """The inverse of `point`."""
    return np.column_stack([points.intercepts[0], points.coefs[0]])


def link_of(coefs: Array, x: Array) -> Array:
    return x @ coefs[:, 1:].T + coefs[:, 0]


def on_training(model: Model, frame: pd.DataFrame, family: str) -> Values:
    try:
        values = model.evaluate(frame, family)
    except CannotPredict as error:
        raise InputError(f"{model.label} cannot predict the table's rows: {error}") from None
    if (lacking := ~predicted(values)).any():
        raise InputError(
            f"{model.label} gives no prediction for row {lacking.argmax() + 1} of the table, or a "
            "probability of exactly 0 or 1, which no linear model gives. The row may have a "
            "missing value, or a level that the model was not fitted to"
        )
    return values


def on_new(model: Model, frame: pd.DataFrame | None, family: str) -> Values | str | None:
    try:
        return None if frame is None else model.evaluate(frame, family)
    except CannotPredict as error:
        return str(error)


def predicted(values: Values) -> Mask:
    return np.asarray(np.isfinite(values.link).all(axis=1))


def with_probes(
    models: list[Model], training: list[Values], frame: pd.DataFrame, family: str
) -> tuple[pd.DataFrame, list[Values]]:
    """The training rows and then probes, and each model's values on them.

    A probe takes each cell from another row. That tells apart columns that move together in the
    training rows, and gives a rare level as many rows as a common one.
    """
    terms = max(len(model.terms) for model in models)
    count = min(max(2 * terms + 100, _PROBES[0]), _PROBES[1], _PROBE_CELLS // frame.shape[1])
    rng, columns = np.random.default_rng(0), {}
    for name, column in frame.items():
        distinct = rng.permutation(np.flatnonzero(~column.duplicated()))
        columns[name] = column.array[rng.permutation(np.resize(distinct, count))]
    probes = pd.DataFrame(columns)
    try:
        found = [model.evaluate(probes, family) for model in models]
    except CannotPredict:  # such rows may be outside a transformation's domain
        return frame, training
    kept = np.all([predicted(values) for values in found], axis=0)
    joined = [_joined(*both, kept) for both in zip(training, found, strict=True)]
    return pd.concat([frame, probes[kept]], ignore_index=True), joined


def _joined(first: Values, second: Values, kept: Any) -> Values:
    pairs = zip(vars(first).values(), vars(second).values(), strict=True)
    joined: list[Any] = [
        None if a is None or b is None else np.concatenate([a, b[kept]]) for a, b in pairs
    ]
    return Values(*joined)


def class_order(model: Model, link: Array, y: pd.Categorical) -> tuple[list[int], bool]:
    """Where each of the model's classes is among y's, and whether their names say so.

    Two classes with other names, such as 0 and 1, are taken the way round that fits y better.
    """
    known, own = ([_class_key(c) for c in each] for each in (y.categories, model.classes))
    if sorted(own) == sorted(known):
        return [known.index(key) for key in own], True
    if len(own) != len(known):
        raise InputError(
            f"{model.label} has the classes {', '.join(model.classes)}, and the response has "
            f"{', '.join(map(str, y.categories))}"
        )
    if link.shape[1] == 1 and link[:, 0] @ (2.0 * y.codes - 1) < 0:
        return [1, 0], False
    return list(range(len(known))), False


def _class_key(value: Any) -> str:
    return label(value).strip().casefold().removesuffix(".0")
