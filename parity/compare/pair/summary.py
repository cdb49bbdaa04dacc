"""A judged pair, reduced to what a report keeps."""

from collections.abc import Iterator

from parity.compare.distance import differences, distance
from parity.compare.pair import predictions, r_choices
from parity.compare.pair.penalties import Penalties
from parity.compare.pair.reasons import reasons, unused_columns
from parity.compare.pair.result import Coefficient, Compared, ModelSummary, Outcome
from parity.compare.pair.side import Side, point
from parity.compare.pair.verdict import Judge
from parity.compare.result import storable
from parity.compare.solution import Solution, terms


def compared(judge: Judge, ignore_unused: bool) -> Compared:
    pair, found = judge.pair, reasons(judge)
    unused = [] if ignore_unused else unused_columns(judge)
    state: Outcome = "differ" if found or unused else "same" if judge.same else "agree"
    return Compared(
        outcome=state,
        reason="the models predict alike, but prepare the table differently"
        if unused and not found
        else _reason(judge, state),
        tolerance=pair.tolerance,
        precision=judge.precision,
        family=pair.table.outcome.options["family"],
        classes=[str(label) for label in pair.problem.family.classes],
        coding="the table" if pair.lead.sample.design is None else pair.lead.name,
        models=(_summary(judge, pair.sides[0]), _summary(judge, pair.sides[1])),
        differences=[*found, *unused],
        harmless=[] if unused else judge.columns[1],
        notes=[note for note in _notes(judge) if not any(note in d.text for d in found)],
        predictions=predictions.compared(pair),
        coefficients=_coefficients(judge),
    )


def _reason(judge: Judge, state: Outcome) -> str:
    if state == "same":
        rounded = judge.hidden > judge.pair.tolerance
        return "the models are the same, to " + (
            f"their rounding of {judge.hidden:.2g}" if rounded else "the tolerance"
        )
    if state == "differ":
        return "the models differ"
    errors = {
        "faithful": "R's own error",
        "loose": "a loose fit",
        "equivalent": "their choice among equal optima",
    }
    found = [text for name, text in errors.items() if name in judge.verdicts.values()]
    return f"the models agree, but for {' and '.join(found) or 'round-off'}"


def _summary(judge: Judge, side: Side) -> ModelSummary:
    pair, model = judge.pair, side.model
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
        standing=_standing(judge, side),
        from_optimum=judge.from_optimum(side),
    )


def _standing(judge: Judge, side: Side) -> str:
    """How it stands to the optimum of its own problem, or else of the lead's."""
    error, problem, best = judge.errors.get(side.name), side.problem, side.best
    if error and not error.convergence:
        return "How far it is from its optimum is unknown."
    if error and error.convergence:
        parts = f"{error.convergence.coefs:.2g} from R's convergence"
        if error.interpolation:
            parts += f" and {error.interpolation.coefs:.2g} from R's interpolation between lambdas"
        return f"The table reproduces its training deviance. Its scaled error is {parts}."
    if problem and best and side.model.coefs is not None and side.model.slack is None:
        off = distance(problem, point(side.model.coefs, best.lambdas[0]), best).coefs
        place = "at" if off <= side.tolerance else "not at"
        return f"It is {place} the optimum of its own problem, with a scaled error of {off:.2g}."
    if judge.same and side.model.slack is not None:
        return "It is known only to its digits."
    if judge.standard is None or not judge.linear:
        return "It states no problem whose optimum it could be held to."
    return {
        "match": "It is at the optimum.",
        "equivalent": "It is at an optimum, of which there are several.",
        "faithful": "These are the numbers that glmnet returns, short of the optimum.",
        "loose": "It is about as near to the optimum as default glmnet gets.",
    }.get(judge.verdicts[side.name], "It is not at the optimum.")


def _notes(judge: Judge) -> Iterator[str]:
    yield from judge.pair.notes
    for side in judge.pair.sides:
        yield from filter(None, [r_choices.clamped(side)])
        if error := judge.errors.get(side.name):
            yield from (d.text for d in (error.fault, judge.defects.get(side.name)) if d)
            yield from r_choices.exact_choice(side) if error.convergence else ()
        if judge.pair.expressed[side.name].misfit.max() > side.tolerance:
            yield f"{side.name} has other columns, so its coefficients here are approximate."
    if coded := [side.name for side in judge.pair.sides if side.model.coded_here]:
        yield (
            f"The columns of {' and '.join(coded)} were made here from the table. The code "
            "that makes them in production is not checked."
        )
    if "offset" in judge.pair.table.outcome.options:
        yield "Predictions are compared without the offset, so check that both models are given it."


def _coefficients(judge: Judge) -> list[Coefficient]:
    pair, problem = judge.pair, judge.pair.problem
    a, b = (point(own.coefs) for own in pair.expressed.values())
    best: Solution | None = pair.lead.best if judge.standard else None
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
