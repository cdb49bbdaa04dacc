"""Candidates that pass `core` and are wrong somewhere else, for the hunt to find."""

import numpy as np

import parity


def correct(x, y, *, alpha, lambdas, standardize):
    path = parity.fit(x, y, alpha=alpha, lambdas=lambdas, standardize=standardize)
    return path.intercepts, path.coefs


def _dense(x):
    return x.toarray() if hasattr(x, "toarray") else x


def lone_column(x, y, *, alpha, lambdas, standardize):
    """A shortcut for one column forgets the ridge term."""
    if x.shape[1] == 1 and alpha > 0:
        alpha, lambdas = 1, lambdas * alpha
    return correct(x, y, alpha=alpha, lambdas=lambdas, standardize=standardize)


def nearly_lasso(x, y, *, alpha, lambdas, standardize):
    """An alpha above 0.99 is taken for 1."""
    return correct(
        x, y, alpha=1 if alpha > 0.99 else alpha, lambdas=lambdas, standardize=standardize
    )


def repeated_lambda(x, y, *, alpha, lambdas, standardize):
    """Equal lambdas are fitted once, and returned once."""
    return correct(x, y, alpha=alpha, lambdas=np.unique(lambdas), standardize=standardize)


def tiny_column(x, y, *, alpha, lambdas, standardize):
    """A column in very small units is taken for a constant."""
    kept = _dense(x).std(axis=0) > 1e-8
    x = _dense(x) * kept if kept.any() else x
    return correct(x, y, alpha=alpha, lambdas=lambdas, standardize=standardize)


def late_entry(x, y, *, alpha, lambdas, standardize):
    """A lasso coefficient that has only just entered is taken for rounding dust."""
    intercepts, coefs = correct(x, y, alpha=alpha, lambdas=lambdas, standardize=standardize)
    dust = (np.abs(coefs) * _dense(x).std(axis=0) < 2e-5 * y.std()) & (alpha == 1) & standardize
    return intercepts + (coefs * dust) @ _dense(x).mean(axis=0), coefs * ~dust


def square(x, y, *, alpha, lambdas, standardize):
    """x is transposed if it has a column for each y, as a square one does too."""
    x = x.T if x.shape[1] == len(y) else x
    return correct(x, y, alpha=alpha, lambdas=lambdas, standardize=standardize)


def zero_weights(x, y, *, alpha, lambdas, standardize, weights):
    """A weight of zero counts as a small one."""
    weights = None if weights is None else np.where(weights > 0, weights, 0.01 * weights.mean())
    return parity.fit(x, y, alpha=alpha, lambdas=lambdas, standardize=standardize, weights=weights)


def clipped_limits(x, y, *, alpha, lambdas, standardize, upper_limits):
    """Limits are applied after the fit."""
    intercepts, coefs = correct(x, y, alpha=alpha, lambdas=lambdas, standardize=standardize)
    clipped = np.minimum(coefs, upper_limits)
    return intercepts + (coefs - clipped) @ _dense(x).mean(axis=0), clipped


def tied_times(x, y, *, family, alpha, lambdas, standardize):
    """Tied survival times are put in row order."""
    if family == "cox":
        y[:, -2] += 1e-7 * np.arange(len(y))
    return parity.fit(x, y, family, alpha, lambdas, standardize)


def many_rows(x, y, *, alpha, lambdas, standardize):
    """Rows past the first 1,000 are dropped."""
    return correct(x[:1000], y[:1000], alpha=alpha, lambdas=lambdas, standardize=standardize)


def many_columns(x, y, *, alpha, lambdas, standardize):
    """Columns past the first 128 are never visited."""
    beyond = range(128, x.shape[1])
    return parity.fit(x, y, alpha=alpha, lambdas=lambdas, standardize=standardize, exclude=beyond)


_last = {}


def stale_cache(x, y, *, alpha, lambdas, standardize):
    """The last fit is remembered, under a key that sees only the shape of x."""
    key = (x.shape, y.tobytes(), alpha, lambdas.tobytes(), standardize)
    if key not in _last:
        _last.clear()
        _last[key] = correct(x, y, alpha=alpha, lambdas=lambdas, standardize=standardize)
    return _last[key]


#: Each fault, with the rows and columns that it may need.
FAULTS = {
    lone_column: (10, 3),
    nearly_lasso: (10, 3),
    repeated_lambda: (10, 3),
    tiny_column: (10, 3),
    late_entry: (10, 3),
    square: (10, 3),
    zero_weights: (10, 3),
    clipped_limits: (10, 3),
    tied_times: (10, 3),
    stale_cache: (10, 3),
    many_rows: (1001, 3),
    many_columns: (10, 129),
}
