"""cross-validation: the folds are fitted, scored or summarised otherwise than by cv.glmnet."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, partial
from math import sqrt

import numpy as np

from parity.compare.causes import r_call
from parity.compare.causes.curve import Curve
from parity.compare.causes.interface import COMMON, RARE, Cause, Form, Recomputed
from parity.compare.causes.kinds.convergence import LOOSE
from parity.compare.causes.looseness import USUAL_LOOSENESS
from parity.errors import ParityError
from parity.model.arrays import Array
from parity.model.problem import Problem
from parity.model.queries import CvOptions

_EITHER = "either: both are sound cross-validation, and yours is not cv.glmnet's default"
_FOLDS = "hold out the rows whose foldid is k, for each k from 1 to the number of folds"
_ERROR = "take the weighted standard deviation of the folds' mean scores, over √(folds − 1)"


def _form(name: str, text: str, fix: str, cost: float = COMMON, trust: str = "") -> Form:
    return Form(f"cross-validation/{name}", f"{text}: {{detail}}", fix, cost, trust)


SHARED_GRID = _form(
    "shared-grid",
    "Your folds are fitted at the full data's lambdas, and cv.glmnet builds a path for each fold",
    "fit each fold on its own sequence of lambdas and interpolate; or pass lambda= to cv.glmnet",
    1.0,
    _EITHER,
)
ALIGNMENT = _form(
    "alignment",
    "Your folds' paths are lined up by the other of lambda and position",
    "read each fold's path at the full fit's lambdas, or by position if alignment is fraction",
    trust=_EITHER,
)
MEASURE = _form("measure", "Your scores are of another measure", "score by type_measure")
NEVER_HELD = _form(
    "fold-skipped",
    "Your folds are shifted by one, as when they are counted from 0, so that one is never held out",
    _FOLDS,
)
NEXT_FIT = _form(
    "fold-mixed-up",
    "Your folds are shifted by one, so that each is scored by a fit that has seen its rows",
    _FOLDS,
    RARE,
)
NEXT_ROW = _form("row-shifted", "Your fold ids are shifted by one row", _FOLDS, RARE)
UNWEIGHTED = _form(
    "unweighted",
    "Your mean counts each fold alike, and cv.glmnet's weights it by its rows",
    "weight each fold's score by the total weight of its rows",
    trust=_EITHER,
)
GROUPING = _form(
    "grouping",
    "Your standard errors are taken over the other of single rows and whole folds",
    f"{_ERROR}; with grouped off, each row counts as a fold",
    1.0,
    _EITHER,
)
DIVISOR = _form("divisor", "Your standard errors divide by √folds, and not by √(folds − 1)", _ERROR)
SPREAD = _form("spread", "Your cvsd is the folds' standard deviation, not a standard error", _ERROR)
ONE_SE = Form(
    "cross-validation/one-se",
    "Your lambda_1se is not the largest lambda within one standard error of your best score: "
    "{detail}",
    "take the largest lambda whose score is within cvsd, at lambda_min, of the best score",
    observed=True,
)
#: The multiplications to spend on other ways to cross-validate.
_WORK = 3e10


@dataclass(frozen=True)
class _Way:
    forms: tuple[Form, ...]
    problem: Problem
    folds: CvOptions
    #: From `problem`, `folds` and lambdas to cvm and cvsd, where cv.glmnet has no such option.
    scores: Callable[[Problem, CvOptions, Array], tuple[Array, Array]] | None = None


_Scored = Callable[[_Way], tuple[Array, Array]]


def curves(curve: Curve) -> Iterator[Recomputed]:
    """The ways that give the scores, or else that give them as nearly as loose fits would."""
    problem, folds = curve.problem, curve.folds
    work = problem.x.size * min(problem.n, problem.p) * problem.k * int(folds.foldid.max())
    ways = list(_ways(curve))[: max(2, int(_WORK / work))]
    scored = cache(partial(_scored, lambdas=curve.lambdas))
    found = list(_near(curve, ways, scored))
    if not any(one.after <= curve.tolerance for one in found) and (loosened := curve.loosened()):
        near = [one for one in _near(loosened, ways, scored) if one.after <= curve.tolerance]
        found = [_loosely(one) for one in near] or found
    yield from found


def _near(curve: Curve, ways: Sequence[_Way], scored: _Scored) -> Iterator[Recomputed]:
    """Each way that comes near the mean scores, with each rule for the standard errors."""
    before = curve.gaps(curve.glmnet_cvm, curve.glmnet_cvsd)
    for way in ways if before[0] > curve.tolerance else ways[:1]:
        with suppress(ParityError):
            cvm, cvsd = scored(way)
            gap, error_gap = curve.gaps(cvm, cvsd)
            if way.forms and gap > 0.1 * before[0]:
                continue
            rules = _errors(way, cvsd, scored) if error_gap > curve.tolerance else []
            for one, errors in ((way, cvsd), *rules):
                after = max(curve.gaps(cvm, errors))
                call = "" if one.scores else r_call.cv_code(one.problem, one.folds, curve.problem)
                detail = curve.worst(mean=bool(way.forms))
                yield Recomputed(one.forms, "cvm", max(before), after, detail, call, refitted=True)
            if gap <= curve.tolerance:
                return


def _loosely(one: Recomputed) -> Recomputed:
    """Agreement within a loose fit's error is taken as agreement to a hundredth of the gap."""
    if not one.forms:
        return Recomputed((LOOSE,), "cvm", USUAL_LOOSENESS, USUAL_LOOSENESS / 100, refitted=True)
    return replace(one, after=min(one.before / 100, USUAL_LOOSENESS))


def _ways(curve: Curve) -> Iterator[_Way]:
    """cv.glmnet's own, and then the commonest."""
    from parity.solver.cv.measures import BY_ROW

    problem, folds = curve.problem, curve.folds
    grids = [_Way((), problem, folds)]
    if problem.options.lambdas is None:
        grids.append(_Way((SHARED_GRID,), problem.with_options(lambdas=curve.lambdas), folds))
    yield from grids
    if len(grids) > 1:
        other = "lambda" if folds.alignment == "fraction" else "fraction"
        yield _Way((ALIGNMENT,), problem, replace(folds, alignment=other))
    measures = problem.family.measures
    measure = measures[0] if folds.type_measure == "default" else folds.type_measure
    for grid in grids:
        if measure in BY_ROW and problem.options.family != "cox":
            by_fold = partial(_by_fold, measure=measure)
            for form, scores in (
                *((NEVER_HELD, partial(by_fold, skip=fold)) for fold in (-1, 0)),
                (UNWEIGHTED, partial(by_fold, weighted=False)),
                *((NEXT_FIT, partial(by_fold, shift=by)) for by in (1, -1)),
            ):
                yield replace(grid, forms=(*grid.forms, form), scores=scores)
        for name in (name for name in measures if name != measure):
            yield _Way((*grid.forms, MEASURE), grid.problem, replace(folds, type_measure=name))
        for by in (1, -1):
            shifted = replace(folds, foldid=np.roll(folds.foldid, by))
            yield _Way((*grid.forms, NEXT_ROW), grid.problem, shifted, _as_glmnet)


def _errors(way: _Way, cvsd: Array, scored: _Scored) -> list[tuple[_Way, Array]]:
    count = int(way.folds.foldid.max())
    rules = [(DIVISOR, sqrt(1 - 1 / count)), (SPREAD, sqrt(count - 1)), (SPREAD, sqrt(count))]
    found = [
        (_Way((*way.forms, f), way.problem, way.folds, _as_glmnet), cvsd * k) for f, k in rules
    ]
    if not way.scores:
        other = _Way(
            (*way.forms, GROUPING), way.problem, replace(way.folds, grouped=not way.folds.grouped)
        )
        found.append((other, scored(other)[1]))
    return found


def _scored(way: _Way, lambdas: Array) -> tuple[Array, Array]:
    return (way.scores or _as_glmnet)(way.problem, way.folds, lambdas)


def _as_glmnet(problem: Problem, folds: CvOptions, lambdas: Array) -> tuple[Array, Array]:
    from parity.solver.cv.run import cross_validate

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of the settings that small folds force
        found = cross_validate(problem.with_options(relax=False), folds, np.ones(1))
    places = np.abs(found.lambdas[:, None] - lambdas).argmin(axis=0)
    return found.cvm[places], found.cvsd[places]


def _by_fold(
    problem: Problem,
    folds: CvOptions,
    lambdas: Array,
    measure: str,
    skip: int | None = None,
    shift: int = 0,
    weighted: bool = True,
) -> tuple[Array, Array]:
    """Fold k is scored by the fit without fold k + `shift`, and the fold at `skip` not at all."""
    from parity.solver.cv.measures import BY_ROW
    from parity.solver.solve import solve

    family, count = problem.family, int(folds.foldid.max())
    means, weights = [], []
    for fold in np.delete(np.arange(count), [] if skip is None else skip).tolist():
        kept, held = (
            folds.foldid != (fold + shift) % count + 1,
            np.flatnonzero(folds.foldid == fold + 1),
        )
        options = problem.options.for_rows(kept).changed() | {"relax": False}
        table = solve(
            Problem.build(problem.x[kept], problem.y[kept], problem.names, **options)
        ).interpolate(lambdas)
        eta = problem.eta(*problem.stack(table[:, 0], table[:, 1:]))[..., held]
        weights.append(family.w[held].sum())
        means.append(BY_ROW[measure](family, eta, held) @ family.w[held] / weights[-1])
    cvm = np.average(means, axis=0, weights=weights if weighted else None)
    variance = np.average(np.square(means - cvm), axis=0, weights=weights if weighted else None)
    return cvm, np.sqrt(variance / (len(means) - 1))


def _choice(curve: Curve) -> Iterator[Recomputed]:
    """Seen directly in the candidate's own scores."""
    from parity.solver.cv.measures import GAINS
    from parity.solver.cv.result import choose

    if curve.cvsd is not None and curve.lambda_1se is not None:
        sign = -1 if curve.folds.type_measure in GAINS else 1
        own = curve.lambdas[choose(sign * curve.cvm[None], curve.cvsd[None])[1][1]]
        if abs(own - curve.lambda_1se) > 1e-3 * own:
            detail = f"it is {curve.lambda_1se:.7g}, where your own scores give {own:.7g}"
            yield Recomputed((ONE_SE,), "lambda_1se", 1.0, 0.0, detail, independent=True)


def of_curve(curve: Curve) -> Iterator[Recomputed]:
    yield from curves(curve)
    yield from _choice(curve)


CAUSE = Cause(
    (
        *(SHARED_GRID, ALIGNMENT, MEASURE, NEVER_HELD, NEXT_FIT, NEXT_ROW),
        *(UNWEIGHTED, GROUPING, DIVISOR, SPREAD, ONE_SE),
    ),
    "cv.glmnet: your scores do not estimate the error that it does",
    curves=of_curve,
)
