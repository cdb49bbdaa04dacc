"""scikit-learn: least squares, logistic and multinomial regression, and Poisson and gamma ridge."""

import numpy as np

from parity.candidates.adapters.base import Adapter, Limit
from parity.candidates.adapters.mapping import Mapped, Path, Scaled
from parity.candidates.adapters.settings import Given


def solve(given: Given, scaled: Scaled) -> Path:
    if given.needs_factors:
        raise NotImplementedError("it has no penalty factors, bar positive ones at alpha 0 or 1")
    if given.limited and not (given.positive and given.loss == "gaussian"):
        raise NotImplementedError("its only limit is positive=True, for one Gaussian response")
    if given.least_squares:
        return _least_squares(given, scaled)
    if given.loss in ("binomial", "multinomial"):
        return _logistic(given, scaled)
    if given.loss in ("poisson", "Gamma"):
        return _log_link(given, scaled)
    raise NotImplementedError(f"it has no {given.loss} regression")


def _least_squares(given: Given, scaled: Scaled) -> Path:
    if given.loss == "gaussian":
        from sklearn.linear_model import ElasticNet

        model = ElasticNet(l1_ratio=scaled.mixing, positive=given.positive)
    else:
        from sklearn.linear_model import MultiTaskElasticNet

        model = MultiTaskElasticNet(l1_ratio=scaled.mixing)
    # scikit-learn's alpha is glmnet's lambda, and its l1_ratio is glmnet's alpha.
    model.set_params(fit_intercept=given.intercept, tol=1e-14, max_iter=1_000_000, warm_start=True)
    b0, b = [], []
    for strength in scaled.strengths:
        model.set_params(alpha=strength)
        if given.loss == "gaussian":
            model.fit(scaled.z, scaled.y, sample_weight=scaled.w)
        else:
            model.fit(scaled.z.copy(), scaled.y, sample_weight=scaled.w)  # it can overwrite z
        b0.append(model.intercept_ + np.zeros(scaled.y.shape[1:]))
        b.append(model.coef_.copy())
    return b0, b


def _logistic(given: Given, scaled: Scaled) -> Path:
    from sklearn.linear_model import LogisticRegression

    if given.needs_offset:
        raise NotImplementedError("LogisticRegression has no offset")
    if given.type_multinomial == "grouped" and given.alpha > 0:
        raise NotImplementedError("LogisticRegression has no grouped penalty")
    if given.loss == "multinomial" and given.classes == 2:
        raise NotImplementedError("LogisticRegression fits two classes as a binomial")
    # LogisticRegression takes labels, so a row goes in once for each class that it holds.
    shares = scaled.y if given.loss == "multinomial" else np.column_stack([1 - scaled.y, scaled.y])
    rows, labels = np.nonzero(shares * scaled.w[:, None])
    mass = scaled.w[rows] * shares[rows, labels] * len(rows)
    model = LogisticRegression(l1_ratio=scaled.mixing, fit_intercept=given.intercept)
    if given.alpha == 0:
        model.set_params(solver="newton-cholesky", tol=1e-13, max_iter=200)
    else:
        model.set_params(solver="saga", tol=1e-11, max_iter=100_000, random_state=0)
        if model.get_params().get("penalty") == "l2":  # before 1.8, which would ignore l1_ratio
            model.set_params(penalty="elasticnet")
    b0, b = [], []
    for strength in scaled.strengths:
        # C multiplies the summed loss, where lambda multiplies the penalty on the mean loss.
        model.set_params(C=1 / (strength * len(rows)) if strength else np.inf)
        model.fit(scaled.z[rows], labels, sample_weight=mass)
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


def _log_link(given: Given, scaled: Scaled) -> Path:
    if given.alpha > 0:
        raise NotImplementedError(f"its {given.loss} regression has no L1 penalty")
    if given.loss == "poisson":
        from sklearn.linear_model import PoissonRegressor

        model = PoissonRegressor()
    else:
        from sklearn.linear_model import GammaRegressor

        model = GammaRegressor()
    rate, mass = scaled.y, scaled.w
    if given.needs_offset:
        # There is no offset, so it divides the response.
        rate = rate / np.exp(given.offset)
        if given.loss == "poisson":
            mass = mass * np.exp(given.offset)
    model.set_params(fit_intercept=given.intercept, solver="newton-cholesky", tol=1e-13)
    b0, b = [], []
    for strength in scaled.strengths:
        model.set_params(alpha=strength / mass.sum()).fit(scaled.z, rate, sample_weight=mass)
        b0.append(model.intercept_)
        b.append(model.coef_)
    return b0, b


_SAGA = "saga, its only elastic-net logistic solver, is slow on unscaled or uncentred columns"
KNOWN = (
    Limit("multinomial/ and standardize:false and not (alpha:0 or grouped or 0.3_0.1)", _SAGA, 0.2),
    Limit("binomial/birthwt and standardize:false and not alpha:0", _SAGA, 1e-05),
    Limit("(sparse/birthwt or sparse/esoph) and not alpha:0", _SAGA, 0.2),
)
ADAPTER = Adapter("scikit-learn", Mapped(solve, takes_factors=False), KNOWN)
