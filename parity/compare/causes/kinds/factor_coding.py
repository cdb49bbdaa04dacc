"""factor-coding: a factor has another baseline, or a dummy for every level.

A coding maps each factor's columns of x to the level that has no dummy: 0 for x's own baseline,
i for the level of its i-th column, or None where every level has one.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial

import numpy as np

from parity.compare.causes.by_column import is_binary
from parity.compare.causes.candidate_fit import CandidateFit
from parity.compare.causes.interface import RARE, Cause, Change, Form, Hypothesis, Recast
from parity.compare.causes.refit import always, refit
from parity.compare.solution import Solution
from parity.model.arrays import is_sparse
from parity.model.problem import Problem

Baselines = Mapping[tuple[int, ...], int | None]

_FIX = "give both sides the same dummies, since a penalised fit depends on the coding"


def _form(name: str, text: str, cost: float) -> Form:
    return Form(f"factor-coding/{name}", text, _FIX, cost, incidental=True)


_BASELINE = "Your fit has another baseline level of a factor than R's first"
_ONE_HOT = (
    "Your fit has a dummy for every level of a factor, and R's model.matrix leaves out the first"
)
BASELINE, ONE_HOT = _form("baseline", _BASELINE, RARE), _form("one-hot", _ONE_HOT, RARE)
UNCONVERTED = _form("unconverted", "Your dummies' coefficients are those of another baseline", RARE)
#: The same, where the names of the terms show it, so that it takes little to believe.
NAMED_BASELINE = _form("named-baseline", _BASELINE, 0.3)
NAMED_ONE_HOT = _form("named-one-hot", _ONE_HOT, 0.3)
_BY_COLUMN = {"penalty_factor", "lower_limits", "upper_limits", "exclude"}


def evident(fit: CandidateFit) -> Iterator[tuple[CandidateFit, tuple[Form, ...]]]:
    own = fit.hints.recoded
    if own and not fit.problem.options.changed().keys() & _BY_COLUMN:
        problem = _recoded(fit.problem, own.baselines)
        gained = tuple(range(fit.problem.p, problem.p))
        hints = replace(
            fit.hints, slack=own.slack, recoded=None, factors=(*(fit.hints.factors or ()), gained)
        )
        restated = replace(
            fit,
            problem=problem,
            answer=own.answer,
            hints=hints,
            x=_code(fit.problem, own.baselines),
        )
        yield restated, (NAMED_ONE_HOT if gained else NAMED_BASELINE,)


def changes(fit: CandidateFit) -> Iterator[Change]:
    factors = _factors(fit)
    if last := {columns: len(columns) for columns in factors if len(columns) > 1}:
        apply = partial(_recoded, baselines=last)
        yield Recast(BASELINE, "coding", apply, partial(_restated, baselines=last), r=None)
        yield _unconverted(fit.problem, last)
    ours, theirs = fit.answer.coefs[-1, 0], fit.optimum.coefs[-1, 0]
    flipped: dict[tuple[int, ...], int] = {
        c: 1 for c in factors if len(c) == 1 and ours[c[0]] * theirs[c[0]] < 0
    }
    if flipped:
        yield _unconverted(fit.problem, flipped)
    if flipped and last:
        yield _unconverted(fit.problem, last | flipped)


def extensions(fit: CandidateFit, h: Hypothesis) -> Iterator[Hypothesis]:
    """One-hot coefficients that were restated against the baseline, which loses one of them."""
    problem, factors = h.problem, _factors(fit) if h.problem.p == fit.problem.p else []
    codings: list[Baselines] = [
        dict.fromkeys(c for c in factors if len(c) > most) for most in (0, 1)
    ]
    for baselines in {tuple(coding): coding for coding in codings if coding}.values():
        given = problem.with_options(standardize=fit.problem.options.standardize)
        wide = refit(h.pose(_recoded(given, baselines)), h.answer.lambdas)
        intercepts, coefs = wide.intercepts.copy(), wide.coefs[..., : problem.p].copy()
        for i, columns in enumerate(baselines):
            intercepts += wide.coefs[..., problem.p + i]
            coefs[..., columns] -= wide.coefs[..., [problem.p + i]]
        yield h.adding(ONE_HOT, solve=always(Solution(wide.lambdas, intercepts, coefs)), r=None)


def _factors(fit: CandidateFit) -> list[tuple[int, ...]]:
    """Runs of 0/1 columns that share no row and whose names begin alike."""
    problem = fit.problem
    if is_sparse(problem.x) or problem.options.changed().keys() & _BY_COLUMN:
        return []
    if fit.hints.recoded or fit.x != "x":  # the names have already shown the coding
        return []
    runs: list[list[int]] = []
    for j in np.flatnonzero(is_binary(problem)).tolist():
        run = runs[-1] if runs and runs[-1][-1] == j - 1 else []
        alike = run and problem.names[run[0]][:1] == problem.names[j][:1]
        if alike and not (problem.x[:, j] @ problem.x[:, run]).any():
            run.append(j)
        else:
            runs.append([j])
    return [tuple(run) for run in runs if problem.moments.mean[run].sum() < 1 - 1e-9]


def _unconverted(problem: Problem, baselines: Baselines) -> Recast:
    apply = partial(_recoded, baselines=baselines)
    return Recast(UNCONVERTED, "coding", apply, r={"x": _code(problem, baselines)})


def _code(problem: Problem, baselines: Baselines) -> str:
    """R code for the columns of `_recoded`."""
    firsts, order = [], list(range(1, problem.p + 1))
    for columns, baseline in baselines.items():
        own = f"x[, {columns[0] + 1}:{columns[-1] + 1}]"
        firsts.append(f"1 - rowSums({own})" if len(columns) > 1 else f"1 - x[, {columns[0] + 1}]")
        levels = [problem.p + len(firsts), *(j + 1 for j in columns)]
        if baseline is None:
            order.append(levels[0])
        else:
            order[columns[0] : columns[-1] + 1] = levels[:baseline] + levels[baseline + 1 :]
    whole = order == list(range(1, problem.p + len(firsts) + 1))
    return f"cbind(x, {', '.join(firsts)})" + f"[, c({', '.join(map(str, order))})]" * (not whole)


def _recoded(problem: Problem, baselines: Baselines) -> Problem:
    """The dummies stay in level order; one that a factor gains goes after all other columns."""
    x, gained = problem.x.copy(), []
    for columns, baseline in baselines.items():
        levels = np.column_stack([1 - x[:, columns].sum(axis=1), x[:, columns]])
        if baseline is None:
            gained.append(levels[:, 0])
        else:
            x[:, columns] = np.delete(levels, baseline, axis=1)
    return Problem.build(np.column_stack([x, *gained]), problem.y, **problem.options.changed())


def _restated(_: Problem, answer: Solution, baselines: Baselines) -> Solution:
    intercepts, coefs = answer.intercepts.copy(), answer.coefs.copy()
    for columns, baseline in baselines.items():
        levels = np.concatenate([0 * coefs[..., :1], coefs[..., columns]], axis=2)
        base = levels[..., baseline or 0]
        intercepts += base
        coefs[..., columns] = np.delete(levels - base[..., None], baseline or 0, axis=2)
    return replace(answer, intercepts=intercepts, coefs=coefs)


CAUSE = Cause(
    (BASELINE, ONE_HOT, UNCONVERTED, NAMED_BASELINE, NAMED_ONE_HOT),
    "either: each is the right fit for its own dummies, and neither coding is more correct",
    changes,
    extensions=extensions,
    evident=evident,
)
