"""glum: every single-response GLM but the probit, with penalty factors, limits and offsets."""

from parity.candidates.adapters.base import Adapter, Limit
from parity.candidates.adapters.mapping import Mapped, Path, Scaled
from parity.candidates.adapters.settings import Given


def solve(given: Given, scaled: Scaled) -> Path:
    from glum import GeneralizedLinearRegressor

    # glum's alpha is glmnet's lambda, and its l1_ratio is glmnet's alpha.
    model = GeneralizedLinearRegressor(l1_ratio=scaled.mixing, fit_intercept=given.intercept)
    if given.loss in ("gaussian", "binomial", "poisson"):
        model.set_params(family=given.loss)
    elif given.loss == "Gamma":
        model.set_params(family="gamma", link="log")
    elif given.loss == "cloglog":
        model.set_params(family="binomial", link="cloglog")
    elif given.theta is not None:
        from glum import NegativeBinomialDistribution

        model.set_params(family=NegativeBinomialDistribution(theta=1 / given.theta))  # R's inverse
    else:
        raise NotImplementedError(f"it has no {given.loss} regression")
    if given.needs_factors:
        model.set_params(P1=scaled.v, P2=scaled.v)
    if given.limited:
        model.set_params(lower_bounds=scaled.lower, upper_bounds=scaled.upper, solver="irls-cd")
    model.set_params(gradient_tol=1e-12, step_size_tol=1e-11, max_inner_iter=1_000_000)
    b0, b = [], []
    for strength in scaled.strengths:
        model.set_params(alpha=strength)
        if given.needs_offset:
            model.fit(scaled.z, scaled.y, sample_weight=scaled.w, offset=given.offset)
        else:
            model.fit(scaled.z, scaled.y, sample_weight=scaled.w)
        b0.append(model.intercept_)
        b.append(model.coef_)
    return b0, b


KNOWN = (
    Limit(
        "core/duplicate and alpha:0.9",
        "its coordinate descent runs out of passes while sharing a coefficient between two copies",
        0.0001,
    ),
)
ADAPTER = Adapter("glum", Mapped(solve), KNOWN)
