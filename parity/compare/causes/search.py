"""Best-first search for the hypotheses that account for one case. It knows no cause by name.

A hypothesis's score is the cost of its forms less the digits of its evidence, and the least is the
best. The stationarity equations bound the digits without a refit, so hypotheses are refitted in the
order of that bound, until none that is left could be a rival of the best.
"""

import heapq
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import count

import numpy as np

from parity.compare.causes.candidate_fit import CandidateFit
from parity.compare.causes.catalogue import CAUSES
from parity.compare.causes.costs import Costs
from parity.compare.causes.explanation import Strengths
from parity.compare.causes.interface import CREDIT, FITTED, FREE, Form, Hypothesis, Trial
from parity.compare.causes.measure import FLOOR, Baseline, measure, widened
from parity.compare.causes.screen import Screen, screens
from parity.compare.causes.strengths import Reading, Readings
from parity.compare.distance import coefficient_units
from parity.errors import ParityError
from parity.model.arrays import Array

#: Hypotheses are kept up to this far behind the best, since other cases may lower their cost.
REACH = 4.5
#: A further form must add this many digits, or the hypothesis is only the plainer one again.
_WORTHWHILE = 1.0
#: For a small case: the combinations whose strengths are named, the readings kept of each, the
#: refits, and the hypotheses that are extended. Pasted numbers are one case, and get more.
_COMBINATIONS, _READINGS, _REFITS, _EXTENDED, _PASTED = 12, 10, 12, 3, 5
#: The multiplications to spend on refits, whatever the size of the case.
_WORK = 2e10


@dataclass(frozen=True, eq=False)
class _Lead:
    """One of a screen's combinations, with its strengths named."""

    screen: Screen
    r: int
    v: int
    reading: Reading
    strengths: Strengths
    #: The most digits that it can have.
    digits: float

    @property
    def keys(self) -> frozenset[str]:
        return frozenset(f.key for f in (*self.screen.forms(self.r, self.v), *self.reading.forms))

    def hypothesis(self, reading: Reading | None = None) -> Hypothesis:
        return self.screen.hypothesis(self.r, self.v, reading or self.reading, self.strengths)


@dataclass(eq=False)
class Search:
    fit: CandidateFit
    base: Baseline
    #: Forms that the answer is known to have, and that `fit` already allows for.
    given: tuple[Form, ...] = ()
    trials: list[Trial] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._changes = [change for cause in CAUSES for change in cause.changes(self.fit)]
        self.costs = Costs(self.fit, (change.form.key for change in self._changes))
        self._effort = _PASTED if self.fit.hints.slack else 1
        self._refits = int(np.clip(_WORK / self.fit.work, 3, _REFITS * self._effort))
        self._best = 0.0
        self._order = count(1)

    def score(self, trial: Trial) -> float:
        return self.costs.total(trial.hypothesis.keys) - trial.digits - trial.credit

    def run(self) -> list[Trial]:
        """The trials that are within reach of the best, best first."""
        plain: list[tuple[float, int, _Lead]] = []
        for found in screens(self.fit, self._changes, self.base):
            if not self.trials and not plain:
                plain = [(-np.inf, 0, self._leads(found[0], 0, 0)[0])]
                self._refit(plain[0][2])
            self._follow(found, plain)
            if self._settled():
                break
        if not self._settled():
            extended = min(_EXTENDED * self._effort, self._refits_allowed() // 3 + 1)
            for _, _, lead in sorted(plain)[:extended]:
                self._extend(lead)
        kept = [t for t in self.trials if self.score(t) <= self._best + REACH]
        return sorted((t for t in kept if not self._needless(t)), key=self.score)

    def _refits_allowed(self) -> int:
        return int(np.clip(_WORK / self.fit.work, 3, _REFITS * self._effort))

    def _follow(self, found: Sequence[Screen], unfitted: list[tuple[float, int, _Lead]]) -> None:
        """Name the strengths of the best combinations, and refit the best of those."""
        order, heap = self._order, []
        for bound, screen, r, v in self._combinations(found):
            if bound - CREDIT > self._best + REACH:
                break
            as_glmnet, *others = self._leads(screen, r, v)
            leads = [as_glmnet, *others] if as_glmnet.keys else others
            heap += [(self.costs.total(one.keys) - one.digits, next(order), one) for one in leads]
            for one in (as_glmnet, *[one for one in others if not one.reading.fitted][:1]):
                if one.keys:
                    unfitted.append((bound + self.costs.total(one.keys), next(order), one))
        heapq.heapify(heap)
        refits = self._refits
        while heap and refits and heap[0][0] - CREDIT <= self._best + REACH:
            lead = heapq.heappop(heap)[2]
            if not self._outdone(
                lead.keys, lead.digits, lead.digits >= self.base.most - _WORTHWHILE
            ):
                refits -= 1
                self._refit(lead)

    def _combinations(self, found: Sequence[Screen]) -> Iterator[tuple[float, Screen, int, int]]:
        """In order of the least score that each can have."""
        cheap, ranked = self.costs.cheap, []

        def least(changes: Sequence[object]) -> float:
            forms = (change.form for change in changes if change)  # type: ignore[attr-defined]
            return sum(0.3 if form.key in cheap else form.cost for form in forms)

        for screen in found:
            costs = np.add.outer(
                [least(some) for some in screen.misreports],
                [least(pair) for pair in screen.reweighs],
            )
            spare = screen.equations.free.sum(axis=(1, 2, 3))[:, None] + (self.base.intercept > 0)
            noise, scales = screen.noise[:, None], screen.scales[:, None]
            digits = self._digits(np.sqrt(screen.misfit), noise, scales, spare)
            # Two free strengths fit two equations, so the plain reading tells such leads apart.
            alpha = screen.problem.options.alpha
            as_glmnet = np.sqrt(screen.sums.misfit(alpha, 1 - alpha))
            named = np.fmax(self._digits(as_glmnet, noise, scales, spare), digits - 0.5)
            bounds = least(screen.recasts) + costs - np.nan_to_num(named, nan=-99)
            for i in np.argsort(bounds, axis=None)[: _COMBINATIONS * self._effort].tolist():
                r, v = divmod(i, bounds.shape[1])
                ranked.append((float(bounds[r, v]) - 0.5, screen, r, v))
        yield from sorted(ranked, key=lambda item: item[0])[: _COMBINATIONS * self._effort]

    def _digits(self, residual: Array, noise: Array, scale: Array, spare: Array) -> Array:
        """About the most digits that a hypothesis with this residual can have."""
        base = self.base
        within = np.fmax(base.by_residual(base.noise / 3, spare), base.most * (spare > 0))
        digits = base.by_residual(residual * scale, spare)
        return np.where(residual <= 2 * noise, np.fmax(digits, within), digits)

    def _leads(self, screen: Screen, r: int, v: int) -> list[_Lead]:
        """glmnet's own strengths, and then the readings that may score best."""
        strengths, unit, slope = screen.strengths(r, v)
        readings = Readings.of(strengths, self.fit.has_lambdas)
        below = slope * np.maximum(strengths.floor - readings.l1, 0)
        residual = np.sqrt(screen.misfit[r, v] + unit * readings.misfit(strengths) + below**2)
        if np.isinf(screen.slacks[r].coefs).any():  # a number is missing, so only a refit can tell
            residual = np.minimum(residual, screen.noise[r]) / (
                readings.costs(self.costs.cheap) == 0
            )
        spare = (
            screen.equations.free[r].sum() + (self.base.intercept > 0) - readings.free.sum(axis=0)
        )
        digits = np.nan_to_num(
            self._digits(residual, screen.noise[r], screen.scales[r], spare), nan=-99, neginf=-99
        )
        scores = 0.8 * readings.costs(self.costs.cheap) + 0.2 * readings.costs(frozenset()) - digits
        chosen = dict.fromkeys([0, *np.argsort(scores, kind="stable")[:_READINGS].tolist()])
        return [_Lead(screen, r, v, readings[i], strengths, float(digits[i])) for i in chosen]

    def _refit(self, lead: _Lead) -> None:
        with suppress(ParityError):  # the problem as posed has no optimum that can be certified
            trial = self._measured(lead.hypothesis())
            if lead.reading.fitted and self.fit.hints.slack and trial.slopes > FLOOR:
                trial = max(trial, self._sharpened(lead, trial), key=lambda one: one.digits)
            self._keep(trial)

    def _measured(self, h: Hypothesis) -> Trial:
        refit = h.solve(h.problem, h.answer.lambdas)
        h = replace(h, forms=(*self.given, *h.forms), slack=widened(h, refit))
        return measure(self.fit, self.base, h, refit)

    def _sharpened(self, lead: _Lead, trial: Trial) -> Trial:
        """With the fitted constants that bring the refit furthest inside the intervals."""
        from scipy.optimize import linprog

        h, reading = trial.hypothesis, lead.reading
        known = np.isfinite(h.slack.coefs) & ((h.answer.coefs != 0) | (trial.refit.coefs != 0))
        room = (h.slack.coefs + self.fit.tolerance / coefficient_units(h.problem))[known]
        steps = 1e-5 * np.eye(4)[list(reading.fitted)] * reading.constants
        nudged = (lead.hypothesis(reading.at(reading.constants + step)) for step in steps)
        moves = [
            (one.solve(one.problem, one.answer.lambdas).coefs - trial.refit.coefs)[known]
            for one in nudged
        ]
        a, b = (
            np.transpose(moves) / room[:, None],
            (h.answer.coefs - trial.refit.coefs)[known] / room,
        )
        ones = np.ones((len(b), 1))
        found = linprog(
            np.append(np.zeros(len(steps)), 1),
            np.block([[a, -ones], [-a, -ones]]),
            np.append(b, -b),
            bounds=[*[(-2e4, 2e4)] * len(steps), (0, None)],
        )
        if not found.success:
            return trial
        return self._measured(lead.hypothesis(reading.at(reading.constants + found.x[:-1] @ steps)))

    def _extend(self, lead: _Lead) -> None:
        h = lead.hypothesis()
        for cause in CAUSES:
            with suppress(ParityError):
                for extension in cause.extensions(self.fit, h):
                    if self._settled():
                        return
                    self._keep(self._measured(extension))

    def _keep(self, trial: Trial) -> None:
        """Keep a trial, and those amendments of it that are improvements."""
        forms = [form for form in trial.hypothesis.forms if not form.incidental]
        if len(forms) > 1 and any(form.alone for form in forms):
            return
        found = [trial]
        for cause in CAUSES:
            for old in found[-2:]:
                looseness = (c.looseness for c in self.costs.followed(old.hypothesis.keys))
                old = replace(old, looseness=max(looseness, default=0.0))
                promising = self.score(old) <= self._best + REACH + CREDIT or old.level > old.slopes
                for h in cause.amendments(self.fit, old) if promising else ():
                    same = h.answer is old.hypothesis.answer and h.slack is old.hypothesis.slack
                    new = (
                        replace(old, hypothesis=h)
                        if same
                        else measure(self.fit, self.base, h, old.refit)
                    )
                    if (
                        new.digits + new.credit > old.digits + old.credit
                        or new.remaining < old.remaining / 2
                    ):
                        found.append(new)
                found.sort(key=self.score, reverse=True)
        self.trials += found
        self._best = min(self._best, *map(self.score, found))

    def _settled(self) -> bool:
        """Whether the best trial is exact, on more equations than leave room for a rival."""
        best = min(self.trials, key=self.score, default=None)
        if best is None or best.remaining > 10 * FLOOR or self.fit.hints.slack:
            return False
        keys = best.hypothesis.keys
        if self.costs.total(keys) >= (FITTED if len(keys) > 1 else FREE):  # an extension is cheaper
            return False
        nonzero = best.hypothesis.answer.coefs != 0
        spread = (nonzero.any(axis=(0, 1)).sum(), nonzero.any(axis=(1, 2)).sum())
        return (
            best.spare >= 8
            and min(spread) >= 3
            and not np.isinf(best.hypothesis.slack.intercepts).any()
        )

    def _outdone(self, keys: frozenset[str], digits: float, exact: bool = True) -> bool:
        """Whether a cheaper trial, with only some of these forms, has about as many digits."""
        keys |= {form.key for form in self.given}
        return any(
            t.hypothesis.keys < keys
            and t.digits > digits - _WORTHWHILE
            and self.costs.total(t.hypothesis.keys) <= self.costs.total(keys)
            for t in self.trials
            if not t.hypothesis.is_loose and (t.exact or not exact)
        )

    def _needless(self, trial: Trial) -> bool:
        h = trial.hypothesis
        own = h.keys - {h.forms[-1].key} if h.is_loose else h.keys
        return self._outdone(own, trial.digits, trial.exact)
