"""One small random problem for each way of giving each family."""

import numpy as np

N, P = 90, 5


def _signal(rng, x, k=None):
    slopes = rng.normal(size=(P, k) if k else P) * 0.5
    return (x - x.mean(axis=0)) / x.std(axis=0) @ slopes


def _normal(rng, x):
    return 3 * _signal(rng, x) + rng.normal(size=N) + 10


def _labels(rng, x):
    return (_signal(rng, x) + rng.logistic(size=N) > 0).astype(float)


def _successes(rng, x):
    trials = rng.integers(1, 6, N)
    wins = rng.binomial(trials, 1 / (1 + np.exp(-_signal(rng, x))))
    return np.column_stack([trials - wins, wins])


def _proportions(rng, x):
    counts = _successes(rng, x)
    return counts[:, 1] / counts.sum(axis=1)


def _counts(rng, x):
    return rng.poisson(np.exp(_signal(rng, x) / 2 + 1))


def _amounts(rng, x):
    return rng.gamma(3, np.exp(_signal(rng, x) / 2))


def _classes(rng, x):
    return (_signal(rng, x, 3) + rng.gumbel(size=(N, 3))).argmax(axis=1)


def _class_counts(rng, x):
    odds = np.exp(_signal(rng, x, 3))
    return rng.multinomial(rng.integers(1, 6, N), odds / odds.sum(axis=1, keepdims=True))


def _responses(rng, x):
    return (_signal(rng, x, 3) + rng.normal(size=(N, 3))) * [1, 5, 0.3] + 2


def _survival(rng, x):
    time = np.ceil(6 * rng.exponential(np.exp(-_signal(rng, x) / 2)))
    return np.column_stack([time, rng.random(N) < 0.7])


def _intervals(rng, x):
    y = _survival(rng, x)
    return np.column_stack([np.floor(y[:, 0] * rng.random(N)), y])


_STRATA = np.minimum(np.arange(N) % 7, 2)
EXAMPLES = {
    "gaussian": ("gaussian", _normal, {}),
    "gaussian()": ("gaussian()", _normal, {}),
    "binomial": ("binomial", _labels, {}),
    "binomial-counts": ("binomial", _successes, {}),
    "binomial()": ("binomial()", _labels, {}),
    "binomial()-counts": ("binomial()", _successes, {}),
    "probit": ("binomial(link=probit)", _labels, {}),
    "probit-counts": ("binomial(link=probit)", _successes, {}),
    "cloglog": ("binomial(link=cloglog)", _successes, {}),
    "quasibinomial()": ("quasibinomial()", _proportions, {}),
    "poisson": ("poisson", _counts, {}),
    "poisson()": ("poisson()", _counts, {}),
    "quasipoisson()": ("quasipoisson()", _counts, {}),
    "gamma": ("Gamma(link=log)", _amounts, {}),
    "negative-binomial": ("negative.binomial(theta=3)", _counts, {}),
    "multinomial": ("multinomial", _classes, {}),
    "multinomial-counts": ("multinomial", _class_counts, {}),
    "multinomial-grouped": ("multinomial", _classes, {"type_multinomial": "grouped"}),
    "mgaussian": ("mgaussian", _responses, {}),
    "mgaussian-standardized": ("mgaussian", _responses, {"standardize_response": True}),
    "cox": ("cox", _survival, {}),
    "cox-efron": ("cox", _survival, {"cox_ties": "efron"}),
    "cox-strata": ("cox", _survival, {"strata": _STRATA}),
    "cox-start-stop": ("cox", _intervals, {}),
    "cox-everything": ("cox", _intervals, {"strata": _STRATA, "cox_ties": "efron"}),
}


def example(name, seed=0, weighted=False):
    """x, y and options. A weighted example also has an offset, and two rows of zero weight."""
    family, draw, options = EXAMPLES[name]
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(N, P)) * [1, 2, 0.5, 1, 3] + [0, 1, 0, -2, 0]
    y = draw(rng, x)
    options = {"family": family, **options}
    if weighted:
        options["weights"] = rng.uniform(0.5, 2, N) * (np.arange(N) >= 2)
        options["offset"] = rng.normal(size=(N, 3) if family[0] == "m" else N) * 0.3
    return x, y, options
