"""What is plain to see in an answer, for a case whose cause is not confirmed."""

import numpy as np

from parity.compare.causes.candidate_fit import CandidateFit
from parity.compare.causes.stationarity import Equations

_MOST_COLUMNS = 6


def clue(fit: CandidateFit) -> str:
    coefs, best = fit.answer.coefs, fit.optimum.coefs
    if not coefs.any():
        return "every coefficient is zero"
    unused = np.flatnonzero(~fit.used & best.any(axis=(0, 1)))
    if unused.size and (best[..., unused] != 0).sum() > 2 * unused.size:
        return f"{fit.problem.names[unused[0]]} is zero at every lambda, and glmnet's is not"
    for decimals in range(9):
        if np.array_equal(coefs.round(decimals), coefs):
            if np.abs(coefs - best).max() <= 0.51 * 10.0**-decimals and not fit.hints.slack:
                return f"the coefficients are glmnet's, rounded to {decimals} decimals"
            break
    return _implied_lambdas(fit)


def _implied_lambdas(fit: CandidateFit) -> str:
    """The lambda at which glmnet's objective would be stationary in each slope."""
    problem, equations = fit.problem, Equations.of(fit.problem, [fit.answer])
    push = problem.penalty.l1 * equations.sign[0] + problem.penalty.l2 * equations.size[0]
    i = int(np.argmax((push != 0).any(axis=1).sum(axis=1).clip(max=_MOST_COLUMNS)))
    sizes = np.square(push[i]).sum(axis=0)
    implied = (equations.gradient[0, i] * push[i]).sum(axis=0) / sizes
    columns = np.flatnonzero(sizes > 0)
    listed = ", ".join(f"{problem.names[j]} {implied[j]:.4g}" for j in columns[:_MOST_COLUMNS])
    more = f" and {len(columns) - _MOST_COLUMNS:,} more" * (len(columns) > _MOST_COLUMNS)
    asked = f"would all be {fit.answer.lambdas[i]:.4g}" if fit.has_lambdas else "would all be equal"
    return (
        listed
        and f"the lambda that each slope implies is {listed}{more}; in glmnet's fit they {asked}"
    )
