"""Candidates with a known mistake, each built from a plain textbook solver as a port would be."""

import numpy as np

import parity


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


def iterative(sweeps=100_000, tol=0.0, method="coordinate", ones=False, dtype=np.float64):
    """A Gaussian solver from the textbook, with none of the further options."""

    def fit(x, y, *, alpha, lambdas, standardize, **_):
        mean, scale = moments(x, np.full(len(x), 1 / len(x)))
        z, target = (x - mean) / scale, y - y.mean()
        z[:, np.ptp(x, axis=0) == 0] = 0
        unit = np.ones(len(scale)) if standardize else 1 / scale
        if ones:
            z = np.column_stack([z + mean / scale * z.any(axis=0), np.ones(len(x))])
            target, unit = y, np.append(unit, 1)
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
        coefs = np.array(rows)[:, : len(scale)] / scale
        return np.array(rows)[:, -1] if ones else y.mean() - coefs @ mean, coefs

    return lambda _: fit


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

#: name: (suite, causes, faults)
FAULTS = {
    "no scaling": ("core", "column-scale", [NO_SCALING]),
    "always scaling": ("core", "column-scale", [options_changed(standardize=True)]),
    "n-1": ("core", "column-scale", [N_MINUS_1]),
    "unit norm": ("core", "column-scale", [scaled_by(lambda x, o: sd(x, o) * len(x) ** 0.5)]),
    "unweighted sd": ("options", "column-scale", [scaled_by(lambda x, o: x.std(axis=0))]),
    "mean deviation": (
        "core",
        "column-scale",
        [scaled_by(lambda x, o: abs(x - x.mean(0)).mean(0))],
    ),
    "textbook ridge": ("core", "ridge-scale", [TEXTBOOK_RIDGE]),
    "ridge without its half": ("core", "ridge-scale", [strengths(l2=lambda x, y, o: 2)]),
    "odd ridge": ("core", "ridge-scale", [strengths(l2=lambda x, y, o: 1.7)]),
    "double lambda": ("core", "lambda-scale", [DOUBLE_LAMBDA]),
    "summed loss": ("core", "lambda-scale", [SUMMED_LOSS]),
    "lambda times n": ("core", "lambda-scale", [lambda_times(lambda x, y, o: len(x))]),
    "odd lambda": ("core", "lambda-scale", [lambda_times(lambda x, y, o: 1.37)]),
    "tiny lambda error": ("core", "lambda-scale", [lambda_times(lambda x, y, o: 1.0001)]),
    "flipped alpha": ("core", "mixing", [FLIPPED_ALPHA]),
    "alpha squared": ("core", "mixing", [options_changed(alpha=lambda x, y, o: o["alpha"] ** 2)]),
    "left standardised": ("core", "coefficient-scale", [LEFT_STANDARDISED]),
    "left on y's scale": (
        "core",
        "coefficient-scale",
        [reported(lambda b0, b, x, y, o: (b0 / y.std(), b / y.std()))],
    ),
    "centred intercept": ("core", "intercept", [CENTRED_INTERCEPT]),
    "no intercept": ("core", "intercept", [options_changed(intercept=False)]),
    "shrunk intercept": (
        "core",
        "intercept",
        [reported(lambda b0, b, x, y, o: (b0 / (1 + o["lambdas"]), b))],
    ),
    "reversed lambdas": ("core", "lambda-lookup", [REVERSED_LAMBDAS]),
    "shifted lambdas": (
        "core",
        "lambda-lookup",
        [reported(lambda b0, b, *_: (np.roll(b0, 1), np.roll(b, 1, 0)))],
    ),
    "clamped lambdas": (
        "core",
        "lambda-lookup",
        [options_changed(lambdas=lambda x, y, o: np.maximum(o["lambdas"], 0.01 * o["lambdas"][0]))],
    ),
    "looked up": ("core", "lambda-lookup", [looked_up]),
    "reversed columns": ("core", "column-order", [REVERSED_COLUMNS]),
    "swapped columns": (
        "core",
        "column-order",
        [reported(lambda b0, b, *_: (b0, b[:, [1, 0, *range(2, b.shape[1])]]))],
    ),
    "weights ignored": ("options", "weights", [NO_WEIGHTS]),
    "weights squared": ("options", "weights", [weights_to(2)]),
    "weights over n": (
        "options",
        "weights",
        [lambda_times(lambda x, y, o: 1 if o["weights"] is None else 1 / o["weights"].mean())],
    ),
    "factors ignored": (
        "options",
        "penalty-factor",
        [
            options_changed(
                penalty_factor=lambda x, y, o: np.where(np.isinf(o["penalty_factor"]), np.inf, 1)
            )
        ],
    ),
    "factors not rescaled": ("options", "penalty-factor", [lambda_times(raw_factor_mean)]),
    "offset ignored": ("options", "ignored-option", [NO_OFFSET]),
    "limits ignored": (
        "options",
        "ignored-option",
        [options_changed(lower_limits=None, upper_limits=None)],
    ),
    "exclude ignored": ("options", "ignored-option", [options_changed(exclude=None)]),
    "intercept forced": ("options", "ignored-option", [options_changed(intercept=True)]),
    "loose descent": ("core", "convergence", [LOOSE]),
    "five sweeps": ("core", "convergence", [iterative(sweeps=5)]),
    "gradient steps": ("core", "convergence", [iterative(sweeps=100, method="gradient")]),
    "single precision": (
        "core",
        "convergence",
        [iterative(sweeps=300, tol=1e-7, dtype=np.float32)],
    ),
    "naive elastic net": ("core", "column-scale ridge-scale", [NO_SCALING, TEXTBOOK_RIDGE]),
    "n-1 and textbook": ("core", "column-scale ridge-scale", [N_MINUS_1, TEXTBOOK_RIDGE]),
    "double and textbook": ("core", "lambda-scale ridge-scale", [DOUBLE_LAMBDA, TEXTBOOK_RIDGE]),
    "n-1 and summed": ("core", "column-scale lambda-scale", [N_MINUS_1, SUMMED_LOSS]),
    "flipped and unscaled": ("core", "column-scale mixing", [NO_SCALING, FLIPPED_ALPHA]),
    "standardised and double": (
        "core",
        "coefficient-scale lambda-scale",
        [LEFT_STANDARDISED, DOUBLE_LAMBDA],
    ),
    "centred and textbook": ("core", "intercept ridge-scale", [CENTRED_INTERCEPT, TEXTBOOK_RIDGE]),
    "both reversed": ("core", "column-order lambda-lookup", [REVERSED_LAMBDAS, REVERSED_COLUMNS]),
    "weights and offset": ("options", "ignored-option weights", [NO_WEIGHTS, NO_OFFSET]),
    "three at once": (
        "options",
        "column-scale ridge-scale weights",
        [NO_WEIGHTS, NO_SCALING, TEXTBOOK_RIDGE],
    ),
    "loose and textbook": ("core", "convergence ridge-scale", [TEXTBOOK_RIDGE, LOOSE]),
    "loose and n-1": ("core", "column-scale convergence", [N_MINUS_1, LOOSE]),
    "noise": ("core", "unexplained", [noisy(1e-3)]),
    "faint noise": ("core", "unexplained", [noisy(1e-5, "relative")]),
    "fixed noise": ("core", "unexplained", [noisy(1e-2, "fixed")]),
    "noisy response": (
        "core",
        "unexplained",
        [
            on_data(
                lambda x, y: (
                    x,
                    y + 0.01 * y.std() * np.random.default_rng(0).standard_normal(len(y)),
                )
            )
        ],
    ),
    "a row dropped": ("core", "unexplained", [on_data(lambda x, y: (x[1:], y[1:]))]),
}
