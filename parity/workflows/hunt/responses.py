"""Random responses for each family."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from parity.model.arrays import Array
from parity.model.spelling import parse_family
from parity.workflows.hunt.designs import log_uniform, pick

#: The families whose y also comes as a table: counts of each class, or with start times.
FORMS = ("binomial", "quasibinomial", "multinomial", "cox")


def response(rng: Generator, family: str, x: Array, table: bool, plain: bool = False) -> Array:
    """y that depends on a few columns of x. `plain` leaves out the awkward variants."""
    name = parse_family(family).name
    k = pick(rng, (2, 3, 4), (1, 3, 2)) if name in ("mgaussian", "multinomial") else 1
    p = x.shape[1]
    z = (x - x.mean(axis=0)) / np.maximum(x.std(axis=0), 0.3)
    signal = z @ (rng.normal(size=(p, k)) * (rng.random((p, 1)) < max(0.6 if p < 20 else 0, 4 / p)))
    signal *= (1 if plain else log_uniform(rng, 0.2, 2)) / max(signal.std(), 0.1)
    y = _BY_NAME[name](rng, signal, table)
    return _measured(rng, y, signal) if name.endswith("gaussian") and not plain else y


def _gaussian(rng: Generator, signal: Array, table: bool) -> Array:
    return np.squeeze(signal + rng.normal(size=signal.shape))


def _measured(rng: Generator, y: Array, signal: Array) -> Array:
    kinds = (
        lambda: y,
        lambda: np.squeeze(signal) + pick(rng, (0, 1e-3, 0.1)) * y,
        lambda: np.round(2 * y) + 0.0,
        lambda: (y > 0) * 1.0,
        lambda: np.exp(y),
        lambda: np.sort(y, axis=0),
        lambda: y + 100.0 * (rng.random(y.shape) < 1.5 / len(y)),
        lambda: (y - y.mean(axis=0)) / y.std(axis=0),
    )
    y = pick(rng, kinds, (12, 2, 2, 1, 1, 1, 1, 1))()
    if rng.random() < 0.25:
        y = y + pick(rng, (-1, 1)) * round(log_uniform(rng, 3, 1e6))
    if rng.random() < 0.4:
        y = y * 10.0 ** rng.integers(-8, 9) * 10.0 ** rng.integers(-1, 2, y.shape[1:])
    return y


def _classes(rng: Generator, signal: Array, table: bool) -> Array:
    n = len(signal)
    eta = signal if signal.shape[1] > 1 else np.hstack([0 * signal, signal])
    k = eta.shape[1]
    eta = eta + rng.normal(size=k) * pick(rng, (0.3, 1.5), (3, 1))
    if table:
        odds = np.exp(eta - eta.max(axis=1, keepdims=True))
        shares = odds / odds.sum(axis=1, keepdims=True)
        return rng.multinomial(rng.integers(1, 8, n), shares).astype(float)
    labels = (eta + rng.gumbel(size=eta.shape)).argmax(axis=1) * 1.0
    labels[rng.permutation(n)[: 2 * k]] = (np.arange(2 * k) % k)[:n]  # glmnet needs two of each
    return labels


def _counts(rng: Generator, signal: Array, table: bool) -> Array:
    level = pick(rng, (0.3, 2, 20, 5000), (2, 5, 2, 1))
    return rng.poisson(level * np.exp(np.clip(0.6 * signal[:, 0], -3, 3))).astype(float)


def _amounts(rng: Generator, signal: Array, table: bool) -> Array:
    level = 10.0 ** pick(rng, (0, 0, -2, 3))
    return level * rng.gamma(4, np.exp(np.clip(0.5 * signal[:, 0], -3, 3)) / 4)


def _survival(rng: Generator, signal: Array, table: bool) -> Array:
    n = len(signal)
    time = 1e-3 + rng.exponential(np.exp(-np.clip(signal[:, 0], -3, 3)))
    start = time * rng.uniform(0, 0.7, n) * (rng.random(n) < 0.6)
    if ticks := pick(rng, (0, 2, 10)):  # ties
        time, start = np.ceil(time * ticks), np.floor(start * ticks)
    status = rng.random(n) < pick(rng, (0.4, 0.7, 1.0))
    unit = pick(rng, (1, 365), (3, 1))
    return np.column_stack([*([start * unit] if table else []), time * unit, status])


_BY_NAME: dict[str, Callable[[Generator, Array, bool], Array]] = {
    "gaussian": _gaussian,
    "mgaussian": _gaussian,
    "binomial": _classes,
    "quasibinomial": _classes,
    "multinomial": _classes,
    "poisson": _counts,
    "quasipoisson": _counts,
    "negative.binomial": _counts,
    "Gamma": _amounts,
    "cox": _survival,
}
