"""parity.explain"""

from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from parity.compare.causes.candidate_fit import Hints
from parity.compare.causes.conventions import package_named
from parity.compare.lookup import lookup_warning
from parity.compare.result import AGREEING, CaseResult, Precision
from parity.data.case import Case
from parity.data.coef_file import coef_csv
from parity.data.cv_file import WrittenCurve, curve_csv, parse_curve
from parity.data.dataset import Dataset
from parity.data.estimates import align
from parity.data.pasted import Pasted, parse_pasted, read_pasted, read_with
from parity.data.sweep import sweep
from parity.errors import InputError
from parity.model.arrays import finite
from parity.model.options import penalties
from parity.model.path import CoefPath
from parity.oracle.source import Oracle
from parity.report.model import Report
from parity.report.results import OracleInfo, Run
from parity.saved.model import is_model
from parity.solver.cv.result import CrossValidation
from parity.workflows import written_curve
from parity.workflows.check import TABLE_OPTIONS, own_dataset
from parity.workflows.implementations import BUILTIN
from parity.workflows.jobs import Progress
from parity.workflows.plan import Plan, Settings
from parity.workflows.written_fit import WrittenFit

#: From an oracle and a plan to the fields of a CaseResult.
_Judge = Callable[[Oracle, Plan], dict[str, Any]]


def explain(
    coef: Any = None,
    *,
    model: Any = None,
    cv_lambda: str = "1se",
    python: str | Path | None = None,
    cv: Any = None,
    package: str | None = None,
    tolerance: float | None = None,
    precision: Precision | None = None,
    glmnet: str | None = None,
    oracle_timeout: float | None = None,
    detail: int = 0,
    **options: Any,
) -> Report:
    """Judge and diagnose coefficients that were made elsewhere.

    `coef` is a file; a DataFrame with columns term, estimate and perhaps lambda; a Series or a
    mapping from terms to estimates; an array in the order of the columns, or a pair of intercept
    and slopes; or a CoefPath. `package` names what made them. In place of `coef`, `cv` is a
    cross-validation curve, with columns lambda, cvm and perhaps cvsd, for the folds in `foldid`.
    Or give `data=` and a fitted `model` as for `parity.diff`, perhaps with `cv_lambda` or `python`.

    The data are `data=` with `response`, or `x=` and `y=`, as for `parity.check`. Any option of
    `parity.fit` may follow, with glmnet's default. A lambda that is not given is looked for.
    """
    label = None
    if model is not None:
        from parity.workflows.saved_fit import saved_fit

        if coef is not None or "data" not in options:
            raise InputError("give a model with data=, and with no coefficients besides")
        reading = {name: options.pop(name) for name in TABLE_OPTIONS if name in options}
        data = options.pop("data")
        label, coef, dataset, options = saved_fit(
            model, data, reading, options, cv_lambda, python, glmnet
        )
    elif own := own_dataset(options):
        dataset = own
    else:
        raise InputError("give the data that were fitted, as data= and response=, or as x= and y=")
    settings = Settings(
        tolerance=tolerance, precision=precision, glmnet=glmnet, oracle_timeout=oracle_timeout
    )
    return explain_dataset(
        coef, dataset, options, settings, detail, cv=cv, package=package, name=label
    )


def explain_dataset(
    coef: Any,
    dataset: Dataset,
    options: Mapping[str, Any],
    settings: Settings,
    detail: int = 0,
    arguments: Sequence[str] = (),
    progress: Progress | None = None,
    *,
    cv: Any = None,
    package: str | None = None,
    name: str | None = None,
) -> Report:
    """`arguments` are how the command names the data and the coefficients. `name` is what the
    report calls coefficients that are not in a file."""
    if (coef is None) == (cv is None):
        raise InputError("give one of --coef FILE, --model FILE and --cv FILE")
    given = {"alpha": 1.0, "standardize": True, **options}
    if cv is None:
        dataset = replace(dataset, foldid=None)
        label, case, judge = _of_coefficients(coef, dataset, given, package, detail)
    else:
        label, case, judge = _of_curve(cv, dataset, given)
    plan = Plan(replace(settings, impl=BUILTIN), [case], ())
    with closing(plan.oracle("live")) as oracle:
        versions = oracle.live().versions
        if progress:
            progress(1, 2)  # R takes about half of the time to start
        found = judge(oracle, plan)
    result = CaseResult(
        id=case.id,
        suite=case.suite,
        fixture=case.fixture,
        settings=case.settings,
        shape=dataset.x.shape,
        **found,
    )
    command = ["parity", "explain", *arguments] if arguments else []
    run = Run(
        parity=version("glmnet-parity"),
        impl=name or label,
        tolerance=plan.tolerance,
        precision=plan.precision,
        command=command,
        size=1,
    )
    return Report.assemble(run, OracleInfo("live", versions["glmnet"], versions["r"]), [result])


def _of_coefficients(
    coef: Any, dataset: Dataset, options: dict[str, Any], package: str | None, detail: int
) -> tuple[str, Case, _Judge]:
    factors = tuple(factor.columns for factor in dataset.coding.factors)
    hints = Hints(factors=factors, package=package and package_named(package))
    label, pasted = _read(coef)
    lambdas = options.pop("lambdas", None)
    asked = [] if lambdas is None else penalties("lambdas", lambdas).tolist()
    if unused := options.keys() & {"foldid", "nfolds", "type_measure"}:
        raise InputError(f"{min(unused)} is for a cross-validation curve, and not for coefficients")
    problem = dataset.problem(**options)
    try:
        estimates = align(pasted, dataset, problem, asked)
    except InputError as error:
        raise InputError(f"{label}: {error}") from None
    known = estimates.lambdas.tolist() if estimates.has_lambdas else None
    (case,) = sweep(dataset, options.pop("alpha"), known, **options)

    def judge(oracle: Oracle, plan: Plan) -> dict[str, Any]:
        fit = WrittenFit(estimates, problem, oracle, plan.tolerance, plan.precision, hints)
        found = fit.judged(detail)
        if found["verdict"] in AGREEING:
            warning = lookup_warning(problem.with_options(lambdas=found["lambdas"]))
            found["lookup"] = "" if not warning or fit.is_on_path(found["lambdas"]) else warning
        return found

    return label, case, judge


def _of_curve(cv: Any, dataset: Dataset, options: dict[str, Any]) -> tuple[str, Case, _Judge]:
    if dataset.foldid is None and options.get("foldid") is None:
        raise InputError("a curve depends on its folds, so name their column with --foldid")
    label, curve = _read_curve(cv)
    (case,) = sweep(dataset, options.pop("alpha"), **options)
    problem, queries = case.load()

    def judge(oracle: Oracle, plan: Plan) -> dict[str, Any]:
        assert queries.cv
        return written_curve.judged(curve, problem, queries.cv, oracle, plan.tolerance)

    return label, case, judge


def _read(coef: Any) -> tuple[str, Pasted]:
    if is_model(coef):
        raise InputError(f"{coef} is a fitted model, so give it with --model (in Python, model=)")
    if isinstance(coef, (str, Path)):
        return str(coef), read_pasted(Path(coef))
    return "the coefficients", parse_pasted(_as_text(coef))


def _as_text(coef: Any) -> str:
    import pandas as pd

    if isinstance(coef, CoefPath):
        return coef_csv(coef)
    if isinstance(coef, (Mapping, pd.Series)):
        coef = pd.Series(coef).rename("estimate").rename_axis("term").reset_index()
    if isinstance(coef, pd.DataFrame):
        return coef.to_csv(index=coef.index.dtype.kind not in "iu", na_rep="NA", sep="\t")
    pair = isinstance(coef, tuple) and len(coef) == 2 and np.ndim(coef[1]) > 0
    parts = (finite("coef", part) for part in (coef if pair else [coef]))
    return "\n".join(str(np.atleast_1d(part).tolist()) for part in parts)


def _read_curve(cv: Any) -> tuple[str, WrittenCurve]:
    if isinstance(cv, (str, Path)):
        return str(cv), read_with(parse_curve, Path(cv))
    if isinstance(cv, CrossValidation):
        return "the curve", parse_curve(curve_csv(cv))
    import pandas as pd

    if not isinstance(cv, (Mapping, pd.DataFrame)):
        raise InputError("cv must be a file, a DataFrame or a mapping, with lambda and cvm")
    return "the curve", parse_curve(pd.DataFrame(cv).to_csv(index=False, na_rep="NA"))
