"""convergence: the right problem, solved loosely."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from parity.compare.causes.candidate_fit import CandidateFit
from parity.compare.causes.interface import FREE, Cause, Form, Hypothesis, Trial
from parity.compare.causes.looseness import LARGEST_KKT, Residuals, looseness
from parity.compare.causes.measure import completed
from parity.compare.causes.r_call import TIGHT
from parity.compare.distance import coefficient_units

LOOSE = Form(
    "convergence/loose",
    "Your solver stops short of its optimum",
    "tighten its tolerance or raise its iteration limit, and compute in double precision",
    0.5,
    incidental=True,
)
DEFAULT = Form(
    "convergence/glmnet-default",
    "These are glmnet's own numbers at its default convergence, which stops short of the optimum",
    f"for the optimum, give glmnet control = {TIGHT}",
    0.3,
    incidental=True,
)


def amendments(fit: CandidateFit, trial: Trial) -> Iterator[Hypothesis]:
    h = trial.hypothesis
    if trial.remaining <= fit.tolerance or h.sign or trial.spare < 1:
        return
    if any(form.cost >= FREE for form in h.forms):  # its free numbers would soak up the error
        return
    answer = completed(h, trial.refit)
    rounding = np.where(np.isinf(h.slack.coefs), 0, h.slack.coefs) * coefficient_units(h.problem)
    residuals = Residuals.of(
        h.problem, answer, trial.refit, trial.residuals, 2 * float(rounding.max())
    )
    residuals = replace(residuals, kkt=max(residuals.kkt, trial.kkt))
    sign = looseness(h.problem, answer, trial.refit, residuals)
    if sign in (None, "small") and fit.warned and (sign or not h.forms):
        sign = "warned"
    if (
        sign in (None, "small")
        and trial.kkt <= min(trial.looseness, LARGEST_KKT)
        and trial.looseness
    ):
        sign = "package"
    if sign:
        yield h.adding(LOOSE, sign=sign)


CAUSE = Cause(
    (LOOSE, DEFAULT),
    "the fit at tight convergence: yours is on its way to its optimum, and not at it",
    amendments=amendments,
)
