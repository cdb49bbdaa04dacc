"""ignored-option: the fit is glmnet's for another value of an option."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from parity.compare.causes.candidate_fit import CandidateFit
from parity.compare.causes.interface import (
    COMMON,
    RARE,
    Cause,
    Change,
    Form,
    Hypothesis,
    Recast,
    Recomputed,
)
from parity.compare.causes.refit import always, refit
from parity.compare.comparison import Comparison
from parity.model.problem import Problem

_FIX = "apply it, or raise NotImplementedError so that such cases count as unsupported"


def _form(name: str, text: str, cost: float = COMMON, fix: str = _FIX) -> Form:
    return Form(f"ignored-option/{name}", f"Your fit {text}", fix, cost)


OFFSET = _form("offset", "ignores the offset")
BROADCAST = _form(
    "offset-broadcast",
    "takes the offset off the first value of y alone, as when shapes (n,) and (n, 1) are broadcast",
    RARE,
    "give y and the offset the same shape before you subtract",
)
LIMITS = _form("limits", "ignores the limits")
EXCLUDE = _form("exclude", "ignores exclude")
INTERCEPT = _form("intercept", "has an intercept, although intercept is off")
TIES = _form(
    "ties",
    "handles tied times by the other of Breslow's and Efron's methods",
    fix="use the method that cox_ties names, or give glmnet the other one",
)
STRATA = _form("strata", "ignores the strata")
START = _form("start", "ignores the start times")
GROUPING = _form("grouping", "has the other kind of penalty than type_multinomial names")
RESPONSE = _form("standardize-response", "ignores standardize_response")
LINK = _form("link", "ignores the link, and uses the logit")
SIZE = replace(_form("size", "ignores dfmax or pmax"), observed=True)
AFTERWARDS = _form(
    "afterwards",
    "imposes limits or exclusions only once it is made",
    RARE,
    "impose them while you fit",
)
EVERY = Form(
    "ignored-option/all",
    "Your fit ignores every option, and is glmnet's at its defaults",
    "pass the options on to the solver; a wrapper that takes **kwargs may be dropping them",
    RARE,
    alone=True,
)
#: What is left to a candidate that ignores every option.
_KEPT = {"family", "lambdas", "nlambda", "lambda_min_ratio", "dfmax", "pmax", "relax"}


def changes(fit: CandidateFit) -> Iterator[Change]:
    problem, coefs = fit.problem, fit.answer.coefs
    options = problem.options
    changed = options.changed()
    if dropped := changed.keys() - _KEPT:
        yield replace(_reset(EVERY, "all", dict.fromkeys(dropped)), omits=False)
    for form, name in (
        (OFFSET, "offset"),
        (INTERCEPT, "intercept"),
        (STRATA, "strata"),
        (RESPONSE, "standardize_response"),
    ):
        if name in changed:
            yield _reset(form, name, {name: None})
    if options.family == "gaussian" and options.offset is not None and np.ptp(options.offset):
        yield Recast(BROADCAST, "offset", _broadcast, r=None)
    broken = {
        "lower_limits": options.lower_limits is not None and (coefs < options.lower_limits).any(),
        "upper_limits": options.upper_limits is not None and (coefs > options.upper_limits).any(),
    }
    if any(broken.values()):
        yield _reset(LIMITS, "limits", dict.fromkeys(broken))
        if not all(broken.values()) and broken.keys() <= changed.keys():
            yield _reset(LIMITS, "limits", {name: None for name in broken if broken[name]})
    if fit.used[list(options.exclude)].any():
        yield _reset(EXCLUDE, "exclude", {"exclude": None})
    if options.family == "cox":
        other = "efron" if options.cox_ties == "breslow" else "breslow"
        yield _reset(TIES, "ties", {"cox_ties": other})
        if problem.y.shape[1] == 3:
            yield Recast(START, "start", _without_start, r=None, omits=True)
    if options.family == "multinomial":
        other = "ungrouped" if problem.family.grouped else "grouped"
        yield _reset(GROUPING, "grouping", {"type_multinomial": other})
    if problem.family.spec.link in ("probit", "cloglog"):
        yield _reset(LINK, "link", {"family": "binomial()"})


def extensions(fit: CandidateFit, h: Hypothesis) -> Iterator[Hypothesis]:
    problem, names = h.problem, {"lower_limits", "upper_limits", "exclude"}
    if h.forms or not (names := names & problem.options.changed().keys()):
        return
    for dropped in (names, names - {"exclude"}, names & {"exclude"})[: 2 * len(names) - 1]:
        free = refit(problem.with_options(**dict.fromkeys(dropped)), h.answer.lambdas)
        clipped = replace(
            free, coefs=np.clip(free.coefs, problem.penalty.lower, problem.penalty.upper)
        )
        unchecked = replace(h.slack, intercepts=h.slack.intercepts + np.inf)
        yield h.adding(AFTERWARDS, solve=always(clipped), slack=unchecked, r=None)


def _size(c: Comparison) -> Iterator[Recomputed]:
    options = c.problem.options
    if (options.dfmax is not None or options.pmax is not None) and len(c.ours) > len(c.theirs):
        yield Recomputed((SIZE,), "path length", 1.0, 0.0)


def _reset(form: Form, slot: str, changes: dict[str, Any]) -> Recast:
    return Recast(form, slot, lambda problem: problem.with_options(**changes), omits=True)


def _broadcast(problem: Problem) -> Problem:
    options = problem.options.changed()
    return Problem.build(problem.x, problem.y[0] - options.pop("offset"), problem.names, **options)


def _without_start(problem: Problem) -> Problem:
    return Problem.build(problem.x, problem.y[:, 1:], problem.names, **problem.options.changed())


CAUSE = Cause(
    (
        *(OFFSET, BROADCAST, LIMITS, EXCLUDE, INTERCEPT, TIES, STRATA, START),
        *(GROUPING, RESPONSE, LINK, SIZE, AFTERWARDS, EVERY),
    ),
    changes=changes,
    extensions=extensions,
    quantities={"path length": _size},
)
