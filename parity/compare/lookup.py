"""Where R's `coef(fit, s=)`, which tidymodels and caret use, is not the fit at that lambda."""

from contextlib import suppress

import numpy as np

from parity.compare.distance import coefficient_units
from parity.errors import ParityError
from parity.model.problem import Problem
from parity.oracle.convergence import DEFAULT_THRESH

#: A smaller scaled difference is lost in glmnet's own convergence error.
_NOTICEABLE = DEFAULT_THRESH**0.5


def lookup_warning(problem: Problem) -> str:
    """For the problem's lambda at which a lookup on glmnet's default path is furthest off, if that
    is noticeable. R interpolates within the path, and beyond it gives the fit at its end."""
    from parity.solver.solve import solve

    if (lambdas := problem.options.lambdas) is None:
        return ""
    with suppress(ParityError):
        path = solve(problem.with_options(lambdas=None, relax=False))
        tables = path.interpolate(lambdas), path.coef(lambdas)
        looked_up, fitted = (problem.stack(t[:, 0], t[:, 1:])[1] for t in tables)
        apart = np.abs(looked_up - fitted) * coefficient_units(problem)
        apart[np.isclose(lambdas[:, None], path.lambdas, 1e-3, 0).any(axis=1)] = 0
        worst = np.unravel_index(apart.argmax(), apart.shape)
        if apart[worst] > _NOTICEABLE:
            at, how = lambdas[worst[0]], "it interpolates between the lambdas of its default path"
            if not path.lambdas[-1] <= at <= path.lambdas[0]:
                end = np.clip(at, path.lambdas[-1], path.lambdas[0])
                how = f"it goes no further than {end:.4g}, where its default path ends"
            return (
                f"R's coef(fit, s = {at:.6g}), which tidymodels and caret use, gives another "
                f"model: {how}. It has {problem.names[worst[2]]} at {looked_up[worst]:.4g}, and "
                f"the fit at that lambda has {fitted[worst]:.4g}"
            )
    return ""
