"""Random problems that are hard on a solver, and the check that a path is optimal."""

import numpy as np

from parity.model.certificate import certify

FAMILIES = ["gaussian", "binomial", "poisson", "multinomial", "mgaussian", "cox"]


def worst_kkt(problem, path):
    return certify(problem, path.lambdas, *problem.stack(path.intercepts, path.coefs)).kkt.max()


def hard_columns(rng, n, p):
    """Correlated columns, some of them duplicate, constant, one-hot or summed."""
    rho = rng.choice([0, 0.5, 0.95, 0.9999])
    x = np.sqrt(1 - rho) * rng.normal(size=(n, p)) + np.sqrt(rho) * rng.normal(size=(n, 1))
    if rng.random() < 0.25:
        x = np.round(x)
    for _ in range(rng.integers(4)):
        a, b, c = rng.integers(p, size=3)
        match rng.integers(5):
            case 0:
                x[:, a] = x[:, b] * rng.choice([1, -1, 3])
            case 1:
                x[:, a] = rng.choice([0, 1, 0.1])
            case 2:
                x[:, a] = x[:, b] + x[:, c]
            case 3:
                x[:, a] = np.arange(n) == rng.integers(n)
            case 4:
                x[:, : min(p, 3)] = rng.integers(min(p, 3), size=(n, 1)) == np.arange(min(p, 3))
    return x


def hard_response(rng, family, signal):
    n = len(signal)
    several = signal[:, None] * rng.normal(size=rng.integers(2, 5))
    several += rng.gumbel(size=several.shape)
    if family.startswith("gaussian"):
        y = signal + rng.normal(size=n) * rng.choice([0, 0.01, 1])
        return (y + rng.choice([0, 100])) * 10.0 ** rng.choice([0, 0, -6, 6])
    if family == "mgaussian":
        return several * 10.0 ** rng.choice([0, 0, -3, 3], size=several.shape[1])
    if family == "multinomial":
        return several.argmax(axis=1)
    if family.startswith("binomial"):
        return 1.0 * (signal + rng.logistic(size=n) > 0)
    if family == "cox":
        time = np.ceil(rng.exponential(np.exp(-signal)) * rng.choice([3, 1e6]))
        return np.column_stack([time, rng.random(n) < 0.7])
    if family.startswith("Gamma"):
        return rng.gamma(2, np.exp(signal))
    return rng.poisson(np.exp(signal) * rng.choice([0.5, 3, 1000]))


def hard_problem(seed, family="gaussian"):
    """x, y and options. Some are invalid, such as those with a constant response."""
    rng = np.random.default_rng(seed)
    n, p = rng.choice([2, 3, 5, 12, 30, 80]), rng.choice([1, 2, 3, 6, 15, 40, 150])
    n += 8 * ("nomial" in family)  # each class needs two rows
    x = hard_columns(rng, n, p)
    signal = x @ (rng.normal(size=p) * (rng.random(p) < 0.5))
    y = hard_response(rng, family, signal / (np.abs(signal).max() + 1e-9) * rng.choice([1, 4]))
    options = {
        "family": family,
        "alpha": rng.choice([1, 1, 0.999, 0.5, 0.01, 0]),
        "standardize": rng.random() < 0.5,
        "intercept": rng.random() < 0.75,
        "nlambda": rng.choice([3, 12, 30]),
    }
    if rng.random() < 0.2:
        x += rng.choice([0, 3, 1e6 if options["intercept"] else 1e3], size=p) * x.std(axis=0)
    if rng.random() < 0.3:
        x *= 10.0 ** rng.integers(-4, 5, size=p)
    size = (np.std(y) if "gaussian" in family else 1) / (x.std(axis=0) + 1e-9)
    optional = {
        "weights": rng.choice([0, 0.01, 1, 1, 5], size=n),
        "penalty_factor": rng.choice([0, 0.1, 1, 1, 1, 1, 3, np.inf], size=p),
        "lower_limits": -rng.choice([0, 0.1, np.inf], size=p) * (size + 1e-300),
        "upper_limits": rng.choice([0, 0.1, np.inf], size=p) * (size + 1e-300),
        "lambdas": np.std(y) * rng.choice([0, 1e-8, 1e-4, 0.01, 0.1, 1], size=rng.integers(1, 4)),
    }
    if family == "multinomial":
        optional["type_multinomial"] = "grouped"
    elif family == "mgaussian":
        optional["standardize_response"] = True
    else:
        optional["offset"] = rng.normal(size=n) * (np.ptp(y) if "gaussian" in family else 0.5)
    if family == "cox":
        optional |= {"strata": rng.integers(2, size=n), "cox_ties": "efron"}
    return x, y, options | {k: v for k, v in optional.items() if rng.random() < 0.3}


def wide(family, n=40, p=400):
    rng = np.random.default_rng(3)
    x = rng.normal(size=(n, p)) * rng.uniform(0.5, 2, p) + rng.normal(size=p)
    return x, hard_response(rng, family, (x - x.mean(axis=0))[:, :3].sum(axis=1) / 2)


def counts_of_words(family, n, p):
    """A few long columns and many short or empty ones, none with a mean of 0."""
    rng = np.random.default_rng(1)
    x = rng.poisson(3 / np.arange(3, p + 3) ** 0.8, size=(n, p)).astype(float)
    return x, hard_response(rng, family, x[:, :8] @ rng.normal(size=8) / 4)
