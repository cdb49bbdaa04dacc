"""Whether two models are the same, agree or differ.

They are the same where their coefficients in one coding are. Otherwise they agree only where the
one judge finds each at the optimum of the lead's problem. An R model that is shown to be glmnet's
usual fit of this table is judged by the optimum of its own problem, which it stands for.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from parity.candidates.answer import Answer
from parity.compare import verdict
from parity.compare.comparison import Comparison, compare
from parity.compare.distance import coefficient_units, differences, distance
from parity.compare.findings import Finding
from parity.compare.pair import preprocessing, r_choices, r_error
from parity.compare.pair.pair import Pair
from parity.compare.pair.penalties import other_penalty
from parity.compare.pair.result import Difference
from parity.compare.pair.side import Side, point, table
from parity.compare.result import AGREEING, Distance, Precision
from parity.compare.standard import Standard
from parity.model.arrays import Array
from parity.oracle.source import Reference


class Explained(NamedTuple):
    verdict: str
    findings: list[Finding]


@dataclass(frozen=True, eq=False)
class Judge:
    pair: Pair
    precision: Precision
    glmnet: str
    #: Judges a coefficient file against live glmnet, since it has no path to show R's error.
    explain: Callable[[Side], Explained]

    @classmethod
    def of(
        cls, pair: Pair, precision: Precision, glmnet: str, explain: Callable[[Side], Explained]
    ) -> "Judge":
        a, b = map(r_error.with_alpha, pair.sides)
        pair = replace(pair, sides=(a, b), lead=a if pair.lead.name == "A" else b)
        return cls(pair, precision, glmnet, cache(explain))

    @cached_property
    def errors(self) -> dict[str, r_error.RError]:
        return {side.name: r_error.measure(side) for side in self.pair.sides if side.model.path}

    @cached_property
    def defects(self) -> dict[str, Difference]:
        sound = (
            s for s in self.pair.sides if s.name in self.errors and self.errors[s.name].convergence
        )
        return {s.name: found for s in sound if (found := r_choices.uncentred_cox(s, self.glmnet))}

    @cached_property
    def linear(self) -> bool:
        """Whether both are linear models on the common columns."""
        return all(e.misfit.max() <= self.pair.tolerance for e in self.pair.expressed.values())

    @cached_property
    def hidden(self) -> float:
        """The largest scaled difference that rounding could hide."""
        problem, slack = self.pair.problem, sum(e.slack for e in self.pair.expressed.values())
        assert isinstance(slack, np.ndarray)
        level = (slack[:, 0] + slack[:, 1:] @ np.abs(problem.centre)) / self.pair.unit
        return float(
            max((slack[:, 1:] * coefficient_units(problem)).max(), level.max() * problem.intercept)
        )

    @cached_property
    def same(self) -> bool:
        pair, (a, b) = self.pair, self.pair.expressed.values()
        if pair.gap(*(pair.link(side, side.sample) for side in pair.sides)).max() <= pair.tolerance:
            return True
        nearest = np.clip(a.coefs, b.coefs - a.slack - b.slack, b.coefs + a.slack + b.slack)
        apart = differences(pair.problem, point(nearest), point(a.coefs)).max()
        return self.linear and bool(apart <= pair.tolerance)

    @cached_property
    def agree(self) -> bool:
        return self.linear and all(self.verdicts[side.name] in AGREEING for side in self.pair.sides)

    @cached_property
    def standard(self) -> Standard | None:
        lead, problem = self.pair.lead, self.pair.problem
        if lead.best is None or lead.model.coefs is None:
            return None
        usual = lead.name in self.errors and not self.errors[lead.name].fault
        default = self._answer(lead.model.coefs) if usual else None
        reference = Reference(self._answer(table(lead.best)), "live", {}, (), default=default)
        return Standard.of(problem, reference, self.pair.tolerance)

    @cached_property
    def verdicts(self) -> dict[str, str]:
        return {side.name: self._verdict(side) for side in self.pair.sides}

    def _verdict(self, side: Side) -> str:
        if self.standard is None:
            return "undecided"
        error = self.errors.get(side.name)
        found = "mismatch" if error and error.fault else self.judged(side, self.precision)
        if found in ("match", "equivalent") or side.best is None:
            return found
        if (not error.fault) if error else self.is_glmnets_file(side):
            ideal = self.compare(self.pair.common(side, table(side.best)), "exact")
            return "faithful" if verdict.judge(ideal).verdict in AGREEING else found
        return "loose" if self._within_r_error(side) else found

    def is_glmnets_file(self, side: Side) -> bool:
        is_file = side.model.slack is not None and side.model.asked is not None
        return is_file and self.explain(side).verdict in AGREEING

    def _within_r_error(self, side: Side) -> bool:
        """Whether it states the lead's very problem, and is a loose fit of it that is nearer to
        the optimum than R's own. R's error then outweighs its own."""
        pair = self.pair
        if not (side.model.strengths and self.standard and self.standard.default):
            return False
        if self.columns[0] or list(other_penalty(pair)):
            return False
        own, allowed = self.from_optimum(side), self.from_optimum(pair.lead)
        nearer = (
            own
            and allowed
            and own.coefs <= allowed.coefs
            and own.predictions <= allowed.predictions
        )
        return bool(nearer) and self.judged(side, "glmnet") == "loose"

    def from_optimum(self, side: Side) -> Distance | None:
        own, best = self.pair.expressed[side.name], self.pair.lead.best
        if best is None or own.misfit.max() > self.pair.tolerance:
            return None
        return distance(self.pair.problem, point(own.coefs, best.lambdas[0]), best)

    @cached_property
    def columns(self) -> tuple[list[Difference], list[Difference]]:
        if self.linear and self.pair.other.model.slack is not None:  # a file's are only assumed
            return [], []
        return preprocessing.other_columns(self.pair)

    def judged(self, side: Side, precision: Precision) -> str:
        return verdict.judge(self.compare(self.nearest(side), precision)).verdict

    def nearest(self, side: Side) -> Array:
        """Of the coefficients that round to the side's, the nearest to the optimum."""
        own, best = self.pair.expressed[side.name], self.pair.lead.best
        assert best
        return np.clip(table(best), own.coefs - own.slack, own.coefs + own.slack)

    def compare(self, coefs: Array, precision: Precision) -> Comparison:
        assert self.standard
        return compare(self.standard, self._answer(coefs), precision=precision)

    def _answer(self, coefs: Array) -> Answer:
        problem = self.pair.problem
        intercepts, slopes = problem.unstack(
            coefs[None, :, 0] * problem.family.has_intercept, coefs[None, :, 1:]
        )
        assert problem.options.lambdas is not None
        return Answer(
            {"lambdas": problem.options.lambdas, "intercepts": intercepts, "coefs": slopes}
        )
