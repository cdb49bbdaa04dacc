"""Two models in one coding: that of the side which best states a problem of glmnet's."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from parity.compare.pair import side as sides
from parity.compare.pair.columns import Columns, Matching
from parity.compare.pair.side import Side, link_of
from parity.data.dataset import Dataset
from parity.errors import InputError
from parity.model.arrays import Array
from parity.model.problem import Problem
from parity.model.spelling import parse_family
from parity.saved.model import Model, Values
from parity.saved.table import Table


@dataclass(frozen=True, eq=False)
class Expressed:
    """A side in the common coding."""

    side: Side
    #: (K, 1 + p), and how far rounding may have moved each.
    coefs: Array
    slack: Array
    #: None where it does not show its columns.
    matching: Matching | None
    #: What those coefficients miss of its link on each row of the sample, scaled.
    misfit: Array


@dataclass(frozen=True, eq=False)
class Pair:
    table: Table
    #: The training rows and then the probes.
    sample: pd.DataFrame
    new: pd.DataFrame | None
    sides: tuple[Side, Side]
    #: The side whose columns and classes are the common ones.
    lead: Side
    notes: list[str]

    @classmethod
    def of(
        cls,
        models: list[Model],
        table: Table,
        new: pd.DataFrame | None,
        given: Mapping[str, Any],
        tolerance: float,
    ) -> Pair:
        frame, family, notes = table.frame, table.outcome.options["family"], list[str]()
        for model in models:
            if "offset" in model.lost and "offset" not in table.outcome.options:
                raise InputError(
                    f"{model.label} was fitted with an offset, which it does not hold. Name its "
                    "column with --offset; the models are then compared without it."
                )
        if new is not None and new.empty:
            raise InputError("the new data have no rows")
        training = [sides.on_training(model, frame, family) for model in models]
        sample, sampled = sides.with_probes(models, training, frame, family)
        first = min((0, 1), key=lambda i: _rank(models[i], training[i]))
        y, orders = _classes(models, training, first, table.outcome, notes)
        found = []
        for i, (name, model) in enumerate(zip("AB", models, strict=True)):
            outcome, turn = table.outcome, np.eye(training[i].link.shape[1])
            if y is not None:
                outcome = replace(outcome, y=y.reorder_categories(y.categories[orders[i]]))
                turn = np.equal.outer(orders[first], orders[i]).astype(np.float64)
                turn = turn if training[i].link.shape[1] > 1 else turn[1:, 1:] * 2 - 1
            values = training[i], sampled[i], sides.on_new(model, new, family)
            found.append(Side(name, model, outcome, given, tolerance, *values, turn))
        return cls(table, sample, new, (found[0], found[1]), found[first], notes)

    @property
    def other(self) -> Side:
        return self.sides[self.lead is self.sides[0]]

    @property
    def tolerance(self) -> float:
        return self.lead.tolerance

    @cached_property
    def columns(self) -> Columns:
        design = self.lead.sample.design
        return Columns(self.table.coded.coding.apply(self.sample) if design is None else design)

    @cached_property
    def problem(self) -> Problem:
        """The lead's. Where it states none, this still gives the scale of each difference."""
        lead, x = self.lead, self.columns.x[: len(self.table.frame)]
        terms = self.table.coded.names if lead.sample.design is None else lead.model.terms
        found = lead.problem or lead.dataset(x, terms).problem()
        for side in self.sides:
            if side.training.link.shape[1] != found.k:
                raise InputError(
                    f"{side.model.label} has {side.training.link.shape[1]} outputs, and a "
                    f"{found.options.family} model of this response has {found.k}"
                )
        return found

    @property
    def unit(self) -> Array:
        return np.zeros(self.problem.k) + self.problem.family.eta_unit

    @cached_property
    def expressed(self) -> dict[str, Expressed]:
        return {side.name: self._express(side) for side in self.sides}

    def common(self, side: Side, coefs: Array) -> Array:
        """Other coefficients on the side's own columns, in the common coding."""
        matching, design = self.expressed[side.name].matching, side.sample.design
        assert matching and design is not None
        coefs = side.turn @ coefs
        link, start = link_of(coefs, design), matching.carry(coefs)
        return self.columns.recover(link, start, self.unit, self.tolerance / 10)

    def link(self, side: Side, values: Values) -> Array:
        """In the order of the common classes, and without any shift that the family cannot see."""
        link = values.link @ side.turn.T
        if not self.problem.family.has_intercept:
            return link - side.training.link.mean(axis=0)
        return link - link.mean(axis=1, keepdims=True) if self._is_multinomial else link

    def gap(self, a: Array, b: Array) -> Array:
        """The scaled difference of two links in each row."""
        change = a - b
        change = change - change.mean(axis=1, keepdims=True) if self._is_multinomial else change
        return np.abs(change / self.unit).max(axis=1)

    def misfit_on_new(self, side: Side) -> Array | None:
        """What its common coefficients miss of its link on each new row, if that is known."""
        own, lead = side.new, self.lead.new
        if not (isinstance(own, Values) and isinstance(lead, Values)):
            return None
        x = self.table.coded.coding.apply(self.new) if lead.design is None else lead.design
        return self.gap(own.link @ side.turn.T, link_of(self.expressed[side.name].coefs, x))

    @property
    def _is_multinomial(self) -> bool:
        return self.problem.options.family == "multinomial"

    def _express(self, side: Side) -> Expressed:
        model, design, columns = side.model, side.sample.design, self.columns
        link, matching = side.sample.link @ side.turn.T, None
        start = slack = np.zeros((self.problem.k, 1 + self.problem.p))
        if design is not None and model.coefs is not None:
            matching = Matching.of(columns if side is self.lead else Columns(design), columns)
        if matching and model.coefs is not None and side is self.lead:
            start, slack = model.coefs, slack if model.slack is None else model.slack
        elif matching and model.coefs is not None and model.slack is None:
            start = matching.carry(side.turn @ model.coefs)
        elif self.lead.model.coefs is not None and self.lead.sample.design is not None:
            # Its own columns are hidden, or only assumed. Where the common ones are redundant, as
            # a dummy for every level is, it gets the coefficients that are nearest to the lead's.
            start = self.lead.model.coefs
        if model.slack is not None and design is not None and side is not self.lead:
            each = np.column_stack([np.ones(len(design)), design])
            zeros = np.zeros((each.shape[1], slack.shape[1]))
            reach = columns.recover(each, zeros, np.ones(len(zeros)), 0)
            slack = np.abs(side.turn) @ model.slack @ np.abs(reach)
        enough = self.tolerance / 10 if matching and model.slack is None else 1e-13
        coefs = columns.recover(link, start, self.unit, enough)
        return Expressed(side, coefs, slack, matching, self.gap(link, link_of(coefs, columns.x)))


def _rank(model: Model, values: Values) -> int:
    """R's own model comes first, and a model that hides its columns last."""
    merits = (model.path, model.asked is not None, model.strengths, True)
    return 4 if values.design is None else [bool(merit) for merit in merits].index(True)


def _classes(
    models: list[Model], training: list[Values], first: int, outcome: Dataset, notes: list[str]
) -> tuple[pd.Categorical | None, list[list[int]]]:
    """The response as classes, if it is, and where each model's are among them."""
    family = parse_family(outcome.options["family"])
    named = [i for i in (first, 1 - first) if models[i].classes]
    if not named or family.name not in ("binomial", "multinomial") or np.ndim(outcome.y) > 1:
        return None, []
    y, orders = pd.Categorical(outcome.y), {}
    if y.categories.dtype.kind == "f" and (y.categories % 1 == 0).all():
        is_logical = {c.casefold() for i in named for c in models[i].classes} == {"false", "true"}
        y = y.rename_categories(bool if is_logical else int)
    for i in named:
        orders[i], by_name = sides.class_order(models[i], training[i].link, y)
        if i != named[0] and sorted(models[i].classes) == sorted(
            shared := models[named[0]].classes
        ):
            orders[i] = [orders[named[0]][shared.index(name)] for name in models[i].classes]
        if not by_name:
            pairs = (
                f"{c} is {y.categories[k]}"
                for c, k in zip(models[i].classes, orders[i], strict=True)
            )
            notes.append(
                f"{'AB'[i]} has other names for the classes. It is taken that {', '.join(pairs)}."
            )
    # A coefficient file names its classes as the table does, or else is for the lead's second.
    unnamed = orders.get(first) if family.name == "binomial" else None
    return y, [orders.get(i, unnamed or list(range(len(y.categories)))) for i in (0, 1)]
