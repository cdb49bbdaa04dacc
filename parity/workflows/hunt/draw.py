"""One random problem, within what the candidate supports."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.random import Generator

from parity.errors import InputError
from parity.model.arrays import Array
from parity.model.families import FAMILIES
from parity.model.problem import Problem
from parity.model.spelling import FamilySpec
from parity.workflows.hunt import designs
from parity.workflows.hunt.designs import log_uniform, pick
from parity.workflows.hunt.lambdas import draw_lambdas
from parity.workflows.hunt.responses import response
from parity.workflows.hunt.specimen import Specimen, rounded
from parity.workflows.hunt.support import Support

EVERY_FAMILY = tuple(
    str(FamilySpec(name, link, 3.0 if name == "negative.binomial" else None))
    for name, link in FAMILIES
)
_SWITCHES = {
    "intercept": False,
    "standardize_response": True,
    "type_multinomial": "grouped",
    "cox_ties": "efron",
}
_FAMILY_FEATURES = ("standardize_response", "type_multinomial", "cox_ties", "strata", "table")
#: The share of problems that ask for predictions; and of those that allow it, for CV or relax.
_PREDICTED, _REFITTED = 0.03, 0.25
_RARE_FEATURES = {"path": 0.05, "dfmax": 0.2}


def draw(rng: Generator, supports: Sequence[Support]) -> Specimen:
    """A valid problem. Family objects are drawn least, since glmnet is slow on them."""
    shares = [18 if s.family == "gaussian" else 1 if "(" in s.family else 6 for s in supports]
    support = pick(rng, supports, shares)
    while True:
        try:
            specimen = _attempt(rng, support)
            return specimen.but(**_queries(rng.spawn(1)[0], support, specimen))
        except InputError:  # such as a response that came out constant
            continue


def _attempt(rng: Generator, support: Support) -> Specimen:
    family, features = support.family, _features(rng, support)
    alpha, standardize = pick(rng, support.bases, [1 + (a > 0) for a, _ in support.bases])
    squares = "gaussian" in family
    n, p = designs.shape(rng, 3 if squares else 10, small=not squares and rng.random() < 0.8)
    z = designs.design(rng, n, p)
    y = response(rng, family, z, "table" in features)
    # Without an intercept a large mean is collinearity; without standardize, so is a large scale.
    decades = 9 if standardize else 4 if squares and n > 2 * p else 1
    x = designs.in_units(rng, z, decades, shifted=not features & {"intercept", "sparse"})
    options = {"family": family, "alpha": _alpha(rng, alpha), "standardize": standardize}
    options |= {name: value for name, value in _SWITCHES.items() if name in features}
    specimen = Specimen(x, y, options | _by_row(rng, features, n), "sparse" in features)
    if features & {"offset", "penalty_factor", "lower_limits", "upper_limits", "exclude"}:
        specimen = specimen.but(**_to_scale(rng, features, specimen.problem, z))
    lambdas = draw_lambdas(rng, specimen.problem)
    if "path" in features:
        return specimen.but(**_own_path(rng, "dfmax" in features, p))
    return specimen.but(lambdas=lambdas)


def _queries(rng: Generator, support: Support, specimen: Specimen) -> dict[str, Any]:
    """Folds and unpenalised refits have a definite answer only on well-determined data."""
    problem, lambdas = specimen.problem, specimen.options.get("lambdas")
    asked: dict[str, Any] = {}
    count = specimen.options["nlambda"] - 1 if lambdas is None else len(lambdas)
    if count < 2 or (lambdas is not None and len(np.unique(lambdas)) < count):
        return asked  # R's interpolation needs two lambdas, and goes astray on equal ones
    if rng.random() < _PREDICTED:
        asked["predict"] = tuple(sorted(support.offers - {"s", "relax", "folds"})) or None
        if "s" in support.offers and lambdas is not None:
            asked["s"] = rounded(lambdas.max() * np.array([2, rng.random(), rng.random() ** 4]), 3)
    name = pick(rng, ("relax", "folds"))
    if name in support.offers and rng.random() < _REFITTED and _is_well_determined(specimen):
        asked[name] = name == "relax" or min(pick(rng, (3, 5, 10)), problem.n // 6)
    return asked


def _is_well_determined(specimen: Specimen) -> bool:
    problem = specimen.problem
    rows = problem.p * problem.k * (5 if problem.family.least_squares else 12)
    if not (max(rows, 20) <= problem.n <= 500 and problem.family.w.all()):
        return False
    z = (specimen.x - problem.centre) / problem.spread
    return bool(np.linalg.cond(z) < 30 and np.abs(z).max() < 4 and not problem.family.is_object)


def _features(rng: Generator, support: Support) -> set[str]:
    rate = pick(rng, (0.05, 0.2, 0.5), (2, 3, 1))
    rates = dict.fromkeys(_FAMILY_FEATURES, 0.35) | _RARE_FEATURES
    return {name for name in sorted(support.features) if rng.random() < rates.get(name, rate)}


def _alpha(rng: Generator, kind: float) -> float:
    if kind in (0, 1):
        return kind
    near_an_end = float(f"{log_uniform(rng, 1e-5, 0.1):.1g}")
    choices = (0.5, int(rng.integers(1, 20)) / 20, rng.random(), near_an_end, 1 - near_an_end)
    return pick(rng, choices, (1, 3, 2, 1, 1))


def _by_row(rng: Generator, features: set[str], n: int) -> dict[str, Any]:
    options: dict[str, Any] = {}
    if "weights" in features:
        kinds = (rng.integers(1, 5, n) * 1.0, rng.uniform(0.2, 2, n), np.exp(rng.normal(0, 2, n)))
        weights = pick(rng, (*kinds, np.full(n, 2.0)), (4, 3, 2, 1))
        weights = weights * (rng.random(n) >= pick(rng, (0, 0.1, 0.3), (3, 1, 1)))
        options["weights"] = weights * pick(rng, (1, 1 / n, 1e-6, 1e6), (6, 1, 1, 1))
    if "strata" in features:
        options["strata"] = np.unique(rng.integers(0, pick(rng, (2, 3)), n), return_inverse=True)[1]
    return options


def _to_scale(rng: Generator, features: set[str], problem: Problem, z: Array) -> dict[str, Any]:
    """The options that matter only at the size of the response or of the coefficients."""
    n, p, unit = problem.n, problem.p, problem.family.eta_unit
    options: dict[str, Any] = {}
    if "offset" in features:
        level = pick(rng, (0, 1, -2), (4, 1, 1))
        options["offset"] = np.squeeze(unit * (level + 0.5 * rng.normal(size=(n, problem.k))))
    if "penalty_factor" in features:
        factors = rng.choice((1, 1, 0.5, 2, 0.1, 10), p) * pick(rng, (1, 100), (4, 1))
        j = rng.integers(p)
        # An unpenalised dummy can separate the outcomes, and leave no optimum.
        safe = problem.family.least_squares or len(np.unique(z[:, j])) > max(n / 2, 25)
        factors[j] = pick(rng, (factors[j], 0, np.inf), (3, 4 * safe, 1))
        options["penalty_factor"] = factors
    for name, sign in (("lower_limits", -1), ("upper_limits", 1)):
        if name in features:
            sizes = rng.choice((0, 0.02, 0.1, 0.4, np.inf), pick(rng, (1, p, p)))
            options[name] = sign * sizes * np.min(unit) / problem.spread + 0.0
    if "exclude" in features:
        options["exclude"] = (rng.random(p) < 0.2) | (np.arange(p) == rng.integers(p))
    return options


def _own_path(rng: Generator, capped: bool, p: int) -> dict[str, Any]:
    return {
        "nlambda": pick(rng, (1, 2, 3, 6, 12, 30, 100), (1, 1, 2, 6, 6, 2, 1)),
        "lambda_min_ratio": pick(rng, (None, 0.5, 0.1, 0.01), (1, 1, 2, 2)),
        "dfmax": int(rng.integers(1, p + 1)) if capped and p <= 20 else None,
    }
