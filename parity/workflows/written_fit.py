"""Judging coefficients as someone wrote them down: rounded, and perhaps without their lambda."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from parity.candidates.answer import Answer
from parity.compare import outcome, rounded, verdict
from parity.compare.causes.candidate_fit import Hints, Recoded
from parity.compare.causes.choice import choose
from parity.compare.causes.diagnose import diagnose
from parity.compare.causes.refit import nearest_on, read_off, refit
from parity.compare.causes.stationarity import implied_lambdas
from parity.compare.comparison import Comparison, Judgement, compare
from parity.compare.distance import coefficient_units, prediction_differences
from parity.compare.result import NO_INTERCEPT, Precision
from parity.compare.solution import Solution, from_glmnet
from parity.compare.standard import Standard
from parity.data.estimates import Estimates
from parity.errors import ParityError
from parity.model.arrays import Array
from parity.model.problem import Problem
from parity.model.queries import Queries
from parity.oracle.source import Oracle
from parity.report.text import size

#: A lambda that is not given is first looked for this near, as a share, to the one that the slopes
#: imply; each further step looks nearer by the same share.
_NEAR, _STEPS = 0.02, 3
#: Default glmnet is not asked to reproduce numbers that are further than this from the optimum.
_LOOSEST = 0.1


@dataclass(frozen=True, eq=False)
class WrittenFit:
    estimates: Estimates
    #: Its lambdas play no part.
    problem: Problem
    oracle: Oracle
    tolerance: float
    precision: Precision
    #: The columns of each factor, and the package that the user named.
    hints: Hints

    def judged(self, detail: int) -> dict[str, Any]:
        """The fields of a CaseResult, for the nearest numbers that round to the estimates."""
        for estimates, standard, targets in self._readings():
            for target in targets:
                c = self._compare(standard, rounded.nearest(self.problem, estimates, target))
                if (judgement := verdict.judge(c)).verdict != "mismatch":
                    found = outcome.fields(c, judgement, detail)
                    found["notes"] = [*self._notes(estimates.lambdas), *found["notes"]]
                    return found | self._limits(estimates, c, found["notes"], detail)
        return self._mismatch(detail)

    def is_on_path(self, lambdas: Sequence[float]) -> bool:
        """Whether default glmnet's own path has these lambdas. It can outrun the exact one."""
        path = self._path
        return bool(path and np.isclose(path.lambdas[:, None], lambdas, 1e-6, 0).any(axis=0).all())

    @cached_property
    def _path(self) -> Solution | None:
        return self._glmnet(self.problem.with_options(lambdas=None))

    def _readings(self) -> Iterator[tuple[Estimates, Standard, Iterator[Solution]]]:
        """The lambdas that may be meant, the cheapest to find first, with the fits there."""
        given = self.estimates
        if given.has_lambdas:
            yield given, self._as_given, _fits(self._as_given)
        for lambdas, returned in self._other_lambdas():
            if len(set(lambdas)) == len(lambdas):
                estimates, standard = given.at(lambdas), self._standard(np.sort(lambdas)[::-1])
                if returned:  # what a user gets from glmnet depends on how it was called
                    points = returned[np.argsort(-lambdas)]
                    arrays = {"lambdas": points.lambdas} | rounded.to_answer(
                        self.problem, points
                    ).arrays
                    reference = replace(standard.reference, default=Answer(arrays))
                    standard = replace(standard, reference=reference)
                yield estimates, standard, _fits(standard)

    def _other_lambdas(self) -> Iterator[tuple[Array, Solution | None]]:
        """Lambdas that round to those given, and at which the optimum or default glmnet fits."""
        given = self.estimates
        # Most people take their lambda from glmnet's own path, whose warm starts change the digits.
        if path := self._path:
            knots = nearest_on(path, self._written, coefficient_units(self.problem))[0]
            reach = 1.000001 * given.lambda_slack + 1e-9 * knots
            if given.has_lambdas:
                by_value = path.lambdas[
                    np.abs(path.lambdas[:, None] - given.lambdas).argmin(axis=0)
                ]
                knots = np.where(np.abs(knots - given.lambdas) <= reach, knots, by_value)
            if not (np.abs(knots - given.lambdas) > reach).any():
                if self._fits(returned := read_off(path, knots)):
                    yield knots, returned
                elif self._fits(self._optimum(knots)):
                    yield knots, None
        if given.lambda_slack.any() and (best := self._searched(self._optimum, self._start)):
            if self._fits(best):
                yield best.lambdas, None
            elif rounded.excess(self.problem, given, best) <= _LOOSEST:
                if (loose := self._searched(self._default, best.lambdas)) and self._fits(loose):
                    yield loose.lambdas, loose
                elif self.precision == "glmnet":
                    yield best.lambdas, None

    def _searched(self, solve: Callable[[Array], Solution | None], at: Array) -> Solution | None:
        """The fit that is nearest to the estimates, among lambdas that round to theirs."""
        given, slack = self.estimates, self.estimates.lambda_slack
        low, high = (
            (given.lambdas - slack, given.lambdas + slack) if given.has_lambdas else (0, None)
        )
        width, found = np.minimum(slack, _NEAR * at), None
        for _ in range(_STEPS):
            if not ((above := solve(at + width)) and (below := solve(at - width))):
                break
            at = np.clip(rounded.between(self.problem, given, above, below), low, high)
            width = np.minimum(width, at) * _NEAR
            if (
                not (found := solve(at))
                or not self.tolerance < rounded.excess(self.problem, given, found) <= _LOOSEST
            ):
                break
        return found

    def _fits(self, target: Solution | None) -> bool:
        return bool(
            target and rounded.excess(self.problem, self.estimates, target) <= self.tolerance
        )

    def _optimum(self, lambdas: Array) -> Solution | None:
        with suppress(ParityError):
            return refit(self.problem, lambdas)
        return None

    def _default(self, lambdas: Array) -> Solution | None:
        distinct, place = np.unique(-lambdas, return_inverse=True)
        found = self._glmnet(self.problem.with_options(lambdas=-distinct))
        return found[place] if found and len(found) == len(distinct) else None

    def _glmnet(self, problem: Problem) -> Solution | None:
        return from_glmnet(problem, self.oracle.default(problem, Queries())) or None

    @cached_property
    def _written(self) -> Solution:
        return rounded.as_solution(self.estimates.lambdas, self.estimates.values)

    @cached_property
    def _start(self) -> Array:
        """The lambdas as given, or else as the slopes imply them."""
        if self.estimates.has_lambdas:
            return self.estimates.lambdas
        with np.errstate(all="ignore"):
            implied = np.abs(implied_lambdas(self.problem, self._written))
        # Fits that are all zeros imply one lambda, and glmnet takes each only once.
        return np.where(implied > 0, np.nan_to_num(implied), 1) * (
            1 + 1e-12 * np.arange(len(implied))[::-1]
        )

    @cached_property
    def _as_given(self) -> Standard:
        return self._standard(np.sort(self._start)[::-1])

    def _standard(self, lambdas: Array) -> Standard:
        problem = self.problem.with_options(lambdas=lambdas)
        return Standard.of(problem, self.oracle.reference(problem, Queries()), self.tolerance)

    def _compare(self, standard: Standard, points: Solution) -> Comparison:
        return compare(standard, rounded.to_answer(self.problem, points), precision=self.precision)

    def _as_written(self, estimates: Estimates, standard: Standard) -> tuple[Comparison, Judgement]:
        c = self._compare(standard, rounded.as_written(self.problem, estimates, standard.points))
        return c, verdict.judge(c)

    def _mismatch(self, detail: int) -> dict[str, Any]:
        estimates = self.estimates.at(self._start)
        c, judgement = self._as_written(estimates, self._as_given)
        if judgement.verdict != "mismatch":  # at the lambda that the slopes imply, unrounded
            found = outcome.fields(c, judgement, detail)
            found["notes"] = [*self._notes(estimates.lambdas), *found["notes"]]
            return found | self._limits(estimates, c, found["notes"], detail)
        diagnosis = diagnose(c, judgement, self._hints(estimates))
        if (best := choose([diagnosis])[0].best) and best.found_lambda and len(c.ours) == 1:
            there = estimates.at(np.array([best.found_lambda]))
            again = self._as_written(there, self._standard(there.lambdas))
            c, judgement = again if again[1].verdict == "mismatch" else (c, judgement)
        found = outcome.fields(c, judgement, max(detail, outcome.KEPT_TERMS))
        return found | {
            "diagnosis": diagnosis,
            "notes": [*self._notes(c.ours.lambdas), *found["notes"]],
        }

    def _hints(self, estimates: Estimates) -> Hints:
        given, recoded = self.estimates, None
        slack = given.lambda_slack
        if estimates.as_coded is not None:
            values, own_slack = estimates.as_coded
            answer = rounded.as_solution(estimates.lambdas, values)
            recoded = Recoded(estimates.baselines, answer, rounded.as_solution(slack, own_slack))
        # One digit is a choice, two may be rounded, and more are an interval already.
        share = np.nan_to_num(given.lambda_rounding / np.fmax(given.lambdas, 1e-300), posinf=0)
        return replace(
            self.hints,
            slack=rounded.as_solution(slack, estimates.slack),
            recoded=recoded,
            intercept_name=given.intercept_name,
            lambda_rounding=float(share.min()) if len(share) == 1 else 0.0,
            glmnet=self._glmnet,
        )

    def _notes(self, lambdas: Array) -> Iterator[str]:
        given, at = self.estimates, ", ".join(f"{lam:.7g}" for lam in lambdas[:3])
        at += f" and {len(lambdas) - 3:,} more" * (len(lambdas) > 3)
        if not given.has_lambdas:
            yield f"no lambda was given, so the numbers were compared at {at}, where they fit best"
        elif not np.allclose(lambdas, given.lambdas, rtol=1e-6, atol=0):
            yield f"the numbers were compared at lambda {at}, which rounds to the one given"
        if np.isinf(given.slack).any():
            yield NO_INTERCEPT
        zeros, family = ~given.values.any(axis=(0, 2)), self.problem.family
        if family.classes and family.outputs and zeros.sum() == 1:
            yield (
                f"the numbers are stated against class {family.outputs[zeros.argmax()]}; such a "
                "shift of every class leaves the probabilities as they are"
            )

    def _limits(
        self, estimates: Estimates, c: Comparison, notes: list[str], detail: int
    ) -> dict[str, Any]:
        """What a verdict on rounded numbers must add."""
        hidden = rounded.precision(self.problem, estimates)
        written = rounded.as_written(self.problem, estimates, c.ours)
        off = float(prediction_differences(self.problem, written, c.ours).max())
        if off > rounded.COARSEST >= hidden:
            message = (
                f"the numbers are too coarse to use: as they are written, they predict {off:.3g} "
                "times the response's scale away from glmnet, since rounding a slope moves every "
                "prediction by its column's mean; give more digits"
            )
        elif hidden > rounded.COARSEST:
            message = (
                f"the numbers are too coarse to confirm: their rounding could hide a scaled "
                f"difference of {size(hidden)}; give more digits"
            )
        else:
            if (bound := max(hidden, off)) <= self.tolerance:
                return {}
            note = f"the numbers are rounded, so this holds to a scaled difference of {size(bound)}"
            # A report shows the numbers as they were written, and not as they were judged.
            shown = outcome.by_lambda(replace(c, ours=written), detail)
            return shown | {"rounding": bound, "notes": [note, *notes]}
        return {"verdict": "unsupported", "message": message, "compared": [], "max_diff": None}


def _fits(standard: Standard) -> Iterator[Solution]:
    """What the numbers may have been rounded from, the cheapest to find first."""
    yield standard.points
    yield from (returned.points for returned in standard.loose_answers)
    lambdas = standard.problem.options.lambdas
    assert lambdas is not None
    yield standard.optimum.at(lambdas).points
