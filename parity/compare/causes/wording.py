"""A cause in words, from the accounts that were chosen for its cases."""

from collections import Counter
from collections.abc import Sequence
from statistics import median

from parity.compare.causes import convergence
from parity.compare.causes.catalogue import FORMS
from parity.compare.causes.choice import Choice, Option

_MOST_FORMS = 3


def _keys(cause: str, options: Sequence[Option]) -> list[str]:
    """The cause's forms, commonest first."""
    counts = Counter(key for o in options for key in o.forms if FORMS[key].cause == cause)
    return sorted(counts, key=lambda key: (-counts[key], key))[:_MOST_FORMS]


def title(cause: str, options: Sequence[Option], example: Option) -> str:
    clauses = [_clause(key, options, example) for key in _keys(cause, options)]
    detail = example.explanation.detail if cause == "lambda-lookup" else ""
    return "; ".join(clauses) + (f": {detail}" if detail else "")


def _clause(key: str, options: Sequence[Option], example: Option) -> str:
    text = FORMS[key].text
    if "{}" in text:
        firm = [o for o in options if key in o.forms and o.confirmed]
        exact = [o for o in firm if not o.explanation.loose] or firm
        values = sorted(o.value(key) or 0.0 for o in exact) or [float("nan")]
        same = values[-1] - values[0] <= 0.01 * abs(values[-1] - 1)
        middle = values[len(values) // 2]
        return text.format(f"{middle:.6g}" if same else f"{values[0]:.6g} to {values[-1]:.6g}")
    if (value := example.value(key)) is not None and not key.endswith(("/2", "/0")):
        return f"{text} ({value:.6g}{' in the smallest case' if len(options) > 1 else ''})"
    return text


def fix(cause: str, options: Sequence[Option]) -> str:
    fixes = (FORMS[key].fix.format("that number") for key in _keys(cause, options))
    return "; ".join(dict.fromkeys(fixes))


def objective(option: Option) -> str:
    """What the candidate minimises, where that was read off its coefficients."""
    found, reading = option.explanation, option.reading
    if not found.strengths or not reading:
        return "glmnet's" if option.causes == ("convergence",) else ""
    alpha, changes = found.strengths.constants.alpha, [FORMS[key].text for key in found.forms]
    return (
        f"at alpha {alpha:g}, "
        f"loss + λ·Σ vⱼ({reading.l1:.6g}·sⱼ|βⱼ| + {reading.l2:.6g}·sⱼ²βⱼ²/(2·s_y)), "
        f"where glmnet's two factors are {alpha:g} and {1 - alpha:g}"
        + "".join(f"; {change}" for change in changes)
    ).replace("(2·s_y)", "(2·s_y)" if found.strengths.constants.s_y else "2")


def evidence(cause: str, choices: Sequence[Choice]) -> str:
    found = [choice.chosen.explanation for choice in choices if choice.chosen]
    if cause == "convergence":
        signs = Counter(e.loose for e in found if e.loose and e.loose != "small")
        sign = convergence.SIGNS[max(sorted(signs), key=signs.__getitem__, default="small")]
        far, kkt = max(e.remaining for e in found), max(e.kkt for e in found)
        residual = f", with a KKT residual of {kkt:.1e}" if kkt else ""
        return f"up to {far:.1e} from the optimum{residual}; {sign}"
    exact, loose = ([e.remaining for e in found if bool(e.loose) == kind] for kind in (False, True))
    text = "a refit with this change reproduces the candidate"
    text += f" to {max(exact):.1e}" + " or better" * (len(exact) > 1) if exact else ""
    if loose:
        where = f", and in {len(loose):,} of the cases" if exact else ""
        text += f"{where} apart from loose convergence, typically {median(loose):.1e}"
    if rivals := _rivals(cause, choices):
        text += f"; these data cannot tell it from {' or '.join(rivals)}, but more settings may"
    return text


def _rivals(cause: str, choices: Sequence[Choice]) -> list[str]:
    """The causes that could take this one's place in every case, with no more causes in all."""
    each = [
        {
            other
            for option in choice.options
            if cause not in option.causes and len(option.causes) <= len(choice.causes)
            for other in option.causes
            if other not in choice.causes
        }
        for choice in choices
        if choice.options
    ]
    return sorted(set.intersection(*each)) if each else []


def trust(cause: str) -> str:
    if cause == "convergence":
        return "glmnet at tight convergence: the candidate is on its way to the optimum, not at it"
    if cause in ("coefficient-scale", "column-order"):
        return "glmnet: the candidate's fit is sound, but what it returns is not that fit"
    return "glmnet, for glmnet's objective: the candidate answers a different question"
