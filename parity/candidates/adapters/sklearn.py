"""scikit-learn: least squares, logistic and multinomial regression, and Poisson and gamma ridge."""

import numpy as np

from parity.candidates.adapters.base import Adapter, Limit
from parity.candidates.adapters.mapping import Mapped, Path, Solve, Textbook
from parity.candidates.adapters.settings import Given


def solver(given: Given) -> Solve:
    if given.needs_factors:
        raise NotImplementedError("it has no penalty factors, bar positive ones at alpha 0 or 1")
    if given.limited and not (given.positive and given.loss == "gaussian"):
        raise NotImplementedError("its only limit is positive=True, for one Gaussian response")
    if given.least_squares:
        return elastic_net if given.loss == "gaussian" else multi_task_elastic_net
    if given.loss in ("poisson", "Gamma"):
        if given.alpha > 0:
            raise NotImplementedError(f"its {given.loss} regression has no L1 penalty")
        return log_link
    if given.loss not in ("binomial", "multinomial"):
        raise NotImplementedError(f"it has no {given.loss} regression")
    if given.needs_offset:
        raise NotImplementedError("LogisticRegression has no offset")
    if given.type_multinomial == "grouped" and given.alpha > 0:
        raise NotImplementedError("LogisticRegression has no grouped penalty")
    if given.loss == "multinomial" and given.classes == 2:
        raise NotImplementedError("LogisticRegression fits two classes as a binomial")
    return logistic


def elastic_net(given: Given, problem: Textbook) -> Path:
    from sklearn.linear_model import ElasticNet

    # scikit-learn's alpha is glmnet's lambda, and its l1_ratio is glmnet's alpha.
    model = ElasticNet(l1_ratio=problem.mixing, positive=given.positive)
    model.set_params(fit_intercept=given.intercept, tol=1e-14, max_iter=1_000_000, warm_start=True)
    b0, b = [], []
    for strength in problem.strengths:
        model.set_params(alpha=strength).fit(problem.z, problem.y, sample_weight=problem.w)
        b0.append(model.intercept_)
        b.append(model.coef_.copy())
    return b0, b


def multi_task_elastic_net(given: Given, problem: Textbook) -> Path:
    from sklearn.linear_model import MultiTaskElasticNet
    from sklearn.utils.validation import has_fit_parameter

    model = MultiTaskElasticNet(l1_ratio=problem.mixing)
    model.set_params(fit_intercept=given.intercept, tol=1e-14, max_iter=1_000_000, warm_start=True)
    weights = {"sample_weight": problem.w} if has_fit_parameter(model, "sample_weight") else {}
    if not weights and (given.weights is not None or given.sparse):
        raise NotImplementedError("with weights or a sparse x, this needs scikit-learn 1.9")
    b0, b = [], []
    for strength in problem.strengths:
        model.set_params(alpha=strength).fit(problem.z.copy(), problem.y, **weights)  # it changes z
        b0.append(model.intercept_ + np.zeros(problem.y.shape[1]))
        b.append(model.coef_.copy())
    return b0, b


def logistic(given: Given, problem: Textbook) -> Path:
    from sklearn.linear_model import LogisticRegression

    # LogisticRegression takes labels, so a row goes in once for each class that it holds.
    shares = (
        problem.y if given.loss == "multinomial" else np.column_stack([1 - problem.y, problem.y])
    )
    rows, labels = np.nonzero(shares * problem.w[:, None])
    mass = problem.w[rows] * shares[rows, labels] * len(rows)
    model = LogisticRegression(l1_ratio=problem.mixing, fit_intercept=given.intercept)
    if given.alpha == 0:
        model.set_params(solver="newton-cholesky", tol=1e-13, max_iter=200)
    else:
        model.set_params(solver="saga", tol=1e-11, max_iter=100_000, random_state=0)
        if model.get_params().get("penalty") == "l2":  # before 1.8, which would ignore l1_ratio
            model.set_params(penalty="elasticnet")
    b0, b = [], []
    for strength in problem.strengths:
        # C multiplies the summed loss, where lambda multiplies the penalty on the mean loss.
        model.set_params(C=1 / (strength * len(rows)) if strength else np.inf)
        model.fit(problem.z[rows], labels, sample_weight=mass)
        b0.append(model.intercept_)
        b.append(model.coef_)
        if given.alpha > 0 and given.intercept:
            # saga watches only the coefficients: where all are 0, it stops with a stray intercept.
            null = LogisticRegression(solver="newton-cholesky", tol=1e-13)
            if not model.coef_.any():
                b0[-1] = null.fit(np.zeros((len(rows), 1)), labels, sample_weight=mass).intercept_
    if given.loss == "binomial":
        return np.concatenate(b0), np.concatenate(b)
    return b0, b


def log_link(given: Given, problem: Textbook) -> Path:
    from sklearn.linear_model import GammaRegressor, PoissonRegressor

    model = PoissonRegressor() if given.loss == "poisson" else GammaRegressor()
    rate, mass = problem.y, problem.w
    if given.needs_offset:
        # There is no offset, so it divides the response.
        rate = rate / np.exp(given.offset)
        if given.loss == "poisson":
            mass = mass * np.exp(given.offset)
    model.set_params(fit_intercept=given.intercept, solver="newton-cholesky", tol=1e-13)
    b0, b = [], []
    for strength in problem.strengths:
        model.set_params(alpha=strength / mass.sum()).fit(problem.z, rate, sample_weight=mass)
        b0.append(model.intercept_)
        b.append(model.coef_)
    return b0, b


_SAGA = "saga, its only elastic-net logistic solver, is slow on unscaled or uncentred columns"
KNOWN = (
    Limit("multinomial/ and standardize:false and not (alpha:0 or grouped or 0.3_0.1)", _SAGA, 0.2),
    Limit("binomial/birthwt and standardize:false and not alpha:0", _SAGA, 1e-05),
    Limit("(sparse/birthwt or sparse/esoph) and not alpha:0", _SAGA, 0.2),
)
ADAPTER = Adapter("scikit-learn", "1.6", Mapped(solver, takes_factors=False), KNOWN)
