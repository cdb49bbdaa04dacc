"""Problems that `parity hunt` found on the solver or on the oracle, as it shrank them."""

from dataclasses import replace

import numpy as np
import pytest

import parity
from parity.oracle.source import Oracle

#: By name: the verdict, x, y and the options.
HUNTED = {
    "the label of a short path, for a tiny y": (
        "match",
        [[1], [0]],
        [0, -5e-8],
        {"nlambda": 1},
    ),
    "a column held at 0 by its limits sets lambda max": (
        "match",
        [[1, 0], [2, 1], [3, 0], [5, 1]],
        [1, 2, 3, 4],
        {"nlambda": 3, "lower_limits": [0, -1], "upper_limits": [0, 1]},
    ),
    "a family object with a tiny y": (
        "match",
        [[2, 1], [0, 0], [1, 1]],
        [4e-9, 0, 0],
        {"family": "gaussian()", "nlambda": 3},
    ),
    "a dropped column moves glmnet's lambdas": (
        "glmnet-off",
        [[1e-9, 1], [2e-9, 0], [3e-9, 2], [5e-9, 3], [1e-9, 0]],
        [1, 1, 3, 5, 0],
        {"family": "poisson()", "nlambda": 8, "lambda_min_ratio": 0.1},
    ),
    "glmnet's path breaks off after its mislabelled first lambda": (
        "glmnet-off",
        [[-1.6], [0.18], [0.18], [-1.5], [2.2], [0.18], [-0.25], [0.18]],
        [[1, 1], [3, 1], [2, 1], [2, 1], [3, 1], [1, 1], [1, 1], [2, 1]],
        {"family": "cox", "cox_ties": "efron", "strata": [0, 1, 1, 1, 1, 1, 0, 1], "nlambda": 6},
    ),
    "a deviance ratio above 1 ends glmnet's path": (
        "glmnet-off",
        [[-1], [-5], [-1.3]],
        [[3, 1], [1, 1], [2, 1]],
        {"family": "cox", "nlambda": 6},
    ),
    "a dropped column that its limit holds back": (
        "glmnet-off",
        [[0, 0], [1, 0], [1, -2e-9]],
        [0, 0, 1],
        {"family": "quasipoisson()", "lower_limits": 0, "nlambda": 3},
    ),
    "the first point of a Cox ridge path that later meets a limit": (
        "glmnet-off",
        [[3], [1], [2], [0]],
        [[1, 1], [2, 1], [3, 1], [4, 1]],
        {"family": "cox", "alpha": 0, "upper_limits": 0.02, "nlambda": 6},
    ),
    "a Cox row of little weight and less risk": (
        "glmnet-off",
        [[-1], [1], [60]],
        [[1, 1], [2, 1], [1, 1]],
        {"family": "cox", "weights": [60, 7, 0.01], "lambdas": [0.11]},
    ),
    "heavy weights beside an offset": (
        "match",
        [[0], [1], [2], [3]],
        [0, 1, 0, 1],
        {"family": "binomial()", "weights": [1e6] * 4, "offset": [1, 0, 2, 0], "nlambda": 3},
    ),
    "glmnet's Cox fit runs into a limit": (
        "glmnet-off",
        [[2], [-0.04], [0], [0]],
        [[1, 1], [1, 1], [2, 1], [1, 1]],
        {
            "family": "cox",
            "cox_ties": "efron",
            "strata": [1, 0, 0, 1],
            "upper_limits": 1,
            "lambdas": [0.001],
        },
    ),
    "a response far from 0, scaled but not centred": (
        "glmnet-off",
        [[0], [1]],
        [[1, -9.7216672, 0], [0, -9.7215184, 1]],
        {"family": "mgaussian", "intercept": False, "standardize_response": True, "nlambda": 3},
    ),
    "a clipped deviance lets glmnet's path go on": (
        "glmnet-off",
        [[40], [1], [0]],
        [[0, 1], [3, 0], [0, 4]],
        {"family": "binomial", "weights": [1, 30, 40], "nlambda": 6},
    ),
    "glmnet's Cox fit runs away": (
        "glmnet-off",
        [[0], [1], [0]],
        [[2, 1], [1, 1], [1, 1]],
        {"family": "cox", "cox_ties": "efron", "lambdas": [0.1]},
    ),
}


@pytest.fixture
def check(live, monkeypatch):
    monkeypatch.setattr(Oracle, "live", lambda _: (live().start(), live())[1])

    def run(name, impl="builtin"):
        _, x, y, options = HUNTED[name]
        options = {"alpha": 1, "standardize": True, "impl": impl} | options
        return parity.check(x=np.array(x, float), y=np.array(y, float), **options).cases[0]

    return run


@pytest.mark.parametrize("name", HUNTED)
def test_the_solver_passes(name, check):
    case = check(name)
    assert (case.verdict, case.differs) == (HUNTED[name][0], False), case


@pytest.mark.parametrize("name", HUNTED)
@pytest.mark.parametrize("fault", ["other lambdas", "not optimal"])
def test_no_excuse_covers_a_planted_fault(name, fault, check):
    def faulty(x, y, **options):
        path = parity.fit(x, y, **options)
        if fault == "other lambdas":
            return parity.fit(x, y, **options | {"lambdas": path.lambdas * 1.01})
        return replace(path, coefs=path.coefs + 1e-3 * np.std(y) / x.std(axis=0))

    assert check(name, faulty).verdict == "mismatch"
