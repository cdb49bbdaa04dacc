"""What a case asks of a fit beyond its coefficients."""

from dataclasses import dataclass, fields
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from parity.model.arrays import Array

Check = Literal["defaults", "repeat", "c-order", "fortran-order"]


@dataclass(frozen=True, eq=False)
class CvOptions:
    """cv.glmnet's own arguments, as `parity.cv` names them."""

    foldid: NDArray[np.int64]  # (n,), from 1
    type_measure: str = "default"
    alignment: str = "lambda"
    grouped: bool = True

    def changed(self) -> dict[str, Any]:
        """The arguments that are not at their default."""
        defaults = {field.name: field.default for field in fields(self)}
        given = vars(self).items()
        return {k: v for k, v in given if isinstance(v, np.ndarray) or v != defaults[k]}


@dataclass(frozen=True, eq=False)
class Queries:
    #: Lambdas at which to compare R's coef(fit, s=), between and beyond the grid.
    s: Array | None = None
    #: Prediction types to compare, out of "link", "response" and "class".
    predict: tuple[str, ...] = ()
    #: Cross-validate instead of fitting once.
    cv: CvOptions | None = None
    #: A part of the contract to hold the candidate to as well.
    check: Check | None = None
    #: A way to spoil the input, so that it must be refused.
    invalid: str | None = None
    #: Options to leave out of the call, wherever the candidate has a default for them.
    omit: tuple[str, ...] = ()
