"""Scoring combinations of changes by the stationarity equations, without solving anything."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations, product

import numpy as np

from parity.compare.causes import measure
from parity.compare.causes.candidate_fit import CandidateFit
from parity.compare.causes.explanation import Constants, Strengths
from parity.compare.causes.interface import Change, Form, Hypothesis, Misreport, Recast, Reweigh
from parity.compare.causes.measure import Baseline
from parity.compare.causes.r_call import RCall
from parity.compare.causes.refit import refit
from parity.compare.causes.stationarity import ROUNDING, Equations, Sums, with_best_constant
from parity.compare.causes.strengths import Reading
from parity.compare.distance import coefficient_units
from parity.compare.solution import Solution
from parity.errors import ParityError
from parity.model.arrays import Array
from parity.model.penalty import penalty_factors
from parity.model.problem import INTERCEPT, Problem

_MOST_RECASTS = 3
#: Limits on the work for one case: answers scored, their multiplications, and one batch's entries.
_MOST_ANSWERS, _MOST_WORK, _MOST_ENTRIES = 2000, 3e9, 4e6
#: A larger residual is not put down to rounding, which a restatement may have inflated.
_MOST_NOISE = 0.01
_Reweighs = tuple[Reweigh | None, Reweigh | None]


@dataclass(frozen=True, eq=False)
class Screen:
    """R ways to read the answer under V penalties, on one problem."""

    fit: CandidateFit
    problem: Problem
    recasts: Sequence[Recast]
    misreports: Sequence[tuple[Misreport, ...]]
    reweighs: Sequence[_Reweighs]
    answers: list[Solution]
    slacks: list[Solution]
    l1: Array  # (V, p), per unit of strength
    l2: Array
    equations: Equations
    sums: Sums  # (R, V)
    best: tuple[Array, Array]  # (R, V) each
    #: The least squared residual, (R, V), and the residual that rounding would leave, (R,).
    misfit: Array
    noise: Array
    #: (R,): what makes a residual comparable with the baseline's.
    scales: Array

    def forms(self, r: int, v: int) -> tuple[Form, ...]:
        changes = (*self.recasts, *self.misreports[r], *self.reweighs[v])
        return tuple(change.form for change in changes if change)

    def strengths(self, r: int, v: int) -> tuple[Strengths, float, float]:
        """The best strengths; the squared residual that is their metric's unit; and the residual
        of the zero coefficients for each unit that L1 is below the floor."""
        equations = self.equations
        l1, l2 = (float(part[r, v]) for part in self.best)
        misfit = np.square(equations.residuals(l1 * self.l1[v], l2 * self.l2[v])[r]).sum()
        unit = float(misfit + self.noise[r] ** 2)
        m11, m12, m22 = (float(part[r, v]) / unit for part in self.sums[:3])
        push = equations.lambdas[r, :, None, None] * self.l1[v] + 0 * equations.held[r]
        needed = np.where(push > 0, equations.held[r] / push, 0)
        worst = np.unravel_index(needed.argmax(), needed.shape)
        floor, slope = min(float(needed[worst]), 1e100), push[worst] * equations.weight[worst[-1]]
        return Strengths(l1, l2, floor, (m11, m12, m22), self._constants(v)), unit, float(slope)

    def hypothesis(self, r: int, v: int, reading: Reading, strengths: Strengths) -> Hypothesis:
        """Its problem has the alpha, and its answer the lambdas, that glmnet would be given."""
        pose = partial(_posed, reweighs=self.reweighs[v], reading=reading)
        problem, total = pose(self.problem), sum(reading.strengths)
        answer, slack = self.answers[r], self.slacks[r]
        values = {m.form.key: m.value for m in self.misreports[r] if m.value is not None}
        return Hypothesis(
            (*self.forms(r, v), *reading.forms),
            problem,
            replace(answer, lambdas=answer.lambdas * total),
            replace(slack, lambdas=slack.lambdas * (total or 1)),
            pose,
            self._r_call(r, v, reading),
            next((recast.solve for recast in self.recasts if recast.solve), refit),
            len(reading.fitted) + len(values),
            values | reading.values,
            Strengths(*reading.strengths, strengths.floor, strengths.metric, strengths.constants),
            "".join(misreport.detail for misreport in self.misreports[r]),
        )

    def _r_call(self, r: int, v: int, reading: Reading) -> RCall | None:
        scale, factors = _weights(self.problem, self.reweighs[v], reading.constants[0])
        call = RCall(self.fit.x, scale=scale, factors=factors if self.reweighs[v][1] else None)
        for changed in (*(one.r for one in self.misreports[r]), *(one.r for one in self.recasts)):
            if changed is None:
                return None
            call = replace(call, **changed)
        return call

    def _constants(self, v: int) -> Constants:
        problem, given = self.problem, self.fit.problem
        family, options = problem.family, problem.options
        ratio = family.ridge_scale / given.family.ridge_scale
        per_sd = self.l2[v] * family.ridge_scale / self.l1[v] / problem.moments.sd
        raw = fitted = sd_y = None
        if options.penalty_factor is not None and problem.names[-1] is not INTERCEPT:
            used = problem.penalty.lower < problem.penalty.upper
            rescaled = penalty_factors(options, family, problem.moments)[used]
            raw = float(np.maximum(options.penalty_factor[used], 0).sum() / rescaled.sum())
            fitted = float(1 / rescaled.mean())
        if options.family == "gaussian" and not given.intercept:
            z = family.y - (0 if options.offset is None else options.offset)
            sd_y = float(np.sqrt(family.w @ np.square(z - family.w @ z))) or None
        lambdas, factors = self.fit.answer.lambdas, given.options.penalty_factor
        return Constants(
            options.alpha,
            problem.n,
            weight=None if family.total_weight == problem.n else family.total_weight,
            s_y=float(family.eta_unit) if family.spec.name == "gaussian" else None,
            given_s_y=None if ratio == 1 else ratio,
            raw_factors=raw,
            fitted_factors=fitted,
            scaled=bool((np.abs(per_sd[np.isfinite(per_sd)] - 1) < 1e-12).all()),
            sd_y=sd_y,
            infinite_factor=factors is not None and bool(np.isinf(factors).any()),
            only_lambda=float(lambdas[0]) if len(lambdas) == 1 and lambdas[0] else None,
        )


def _weights(problem: Problem, reweighs: _Reweighs, c: float = 1.0) -> tuple[Array, Array]:
    """The scales and the factors. A constant column, such as the intercept's, is never scaled."""
    scaling, factoring = reweighs
    scale = problem.moments.sd if problem.options.standardize else np.ones(problem.p)
    scale = scaling.scale(problem) if scaling and scaling.scale else scale
    factors = penalty_factors(problem.options, problem.family, problem.moments)
    factors = factoring.factors(problem) if factoring and factoring.factors else factors
    return np.where(problem.moments.constant, 1 / c, scale), factors


def _posed(problem: Problem, reweighs: _Reweighs, reading: Reading) -> Problem:
    (a, b), (s, v) = reading.strengths, _weights(problem, reweighs, reading.constants[0])
    alpha = a / (a + b) if a + b else problem.options.alpha
    l1, l2 = alpha * v * s, (1 - alpha) * v * s * s / problem.family.ridge_scale
    options = replace(problem.options, alpha=alpha, standardize=bool((s != 1).any()))
    return replace(problem, options=options, penalty=replace(problem.penalty, l1=l1, l2=l2))


def screens(fit: CandidateFit, changes: Sequence[Change], base: Baseline) -> Iterator[list[Screen]]:
    """In rounds: each recast alone, each misreport, and then combinations, within a budget."""
    problem, points = fit.problem, len(fit.answer) * fit.problem.k
    misreports = _misreports(fit, [change for change in changes if isinstance(change, Misreport)])
    reweighs = _reweighs([change for change in changes if isinstance(change, Reweigh)])
    sets = _recast_sets([change for change in changes if isinstance(change, Recast)])
    singles = [chosen for chosen in sets if len(chosen) == 1]
    rounds: list[list[tuple[Sequence[Recast], Sequence[tuple[Misreport, ...]]]]] = [
        [((), [()]), *((chosen, [()]) for chosen in singles)],
        [((), misreports)],
        [
            *((chosen, misreports) for chosen in singles),
            *((chosen, [()]) for chosen in sets[len(singles) :]),
        ],
    ]
    budget = int(np.clip(_MOST_WORK / (problem.x.size * points), 24, _MOST_ANSWERS))
    batch = max(1, int(_MOST_ENTRIES / (points * (problem.n + problem.p))))
    for plan in rounds:
        found = []
        for chosen, ways in plan:
            for start in range(0, min(len(ways), budget), batch):
                some = ways[start : start + min(batch, budget)]
                budget -= len(some)
                try:
                    found += [_screen(fit, chosen, some, reweighs, base)] if some else []
                except ParityError:  # the data do not allow this recast
                    break
        yield found


def _recast_sets(recasts: Sequence[Recast]) -> list[tuple[Recast, ...]]:
    """Smallest first. Any number of options may be ignored, as by a candidate with **kwargs."""
    omitting = [recast for recast in recasts if recast.omits]
    return [
        chosen
        for size in range(1, max(_MOST_RECASTS, len(omitting)) + 1)
        for chosen in combinations(recasts if size <= _MOST_RECASTS else omitting, size)
        if len({recast.slot for recast in chosen}) == size
        if size == 1 or not any(recast.form.alone for recast in chosen)
    ]


def _misreports(fit: CandidateFit, given: Sequence[Misreport]) -> list[tuple[Misreport, ...]]:
    """Each alone, an incidental one with any other, and the first of each cause in pairs."""
    if not fit.used.any():
        return []
    firsts = {change.form.cause: change for change in reversed(given)}
    pairs = (
        (a, b)
        for a, b in combinations(given, 2)
        if a.form.cause != b.form.cause
        if a.form.incidental or (a is firsts[a.form.cause] and b is firsts[b.form.cause])
    )
    return [*((change,) for change in given), *pairs]


def _reweighs(given: Sequence[Reweigh]) -> list[_Reweighs]:
    scales, factors = ([t for t in given if getattr(t, name)] for name in ("scale", "factors"))
    return list(product([None, *scales], [None, *factors]))


def _screen(
    fit: CandidateFit,
    recasts: Sequence[Recast],
    misreports: Sequence[tuple[Misreport, ...]],
    reweighs: Sequence[_Reweighs],
    base: Baseline,
) -> Screen:
    problem = fit.problem
    steps: list[Callable[[Solution], Solution]] = []
    for recast in recasts:
        steps.append(partial(recast.restate, problem))
        problem = recast.apply(problem)
    answers, slacks = [], []
    for some in misreports:
        answer, slack = fit.answer, fit.slack
        for step in (*(misreport.undo for misreport in some), *steps):
            answer, slack = step(answer), fit.slack_of(step, slack)
        answers.append(
            with_best_constant(problem, answer) if np.isinf(slack.coefs).any() else answer
        )
        slacks.append(slack)
    s, v = map(np.array, zip(*(_weights(problem, pair) for pair in reweighs), strict=True))
    l1, l2 = v * s, v * s * s / problem.family.ridge_scale
    equations = Equations.of(problem, answers)
    sums = equations.by_column().pooled(l1, l2)
    best = sums.solve()
    misfit = np.nan_to_num(sums.misfit(*best), nan=np.inf, posinf=np.inf)
    misfit = np.maximum(misfit - 2 * ROUNDING * sums.yy, 0)
    penalty, noise, scales = problem.penalty, [], []
    for r, (answer, slack) in enumerate(zip(answers, slacks, strict=True)):
        beyond = np.abs(answer.coefs - np.clip(answer.coefs, penalty.lower, penalty.upper))
        misfit[r] += np.square(
            np.maximum(beyond - slack.coefs, 0) * coefficient_units(problem)
        ).sum()
        scales.append(base.scale(problem, answer))
        own = measure.noise(problem, answer, slack, equations.gradient[r])
        noise.append(min(own, _MOST_NOISE) + measure.FLOOR / scales[-1])
    return Screen(
        *(fit, problem, recasts, misreports, reweighs, answers, slacks, l1, l2, equations),
        *(sums, best, misfit, np.array(noise), np.array(scales)),
    )
