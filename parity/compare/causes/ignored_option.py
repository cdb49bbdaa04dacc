"""ignored-option: the fit is glmnet's for another value of an option."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from parity.compare.causes.refit import refit
from parity.compare.causes.twists import Form, Recast, Replay, Suspect, Twist
from parity.model.problem import Problem

_FIX = "apply it, or raise NotImplementedError so that such cases count as unsupported"


def _form(name: str, text: str, moves_intercept: bool = False) -> Form:
    return Form(f"ignored-option/{name}", text, _FIX, moves_intercept=moves_intercept)


OFFSET = _form("offset", "the offset is ignored")
LIMITS = _form("limits", "the limits are ignored")
EXCLUDE = _form("exclude", "exclude is ignored")
INTERCEPT = _form("intercept", "an intercept is fitted although intercept is off", True)
TIES = _form("ties", "ties are handled by the other method than cox_ties names")
STRATA = _form("strata", "the strata are ignored")
START = _form("start", "the start times are ignored")
GROUPING = _form("grouping", "the penalty is of the other kind than type_multinomial names")
RESPONSE = _form("standardize-response", "standardize_response is ignored")
LINK = _form("link", "the link is ignored, and the logit is used")
SIZE = _form("size", "dfmax or pmax is ignored")
AFTERWARDS = _form("afterwards", "limits or exclusions are imposed only after the fit", True)


def twists(suspect: Suspect) -> Iterator[Twist]:
    problem, coefs = suspect.problem, suspect.answer.coefs
    options = problem.options
    changed = options.changed()
    for form, name in (
        (OFFSET, "offset"),
        (INTERCEPT, "intercept"),
        (STRATA, "strata"),
        (RESPONSE, "standardize_response"),
    ):
        if name in changed:
            yield _reset(form, name, {name: None})
    broken = {
        "lower_limits": options.lower_limits is not None and (coefs < options.lower_limits).any(),
        "upper_limits": options.upper_limits is not None and (coefs > options.upper_limits).any(),
    }
    if any(broken.values()):
        yield _reset(LIMITS, "limits", dict.fromkeys(broken))
        if not all(broken.values()) and broken.keys() <= changed.keys():
            yield _reset(LIMITS, "limits", {name: None for name in broken if broken[name]})
    if suspect.used[list(options.exclude)].any():
        yield _reset(EXCLUDE, "exclude", {"exclude": None})
    if options.family == "cox":
        other = "efron" if options.cox_ties == "breslow" else "breslow"
        yield _reset(TIES, "ties", {"cox_ties": other})
        if problem.y.shape[1] == 3:
            yield Recast(START, "start", _without_start)
    if options.family == "multinomial":
        other = "ungrouped" if problem.family.grouped else "grouped"
        yield _reset(GROUPING, "grouping", {"type_multinomial": other})
    if problem.family.spec.link in ("probit", "cloglog"):
        yield _reset(LINK, "link", {"family": "binomial()"})


def replays(suspect: Suspect) -> Iterator[Replay]:
    problem, options = suspect.problem, suspect.problem.options
    if names := options.changed().keys() & {"lower_limits", "upper_limits", "exclude"}:
        for dropped in (names, names - {"exclude"}, names & {"exclude"})[: 2 * len(names) - 1]:
            free = refit(problem.with_options(**dict.fromkeys(dropped)), suspect.answer.lambdas)
            clipped = np.clip(free.coefs, problem.penalty.lower, problem.penalty.upper)
            yield Replay(AFTERWARDS, replace(free, coefs=clipped))


def _reset(form: Form, slot: str, changes: dict[str, Any]) -> Recast:
    return Recast(form, slot, lambda problem: problem.with_options(**changes))


def _without_start(problem: Problem) -> Problem:
    return Problem.build(problem.x, problem.y[:, 1:], problem.names, **problem.options.changed())
