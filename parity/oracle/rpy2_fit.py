"""R glmnet as a candidate function. It runs in a worker, under the R environment's Python."""

from functools import cache
from typing import Any

import numpy as np

from parity.model.spelling import parse_family
from parity.oracle.reformulations import Call, restated, two_columns, with_zero_column
from parity.oracle.rpy2_values import call_r, to_dict, to_numpy

OUT_OF_PASSES = "a fit ran out of passes"
STOPPED = "it stopped with: "
UNSETTLED = "algorithm did not converge"
_PMAX_EXCEEDED = -10000  # jerr below this is the truncation that the caller asked for
#: The fields of a `Convergence`, or None for glmnet's defaults.
Control = dict[str, float] | None


class GlmnetFit:
    """A glmnet fit in the shapes of the calling convention."""

    def __init__(self, x: Any, y: Any, *, control: Control, **options: Any) -> None:
        call = _prepared(x, y, options, control)
        self._p, self._absorbed, self._is_cox = x.shape[1], call.absorbed, _is_cox(call)
        outcome, self.notes, self.failure = _run("fit_glmnet", call, control)
        if "error" in outcome:
            self.intercepts = self.coefs = self.lambdas = np.empty(0)
            return
        self._fit = outcome["fit"]
        if _PMAX_EXCEEDED < (jerr := int(outcome["jerr"][0])) != 0:
            self.failure = self.failure or f"jerr = {jerr}"
        self.lambdas, self.dev_ratio, self.df = (
            to_numpy(outcome[name]) for name in ("lambdas", "dev_ratio", "df")
        )
        self.coefs = to_numpy(outcome["coefs"])[:, : self._p]
        if self.failure and np.isinf(self.lambdas[0]):  # a placeholder, whose shapes are arbitrary
            self.intercepts = self.coefs = self.lambdas = np.empty(0)
            return
        shape = (len(self.lambdas), *self.coefs.shape[2:])
        self.intercepts = to_numpy(outcome["intercepts"]).reshape(shape) - self._absorbed

    def interpolate(self, s: Any, gamma: float = 1.0) -> Any:
        table = to_numpy(call_r("coef_at", self._fit, s, gamma))
        if self._is_cox:
            table = np.insert(table, 0, 0.0, axis=1)
        table[:, 0] -= self._absorbed
        return table[:, : self._p + 1]

    def predict(self, x: Any, s: Any, type: str, offset: Any = None) -> Any:
        x = with_zero_column(x) if self._p == 1 else x
        offset = None if offset is None else offset - self._absorbed
        return to_numpy(call_r("predict_at", self._fit, x, s, type, offset))


def _cv(x: Any, y: Any, *, control: Control, **options: Any) -> dict[str, Any]:
    outcome, notes, failure = _run("cv_glmnet", _prepared(x, y, options, control), control)
    found: dict[str, Any] = {"notes": notes, "failure": failure}
    if "relaxed" in outcome:
        found["relaxed"] = _scores(outcome["relaxed"])
    return found if "error" in outcome else found | _scores(outcome["scores"])


def _scores(named: Any) -> dict[str, Any]:
    scores = {name.replace(".", "_"): to_numpy(value) for name, value in to_dict(named).items()}
    return {name: v[0] if name.endswith(("_min", "_1se")) else v for name, v in scores.items()}


def _prepared(x: Any, y: Any, options: dict[str, Any], control: Control) -> Call:
    call = Call(x, y, options, _versions()["glmnet"])
    return restated(call) if control else two_columns(call) or call


def _run(
    function: str, call: Call, control: Control
) -> tuple[dict[str, Any], list[str], str | None]:
    """R's result, its notes and warnings, and the failure that it reported, if any."""
    arguments = _r_arguments(call)
    y = call_r("as_response", call.y, arguments["family"], call.options["strata"])
    outcome = to_dict(call_r(function, call.x, y, arguments, control))
    notes = [*call.notes, *outcome.get("notes", ())]
    # A fixed number of rounds always runs out, and glmnet always says so.
    expected = (UNSETTLED, "epsnr") if control and not control["epsnr"] else ()
    notes += [f"warning: {w}" for w in outcome["warnings"] if not any(e in w for e in expected)]
    if "error" in outcome:
        return outcome, notes, f"{STOPPED}{outcome['error'][0]}"
    return outcome, notes, OUT_OF_PASSES if outcome["out_of_passes"][0] else None


def _r_arguments(call: Call) -> dict[str, Any]:
    given = dict(call.options)
    spec = parse_family(given["family"])
    given["family"] = call_r("as_family", spec.name, spec.link, spec.theta)
    given["lambda"] = given.pop("lambdas")
    given["exclude"] = np.add(given["exclude"], 1) if given["exclude"] else None
    del given["strata"]  # they travel with y
    if _is_cox(call):
        del given["intercept"]  # glmnet warns if it is given at all
    if call.version < "5" and given.pop("cox_ties") == "efron":
        raise NotImplementedError(f"glmnet {call.version} has only Breslow's ties")
    return {name.replace("_", "."): value for name, value in given.items() if value is not None}


def _is_cox(call: Call) -> bool:
    return bool(call.options["family"] == "cox")


@cache
def _versions() -> dict[str, str]:
    return to_dict(call_r("versions"))


def fit(x: Any, y: Any, **options: Any) -> GlmnetFit:
    return GlmnetFit(x, y, **options)


vars(fit).update(cv=_cv, versions=_versions)
