"""Whether two models are the same, agree or differ.

They are the same where their coefficients in one coding are. Otherwise they agree only where the
one judge finds each at the optimum of the lead's problem. An R model that is shown to be glmnet's
usual fit of this table is judged by the optimum of its own problem, which it stands for.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from parity.candidates.answer import Answer
from parity.compare import outcome, verdict
from parity.compare.causes.diagnose import diagnose
from parity.compare.comparison import Comparison, compare
from parity.compare.distance import coefficient_units, dependent, differences, distance
from parity.compare.findings import Finding, pool
from parity.compare.pair import predictions, preprocessing, r_choices, r_error
from parity.compare.pair.pair import Pair
from parity.compare.pair.penalties import Penalties, other_penalty
from parity.compare.pair.result import Coefficient, Compared, Difference, ModelSummary, Outcome
from parity.compare.pair.side import Side, point, table
from parity.compare.result import AGREEING, CaseResult, Distance, Precision, storable
from parity.compare.rounded import COARSEST
from parity.compare.solution import Solution, terms
from parity.compare.standard import Standard
from parity.data.naming import settings_of
from parity.model.arrays import Array
from parity.oracle.source import Reference
from parity.saved.model import Values

#: Where the optimum is not unique, new rows may differ this many times more than training rows.
_NEW_ROWS = 10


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

    def result(self) -> Compared:
        pair, family = self.pair, self.pair.problem.family
        matter, harmless = self._columns
        found = list(self._whatever_the_coefficients(matter))
        if not self._same and not self._agree:
            found += [d for d in self._causes(matter) if d not in found]
            found = found or [
                Difference("unexplained", "The coefficients differ.", confirmed=False)
            ]
        elif not self._same:
            found += self._not_unique()
        state: Outcome = "differ" if found else "same" if self._same else "agree"
        return Compared(
            outcome=state,
            reason=self._reason(state),
            tolerance=pair.tolerance,
            precision=self.precision,
            family=pair.table.outcome.options["family"],
            classes=[str(label) for label in family.classes],
            coding="the table"
            if pair.lead.sample.design is None
            else "A"
            if pair.lead.name == "A"
            else "B",
            models=(self._summary(pair.sides[0]), self._summary(pair.sides[1])),
            differences=found,
            harmless=harmless,
            notes=[note for note in self._notes() if not any(note in d.text for d in found)],
            predictions=predictions.compared(pair),
            coefficients=self._coefficients(),
        )

    @cached_property
    def _errors(self) -> dict[str, r_error.RError]:
        return {side.name: r_error.measure(side) for side in self.pair.sides if side.model.path}

    @cached_property
    def _defects(self) -> dict[str, Difference]:
        sound = (
            s
            for s in self.pair.sides
            if s.name in self._errors and self._errors[s.name].convergence
        )
        return {s.name: found for s in sound if (found := r_choices.uncentred_cox(s, self.glmnet))}

    @cached_property
    def _linear(self) -> bool:
        """Whether both are linear models on the common columns."""
        return all(e.misfit.max() <= self.pair.tolerance for e in self.pair.expressed.values())

    @cached_property
    def _hidden(self) -> float:
        """The largest scaled difference that rounding could hide."""
        problem, slack = self.pair.problem, sum(e.slack for e in self.pair.expressed.values())
        assert isinstance(slack, np.ndarray)
        level = (slack[:, 0] + slack[:, 1:] @ np.abs(problem.centre)) / self.pair.unit
        return float(
            max((slack[:, 1:] * coefficient_units(problem)).max(), level.max() * problem.intercept)
        )

    @cached_property
    def _same(self) -> bool:
        pair, (a, b) = self.pair, self.pair.expressed.values()
        if pair.gap(*(pair.link(side, side.sample) for side in pair.sides)).max() <= pair.tolerance:
            return True
        nearest = np.clip(a.coefs, b.coefs - a.slack - b.slack, b.coefs + a.slack + b.slack)
        apart = differences(pair.problem, point(nearest), point(a.coefs)).max()
        return self._linear and bool(apart <= pair.tolerance)

    @cached_property
    def _agree(self) -> bool:
        return self._linear and all(
            self._verdicts[side.name] in AGREEING for side in self.pair.sides
        )

    @cached_property
    def _standard(self) -> Standard | None:
        lead, problem = self.pair.lead, self.pair.problem
        if lead.best is None or lead.model.coefs is None:
            return None
        usual = lead.name in self._errors and not self._errors[lead.name].fault
        default = self._answer(lead.model.coefs) if usual else None
        reference = Reference(self._answer(table(lead.best)), "live", {}, (), default=default)
        return Standard.of(problem, reference, self.pair.tolerance)

    @cached_property
    def _verdicts(self) -> dict[str, str]:
        return {side.name: self._verdict(side) for side in self.pair.sides}

    def _verdict(self, side: Side) -> str:
        if self._standard is None:
            return "undecided"
        error = self._errors.get(side.name)
        found = "mismatch" if error and error.fault else self._judged(side, self.precision)
        if found in ("match", "equivalent") or side.best is None:
            return found
        if (not error.fault) if error else self._is_glmnets_file(side):
            ideal = self._compare(self.pair.common(side, table(side.best)), "exact")
            return "faithful" if verdict.judge(ideal).verdict in AGREEING else found
        return "loose" if self._within_r_error(side) else found

    def _is_glmnets_file(self, side: Side) -> bool:
        is_file = side.model.slack is not None and side.model.asked is not None
        return is_file and self.explain(side).verdict in AGREEING

    def _within_r_error(self, side: Side) -> bool:
        """Whether it states the lead's very problem, and is a loose fit of it that is nearer to
        the optimum than R's own. R's error then outweighs its own."""
        pair = self.pair
        if not (side.model.strengths and self._standard and self._standard.default):
            return False
        if self._columns[0] or list(other_penalty(pair)):
            return False
        own, allowed = self._from_optimum(side), self._from_optimum(pair.lead)
        nearer = (
            own
            and allowed
            and own.coefs <= allowed.coefs
            and own.predictions <= allowed.predictions
        )
        return bool(nearer) and self._judged(side, "glmnet") == "loose"

    def _from_optimum(self, side: Side) -> Distance | None:
        own, best = self.pair.expressed[side.name], self.pair.lead.best
        if best is None or own.misfit.max() > self.pair.tolerance:
            return None
        return distance(self.pair.problem, point(own.coefs, best.lambdas[0]), best)

    @cached_property
    def _columns(self) -> tuple[list[Difference], list[Difference]]:
        if self._linear and self.pair.other.model.slack is not None:  # a file's are only assumed
            return [], []
        return preprocessing.other_columns(self.pair)

    def _judged(self, side: Side, precision: Precision) -> str:
        return verdict.judge(self._compare(self._nearest(side), precision)).verdict

    def _nearest(self, side: Side) -> Array:
        """Of the coefficients that round to the side's, the nearest to the optimum."""
        own, best = self.pair.expressed[side.name], self.pair.lead.best
        assert best
        return np.clip(table(best), own.coefs - own.slack, own.coefs + own.slack)

    def _compare(self, coefs: Array, precision: Precision) -> Comparison:
        assert self._standard
        return compare(self._standard, self._answer(coefs), precision=precision)

    def _answer(self, coefs: Array) -> Answer:
        problem = self.pair.problem
        intercepts, slopes = problem.unstack(
            coefs[None, :, 0] * problem.family.has_intercept, coefs[None, :, 1:]
        )
        assert problem.options.lambdas is not None
        return Answer(
            {"lambdas": problem.options.lambdas, "intercepts": intercepts, "coefs": slopes}
        )

    def _whatever_the_coefficients(self, columns: list[Difference]) -> Iterator[Difference]:
        pair = self.pair
        for side in pair.sides:  # columns that parity made, and that are shown to be the wrong ones
            fault = self._errors[side.name].fault if side.name in self._errors else None
            if fault and fault.cause == "other-data" and side.model.coded_here:
                yield fault
        if self._hidden > COARSEST:
            text = (
                f"The coefficients' rounding could hide a scaled difference of {self._hidden:.2g}."
            )
            yield Difference("rounding", text, fix="Write them with more digits.")
        if not (self._linear or self._same):
            odd = (s for s in pair.sides if pair.expressed[s.name].misfit.max() > pair.tolerance)
            yield from columns or (preprocessing.other_form(pair, side) for side in odd)
        yield from predictions.other_labels(pair)
        yield from preprocessing.on_new_rows(pair)
        if self._same and not self._linear and (apart := self._new_gaps() > pair.tolerance).any():
            yield preprocessing.unusual(
                pair, "The models predict some new rows differently.", apart
            )

    def _causes(self, columns: list[Difference]) -> Iterator[Difference]:
        """What the models themselves show comes first. Only without that is a cause inferred."""
        pair = self.pair
        faults = [self._defects.get(name) or e.fault for name, e in self._errors.items() if e.fault]
        # A file's settings are only assumed, so they count once glmnet has confirmed them.
        known = pair.lead.model.slack is None or self._verdicts[pair.lead.name] in AGREEING
        shown = [*filter(None, faults), *columns, *(other_penalty(pair) if known else ())]
        yield from shown
        if shown or not self._linear:
            return
        if self._standard is None:
            fix = "Give glmnet's --lambda and --alpha, to learn which is at the optimum."
            yield Difference("unexplained", "The coefficients differ.", fix=fix, confirmed=False)
            return
        for side in (side for side in pair.sides if self._verdicts[side.name] not in AGREEING):
            yield from self._diagnosed(side)

    def _diagnosed(self, side: Side) -> Iterator[Difference]:
        if side.model.slack is not None and side.model.asked is not None:
            if self._is_glmnets_file(side):
                text = (
                    f"{side.name} is glmnet's fit at lambda {side.model.asked:.7g} of the table's "
                    f"own columns, which is not {self.pair.lead.name}'s problem."
                )
                yield Difference("lambda", text)
            yield from (_stated(side, finding) for finding in self.explain(side).findings)
            return
        if self._judged(side, "glmnet") == "loose":
            text = f"{side.name} solves the right problem, but stopped short of the optimum."
            fix = f"Refit {side.name} with a smaller tol, or accept it with --precision glmnet."
            yield Difference("convergence", text, fix=fix)
            return
        c = self._compare(self._nearest(side), "exact")
        judgement = verdict.judge(c)
        found = outcome.fields(c, judgement, 0)
        if judgement.verdict == "mismatch":
            found["diagnosis"] = diagnose(c, judgement)
        settings, shape = settings_of(c.problem.options.changed()), (c.problem.n, c.problem.p)
        case = CaseResult(
            id=side.name, suite="", fixture="", settings=settings, shape=shape, **found
        )
        yield from (_stated(side, finding) for finding in pool([case])[1])

    def _new_gaps(self) -> Array:
        pair, (a, b) = self.pair, self.pair.sides
        if not (isinstance(a.new, Values) and isinstance(b.new, Values)):
            return np.zeros(0)
        return np.nan_to_num(pair.gap(pair.link(a, a.new), pair.link(b, b.new)), nan=0)

    def _not_unique(self) -> Iterator[Difference]:
        """Two optima predict the training rows alike, but need not predict others so."""
        pair, problem = self.pair, self.pair.problem
        usual = pair.gap(*(pair.link(side, side.training) for side in pair.sides)).max()
        apart = self._new_gaps() > _NEW_ROWS * max(usual, pair.tolerance)
        used = np.any([own.coefs[:, 1:] != 0 for own in pair.expressed.values()], axis=(0, 1))
        if apart.any() and dependent(problem, used & (problem.penalty.l2 == 0)):
            text = (
                "Both models are at an optimum, but there are several, as some columns are "
                f"duplicates in the training rows. They are not in new row {apart.argmax() + 1}, "
                "which the models predict differently."
            )
            yield Difference(
                "not-unique", text, fix="Drop the duplicates, or copy the coefficients."
            )

    def _reason(self, state: Outcome) -> str:
        if state == "same":
            rounded = self._hidden > self.pair.tolerance
            return "the models are the same, to " + (
                f"their rounding of {self._hidden:.2g}" if rounded else "the tolerance"
            )
        if state == "differ":
            return "the models differ"
        errors = {
            "faithful": "R's own error",
            "loose": "a loose fit",
            "equivalent": "their choice among equal optima",
        }
        found = [text for name, text in errors.items() if name in self._verdicts.values()]
        return f"the models agree, but for {' and '.join(found) or 'round-off'}"

    def _summary(self, side: Side) -> ModelSummary:
        pair, model = self.pair, side.model
        penalties = Penalties.of(pair, side)
        lambda_, alpha = (penalties and penalties.settings) or (
            model.in_effect,
            model.options.get("alpha"),
        )
        return ModelSummary(
            label=model.label,
            kind=model.kind,
            sha256=model.sha256,
            versions=model.versions,
            lambda_=lambda_,
            alpha=alpha,
            standing=self._standing(side),
            from_optimum=self._from_optimum(side),
        )

    def _standing(self, side: Side) -> str:
        """How it stands to the optimum of its own problem, or else of the lead's."""
        error, problem, best = self._errors.get(side.name), side.problem, side.best
        if error and not error.convergence:
            return "How far it is from its optimum is unknown."
        if error and error.convergence:
            parts = f"{error.convergence.coefs:.2g} from R's convergence"
            if error.interpolation:
                parts += (
                    f" and {error.interpolation.coefs:.2g} from R's interpolation between lambdas"
                )
            return f"The table reproduces its training deviance. Its scaled error is {parts}."
        if problem and best and side.model.coefs is not None and side.model.slack is None:
            off = distance(problem, point(side.model.coefs, best.lambdas[0]), best).coefs
            place = "at" if off <= side.tolerance else "not at"
            return (
                f"It is {place} the optimum of its own problem, with a scaled error of {off:.2g}."
            )
        if self._same and side.model.slack is not None:
            return "It is known only to its digits."
        if self._standard is None or not self._linear:
            return "It states no problem whose optimum it could be held to."
        return {
            "match": "It is at the optimum.",
            "equivalent": "It is at an optimum, of which there are several.",
            "faithful": "These are the numbers that glmnet returns, short of the optimum.",
            "loose": "It is about as near to the optimum as default glmnet gets.",
        }.get(self._verdicts[side.name], "It is not at the optimum.")

    def _notes(self) -> Iterator[str]:
        yield from self.pair.notes
        for side in self.pair.sides:
            yield from filter(None, [r_choices.clamped(side)])
            if error := self._errors.get(side.name):
                yield from (d.text for d in (error.fault, self._defects.get(side.name)) if d)
                yield from r_choices.exact_choice(side) if error.convergence else ()
        if coded := [side.name for side in self.pair.sides if side.model.coded_here]:
            yield (
                f"The columns of {' and '.join(coded)} were made here from the table. The code "
                "that makes them in production is not checked."
            )
        if "offset" in self.pair.table.outcome.options:
            yield "Predictions are compared without the offset."

    def _coefficients(self) -> list[Coefficient]:
        pair, problem = self.pair, self.pair.problem
        a, b = (point(own.coefs) for own in pair.expressed.values())
        best: Solution | None = pair.lead.best if self._standard else None
        optimum = best.table()[0].tolist() if best else [None] * a.table().size
        apart = map(storable, differences(problem, a, b)[0])
        rows = zip(
            terms(problem),
            a.table()[0].tolist(),
            b.table()[0].tolist(),
            optimum,
            apart,
            strict=True,
        )
        return [Coefficient(*row) for row in rows][not problem.family.has_intercept :]


def _stated(side: Side, finding: Finding) -> Difference:
    causes, fix = finding.probable or finding.causes, finding.setting or finding.fix
    confirmed = not finding.probable and causes not in ([], ["unexplained"])
    text = f"For {side.name}: {finding.title.rstrip('.')}."
    return Difference("+".join(causes) or "unexplained", text, fix=fix, confirmed=confirmed)
