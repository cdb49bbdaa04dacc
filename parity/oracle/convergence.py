"""How tightly glmnet is asked to converge. These settings are written nowhere else."""

from dataclasses import dataclass, replace

import numpy as np

from parity.model.arrays import Array, is_sparse
from parity.model.problem import Problem

#: glmnet's own `thresh`, and one at which it is exact on a small problem.
DEFAULT_THRESH, TIGHT_THRESH = 1e-7, 1e-24
#: The `thresh` in R code that is printed for a user. Every family reaches it.
ADVISED_THRESH = 1e-16
#: Passes that are enough for TIGHT_THRESH on a small problem.
TIGHT_MAXIT = 10_000_000
#: A residual up to this shows that glmnet minimised our objective, whatever its `thresh`.
_NEGLIGIBLE = 1e-6
#: Entries of x that one attempt may visit, which takes about a second.
_WORK = 1.5e9
#: glmnet's own. A problem that gets fewer passes is large, and has few attempts and little time.
_DEFAULT_MAXIT = 100_000
_SECONDS = 5.0


@dataclass(frozen=True)
class Convergence:
    """Arguments of `glmnet.control`."""

    thresh: float
    maxit: int
    #: Family objects, and version 4's harder Cox models, reweight in a loop outside `thresh`. It
    #: ends when the objective changes by less than `epsnr`, or else after `mxitnr` rounds.
    epsnr: float = 1e-15
    mxitnr: int = 200
    #: Probabilities below this count as 0, which near separation moves coefficients by 1e-5.
    pmin: float = 1e-15


@dataclass(frozen=True)
class Attempt:
    control: Convergence
    #: False where the answer will have to be finished.
    tight: bool = True
    #: After this long, the last attempt is made instead.
    seconds: float = np.inf


def attempts(problem: Problem, version: str) -> list[Attempt]:
    """What to try, in order. The last has glmnet's own `thresh` and `maxit`.

    glmnet's error shrinks as the square root of `thresh`. At too small a value rounding can keep it
    from ever stopping, and on real data it runs out of passes long before.
    """
    tight, passes, unit = _tight(problem, version), _passes(problem), _unit(problem)

    def loose(thresh: float, maxit: int, seconds: float = np.inf) -> Attempt:
        return Attempt(Convergence(thresh * unit, maxit, epsnr=10 * thresh), False, seconds)

    limited = [replace(control, maxit=min(control.maxit, passes)) for control in tight]
    last = loose(DEFAULT_THRESH, _DEFAULT_MAXIT)
    if passes < _DEFAULT_MAXIT:
        return [Attempt(limited[0], True, _SECONDS), loose(1e-10, 2 * passes, _SECONDS), last]
    return [*map(Attempt, limited), loose(1e-10, min(passes, 1_000_000)), last]


def implied_residual(thresh: float | None, coefs: Array) -> Array:
    """The largest KKT residual of a fit that has converged, (L,). None stands for a tight fit.

    In the last pass no coefficient moved by more than √thresh, free of units, and each move adds at
    most its size to the residual of the others. The moves mostly cancel: on near-duplicate spectra
    they come to a third of what is allowed here.
    """
    moves = 10 + np.count_nonzero(coefs, axis=(1, 2)) / 4
    return np.maximum(moves * np.sqrt(thresh or 0), _NEGLIGIBLE)


def _tight(problem: Problem, version: str) -> list[Convergence]:
    options, spec = problem.options, problem.family.spec
    if problem.family.least_squares:  # TIGHT_THRESH leaves duplicate columns 1e-7 apart
        unit = _unit(problem)
        return [Convergence(thresh * unit, TIGHT_MAXIT) for thresh in (1e-28, TIGHT_THRESH)]
    at_zero = options.relax or (options.lambdas is not None and not options.lambdas.all())
    if spec.name == "cox" and version >= "5" and at_zero:  # exact by 1e-16; below, it never stops
        return [Convergence(1e-16, 200_000), Convergence(1e-14, 1_000_000)]
    plain = [Convergence(thresh, 1_000_000) for thresh in (TIGHT_THRESH, 1e-20, 1e-16)]
    if spec.link in (None, "logit") or spec.name.endswith("poisson"):
        return plain
    # Without a canonical link the reweighting is slow, and its test on the objective ends it 1e-8
    # short. A fixed number of rounds does better.
    return [*(replace(plain[0], epsnr=0, mxitnr=rounds) for rounds in (30, 200)), *plain]


def _unit(problem: Problem) -> float:
    """The family object measures `thresh` in the units of y², where the others make it relative."""
    family = problem.family
    if not (family.is_object and family.least_squares):
        return 1.0
    return min(float(np.square(family.eta_unit)), 1.0)


def _passes(problem: Problem) -> int:
    """A budget in passes, and not in seconds, gives every machine the same answer."""
    entries = problem.x.nnz + problem.n if is_sparse(problem.x) else problem.n * problem.p
    if problem.options.family == "gaussian" and problem.p < 500:  # glmnet keeps a Gram matrix
        entries = min(entries, problem.p**2)
    return max(int(_WORK / (entries * problem.k)), 50)
