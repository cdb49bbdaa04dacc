"""glmstar: a port of glmnet, which needs no mapping. It imports as `glmnet`."""

from typing import Any

import numpy as np

from parity.candidates.adapters.base import Adapter, Limit
from parity.model.arrays import Array, Matrix
from parity.model.spelling import FamilySpec, parse_family

_ESTIMATORS = {
    "gaussian": "GaussNet",
    "binomial": "LogNet",
    "poisson": "FishNet",
    "multinomial": "MultiClassNet",
    "mgaussian": "MultiGaussNet",
    "cox": "CoxNet",
}
_SAME_NAMES = (
    *("alpha", "nlambda", "lambda_min_ratio", "standardize", "relax"),
    *("penalty_factor", "lower_limits", "upper_limits", "exclude"),
)


def fit(x: Matrix, y: Array, **options: Any) -> dict[str, Any]:
    spec = parse_family(options["family"])
    if spec.name == "quasipoisson" and options["lambdas"] is None:
        raise NotImplementedError("it has only the Poisson, whose path stops by another rule")
    if y.ndim > 1 and spec.name not in ("mgaussian", "cox"):
        raise NotImplementedError("it takes class labels, not columns of counts")
    model = _object_estimator(spec) if spec.link else _estimator(spec.name, y, options)
    model.set_params(**{name: options[name] for name in _SAME_NAMES})
    intercept = options["intercept"] and spec.name != "cox"
    model.set_params(lambda_values=options["lambdas"], fit_intercept=intercept)
    table, roles = _response_table(y, options)
    model.set_params(**roles).fit(x, table)

    def interpolate(s: Array, gamma: float = 1.0) -> Array:
        coefs, intercepts = model.interpolate_coefs(s, gamma=gamma)
        return np.concatenate([intercepts[:, None], coefs], axis=1)

    return {
        "lambdas": model.lambda_values_,
        "intercepts": model.intercepts_,
        "coefs": model.coefs_,
        "interpolate": interpolate,
    }


def _estimator(family: str, y: Array, options: dict[str, Any]) -> Any:
    import glmnet
    from glmnet.cox import CoxFamily
    from glmnet.paths.fastnet import FastNetControl

    # At a tighter threshold than these, rounding can keep it from ever stopping.
    thresh = 1e-24 if family in ("gaussian", "mgaussian") else 1e-20
    lambdas = options["lambdas"]
    if family == "cox" and (options["relax"] or (lambdas is not None and lambdas[-1] == 0)):
        thresh = 1e-16
    control = FastNetControl(thresh=thresh, maxit=10_000_000)
    model = getattr(glmnet, _ESTIMATORS[family])(control=control)
    model.set_params(df_max=options["dfmax"], pmax=options["pmax"])
    if family == "multinomial":
        model.set_params(grouped=options["type_multinomial"] == "grouped")
    elif family == "mgaussian":
        model.set_params(standardize_response=options["standardize_response"])
    elif family == "cox":
        start, stop, status = [None, *_names("y", y)][-3:]
        strata = None if options["strata"] is None else "strata"
        model.set_params(family=CoxFamily(options["cox_ties"], stop, status, start, strata))
    return model


def _object_estimator(spec: FamilySpec) -> Any:
    from glmnet import GLMNet
    from glmnet.glmnet import GLMNetControl
    from statsmodels.genmod import families
    from statsmodels.genmod.families import links

    link = {
        "identity": links.Identity,
        "log": links.Log,
        "logit": links.Logit,
        "probit": links.Probit,
        "cloglog": links.CLogLog,
    }[str(spec.link)]()
    if spec.theta is None:
        family = getattr(families, spec.name.removeprefix("quasi").capitalize())(link)
    else:
        family = families.NegativeBinomial(link, alpha=1 / spec.theta)
    control = GLMNetControl(thresh=1e-24, maxit=10_000_000, epsnr=1e-15, mxitnr=200)
    return GLMNet(family=family, control=control)


def _response_table(y: Array, options: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
    """Weights and offsets travel as columns beside y: `fit` ignores its sample_weight."""
    import pandas as pd

    given = {"y": y} | {name: options[name] for name in ("weights", "offset", "strata")}
    table, ids = pd.DataFrame(), {}
    for role, values in given.items():
        if values is not None:
            names = _names(role, values)
            table[names] = np.reshape(values, (len(y), -1))
            ids[role] = names if values.ndim > 1 else role
    roles = {"weight_id": ids.get("weights"), "offset_id": ids.get("offset")}
    return table, roles if options["family"] == "cox" else {**roles, "response_id": ids["y"]}


def _names(role: str, values: Array) -> list[str]:
    return [f"{role}{k}" for k in range(values.shape[1])] if values.ndim > 1 else [role]


KNOWN = (
    Limit(
        "options/constant and family:gaussian-object and standardize:true",
        "GLMNet standardizes a constant column to NaN, and raises",
        "Input X contains NaN",
    ),
    Limit(
        "options/constant and family:gaussian-object and standardize:false",
        "GLMNet treats a constant column as a predictor, where glmnet leaves it out",
        1.0,
    ),
    Limit(
        "multinomial/mixed-classes and penalty_factor:x3_0 and lower_limits:0 and not grouped",
        "like glmnet, it cannot fit an unpenalised multinomial column with a limit",
        "lambdas has shape (0,)",
    ),
    Limit(
        "family-objects/mixed-amounts and intercept:false and lower_limits:-0.1",
        "GLMNet stops short of the gamma optimum where a limit binds",
        2e-3,
    ),
)
ADAPTER = Adapter("glmstar", "0.6", fit, KNOWN)
