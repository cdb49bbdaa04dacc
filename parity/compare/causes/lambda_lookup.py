"""lambda-lookup: the answers are right for other lambdas than they are given for."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from parity.compare.causes import chords
from parity.compare.causes.refit import default_path
from parity.compare.causes.twists import Form, Misreport, Replay, Suspect, Twist
from parity.compare.solution import Solution
from parity.model.path import CoefPath

_FIX = "solve at each lambda that is asked for, and return the fits in that order"


def _form(name: str, text: str, cost: float = 1.0, fix: str = _FIX) -> Form:
    return Form(f"lambda-lookup/{name}", text, fix, cost)


REVERSED = _form("reversed", "the fits are in order of increasing lambda")
SHIFTED = _form("shifted", "each fit is that of the neighbouring lambda")
LOOKED_UP = _form(
    "looked-up",
    "the answer is read off a path of other lambdas, interpolated between them and clamped at "
    "their ends, as by coef(fit, s=)",
)
NEAREST = _form("nearest", "the answer is that of a nearby lambda on glmnet's default path")
OTHER = _form("other", "the fits are optimal, but for other lambdas", 3.2)
SEQUENCE = _form(
    "sequence",
    "the fits are optimal, but the sequence of lambdas is not glmnet's",
    fix="go down geometrically from λmax = max|gⱼ|/(vⱼsⱼ·max(α, 0.001)) to lambda_min_ratio·λmax",
)
STOPPING = _form(
    "stopping",
    "the fits are optimal, but the path ends elsewhere than glmnet's",
    fix="fit every given lambda; end a generated path, after at least 5 points, once the deviance "
    "ratio passes 0.999 or stalls",
)
INTERPOLATION = _form(
    "interpolation",
    "the path is right, but values between or beyond its lambdas are not those of coef(fit, s=)",
    fix="interpolate linearly in lambda, and clamp at the ends of the path",
)


def twists(suspect: Suspect) -> Iterator[Twist]:
    if len(points := np.arange(len(suspect.answer))) > 1:
        yield _relabelled(REVERSED, points[::-1])
        for step in (1, -1):
            yield _relabelled(SHIFTED, np.clip(points + step, 0, points[-1]))


def replays(suspect: Suspect) -> Iterator[Replay]:
    problem, asked = suspect.problem, suspect.answer.lambdas
    if problem.options.lambdas is None:
        return
    path = default_path(problem)

    def at(s: NDArray[np.float64]) -> Solution:
        table = path.interpolate(s)
        return Solution(asked, *problem.stack(table[:, 0], table[:, 1:]))

    # A solver that stalls at small lambdas is near the clamped answer too, but keeps creeping on.
    clamped = suspect.answer.coefs[asked < path.lambdas[-1]]
    if np.allclose(clamped, clamped[:1], rtol=1e-12, atol=0):
        yield Replay(LOOKED_UP, at(asked), _clamping(path, asked))
        knots = path.lambdas[np.abs(path.lambdas[:, None] - asked).argmin(axis=0)]
        yield Replay(NEAREST, at(knots), moved(asked, knots))
    if found := chords.interpolation(suspect):
        result, points = found
        counts = np.count_nonzero(result.coefs[points], axis=(1, 2))
        yield Replay(LOOKED_UP, result, spare=int(np.maximum(counts - chords.PARAMETERS, 0).sum()))


def moved(asked: NDArray[np.float64], used: NDArray[np.float64]) -> str:
    i = int(np.argmax(np.abs(asked - used) / np.maximum(asked + used, np.finfo(float).tiny)))
    return f"for lambda {asked[i]:.4g} it gives glmnet's answer at {used[i]:.4g}"


def _clamping(path: CoefPath, asked: NDArray[np.float64]) -> str:
    for end, knot, beyond in (
        ("last", path.lambdas[-1], asked[asked < path.lambdas[-1]]),
        ("first", path.lambdas[0], asked[asked > path.lambdas[0]]),
    ):
        if beyond.size:
            where = f"at the path's {end} lambda, {knot:.4g}"
            return f"it is glmnet's answer {where}, and not at {beyond[-1]:.4g}"
    return ""


def _relabelled(form: Form, points: NDArray[np.intp]) -> Misreport:
    return Misreport(form, lambda answer: replace(answer, lambdas=answer.lambdas[points]))
