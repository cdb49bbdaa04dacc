"""glmnet-rs: a port of glmnet, which needs no mapping."""

from typing import Any

import numpy as np

from parity.candidates.adapters.base import Adapter, Limit
from parity.model.arrays import Array, Matrix, is_sparse

_SAME_NAMES = (
    *("family", "alpha", "nlambda", "lambda_min_ratio", "standardize", "intercept", "weights"),
    *("dfmax", "pmax", "penalty_factor", "lower_limits", "upper_limits", "exclude"),
)


def fit(x: Matrix, y: Array, **options: Any) -> dict[str, Any]:
    from glmnetrs import glmnet

    path = glmnet(x, y, **_arguments(x, y, options))
    return {
        "lambdas": path.lambda_,
        "intercepts": path.a0,
        "coefs": path.beta.T,
        "dev_ratio": path.dev_ratio,
        "df": path.df,
        "interpolate": lambda s: path.coef(s).T,
        "predict": path.predict,
    }


def cv(x: Matrix, y: Array, **options: Any) -> dict[str, Any]:
    from glmnetrs import cv_glmnet

    if options["alignment"] != "lambda" or not options["grouped"]:
        raise NotImplementedError("cv_glmnet has no alignment or grouped")
    folds = {"foldid": options["foldid"] - 1, "type_measure": options["type_measure"]}
    scores = cv_glmnet(x, y, **folds, **_arguments(x, y, options))
    return {**vars(scores), "lambdas": scores.lambda_}


def _arguments(x: Matrix, y: Array, options: dict[str, Any]) -> dict[str, Any]:
    family = options["family"]
    if family not in ("gaussian", "binomial", "poisson"):
        raise NotImplementedError(f"it has no family {family}")
    if family != "gaussian" and is_sparse(x):
        raise NotImplementedError("only its Gaussian family takes a sparse matrix")
    if options["offset"] is not None or options["relax"] or np.ndim(y) > 1:
        raise NotImplementedError("it has no offset, relax or two-column response")
    same = {name: options[name] for name in _SAME_NAMES}
    return {**same, "lambda_": options["lambdas"], "thresh": 1e-24, "maxit": 10_000_000}


KNOWN = (
    Limit(
        "options/mixed and penalty_factor:x2_10_x5_inf",
        "an infinite penalty factor spoils the other factors, where glmnet excludes the column",
        1.0,
    ),
    Limit(
        "cv/mtcars and folds:16",
        "with under three rows in a fold, it does not score each row as a fold",
        0.05,
    ),
)
fit.cv = cv  # type: ignore[attr-defined]
ADAPTER = Adapter("glmnet-rs", "0.1", fit, KNOWN)
