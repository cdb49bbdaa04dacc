"""The one judge: from two answers to a verdict. Every doubt ends in a failing one.

`points.TABLE` says what the coefficients are at each lambda. The lambdas, the constraints and every
further quantity must then hold too, and the worst case of the table gives the verdict.
"""

from dataclasses import replace

import numpy as np
from msgspec import structs

from parity.candidates.answer import CandidateError
from parity.compare import further, lambdas
from parity.compare.breakdown import breakdown, excuse
from parity.compare.comparison import Comparison, Difference, Judgement
from parity.compare.constraints import violations
from parity.compare.optimum import Optimum
from parity.compare.points import Case, Points
from parity.compare.result import AGREEING, BY_BOUND, Verdict, storable
from parity.compare.solution import Solution, scores
from parity.compare.standard import Returned, Standard
from parity.model.arrays import Mask
from parity.model.problem import Problem

DEFAULT_TOLERANCE = 1e-6
_FAITHFUL = "these are the numbers that glmnet itself returns, though it stops short of the optimum"
_PASSING: dict[Case, tuple[Verdict, str]] = {
    "loose": ("loose", "it solves glmnet's problem about as precisely as glmnet does by default"),
    "faithful": ("faithful", _FAITHFUL),
    "equivalent": (
        "equivalent",
        "the optimum is not unique; both sides are optimal and predict alike",
    ),
    "match": ("match", ""),
}


def judge(c: Comparison) -> Judgement:
    """Raises CandidateError if a further quantity, such as df, has a wrong shape or NaN."""
    asked = c.problem.options.lambdas
    if asked is None or len(asked) != len(c.ours) or not (labels := lambdas.unlike(c, asked)):
        return _judge(c)
    # The fits were asked for at these lambdas, so a wrong label is a fault of its own.
    ours = replace(c.ours, lambdas=asked)
    rest = _judge(replace(c, ours=ours, our_scores=scores(c.problem, ours)))
    if rest.verdict == "mismatch":
        sizes = {rest.differing[0]: rest.max_diff or 0.0, **(rest.other_diffs or {})}
    else:
        sizes = {} if rest.verdict in AGREEING or rest.excuse else {"coefs": 0.0}
    found = [
        replace(labels[0], quantity=q, size=sizes.get(q, 0.0)) for q in rest.differing or sizes
    ]
    return _mismatch(c, labels + found, ("lambdas", *rest.compared))


def _judge(c: Comparison) -> Judgement:
    points = Points(c)
    exact = len(c.ours) == len(c.theirs) and c.by_lambda.max() <= c.tolerance
    found = _by_table(points) if exact else None
    if found and found.verdict != "mismatch":
        return found
    for returned in c.standard.loose_answers:
        if (copied := _as_returned(c, returned)) and (copied.verdict == "faithful" or not found):
            return copied
    return found or _by_table(points)


def judge_by_bound(problem: Problem, ours: Solution, tolerance: float) -> Judgement | None:
    """A match, where the error bound alone shows the coefficients to be right at given lambdas."""
    asked, optimum = problem.options.lambdas, Optimum(problem, tolerance)
    if asked is None or not np.array_equal(asked, ours.lambdas) or violations(problem, ours):
        return None
    return (
        Judgement("match", compared=BY_BOUND)
        if optimum.confirms(optimum.bound(ours)).all()
        else None
    )


def judge_error(standard: Standard, error: CandidateError) -> Judgement:
    """For a problem that may have no answer, as a random one may: an error is a fault only where
    glmnet shows that it has one."""
    answer, optimum = standard.reference.answer, standard.optimum
    whole = not answer.failure and 0 < len(standard.tightest.points) == len(answer.lambdas)
    if whole and (optimum.bound(standard.points) <= optimum.tolerance).all():
        return Judgement("error", str(error))
    return Judgement("undecided", f"glmnet has no definite answer either: {error}")


def _as_returned(c: Comparison, returned: Returned) -> Judgement | None:
    """Where the whole path is one of glmnet's loose answers, the rest is held to that answer."""
    theirs, everywhere = returned.points, np.ones(len(c.ours), dtype=bool)
    if lambdas.unlike(c, theirs.lambdas) or c.against(theirs).max() > c.tolerance:
        return None
    compared, found = further.against_returned(c, returned)
    if wrong := violations(c.problem, c.ours) + [one for one in found if not one.loose]:
        return _mismatch(c, wrong, ("coefs", *compared))
    worst = c.worst_coefficient(everywhere, theirs)
    return Judgement(
        *_PASSING["loose" if found else "faithful"], *worst, compared=("coefs", *compared)
    )


def _by_table(points: Points) -> Judgement:
    c, cases = points.c, points.cases
    broken = breakdown(c)
    recounted = not broken and lambdas.ends_by_its_own_count(c)
    found = [] if recounted else lambdas.wrong_lambdas(c, broken is not None)
    compared = ["lambdas" if found else "coefs"]
    if found and not broken and lambdas.rounding_decides(c):
        return Judgement("undecided", "round-off decides where glmnet's own path starts or ends")
    found += _wrong_coefficients(points, bool(found) and not broken)
    found += violations(c.problem, c.ours[~cases["wrong"]])
    try:
        further_compared, more = further.against_standard(points, not (broken or recounted))
    except CandidateError:
        if not found:
            raise
        further_compared, more = [], [replace(found[0], quantity="unusable", size=np.inf)]
    loose, more = any(one.loose for one in more), [one for one in more if not one.loose]
    if found or more:
        return _mismatch(c, found + more, (*compared, *([] if found else further_compared)))
    with_glmnet = points.guided | cases["match"] | cases["equivalent"] | cases["faithful"]
    judged = _passed(points, broken, recounted)
    if judged.verdict == "undecided":
        return judged
    if loose and judged.verdict in AGREEING:
        judged = replace(judged, verdict="loose", message=_PASSING["loose"][1])
    return replace(judged, compared=("coefs", *further_compared) if with_glmnet.any() else BY_BOUND)


def _wrong_coefficients(points: Points, shared_only: bool) -> list[Difference]:
    """`shared_only` leaves out lambdas that the candidate should not have had at all."""
    c, wrong = points.c, points.cases["wrong"]
    if wrong[: c.shared].any():
        message = "the coefficients differ from glmnet's"
        return [Difference("coefs", *c.worst_coefficient(wrong), message)]
    if not wrong.any() or (shared_only and c.our_scores.kkt[wrong].max() <= c.tolerance):
        return []
    size, worst = c.worst_coefficient(wrong, points.best(wrong)[0])
    message = "the coefficients are not at the optimum, at a lambda that glmnet did not reach"
    return [Difference("coefs", size, structs.replace(worst, implied=True), message)]


def _mismatch(c: Comparison, found: list[Difference], compared: tuple[str, ...]) -> Judgement:
    """The first difference is reported. All are kept, so that accepting one accepts no other."""
    first, sizes = found[0], {d.quantity: d.size for d in found[::-1] if d.quantity != "coefs"}
    if (beyond := c.our_scores.kkt[c.shared :].max(initial=0)) > c.tolerance:
        sizes["kkt"] = beyond
    others = {name: storable(size) for name, size in sizes.items()}
    differing = tuple(dict.fromkeys(d.quantity for d in found))
    return Judgement(
        "mismatch", first.message, first.size, first.worst, None, compared, others, differing
    )


def _passed(points: Points, broken: str | None, recounted: bool) -> Judgement:
    """The verdict where nothing is wrong."""
    c, cases = points.c, points.cases
    if cases["undecided"].any():
        at = c.ours.lambdas[cases["undecided"]][0]
        message = (
            f"at lambda {at:.6g} the data fix the coefficients too weakly to confirm them to "
            f"{c.tolerance:g}, as with near-duplicate columns or separated classes; "
            "leave that lambda out, or raise the tolerance"
        )
        return Judgement("undecided", message)
    off = cases["optimal"]
    if broken or off[: c.shared].any():
        found = _glmnet_off(c, off, broken)
        if not (found.excuse and cases["loose"].any()):
            return found
    if recounted:
        message = "the optimum is not unique, so neither is the count of columns that ends the path"
        return Judgement("equivalent", message, *c.worst_coefficient(~off))
    case = next(case for case in _PASSING if cases[case].any())
    other = points.best(cases[case])[0] if case == "loose" else None
    return Judgement(*_PASSING[case], *c.worst_coefficient(cases[case], other))


def _glmnet_off(c: Comparison, off: Mask, broken: str | None) -> Judgement:
    how = broken or f"its KKT residual is {c.their_scores.kkt.max():.1e}"
    message = f"the candidate is within tolerance of the optimum, and glmnet is not: {how}"
    among = off if off[: c.shared].any() else ~off
    diff, worst = c.worst_coefficient(among) if c.shared else (None, None)
    return Judgement("glmnet-off", message, diff, worst, excuse(c, off, broken))
