"""Naming the constants in the L1 and L2 strengths.

    L1 = m · c · α′        L2 = m · r · c² · (1 − α′)

c scales every column alike, α′ stands for α, m multiplies λ, and r the ridge term alone. A reading
picks one of the catalogue's multipliers for each, or leaves it as glmnet has it.
"""

from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import product
from math import nan

import numpy as np
from numpy.typing import NDArray

from parity.compare.causes.catalogue import MULTIPLIERS
from parity.compare.causes.explanation import Constants, Strengths
from parity.compare.causes.interface import FIT, Form, Multiplier
from parity.model.arrays import Array

_CONSTANTS = ("c", "alpha", "m", "r")
_MOST_COST = 8.5
_Pick = tuple[Multiplier | None, ...]


@dataclass(frozen=True)
class Reading:
    forms: tuple[Form, ...]
    #: Each form's value, by its key.
    values: dict[str, float]
    #: c, α′, m and r, and the places among them of those that were fitted.
    constants: tuple[float, ...]
    fitted: tuple[int, ...]

    @property
    def strengths(self) -> tuple[float, float]:
        c, alpha, m, r = self.constants
        return m * c * alpha, m * r * c * c * (1 - alpha)

    def at(self, constants: Array) -> "Reading":
        """With other values of the fitted constants."""
        pairs = zip(self.constants, constants.tolist(), strict=True)
        new = {old: value for i, (old, value) in enumerate(pairs) if i in self.fitted}
        values = {key: new.get(value, value) for key, value in self.values.items()}
        return Reading(self.forms, values, tuple(constants.tolist()), self.fitted)


@dataclass(frozen=True, eq=False)
class Readings:
    """Every reading that applies to some strengths, with its fitted constants at their best."""

    picks: NDArray[np.intp]
    #: (4, readings).
    constants: Array
    free: NDArray[np.bool_]
    l1: Array
    l2: Array

    @classmethod
    def of(cls, fit: Strengths, lambda_known: bool = True) -> "Readings":
        """Without a lambda, m is always fitted, and is no fault."""
        picks, constants, free = _applying(fit.constants, lambda_known)
        with np.errstate(all="ignore"):
            c, alpha, m, r = constants = _with_numbers(fit, constants, free)
            sound = (
                np.isfinite(constants).all(axis=0)
                & (constants >= 0).all(axis=0)
                & (alpha <= 1)
                & (c > 0)
            )
        constants[2, 0], sound[0] = (
            constants[2, 0] if sound[0] else 1,
            True,
        )  # glmnet's own stays first
        c, alpha, m, r = constants = constants[:, sound]
        return cls(
            picks[sound], constants, free[:, sound], m * c * alpha, m * r * c * c * (1 - alpha)
        )

    def misfit(self, fit: Strengths) -> Array:
        d1, d2, (m11, m12, m22) = self.l1 - fit.l1, self.l2 - fit.l2, fit.metric
        return np.maximum(m11 * d1 * d1 + 2 * m12 * d1 * d2 + m22 * d2 * d2, 0)

    def costs(self, cheap: frozenset[str]) -> Array:
        """The least that each can cost, if the forms in `cheap` are part of a convention."""
        return _costs(cheap)[self.picks]

    def __getitem__(self, i: int) -> Reading:
        constants = tuple(self.constants[:, i].tolist())
        named = [(m.form, v) for m, v in zip(_table()[self.picks[i]], constants, strict=True) if m]
        values = {form.key: value for form, value in named}
        fitted = tuple(np.flatnonzero(self.free[:, i]).tolist())
        return Reading(tuple(form for form, _ in named), values, constants, fitted)


@cache
def _table() -> list[_Pick]:
    """Cheapest first."""
    choices = [[None, *(m for m in MULTIPLIERS if m.constant == name)] for name in _CONSTANTS]
    costs = {pick: sum(m.form.cost for m in pick if m) for pick in product(*choices)}
    return sorted((pick for pick in costs if costs[pick] <= _MOST_COST), key=costs.__getitem__)


@cache
def _entries() -> tuple[list[Multiplier | None], NDArray[np.intp]]:
    """The multipliers, and the table as places among them, (4, readings)."""
    every = list(dict.fromkeys(m for pick in _table() for m in pick))
    place = {multiplier: i for i, multiplier in enumerate(every)}
    return every, np.array([[place[m] for m in pick] for pick in _table()]).T


@lru_cache(maxsize=64)
def _costs(cheap: frozenset[str]) -> Array:
    every, places = _entries()
    each = [0.0 if not m or m.form.key in cheap else m.form.cost for m in every]
    return np.array(each)[places].sum(axis=0)


@lru_cache(maxsize=256)
def _applying(
    k: Constants, lambda_known: bool
) -> tuple[NDArray[np.intp], Array, NDArray[np.bool_]]:
    """The readings in which every form makes a difference. Fitted constants are NaN."""
    every, places = _entries()
    given = [m and m.value(k) for m in every]
    values = np.array([nan if value is None else value for value in given])[places]
    named = np.array([m is not None for m in every])[places]
    free = values == FIT
    plain = np.array([[1.0], [k.alpha], [1.0], [1.0]])
    values = np.where(free, nan, np.where(named, values, plain))
    alpha, m, r = values[1:]
    kept = (free | np.isfinite(values)).all(axis=0) & ~(
        named & (np.abs(values - plain) < 1e-12)
    ).any(axis=0)
    kept &= ~(named[0] & (not k.scaled)) & ~(named[3] & (alpha == 1))
    kept &= ~((m == 0) & (named.sum(axis=0) > 1)) & ~(named[1] & (r == 0))
    # Two strengths can fix two numbers at most, and one where alpha leaves only one of them.
    mixed = ~((alpha == 0) | (alpha == 1) | (r == 0))
    kept &= (free.sum(axis=0) < 2) | (mixed & free[2] & free[3] & ~named[0] & ~named[1])
    kept &= ~(free[0] & (named[1] | named[2])) & ~(free[1] & named[2]) & ~(named[1] & free[3])
    if not lambda_known:
        kept &= ~named[2] & ~free[0] & ~free[1] & (mixed | ~(named[0] | named[3]))
        free = free | np.array([[False], [False], [True], [False]])
    return np.flatnonzero(kept), values[:, kept], free[:, kept]


def _with_numbers(fit: Strengths, constants: Array, free: NDArray[np.bool_]) -> Array:
    """The best value of each constant that is fitted."""
    c, mix, m, r = constants
    (m11, m12, m22), alpha = fit.metric, fit.constants.alpha
    c = np.where(free[0], fit.l1 / alpha if alpha else np.sqrt(fit.l2 / r), c)
    mix = np.where(free[1], fit.l1 / (fit.l1 + fit.l2 / (c * r)), mix)
    a, b = c * mix, c * c * (1 - mix)
    along = (m11 * a + m12 * b * r, m12 * a + m22 * b * r)
    best_m = (along[0] * fit.l1 + along[1] * fit.l2) / (along[0] * a + along[1] * b * r)
    m = np.where(free[2], np.where(free[3], fit.l1 / a, best_m), m)
    best_r = (fit.l2 - m12 * (m * a - fit.l1) / np.float64(m22)) / (m * b)
    return np.array([c, mix, m, np.where(free[3], best_r, r)])
