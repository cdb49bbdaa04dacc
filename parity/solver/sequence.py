"""glmnet's own lambda sequence, and the rules that end a path early."""

import warnings

import numpy as np

from parity.errors import InputError
from parity.model.arrays import Array, Mask
from parity.model.options import Options
from parity.model.penalty import left_out, penalty_factors
from parity.model.problem import Problem
from parity.solver.scaling import Scaled

#: In lambda max, a smaller alpha counts as this, so that ridge gets a finite sequence.
MIN_ALPHA = 1e-3
MIN_LENGTH = 5
_LAGS = np.arange(1 - MIN_LENGTH, 1)[:, None]


def default_lambdas(scaled: Scaled, gradient: Array) -> Array:
    """A geometric grid from λmax = maxⱼ |gⱼ| / (sⱼ vⱼ max(α, 0.001)), over the penalised columns.

    g, (K, p), is the loss's `gradient` once the intercept and the unpenalised columns are fitted.
    """
    problem = scaled.problem
    options, family = problem.options, problem.family
    _, unused = left_out(options, problem.moments)  # a column held at 0 by limits still counts
    weight = penalty_factors(options, family, problem.moments) * ~unused
    if options.standardize:
        weight *= problem.moments.sd
    if not weight.any():
        raise InputError("no usable column of x is penalised, so there is no sequence of lambdas")
    sizes = scaled.gradient_sizes(gradient).max(axis=0)
    largest = (sizes * problem.spread / np.where(weight > 0, weight, np.inf)).max()
    ratio = min_ratio(options, problem.n, problem.p)
    if not family.is_object:
        ratio = max(ratio, 1e-6)
    powers = np.arange(options.nlambda) / max(options.nlambda - 1, 1)
    return largest * scaled.gradient_unit / max(options.alpha, MIN_ALPHA) * ratio**powers


def min_ratio(options: Options, n: int, p: int) -> float:
    return options.lambda_min_ratio or (0.01 if n < p else 1e-4)


def caps(problem: Problem) -> tuple[int, int]:
    """dfmax and pmax as glmnet applies them. Family objects ignore both."""
    if problem.family.is_object:
        return problem.p, problem.p
    options = problem.options
    dfmax = problem.p if options.dfmax is None else options.dfmax
    return dfmax, 2 * dfmax + 20 if options.pmax is None else options.pmax


class Stopping:
    """Watches a path as it is solved, and says where glmnet would end it."""

    def __init__(self, problem: Problem, lambdas: Array) -> None:
        options, self._family = problem.options, problem.family
        self._lambdas, self._generated = lambdas, options.lambdas is None
        self._dfmax, self._pmax = caps(problem)
        self._may_stall = True
        if not self._family.is_object:
            limits = (options.lower_limits, options.upper_limits)
            self._may_stall = all(limit is None or limit.all() for limit in limits)
        self._ever_active = np.zeros(problem.p, dtype=bool)
        self._ratios = np.empty(0)

    def length(self, ratios: Array, nonzero: Mask) -> int | None:
        """The length of the whole path, if it ends within the next B solutions.

        They have these deviance ratios, (B,), and `nonzero` columns, (B, p).
        """
        start = len(self._ratios)
        excess = self._first_past_pmax(nonzero)
        self._ratios = np.concatenate([self._ratios, ratios[:excess]])
        first = max(start, MIN_LENGTH - 1)
        if self._generated and first < len(self._ratios):
            recent = self._ratios[np.arange(first, len(self._ratios)) + _LAGS]
            ends = recent[-1] > 0.999
            if self._dfmax < nonzero.shape[1]:
                ends |= nonzero[first - start : excess].sum(axis=1) > self._dfmax
            if self._may_stall:
                ends |= self._family.stalled(recent)
            if ends.any():
                return first + int(ends.argmax()) + 1
        if excess is None:
            return None
        what = f"more than pmax = {self._pmax} columns have been nonzero"
        where = f"lambda {self._lambdas[start + excess]:.6g}"
        if not len(self._ratios):
            raise InputError(f"{what} already at the first {where}; raise pmax")
        warnings.warn(f"{what} by {where}, so the path ends before it", stacklevel=3)
        return len(self._ratios)

    def _first_past_pmax(self, nonzero: Mask) -> int | None:
        """The first of these solutions by which more than pmax columns have been nonzero."""
        if self._pmax >= len(self._ever_active):
            return None
        for i, columns in enumerate(nonzero):
            self._ever_active |= columns
            if np.count_nonzero(self._ever_active) > self._pmax:
                return i
        return None
