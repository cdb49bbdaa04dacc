"""Coordinate descent on a weighted least-squares model with sparse columns.

Eight lambdas are solved at once, one in each lane, so that each stored entry of x is read once for
all of them. Lanes are the last axis: b is (w, K, 8), and residuals and weights are (n, K, 8).
Where the model has a level, it is kept at its optimum, which centres the columns implicitly.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from parity.model.arrays import Array
from parity.solver.kernels import L1, L2, LOWER, UPPER, inlined, kernel, part
from parity.solver.kernels.group_penalty import prox
from parity.solver.kernels.lanes import WIDTH, larger, largest, load, smaller, spread, store

#: What is worked out once for each column: Σ h x, its curvature, and where its next step goes.
WEIGHTED, CURVATURE, TARGET = range(3)
#: What is kept for each output: Σ h, and the change in level that the residuals do not hold yet.
MASS, SHIFT = range(2)


class Columns(NamedTuple):
    """A CSC matrix."""

    values: Array
    rows: NDArray[np.uint32]
    starts: NDArray[np.uint64]


class _Model(NamedTuple):
    x: Columns
    terms: Array  # (4, K, w): l1, l2, lower and upper
    sizes: Array  # (K,) where the penalty is grouped, and otherwise empty
    lambdas: Array
    weights: Array
    residuals: Array
    b: Array
    by_column: Array
    by_output: Array
    group: Array


@kernel
def add_times(x: Columns, b: Array, out: Array) -> None:
    """out += x b."""
    for j in range(len(b)):
        for k in range(b.shape[1]):
            slope = _get(b[j, k])
            for entry in range(x.starts[j], x.starts[j + 1]):
                row = out[x.rows[entry], k]
                _put(row, _get(row) + spread(x.values[entry]) * slope)


@kernel
def descend(
    x: Columns,
    terms: Array,
    sizes: Array,
    lambdas: Array,
    weights: Array,
    residuals: Array,
    b: Array,
    has_level: bool,
    tolerance: float,
    slack: float,
    relaxation: float,
    limit: int,
    both_ways: bool,
) -> tuple[float, int, Array]:
    """Sweep over the columns, updating b and the residuals, unless b is optimal already.

    `weights` may be (n, 1, 1), if they are the same throughout. It stops after `limit` sweeps, or
    once no step is above the `tolerance` or the share `slack` of those at the start. Returns the
    largest step at the start, the number of sweeps, and the change in level, (K, 8).
    """
    w, outputs = b.shape[:2]
    by_column, by_output = np.empty((w, 3, outputs, WIDTH)), np.empty((2, outputs, WIDTH))
    model = _Model(
        x, terms, sizes, lambdas, weights, residuals, b, by_column, by_output, np.empty(outputs)
    )
    start = _fit_level(model, has_level)
    for j in range(w):
        _describe(model, j)
        start = max(start, _plan(model, j, 1.0))
    worst, sweeps = start, 0
    target = max(tolerance / 2, start * slack) if start > tolerance else np.inf
    while sweeps < limit and (worst > target or (both_ways and sweeps % 2 == 1)):
        worst, backwards = 0.0, both_ways and sweeps % 2 == 1
        for place in range(w):
            j = w - 1 - place if backwards else place
            step = _plan(model, j, relaxation)
            if step != 0:
                _take(model, j)
            worst = max(worst, step)
        sweeps += 1
    return start, sweeps, by_output[SHIFT]


@part
def _fit_level(model: _Model, has_level: bool) -> float:
    """Without a level, the mass is so large that no step shifts anything."""
    worst = 0.0
    for k in range(model.b.shape[1]):
        mass = pull = spread(0.0)
        for i in range(len(model.residuals) * has_level):
            mass, pull = mass + _weight(model, i, k), pull + _get(model.residuals[i, k])
        mass = larger(mass, spread(1e-100 if has_level else 1e300))
        _put(model.by_output[MASS, k], mass)
        _put(model.by_output[SHIFT, k], pull / mass)
        worst = max(worst, _distance(model, k, pull / mass, mass))
    return worst


@part
def _describe(model: _Model, j: int) -> None:
    x, own, most = model.x, model.by_column[j], spread(1e-100)
    for k in range(model.b.shape[1]):
        first = second = spread(0.0)
        for entry in range(x.starts[j], x.starts[j + 1]):
            value = spread(x.values[entry])
            weighted = value * _weight(model, x.rows[entry], k)
            first, second = first + weighted, second + weighted * value
        curvature = second - first * first / _get(model.by_output[MASS, k])
        curvature = larger(curvature, spread(1e-12) * second + spread(1e-100))
        most = larger(most, curvature)
        _put(own[WEIGHTED, k], first)
        _put(own[CURVATURE, k], curvature)
    for k in range(len(model.sizes)):  # a group takes one step, of one length
        _put(own[CURVATURE, k], most)


@inlined
def _plan(model: _Model, j: int, relaxation: float) -> float:
    """Set column j's TARGET, by `relaxation` times the best step, and return the step's size."""
    x, terms, own, outputs = model.x, model.terms, model.by_column[j], model.b.shape[1]
    for k in range(outputs):
        pull = spread(0.0) - _get(model.by_output[SHIFT, k]) * _get(own[WEIGHTED, k])
        other = spread(0.0)  # two sums in turn, so that neither waits for the other
        for entry in range(x.starts[j], x.starts[j + 1]):
            term = spread(x.values[entry]) * _get(model.residuals[x.rows[entry], k])
            pull, other = other, pull + term
        rate = spread(relaxation) / _get(own[CURVATURE, k])
        target = _get(model.b[j, k]) + rate * (pull + other)
        if not len(model.sizes):
            strength = rate * _get(model.lambdas)
            kink = strength * spread(terms[L1, k, j])
            target = target - smaller(larger(target, spread(0.0) - kink), kink)
            target = target / (spread(1.0) + strength * spread(terms[L2, k, j]))
            target = smaller(larger(target, spread(terms[LOWER, k, j])), spread(terms[UPPER, k, j]))
        _put(own[TARGET, k], target)
    for lane in range(WIDTH if len(model.sizes) else 0):
        for k in range(outputs):
            model.group[k] = own[TARGET, k, lane]
        prox(terms, j, relaxation * model.lambdas[lane] / own[CURVATURE, 0, lane], model.group)
        for k in range(outputs):
            own[TARGET, k, lane] = model.group[k]
    worst = 0.0
    for k in range(outputs):
        step = _get(own[TARGET, k]) - _get(model.b[j, k])
        worst = max(worst, _distance(model, k, step, _get(own[CURVATURE, k])))
    return worst


@inlined
def _take(model: _Model, j: int) -> None:
    x, own, by_output = model.x, model.by_column[j], model.by_output
    for k in range(model.b.shape[1]):
        step = _get(own[TARGET, k]) - _get(model.b[j, k])
        _put(model.b[j, k], _get(own[TARGET, k]))
        shift = step * _get(own[WEIGHTED, k]) / _get(by_output[MASS, k])
        _put(by_output[SHIFT, k], _get(by_output[SHIFT, k]) - shift)
        for entry in range(x.starts[j], x.starts[j + 1]):
            i = x.rows[entry]
            row = model.residuals[i, k]
            _put(row, _get(row) - spread(x.values[entry]) * step * _weight(model, i, k))


@inlined
def _distance(model: _Model, k: int, step: Any, curvature: Any) -> float:
    """A step's size, as a move or as a violation, whichever is the larger."""
    size = larger(step, spread(0.0) - step)
    worst = largest(size * larger(curvature, spread(1.0)))
    return worst / model.sizes[k] if len(model.sizes) else worst


@inlined
def _weight(model: _Model, i: int, k: int) -> Any:
    weights = model.weights
    return spread(weights[i, 0, 0]) if weights.shape[2] == 1 else _get(weights[i, k])


@inlined
def _get(row: Array) -> Any:
    return load(row, 0, WIDTH)


@inlined
def _put(row: Array, value: Any) -> None:
    store(row, 0, WIDTH, value)
