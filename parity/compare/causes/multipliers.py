"""lambda-scale, ridge-scale and mixing: naming the constants in the fitted strengths.

    L1 = m · c · α′        L2 = m · r · c² · (1 − α′)

c scales every column alike, α′ stands for α, m multiplies λ, and r the ridge term alone.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import product
from math import nan, sqrt

import numpy as np
from numpy.typing import NDArray

from parity.compare.causes import column_scale, penalty_factor, weights
from parity.compare.causes.explanation import Constants, Strengths
from parity.compare.causes.twists import Form
from parity.model.arrays import Array

#: A form, or None for glmnet's own way, and its value; NaN where it does not apply.
Entry = tuple[Form | None, Callable[[Constants], float]]

_MOST_COST = 6.2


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
_NO_RIDGE = _ridge("0", "0", 1.3)
MIXING_NUMBER = _mixing("number", "alpha is in effect {}", 2.8)


def _total(k: Constants) -> float:
    return k.weight or k.n


_COLUMNS: list[Entry] = [
    (None, lambda k: 1.0),
    (column_scale.N_MINUS_1, lambda k: sqrt(k.n / (k.n - 1)) if k.scaled else nan),
    (column_scale.UNIT_NORM, lambda k: sqrt(k.n) if k.scaled else nan),
    (column_scale.TWO_SD, lambda k: 2.0 if k.scaled else nan),
    (column_scale.NUMBER, lambda k: nan),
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
    (Form("lambda-scale/0", "no penalty is applied", "apply lambda"), lambda k: 0.0),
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
    (_NO_RIDGE, lambda k: 0.0),
    (_ridge("1/s_y", "1/s_y = 1/sd(y)", 1.2), lambda k: 1 / (k.s_y or nan)),
    (_ridge("2s_y", "2·s_y = 2·sd(y)", 1.5), lambda k: 2 * (k.s_y or nan)),
    (_ridge("s_y/2", "s_y/2 = sd(y)/2", 1.5), lambda k: (k.s_y or nan) / 2),
    (_ridge("n-1", "√((n−1)/n)", 1.5), lambda k: sqrt(1 - 1 / k.n) if k.s_y else nan),
    (RIDGE_NUMBER, lambda k: nan),
]
_TABLES = (_COLUMNS, _MIXINGS, _LAMBDAS, _RIDGES)
_NUMBERS = (column_scale.NUMBER, MIXING_NUMBER, LAMBDA_NUMBER, RIDGE_NUMBER)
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

    def renamed(self, cause: str, form: Form) -> "Reading":
        """With `form` in the place of this cause's."""
        new = {key: form.key if key.startswith(f"{cause}/") else key for key in self.values}
        values = {new[key]: value for key, value in self.values.items()}
        return Reading(values, tuple(new[key] for key in self.fitted), self.l1, self.l2)


def readings(fit: Strengths) -> Iterator[Reading]:
    """The ways to name the strengths, cheapest first, none of which contains another."""
    picks, bits, named = _combinations()
    c, mix, m, r = (
        np.array([value(fit.constants) for _, value in table])[pick]
        for table, pick in zip(_TABLES, picks, strict=True)
    )
    with np.errstate(all="ignore"):
        c, mix, m, r = _fill_numbers(fit, c, mix, m, r)
        l1, l2 = m * c * mix, m * r * c * c * (1 - mix)
        d1, d2, (m11, m12, m22) = l1 - fit.l1, l2 - fit.l2, fit.metric
        fits = m11 * d1 * d1 + 2 * m12 * d1 * d2 + m22 * d2 * d2 <= 1
        fits &= (l1 >= fit.floor) & (m >= 0) & (r >= 0) & (mix <= 1)
    left = np.flatnonzero(fits)
    while left.size:
        i = int(left[0])
        values = {f.key: v[i].item() for f, v in zip(named[i], (c, mix, m, r), strict=True) if f}
        fitted = tuple(form.key for form in _NUMBERS if form.key in values)
        yield Reading(values, fitted, l1[i].item(), l2[i].item())
        left = left[bits[left] & bits[i] != bits[i]]


def _fill_numbers(fit: Strengths, c: Array, mix: Array, m: Array, r: Array) -> tuple[Array, ...]:
    """The best value wherever a combination has a number that is not recognised."""
    picks = _combinations()[0]
    free_c, free_mix, free_m, free_r = np.equal(picks, [[len(t) - 1] for t in _TABLES])
    (m11, m12, m22), alpha = fit.metric, fit.constants.alpha
    if fit.constants.scaled:
        c = np.where(free_c, fit.l1 / alpha if alpha else np.sqrt(fit.l2 / r), c)
    mix = np.where(free_mix, fit.l1 / (fit.l1 + fit.l2 / (c * r)), mix)
    if 0 < alpha < 1:  # any two strengths can be named without it, and more plainly
        mix[free_mix & free_m] = nan
    a, b = c * mix, c * c * (1 - mix)
    along = (m11 * a + m12 * b * r, m12 * a + m22 * b * r)
    best_m = (along[0] * fit.l1 + along[1] * fit.l2) / (along[0] * a + along[1] * b * r)
    m = np.where(free_m, np.where(free_r, fit.l1 / a, best_m), m)
    best_r = (fit.l2 - m12 * (m * a - fit.l1) / np.float64(m22)) / (m * b)
    return c, mix, m, np.where(free_r, best_r, r)


@cache
def _combinations() -> tuple[NDArray[np.intp], NDArray[np.int64], list[tuple[Form | None, ...]]]:
    """In order of cost: each table's entry, (4, combinations); the forms as bits; the forms."""
    bit, rows = {form.key: 1 << i for i, form in enumerate(FORMS)}, []
    for pick in product(*(range(len(table)) for table in _TABLES)):
        forms = tuple(table[i][0] for table, i in zip(_TABLES, pick, strict=True))
        used = [form for form in forms if form]
        if (cost := sum(form.cost for form in used)) <= _MOST_COST and _sensible(*forms):
            rows.append((cost, pick, sum(bit[form.key] for form in used), forms))
    _, picks, bits, named = zip(*sorted(rows, key=lambda row: row[:2]), strict=True)
    return np.array(picks).T, np.array(bits), list(named)


def _sensible(*forms: Form | None) -> bool:
    """Whether a combination says something that a plainer one does not."""
    columns, mixing, lambdas, ridge = forms
    if mixing and (ridge in (_NO_RIDGE, RIDGE_NUMBER) or all(forms)):
        return False
    return not (columns is column_scale.NUMBER and (mixing or lambdas))
