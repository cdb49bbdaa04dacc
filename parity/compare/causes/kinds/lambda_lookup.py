"""lambda-lookup: the answers are right for other lambdas than they are given for."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from parity.compare.causes.candidate_fit import CandidateFit
from parity.compare.causes.interface import (
    COMMON,
    FREE,
    RARE,
    Cause,
    Change,
    Form,
    Hypothesis,
    Misreport,
    Recomputed,
)
from parity.compare.causes.kinds import chords
from parity.compare.causes.kinds.convergence import DEFAULT
from parity.compare.causes.looseness import USUAL_LOOSENESS
from parity.compare.causes.refit import always, default_path, nearest_on, read_off
from parity.compare.causes.stationarity import Equations, implied_lambdas
from parity.compare.comparison import Comparison
from parity.compare.distance import coefficient_units
from parity.compare.solution import Solution
from parity.model.arrays import Array
from parity.model.problem import INTERCEPT, Problem

_FIX = "solve at each lambda that is asked for, and return the fits in that order"
#: The multiplications up to which a whole path is fitted to look a lambda up, and many are.
_ONE_PATH, _MANY_PATHS = 3e9, 1e7
_STOPS_AT, _SHORTEST = 0.999, 5


def _form(name: str, text: str, cost: float = COMMON, fix: str = _FIX, trust: str = "") -> Form:
    return Form(f"lambda-lookup/{name}", text, fix, cost, trust)


def _observed(name: str, text: str, fix: str, trust: str = "") -> Form:
    return replace(_form(name, text, fix=fix, trust=trust), observed=True)


REVERSED = _form("reversed", "Your fits are in order of increasing lambda")
SHIFTED = _form("shifted", "Each of your fits is that of the neighbouring lambda", 2)
LOOKED_UP = _form(
    "looked-up",
    "Your numbers are read off a path of other lambdas, as by coef(fit, s=): {detail}",
    0.7,
    "fit at the lambda itself: give it to glmnet as lambda=, or use coef(fit, s=, exact = TRUE, "
    "x = x, y = y); in tidymodels, put it among set_engine()'s path_values",
    "the fit at the lambda itself: a lookup is only near it, and is not near it beyond the path",
)
OWN_GRID = _form("own-grid", "Your numbers are interpolated between fits at other lambdas", FREE)
NEAREST = _form(
    "nearest", "Your numbers are those of a nearby lambda on glmnet's path: {detail}", RARE
)
OTHER = _form("other", "Your fits are optimal, but for other lambdas: {detail}", FREE)
LABEL = _observed(
    "label",
    "Your fits are labelled with the wrong lambdas, so lookups and predictions by lambda go "
    "astray: {detail}",
    "return the lambdas that were asked for; only a generated path has a first lambda to work out",
    "glmnet's lambdas, at which your coefficients were judged",
)
SEQUENCE = _observed(
    "sequence",
    "Your fits are optimal, but your sequence of lambdas is not glmnet's: {detail}",
    fix="start at the least lambda at which every slope is 0, taking alpha as at least 0.001, and "
    "go down geometrically to lambda_min_ratio times that",
    trust="either, at its own lambdas",
)
STOPPING = _observed(
    "stopping",
    "Your path ends by another rule than glmnet's: {detail}",
    fix="fit every given lambda; end a generated path, after at least 5 points, once the deviance "
    "ratio passes 0.999 or stalls",
    trust="either, at the lambdas that both have",
)
INTERPOLATION = _observed(
    "interpolation",
    "Your path is right, but values between or beyond its lambdas are not those of coef(fit, s=)",
    fix="interpolate linearly in lambda, and clamp at the ends of the path",
    trust="yours if it solves at each lambda, which is exact; glmnet's is an approximation",
)


def changes(fit: CandidateFit) -> Iterator[Change]:
    labels, expected = fit.answer.lambdas, fit.expected
    if len(points := np.arange(len(labels))) > 1:
        yield _relabelled(REVERSED, points[::-1])
        for step in (1, -1):
            yield _relabelled(SHIFTED, np.clip(points + step, 0, points[-1]))
    if (
        fit.problem.options.lambdas is None
        and expected is not None
        and len(expected) >= len(labels)
    ):
        true = expected[: len(labels)]
        if not np.allclose(labels, true, rtol=1e-3, atol=0):
            detail = _unlike(labels, true)
            yield Misreport(LABEL, lambda answer: replace(answer, lambdas=true), {}, detail=detail)


def extensions(fit: CandidateFit, h: Hypothesis) -> Iterator[Hypothesis]:
    if any(form.cause == OTHER.cause for form in h.forms) or (h.fitted and fit.has_lambdas):
        return
    yield from _at_other_lambdas(h)
    problem = h.problem
    if not _is_glmnets(problem) or h.solve is not Hypothesis.solve:
        return
    if fit.hints.glmnet and fit.has_lambdas:
        lambdas, place = np.unique(-h.answer.lambdas, return_inverse=True)
        direct = fit.hints.glmnet(problem.with_options(lambdas=-lambdas))
        if direct and len(direct) == len(lambdas):
            found = Solution(h.answer.lambdas, direct.intercepts[place], direct.coefs[place])
            yield h.adding(DEFAULT, solve=always(found), sign="glmnet", r=h.calling(default=True))
    if fit.problem.options.lambdas is None:
        return
    if fit.work / len(h.answer) <= _ONE_PATH:
        yield from _looked_up(fit, h, default_path(problem))
    if fit.hints.glmnet and (path := fit.hints.glmnet(problem.with_options(lambdas=None))):
        yield from _looked_up(
            fit, h.adding(DEFAULT, sign="glmnet", r=h.calling(default=True)), path
        )
    if (
        not h.forms
        and fit.has_lambdas
        and fit.work <= _MANY_PATHS
        and (chord := chords.interpolation(fit))
    ):
        fitted = chords.PARAMETERS * len(chord[1])
        yield h.adding(OWN_GRID, solve=always(chord[0]), fitted=fitted, r=None)


def _is_glmnets(problem: Problem) -> bool:
    """Whether glmnet itself would pose this penalty, given the problem's options."""
    if problem.names[-1] is INTERCEPT:
        return False
    own, posed = problem.with_options().penalty, problem.penalty
    used = posed.lower < posed.upper
    pairs = ((own.l1, posed.l1), (own.l2, posed.l2), (own.upper, posed.upper))
    return all(np.allclose(a[used], b[used], rtol=1e-9, atol=0) for a, b in pairs)


def _looked_up(fit: CandidateFit, h: Hypothesis, path: Solution) -> Iterator[Hypothesis]:
    def read(_: Problem, s: Array) -> Solution:
        return read_off(path, s)

    asked, r = h.answer.lambdas, h.calling(looked_up=True)
    if not fit.has_lambdas:
        knots, asked = nearest_on(path, h.answer, coefficient_units(h.problem))
        yield replace(
            h, answer=replace(h.answer, lambdas=knots), solve=read, fitted=h.fitted - 1, r=r
        )
        h = replace(h, answer=replace(h.answer, lambdas=asked))
    elif h.sign:  # a lambda of the path itself needs no lookup
        knots = path.lambdas[np.abs(path.lambdas[:, None] - asked).argmin(axis=0)]
        if (np.abs(knots - asked) <= h.slack.lambdas + 1e-9 * asked).all():
            yield replace(h, solve=always(read_off(path, knots)), r=r)
    # A solver that stalls at small lambdas is near the clamped answer too, but keeps creeping on.
    clamped = h.answer.coefs[asked < path.lambdas[-1]]
    if np.allclose(clamped, clamped[:1], rtol=1e-12, atol=0):
        yield h.adding(LOOKED_UP, solve=read, detail=_where(path.lambdas, asked), r=r)
        if fit.has_lambdas:
            knots = path.lambdas[np.abs(path.lambdas[:, None] - asked).argmin(axis=0)]
            yield h.adding(
                NEAREST, solve=always(read_off(path, knots)), detail=_moved(asked, knots), r=None
            )


def _at_other_lambdas(h: Hypothesis) -> Iterator[Hypothesis]:
    """The lambda at which each point is optimal."""
    answer, penalty, asked = h.answer, h.problem.penalty, h.answer.lambdas
    if len(answer) < 2:
        return
    equations = Equations.of(h.problem, [answer])
    gradient, push = (
        equations.gradient[0],
        penalty.l1 * equations.sign[0] + penalty.l2 * equations.size[0],
    )
    used = np.fmax(implied_lambdas(h.problem, answer), 0)
    used = np.where(equations.free[0].any(axis=(1, 2)), used, np.maximum(asked, used))
    left, before = (np.square(gradient - s[:, None, None] * push).sum() for s in (used, asked))
    if left < 1e-4 * before and np.isfinite(used).all():
        fitted = int((np.abs(used - asked) > 1e-4 * asked).sum())
        stated = replace(answer, lambdas=used)
        yield h.adding(OTHER, answer=stated, fitted=fitted, detail=_moved(asked, used))


def _moved(asked: Array, used: Array) -> str:
    i = int(np.argmax(np.abs(asked - used) / np.maximum(asked + used, np.finfo(float).tiny)))
    return f"for lambda {asked[i]:.4g} it gives glmnet's answer at {used[i]:.4g}"


def _unlike(ours: Array, theirs: Array) -> str:
    i = int(np.argmax(np.abs(ours - theirs) / np.maximum(theirs, 1e-300)))
    return f"lambda number {i + 1} is {ours[i]:.7g}, and glmnet's is {theirs[i]:.7g}"


def _where(knots: Array, asked: Array) -> str:
    for end, knot, beyond in (
        ("last", knots[-1], asked[asked < knots[-1]]),
        ("first", knots[0], asked[asked > knots[0]]),
    ):
        if beyond.size:
            place = f"the path's {end} lambda, {knot:.4g}"
            return f"it is glmnet's answer at {place}, and not at {beyond[-1]:.4g}"
    s = asked[-1]
    above, below = knots[knots >= s][-1], knots[knots <= s][0]
    return f"at {s:.7g} they are interpolated between its fits at {above:.4g} and {below:.4g}"


def _relabelled(form: Form, points: NDArray[np.intp]) -> Misreport:
    return Misreport(form, lambda answer: replace(answer, lambdas=answer.lambdas[points]))


def _of_the_path(c: Comparison) -> Iterator[Recomputed]:
    """What is wrong with the path itself. Each is seen directly, so nothing remains."""
    options, ours, theirs = c.problem.options, c.ours.lambdas, c.theirs.lambdas
    apart = np.abs(ours[: c.shared] - theirs[: c.shared]) / np.maximum(theirs[: c.shared], 1e-300)
    optimal = c.our_scores.kkt.max() <= c.tolerance
    given = options.lambdas is not None
    # A loose fit moves the start of a generated path too, where some columns are unpenalised.
    if apart.max(initial=0) > (
        c.tolerance if optimal or given or c.has_glmnets_coefficients else 0.01
    ):
        form = LABEL if given else SEQUENCE
        if (np.diff(ours) > 0).any():
            form = REVERSED
        elif c.has_glmnets_coefficients:
            form = LABEL
        detail = _unlike(ours[: c.shared], theirs[: c.shared])
        yield Recomputed((form,), "lambda", 1.0, 0.0, detail, independent=given)
    elif len(ours) != len(theirs) and not c.reference.answer.failure:
        capped = options.dfmax is not None or options.pmax is not None
        if not (capped and len(ours) > len(theirs)) and (optimal or abs(len(ours) - _end(c)) > 1):
            detail = f"it has {len(ours)} lambdas, and glmnet's has {len(theirs)}"
            early = "; yours never stops early" * (len(ours) == options.nlambda)
            yield Recomputed((STOPPING,), "path length", 1.0, 0.0, detail + early)


def _between_lambdas(c: Comparison) -> Iterator[Recomputed]:
    """Only where the lambdas are right, since other knots give another interpolation."""
    ours, theirs = c.ours.lambdas, c.theirs.lambdas
    if len(ours) == len(theirs) and np.allclose(ours, theirs, rtol=USUAL_LOOSENESS, atol=0):
        yield Recomputed((INTERPOLATION,), "interpolated", 1.0, 0.0)


def _end(c: Comparison) -> int:
    """The length at which glmnet's rule would end a path with the candidate's own fits."""
    problem, ours = c.problem, c.ours
    if problem.options.lambdas is not None:
        return len(problem.options.lambdas)
    loss = problem.family.loss(problem.eta(ours.intercepts, ours.coefs))
    ratios = 1 - loss / loss[0]
    for length in range(_SHORTEST, len(ours) + 1):
        if ratios[length - 1] > _STOPS_AT or problem.family.stalled(ratios[:length]):
            return length
    return len(c.theirs)


CAUSE = Cause(
    (
        REVERSED,
        SHIFTED,
        LOOKED_UP,
        OWN_GRID,
        NEAREST,
        OTHER,
        LABEL,
        SEQUENCE,
        STOPPING,
        INTERPOLATION,
    ),
    "glmnet: your fits are sound, but are not those of the lambdas that they stand at",
    changes,
    extensions=extensions,
    quantities={
        "lambda": _of_the_path,
        "path length": _of_the_path,
        "interpolated": _between_lambdas,
    },
)
