"""parity.explain"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from parity.candidates.answer import CandidateError, Unsupported
from parity.compare import outcome, rounded, verdict
from parity.compare.causes.diagnose import diagnose
from parity.compare.causes.twists import Hints
from parity.compare.comparison import Comparison, compare
from parity.compare.distance import differences
from parity.compare.result import CaseResult
from parity.compare.solution import Solution, from_glmnet
from parity.data.dataset import Dataset
from parity.data.estimates import Estimates, align
from parity.data.pasted import Pasted, parse_pasted, read_pasted
from parity.data.sweep import sweep
from parity.errors import InputError
from parity.model.options import penalties
from parity.model.problem import Problem
from parity.model.queries import Queries
from parity.oracle.live import LiveGlmnet
from parity.oracle.source import Reference
from parity.report.model import OracleInfo, Report, Run
from parity.workflows.check import own_dataset
from parity.workflows.implementations import BUILTIN
from parity.workflows.plan import Plan, Settings


def explain(
    coef: Any,
    *,
    tolerance: float | None = None,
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
    settings = Settings(tolerance=tolerance, glmnet=glmnet, oracle_timeout=oracle_timeout)
    return explain_dataset(coef, dataset, options, settings, detail)


def explain_dataset(
    coef: Any,
    dataset: Dataset,
    options: Mapping[str, Any],
    settings: Settings,
    detail: int = 0,
    arguments: Sequence[str] = (),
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
    oracle = plan.oracle("live")
    try:
        reference = oracle.reference(problem, queries)
    finally:
        oracle.close()
    found = _Judge(problem, estimates, reference, plan).fields(detail)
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
    problem: Problem
    estimates: Estimates
    reference: Reference
    plan: Plan

    def fields(self, detail: int) -> dict[str, Any]:
        """The verdict is that of the nearest numbers that round to the estimates."""
        problem, estimates, tolerance = self.problem, self.estimates, self.plan.tolerance
        theirs = from_glmnet(problem, self.reference.answer)
        lenient = self._compare(rounded.nearest(problem, estimates, theirs))
        judgement = verdict.judge(lenient)
        slopes, level = rounded.precision(problem, estimates)
        if judgement.verdict == "mismatch":
            literal = self._compare(rounded.as_written(problem, estimates, theirs))
            judgement = verdict.judge(literal)
            hints = Hints(estimates.baselines, 2 * slopes, level, self._default_route)
            found = outcome.fields(literal, judgement, max(detail, outcome.KEPT_TERMS))
            found["diagnosis"] = diagnose(literal, judgement, hints)
        elif np.isinf(level):
            raise InputError("the slopes agree with glmnet's, but there is no intercept; add it")
        else:
            found = outcome.fields(lenient, judgement, detail)
        hidden = max(slopes, self._intercept_precision())
        if hidden > tolerance and judgement.verdict != "mismatch":
            found |= _limited(found, hidden)
        if np.isinf(level):
            found["notes"].append("no intercept was given, so only the slopes were compared")
        return found

    def _intercept_precision(self) -> float:
        slack = self.estimates.slack[..., 0] / self.problem.family.eta_unit
        return float(slack.max()) if self.problem.intercept else 0.0

    def _compare(self, solution: Solution) -> Comparison:
        answer = rounded.to_answer(self.problem, solution)
        return compare(self.problem, answer, self.reference, self.plan.tolerance)

    def _default_route(self) -> str | None:
        """How glmnet at its default convergence gives these very numbers, if it does."""
        problem, lambdas = self.problem, self.estimates.lambdas
        with LiveGlmnet(self.plan.glmnet, tight=False) as glmnet:
            for route in ("direct", "looked-up"):
                try:
                    if route == "direct":
                        fit = from_glmnet(problem, glmnet.answer(problem, Queries()))
                    else:
                        whole = glmnet.answer(problem.with_options(lambdas=None), Queries(lambdas))
                        table = whole.arrays["interpolated"]
                        fit = Solution(lambdas, *problem.stack(table[:, 0], table[:, 1:]))
                except (CandidateError, Unsupported, KeyError):
                    continue
                ours = rounded.nearest(problem, self.estimates, fit)
                if len(fit) == len(ours) and differences(problem, ours, fit).max() <= 1e-9:
                    return route
        return None


def _limited(found: dict[str, Any], hidden: float) -> dict[str, Any]:
    """What a verdict on rounded numbers must add."""
    if hidden > rounded.COARSEST:
        message = (
            f"the numbers are too coarse to confirm: their rounding could hide a difference of "
            f"{hidden:.1e}, free of units; give more digits"
        )
        return {"verdict": "unsupported", "message": message, "compared": [], "max_diff": None}
    note = f"the numbers are rounded, so this verdict holds to {hidden:.1e} free of units"
    return {"notes": [note, *found["notes"]]}
