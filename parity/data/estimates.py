"""Pasted coefficients, lined up with a dataset's terms and lambdas."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np

from parity.data.coding import Factor
from parity.data.dataset import Dataset
from parity.data.limits import require_shape
from parity.data.pasted import Entry, Pasted, finite_number
from parity.data.rounding import PRINTED_DIGITS, half_unit, half_units, significant_digits
from parity.data.term_names import Term, TermNames
from parity.data.unnamed import fits_in
from parity.errors import InputError
from parity.model.arrays import Array
from parity.model.problem import INTERCEPT, Problem

#: Each estimate's value and half-unit, by term, for one lambda and output.
_Fit = dict[Term, tuple[float, float]]
_ZERO = (0.0, 0.0)


@dataclass(frozen=True, eq=False)
class Estimates:
    """Tables are (L, K, 1 + p), intercept first, in the dataset's own coding."""

    lambdas: Array  # (L,), decreasing; NaN where none is given
    values: Array
    #: How far rounding may have moved each value; Inf for an intercept that is not given.
    slack: Array
    #: The factors that the names show to be coded otherwise: by their columns of x, the position
    #: of the level that has no dummy, or None if every level has one.
    baselines: dict[tuple[int, ...], int | None]
    #: If there are any such: the values and their slack in that coding, (2, L, K, 1 + p or more).
    #: A dummy for the dataset's baseline, where every level has one, follows all other columns.
    as_coded: Array | None = None
    #: The intercept's name as it was written.
    intercept_name: str = ""

    @property
    def has_lambdas(self) -> bool:
        return bool(np.isfinite(self.lambdas).all())

    @property
    def lambda_rounding(self) -> Array:
        """Half a unit in each lambda's last place; Inf where none is given."""
        return np.array([np.inf if np.isnan(lam) else half_unit(lam) for lam in self.lambdas])

    @property
    def lambda_slack(self) -> Array:
        """The same, but 0 for a lambda so short that it is taken to be exact."""
        short = [
            np.isfinite(lam) and significant_digits(lam) < PRINTED_DIGITS for lam in self.lambdas
        ]
        return np.where(short, 0, self.lambda_rounding)

    def at(self, lambdas: Array) -> "Estimates":
        """With these lambdas for its fits, which are put in their order."""
        order = np.argsort(-lambdas, kind="stable")
        as_coded = None if self.as_coded is None else self.as_coded[:, order]
        return Estimates(
            lambdas[order], self.values[order], self.slack[order], self.baselines, as_coded
        )


def align(pasted: Pasted, dataset: Dataset, problem: Problem, asked: Sequence[float]) -> Estimates:
    """`asked` are the lambdas that the user named apart from the file, in the order given."""
    names, outputs = TermNames(dataset), problem.family.outputs
    entries = _entries(pasted, names, problem)
    fits = _fits(entries, names, outputs, asked)
    spellings = dict.fromkeys(entry.term for entry in entries)
    lambdas = sorted({lam for lam, _ in fits}, reverse=True)
    require_shape("the table of coefficients", len(lambdas) * problem.k, problem.p)
    given = {term for fit in fits.values() for term in fit}
    baselines = {f: _baseline(f, given, pasted.omits_zeros) for f in dataset.coding.factors}
    recoded = {f: level for f, level in baselines.items() if level != 0 and f.baseline}
    absent = set(range(problem.k)) - {k for _, k in fits}
    if len(absent) == 1 and problem.family.classes:  # a reference class, which nnet leaves out
        fits |= {(lam, min(absent)): dict.fromkeys(given, _ZERO) for lam in lambdas}
    rows, own_rows, own_terms = [], [], _as_coded(names.in_order(), recoded)
    for lam, k in ((lam, k) for lam in lambdas for k in range(problem.k)):
        fit = fits.get((lam, k), {})
        where = f" at lambda {lam:g}" * (len(lambdas) > 1 and lam >= 0)
        where += f" for {outputs[k]}" if outputs else ""
        if not (pasted.omits_zeros and fit):
            _require_every_term(fit, dataset, baselines, where)
        if not problem.family.has_intercept:
            fit = fit | {Term(INTERCEPT): _ZERO}
        elif problem.intercept and Term(INTERCEPT) not in fit:
            fit = fit | {Term(INTERCEPT): (0.0, np.inf)}
        rows.append(_row(fit, dataset))
        own_rows.append([fit.get(term, _ZERO) for term in own_terms] if recoded else [])
    shape = (len(lambdas), problem.k, -1, 2)
    values, slack = np.moveaxis(np.reshape(rows, shape), -1, 0)
    if not problem.family.has_intercept:
        values[..., 0] = slack[..., 0] = 0
    return Estimates(
        np.array([lam if lam >= 0 else np.nan for lam in lambdas]),
        values,
        slack,
        {factor.columns: level for factor, level in recoded.items()},
        np.moveaxis(np.reshape(own_rows, shape), -1, 0) if recoded else None,
        next((name for name in spellings if names.find(name) == Term(INTERCEPT)), ""),
    )


def _entries(pasted: Pasted, names: TermNames, problem: Problem) -> list[Entry]:
    """With a term for each: by its position, or by its heading where the terms run across."""
    entries, outputs = pasted.entries, problem.family.outputs
    for i, (intercept, slopes) in enumerate(
        fits_in(pasted.unnamed, problem.p, problem.k) if pasted.unnamed else ()
    ):
        cells = [
            *zip(problem.names, slopes, strict=True),
            *[(INTERCEPT, intercept)] * bool(intercept),
        ]
        where: dict[str, Any] = {"output": outputs[i]} if outputs else {"column": i}
        entries = [*entries, *(Entry(1, n, finite_number(1, n, str(v)), **where) for n, v in cells)]
    if not names.knows(entries[0].term) and any(
        names.knows(e.heading) for e in entries[:2] if e.heading
    ):
        rows = {label: i for i, label in enumerate(dict.fromkeys(e.term for e in entries))}
        entries = [replace(e, term=e.heading, heading=e.term, column=rows[e.term]) for e in entries]
    names.learn(entry.term for entry in entries)
    return entries


def _as_coded(terms: list[Term], recoded: dict[Factor, int | None]) -> list[Term]:
    for factor, baseline in recoded.items():
        levels = [Term(factor.name, level) for level in factor.levels]
        if baseline is None:
            terms.append(levels[0])
        else:
            del levels[baseline]
            terms[factor.columns[0] : factor.columns[-1] + 1] = levels
    return [Term(INTERCEPT), *terms]


def _fits(
    given: Sequence[Entry], names: TermNames, outputs: Sequence[str], asked: Sequence[float]
) -> dict[tuple[float, int], _Fit]:
    """By lambda and output. Fits that have no lambda stand at −1, −2 and so on."""
    by_column: dict[tuple[str | None, int], list[Entry]] = defaultdict(list)
    for entry in given:
        by_column[entry.output, entry.column].append(entry)
    by_output = len(outputs) > 1 and all(e.output is None for e in given)
    lambdas = _column_lambdas([column[0] for column in by_column.values()], asked, by_output)
    find, fits = cache(names.find), defaultdict[tuple[float, int], _Fit](dict)
    for entries in by_column.values():
        for entry, half in zip(entries, half_units([e.estimate for e in entries]), strict=True):
            lam = lambdas.get(entry.column, entry.lam) or 0.0
            try:
                if entry.lam is not None and entry.lam < 0:
                    raise InputError(f"lambda is {entry.lam:g}, and cannot be negative")
                k = _output(entry.heading if by_output else entry.output, outputs)
                if (term := find(entry.term)) in fits[lam, k]:
                    raise InputError(f"{term} is given twice" + f" for lambda {lam:g}" * (lam >= 0))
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
    if not asked:
        return {column: -1.0 - i * (not by_output) for i, column in enumerate(columns)}
    if len(asked) != count:
        raise InputError(
            f"there {'is 1 fit' if count == 1 else f'are {count} fits'} with no lambda, so give "
            f"--lambda {'once' if count == 1 else 'for each, in order'}, or not at all"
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
        exact = max(nearest, lam, key=significant_digits)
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
