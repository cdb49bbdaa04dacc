"""Changes to a problem whose effect on the solution is known without any oracle."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from parity.compare.solution import Solution
from parity.workflows.hunt.designs import pick
from parity.workflows.hunt.specimen import Specimen


@dataclass(frozen=True, eq=False)
class Twin:
    specimen: Specimen
    #: From the first problem's solution to the twin's.
    expected: Callable[[Solution], Solution] = lambda solution: solution


def _rows(rng: Generator, s: Specimen) -> Twin | None:
    return Twin(s.rows(rng.permutation(len(s.x))))


def _columns(rng: Generator, s: Specimen) -> Twin | None:
    order = rng.permutation(s.x.shape[1])
    return Twin(s.columns(order), lambda found: replace(found, coefs=found.coefs[..., order]))


def _repeats(rng: Generator, s: Specimen) -> Twin | None:
    weights = s.options.get("weights")
    if weights is None or (weights % 1).any() or weights.max() > 10:
        return None
    if s.options.get("cox_ties") == "efron":  # it counts tied rows, whatever their weights
        return None
    return Twin(s.rows(np.repeat(np.arange(len(s.x)), weights.astype(int))).but(weights=None))


def _units(rng: Generator, s: Specimen) -> Twin | None:
    if not s.problem.options.standardize:
        return None
    factors = 2.0 ** rng.integers(-8, 9, s.x.shape[1])  # which round nothing
    limits = {k: v / factors for k, v in s.options.items() if k.endswith("_limits")}
    return Twin(
        s.but(x=s.x * factors, **limits), lambda found: replace(found, coefs=found.coefs / factors)
    )


def _scale(rng: Generator, s: Specimen) -> Twin | None:
    if s.family != "gaussian":
        return None
    c = 2.0 ** pick(rng, (-10, -3, 1, 10))
    return Twin(
        s.with_response_times(c),
        lambda found: Solution(found.lambdas * c, found.intercepts * c, found.coefs * c),
    )


def _alone(rng: Generator, s: Specimen) -> Twin | None:
    lambdas = s.options["lambdas"]
    if len(lambdas) < 2:
        return None
    i = int(rng.integers(1, len(lambdas)))
    return Twin(s.but(lambdas=lambdas[i : i + 1]), lambda found: found[i : i + 1])


def _again(rng: Generator, s: Specimen) -> Twin | None:
    return Twin(s)


RELATIONS = {
    "reordering the rows": _rows,
    "reordering the columns": _columns,
    "repeating rows in place of whole weights": _repeats,
    "changing the columns' units under standardize": _units,
    "scaling y and lambda together": _scale,
    "fitting one lambda alone": _alone,
    "asking again": _again,
}


def draw_twin(rng: Generator, specimen: Specimen) -> tuple[str, Twin]:
    """A relation that applies to a problem with given lambdas, and the problem that it leads to."""
    while True:
        name = pick(rng, list(RELATIONS))
        if twin := RELATIONS[name](rng, specimen):
            return name, twin
