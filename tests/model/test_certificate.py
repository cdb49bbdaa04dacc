from itertools import product

import numpy as np
import pytest

from parity.model.certificate import OPTIMAL, certify
from parity.model.problem import Problem

RNG = np.random.default_rng(2)
X = RNG.normal(size=(40, 5)) * [1, 30, 0.01, 1, 1] + [0, 50, 0, 2, 0]
Y = X @ [2, 0.1, 90, -1, 0] + 7 + RNG.normal(size=40)
EXTRAS = {
    "weights": RNG.random(40),
    "offset": RNG.normal(size=40),
    "penalty_factor": [0.5, 2, 0, 1, np.inf],
    "upper_limits": [1, np.inf, np.inf, 1, 1],
}


def score(problem, answer, nudge=0.0):
    intercepts, coefs = problem.stack(answer.intercepts, answer.coefs + nudge)
    return certify(problem, answer.lambdas, intercepts, coefs)


@pytest.mark.parametrize(
    "family, standardize, intercept",
    list(product(["gaussian", "gaussian()"], *[[True, False]] * 2)),
)
def test_tight_glmnet_is_certified_and_any_nudge_is_not(live, family, standardize, intercept):
    options = {"family": family, "standardize": standardize, "intercept": intercept, **EXTRAS}
    problem = Problem.build(X, Y, alpha=0.4, lambdas=[3, 0.3, 0], **options)
    answer = live().answer(problem)
    best = score(problem, answer)
    assert best.kkt.max() < OPTIMAL
    for nudge in np.diag(-1e-4 / X.std(axis=0))[:4]:
        worse = score(problem, answer, nudge)
        assert (worse.kkt > OPTIMAL).all() and (worse.objective > best.objective).all()
    assert score(problem, answer, np.eye(5)[4] * 1e-5).kkt.min() > OPTIMAL  # the excluded column


def test_the_objective_is_the_documented_formula():
    beta, w = np.array([1, 0.1, 5, -1, 0]), EXTRAS["weights"] / EXTRAS["weights"].sum()
    s, s_y = np.sqrt(w @ (X - w @ X) ** 2), np.sqrt(w @ (Y - w @ Y) ** 2)
    penalty = np.sum(0.3 * s * abs(beta) + 0.7 * (s * beta) ** 2 / (2 * s_y))
    problem = Problem.build(X, Y, alpha=0.3, weights=EXTRAS["weights"])
    found = certify(problem, np.array([2.0]), np.array([[4.0]]), beta[None, None]).objective
    assert found == pytest.approx([w @ (Y - 4 - X @ beta) ** 2 / 2 + 2 * penalty], rel=1e-12)
