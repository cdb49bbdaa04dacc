"""skglm: its solvers, datafits and penalties, put together as its documentation shows."""

from typing import Any

import numpy as np

from parity.candidates.adapters.base import Adapter, Limit
from parity.candidates.adapters.mapping import Mapped, Path, Solve, Textbook
from parity.candidates.adapters.settings import Given


def solver(given: Given) -> Solve:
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
    if (given.weights is not None and given.loss != "gaussian") or (
        given.two_classes and given.fractional
    ):
        raise NotImplementedError("only its Gaussian datafit takes weights or counts")
    if not given.least_squares and given.loss not in ("binomial", "poisson", "Gamma", "cox"):
        raise NotImplementedError(f"it has no {given.loss} regression")
    if given.loss == "cox" and (given.strata is not None or given.y_columns == 3):
        raise NotImplementedError("its Cox model has no strata or start times")
    return penalised_fits


def penalised_fits(given: Given, problem: Textbook) -> Path:
    from skglm import penalties, solvers

    datafit, target = datafit_of(given, problem)
    if given.loss == "gaussian":
        method = solvers.AndersonCD(max_iter=100, tol=1e-12, fit_intercept=given.intercept)
    elif given.loss == "mgaussian":
        method = solvers.MultiTaskBCD(max_iter=100, tol=1e-12, fit_intercept=given.intercept)
    else:
        method = solvers.ProxNewton(max_iter=100, tol=1e-11, fit_intercept=given.intercept)
    b0, b = [], []
    for strength in problem.strengths:
        if given.loss == "mgaussian":
            penalty = penalties.L2_1(strength)
        elif given.needs_factors:
            penalty = penalties.WeightedL1(strength, problem.v, positive=given.positive)
        else:
            penalty = penalties.L1_plus_L2(strength, problem.mixing, positive=given.positive)
        found = method.solve(problem.z, target, datafit, penalty)[0]
        if given.intercept:
            b0.append(found[-1])
            b.append(found[:-1].T)
        else:
            b0.append(np.zeros(found.shape[1:]))
            b.append(found.T)
    return b0, b


def datafit_of(given: Given, problem: Textbook) -> tuple[Any, Any]:
    from skglm import datafits

    if given.loss == "gaussian" and given.weights is None:
        datafit, target = datafits.Quadratic(), problem.y
    elif given.loss == "gaussian":
        datafit, target = datafits.WeightedQuadratic(problem.w), problem.y
    elif given.loss == "mgaussian":
        datafit, target = datafits.QuadraticMultiTask(), np.asfortranarray(problem.y)
    elif given.loss == "binomial":
        datafit, target = datafits.Logistic(), 2 * problem.y - 1
    elif given.loss == "poisson":
        datafit, target = datafits.Poisson(), problem.y
    elif given.loss == "Gamma":
        datafit, target = datafits.Gamma(), problem.y
    else:
        datafit, target = datafits.Cox(use_efron=given.cox_ties == "efron"), problem.y
    return datafit, target


KNOWN = (
    Limit(
        "sparse/savings and alpha:1 and standardize:false",
        "its multi-task solver does not converge in time on unscaled, uncentred columns",
        "no answer within",
    ),
)
ADAPTER = Adapter("skglm", "0.5", Mapped(solver, takes_factors=False), KNOWN)
