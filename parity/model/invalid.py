"""Ways to spoil a valid input so that glmnet refuses it."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from parity.model.arrays import Array


class Invalid(NamedTuple):
    #: Follows "where".
    description: str
    #: "x", "y" or an option, which the case must set.
    argument: str
    spoil: Callable[[Array], Array]


def _second_is(value: float) -> Callable[[Array], Array]:
    def spoil(values: Array) -> Array:
        found = values.astype(float)
        found.flat[min(1, found.size - 1)] = value
        return found

    return spoil


def _constant(values: Array) -> Array:
    return np.repeat(values[:1], len(values), axis=0)


def _lone_class(y: Array) -> Array:
    return np.where((y == y[0]) & (np.arange(len(y)) > 0), y[y != y[0]][0], y)


INVALID = {
    "constant-x": Invalid("every column of x is constant", "x", _constant),
    "nan-x": Invalid("x has a NaN", "x", _second_is(np.nan)),
    "constant-y": Invalid("y is constant, or has one class", "y", _constant),
    "nan-y": Invalid("y has a NaN", "y", _second_is(np.nan)),
    "negative-y": Invalid("y has a negative value", "y", _second_is(-1)),
    "short-y": Invalid("y has one row fewer than x", "y", lambda y: y[:-1]),
    "lone-class": Invalid("a class has a single row", "y", _lone_class),
    "negative-weights": Invalid("a weight is negative", "weights", _second_is(-1)),
    "negative-lambda": Invalid("a lambda is negative", "lambdas", _second_is(-1)),
    "positive-lower-limit": Invalid("a lower limit is above zero", "lower_limits", _second_is(1)),
}


def spoilt(request: dict[str, Any], name: str) -> dict[str, Any]:
    _, argument, spoil = INVALID[name]
    if argument in request:
        return request | {argument: spoil(request[argument])}
    options = request["options"]
    return request | {"options": options | {argument: spoil(options[argument])}}
