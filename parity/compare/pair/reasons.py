"""Every reason why two models differ. They agree only where there is none."""

from collections.abc import Iterator

import numpy as np

from parity.compare import outcome, verdict
from parity.compare.causes.diagnose import diagnose
from parity.compare.distance import dependent
from parity.compare.findings import Finding, pool
from parity.compare.pair import predictions, preprocessing
from parity.compare.pair.penalties import other_penalty
from parity.compare.pair.result import Difference
from parity.compare.pair.side import Side
from parity.compare.pair.verdict import Judge
from parity.compare.result import AGREEING, CaseResult
from parity.compare.rounded import COARSEST
from parity.data.naming import settings_of
from parity.model.arrays import Array
from parity.saved.model import Values

#: Where the optimum is not unique, new rows may differ this many times more than training rows.
_NEW_ROWS = 10


def unused_columns(judge: Judge) -> list[Difference]:
    """Of two models that each say how they are fitted: what would tell once they are refitted."""
    if not all(side.problem and side.model.slack is None for side in judge.pair.sides):
        return []
    more, fix = (
        " Its coefficients are 0, so that matters only in a refit.",
        "Mend it, or accept it with --ignore-unused.",
    )
    return [Difference("unused-column", d.text + more, d.columns, fix) for d in judge.columns[1]]


def reasons(judge: Judge) -> list[Difference]:
    """Why they predict differently."""
    found = list(_whatever_the_coefficients(judge, judge.columns[0]))
    if judge.same:
        return found
    if judge.agree:
        return [*found, *_not_unique(judge)]
    found += [cause for cause in _causes(judge, judge.columns[0]) if cause not in found]
    return found or [Difference("unexplained", "The coefficients differ.", confirmed=False)]


def _whatever_the_coefficients(judge: Judge, columns: list[Difference]) -> Iterator[Difference]:
    pair = judge.pair
    for side in pair.sides:  # columns that parity made, and that are shown to be the wrong ones
        fault = judge.errors[side.name].fault if side.name in judge.errors else None
        if fault and fault.cause == "other-data" and side.model.coded_here:
            yield fault
    if judge.hidden > COARSEST:
        text = f"The coefficients' rounding could hide a scaled difference of {judge.hidden:.2g}."
        yield Difference("rounding", text, fix="Write them with more digits.")
    if not (judge.linear or judge.same):
        odd = (s for s in pair.sides if pair.expressed[s.name].misfit.max() > pair.tolerance)
        yield from columns or (preprocessing.other_form(pair, side) for side in odd)
    yield from predictions.other_labels(pair)
    yield from (refused := list(preprocessing.on_new_rows(pair)))
    if judge.same and not refused and judge.hidden <= pair.tolerance:
        usual = pair.gap(*(pair.link(side, side.sample) for side in pair.sides)).max()
        if (apart := _new_gaps(judge) > _NEW_ROWS**2 * max(usual, pair.tolerance)).any():
            text = (
                f"The models predict the training rows alike, but not new row {apart.argmax() + 1}."
            )
            yield preprocessing.unusual(pair, text, apart)


def _causes(judge: Judge, columns: list[Difference]) -> Iterator[Difference]:
    """What the models themselves show comes first. Only without that is a cause inferred."""
    pair = judge.pair
    faults = [judge.defects.get(name) or e.fault for name, e in judge.errors.items() if e.fault]
    # A file's settings are only assumed, so they count once glmnet has confirmed them.
    known = pair.lead.model.slack is None or judge.verdicts[pair.lead.name] in AGREEING
    shown = [*filter(None, faults), *columns, *(other_penalty(pair) if known else ())]
    yield from shown
    if shown or not judge.linear:
        return
    if judge.standard is None:
        fix = "Give glmnet's --lambda and --alpha, to learn which is at the optimum."
        yield Difference("unexplained", "The coefficients differ.", fix=fix, confirmed=False)
        return
    for side in (side for side in pair.sides if judge.verdicts[side.name] not in AGREEING):
        yield from _diagnosed(judge, side)


def _diagnosed(judge: Judge, side: Side) -> Iterator[Difference]:
    if side.model.slack is not None and side.model.asked is not None:
        if judge.is_glmnets_file(side):
            text = (
                f"{side.name} is glmnet's fit at lambda {side.model.asked:.7g} of the table's "
                f"own columns, which is not {judge.pair.lead.name}'s problem."
            )
            yield Difference("lambda", text)
        yield from (_stated(side, finding) for finding in judge.explain(side).findings)
        return
    if side.model.slack is not None:
        text = f"{side.name} is not at the optimum of {judge.pair.lead.name}'s problem."
        fix = (
            f"Give glmnet's --lambda and --alpha, to check whether {side.name} is what it returns."
        )
        yield Difference("unexplained", text, fix=fix, confirmed=False)
        return
    if judge.judged(side, "glmnet") == "loose":
        text = f"{side.name} solves the right problem, but stopped short of the optimum."
        fix = f"Refit {side.name} with a smaller tol, or accept it with --precision glmnet."
        yield Difference("convergence", text, fix=fix)
        return
    c = judge.compare(judge.nearest(side), "exact")
    judgement = verdict.judge(c)
    found = outcome.fields(c, judgement, 0)
    if judgement.verdict == "mismatch":
        found["diagnosis"] = diagnose(c, judgement)
    settings, shape = settings_of(c.problem.options.changed()), (c.problem.n, c.problem.p)
    case = CaseResult(id=side.name, suite="", fixture="", settings=settings, shape=shape, **found)
    yield from (_stated(side, finding) for finding in pool([case])[1])


def _new_gaps(judge: Judge) -> Array:
    pair, (a, b) = judge.pair, judge.pair.sides
    if not (isinstance(a.new, Values) and isinstance(b.new, Values)):
        return np.zeros(0)
    return np.nan_to_num(pair.gap(pair.link(a, a.new), pair.link(b, b.new)), nan=0)


def _not_unique(judge: Judge) -> Iterator[Difference]:
    """Two optima predict the training rows alike, but need not predict others so."""
    pair, problem = judge.pair, judge.pair.problem
    usual = pair.gap(*(pair.link(side, side.training) for side in pair.sides)).max()
    apart = _new_gaps(judge) > _NEW_ROWS * max(usual, pair.tolerance)
    used = np.any([own.coefs[:, 1:] != 0 for own in pair.expressed.values()], axis=(0, 1))
    if apart.any() and dependent(problem, used & (problem.penalty.l2 == 0)):
        text = (
            "Both models are at an optimum, but there are several, as some columns are "
            f"duplicates in the training rows. They are not in new row {apart.argmax() + 1}, "
            "which the models predict differently."
        )
        yield Difference("not-unique", text, fix="Drop the duplicates, or copy the coefficients.")


def _stated(side: Side, finding: Finding) -> Difference:
    causes, fix = finding.probable or finding.causes, finding.setting or finding.fix
    confirmed = not finding.probable and causes not in ([], ["unexplained"])
    text = f"For {side.name}: {finding.title.rstrip('.')}."
    return Difference("+".join(causes) or "unexplained", text, fix=fix, confirmed=confirmed)
