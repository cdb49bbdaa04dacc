"""The catalogue of glmnet defects. docs/glmnet-defects.md reproduces each one.

An entry excuses a difference only where the candidate is within tolerance of the optimum.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum

import numpy as np

from parity.model.arrays import Array, Mask, is_sparse
from parity.model.problem import Problem
from parity.oracle.reformulations import FAR_FROM_ZERO, MAX_DENSE


class Symptom(Enum):
    """How a spoilt path shows, in the words of a report."""

    OVERFITS = "it claims to explain more than all of the deviance"
    MOVED = "its path starts or stops in the wrong place"
    NOT_OPTIMAL = "it is not at the optimum"


_DERAILED = (Symptom.OVERFITS, Symptom.NOT_OPTIMAL)
#: glmnet's own path can also start or stop elsewhere, and yet be optimal at every point.
_DERAILED_OR_MOVED = (*_DERAILED, Symptom.MOVED)


def _everywhere(_: Problem, coefs: Array) -> Mask:
    return np.ones(len(coefs), dtype=bool)


@dataclass(frozen=True)
class Defect:
    name: str
    summary: str
    #: The precondition, as narrow as it can be stated.
    applies: Callable[[Problem], bool | np.bool_]
    #: The lambdas that it can reach, given the optimum (L, K, p). All the others must still match.
    affects: Callable[[Problem, Array], Mask] = _everywhere
    #: The signs that it has also spoilt the lambdas, the path's length and its summaries.
    symptoms: tuple[Symptom, ...] = ()
    #: The first release that has it, and the first that is seen to be without it, if any is.
    since: str = "0"
    mended: str | None = None
    #: True where nothing in glmnet's answer can be compared, so that it is not asked.
    voids_answer: bool = False
    #: True where `affects` is given glmnet's own coefficients, since only they show the defect.
    seen_in_answer: bool = False

    @property
    def whole_path(self) -> bool:
        return bool(self.symptoms) or self.voids_answer


def _first_point(_: Problem, coefs: Array) -> Mask:
    return np.arange(len(coefs)) == 0


def _limited(problem: Problem) -> Mask:
    """The columns that are in use and have a limit."""
    lower, upper = problem.penalty.lower, problem.penalty.upper
    return (lower < upper) & (np.isfinite(lower) | np.isfinite(upper))


def _unpenalised(problem: Problem) -> Mask:
    penalty = problem.penalty
    return (penalty.l1 + penalty.l2 == 0) & (penalty.lower < penalty.upper)


def _at_limit(problem: Problem, coefs: Array) -> Mask:
    lower, upper = problem.penalty.lower, problem.penalty.upper
    return (np.isclose(coefs, lower, atol=0) | np.isclose(coefs, upper, atol=0)) & (lower < upper)


def _at_nonzero_limit(problem: Problem, coefs: Array) -> Mask:
    return np.any(_at_limit(problem, coefs) & (coefs != 0), axis=(1, 2))


def _large_predictor(problem: Problem, coefs: Array) -> Mask:
    eta = problem.eta(np.zeros(coefs.shape[:2]), coefs)
    return np.abs(eta[..., problem.family.w > 0]).max(axis=(1, 2)) > 20


def _run_away(problem: Problem, coefs: Array) -> Mask:
    eta = problem.eta(np.zeros(coefs.shape[:2]), coefs)
    w = problem.family.w
    far = np.ptp(eta[:, 0, w > 0] + np.log(w[w > 0]), axis=1) > 20
    return np.logical_or.accumulate(far | _at_limit(problem, coefs).any(axis=(1, 2)))


def _extreme_offset(problem: Problem) -> bool:
    offset = problem.options.offset
    if problem.options.family != "binomial" or offset is None:
        return False
    null = problem.family.starting_intercept() if problem.intercept else 0
    return bool(np.abs(offset + null).max() > 35)


def _is_stepwise_cox(problem: Problem) -> bool:
    """The Cox models that version 4 fits as it does family objects."""
    is_cox = problem.options.family == "cox"
    return is_cox and (problem.options.strata is not None or problem.y.shape[1] == 3)


def _has_tied_events(problem: Problem) -> bool:
    times = problem.y[problem.y[:, -1] == 1, -2]
    return len(np.unique(times)) < len(times)


def _has_tiny_column(problem: Problem) -> bool:
    return bool(
        ((problem.moments.sd < 1e-7) & (problem.penalty.lower < problem.penalty.upper)).any()
    )


def _stays_sparse(problem: Problem) -> bool:
    return is_sparse(problem.x) and problem.n * problem.p > MAX_DENSE


def _far_from_zero(problem: Problem) -> bool:
    moments = problem.moments
    return bool(((np.abs(moments.mean) > FAR_FROM_ZERO * moments.sd) & ~moments.constant).any())


def _far_response(problem: Problem) -> bool:
    """A response that glmnet scales, though it does not centre it, and that is far from 0."""
    if not problem.options.standardize_response or problem.intercept:
        return False
    mean = problem.family.w @ problem.y
    return bool((np.abs(mean) > 1e4 * np.asarray(problem.family.penalty_unit)).any())


CATALOGUE = (
    Defect(
        "ridge-first-lambda",
        "for alpha below 0.001, the first point of glmnet's own path is the fit at lambda = Inf",
        lambda problem: problem.options.lambdas is None and problem.options.alpha < 0.001,
        _first_point,
    ),
    Defect(
        "grouped-limits",
        "the group penalty is not minimised where a limit other than 0 binds",
        lambda problem: problem.family.grouped and _limited(problem).any(),
        _at_nonzero_limit,
    ),
    Defect(
        "multinomial-unpenalised-limit",
        "an ungrouped multinomial fit fails when an unpenalised column has a limit",
        lambda problem: (
            problem.options.family == "multinomial"
            and not problem.family.grouped
            and (_limited(problem) & _unpenalised(problem)).any()
        ),
        symptoms=_DERAILED,
    ),
    Defect(
        "binomial-extreme-offset",
        "an offset that rounds a probability to 0 or 1 derails the fit",
        _extreme_offset,
        symptoms=_DERAILED,
    ),
    Defect(
        "clipped-deviance",
        "its deviance clips an outlier's probability, which moves the point where its path stops",
        lambda problem: (
            problem.options.lambdas is None
            and problem.options.family in ("binomial", "multinomial")
        ),
        _large_predictor,
        symptoms=_DERAILED_OR_MOVED,
    ),
    Defect(
        "mgaussian-far-response",
        "without an intercept, the scale of a response far from 0 loses digits",
        _far_response,
        symptoms=_DERAILED_OR_MOVED,
    ),
    Defect(
        "cox-large-risks",
        "a Cox fit leaves the optimum once the linear predictor is very large",
        lambda problem: problem.options.family == "cox",
        _large_predictor,
        symptoms=_DERAILED,
    ),
    Defect(
        "cox-runaway",
        "a Cox fit overshoots to a limit or a very large linear predictor, and stays there",
        lambda problem: problem.options.family == "cox",
        _run_away,
        symptoms=_DERAILED,
        since="5.0",
        seen_in_answer=True,
    ),
    Defect(
        "cox-lambda-max",
        "the lambdas come from a fit of the unpenalised columns with Efron's ties, not Breslow's",
        lambda problem: (
            problem.options.lambdas is None
            and _is_stepwise_cox(problem)
            and _unpenalised(problem).any()
            and _has_tied_events(problem)
        ),
        mended="5.0",
        voids_answer=True,
    ),
    Defect(
        "cox-ignored-dfmax",
        "a stratified or start-stop Cox path ignores dfmax and pmax",
        lambda problem: (
            _is_stepwise_cox(problem) and bool({"dfmax", "pmax"} & problem.options.changed().keys())
        ),
        mended="5.0",
        voids_answer=True,
    ),
    Defect(
        "cox-no-efron",
        "this version has only Breslow's ties",
        lambda problem: problem.options.cox_ties == "efron",
        mended="5.0",
        voids_answer=True,
    ),
    Defect(
        "cox-uncentred",
        "a Cox fit stops short on uncentred columns, and this x is too large to centre",
        lambda problem: problem.options.family == "cox" and _stays_sparse(problem),
        symptoms=_DERAILED,
    ),
    Defect(
        "sparse-large-mean",
        "a sparse column far from 0 loses digits, and this x is too large to make dense",
        lambda problem: _stays_sparse(problem) and _far_from_zero(problem),
        symptoms=_DERAILED,
    ),
    Defect(
        "object-tiny-column",
        "a family object takes a column in very small units for a constant",
        lambda problem: problem.family.is_object and _has_tiny_column(problem),
        symptoms=_DERAILED_OR_MOVED,
    ),
    Defect(
        "object-tiny-column",
        "a stratified or start-stop Cox fit takes a column in very small units for a constant",
        lambda problem: _is_stepwise_cox(problem) and _has_tiny_column(problem),
        symptoms=_DERAILED,
        mended="5.0",
    ),
)


def release(version: str) -> tuple[int, ...]:
    """A version of glmnet in a form that sorts: 4.1-8 comes before 4.1-10."""
    return tuple(map(int, re.findall(r"[0-9]+", version)))


def applicable(problem: Problem, version: str) -> tuple[Defect, ...]:
    asked = release(version)
    return tuple(
        defect
        for defect in CATALOGUE
        if release(defect.since) <= asked
        and not (defect.mended and release(defect.mended) <= asked)
        and defect.applies(problem)
    )
