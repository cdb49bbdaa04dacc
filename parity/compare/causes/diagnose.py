"""Diagnosing one case alone, so that no result depends on how a run is divided."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from msgspec import structs

from parity.compare.causes import clues, quantities, r_call
from parity.compare.causes.candidate_fit import CandidateFit, Hints
from parity.compare.causes.catalogue import CAUSES, FORMS, MINOR, MULTIPLIERS
from parity.compare.causes.curve import Curve
from parity.compare.causes.explanation import Diagnosis, Explanation, Strengths
from parity.compare.causes.interface import FITTED, FREE, Trial
from parity.compare.causes.looseness import USUAL_LOOSENESS
from parity.compare.causes.measure import FLOOR, Baseline
from parity.compare.causes.search import REACH, Search
from parity.compare.causes.setting import setting
from parity.compare.comparison import Comparison, Judgement
from parity.compare.distance import differences
from parity.compare.result import storable

_MOST_STORED = 10


def diagnose(c: Comparison, judgement: Judgement, hints: Hints | None = None) -> Diagnosis:
    """The explanations of a mismatch that are within reach of the best. It never raises."""
    try:
        with np.errstate(all="ignore"):
            warned = any("converge" in note.casefold() for note in c.answer.notes)
            asked, answer = c.problem.options.lambdas, c.ours
            if asked is not None and len(asked) == len(answer):  # as it was judged
                answer = replace(answer, lambdas=asked)
            fit = CandidateFit(
                c.problem, answer, c.tolerance, hints or Hints(), warned, c.theirs.lambdas
            )
            if fit.hints.slack:
                return Diagnosis(of_coefficients(fit), clues.clue(fit))
            return _diagnose(fit, c, judgement)
    except Exception as error:  # a verdict must never be lost to its commentary
        return Diagnosis(clue=f"the diagnosis stopped: {error}")


def diagnose_curve(curve: Curve) -> Diagnosis:
    """For scores that come without their fits, which may be as loose as default glmnet's."""
    with np.errstate(all="ignore"):
        found = quantities.of_curve(curve)
    return Diagnosis(quantities.explanations(found, curve.tolerance, USUAL_LOOSENESS))


def _diagnose(fit: CandidateFit, c: Comparison, judgement: Judgement) -> Diagnosis:
    differing = judgement.differing
    exact = fit.distance <= c.tolerance or c.our_scores.kkt.max() <= FLOOR
    # On its own path, a wrong lambda leaves the coefficients unjudged.
    own_path = ["lambda"] * (c.problem.options.lambdas is None)
    accepted = not {"coefs", "constraints", *own_path}.intersection(differing)
    right = exact or accepted or c.has_glmnets_coefficients
    found = [] if right else of_coefficients(fit)
    if c.precision == "glmnet":
        found = [_without_usual_looseness(one) for one in found]
    sound = right or any(map(_is_glmnet_loosely, found[:1]))
    recomputed = quantities.of_comparison(c, differing, curves=sound, loose=not exact)
    # Another objective has another path and other scores, but a loose fit has much the same.
    recomputed = [one for one in recomputed if sound or one.independent]
    others = quantities.explanations(recomputed, c.tolerance, 0 if exact else USUAL_LOOSENESS)
    if right:
        clue = f"the coefficients are right, and the difference is in {', '.join(differing)}"
        return Diagnosis(others, "" if others else clue)
    return Diagnosis(found, clues.clue(fit), others)


def of_coefficients(fit: CandidateFit) -> list[Explanation]:
    """Best first."""
    base = Baseline.of(fit)
    searches = [Search(fit, base)]
    searches += [Search(own, base, forms) for cause in CAUSES for own, forms in cause.evident(fit)]
    scored = sorted(
        ((s.score(t), s, t) for s in searches for t in s.run()), key=lambda item: item[0]
    )
    kept: dict[frozenset[str], tuple[Search, Trial]] = {}
    for score, search, trial in scored:
        if score <= scored[0][0] + REACH:
            kept.setdefault(trial.hypothesis.keys, (search, trial))
    chosen = _varied(list(kept.values()))
    trials = [trial for _, trial in chosen]
    return [_explanation(search, trial, trials) for search, trial in chosen]


def _varied(ranked: Sequence[tuple[Search, Trial]]) -> list[tuple[Search, Trial]]:
    """The best few, and for each form of the very best, the best that does without it."""
    needed = set(range(min(_MOST_STORED, len(ranked))))
    for form in ranked[0][1].hypothesis.forms if ranked else ():
        for lacks in (lambda f: f.key != form.key, lambda f: f.cause != form.cause):  # noqa: B023
            rivals = (i for i, (_, t) in enumerate(ranked) if all(map(lacks, t.hypothesis.forms)))
            needed.add(next(rivals, 0))
    return [ranked[i] for i in sorted(needed)]


def _explanation(search: Search, trial: Trial, trials: Sequence[Trial]) -> Explanation:
    fit, h = search.fit, trial.hypothesis
    exact = trial.exact
    free = any(form.cost >= FREE for form in h.forms)  # its numbers could soak up a real difference
    near = (
        trial.remaining <= USUAL_LOOSENESS * fit.distance if free else trial.kkt <= USUAL_LOOSENESS
    )
    reproduces = exact or near
    costs, followed = search.costs.of(h.keys), search.costs.followed(h.keys)
    acts = len(h.forms) > h.is_loose or exact
    usable = acts and (reproduces or h.is_loose)
    return Explanation(
        tuple(dict.fromkeys(form.key for form in h.forms)),
        storable(trial.remaining),
        trial.spare,
        h.strengths and _storable(h.strengths),
        h.sign,
        storable(trial.kkt),
        storable(trial.remaining / max(fit.distance, FLOOR)),
        h.detail,
        digits=round(trial.digits + trial.credit, 3),
        credit=trial.credit,
        costs={key: round(cost, 3) for key, cost in costs.items() if cost != FORMS[key].cost},
        values={key: storable(value) for key, value in h.values.items()},
        doubtful=[
            m.form.key
            for m in MULTIPLIERS
            if m.form.cost >= FITTED and m.constant in ("m", "c")
            if abs(h.values.get(m.form.key, np.inf) - 1) <= fit.hints.lambda_rounding
        ],
        reproduces=reproduces,
        same_fit=next(i for i, other in enumerate(trials) if _same_fit(trial, other)),
        packages=list(dict.fromkeys(convention.name for convention in followed)),
        glmnet_call=r_call.code(h.r, h.problem, h.answer.lambdas) if h.r and usable else "",
        setting=setting(fit, h, followed) if usable else "",
        found_lambda=None if fit.has_lambdas else float(h.answer.lambdas[0]),
    )


def _storable(strengths: Strengths) -> Strengths:
    return structs.replace(strengths, metric=tuple(map(storable, strengths.metric)))


def _same_fit(a: Trial, b: Trial) -> bool:
    """Whether two hypotheses predict the very same numbers."""
    if a is b or a.refit.coefs.shape != b.refit.coefs.shape:
        return a is b
    unrounded = not a.hypothesis.slack.coefs.any()
    if unrounded and max(a.remaining, b.remaining) <= 10 * FLOOR:
        return True
    pairs = ((a.refit, b.refit), (a.hypothesis.answer, b.hypothesis.answer))
    close = 10 * FLOOR + 1e-3 * min(a.remaining, b.remaining)
    return all(differences(a.hypothesis.problem, *pair).max() <= close for pair in pairs)


def _is_glmnet_loosely(one: Explanation) -> bool:
    return len(one.forms) == bool(one.loose) and (one.reproduces or bool(one.loose))


def _without_usual_looseness(one: Explanation) -> Explanation:
    """Where fits may be as loose as glmnet's, that is no fault to list beside a real one."""
    real = tuple(key for key in one.forms if FORMS[key].cause not in MINOR)
    if not (one.loose and one.kkt <= USUAL_LOOSENESS and any(not FORMS[k].observed for k in real)):
        return one
    return structs.replace(one, forms=real, loose=None, reproduces=True)
