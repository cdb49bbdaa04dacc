"""Diagnosing one case alone, so that no result depends on how a run is divided."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

import numpy as np
from msgspec.structs import replace

from parity.compare.causes import free_fits, ignored_option, intercept, lambda_lookup
from parity.compare.causes.catalogue import CAUSES
from parity.compare.causes.confirm import Account, confirm
from parity.compare.causes.explanation import Diagnosis, Explanation
from parity.compare.causes.multipliers import readings
from parity.compare.causes.refit import refit
from parity.compare.causes.screen import MARGIN, Screen, screens
from parity.compare.causes.twists import Form, Hints, Suspect
from parity.compare.distance import differences
from parity.compare.verdict import Comparison, Judgement
from parity.errors import ParityError

_MOST_REFITS = 8
#: So many equations on so many columns leave no room for a second exact account.
_DECISIVE = (8, 3)


def diagnose(c: Comparison, judgement: Judgement, hints: Hints | None = None) -> Diagnosis:
    """Every minimal account of a mismatch that a refit bears out. It never raises."""
    try:
        with np.errstate(all="ignore"):
            optimum = refit(c.problem, c.ours.lambdas)
            hints = hints or Hints()
            suspect = Suspect(c.problem, c.ours, optimum, c.tolerance + hints.slope_rounding, hints)
            return _diagnose(suspect, c, judgement)
    except Exception as error:  # a verdict must never be lost to its commentary
        return Diagnosis(clue=f"the diagnosis stopped: {error}")


def _diagnose(suspect: Suspect, c: Comparison, judgement: Judgement) -> Diagnosis:
    term, size = judgement.worst.term if judgement.worst else "", judgement.max_diff or 0
    path = _path_form(c, term)
    if suspect.distance <= c.tolerance or (path and c.our_scores.kkt.max() <= c.tolerance / 1e3):
        if path:
            return Diagnosis([Explanation((path.key,), suspect.distance, 1)])
        return Diagnosis(clue=f"the coefficients are optimal, and {term or 'glmnet'} differs")
    found = _explanations(suspect)
    if not any(e.loose is None and e.spare > 2 for e in found):
        found = _from_glmnet(suspect) or found
    if path and term == "lambda" and size > 0.01:
        # Another objective has another λmax, but a loose fit has much the same.
        found = [e if e.forms or e.strengths else replace(e, forms=(path.key,)) for e in found]
    return Diagnosis(found, _clue(suspect))


def _path_form(c: Comparison, term: str) -> Form | None:
    """What is wrong with the path itself, if that is what the verdict names."""
    options = c.problem.options
    if term == "path length":
        capped = options.dfmax is not None or options.pmax is not None
        return ignored_option.SIZE if capped and len(c.ours) > c.shared else lambda_lookup.STOPPING
    if term == "lambda":
        rising = (np.diff(c.ours.lambdas) > 0).any()
        asked = lambda_lookup.SEQUENCE if options.lambdas is None else lambda_lookup.OTHER
        return lambda_lookup.REVERSED if rising else asked
    return lambda_lookup.INTERPOLATION if term == "interpolated" else None


def _explanations(suspect: Suspect) -> list[Explanation]:
    twists = [t for cause in CAUSES if hasattr(cause, "twists") for t in cause.twists(suspect)]
    tried: list[Screen] = []
    for screen in screens(suspect, twists):
        tried.append(screen)
        if screen.exact.any() and _decisive(screen):
            found = list(_refits(suspect, tried))
            if any(e.loose is None for e in found):
                return found + _unfinished(suspect) * any(map(_doubtful, found))
    found = list(_refits(suspect, tried))
    if not any(e.loose is None and e.spare >= _DECISIVE[0] for e in found):
        found += _unfinished(suspect)
        found += _confirmed(suspect, free_fits.by_lambda(tried[0]))
        found += _confirmed(suspect, free_fits.by_column(tried[0]))
        if not any(e.loose == "sweep" for e in found):
            found += _replays(suspect)
    exact = [e for e in found if e.loose is None and e.spare > 2]
    return [e for e in found if e.loose is None or not exact or all(map(_doubtful, exact))]


def _decisive(screen: Screen) -> bool:
    free = screen.equations.free[0]
    return bool(free.sum() >= _DECISIVE[0] and free.any(axis=(0, 1)).sum() >= _DECISIVE[1])


def _doubtful(found: Explanation) -> bool:
    """A solver that is loose in the intercept alone looks like this too."""
    return intercept.OTHER.key in found.forms


def _refits(suspect: Suspect, tried: Sequence[Screen]) -> Iterator[Explanation]:
    """Refit the combinations that score best, simplest first."""
    alpha, plain = suspect.problem.options.alpha, tried[0]
    as_glmnet = float(plain.sums.misfit(alpha, 1 - alpha)[0, 0])
    bound = min(MARGIN * min(screen.misfit.min() for screen in tried), as_glmnet / MARGIN)
    picks = [
        (screen, r, v)
        for screen in tried
        for r, v in np.argwhere(screen.exact | (screen.misfit <= bound)).tolist()
    ]
    if plain.misfit[0, 0] > bound and not plain.exact[0, 0] and _intercept_stands_out(suspect):
        picks.append((plain, 0, 0))
    picks.sort(key=lambda pick: sum(form.cost for form in pick[0].forms(*pick[1:])))
    kept: list[tuple[set[Form], bool]] = []
    refits = 0
    for screen, r, v in picks[: 4 * _MOST_REFITS]:
        forms = set(screen.forms(r, v))
        simpler = [loose for other, loose in kept if other <= forms]
        if refits == _MOST_REFITS or (simpler and not (all(simpler) and screen.exact[r, v])):
            continue
        strengths = screen.strengths(r, v)
        for reading in readings(strengths)[:1]:
            refits += 1
            account = screen.account(r, v, reading.l1, reading.l2, strengths)
            for found in _confirmed(suspect, [account], loose=True):
                if (forms or not reading.values) and found.loose != "small":
                    kept.append((forms, found.loose is not None))
                yield found


def _intercept_stands_out(suspect: Suspect) -> bool:
    table = differences(suspect.problem, suspect.answer, suspect.optimum)
    return bool(table.max(axis=0).argmax() % (suspect.problem.p + 1) == 0)


def _confirmed(
    suspect: Suspect, accounts: Iterable[Account], loose: bool = False
) -> Iterator[Explanation]:
    for account in accounts:
        with suppress(ParityError):  # the problem as posed has no optimum that can be certified
            fit = refit(account.problem, account.answer.lambdas)
            if found := confirm(suspect, account, fit, loose):
                yield found


def _plain(suspect: Suspect, forms: tuple[Form, ...] = (), detail: str = "") -> Account:
    spare = int(np.count_nonzero(suspect.answer.coefs))
    return Account(forms, suspect.problem, suspect.answer, suspect.answer, spare, detail=detail)


def _unfinished(suspect: Suspect) -> list[Explanation]:
    """glmnet's own problem, solved loosely."""
    found = confirm(suspect, _plain(suspect), suspect.optimum, loose=True)
    if found and found.forms == (intercept.OTHER.key,) and suspect.distance < 0.01:
        size = suspect.distance
        return [replace(found, forms=(), remaining=size, loose="small", kkt=size)]
    return [found] if found else []


def _replays(suspect: Suspect) -> Iterator[Explanation]:
    for cause in CAUSES:
        with suppress(ParityError):
            for replay in cause.replays(suspect) if hasattr(cause, "replays") else ():
                slopes = np.abs(replay.result.coefs - suspect.answer.coefs).max()
                if slopes < 0.1 * np.abs(suspect.optimum.coefs - suspect.answer.coefs).max():
                    account = _plain(suspect, (replay.form,), replay.detail)
                    if found := confirm(suspect, account, replay.result, loose=True):
                        yield found


def _from_glmnet(suspect: Suspect) -> list[Explanation]:
    """The account of numbers that R has reproduced with glmnet's default convergence."""
    if not (route := suspect.hints.default_route()):
        return []
    forms: tuple[str, ...] = ()
    detail, left = "", suspect.distance
    if route == "looked-up":
        replay = next(lambda_lookup.replays(suspect))
        effect = differences(suspect.problem, replay.result, suspect.optimum).max()
        if effect > suspect.tolerance:
            forms, detail = (replay.form.key,), replay.detail
            left = float(differences(suspect.problem, replay.result, suspect.answer).max())
    return [Explanation(forms, left, suspect.problem.p + 2, loose="glmnet", detail=detail)]


def _clue(suspect: Suspect) -> str:
    """What is plain to see, for a case that stays unexplained."""
    coefs, best = suspect.answer.coefs, suspect.optimum.coefs
    if not coefs.any():
        return "every coefficient is zero"
    for decimals in range(9):
        if np.array_equal(coefs.round(decimals), coefs):
            if np.abs(coefs - best).max() <= 0.51 * 10.0**-decimals:
                return f"the coefficients are glmnet's, rounded to {decimals} decimals"
            break
    return ""
