"""glum: every single-response GLM but the probit, with penalty factors, limits and offsets."""

from parity.candidates.adapters.base import Adapter, Limit
from parity.candidates.adapters.mapping import Mapped, Path, Solve, Textbook
from parity.candidates.adapters.settings import Given


def solver(given: Given) -> Solve:
    if given.several_outputs or given.loss in ("probit", "cox"):
        raise NotImplementedError(f"it has no {given.loss} regression")
    return regressor


def regressor(given: Given, problem: Textbook) -> Path:
    from glum import GeneralizedLinearRegressor, NegativeBinomialDistribution

    # glum's alpha is glmnet's lambda, and its l1_ratio is glmnet's alpha.
    model = GeneralizedLinearRegressor(l1_ratio=problem.mixing, fit_intercept=given.intercept)
    if given.loss in ("gaussian", "binomial", "poisson"):
        model.set_params(family=given.loss)
    elif given.loss == "Gamma":
        model.set_params(family="gamma", link="log")
    elif given.loss == "cloglog":
        model.set_params(family="binomial", link="cloglog")
    elif given.theta is not None:
        model.set_params(family=NegativeBinomialDistribution(theta=1 / given.theta))  # R's inverse
    if given.needs_factors:
        model.set_params(P1=problem.v, P2=problem.v)
    if given.limited:
        model.set_params(lower_bounds=problem.lower, upper_bounds=problem.upper, solver="irls-cd")
    model.set_params(gradient_tol=1e-12, step_size_tol=1e-11, max_inner_iter=1_000_000)
    offset = given.offset if given.needs_offset else None
    b0, b = [], []
    for strength in problem.strengths:
        model.set_params(alpha=strength)
        model.fit(problem.z, problem.y, sample_weight=problem.w, offset=offset)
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
ADAPTER = Adapter("glum", "3.1", Mapped(solver), KNOWN)
