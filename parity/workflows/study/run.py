"""Running the four experiments on one table."""

from collections import Counter
from contextlib import closing
from dataclasses import replace
from typing import Any

import numpy as np

from parity.data.dataset import Dataset
from parity.data.suites import bundled_fixtures
from parity.errors import InputError
from parity.files import FIXTURES
from parity.model.problem import Problem
from parity.oracle.live import LiveGlmnet
from parity.oracle.source import Oracle
from parity.report.results import OracleInfo
from parity.report.study import Study
from parity.report.text import size
from parity.workflows.study import lookup, scaling, standardizing
from parity.workflows.study.lab import Lab

_SECTIONS = (
    standardizing.section,
    scaling.predictor_section,
    scaling.response_section,
    lookup.section,
)
#: The units of the coefficients, and the sentence that says why.
_AS_GIVEN = "original units", "Coefficients are in the original units of their columns."
_NORMALISED = (
    "per standard deviation",
    "Every predictor, dummies too, was first normalised as tidymodels' step_normalize does. So "
    "coefficients are per standard deviation of their column, and standardize has almost nothing "
    "left to do.",
)


def study(
    dataset: Dataset | None,
    glmnet: str,
    alphas: list[float],
    lambdas: list[float],
    tidymodels: bool = False,
    **options: Any,
) -> Study:
    """Study `dataset`, or candy. `tidymodels` prepares the data as that framework's recipe does."""
    table = dataset or replace(bundled_fixtures()["candy"].dataset({}), name="candy")
    problem = table.problem(**options)
    if problem.options.family != "gaussian":
        raise InputError("the study is of the gaussian family; leave out --family")
    for alpha in alphas:  # bad values are refused before R starts
        problem.with_options(alpha=alpha, lambdas=lambdas or None)
    if tidymodels:
        problem = _as_recipe(table, problem, slice(None) if dataset else _candy_training_rows())
    units, preparation = _NORMALISED if tidymodels else _AS_GIVEN
    with closing(Oracle(glmnet, "live")) as oracle, LiveGlmnet(glmnet, tight=False) as default:
        oracle.launch()
        default.launch()
        lab = Lab(problem, alphas or [0.0, 1.0], lambdas, oracle, default, units)
        sections = [section(lab) for section in _SECTIONS]
        versions = oracle.live().versions
    info = OracleInfo("live", versions["glmnet"], versions["r"])
    title = f"{table.name}, {problem.n:,} rows and {problem.p:,} terms, beside {info}"
    return Study(title, preparation, sections, *_agreement(lab))


def _candy_training_rows() -> Any:
    return np.loadtxt(FIXTURES / "data" / "candy-training-rows.txt", dtype=int) - 1


def _as_recipe(table: Dataset, problem: Problem, rows: Any) -> Problem:
    """step_dummy, which puts the dummies last, then step_normalize, whose divisor is n − 1.

    The order matters because glmnet's answer at default convergence depends on it.
    """
    dummies = {j for name in table.coding.levels for j in table.coding.positions(name)}
    order = sorted(range(problem.p), key=dummies.__contains__)
    x = problem.x[rows][:, order]
    x = (x - x.mean(axis=0)) / np.where(np.ptp(x, axis=0) > 0, x.std(axis=0, ddof=1), 1)
    names = [problem.names[j] for j in order]
    return Problem.build(x, problem.y[rows], names, **problem.options.changed())


def _agreement(lab: Lab) -> tuple[str, bool]:
    found = lab.judgements
    counts = ", ".join(f"{n} {name}" for name, n in Counter(j.verdict for j in found).items())
    matched = [j.max_diff or 0.0 for j in found if j.verdict == "match"]
    agrees = bool(matched) and all(j.verdict in ("match", "equivalent") or j.excuse for j in found)
    worst = f"; the matches agree to {size(max(matched))}" if matched else ""
    return f"The Python solver against tightly converged glmnet: {counts}{worst}.", agrees
