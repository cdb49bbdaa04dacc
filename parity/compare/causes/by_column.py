"""What several causes need to know of each column."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from parity.compare.causes.candidate_fit import CandidateFit
from parity.compare.causes.interface import Form, Hypothesis
from parity.compare.causes.stationarity import Equations, Sums
from parity.model.arrays import Array, Mask, is_sparse
from parity.model.problem import Problem


def is_binary(problem: Problem) -> Mask:
    """(p,): the columns whose variance is m(1 − m) for their mean m, as that of 0s and 1s is."""
    mean, sd = problem.moments.mean, problem.moments.sd
    return (np.abs(mean * (1 - mean) - sd**2) < 1e-12) & (sd > 1e-5)


def extremes(problem: Problem) -> Array:
    """(2, p): the least and the greatest value of each column."""
    ends = (problem.x.min(axis=0), problem.x.max(axis=0))
    return np.array([end.toarray().ravel() if is_sparse(end) else end for end in ends])


def partial_scales(fit: CandidateFit) -> Iterator[Array]:
    """Standard deviations with divisor n and n − 1, but 1 for dummies or for all 0/1 columns."""
    problem = fit.problem
    dummies = np.isin(np.arange(problem.p), [j for own in fit.hints.factors or () for j in own])
    for unscaled in {mask.tobytes(): mask for mask in (dummies, is_binary(problem))}.values():
        if unscaled.any() and not unscaled.all():
            for correction in (1, np.sqrt(problem.n / (problem.n - 1))):
                yield np.where(
                    unscaled | problem.moments.constant, 1, problem.moments.sd * correction
                )


def with_own_strengths(
    fit: CandidateFit, h: Hypothesis, form: Form, power: int
) -> Iterator[Hypothesis]:
    """With a number t for each column, which multiplies its L1 term, and t^power its L2 term."""
    problem, answer = h.problem, h.answer
    if len(answer) * problem.k < 2 or h.fitted or h.forms:
        return
    penalty, alpha, equations = (
        problem.penalty,
        problem.options.alpha,
        Equations.of(problem, [answer]),
    )
    sums = Sums(*(part[0] for part in equations.by_column()))
    counts = equations.free[0].sum(axis=(0, 1))
    l1, l2 = penalty.l1, penalty.l2
    along = (l1 * sums.ay + l2 * sums.by) / (
        l1 * l1 * sums.aa + 2 * l1 * l2 * sums.ab + l2 * l2 * sums.bb
    )
    t = np.fmax(along, 0) ** (1 / power if alpha == 0 else 1)
    for _ in range(30 if power == 2 and 0 < alpha < 1 else 0):  # Gauss–Newton
        a, b, da, db = t * l1, t * t * l2, l1, 2 * t * l2
        slope = da * (sums.ay - a * sums.aa - b * sums.ab) + db * (
            sums.by - a * sums.ab - b * sums.bb
        )
        t = np.fmax(
            t + slope / (da * da * sums.aa + 2 * da * db * sums.ab + db * db * sums.bb), t / 4
        )
    held = np.fmax.reduce(equations.held[0] / answer.lambdas[:, None, None], axis=(0, 1)) / l1
    t = np.where(
        counts > 0, np.nan_to_num(t, nan=1), np.where(np.isfinite(held), np.fmax(held, 1), 1)
    )
    left = sums.misfit(t * l1, t**power * l2).sum()
    varies = np.ptp(t[counts > 0]) > 1e-6 if counts.any() else False
    if varies and np.isfinite(t).all() and left < 1e-4 * sums.misfit(l1, l2).sum():
        posed = replace(problem, penalty=replace(penalty, l1=t * l1, l2=t**power * l2))
        yield h.adding(
            form, problem=posed, fitted=int(np.count_nonzero(counts)), r=None, strengths=None
        )
