"""skglm: its solvers, datafits and penalties, put together as its documentation shows."""

from typing import Any

import numpy as np

from parity.candidates.adapters.base import Adapter, Limit
from parity.candidates.adapters.mapping import Mapped, Path, Scaled
from parity.candidates.adapters.settings import Given


def solve(given: Given, scaled: Scaled) -> Path:
    from skglm import penalties

    if given.needs_offset:
        raise NotImplementedError("it has no offset")
    if given.limited and (given.several_outputs or not given.positive):
        raise NotImplementedError("its only limit is positive=True, for one response")
    if given.needs_factors and (given.alpha < 1 or given.several_outputs):
        raise NotImplementedError("only its single-response lasso has penalty factors")
    if given.needs_factors and given.intercept and not given.least_squares:
        raise NotImplementedError("its ProxNewton cannot take WeightedL1 and an intercept")
    if given.sparse and given.weights is not None:
        raise NotImplementedError("it cannot take weights with a sparse matrix")
    if given.loss == "mgaussian" and given.alpha < 1:
        raise NotImplementedError("its multi-task penalty has no ridge term")
    datafit, target = _datafit(given, scaled)
    solver = _solver(given)
    b0, b = [], []
    for strength in scaled.strengths:
        if given.loss == "mgaussian":
            penalty = penalties.L2_1(strength)
        elif given.needs_factors:
            penalty = penalties.WeightedL1(strength, scaled.v, positive=given.positive)
        else:
            penalty = penalties.L1_plus_L2(strength, scaled.mixing, positive=given.positive)
        found = solver.solve(scaled.z, target, datafit, penalty)[0]
        if given.intercept:
            b0.append(found[-1])
            b.append(found[:-1].T)
        else:
            b0.append(np.zeros(found.shape[1:]))
            b.append(found.T)
    return b0, b


def _datafit(given: Given, scaled: Scaled) -> tuple[Any, Any]:
    from skglm import datafits

    if given.loss == "gaussian" and given.weights is None:
        datafit, target = datafits.Quadratic(), scaled.y
    elif given.loss == "gaussian":
        datafit, target = datafits.WeightedQuadratic(scaled.w), scaled.y
    elif given.weights is not None or (given.two_classes and given.fractional):
        raise NotImplementedError("only its Gaussian datafit takes weights or counts")
    elif given.loss == "mgaussian":
        datafit, target = datafits.QuadraticMultiTask(), np.asfortranarray(scaled.y)
    elif given.loss == "binomial":
        datafit, target = datafits.Logistic(), 2 * scaled.y - 1
    elif given.loss == "poisson":
        datafit, target = datafits.Poisson(), scaled.y
    elif given.loss == "Gamma":
        datafit, target = datafits.Gamma(), scaled.y
    elif given.loss != "cox":
        raise NotImplementedError(f"it has no {given.loss} regression")
    elif given.strata is not None or given.y_columns == 3:
        raise NotImplementedError("its Cox model has no strata or start times")
    else:
        datafit, target = datafits.Cox(use_efron=given.cox_ties == "efron"), scaled.y
    return datafit, target


def _solver(given: Given) -> Any:
    from skglm import solvers

    if given.loss == "gaussian":
        solver = solvers.AndersonCD(max_iter=100, tol=1e-12, fit_intercept=given.intercept)
    elif given.loss == "mgaussian":
        solver = solvers.MultiTaskBCD(max_iter=100, tol=1e-12, fit_intercept=given.intercept)
    else:
        solver = solvers.ProxNewton(max_iter=100, tol=1e-11, fit_intercept=given.intercept)
    return solver


KNOWN = (
    Limit(
        "sparse/savings and alpha:1 and standardize:false",
        "its multi-task solver does not converge in time on unscaled, uncentred columns",
        "no answer within",
    ),
)
ADAPTER = Adapter("skglm", Mapped(solve, takes_factors=False), KNOWN)
