"""Candidates with a known mistake, each built from a plain textbook solver as a port would be."""

from dataclasses import astuple, replace

import numpy as np

import parity
from parity.model.penalty import Penalty
from parity.model.problem import Problem
from parity.solver.solve import solve


def moments(x, w, ddof=0):
    mean = w @ x
    sd = np.sqrt(w @ (x - mean) ** 2 * len(x) / (len(x) - ddof))
    return mean, np.where(np.ptp(x, axis=0) > 0, sd, 1)


def exact(x, y, **options):
    path = parity.fit(x, y, **options)
    return path.intercepts, path.coefs


def shares(x, options):
    w = options.get("weights")
    return np.full(len(x), 1 / len(x)) if w is None else w / w.sum()


def sd(x, options, ddof=0):
    return moments(x, shares(x, options), ddof)[1]


def s_y(y, options):
    if options["family"] != "gaussian":
        return 1.0
    z = y if options["offset"] is None else y - options["offset"]
    w = shares(y, options)
    return np.sqrt(w @ (z - w @ z * options["intercept"]) ** 2)


def per_column(coefs, scale):
    return coefs * (scale if coefs.ndim == 2 else scale[:, None])


# Each fault takes the fit that it spoils, so that faults can be stacked.


def options_changed(**changes):
    """Each change is a value, or a function of x, y and the options."""

    def fault(fit):
        def spoilt(x, y, **o):
            new = {k: v(x, y, o) if callable(v) else v for k, v in changes.items()}
            return fit(x, y, **o | new)

        return spoilt

    return fault


def strengths(l1=lambda x, y, o: 1, l2=lambda x, y, o: 1):
    def fault(fit):
        def spoilt(x, y, **o):
            a, b = o["alpha"] * l1(x, y, o), (1 - o["alpha"]) * l2(x, y, o)
            return fit(x, y, **o | {"alpha": a / (a + b), "lambdas": o["lambdas"] * (a + b)})

        return spoilt

    return fault


def lambda_times(factor):
    return strengths(factor, factor)


def scaled_by(scale):
    def fault(fit):
        def spoilt(x, y, **o):
            if not o["standardize"]:
                return fit(x, y, **o)
            s = np.where(np.ptp(x, axis=0) > 0, scale(x, o), 1)
            limits = {name: o[name] * s for name in ("lower_limits", "upper_limits")}
            intercepts, coefs = fit(x / s, y, **o | limits | {"standardize": False})
            return intercepts, per_column(coefs, 1 / s)

        return spoilt

    return fault


def reported(change):
    def fault(fit):
        return lambda x, y, **o: change(*fit(x, y, **o), x, y, o)

    return fault


def on_data(change):
    def fault(fit):
        return lambda x, y, **o: fit(*change(x, y), **o)

    return fault


def looked_up(fit):
    def spoilt(x, y, **o):
        table = parity.fit(x, y, **o | {"lambdas": None}).interpolate(o["lambdas"])
        return table[:, 0], table[:, 1:]

    return spoilt


def last_level_as_baseline(fit):
    """For warpbreaks, whose columns 1 and 2 are the dummies of tension."""

    def spoilt(x, y, **o):
        recoded = x.copy()
        recoded[:, 1], recoded[:, 2] = 1 - x[:, 1] - x[:, 2], x[:, 1]
        intercepts, coefs = fit(recoded, y, **o)
        first, second = coefs[:, 1].copy(), coefs[:, 2].copy()
        coefs[:, 1], coefs[:, 2] = second - first, -first
        return intercepts + first, coefs

    return spoilt


def a_dummy_for_every_level(fit):
    """For warpbreaks, whose columns are a dummy of wool and two of tension."""

    def spoilt(x, y, *, alpha, lambdas, standardize, **_):
        wider = np.column_stack([x, 1 - x[:, 0], 1 - x[:, 1] - x[:, 2]])
        intercepts, b = fit(wider, y, alpha=alpha, lambdas=lambdas, standardize=standardize)
        return intercepts + b[:, 3] + b[:, 4], b[:, :3] - b[:, [3, 4, 4]]

    return spoilt


def iterative(sweeps=100_000, tol=0.0, method="coordinate", dtype=np.float64):
    """A Gaussian solver from the textbook, with none of the further options."""

    def fit(x, y, *, alpha, lambdas, standardize, **_):
        mean, scale = moments(x, np.full(len(x), 1 / len(x)))
        z, target = (x - mean) / scale, y - y.mean()
        z[:, np.ptp(x, axis=0) == 0] = 0
        unit = np.ones(len(scale)) if standardize else 1 / scale
        gram, pull = (z.T @ z / len(x)).astype(dtype), (z.T @ target / len(x)).astype(dtype)
        b, rows, top = np.zeros(len(pull), dtype), [], np.linalg.eigvalsh(gram)[-1]
        for lam in lambdas:
            l1, l2 = lam * alpha * unit, lam * (1 - alpha) * unit**2 / y.std()
            for _ in range(sweeps):
                before = b.copy()
                if method == "gradient":
                    step = b + (pull - gram @ b) / top
                    b = (step - np.clip(step, -l1 / top, l1 / top)) / (1 + l2 / top)
                else:
                    for j in np.flatnonzero(gram.diagonal()):
                        step = pull[j] - gram[j] @ b + gram[j, j] * b[j]
                        b[j] = (step - min(max(step, -l1[j]), l1[j])) / (gram[j, j] + l2[j])
                if np.abs(b - before).max() <= tol * y.std():
                    break
            rows.append(b.astype(float))
        coefs = np.array(rows) / scale
        return y.mean() - coefs @ mean, coefs

    return lambda _: fit


def on_a_coarse_grid(fit):
    def spoilt(x, y, **o):
        grid = np.geomspace(1.3 * o["lambdas"][0], 0.7 * o["lambdas"][-1], 12)
        table = parity.fit(x, y, **o | {"lambdas": grid}).interpolate(o["lambdas"])
        return table[:, 0], table[:, 1:]

    return spoilt


def penalised_intercept(fit):
    def spoilt(x, y, **o):
        problem = Problem.build(x, y, **o)
        alpha, given = o["alpha"], problem.penalty
        own = (alpha, (1 - alpha) / problem.family.ridge_scale, -np.inf, np.inf)
        penalty = Penalty(*map(np.append, astuple(given), own))
        kept = {name: o[name] for name in ("family", "lambdas")}
        wider = Problem.build(np.column_stack([x, np.ones(len(x))]), y, intercept=False, **kept)
        coefs = solve(replace(wider, penalty=penalty)).coefs
        return coefs[:, -1], coefs[:, :-1]

    return spoilt


def noisy(size, kind="additive", seed=0):
    def change(intercepts, coefs, x, y, o):
        rng = np.random.default_rng(seed)
        noise = size * rng.standard_normal(coefs.shape[kind == "fixed" :])
        if kind == "additive":
            return intercepts, coefs + noise
        moved = coefs * (1 + noise)
        return intercepts + np.einsum("lp...,p->l...", coefs - moved, x.mean(axis=0)), moved

    return reported(change)


def candidate(*faults):
    """The first fault is outermost."""
    fit = exact
    for fault in reversed(faults):
        fit = fault(fit)
    return fit


def weights_to(power):
    return options_changed(
        weights=lambda x, y, o: None if o["weights"] is None else o["weights"] ** power
    )


def raw_factor_mean(x, y, o):
    return np.where(
        np.isin(np.arange(x.shape[1]), o["exclude"]) | np.isinf(o["penalty_factor"]),
        1,
        o["penalty_factor"],
    ).mean()


NO_SCALING = options_changed(standardize=False)
N_MINUS_1 = scaled_by(lambda x, o: sd(x, o, ddof=1))
TEXTBOOK_RIDGE = strengths(l2=lambda x, y, o: s_y(y, o))
DOUBLE_LAMBDA = lambda_times(lambda x, y, o: 2)
SUMMED_LOSS = lambda_times(lambda x, y, o: 1 / len(x))
FLIPPED_ALPHA = options_changed(alpha=lambda x, y, o: 1 - o["alpha"])
LEFT_STANDARDISED = reported(
    lambda b0, b, x, y, o: (
        (b0 + np.einsum("lp...,p->l...", b, shares(x, o) @ x), per_column(b, sd(x, o)))
        if o["standardize"]
        else (b0, b)
    )
)
CENTRED_INTERCEPT = reported(lambda b0, b, x, y, o: (b0 + b @ (shares(x, o) @ x), b))
REVERSED_LAMBDAS = reported(lambda b0, b, *_: (b0[::-1], b[::-1]))
REVERSED_COLUMNS = reported(lambda b0, b, *_: (b0, b[:, ::-1]))
NEGATED = reported(lambda b0, b, *_: (-b0, -b))
NO_WEIGHTS = options_changed(weights=None)
NO_OFFSET = options_changed(offset=None)
LOOSE = iterative(tol=1e-4)
