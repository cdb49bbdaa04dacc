"""Proposals for a simpler specimen, boldest first. Most will not fail, and some are not valid."""

from collections.abc import Callable, Iterator

import numpy as np

from parity.errors import InputError
from parity.model.spelling import parse_family
from parity.workflows.hunt.designs import pick
from parity.workflows.hunt.lambdas import draw_lambdas
from parity.workflows.hunt.specimen import Specimen, rounded

Move = Callable[[Specimen], Iterator[Specimen]]

_BASIC = ("family", "alpha", "standardize", "lambdas", "nlambda")
_ALPHAS = (1.0, 0.5, 0.0)
_TRIES = 8  # chunks of each size
_FRESH_STARTS = 400


def extras(s: Specimen) -> frozenset[str]:
    """What a specimen needs beyond a plain Gaussian elastic net."""
    named = {name for name in s.options if name not in _BASIC}
    flags = {
        "sparse": s.sparse,
        "nlambda": "nlambda" in s.options,
        s.family: s.family != "gaussian",
    }
    return frozenset(named | {name for name, on in flags.items() if on})


def fewer_options(s: Specimen) -> Iterator[Specimen]:
    if extras(s):
        yield _plainest(s)
    if "nlambda" in s.options:
        lambdas = draw_lambdas(np.random.default_rng(0), s.problem)
        yield s.but(lambdas=lambdas, nlambda=None, lambda_min_ratio=None, dfmax=None)
    if s.sparse:
        yield s.but(sparse=False)
    yield from (s.but(**{name: None}) for name in s.options if name not in _BASIC)
    if s.family != "gaussian":
        yield s.but(family="gaussian", y=_plainest(s).y)
        if (name := parse_family(s.family).name.removeprefix("quasi")) != s.family:
            yield s.but(family=name)
    if not s.options["standardize"]:
        yield s.but(standardize=True)
    alpha = s.options["alpha"]
    yield from (s.but(alpha=a) for a in _ALPHAS[: _ALPHAS.index(alpha) if alpha in _ALPHAS else 3])


def _plainest(s: Specimen) -> Specimen:
    kept = {name: s.options[name] for name in _BASIC[1:] if name in s.options}
    return Specimen(s.x, s.y if s.y.ndim == 1 else s.y[:, -2], {"family": "gaussian"} | kept)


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


def _decades(size: np.ndarray) -> np.ndarray:
    """The power of ten in a size, or 0 where it is ordinary."""
    powers = np.floor(np.log10(np.where(size > 0, size, 1)))
    return np.where(np.abs(powers) > 1, powers, 0)
