"""lambda-scale, ridge-scale and mixing: naming the constants in the fitted strengths.

    L1 = m · c · α′        L2 = m · r · c² · (1 − α′)

c scales every column alike, α′ stands for α, m multiplies λ, and r the ridge term alone.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import product
from math import nan, sqrt

import numpy as np

from parity.compare.causes import column_scale, penalty_factor, weights
from parity.compare.causes.explanation import Constants, Strengths
from parity.compare.causes.twists import Form
from parity.model.arrays import Array

#: A form, or None for glmnet's own way, and its value; NaN where it does not apply.
Entry = tuple[Form | None, Callable[[Constants], float]]

_MOST_COST, _MOST_READINGS = 8.0, 24


def _lambda(name: str, value: str, cost: float = 1.0) -> Form:
    fix = f"divide lambda by {value}: glmnet's loss is half the weighted mean deviance"
    return Form(f"lambda-scale/{name}", f"lambda is in effect multiplied by {value}", fix, cost)


def _ridge(name: str, value: str, cost: float = 1.1) -> Form:
    fix = (
        "make the ridge term λ(1−α)/2·Σ(sⱼβⱼ)², divided by s_y = sd(y) for family 'gaussian' "
        "alone; there, a textbook solver needs strength λk and mixing α/k, with k = α + (1−α)/s_y"
    )
    return Form(f"ridge-scale/{name}", f"the ridge term is {value} times glmnet's", fix, cost)


def _mixing(name: str, text: str, cost: float = 1.2) -> Form:
    return Form(f"mixing/{name}", text, "weight the L1 term by α and the L2 term by 1 − α", cost)


LAMBDA_NUMBER, RIDGE_NUMBER = _lambda("number", "{}", 2.5), _ridge("number", "{}", 2.6)
TEXTBOOK = _ridge("s_y", "s_y = sd(y)", 0.9)
MIXING_NUMBER = _mixing("number", "alpha is in effect {}", 2.8)


def _total(k: Constants) -> float:
    return k.weight or k.n


_COLUMNS: list[Entry] = [
    (None, lambda k: 1.0),
    (column_scale.N_MINUS_1, lambda k: sqrt(k.n / (k.n - 1)) if k.scaled else nan),
    (column_scale.UNIT_NORM, lambda k: sqrt(k.n) if k.scaled else nan),
    (column_scale.TWO_SD, lambda k: 2.0 if k.scaled else nan),
]
_MIXINGS: list[Entry] = [
    (None, lambda k: k.alpha),
    (_mixing("flipped", "alpha and 1 − alpha are swapped", 1), lambda k: 1 - k.alpha),
    (_mixing("lasso", "alpha is taken as 1"), lambda k: 1.0),
    (_mixing("ridge", "alpha is taken as 0"), lambda k: 0.0),
    (_mixing("half", "alpha is taken as 0.5"), lambda k: 0.5),
    (MIXING_NUMBER, lambda k: nan),
]
_LAMBDAS: list[Entry] = [
    (None, lambda k: 1.0),
    (weights.OVER_N, lambda k: k.n / (k.weight or nan)),
    (weights.SUMMED, lambda k: 1 / (k.weight or nan)),
    (penalty_factor.RAW, lambda k: k.raw_factors or nan),
    (penalty_factor.FITTED, lambda k: k.fitted_factors or nan),
    (_lambda("2", "2"), lambda k: 2.0),
    (_lambda("1/2", "1/2"), lambda k: 0.5),
    (_lambda("n", "n"), lambda k: k.n),
    (_lambda("1/n", "1/n"), lambda k: 1 / k.n),
    (_lambda("2n", "2n", 1.3), lambda k: 2 * k.n),
    (_lambda("1/2n", "1/(2n)", 1.3), lambda k: 0.5 / k.n),
    (_lambda("w", "Σw", 1.05), _total),
    (_lambda("1/w", "1/Σw", 1.05), lambda k: 1 / _total(k)),
    (_lambda("s_y", "s_y = sd(y)", 1.4), lambda k: k.s_y or nan),
    (_lambda("1/s_y", "1/s_y = 1/sd(y)", 1.4), lambda k: 1 / (k.s_y or nan)),
    (_lambda("n/(n-1)", "n/(n−1)", 1.5), lambda k: k.n / (k.n - 1)),
    (_lambda("(n-1)/n", "(n−1)/n", 1.5), lambda k: (k.n - 1) / k.n),
    (LAMBDA_NUMBER, lambda k: nan),
]
_RIDGES: list[Entry] = [
    (None, lambda k: 1.0),
    (None, lambda k: k.given_s_y or nan),
    (TEXTBOOK, lambda k: k.s_y or nan),
    (_ridge("2", "2"), lambda k: 2.0),
    (_ridge("1/2", "1/2"), lambda k: 0.5),
    (_ridge("0", "0", 1.3), lambda k: 0.0),
    (_ridge("1/s_y", "1/s_y = 1/sd(y)", 1.2), lambda k: 1 / (k.s_y or nan)),
    (_ridge("2s_y", "2·s_y = 2·sd(y)", 1.5), lambda k: 2 * (k.s_y or nan)),
    (_ridge("s_y/2", "s_y/2 = sd(y)/2", 1.5), lambda k: (k.s_y or nan) / 2),
    (_ridge("n-1", "√((n−1)/n)", 1.5), lambda k: sqrt(1 - 1 / k.n) if k.s_y else nan),
    (RIDGE_NUMBER, lambda k: nan),
]
_TABLES = (_COLUMNS, _MIXINGS, _LAMBDAS, _RIDGES)
_NUMBERS = (MIXING_NUMBER, LAMBDA_NUMBER, RIDGE_NUMBER)
FORMS = [form for table in _TABLES for form, _ in table if form]


@dataclass(frozen=True)
class Reading:
    """One way to name the strengths."""

    #: Each form's key, with its value.
    values: dict[str, float]
    #: The keys whose values were fitted rather than recognised.
    fitted: tuple[str, ...]
    l1: float
    l2: float


@lru_cache(maxsize=4096)
def readings(fit: Strengths) -> tuple[Reading, ...]:
    """The ways to name the strengths, cheapest first, none of which contains another."""
    picks, named = _combinations()
    c, mix, m, r = (
        np.array([value(fit.constants) for _, value in table])[pick]
        for table, pick in zip(_TABLES, picks, strict=True)
    )
    with np.errstate(all="ignore"):
        mix, m, r = _fill_numbers(fit, c, mix, m, r)
        l1, l2 = m * c * mix, m * r * c * c * (1 - mix)
        d1, d2, (m11, m12, m22) = l1 - fit.l1, l2 - fit.l2, fit.metric
        fits = m11 * d1 * d1 + 2 * m12 * d1 * d2 + m22 * d2 * d2 <= 1
        fits &= (l1 >= fit.floor) & (m > 0) & (r >= 0) & (mix <= 1)
    found: list[Reading] = []
    seen: list[frozenset[str]] = []
    for i in np.flatnonzero(fits).tolist():
        forms, keys = named[i]
        if len(found) < _MOST_READINGS and not any(earlier <= keys for earlier in seen):
            values = {f.key: v[i].item() for f, v in zip(forms, (c, mix, m, r), strict=True) if f}
            fitted = tuple(f.key for f in _NUMBERS if f.key in keys)
            found.append(Reading(values, fitted, l1[i].item(), l2[i].item()))
            seen.append(keys)
    return tuple(found)


def _fill_numbers(fit: Strengths, c: Array, mix: Array, m: Array, r: Array) -> tuple[Array, ...]:
    """The best value wherever a combination has a number that is not recognised."""
    picks, _ = _combinations()
    free_mix, free_m, free_r = (
        p == len(t) - 1 for t, p in zip(_TABLES[1:], picks[1:], strict=True)
    )
    m11, m12, m22 = fit.metric
    mix = np.where(free_mix, fit.l1 / (fit.l1 + fit.l2 / (c * r)), mix)
    if 0 < fit.constants.alpha < 1:  # any multiplier can be named without it, and more plainly
        mix[free_mix & free_m] = nan
    a, b = c * mix, c * c * (1 - mix)
    along = (m11 * a + m12 * b * r, m12 * a + m22 * b * r)
    best_m = (along[0] * fit.l1 + along[1] * fit.l2) / (along[0] * a + along[1] * b * r)
    m = np.where(free_m, np.where(free_r, fit.l1 / a, best_m), m)
    return (
        mix,
        m,
        np.where(free_r, (fit.l2 - m12 * (m * a - fit.l1) / np.float64(m22)) / (m * b), r),
    )


@cache
def _combinations() -> tuple[Array, list[tuple[tuple[Form | None, ...], frozenset[str]]]]:
    """Each table's entry, (4, combinations), and the forms, in order of cost."""
    rows = []
    for pick in product(*(range(len(table)) for table in _TABLES)):
        forms = tuple(table[i][0] for table, i in zip(_TABLES, pick, strict=True))
        keys = frozenset(form.key for form in forms if form)
        cost = sum(form.cost for form in forms if form)
        overdone = len(keys) > 3 or (forms[1] and keys & {"ridge-scale/0", RIDGE_NUMBER.key})
        if cost <= _MOST_COST and not overdone:
            rows.append((cost, pick, (forms, keys)))
    rows.sort(key=lambda row: row[:2])
    return np.array([row[1] for row in rows]).T, [row[2] for row in rows]
