"""Suites to cases."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, partial
from itertools import combinations, product
from math import prod
from pathlib import Path
from typing import Any, NamedTuple

from parity.data import recipe
from parity.data.case import Case
from parity.data.generated import generated_fixtures
from parity.data.limits import MAX_CASES
from parity.data.naming import case_id, settings_of
from parity.data.recipe import Source
from parity.data.suite_format import Axes, Grid, Suite, alternatives, read_fixtures, read_suite
from parity.errors import InputError
from parity.files import FIXTURES
from parity.model.arrays import Array


class FixtureData(NamedTuple):
    x: Array
    y: Array
    names: tuple[str, ...]


def bundled_suites() -> list[str]:
    return sorted(path.stem for path in (FIXTURES / "suites").glob("*.toml"))


@cache
def bundled_fixtures() -> dict[str, Source]:
    folder = FIXTURES / "data"
    index = read_fixtures(folder / "index.toml")
    return {name: Source.in_folder(f, folder) for name, f in index.items()}


def fixture(name: str) -> FixtureData:
    """A bundled fixture as numbers, dummy-coded. The arrays are the caller's own."""
    problem = _source(name, bundled_fixtures()).dataset({}).problem()
    return FixtureData(problem.x.copy(), problem.y.copy(), problem.names)


def load_suites(names_or_paths: Sequence[str | Path]) -> list[Case]:
    """The cases of bundled suites and TOML files, and of those that they include, each once."""
    suites: dict[Path, Suite] = {}
    for name in names_or_paths:
        _gather(_locate(str(name), Path()), suites)
    count = sum(_size(grid) for suite in suites.values() for grid in suite.grid)
    if count > MAX_CASES:
        raise InputError(f"the suites have {count:,} cases, past the limit of {MAX_CASES:,}")
    cases = [case for path, suite in suites.items() for case in _cases(path, suite)]
    for repeated, times in Counter(case.id for case in cases).most_common(1):
        if times > 1:
            raise InputError(f"{times} cases have the id {repeated}")
    return cases


def _locate(name: str, folder: Path) -> Path:
    if name in bundled_suites():
        return (FIXTURES / "suites" / f"{name}.toml").resolve()
    if not name.lower().endswith(".toml"):
        hint = ". To name an implementation, use --impl" if ":" in name or ".py" in name else ""
        raise InputError(
            f"no suite {name!r}; give a .toml file or one of {', '.join(bundled_suites())}{hint}"
        )
    return (folder / name).resolve()


def _gather(path: Path, suites: dict[Path, Suite]) -> None:
    if path not in suites:
        suites[path] = read_suite(path)
        for name in suites[path].include:
            _gather(_locate(name, path.parent), suites)


def _fixtures(grid: Grid) -> list[str]:
    return [grid.fixture] if isinstance(grid.fixture, str) else grid.fixture


def _crossings(grid: Grid) -> Iterator[dict[str, list[Any]]]:
    """The grid's own keys, with none, each one and each pair of its pairwise keys."""
    always, optional = alternatives(grid), alternatives(grid.pairwise)
    for size in range(3):
        for keys in combinations(optional, size):
            yield always | {key: optional[key] for key in keys}


def _size(grid: Grid) -> int:
    return len(_fixtures(grid)) * sum(prod(map(len, axes.values())) for axes in _crossings(grid))


def _cases(path: Path, suite: Suite) -> Iterator[Case]:
    own = {name: Source.in_folder(f, path.parent) for name, f in suite.fixtures.items()}
    sources = bundled_fixtures() | dict(generated_fixtures()) | own
    for number, grid in enumerate(suite.grid, start=1):
        try:
            for name in _fixtures(grid):
                source = _source(name, sources)
                for choice in _choices(grid):
                    settings = settings_of({"family": source.fixture.family} | choice)
                    id_ = case_id(path.stem, name, settings)
                    load = partial(recipe.build, id_, source, choice)
                    yield Case(id_, path.stem, name, settings, load, path, suite.in_order)
        except InputError as error:
            raise InputError(f"{path}, grid {number}: {error}") from None


def _choices(grid: Grid) -> Iterator[dict[str, Any]]:
    if twice := sorted(alternatives(grid).keys() & alternatives(grid.pairwise)):
        raise InputError(f"{twice[0]} is both in the grid and in its pairwise table")
    for axes in _crossings(grid):
        keys = [key for key in Axes.__struct_fields__ if key in axes]
        for values in product(*(axes[key] for key in keys)):
            choice = dict(zip(keys, values, strict=True))
            recipe.require_consistent(choice)
            yield choice


def _source(name: str, sources: Mapping[str, Source]) -> Source:
    if name not in sources:
        raise InputError(f"no fixture {name!r}; choose from {', '.join(sources)}")
    return sources[name]
