"""What to give the candidate's own package, so that it returns glmnet's numbers."""

from collections.abc import Sequence

from parity.compare.causes.candidate_fit import CandidateFit
from parity.compare.causes.catalogue import MULTIPLIERS
from parity.compare.causes.conventions import Convention
from parity.compare.causes.interface import Hypothesis

_SCALED = (
    "divide each column by its standard deviation (divisor n), fit {}, and divide each slope by "
    "that same standard deviation"
)


def setting(fit: CandidateFit, h: Hypothesis, followed: Sequence[Convention]) -> str:
    """One step that mends every form at once. Empty where there is none, or several lambdas."""
    options = fit.problem.options
    constants = {m.constant: h.values[m.form.key] for m in MULTIPLIERS if m.form.key in h.values}
    if len(fit.answer) > 1 or not fit.has_lambdas or "alpha" in constants:
        return ""
    convention = next((one for one in followed if one.call), None)
    scales_itself = not convention or convention.standardises
    c = constants.get("c", 1.0) if scales_itself else 1.0
    m, r, lam = constants.get("m", 1.0), constants.get("r", 1.0), float(fit.answer.lambdas[0])
    if not m * r * c * lam:
        return ""
    if any(key.endswith("/inverse") for key in h.values):
        m = 1 / fit.problem.family.total_weight
    l1, l2 = lam * options.alpha / (m * c), lam * (1 - options.alpha) / (m * r * c * c)
    numbers = {"lam": l1 + l2, "mix": l1 / (l1 + l2), "inverse": 1 / (l1 + l2), "l1": l1, "l2": l2}
    fields = {name: f"{value:.10g}" for name, value in numbers.items()}
    if convention and (options.standardize or not scales_itself):
        call = convention.call.format_map(fields)
        return _SCALED.format(call) if options.standardize and not scales_itself else f"fit {call}"
    if constants and len(constants) == len(h.forms) - h.is_loose:
        mix = f" and alpha {fields['mix']}" * (0 < options.alpha < 1)
        return f"give your own solver lambda {fields['lam']}{mix}"
    return ""
