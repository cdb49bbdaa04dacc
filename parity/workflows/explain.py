"""parity.explain"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from parity.candidates.answer import Answer
from parity.compare import outcome, rounded, verdict
from parity.compare.causes.diagnose import diagnose
from parity.compare.causes.twists import Hints
from parity.compare.comparison import Comparison, compare
from parity.compare.distance import differences, prediction_differences
from parity.compare.result import CaseResult, Precision
from parity.compare.solution import Solution
from parity.compare.standard import Standard
from parity.data.dataset import Dataset
from parity.data.estimates import Estimates, align
from parity.data.pasted import Pasted, parse_pasted, read_pasted
from parity.data.sweep import sweep
from parity.errors import InputError
from parity.model.arrays import Array
from parity.model.options import penalties
from parity.model.problem import Problem
from parity.model.queries import Queries
from parity.oracle.source import Oracle
from parity.report.model import Report
from parity.report.results import OracleInfo, Run
from parity.workflows.check import own_dataset
from parity.workflows.implementations import BUILTIN
from parity.workflows.jobs import Progress
from parity.workflows.plan import Plan, Settings


def explain(
    coef: Any,
    *,
    tolerance: float | None = None,
    precision: Precision | None = None,
    glmnet: str | None = None,
    oracle_timeout: float | None = None,
    detail: int = 0,
    **options: Any,
) -> Report:
    """Judge and diagnose coefficients that were made elsewhere.

    `coef` is a file, a DataFrame with columns term, estimate and perhaps lambda, or a Series or
    mapping from terms to estimates. The data are `data=` with `response`, or `x=` and `y=`, as for
    `parity.check`. Any option of `parity.fit` may follow, with glmnet's default.
    """
    dataset = own_dataset(options)
    if dataset is None:
        raise InputError("give the data that were fitted, as data= and response=, or as x= and y=")
    settings = Settings(
        tolerance=tolerance, precision=precision, glmnet=glmnet, oracle_timeout=oracle_timeout
    )
    return explain_dataset(coef, dataset, options, settings, detail)


def explain_dataset(
    coef: Any,
    dataset: Dataset,
    options: Mapping[str, Any],
    settings: Settings,
    detail: int = 0,
    arguments: Sequence[str] = (),
    progress: Progress | None = None,
) -> Report:
    """`arguments` are how the command names the data and the coefficients."""
    given = {"lambdas": None, **options}
    label, pasted = _read(coef)
    asked = [] if given["lambdas"] is None else penalties("lambdas", given["lambdas"]).tolist()
    plain = dataset.problem(**given)
    try:
        estimates = align(pasted, dataset, plain, asked)
    except InputError as error:
        raise InputError(f"{label}: {error}") from None
    given |= {"lambdas": estimates.lambdas, "standardize": plain.options.standardize}
    given.pop("alpha", None)
    (case,) = sweep(dataset, plain.options.alpha, **given)
    plan, (problem, queries) = Plan(replace(settings, impl=BUILTIN), [case], ()), case.load()
    with closing(plan.oracle("live")) as oracle:
        reference = oracle.reference(problem, queries)
        if progress:
            progress(2, 3)  # glmnet takes about two thirds of the time
        standard = Standard.of(problem, reference, plan.tolerance)
        found = _Judge(estimates, standard, oracle, plan.precision).fields(detail)
    shape = (problem.n, problem.p)
    result = CaseResult(
        id=case.id,
        suite=case.suite,
        fixture=case.fixture,
        settings=case.settings,
        shape=shape,
        **found,
    )
    command = ["parity", "explain", *arguments] if arguments else []
    run = Run(
        parity=version("glmnet-parity"),
        impl=label,
        tolerance=plan.tolerance,
        precision=plan.precision,
        command=command,
        size=1,
    )
    versions = reference.versions
    return Report.assemble(run, OracleInfo("live", versions["glmnet"], versions["r"]), [result])


def _read(coef: Any) -> tuple[str, Pasted]:
    if isinstance(coef, (str, Path)):
        return str(coef), read_pasted(Path(coef))
    import pandas as pd

    if isinstance(coef, (Mapping, pd.Series)):
        coef = pd.Series(coef).rename("estimate").rename_axis("term").reset_index()
    if not isinstance(coef, pd.DataFrame):
        raise InputError("coef must be a file, a DataFrame, a Series or a mapping, with term names")
    text = coef.to_csv(index=coef.index.dtype.kind not in "iu", na_rep="NA", sep="\t")
    return "the coefficients", parse_pasted(text)


@dataclass(frozen=True, eq=False)
class _Judge:
    estimates: Estimates
    standard: Standard
    oracle: Oracle
    precision: Precision

    @property
    def problem(self) -> Problem:
        return self.standard.problem

    def fields(self, detail: int) -> dict[str, Any]:
        """The verdict is that of the nearest numbers that round to the estimates."""
        problem, estimates = self.problem, self.estimates
        slopes, level = rounded.precision(problem, estimates)
        written = rounded.as_written(problem, estimates, self.standard.points)
        for standard, target in self._targets():
            c = self._compare(standard, rounded.nearest(problem, estimates, target))
            if (judgement := verdict.judge(c)).verdict != "mismatch":
                break
        else:
            c = self._compare(self.standard, written)
            judgement = verdict.judge(c)
            hints = Hints(estimates.baselines, 2 * slopes, level, self._default_route)
            found = outcome.fields(c, judgement, max(detail, outcome.KEPT_TERMS))
            found["diagnosis"] = diagnose(c, judgement, hints)
            if np.isinf(level):
                found["notes"].append("no intercept was given, so only the slopes were compared")
            return found
        if np.isinf(level):
            raise InputError("the slopes agree with glmnet's, but there is no intercept; add it")
        found = outcome.fields(c, judgement, detail)
        hidden = max(slopes, self._intercept_precision())
        off = float(prediction_differences(problem, written, c.ours).max())
        return found | _limited(found, hidden, off) if max(hidden, off) > c.tolerance else found

    def _targets(self) -> Iterator[tuple[Standard, Solution]]:
        """What the numbers may have been rounded from, the cheapest to find first."""
        standard, lambdas = self.standard, self.estimates.lambdas
        yield standard, standard.points
        yield from ((standard, returned.points) for returned in standard.loose_answers)
        yield standard, standard.optimum.at(lambdas).points
        # Most people read their lambda off glmnet's own path, whose warm starts change the digits.
        grid, looked_up = self._looked_up
        if looked_up and np.isclose(lambdas[:, None], grid, 1e-6, 0).any(axis=1).all():
            answer = Answer(
                {"lambdas": lambdas} | rounded.to_answer(self.problem, looked_up).arrays
            )
            yield (
                replace(standard, reference=replace(standard.reference, default=answer)),
                looked_up,
            )

    @cached_property
    def _looked_up(self) -> tuple[Array, Solution | None]:
        """Default glmnet's own lambdas, and what `coef(s=)` reads off that path."""
        problem, lambdas = self.problem, self.estimates.lambdas
        whole = self.oracle.default(problem.with_options(lambdas=None), Queries(lambdas))
        if (table := whole.arrays.get("interpolated")) is None:
            return whole.lambdas, None
        return whole.lambdas, Solution(lambdas, *problem.stack(table[:, 0], table[:, 1:]))

    def _intercept_precision(self) -> float:
        slack = self.estimates.slack[..., 0] / self.problem.family.eta_unit
        return float(slack.max()) if self.problem.intercept else 0.0

    def _compare(self, standard: Standard, solution: Solution) -> Comparison:
        return compare(
            standard, rounded.to_answer(self.problem, solution), precision=self.precision
        )

    def _default_route(self) -> str | None:
        """How glmnet at its default convergence gives these very numbers, if it does."""
        if fit := self._looked_up[1]:
            ours = rounded.nearest(self.problem, self.estimates, fit)
            if differences(self.problem, ours, fit).max() <= 1e-9:
                return "looked-up"
        return None


def _limited(found: dict[str, Any], hidden: float, off: float) -> dict[str, Any]:
    """What a verdict on rounded numbers must add. `off` is how far rounding moves predictions."""
    if off > rounded.COARSEST >= hidden:
        message = (
            f"the numbers are too coarse to use: as they are written, they predict {off:.3g} times "
            "the response's scale away from glmnet, since rounding a slope moves every prediction "
            "by its column's mean; give more digits"
        )
    elif hidden > rounded.COARSEST:
        message = (
            f"the numbers are too coarse to confirm: their rounding could hide a difference of "
            f"{hidden:.1e}, free of units; give more digits"
        )
    else:
        size = max(hidden, off)
        note = f"the numbers are rounded, so this verdict holds to {size:.1e} free of units"
        return {"notes": [note, *found["notes"]]}
    return {"verdict": "unsupported", "message": message, "compared": [], "max_diff": None}
