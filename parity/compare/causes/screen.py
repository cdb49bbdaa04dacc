"""Scoring combinations of twists by the stationarity equations, without solving anything."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, product

import numpy as np

from parity.compare.causes import penalty_factor
from parity.compare.causes.confirm import Account, within_limits
from parity.compare.causes.explanation import Constants, Strengths
from parity.compare.causes.multipliers import readings
from parity.compare.causes.stationarity import ROUNDING, Equations, Sums
from parity.compare.causes.twists import Form, Misreport, Recast, Reweigh, Suspect, Twist
from parity.compare.solution import Solution
from parity.errors import ParityError
from parity.model.arrays import Array, Mask
from parity.model.penalty import penalty_factors
from parity.model.problem import INTERCEPT, Problem

#: A misfit within this factor of another is no worse than it.
MARGIN = 9.0
#: The square of a residual that is as good as none.
NEGLIGIBLE = 1e-18
_MOST_RECASTS = 3
#: Limits on the work for one case: answers scored, their multiplications, and one batch's entries.
_MOST_ANSWERS, _MOST_WORK, _MOST_ENTRIES = 2000, 3e10, 1e7


@dataclass(frozen=True, eq=False)
class Screen:
    """R ways to read the answer under V penalties, on one problem. The first of each is plain."""

    suspect: Suspect
    problem: Problem
    answer_forms: list[tuple[Form, ...]]
    answers: list[Solution]
    reported: Solution
    penalty_forms: list[tuple[Form, ...]]
    l1: Array  # (V, p), per unit of strength
    l2: Array
    equations: Equations
    columns: Sums  # (R, p)
    sums: Sums  # (R, V)
    best: tuple[Array, Array]  # (R, V) each
    misfit: Array  # (R, V)

    @property
    def exact(self) -> Mask:
        return self.misfit <= MARGIN * ROUNDING * self.sums.yy + NEGLIGIBLE

    @property
    def glmnet_misfit(self) -> float:
        """Of the first answer and penalty, with no multiplier."""
        alpha = self.problem.options.alpha
        return float(self.sums.misfit(alpha, 1 - alpha)[0, 0])

    def forms(self, r: int, v: int) -> tuple[Form, ...]:
        return self.answer_forms[r] + self.penalty_forms[v]

    def _strengths(self, r: int, v: int, sharp: bool) -> Strengths:
        equations, alpha = self.equations, self.problem.options.alpha
        l1, l2 = (float(part[r, v]) for part in self.best)
        misfit = self.misfit[r, v]
        if sharp:
            misfit = np.square(equations.residuals(l1 * self.l1[v], l2 * self.l2[v])[r]).sum()
        room = float(MARGIN * misfit + NEGLIGIBLE)
        m11, m12, m22 = (float(part[r, v]) / room for part in self.sums[:3])
        floor = 0.0
        if m11 * m22 <= m12 * m12 * (1 + 1e-9):  # the zeros must settle what the rest leaves open
            held = equations.held[r] - (np.sqrt(room) + 1e-7) / equations.weight
            needed = held / (equations.lambdas[r, :, None, None] * self.l1[v])
            floor = min(float(np.fmax.reduce(needed, axis=None, initial=0)), 1e100)
        if m11 == 0:  # no equation has a penalty in it, so any strengths above the floor will do
            l1 = max(2 * floor, alpha)
            l2, m11, m22 = l1 * (1 - alpha) / (alpha or 1), 1e-250, 1e-250
        return Strengths(l1, l2, floor, (m11, m12, m22), self._constants(v))

    def account(self, r: int, v: int, sharp: bool = False) -> Account | None:
        """The problem with the strengths in their cheapest naming, if they have one.

        A penalised intercept may have strengths of its own. `sharp` sums the residuals anew, for
        an effect so faint at the large lambdas that it is lost in the rounding of `sums`.
        """
        strengths = self._strengths(r, v, sharp)
        if not (reading := next(readings(strengths), None)):
            return None
        problem, free = self.problem, self.equations.free[r]
        l1s, l2s = reading.l1 * self.l1[v], reading.l2 * self.l2[v]
        if problem.names[-1] is INTERCEPT:
            own = Sums(*(part[r, -1:] for part in self.columns))
            if own.aa[0] > 0 and own.misfit(l1s[-1], l2s[-1]) > MARGIN * self.misfit[r, v]:
                l1s[-1:], l2s[-1:] = own.solve()
            free = free[..., :-1]
        posed = replace(problem, penalty=replace(problem.penalty, l1=l1s, l2=l2s))
        answer = self.answers[r]
        return Account(self.forms(r, v), posed, answer, self.reported, int(free.sum()), strengths)

    def _constants(self, v: int) -> Constants:
        problem, given = self.problem, self.suspect.problem
        family, options = problem.family, problem.options
        ratio = family.ridge_scale / given.family.ridge_scale
        per_sd = (self.l2[v] * family.ridge_scale / self.l1[v])[~problem.moments.constant]
        raw, fitted = penalty_factor.multipliers(problem)
        return Constants(
            options.alpha,
            problem.n,
            weight=None if family.total_weight == problem.n else family.total_weight,
            s_y=float(family.eta_unit) if family.spec.name == "gaussian" else None,
            given_s_y=None if ratio == 1 else ratio,
            raw_factors=raw,
            fitted_factors=fitted,
            scaled=bool((np.abs(per_sd - 1) > 1e-12).any() or options.standardize > bool(v)),
        )


def screens(suspect: Suspect, twists: Sequence[Twist]) -> Iterator[Screen]:
    """The plain reading alone, and then ever more elaborate ones, while the budget lasts."""
    problem, points = suspect.problem, len(suspect.answer) * suspect.problem.k
    recasts = [twist for twist in twists if isinstance(twist, Recast)]
    misreports = _misreports(suspect, [t for t in twists if isinstance(t, Misreport)])
    reweighs = _reweighs([twist for twist in twists if isinstance(twist, Reweigh)])
    sets = _recast_sets(recasts)
    singles = [chosen for chosen in sets if len(chosen) == 1]
    plan: list[tuple[Sequence[Recast], Sequence[tuple[Misreport, ...]]]]
    plan = [((), [()]), *((chosen, [()]) for chosen in singles), ((), misreports)]
    plan += [(chosen, [()]) for chosen in sets[len(singles) :]]
    plan += [(chosen, misreports) for chosen in singles if chosen[0].slot != "intercept"]
    budget = int(np.clip(_MOST_WORK / (problem.x.size * points), 8, _MOST_ANSWERS))
    batch = max(1, int(_MOST_ENTRIES / (points * (problem.n + problem.p))))
    for chosen, ways in plan:
        for start in range(0, min(len(ways), budget), batch):
            some = ways[start : start + min(batch, budget)]
            budget -= len(some)
            try:
                yield _screen(suspect, chosen, some, reweighs)
            except ParityError:  # the data do not allow this recast
                break


def _recast_sets(recasts: Sequence[Recast]) -> list[tuple[Recast, ...]]:
    """Smallest first. Any number of options may be ignored, as by a candidate with **kwargs."""
    ignored = [recast for recast in recasts if "ignored" in recast.form.key]
    return [
        chosen
        for size in range(1, max(_MOST_RECASTS, len(ignored)) + 1)
        for chosen in combinations(recasts if size <= _MOST_RECASTS else ignored, size)
        if len({recast.slot for recast in chosen}) == size
    ]


def _misreports(suspect: Suspect, given: Sequence[Misreport]) -> list[tuple[Misreport, ...]]:
    """Each alone, and the first of each cause in pairs. None applies to an answer of zeros."""
    if not suspect.used.any():
        return []
    firsts = {twist.form.cause: twist for twist in reversed(given)}
    return [*((twist,) for twist in given), *combinations(firsts.values(), 2)]


def _reweighs(given: Sequence[Reweigh]) -> list[tuple[Reweigh | None, Reweigh | None]]:
    scales, factors = ([t for t in given if getattr(t, name)] for name in ("scale", "factors"))
    return list(product([None, *scales], [None, *factors]))


def _screen(
    suspect: Suspect,
    recasts: Sequence[Recast],
    misreports: Sequence[tuple[Misreport, ...]],
    reweighs: Sequence[tuple[Reweigh | None, Reweigh | None]],
) -> Screen:
    problem, answers = suspect.problem, [_undone(suspect.answer, some) for some in misreports]
    reported = suspect.answer
    for recast in recasts:
        reported, *answers = (recast.restate(problem, answer) for answer in (reported, *answers))
        problem = recast.apply(problem)
    own = problem.moments.sd if problem.options.standardize else np.ones(problem.p)
    given = penalty_factors(problem.options, problem.family, problem.moments)
    s = np.array([a.scale(problem) if a and a.scale else own for a, _ in reweighs])
    v = np.array([b.factors(problem) if b and b.factors else given for _, b in reweighs])
    s[:, problem.moments.constant] = 1
    l1, l2 = v * s, v * s * s / problem.family.ridge_scale
    equations = Equations.of(problem, answers)
    columns = equations.by_column()
    among = np.arange(problem.p) < problem.p - (problem.names[-1] is INTERCEPT)
    sums = columns.pooled(l1, l2, among)
    best = sums.solve()
    misfit = np.nan_to_num(sums.misfit(*best), nan=np.inf, posinf=np.inf)
    misfit[[not within_limits(problem, answer, suspect.tolerance) for answer in answers]] = np.inf
    if not among[-1]:  # the intercept's own equations must show a penalty
        last = Sums(*(part[:, -1] for part in columns))
        misfit[MARGIN * last.misfit(*last.solve()) > last.yy + NEGLIGIBLE] = np.inf
    return Screen(
        suspect,
        problem,
        [(*(t.form for t in recasts), *(t.form for t in some)) for some in misreports],
        answers,
        reported,
        [tuple(twist.form for twist in pair if twist) for pair in reweighs],
        l1,
        l2,
        equations,
        columns,
        sums,
        best,
        misfit,
    )


def _undone(answer: Solution, misreports: Sequence[Misreport]) -> Solution:
    for misreport in misreports:
        answer = misreport.undo(answer)
    return answer
