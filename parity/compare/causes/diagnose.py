"""Diagnosing one case alone, so that no result depends on how a run is divided."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

import numpy as np
from msgspec.structs import replace

from parity.compare.causes import free_fits, ignored_option, intercept, lambda_lookup
from parity.compare.causes.catalogue import CAUSES
from parity.compare.causes.confirm import Account, confirm
from parity.compare.causes.explanation import Diagnosis, Explanation
from parity.compare.causes.refit import refit
from parity.compare.causes.screen import MARGIN, NEGLIGIBLE, Screen, screens
from parity.compare.causes.twists import Form, Hints, Suspect
from parity.compare.comparison import Comparison, Judgement
from parity.compare.distance import differences
from parity.errors import ParityError

#: Attempts to finish before every combination is scored, and refits in each.
_MOST_ATTEMPTS, _MOST_REFITS = 3, 8
#: So many equations on so many columns and lambdas leave no room for a second exact account.
_DECISIVE = (8, 3, 3)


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
    if any("converge" in note.casefold() for note in c.answer.notes):
        found = [replace(e, loose="warned") if e.loose == "small" else e for e in found]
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
    attempts = 0
    for screen in screens(suspect, twists):
        tried.append(screen)
        if attempts < _MOST_ATTEMPTS and screen.exact.any() and _decisive(screen):
            attempts += 1
            found = list(_refits(suspect, tried))
            if any(e.loose is None and not _doubtful(e) for e in found):
                return found
            if any(map(_doubtful, found)) and _as_glmnet(tried[0]):
                return found + _unfinished(suspect)
    found = [*_refits(suspect, tried), *_unfinished(suspect)]
    found += _confirmed(suspect, free_fits.by_lambda(tried[0]))
    # A settled case needs no replay, unless its one or two lambdas could be any others.
    settled = any(e.spare >= _DECISIVE[0] and (not e.loose or _swept(e)) for e in found)
    if not settled or len(suspect.answer) < _DECISIVE[2]:
        replayed = list(_replays(suspect, loose=not any(map(_swept, found))))
        # What a replay accounts for is not the work of a loose solver.
        left = min((e.remaining for e in replayed if e.spare >= _DECISIVE[0]), default=np.inf)
        found = [e for e in found if not e.loose or e.remaining < 100 * left] + replayed
    return [*found, *_confirmed(suspect, free_fits.by_column(tried[0]))]


def _decisive(screen: Screen) -> bool:
    free = screen.equations.free[0]
    counts = (free, free.any(axis=(0, 1)), free.any(axis=(1, 2)))
    return all(part.sum() >= least for part, least in zip(counts, _DECISIVE, strict=True))


def _as_glmnet(plain: Screen) -> bool:
    """Whether the nonzero slopes are beyond doubt optimal for glmnet's own problem."""
    exact = plain.exact[0, 0] and plain.glmnet_misfit <= MARGIN * plain.misfit[0, 0]
    return bool(exact) and _decisive(plain)


def _swept(found: Explanation) -> bool:
    return found.loose == "sweep" and found.kkt < 0.01


def _doubtful(found: Explanation) -> bool:
    """Whether it could be something else: a solver loose in the intercept alone, or lambda 0."""
    unpenalised = found.strengths and found.strengths.l1 + found.strengths.l2 < 1e-9
    return intercept.OTHER.key in found.forms or bool(unpenalised)


def _refits(suspect: Suspect, tried: Sequence[Screen]) -> Iterator[Explanation]:
    """Refit the combinations that score best, simplest first."""
    plain, picks = tried[0], []
    least = min(screen.misfit.min() for screen in tried)
    for screen in tried:
        # Of so many combinations, one may fit a loose answer better than the plain truth does.
        rival = plain.misfit.min() if screen is plain and least > NEGLIGIBLE else least
        good = screen.misfit <= min(MARGIN * rival, plain.glmnet_misfit / MARGIN)
        telling = MARGIN * screen.misfit <= screen.sums.yy  # the penalty shows in the gradient
        telling[0, 0] |= screen is plain
        good = screen.exact | (good & telling)
        picks += [(screen, r, v) for r, v in np.argwhere(good).tolist()]
    if _as_glmnet(tried[0]) and len(tried) == 1:
        picks = picks[:1]
    picks.sort(key=lambda pick: sum(form.cost for form in pick[0].forms(*pick[1:])))
    kept: list[tuple[set[Form], bool]] = []
    refits = 0
    for screen, r, v in picks[: 4 * _MOST_REFITS]:
        forms = set(screen.forms(r, v))
        simpler = [loose for other, loose in kept if other <= forms]
        if refits == _MOST_REFITS or (simpler and not (all(simpler) and screen.exact[r, v])):
            continue
        refits += 1
        found = _refit(suspect, screen.account(r, v))
        if screen.exact[r, v] and (not found or found.loose):
            sharper = _refit(suspect, screen.account(r, v, sharp=True))
            found = sharper if sharper and not sharper.loose else found
        if found:
            if forms and found.loose != "small":
                kept.append((forms, found.loose is not None))
            yield found


def _refit(suspect: Suspect, account: Account | None) -> Explanation | None:
    return next(_confirmed(suspect, [account] if account else [], loose=True), None)


def _confirmed(
    suspect: Suspect, accounts: Iterable[Account], loose: bool = False
) -> Iterator[Explanation]:
    for account in accounts:
        with suppress(ParityError):  # the problem as posed has no optimum that can be certified
            fit = refit(account.problem, account.answer.lambdas)
            if found := confirm(suspect, account, fit, loose):
                yield found


def _plain(
    suspect: Suspect, forms: tuple[Form, ...] = (), detail: str = "", spare: int | None = None
) -> Account:
    spare = int(np.count_nonzero(suspect.answer.coefs)) if spare is None else spare
    return Account(forms, suspect.problem, suspect.answer, suspect.answer, spare, detail=detail)


def _unfinished(suspect: Suspect) -> list[Explanation]:
    """glmnet's own problem, solved loosely."""
    found = confirm(suspect, _plain(suspect), suspect.optimum, loose=True)
    if found and found.forms == (intercept.OTHER.key,) and suspect.distance < 0.01:
        size = suspect.distance
        return [replace(found, forms=(), remaining=size, loose="small", kkt=size)]
    return [found] if found else []


def _replays(suspect: Suspect, loose: bool) -> Iterator[Explanation]:
    """A cause's replays go from cheap to costly, and stop at the first that is exact."""
    coefs = suspect.answer.coefs
    for cause in CAUSES:
        with suppress(ParityError):
            for replay in cause.replays(suspect) if hasattr(cause, "replays") else ():
                before, after = (
                    np.abs(s.coefs - coefs).max() for s in (suspect.optimum, replay.result)
                )
                account = _plain(suspect, (replay.form,), replay.detail, replay.spare)
                if after < 0.1 * before and (
                    found := confirm(suspect, account, replay.result, loose)
                ):
                    # What fitted parameters leave may be their own error, which proves nothing.
                    fitted = found.loose and replay.spare is not None
                    if not fitted or found.share < 0.01:
                        yield replace(found, loose="small") if fitted else found
                    if not found.loose:
                        break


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
    unused = np.flatnonzero(~suspect.used & best.any(axis=(0, 1)))
    if unused.size and (best[..., unused] != 0).sum() > 2 * unused.size:
        return f"{suspect.problem.names[unused[0]]} is zero at every lambda, and glmnet's is not"
    for decimals in range(9):
        if np.array_equal(coefs.round(decimals), coefs):
            if np.abs(coefs - best).max() <= 0.51 * 10.0**-decimals:
                return f"the coefficients are glmnet's, rounded to {decimals} decimals"
            break
    return ""
