"""One form in words, from the explanations that were chosen for its cases."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from math import isclose
from statistics import median

from parity.compare.causes.catalogue import FORMS, MINOR
from parity.compare.causes.choice import Choice, cause_of
from parity.compare.causes.explanation import Explanation
from parity.compare.causes.interface import Form
from parity.compare.causes.looseness import SIGNS
from parity.compare.result import NO_INTERCEPT, CaseResult, Worst
from parity.model.problem import INTERCEPT

_MOST_PACKAGES = 3


def numbers(key: str, found: Explanation, case: CaseResult) -> dict[str, str]:
    """The fields that a form's words may hold. They are the user's own numbers."""
    at, value = _lambda_of(case), found.values.get(key, 1.0)
    fields = {
        "lam": f"{at:.7g}",
        "value": f"{value:.6g}",
        "times": f"{at * value:.6g}",
        "n": f"{case.shape[0]:,}",
        "alpha": f"{float(case.settings['alpha']):g}",
        "detail": found.details.get(key, found.detail),
    }
    return defaultdict(str, fields)


def _lambda_of(case: CaseResult) -> float:
    at = case.worst.at if case.worst else None
    return next(iter(case.lambdas), 0.0) if at is None else at


def _whole_multiplier(found: Explanation) -> float | None:
    """What all the forms together multiply lambda by, if they leave alpha as it is."""
    if not (strengths := found.strengths):
        return None
    whole = strengths.l1 + strengths.l2
    return whole if isclose(strengths.l1, whole * strengths.constants.alpha) else None


def title(key: str, found: Explanation, case: CaseResult) -> str:
    """A sentence. One that has no numbers of its own points at the term that differs most."""
    form = FORMS[key]
    text = form.text.format_map(numbers(key, found, case)).rstrip(":, ")
    whole = _whole_multiplier(found) if "{times}" in form.text else None
    if whole and not isclose(whole, found.values.get(key, whole), rel_tol=1e-6):
        text += f"; with your other scales, it comes to {_lambda_of(case) * whole:.6g}"
    if "{" not in form.text and (worst := _telling(form, case)):
        at = f"at lambda {worst.at:.6g} " if worst.at is not None and len(case.lambdas) > 1 else ""
        text += (
            f": {at}your {worst.term} is {worst.candidate:.7g}, and glmnet's is {worst.glmnet:.7g}"
        )
    return f"{text}."


def _telling(form: Form, case: CaseResult) -> Worst | None:
    """The term that shows the cause: the intercept for a fault in it, and otherwise a slope."""
    if form.observed or (form.at_intercept and NO_INTERCEPT in case.notes):
        return case.worst if form.observed else None
    found = []
    for path in case.paths:
        if path.term.startswith(INTERCEPT) == form.at_intercept:
            points = zip(case.lambdas, path.candidate, path.glmnet, strict=True)
            sizes = path.diffs if path.diffs and not form.at_intercept else None
            for i, (at, ours, theirs) in enumerate(points):
                size = sizes[i] if sizes else abs(ours - theirs)
                found += [(size, Worst(path.term, at, ours, theirs))] * (ours != theirs)
    return max(found, key=lambda pair: pair[0])[1] if found else None


def fix(key: str, found: Explanation, case: CaseResult) -> str:
    return FORMS[key].fix.format_map(numbers(key, found, case))


def objective(key: str, found: Explanation) -> str:
    """What the candidate minimises, where that was read off its coefficients."""
    if not (strengths := found.strengths) or key not in found.values:
        return ""
    k = strengths.constants
    if (strengths.l1, strengths.l2) == (k.alpha, 1 - k.alpha):
        return ""
    return (
        f"loss + λ·Σ vⱼ({strengths.l1:.6g}·sⱼ|βⱼ| + {strengths.l2:.6g}·sⱼ²βⱼ²/"
        f"{'(2·s_y)' if k.s_y else '2'}), where glmnet has {k.alpha:g} and {1 - k.alpha:g}. "
        "The loss is half the mean deviance; βⱼ is column j's slope, sⱼ its scale and vⱼ its "
        "penalty factor" + (f"; s_y = {k.s_y:.6g} is the scale of y" if k.s_y else "")
    )


def convention(found: Explanation) -> str:
    if not found.packages:
        return ""
    first, *others = found.packages[:_MOST_PACKAGES]
    whose = f"{first}'s conventions" if first.isalnum() else f"the conventions of {first}"
    return f"these are {whose}" + f", and also those of {' and '.join(others)}" * bool(others)


def evidence(key: str, choices: Sequence[Choice]) -> str:
    found = [choice.best for choice in choices if choice.best]
    if FORMS[key].observed:
        return ""
    if cause_of(key) in MINOR:
        signs = Counter(e.loose for e in found if e.loose and e.loose != "small")
        sign = SIGNS[max(sorted(signs), key=signs.__getitem__, default="small")]
        if not signs and not any(e.kkt for e in found):
            return "the difference is of the size that glmnet's default convergence leaves"
        far, kkt = max(e.remaining for e in found), max(e.kkt for e in found)
        return (
            f"up to {far:.1e} from the optimum, with a KKT residual of {kkt:.1e}; {sign}"
            if kkt
            else sign
        )
    loose = [e for e in found if e.kkt > 0 and e.remaining > 1e-6]
    exact = [e.remaining for e in found if e not in loose]
    how = "working it out in this way" if key in found[0].details else "a refit with this change"
    text = f"{how} reproduces your numbers"
    if exact:
        text += f" to {max(exact):.1e}" if max(exact) > 1e-12 else " to the last digit"
    if loose:
        where = f", and in {len(loose):,} of the cases" if exact else ""
        residual = median(e.kkt for e in loose)
        text += f"{where} but for a KKT residual of {residual:.1e}, as a loose solver leaves"
    if others := _alike(key, choices):
        text += f"; these data cannot tell it from {' or '.join(others)}, but more settings may"
    return text


def doubt(choice: Choice) -> str:
    """Why the best explanation is not confirmed, and what would settle it."""
    assert choice.best
    best = choice.best
    rivals = {
        " with ".join(sorted({cause_of(key) for key in one.forms})) or "no known cause"
        for one in choice.rivals
        if not {cause_of(key) for key in one.forms} >= set(choice.probable)
    }
    if best.doubtful:
        return (
            "not confirmed, since your lambda may only be rounded. To settle it, give more of its "
            "digits"
        )
    if best.loose == "small" and len(best.forms) == 1:
        why = "the KKT residual is small, but shows no sign of an unfinished solver"
    elif not best.reproduces:
        why = f"its refit is still a scaled difference of {best.remaining:.1e} from yours"
    elif rivals:
        why = f"{' or '.join(sorted(rivals)[:3])} fits your numbers about as well"
    else:
        why = "too few of your digits bear on it"
    more = "fit again at a tight tolerance" if best.kkt > 0 else "give more digits"
    return f"not confirmed, since {why}. To settle it, {more}, or add the fit at a second lambda"


def _alike(key: str, choices: Sequence[Choice]) -> list[str]:
    """The causes that could take this one's place in every case, with no more forms in all."""
    each = [
        {
            cause_of(other)
            for one in choice.aliases
            if cause_of(key) not in map(cause_of, one.forms) and len(one.forms) <= len(best.forms)
            for other in one.forms
        }
        - set(choice.causes)
        for choice in choices
        if (best := choice.best)
    ]
    return sorted(set.intersection(*each)) if each else []
