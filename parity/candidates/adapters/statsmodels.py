"""statsmodels: fit_regularized for least squares, GLMs and the Cox model."""

from typing import Any

import numpy as np

from parity.candidates.adapters.base import Adapter, Limit
from parity.candidates.adapters.mapping import Mapped, Path, Scaled
from parity.candidates.adapters.settings import Given


def solve(given: Given, scaled: Scaled) -> Path:
    if given.limited:
        raise NotImplementedError("it has no limits")
    if given.sparse:
        raise NotImplementedError("it takes no sparse matrix")
    if given.intercept:
        # The intercept is a column like any other, so its penalty factor must be 0.
        exog = np.column_stack([np.ones(len(scaled.z)), scaled.z])
        factors = np.append(0, scaled.v)
    else:
        exog, factors = scaled.z, scaled.v
    model = _model(given, scaled, exog)
    l1_share = scaled.mixing
    if given.alpha == 0 and given.loss != "gaussian":
        l1_share = 1e-300  # exactly 0 selects a ridge solver whose tolerance cannot be set
    found, path = None, []
    for strength in scaled.strengths:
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


def _model(given: Given, scaled: Scaled, exog: Any) -> Any:
    import statsmodels.api as sm

    if given.loss == "gaussian":
        # The loss is divided by n, so the weights must sum to n.
        root = np.sqrt(scaled.w * len(exog))
        return sm.OLS(scaled.y * root, exog * root[:, None])
    if given.loss == "cox":
        if given.weights is not None:
            raise NotImplementedError("PHReg has no weights")
        if given.cox_ties == "efron":
            raise NotImplementedError(
                "PHReg.fit_regularized uses Breslow's ties, whatever is asked"
            )
        # PHReg has a row at risk at its entry time, and glmnet just after it.
        entry = np.nextafter(scaled.y[:, 0], np.inf) if given.y_columns == 3 else None
        time, status = scaled.y[:, -2:].T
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
    elif given.theta is not None:
        family = sm.families.NegativeBinomial(alpha=1 / given.theta)
    else:
        raise NotImplementedError(f"it has no penalised {given.loss} regression")
    # The loss is divided by n, so the weights must sum to n. A weight of 0 would give NaN.
    kept = scaled.w > 0
    shift = given.offset[kept] if given.needs_offset else None
    return sm.GLM(
        scaled.y[kept], exog[kept], family, shift, var_weights=scaled.w[kept] * kept.sum()
    )


_SLOW = "on collinear columns, its coordinate descent is still moving after 2,000 sweeps"
KNOWN = (
    Limit("core/longley and not alpha:0", _SLOW, 0.2),
    Limit("core/duplicate and (alpha:0.1 or alpha:0.5 or alpha:0.9)", _SLOW, 0.002),
    Limit("core/warpbreaks and one_hot:true and alpha:0.5", _SLOW, 2e-5),
    Limit("options/wide and alpha:0.5 and intercept:false", _SLOW, 2e-5),
)
ADAPTER = Adapter("statsmodels", Mapped(solve), KNOWN)
