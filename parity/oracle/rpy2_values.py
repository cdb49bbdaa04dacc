"""Values between NumPy and R, through rpy2's low-level interface, which is the quickest."""

from functools import cache
from typing import Any

import numpy as np

from parity.files import R_SCRIPTS


@cache
def start_r() -> tuple[Any, Any]:
    """Start R, and load the R side into an environment of its own."""
    from rpy2 import rinterface

    rinterface.initr()
    scope = rinterface.baseenv["new.env"](parent=rinterface.globalenv)
    rinterface.baseenv["sys.source"](str(R_SCRIPTS / "fit.R"), envir=scope)
    return rinterface, scope


def call_r(name: str, *arguments: Any) -> Any:
    """Call a function of r_scripts/fit.R."""
    return start_r()[1][name](*map(to_r, arguments))


def to_r(value: Any) -> Any:
    rinterface, _ = start_r()
    if value is None:
        return rinterface.NULL
    if isinstance(value, rinterface.Sexp):
        return value
    if isinstance(value, bool):
        return rinterface.BoolSexpVector([value])
    if isinstance(value, str):
        return rinterface.StrSexpVector([value])
    if isinstance(value, dict):
        return rinterface.baseenv["list"](**{name: to_r(item) for name, item in value.items()})
    if hasattr(value, "tocsc"):
        return call_r("sparse_matrix", value.data, value.indices, value.indptr, value.shape)
    array = np.asarray(value, dtype=np.float64)
    vector = rinterface.FloatSexpVector.from_memoryview(array.flatten(order="F").data)
    if array.ndim > 1:
        vector.do_slot_assign("dim", rinterface.IntSexpVector(array.shape))
    return vector


def to_numpy(vector: Any) -> Any:
    """A numeric R vector, matrix or array."""
    return np.array(vector.memoryview(), dtype=np.float64)


def to_dict(named: Any) -> dict[str, Any]:
    return dict(zip(named.names, named, strict=True))
