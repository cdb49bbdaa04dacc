"""Pasted coefficients, lined up with a dataset's terms and lambdas."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from parity.data.coding import Factor
from parity.data.dataset import Dataset
from parity.data.limits import require_shape
from parity.data.pasted import Entry, Pasted
from parity.data.rounding import half_units
from parity.data.term_names import Term, TermNames
from parity.errors import InputError
from parity.model.arrays import Array
from parity.model.problem import INTERCEPT, Problem

#: Each estimate's value and half-unit, by term, for one lambda and output.
_Fit = dict[Term, tuple[float, float]]
_ZERO = (0.0, 0.0)


@dataclass(frozen=True, eq=False)
class Estimates:
    """Tables are (L, K, 1 + p), intercept first, in the dataset's own coding."""

    lambdas: Array  # (L,), decreasing
    values: Array
    #: How far rounding may have moved each value; Inf for an intercept that is not given.
    slack: Array
    #: The factors that the names show to be coded otherwise: by their columns of x, the position
    #: of the level that has no dummy, or None if every level has one.
    baselines: dict[tuple[int, ...], int | None]


def align(pasted: Pasted, dataset: Dataset, problem: Problem, asked: Sequence[float]) -> Estimates:
    """`asked` are the lambdas that the user named apart from the file, in the order given."""
    fits = _fits(pasted, dataset, problem.family.outputs, asked)
    lambdas = sorted({lam for lam, _ in fits}, reverse=True)
    require_shape("the table of coefficients", len(lambdas) * problem.k, problem.p)
    given = {term for fit in fits.values() for term in fit}
    baselines = {f: _baseline(f, given, pasted.omits_zeros) for f in dataset.coding.factors}
    table = np.zeros((len(lambdas), problem.k, 1 + problem.p, 2))
    for (i, lam), k in ((pair, k) for pair in enumerate(lambdas) for k in range(problem.k)):
        fit = fits.get((lam, k), {})
        where = f" at lambda {lam:g}" * (len(lambdas) > 1)
        where += f" for {problem.family.outputs[k]}" if problem.family.outputs else ""
        if not (pasted.omits_zeros and fit):
            _require_every_term(fit, dataset, baselines, where)
        table[i, k] = _row(fit, dataset)
        if problem.intercept and Term(INTERCEPT) not in fit:
            table[i, k, 0, 1] = np.inf
    if not problem.family.has_intercept:
        table[:, :, 0] = 0
    recoded = {f.columns: level for f, level in baselines.items() if level != 0 and f.baseline}
    return Estimates(np.array(lambdas), table[..., 0], table[..., 1], recoded)


def _fits(
    pasted: Pasted, dataset: Dataset, outputs: Sequence[str], asked: Sequence[float]
) -> dict[tuple[float, int], _Fit]:
    by_column: dict[tuple[str | None, int], list[Entry]] = defaultdict(list)
    for entry in pasted.entries:
        by_column[entry.output, entry.column].append(entry)
    by_output = len(outputs) > 1 and all(e.output is None for e in pasted.entries)
    lambdas = _column_lambdas([column[0] for column in by_column.values()], asked, by_output)
    find, fits = cache(TermNames(dataset).find), defaultdict[tuple[float, int], _Fit](dict)
    for entries in by_column.values():
        for entry, half in zip(entries, half_units([e.estimate for e in entries]), strict=True):
            lam = lambdas.get(entry.column, entry.lam) or 0.0
            try:
                k = _output(entry.heading if by_output else entry.output, outputs)
                if (term := find(entry.term)) in fits[lam, k]:
                    raise InputError(f"{term} is given twice for lambda {lam:g}")
            except InputError as error:
                raise InputError(f"line {entry.line}: {error}") from None
            fits[lam, k][term] = (0.0 if entry.estimate == "." else float(entry.estimate), half)
    return _chosen(fits, asked) if asked and not lambdas else fits


def _column_lambdas(
    firsts: Sequence[Entry], asked: Sequence[float], by_output: bool
) -> dict[int, float]:
    """The lambda of each column, or nothing where the entries have their own."""
    columns = sorted({entry.column for entry in firsts})
    count = 1 if by_output else len(columns)
    if all(e.lam is not None for e in firsts) and not (firsts[0].heading and len(asked) == count):
        return {}
    if len(asked) != count:
        raise InputError(
            f"there {'is 1 fit' if count == 1 else f'are {count} fits'} with no lambda, so give "
            f"--lambda {'once' if count == 1 else 'for each, in order'}, or add a lambda column"
        )
    # coef(fit) numbers its columns from s0 down the path, whatever order the lambdas were given in.
    order = sorted(asked, reverse=True) if firsts[0].heading == "s0" else asked
    return {column: order[0 if by_output else i] for i, column in enumerate(columns)}


def _chosen(
    fits: dict[tuple[float, int], _Fit], asked: Sequence[float]
) -> dict[tuple[float, int], _Fit]:
    """The fits at the lambdas asked for, which the file may hold to fewer digits."""
    stated = np.array(sorted({lam for lam, _ in fits}))
    chosen: dict[tuple[float, int], _Fit] = {}
    for lam in asked:
        nearest = float(stated[np.abs(stated - lam).argmin()])
        if not abs(nearest - lam) <= 0.005 * lam:
            raise InputError(
                f"there are no coefficients for lambda {lam:g}; the nearest is {nearest:g}"
            )
        exact = max(
            nearest, lam, key=lambda value: len(f"{value:.15e}".partition("e")[0].rstrip("0"))
        )
        chosen |= {(exact, k): fit for (own, k), fit in fits.items() if own == nearest}
    return chosen


def _output(name: str | None, outputs: Sequence[str]) -> int:
    if len(outputs) < 2:
        return 0
    for same in (str, str.casefold):
        if name and same(name) in (spelt := [same(output) for output in outputs]):
            return spelt.index(same(name))
    found = f"not {name!r}" if name else "in a column named class or response"
    raise InputError(f"each estimate must belong to one of {', '.join(outputs)}, {found}")


def _baseline(factor: Factor, given: set[Term], omits_zeros: bool) -> int | None:
    absent = [i for i, level in enumerate(factor.levels) if Term(factor.name, level) not in given]
    if not absent or factor.baseline is None:
        return None
    return absent[-1] if absent[0] != 0 and (len(absent) == 1 or omits_zeros) else 0


def _require_every_term(
    fit: _Fit, dataset: Dataset, baselines: dict[Factor, int | None], where: str
) -> None:
    coding = dataset.coding
    needed = [Term(name) for name in coding.variables if name not in coding.levels]
    for factor, baseline in baselines.items():
        needed += [Term(factor.name, name) for i, name in enumerate(factor.levels) if i != baseline]
    if missing := [str(term) for term in needed if term not in fit]:
        raise InputError(
            f"there is no estimate{where} of {_some(missing)}. Give 0 for a term that is not in "
            "the model, or --drop a column that was not in the fit"
        )


def _some(names: Iterable[str]) -> str:
    listed = list(names)
    return ", ".join(listed[:5]) + (f" and {len(listed) - 5:,} more" if len(listed) > 5 else "")


def _row(fit: _Fit, dataset: Dataset) -> Array:
    """(1 + p, 2). A coefficient of the dataset's baseline moves into the intercept."""
    coding, row = dataset.coding, [np.array(fit.get(Term(INTERCEPT), _ZERO))]
    for name in coding.variables:
        own = [np.array(fit.get(Term(name, v), _ZERO)) for v in coding.levels.get(name, [""])]
        base = own.pop(0) if name in coding.levels and not coding.one_hot else np.zeros(2)
        row[0] += base
        row += [level + base * (-1, 1) for level in own]
    return np.array(row)
