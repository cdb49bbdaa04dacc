"""coefficient-scale: the fit is not converted back to the data's units."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from parity.compare.causes import by_column
from parity.compare.causes.candidate_fit import CandidateFit
from parity.compare.causes.interface import (
    COMMON,
    FITTED,
    RARE,
    Cause,
    Change,
    Form,
    Hypothesis,
    Misreport,
    Trial,
)
from parity.compare.distance import coefficient_units
from parity.model.arrays import Array

_CENTRE = (
    "; if the columns were centred, then subtract each slope times its column's centre from the "
    "intercept"
)
_FIX = f"divide each slope by the number that its column was divided by{_CENTRE}"
_TIMES_Y = (
    "multiply the slopes and the intercept by the scale of y, and add back any mean taken off y"
)
_DATA = "and glmnet's are in the data's units"


def _form(name: str, text: str, cost: float = RARE, fix: str = _FIX) -> Form:
    return Form(f"coefficient-scale/{name}", f"Your coefficients are {text}", fix, cost)


X = _form("x", f"those of the standardised columns, {_DATA}", COMMON)
NUMBERS = _form("numbers", f"those of standardised numbers beside plain dummies, {_DATA}", 2)
RANGE = _form("range", f"those of columns scaled to run from 0 to 1, {_DATA}", 2)
Y = _form("y", f"those of the standardised response, {_DATA}", 2, _TIMES_Y)
XY = _form("xy", f"those of standardised columns and response, {_DATA}", 2, f"{_TIMES_Y}; {_FIX}")
INVERTED = _form("inverted", "multiplied by the columns' scales, not divided", fix="divide by them")
TWICE = _form("twice", "divided by the columns' scales once too often", fix="divide by them once")
CONSTANT = _form("constant", "all {value} times glmnet's", FITTED, "divide each slope by {value}")
FORMS = (X, NUMBERS, RANGE, Y, XY, INVERTED, TWICE, CONSTANT)


def changes(fit: CandidateFit) -> Iterator[Change]:
    problem = fit.problem
    constant, n = problem.moments.constant, problem.n
    sd = np.where(constant, 1, problem.moments.sd)
    units = [(X, sd), (X, sd * np.sqrt(n / (n - 1))), (X, sd * np.sqrt(n))]
    units += [(NUMBERS, scale) for scale in by_column.partial_scales(fit)]
    units += [(RANGE, np.where(constant, 1, np.ptp(by_column.extremes(problem), axis=0)))]
    for form, factor in (*units, (INVERTED, sd**2), (TWICE, 1 / sd)):
        if not np.allclose(factor, 1, rtol=1e-9):
            yield _divided(form, factor, r={"units": factor})
    if problem.family.least_squares:
        s_y = np.reshape(problem.family.eta_unit, (-1, 1))
        yield from (_divided(Y, 1 / s_y), _divided(XY, sd / s_y))
    ours, theirs = (s.coefs * coefficient_units(problem) for s in (fit.answer, fit.optimum))
    ratio = float(np.vdot(ours, theirs) / np.vdot(theirs, theirs))
    if ratio > 0 and np.abs(ours / ratio - theirs).max() <= 0.01 * np.abs(ours - theirs).max():
        yield replace(_divided(CONSTANT, ratio), value=ratio)


def _divided(form: Form, factor: Array | float, r: dict[str, Array] | None = None) -> Misreport:
    return Misreport(form, lambda answer: replace(answer, coefs=answer.coefs / factor), r)


def amendments(fit: CandidateFit, trial: Trial) -> Iterator[Hypothesis]:
    """Whatever was done to the intercept along with the slopes is part of the same mistake."""
    h = trial.hypothesis
    problem, answer, slack = h.problem, h.answer, h.slack
    if trial.level <= fit.tolerance or not problem.intercept or not set(FORMS) & set(h.forms):
        return
    centre = by_column.extremes(problem)[0] if RANGE in h.forms else problem.moments.mean
    if NUMBERS in h.forms and h.r:
        centre = centre * (np.broadcast_to(h.r.units, fit.problem.p) != 1)
    moved = answer.intercepts - answer.coefs @ centre
    gap = np.abs(
        moved - trial.refit.intercepts + (answer.coefs - trial.refit.coefs) @ problem.moments.mean
    )
    room = replace(slack, intercepts=slack.intercepts + slack.coefs @ np.abs(centre))
    if np.max(gap / problem.family.eta_unit) < 0.5 * trial.level:
        yield replace(
            h, answer=replace(answer, intercepts=moved), slack=room, r=h.calling(centre=centre)
        )
    if (
        np.max(gap / problem.family.eta_unit) > 3 * trial.slopes + fit.tolerance
        and not slack.coefs.any()
    ) or h.r is None:
        yield replace(h, slack=replace(slack, intercepts=slack.intercepts + np.inf), r=None)


CAUSE = Cause(
    FORMS,
    "either, each in its own units: yours cannot be applied to the data as they are",
    changes,
    amendments=amendments,
)
