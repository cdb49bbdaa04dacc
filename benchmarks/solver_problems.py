"""The solver benchmark's problems. Each contender's interpreter makes them from the same seed."""

import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import solver_real
from scipy import sparse

CANDY = Path(__file__).parents[1] / "fixtures" / "data" / "candy.csv"
OUTPUTS = 4


@dataclass(frozen=True)
class Spec:
    n: int
    p: int
    rho: float = 0.0
    family: str = "gaussian"  # "grouped" stands for the grouped multinomial
    alpha: float = 1.0
    banded: bool = False  # correlation rho^|i − j|, rather than rho for every pair
    nonzero: int = 10
    density: float = 0.0  # of a sparse x
    cv: bool = False
    pattern: str = ""  # of a sparse x: "words" for counts by Zipf's law, or "one-hot"

    @property
    def name(self):
        parts = {
            self.family: True,
            "candy" if (self.n, self.p) == (85, 11) else f"{self.n:,} × {self.p:,}": True,
            f"ρ {self.rho:g}" + " banded" * self.banded: self.rho,
            f"sparse {100 * self.density:g}%": self.density,
            self.pattern: self.pattern,
            f"{self.nonzero} nonzero": self.nonzero != 10,
            f"α {self.alpha:g}": self.alpha != 1,
            "CV": self.cv,
        }
        return ", ".join(part for part, shown in parts.items() if shown)

    @property
    def group(self):
        if self.cv:
            return "CV, tall" if self.n > self.p else "CV, wide"
        if self.density:
            return "sparse"
        return "Gaussian" if self.family == "gaussian" else "other families"

    @property
    def options(self):
        if self.family == "grouped":
            return {"family": "multinomial", "type_multinomial": "grouped", "alpha": self.alpha}
        return {"family": self.family, "alpha": self.alpha}

    @property
    def foldid(self):
        return np.arange(self.n) % 10 + 1

    def data(self):
        if "candy" in self.name:
            text = np.loadtxt(CANDY, str, delimiter=",", skiprows=1)
            table = np.where(text == "TRUE", "1", np.where(text == "FALSE", "0", text)).astype(
                float
            )
            return table[:, :-1].copy(), table[:, -1].copy()
        rng = np.random.default_rng(zlib.crc32(self.name.encode()))
        x = self._columns(rng)
        slopes = np.zeros((self.p, OUTPUTS))
        slopes[rng.permutation(self.p)[: self.nonzero]] = rng.normal(size=(self.nonzero, OUTPUTS))
        signals = x @ slopes
        return x, self._response(rng, (signals - signals.mean(axis=0)) / signals.std(axis=0))

    def _columns(self, rng):
        count = round(self.n * self.p * self.density)
        if self.pattern:
            each = count // self.n
            if self.pattern == "words":
                shares = 1 / np.arange(10, self.p + 10)
                columns = rng.choice(self.p, (self.n, each), p=shares / shares.sum())
            else:
                levels = self.p // each
                columns = rng.integers(levels, size=(self.n, each)) + levels * np.arange(each)
            where = np.arange(self.n).repeat(each), columns.ravel()
            return sparse.csc_matrix((np.ones(columns.size), where), shape=(self.n, self.p))
        if self.density:
            where = rng.integers(self.n, size=count), rng.integers(self.p, size=count)
            x = sparse.csc_matrix((rng.normal(size=count), where), shape=(self.n, self.p))
            return x.astype(float)
        if self.banded:
            columns = rng.normal(size=(self.p, self.n))
            for j in range(1, self.p):
                columns[j] = self.rho * columns[j - 1] + np.sqrt(1 - self.rho**2) * columns[j]
            return columns.T.copy()
        x = rng.normal(scale=np.sqrt(1 - self.rho), size=(self.n, self.p))
        x += rng.normal(scale=np.sqrt(self.rho), size=(self.n, 1))
        return x

    def _response(self, rng, signals):
        signal = signals[:, 0]
        if self.family == "gaussian":
            return 3 * signal + rng.normal(size=self.n) * np.sqrt(3)
        if self.family == "mgaussian":
            return 3 * signals + rng.normal(size=signals.shape) * np.sqrt(3)
        if self.family in ("multinomial", "grouped"):
            return (signals + rng.gumbel(size=signals.shape)).argmax(axis=1).astype(float)
        if self.family.startswith("binomial"):
            return 1.0 * (1.5 * signal + rng.logistic(size=self.n) > 0)
        rate = np.exp(np.clip(signal, -4, 4) / 2)
        if self.family == "cox":
            return np.column_stack([rng.exponential(1 / rate), rng.random(self.n) < 0.7])
        return (
            rng.gamma(3, rate) if self.family.startswith("Gamma") else 1.0 * rng.poisson(2 * rate)
        )


def drawn(seed):
    """Forty random problems, on which nothing has been tuned if the seed is new."""
    rng = np.random.default_rng(seed)

    def pick(*choices):
        return choices[rng.integers(len(choices))]

    def one(family, sparse=False, cv=False):
        entries = 10 ** rng.uniform(*((6, 8) if sparse else (4.5, 6.8)))
        aspect = 10 ** rng.uniform(-2, 2.3)
        n, p = (int(float(f"{(entries * aspect**sign) ** 0.5:.2g}")) for sign in (1, -1))
        shape = {
            "alpha": pick(1, 1, 1, 0.5, 0.5, 0),
            "nonzero": min(pick(10, 10, 100), p),
            "cv": cv,
        }
        if sparse:
            return Spec(n, p, family=family, density=pick(0.005, 0.01, 0.03), **shape)
        rho = pick(0, 0.2, 0.5, 0.8, 0.95)
        return Spec(max(n, 60), p, rho, family, banded=bool(rho and pick(0, 1)), **shape)

    others = ["binomial"] * 3 + ["poisson", "multinomial", "mgaussian", "cox"]
    return [
        *(one("gaussian") for _ in range(14)),
        *(one(family) for family in others * 2),
        *(one(family, sparse=True) for family in ["gaussian", "binomial"] * 4),
        *(one("gaussian", cv=True) for _ in range(4)),
    ]


def problems(seed, folder):
    """The standard ones for seed 0. `folder` holds the real data."""
    return drawn(seed) if seed else [*solver_real.problems(folder), *SPECS]


SPECS = [
    Spec(85, 11),
    Spec(1000, 100, 0.95),
    Spec(5000, 100, 0.5),
    Spec(5000, 100, 0.5, alpha=0.5),
    Spec(5000, 100, 0.5, alpha=0),
    Spec(100_000, 50),
    Spec(2000, 500, 0.8, banded=True, nonzero=200),
    Spec(10_000, 500, 0.5, alpha=0.5, nonzero=100),
    Spec(20_000, 1000, 0.5),
    Spec(500, 500, 0.2, nonzero=100),
    Spec(200, 5000, 0.95, banded=True),
    Spec(200, 10_000, 0.5, alpha=0.5, nonzero=100),
    Spec(200, 10_000, 0.5, alpha=0),
    Spec(100, 50_000, 0.2),
    Spec(500, 20_000, 0.5),
    Spec(200, 10, 0.2, "binomial"),
    Spec(5000, 100, 0.5, "binomial"),
    Spec(5000, 300, 0.8, "binomial", 0.5, banded=True, nonzero=100),
    Spec(200, 10_000, 0.2, "binomial"),
    Spec(200, 5000, 0.2, "binomial", 0),
    Spec(5000, 100, 0.5, "poisson"),
    Spec(200, 5000, 0.2, "poisson", 0.5),
    Spec(2000, 50, 0.5, "multinomial"),
    Spec(200, 2000, 0.2, "multinomial"),
    Spec(2000, 50, 0.5, "grouped"),
    Spec(5000, 100, 0.5, "mgaussian"),
    Spec(200, 5000, 0.2, "mgaussian"),
    Spec(2000, 100, 0.5, "cox"),
    Spec(200, 2000, 0.2, "cox"),
    Spec(2000, 50, 0.5, "binomial(link=probit)"),
    Spec(2000, 50, 0.5, "Gamma(link=log)"),
    Spec(10_000, 200, density=0.05),
    Spec(10_000, 1000, density=0.01, nonzero=100),
    Spec(1000, 20_000, density=0.01),
    Spec(100_000, 20_000, density=0.001, nonzero=100),
    Spec(10_000, 1000, family="binomial", density=0.01, nonzero=100),
    Spec(1000, 10_000, family="binomial", density=0.01),
    Spec(2000, 2000, density=0.01, nonzero=100),
    Spec(5000, 500, family="cox", density=0.02, nonzero=100),
    Spec(10_000, 2000, family="binomial", density=0.02, nonzero=100, pattern="words"),
    Spec(2000, 10_000, density=0.005, nonzero=100, pattern="words"),
    Spec(5000, 1200, density=0.005, nonzero=100, pattern="one-hot"),
    Spec(1000, 3000, density=0.004, nonzero=100, pattern="one-hot"),
    Spec(5000, 100, 0.5, cv=True),
    Spec(10_000, 500, 0.5, cv=True),
    Spec(200, 10_000, 0.2, cv=True),
]
