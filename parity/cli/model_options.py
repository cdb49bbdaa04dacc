"""The options that say how to open a saved model."""

from typing import Annotated, Literal

from typer import Option

from parity.errors import InputError

CvLambda = Annotated[
    Literal["1se", "min"] | None, Option(help="The lambda of a cv.glmnet. Default: 1se, as in R.")
]
Python = Annotated[
    str | None, Option(metavar="PATH", help="The interpreter that loads a .pkl or .joblib model.")
]


def one_lambda(lambdas: list[float] | None, cv_lambda: str | None) -> float | str:
    if len(lambdas or ()) + (cv_lambda is not None) > 1:
        raise InputError("a model has one lambda, so give --lambda or --cv-lambda once")
    return lambdas[0] if lambdas else cv_lambda or "1se"
