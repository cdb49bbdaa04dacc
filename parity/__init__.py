"""Does this implementation give the same coefficients as R's glmnet, and if not, why?"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from parity.candidates.adapters.mapping import textbook as textbook
    from parity.errors import InputError as InputError
    from parity.errors import OracleUnavailable as OracleUnavailable
    from parity.errors import SolverError as SolverError
    from parity.model.path import CoefPath as CoefPath
    from parity.report.model import Report as Report
    from parity.workflows.check import check as check
    from parity.workflows.cv import cv as cv
    from parity.workflows.diff import diff as diff
    from parity.workflows.explain import explain as explain
    from parity.workflows.fit import fit as fit
    from parity.workflows.hunt.run import hunt as hunt
    from parity.workflows.translate import translate as translate

# Each name loads on first use, so that `import parity` costs nothing and works in a candidate's
# interpreter, where only NumPy is installed.
_HOMES = {
    "CoefPath": "parity.model.path",
    "InputError": "parity.errors",
    "OracleUnavailable": "parity.errors",
    "SolverError": "parity.errors",
    "Report": "parity.report.model",
    "check": "parity.workflows.check",
    "cv": "parity.workflows.cv",
    "diff": "parity.workflows.diff",
    "explain": "parity.workflows.explain",
    "fit": "parity.workflows.fit",
    "hunt": "parity.workflows.hunt.run",
    "textbook": "parity.candidates.adapters.mapping",
    "translate": "parity.workflows.translate",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'parity' has no attribute {name!r}")
    globals()[name] = getattr(import_module(_HOMES[name]), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
