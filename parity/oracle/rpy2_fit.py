"""R glmnet as a candidate function. It runs in a worker, under the R environment's Python."""

from functools import partial
from typing import Any

import numpy as np

from parity.oracle.rpy2_values import call_r, to_dict, to_numpy

_R_NAMES = {"lambdas": "lambda"}
_OTHER_FAMILIES = ("standardize_response", "type_multinomial", "cox_ties", "relax", "strata")
_PMAX_EXCEEDED = -10000  # jerr below this is the truncation that the caller asked for


class GlmnetFit:
    """A glmnet fit in the shapes of the calling convention."""

    def __init__(self, x: Any, y: Any, *, tight: bool, **options: Any) -> None:
        self._p = x.shape[1]
        self.notes: list[str] = []
        if self._p == 1:
            x, options = _pad(x), _pad_options(options)
            self.notes.append("glmnet needs two columns, so a column of zeros was appended")
        outcome = to_dict(call_r("fit_glmnet", x, y, _r_arguments(options), tight))
        if "error" in outcome:
            self.failure: str | None = f"it stopped with: {outcome['error'][0]}"
            self.intercepts = self.coefs = self.lambdas = np.empty(0)
            return
        self._fit = outcome["fit"]
        self.notes += outcome["notes"]
        self.notes += [f"warning: {text}" for text in outcome["warnings"]]
        jerr = int(outcome["jerr"][0])
        self.failure = f"jerr = {jerr}" if jerr and jerr > _PMAX_EXCEEDED else None
        self.lambdas, self.intercepts, self.dev_ratio, self.df = (
            to_numpy(outcome[name]) for name in ("lambdas", "intercepts", "dev_ratio", "df")
        )
        self.coefs = to_numpy(outcome["coefs"])[:, : self._p]

    def interpolate(self, s: Any) -> Any:
        return to_numpy(call_r("coef_at", self._fit, s))[:, : self._p + 1]

    def predict(self, x: Any, s: Any, type: str, offset: Any = None) -> Any:
        x = _pad(x) if self._p == 1 else x
        return to_numpy(call_r("predict_at", self._fit, x, s, type, offset))


def _r_arguments(options: dict[str, Any]) -> dict[str, Any]:
    given = options | {"exclude": np.add(options["exclude"], 1) if options["exclude"] else None}
    return {
        _R_NAMES.get(name, name.replace("_", ".")): value
        for name, value in given.items()
        if value is not None and name not in _OTHER_FAMILIES
    }


def _pad(x: Any) -> Any:
    return np.column_stack([x.toarray() if hasattr(x, "tocsc") else x, np.zeros(x.shape[0])])


def _pad_options(options: dict[str, Any]) -> dict[str, Any]:
    """A lone penalty factor always rescales to 1. The zero column takes its neighbour's limits."""
    limits = {name: np.repeat(options[name], 2) for name in ("lower_limits", "upper_limits")}
    return options | limits | {"penalty_factor": np.ones(2)}


def _versions() -> dict[str, str]:
    return to_dict(call_r("versions"))


def _candidate(tight: bool) -> Any:
    function: Any = partial(GlmnetFit, tight=tight)
    function.versions = _versions
    return function


tight = _candidate(tight=True)
default = _candidate(tight=False)
