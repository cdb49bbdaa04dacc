"""factor-coding: a factor has another baseline, or a dummy for every level.

A coding maps each factor's columns of x to the level that has no dummy: 0 for x's own baseline,
i for the level of its i-th column, or None where every level has one.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial

import numpy as np

from parity.compare.causes.column_scale import is_binary
from parity.compare.causes.refit import refit
from parity.compare.causes.twists import Form, Recast, Replay, Suspect, Twist
from parity.compare.solution import Solution
from parity.model.arrays import is_sparse
from parity.model.problem import Problem

Baselines = Mapping[tuple[int, ...], int | None]

_FIX = "give both sides the same dummies, since a penalised fit depends on the coding"

BASELINE = Form("factor-coding/baseline", "a factor is fitted against another baseline level", _FIX)
UNCONVERTED = Form(
    "factor-coding/unconverted", "the dummies' coefficients are those of another baseline", _FIX
)
ONE_HOT = Form("factor-coding/one-hot", "every level of a factor is given a dummy", _FIX)


def twists(suspect: Suspect) -> Iterator[Twist]:
    if named := suspect.hints.baselines:
        if None not in named.values():
            yield _converted(named)
        return
    factors = _factors(suspect.problem)
    if last := {columns: len(columns) for columns in factors if len(columns) > 1}:
        yield _converted(last)
        yield _unconverted(last)
    ours, theirs = suspect.answer.coefs[-1, 0], suspect.optimum.coefs[-1, 0]
    flipped: dict[tuple[int, ...], int] = {
        c: 1 for c in factors if len(c) == 1 and ours[c[0]] * theirs[c[0]] < 0
    }
    if flipped:
        yield _unconverted(flipped)
    if flipped and last:
        yield _unconverted(last | flipped)


def replays(suspect: Suspect) -> Iterator[Replay]:
    problem, named = suspect.problem, suspect.hints.baselines
    factors = [] if named else _factors(problem)
    codings: list[Baselines] = [named] if None in named.values() else []
    codings += [dict.fromkeys(c for c in factors if len(c) > most) for most in (0, 1)]
    for baselines in {tuple(coding): coding for coding in codings if coding}.values():
        fit = refit(_recoded(problem, baselines), suspect.answer.lambdas)
        intercepts, coefs = fit.intercepts.copy(), fit.coefs[..., : problem.p].copy()
        for i, columns in enumerate(c for c in baselines if baselines[c] is None):
            intercepts += fit.coefs[..., problem.p + i]
            coefs[..., columns] -= fit.coefs[..., [problem.p + i]]
        yield Replay(ONE_HOT, Solution(fit.lambdas, intercepts, coefs))


def _factors(problem: Problem) -> list[tuple[int, ...]]:
    """Runs of 0/1 columns that share no row and whose names begin alike."""
    by_column = {"penalty_factor", "lower_limits", "upper_limits", "exclude"}
    if is_sparse(problem.x) or problem.options.changed().keys() & by_column:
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


def _unconverted(baselines: Baselines) -> Recast:
    return Recast(UNCONVERTED, "coding", partial(_recoded, baselines=baselines))


def _converted(baselines: Baselines) -> Recast:
    apply = partial(_recoded, baselines=baselines)
    return Recast(BASELINE, "coding", apply, partial(_restated, baselines=baselines))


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
