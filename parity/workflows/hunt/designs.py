"""Random predictor matrices, on hard ground."""

from collections.abc import Sequence
from typing import TypeVar

import numpy as np
from numpy.random import Generator

from parity.model.arrays import Array

_T = TypeVar("_T")
#: (share, rows, columns). Most problems are small, and so quick; the rest cross size thresholds.
_SIZES = (
    (0.20, (3, 12), (1, 4)),
    (0.56, (10, 80), (1, 12)),
    (0.12, (4, 30), (8, 50)),
    (0.06, (80, 1500), (1, 10)),
    (0.025, (10, 60), (50, 300)),
    (0.02, (100, 400), (15, 130)),
    (0.011, (1000, 25_000), (1, 4)),
    (0.004, (8, 25), (300, 2500)),
)


def pick(rng: Generator, items: Sequence[_T], shares: Sequence[float] | None = None) -> _T:
    if shares is None:
        return items[int(rng.integers(len(items)))]
    ends = np.cumsum(shares)
    return items[int(ends.searchsorted(rng.random() * ends[-1]))]


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(low * (high / low) ** rng.random())


def shape(rng: Generator, least_rows: int, small: bool) -> tuple[int, int]:
    sizes = _SIZES[:4] if small else _SIZES
    _, rows, columns = pick(rng, sizes, [size[0] for size in sizes])
    n, p = (int(log_uniform(rng, low, high + 1)) for low, high in (rows, columns))
    n = max(n, least_rows)
    return n, n + pick(rng, (-1, 0, 0, 1)) if n <= 20 and rng.random() < 0.08 else p


def design(rng: Generator, n: int, p: int) -> Array:
    """Columns of about unit size, some of them awkward."""
    x = rng.normal(size=(n, p))
    kind = pick(rng, ("plain", "correlated", "whole", "thin", "skewed"), (8, 4, 2, 2, 1))
    if kind == "correlated":
        rho = pick(rng, (0.5, 0.8, 0.95)) if p <= 20 else 0.5
        x = np.sqrt(1 - rho) * x + np.sqrt(rho) * rng.normal(size=(n, 1)) * rng.choice((-1, 1), p)
    elif kind == "whole":
        x = np.round(2 * x) + 0.0
    elif kind == "thin":
        x = np.where(rng.random((n, p)) < max(0.3, 3 / n), x, 0.0)
    elif kind == "skewed":
        x = np.exp(x)
    for _ in range(pick(rng, (0, 1, 2, 3), (4, 4, 2, 1))):
        x[:, pick(rng, (0, -1, int(rng.integers(p))), (1, 1, 3))] = _awkward(rng, x)
    if rng.random() < 0.05:
        x[rng.integers(n)] = x[rng.integers(n)]
    return x


def _awkward(rng: Generator, x: Array) -> Array:
    n, p = x.shape
    other, third = x[:, rng.integers(p)], x[:, rng.integers(p)]
    row = np.arange(n) == pick(rng, (0, n - 1, rng.integers(n)))
    kinds = (
        lambda: other,
        lambda: other * pick(rng, (-1.0, 2.0, -0.5)),
        lambda: other + log_uniform(rng, 0.02, 0.3) * rng.normal(size=n),
        lambda: other + log_uniform(rng, 0.005, 0.05) * rng.normal(size=n),
        lambda: other + third,
        lambda: row * 1.0,
        lambda: (row | (rng.random(n) < 0.05)) * 1.0,
        lambda: (rng.random(n) < 0.5) * 1.0,
        lambda: rng.choice((-1.0, 1.0), n),
        lambda: np.full(n, pick(rng, (0.0, 1.0, 0.1, -3.0))),
        lambda: rng.normal(size=n) + row * log_uniform(rng, 5, 100),
        lambda: np.arange(1.0, n + 1),
    )
    return np.asarray(pick(rng, kinds)())


def in_units(rng: Generator, x: Array, decades: float, shifted: bool) -> Array:
    """x as measured: with columns up to 10^±decades in size, and means far from zero."""
    p = x.shape[1]
    some = rng.random(p) < pick(rng, (0.3, 1.0))
    kind = pick(rng, ("as drawn", "scaled", "centred", "standardised"), (10, 9, 1, 1))
    if kind in ("centred", "standardised"):
        varies = np.ptp(x, axis=0) > 0
        x = (x - x.mean(axis=0)) * varies
        return x / np.where(varies, x.std(axis=0), 1) if kind == "standardised" else x
    if shifted and rng.random() < 0.3:
        x = x + some * rng.choice((-1, 1, 1), p) * np.round(10 ** rng.uniform(0, 5, p))
    if kind == "scaled":
        reach = pick(rng, (min(decades, 2), decades))
        x = x * 10 ** np.round(some * rng.uniform(-reach, reach, pick(rng, (1, p, p))))
    return x
