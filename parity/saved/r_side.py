"""A saved R model, inside a worker under the R environment's Python."""

from functools import cache
from typing import Any

import numpy as np

from parity.files import R_SCRIPTS
from parity.oracle.rpy2_values import start_r, to_r


@cache
def _scope() -> Any:
    rinterface, oracle = start_r()
    scope = rinterface.baseenv["new.env"](parent=oracle)
    rinterface.baseenv["sys.source"](str(R_SCRIPTS / "saved_model.R"), envir=scope)
    return scope


def answer(request: dict[str, Any]) -> dict[str, Any]:
    """Call a function of r_scripts/saved_model.R."""
    function, arguments = _scope()[request["function"]], map(_to_r, request["arguments"])
    reply = dict(_from_r(_scope()["guarded"](function, *arguments)))
    return {"error": reply["error"][0]} if "error" in reply else reply


def _to_r(value: Any) -> Any:
    rinterface, _ = start_r()
    if not isinstance(value, list):
        return to_r(value)
    if all(isinstance(item, str) for item in value):
        return rinterface.StrSexpVector(value)
    return rinterface.ListSexpVector(list(map(_to_r, value)))


def _from_r(value: Any) -> Any:
    """A list becomes a dict without its NULLs, text and logicals lists, and numbers an array."""
    rinterface, _ = start_r()
    if isinstance(value, rinterface.ListSexpVector):
        pairs = zip(value.names, value, strict=True) if len(value) else ()
        return {name: _from_r(item) for name, item in pairs if item is not rinterface.NULL}
    if isinstance(value, (rinterface.StrSexpVector, rinterface.BoolSexpVector)):
        return list(value)
    return np.array(value.memoryview(), dtype=np.float64)


vars(answer).update(takes_requests=True, versions=lambda: _scope() and {})
