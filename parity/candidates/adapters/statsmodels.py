"""statsmodels: fit_regularized for least squares, GLMs and the Cox model."""

from typing import Any

import numpy as np

from parity.candidates.adapters.base import Adapter, Limit
from parity.candidates.adapters.mapping import Mapped, Path, Solve, Textbook
from parity.candidates.adapters.settings import Given


def solver(given: Given) -> Solve:
    if given.limited:
        raise NotImplementedError("it has no limits")
    if given.sparse:
        raise NotImplementedError("it takes no sparse matrix")
    if given.several_outputs:
        raise NotImplementedError(f"it has no penalised {given.loss} regression")
    if given.loss == "cox" and given.weights is not None:
        raise NotImplementedError("PHReg has no weights")
    if given.loss == "cox" and given.cox_ties == "efron":
        raise NotImplementedError("PHReg.fit_regularized uses Breslow's ties, whatever is asked")
    return fit_regularized


def fit_regularized(given: Given, problem: Textbook) -> Path:
    if given.intercept:
        # The intercept is a column like any other, so its penalty factor must be 0.
        exog = np.column_stack([np.ones(len(problem.z)), problem.z])
        factors = np.append(0, problem.v)
    else:
        exog, factors = problem.z, problem.v
    model = model_of(given, problem, exog)
    l1_share = problem.mixing
    if given.alpha == 0 and given.loss != "gaussian":
        l1_share = 1e-300  # exactly 0 selects a ridge solver whose tolerance cannot be set
    found, path = None, []
    for strength in problem.strengths:
        # With the default zero_tol, a coefficient that is zero after two sweeps stays zero.
        found = model.fit_regularized(
            alpha=strength * factors,
            L1_wt=l1_share,
            start_params=found,
            zero_tol=0,
            cnvrg_tol=1e-10,
            maxiter=2000,
        ).params
        path.append(found.copy())
    if given.intercept:
        b0, b = np.array(path)[:, 0], np.array(path)[:, 1:]
    else:
        b0, b = np.zeros(len(path)), np.array(path)
    return b0, b


def model_of(given: Given, problem: Textbook, exog: Any) -> Any:
    import statsmodels.api as sm

    if given.loss == "gaussian":
        # The loss is divided by n, so the weights must sum to n.
        root = np.sqrt(problem.w * len(exog))
        return sm.OLS(problem.y * root, exog * root[:, None])
    if given.loss == "cox":
        # PHReg has a row at risk at its entry time, and glmnet just after it.
        entry = np.nextafter(problem.y[:, 0], np.inf) if given.y_columns == 3 else None
        time, status = problem.y[:, -2:].T
        return sm.PHReg(time, exog, status, entry, given.strata, given.offset)
    if given.loss == "binomial":
        family = sm.families.Binomial()
    elif given.loss == "probit":
        family = sm.families.Binomial(sm.families.links.Probit())
    elif given.loss == "cloglog":
        family = sm.families.Binomial(sm.families.links.CLogLog())
    elif given.loss == "poisson":
        family = sm.families.Poisson()
    elif given.loss == "Gamma":
        family = sm.families.Gamma(sm.families.links.Log())
    else:
        assert given.theta
        family = sm.families.NegativeBinomial(alpha=1 / given.theta)
    # The loss is divided by n, so the weights must sum to n. A weight of 0 would give NaN.
    kept = problem.w > 0
    shift = given.offset[kept] if given.needs_offset else None
    return sm.GLM(
        problem.y[kept], exog[kept], family, shift, var_weights=problem.w[kept] * kept.sum()
    )


_SLOW = "on collinear columns, its coordinate descent is still moving after 2,000 sweeps"
KNOWN = (
    Limit("core/longley and not alpha:0", _SLOW, 0.2),
    Limit("core/duplicate and (alpha:0.1 or alpha:0.5 or alpha:0.9)", _SLOW, 0.002),
    Limit("core/warpbreaks and one_hot:true and alpha:0.5", _SLOW, 2e-5),
    Limit("options/wide and alpha:0.5 and intercept:false", _SLOW, 2e-5),
)
ADAPTER = Adapter("statsmodels", "0.14", Mapped(solver), KNOWN)
