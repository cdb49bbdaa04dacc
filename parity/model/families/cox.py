"""Proportional hazards: "cox", with Breslow or Efron ties, strata and start times."""

from typing import Any

import numpy as np

from parity.errors import InputError
from parity.model.arrays import Array, Index, Mask
from parity.model.families import responses
from parity.model.families.base import Family, picked, weighted_gram
from parity.model.families.risk_sets import RiskSets, scatter
from parity.model.options import Options

_TINY = 1e-300


class Cox(Family):
    """loss = Σₜ (d/m) Σᵣ log[ (R − fᵣE) / (d − fᵣd) ] − Σ_events wᵢηᵢ.

    At event time t, R sums w e^η over the rows at risk and E over the m events, whose weights sum
    to d. For r from 0 to m−1, fᵣ is r/m with Efron's ties and 0 with Breslow's. Each pair (t, r)
    is one "term" below; Breslow's equal terms are merged.
    """

    has_intercept = False
    coupled = True
    measures = ("deviance", "C")

    def __init__(self, y: Any, n: int, options: Options) -> None:
        super().__init__(n, options)
        self.y = _survival(y, n)
        event = (self.y[:, -1] == 1) & (self.w > 0)
        if not event.any():
            raise InputError("every row of y is censored; a Cox model needs at least one event")
        self.strata = np.zeros(n, dtype=np.int64) if options.strata is None else options.strata
        start = self.y[:, 0] if self.y.shape[1] == 3 else np.zeros(n)
        self._sets = sets = RiskSets(start, self.y[:, -2], event, self.strata)
        self._events, self._event_w = np.flatnonzero(event), self.w * event
        self.residual_unit = float(self._event_w.sum())
        self._log_w = np.log(self.w, out=np.full(n, -np.inf), where=sets.at_risk & (self.w > 0))

        d, m = np.bincount(sets.slot, self.w[event]), np.bincount(sets.slot)
        self._efron = options.cox_ties == "efron" and m.max() > 1
        repeats = m if self._efron else np.ones_like(m)
        slot = np.repeat(np.arange(len(m)), repeats)
        self._slot = slot
        self._fraction = (np.arange(len(slot)) - np.searchsorted(slot, slot)) / m[slot]
        self._mass = d[slot] / repeats[slot]
        self._saturated = self._mass @ np.log(d[slot] * (1 - self._fraction))

    def mean(self, eta: Array) -> Array:
        """The relative risk."""
        return np.exp(eta)

    def null_eta(self) -> float:
        return 0.0

    def starting_intercept(self) -> Array:
        return np.zeros(1)

    def loss(self, eta: Array) -> Array:
        return self._loss(eta, *self._risks(eta)[1:])

    def gradient(self, eta: Array) -> Array:
        return self._gradient(*self._risks(eta)[:2])

    def loss_and_gradient(self, eta: Array) -> tuple[Array, Array]:
        risk, totals, top = self._risks(eta)
        return self._loss(eta, totals, top), self._gradient(risk, totals)

    def _loss(self, eta: Array, totals: Array, top: Array) -> Array:
        return np.log(totals) @ self._mass - (eta[:, 0] - top) @ self._event_w - self._saturated

    def _gradient(self, risk: Array, totals: Array) -> Array:
        risk *= self._by_row(self._mass / totals)
        risk -= self._event_w
        return risk[:, None]

    def curvature(self, eta: Array) -> Array:
        risk, totals, _ = self._risks(eta)
        hazard = self._mass / totals
        # The floor keeps hazard / totals finite; rows beyond it get a curvature that is too high.
        squares = self._by_row(hazard / np.maximum(totals, _TINY / totals), power=2)
        return np.maximum(risk * (self._by_row(hazard) - risk * squares), 0)[:, None]

    def hessian_times(self, eta: Array, directions: Array) -> Array:
        """Each term contributes its mass times the covariance of rows drawn by their risk."""
        risk, totals, _ = self._risks(eta)
        hazard = self._mass / totals
        weighted = risk * directions[:, 0]
        means = self._by_term(weighted) / totals
        return (weighted * self._by_row(hazard) - risk * self._by_row(hazard * means))[:, None]

    def hessian(self, eta: Array, columns: Array, picks: Index, outputs: Index) -> Array:
        risk, totals, _ = self._risks(eta)
        columns, means = picked(columns, picks), np.empty((len(picks), totals.size))
        for start in range(0, len(picks), 16):  # a few at a time, to hold no copy of them all
            some = slice(start, start + 16)
            means[some] = self._by_term(risk * columns[some]) / totals
        expected = (risk * self._by_row(self._mass / totals))[0]
        return weighted_gram(columns, expected) - weighted_gram(means, self._mass)

    def stalled(self, dev_ratios: Array) -> Mask:
        return dev_ratios[-1] - dev_ratios[-5] < 1e-3 * dev_ratios[-1]

    def identified(self, change: Array) -> Array:
        """A shift of a whole stratum is absorbed by its baseline hazard."""
        weight = np.bincount(self.strata, self.w)
        means = scatter(change[:, 0] * self.w, self.strata, len(weight)) / np.maximum(weight, _TINY)
        return change - means[:, None, self.strata]

    def _risks(self, eta: Array) -> tuple[Array, Array, Array]:
        """w e^(η − top) by row, R − fE by term, and the shift `top` that prevents overflow."""
        risk = eta[:, 0] + self._log_w
        top = risk.max(axis=1, keepdims=True)
        risk -= top
        np.exp(risk, out=risk)
        return risk, np.maximum(self._by_term(risk), _TINY), top

    def _by_term(self, values: Array) -> Array:
        """Sum (m, n) over each term's rows, counting the events of its own time 1 − f."""
        sums = self._sets.over_rows(values)
        if not self._efron:
            return sums
        tied = scatter(values.take(self._events, axis=1), self._sets.slot, self._sets.size)
        return sums.take(self._slot, axis=1) - self._fraction * tied.take(self._slot, axis=1)

    def _by_row(self, values: Array, power: int = 1) -> Array:
        """The transpose of `_by_term`, with (1 − f)^power in place of 1 − f."""
        if not self._efron:
            return self._sets.over_times(values)
        sums = self._sets.over_times(scatter(values, self._slot, self._sets.size))
        spared = values * (1 - (1 - self._fraction) ** power)
        sums[:, self._events] -= scatter(spared, self._slot, self._sets.size)[:, self._sets.slot]
        return sums


def _survival(y: Any, n: int) -> Array:
    """y as (time, status) or (start, stop, status). Columns so named may be in any order."""
    names = list(responses.column_names(y, []))
    for order in (["time", "status"], ["start", "stop", "status"]):
        if len(names) == len(order) and set(names) == set(order):
            y = y[order]
    values = responses.table(y, n)
    if values.shape[1] not in (2, 3):
        raise InputError(
            "a Cox y needs the columns (time, status) or (start, stop, status), "
            f"but has {values.shape[1]}"
        )
    stop, status = values[:, -2], values[:, -1]
    rule = "the status in y's last column must be 1 for an event or 0 for censoring"
    responses.require_all((status == 0) | (status == 1), status, rule)
    responses.require_all(stop > 0, stop, "survival times in y must be positive")
    if values.shape[1] == 3:
        start = values[:, 0]
        responses.require_all(start >= 0, start, "start times in y must not be negative")
        responses.require_all(start < stop, start, "each start time in y must precede its stop")
    return values
