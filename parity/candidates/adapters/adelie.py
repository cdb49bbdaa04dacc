"""adelie: the group elastic net, with a group for each column."""

from typing import Any

import numpy as np

from parity.candidates.adapters.base import Adapter, Limit
from parity.candidates.adapters.mapping import Mapped, Path, Solve, Textbook
from parity.candidates.adapters.settings import Given


def solver(given: Given) -> Solve:
    if given.limited and given.several_outputs:
        raise NotImplementedError("its box constraint fails erratically on a group of several")
    if given.loss == "multinomial" and given.type_multinomial == "ungrouped" and given.alpha > 0:
        raise NotImplementedError("its multinomial penalty is always grouped")
    if given.loss in ("cloglog", "Gamma", "negative.binomial"):
        raise NotImplementedError(f"it has no {given.loss} regression")
    return grpnet


def grpnet(given: Given, problem: Textbook) -> Path:
    import adelie

    glm = family_of(given, problem)
    if given.several_outputs:
        outputs = problem.y.shape[1]
        path = problem.strengths / outputs  # adelie averages its loss over the outputs
    else:
        path = problem.strengths
    if given.limited:
        boxes = list(map(adelie.constraint.box, problem.lower[:, None], problem.upper[:, None]))
    else:
        boxes = None
    matrix = adelie.matrix.sparse(problem.z) if given.sparse else problem.z
    if given.alpha == 0:
        # A ridge fit can spend all its passes before the first lambda, and still goes on.
        passes = 20_000 if given.loss == "cox" else 500_000
    else:
        passes = 20_000_000 if given.least_squares else 500_000
    state = adelie.grpnet(
        matrix,
        glm,
        lmda_path=path,
        alpha=problem.mixing,
        penalty=problem.v,
        constraints=boxes,
        offsets=given.offset if given.needs_offset else None,
        intercept=given.intercept,
        tol=1e-24,
        irls_tol=1e-22,
        newton_tol=1e-14,
        max_iters=passes,
        early_exit=False,
        progress_bar=False,
    )
    if len(state.lmdas) < len(path):  # it logs a failure, and returns what it has
        raise RuntimeError(f"adelie stopped after {len(state.lmdas)} of {len(path)} lambdas")
    b0, b = state.intercepts, state.betas.toarray()
    if given.several_outputs:
        b = b.reshape(len(path), -1, outputs).transpose(0, 2, 1)
    return b0, b


def family_of(given: Given, problem: Textbook) -> Any:
    import adelie

    if given.loss == "gaussian":
        glm = adelie.glm.gaussian(problem.y, weights=problem.w)
    elif given.loss == "mgaussian":
        glm = adelie.glm.multigaussian(np.ascontiguousarray(problem.y), weights=problem.w)
    elif given.loss == "binomial":
        glm = adelie.glm.binomial(problem.y.copy(), weights=problem.w)
    elif given.loss == "probit":
        glm = adelie.glm.binomial(problem.y.copy(), weights=problem.w, link="probit")
    elif given.loss == "poisson":
        glm = adelie.glm.poisson(problem.y, weights=problem.w)
    elif given.loss == "multinomial":
        glm = adelie.glm.multinomial(np.ascontiguousarray(problem.y), weights=problem.w)
    else:
        if given.y_columns == 3:
            start, stop, status = problem.y.T.copy()
        else:
            start, stop, status = np.zeros(len(problem.y)), *problem.y.T.copy()
        glm = adelie.glm.cox(
            start, stop, status, strata=given.strata, weights=problem.w, tie_method=given.cox_ties
        )
    return glm


_UNSETTLED = "its multinomial fit stops before a shift common to all classes has settled"
KNOWN = (
    Limit("housing and (alpha:0 or grouped) and not lambdas:", _UNSETTLED, 5e-4),
    Limit("mixed-classes and (alpha:0 or grouped) and not penalty_factor:x3_0", _UNSETTLED, 2e-3),
    Limit("mixed-classes and grouped and penalty_factor:x3_0", _UNSETTLED, 0.05),
)
ADAPTER = Adapter("adelie", "1.1", Mapped(solver), KNOWN)
