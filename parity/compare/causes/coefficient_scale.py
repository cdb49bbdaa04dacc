"""coefficient-scale: the fit is right, but is not converted back to the data's units."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from parity.compare.causes.twists import Form, Misreport, Suspect, Twist
from parity.compare.distance import coefficient_units
from parity.model.arrays import Array

_FIX = (
    "multiply each coefficient by the scale of y over the scale of its column, as used in the "
    "fit, and then take the intercept as mean(y) − Σ mean(xⱼ)βⱼ"
)


def _form(name: str, text: str, cost: float = 1.0) -> Form:
    return Form(f"coefficient-scale/{name}", text, _FIX, cost, moves_intercept=True)


X = _form("x", "the coefficients are left on the scale of the standardised columns")
Y = _form("y", "the coefficients are left on the scale of the standardised response")
XY = _form("xy", "the coefficients are left on the scale of the standardised columns and response")
INVERTED = _form("inverted", "the coefficients are multiplied by the columns' scales, not divided")
TWICE = _form("twice", "the coefficients are divided by the columns' scales once too often")
CONSTANT = _form("constant", "every coefficient is glmnet's times one constant", 2)


def twists(suspect: Suspect) -> Iterator[Twist]:
    problem = suspect.problem
    sd = np.where(problem.moments.constant, 1, problem.moments.sd)
    s_y, bessel = np.reshape(problem.family.eta_unit, (-1, 1)), np.sqrt(problem.n / (problem.n - 1))
    factors = [(X, sd), (X, sd * bessel), (X, sd * np.sqrt(problem.n))]
    factors += [(INVERTED, sd**2), (TWICE, 1 / sd)]
    if problem.family.least_squares:
        factors += [(Y, 1 / s_y), (XY, sd / s_y)]
    yield from (_divided(form, factor) for form, factor in factors)
    ours, theirs = (s.coefs * coefficient_units(problem) for s in (suspect.answer, suspect.optimum))
    ratio = float(np.vdot(ours, theirs) / np.vdot(theirs, theirs))
    if ratio and np.abs(ours / ratio - theirs).max() <= suspect.tolerance < abs(ratio - 1):
        yield _divided(CONSTANT, ratio)


def _divided(form: Form, factor: Array | float) -> Misreport:
    return Misreport(form, lambda answer: replace(answer, coefs=answer.coefs / factor))
