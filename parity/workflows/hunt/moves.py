"""Proposals for a simpler specimen, boldest first. Most will not fail, and some are not valid."""

from collections.abc import Callable, Iterator

import numpy as np

from parity.errors import InputError
from parity.workflows.hunt.designs import pick
from parity.workflows.hunt.lambdas import draw_lambdas
from parity.workflows.hunt.specimen import Specimen, rounded

Move = Callable[[Specimen], Iterator[Specimen]]

_BASIC = ("family", "alpha", "standardize", "lambdas", "nlambda")
_ALPHAS = (1.0, 0.5, 0.0)
_TRIES = 8  # chunks of each size
_FRESH_STARTS = 400
_PLAIN = {"lambdas": (1, 0.5, 0.1, 0.01), "alpha": (1, 0.5, 0, 0.1)}


def extras(s: Specimen) -> frozenset[str]:
    """What a specimen needs beyond a plain Gaussian elastic net."""
    named = {name for name in s.options if name not in _BASIC}
    flags = {
        "sparse": s.sparse,
        "nlambda": "nlambda" in s.options,
        s.family: s.family != "gaussian",
    }
    return frozenset(named | {name for name, on in flags.items() if on})


def conditions(s: Specimen) -> frozenset[str]:
    """What a fault may hinge on. A step that gains one could show another fault, so none may."""
    problem, options = s.problem, s.problem.options
    lambdas = np.ones(1) if options.lambdas is None else options.lambdas
    varying = s.x[:, ~problem.moments.constant]
    holds = {
        s.family: True,
        f"standardize={options.standardize}": True,
        "own path" if options.lambdas is None else "given lambdas": True,
        "ridge term": options.alpha < 1,
        "lasso term": options.alpha > 0,
        "zero lambda": not lambdas.all(),
        "repeated lambda": len(np.unique(lambdas)) < len(lambdas),
        "zero weight": not problem.family.w.all(),
        "constant column": problem.moments.constant.any(),
        "equal columns": np.unique(varying, axis=1).size < varying.size,
        "no more rows than columns": problem.n <= problem.p,
    }
    return frozenset(name for name, true in holds.items() if true)


def fewer_options(s: Specimen) -> Iterator[Specimen]:
    if extras(s):
        yield _plainest(s)
    if s.sparse:
        yield s.but(sparse=False)
    yield from (s.but(**{name: None}) for name in s.options if name not in _BASIC)
    alpha = s.options["alpha"]
    yield from (s.but(alpha=a) for a in _ALPHAS[: _ALPHAS.index(alpha) if alpha in _ALPHAS else 3])


def _plainest(s: Specimen) -> Specimen:
    return Specimen(s.x, s.y, {name: s.options[name] for name in _BASIC if name in s.options})


def fewer_lambdas(s: Specimen) -> Iterator[Specimen]:
    if (lambdas := s.options.get("lambdas")) is None:
        yield from (s.but(nlambda=n) for n in (3, 6, 12, 30) if n < s.options["nlambda"])
        return
    if len(lambdas) > 1:
        yield from (s.but(lambdas=lambdas[[i]]) for i in _spaced(len(lambdas), _TRIES))
    yield from (s.but(lambdas=lambdas[kept]) for kept in _subsets(len(lambdas)))


def fewer_columns(s: Specimen) -> Iterator[Specimen]:
    return (s.columns(kept) for kept in _subsets(s.x.shape[1]))


def fewer_rows(s: Specimen) -> Iterator[Specimen]:
    return (s.rows(kept) for kept in _subsets(len(s.x)))


def _subsets(count: int) -> Iterator[np.ndarray]:
    """range(count) less a half, a quarter, … and at last a single item."""
    size = count // 2
    while size:
        chunks = -(-count // size)
        for chunk in _spaced(chunks, _TRIES if count > 4 * _TRIES else count)[::-1]:
            yield np.flatnonzero(np.arange(count) // size != chunk)
        size //= 2


def _spaced(count: int, most: int) -> list[int]:
    return np.unique(np.linspace(0, count - 1, min(count, most)).round().astype(int)).tolist()


def fresh_starts(s: Specimen) -> Iterator[Specimen]:
    """Small random parts with new lambdas, for a fault that any single cut would make vanish."""
    (n, p), rng = s.x.shape, np.random.default_rng(0)
    if n <= 6 and p <= 2 and not extras(s):
        return
    for _ in range(_FRESH_STARTS):
        rows = rng.permutation(n)[: rng.integers(2, 11)]
        part = s.rows(np.sort(rows)).columns(np.sort(rng.permutation(p)[: rng.integers(1, 4)]))
        part = pick(rng, (part, _plainest(part)))
        if extras(part) == extras(s) and part.x.size == s.x.size:
            continue
        try:
            if "lambdas" in part.options and rng.random() < 0.8:
                part = part.but(lambdas=draw_lambdas(rng, part.problem))
        except InputError:
            continue
        yield part


def plainer_numbers(s: Specimen) -> Iterator[Specimen]:
    """Whole arrays at a time: near zero, near one in size, and with few digits."""
    problem = s.problem
    far = np.abs(problem.moments.mean) > 30 * problem.moments.sd
    if (far := far & ~problem.moments.constant).any():
        yield s.but(x=s.x - far * s.x[0])
    if (powers := _decades(np.abs(s.x).max(axis=0))).any():
        yield s.but(x=s.x / 10.0**powers)
    if problem.family.least_squares:
        if np.abs(s.y.mean()) > 30 * s.y.std() > 0:
            yield s.but(y=s.y - s.y[0])
        if power := _decades(np.abs(s.y).max()):
            yield s.with_response_times(10.0**-power)
    for name, values in s.numbers().items():
        for digits in (1, 2, 3, 5, 8):
            if np.array_equal(short := rounded(values, digits), values):
                break
            yield s.with_numbers({name: short})


def plainer_value(name: str, value: float, s: Specimen) -> Iterator[Specimen]:
    """One value of an array, wherever it occurs, so that duplicate columns and ties survive."""
    values = s.numbers()[name]
    shorter = (float(rounded(value, digits)) for digits in (1, 2, 4))
    for plain in (*_PLAIN.get(name, (0, 1, 2, -1)), *shorter):
        if plain == value:
            return
        yield s.with_numbers({name: np.where(values == value, plain, values)})


def _decades(size: np.ndarray) -> np.ndarray:
    """The power of ten in a size, or 0 where it is ordinary."""
    powers = np.floor(np.log10(np.where(size > 0, size, 1)))
    return np.where(np.abs(powers) > 1, powers, 0)
