"""A scikit-learn Pipeline that is glmnet's model at one lambda, and predicts from a table."""

import textwrap
from pathlib import Path

import numpy as np
import pandas as pd

from parity.candidates.adapters.mapping import response_step
from parity.candidates.adapters.settings import Given
from parity.data.dataset import Dataset
from parity.data.expressions import Column
from parity.data.response import bare
from parity.model.problem import Problem
from parity.workflows.translation.formula_code import design_function, held_as, source
from parity.workflows.translation.literals import literal
from parity.workflows.translation.table_code import checked_code

_MODULES = {
    "compose": ["make_column_transformer"],
    "linear_model": [
        "ElasticNet",
        "GammaRegressor",
        "LogisticRegression",
        "MultiTaskElasticNet",
        "PoissonRegressor",
        "Ridge",
    ],
    "pipeline": ["Pipeline"],
    "preprocessing": ["FunctionTransformer", "OneHotEncoder", "StandardScaler"],
}


def pipeline_code(
    data: Path | pd.DataFrame, dataset: Dataset, problem: Problem, given: Given
) -> str:
    """Raises NotImplementedError for what scikit-learn's own parts cannot express."""
    if given.offset is not None or given.exclude or given.folded or given.standardize_response:
        raise NotImplementedError("a Pipeline has no offset, exclude, penalty factors or scaled y")
    if problem.family.classes and (given.y_columns or (given.two_classes and given.fractional)):
        raise NotImplementedError("a Pipeline takes labels, and not counts or proportions")
    if problem.moments.constant.any() and not given.intercept:
        raise NotImplementedError("without an intercept it would fit a constant column; drop that")
    reader, _, table = checked_code(data, dataset, problem)
    definitions, steps = _coding(dataset, table)
    if given.standardize:
        steps.append(f'("scale", StandardScaler({"" if given.intercept else "with_mean=False"}))')
    comment, estimator = _estimator(problem, given)
    steps.append(f'# {comment}\n("fit", {estimator})')
    arguments = ["table[inputs]", _response(dataset)]
    for column in dataset.roles["weights"]:
        weighted = ("scale", "fit") if given.standardize else ("fit",)
        arguments += [f"{step}__sample_weight=table[{literal(column)}]" for step in weighted]
    body = "\n".join(
        [
            reader,
            *definitions,
            "model = Pipeline([",
            textwrap.indent(",\n".join(steps) + ",", "    "),
            "])",
            f"inputs = {literal(dataset.coding.inputs)}",
            f"model.fit({', '.join(arguments)})",
            "print(model.predict(table[inputs].head()))",
        ]
    )
    used = {module: [n for n in names if f"{n}(" in body] for module, names in _MODULES.items()}
    imports = [f"from sklearn.{m} import {', '.join(names)}" for m, names in used.items() if names]
    return "\n".join(["import numpy as np", "import pandas as pd", *imports, "", body])


def _coding(dataset: Dataset, table: pd.DataFrame) -> tuple[list[str], list[str]]:
    """What to define first, and the step that codes the table."""
    coding = dataset.coding
    if coding.derived:
        note = "# To pickle the model, move the functions above to a module."
        return [design_function(coding, table), note], ['("code", FunctionTransformer(design))']
    if not coding.levels:
        return [], []
    levels = {name: held_as(own, table[name]) for name, own in coding.levels.items()}
    drop = "" if coding.one_hot else ', drop="first"'
    lines = [
        f"levels = {literal(levels)}",
        f"dummies = OneHotEncoder(categories=list(levels.values()){drop}, sparse_output=False)",
    ]
    if any(not isinstance(own[0], str) and own != sorted(own) for own in levels.values()):
        raise NotImplementedError(
            "OneHotEncoder takes a numeric factor's levels only in sorted order"
        )
    step = '("code", make_column_transformer((dummies, list(levels)), remainder="passthrough"))'
    return lines, [step]


def _response(dataset: Dataset) -> str:
    written = dataset.formula.responses.values() if dataset.formula else ()
    parts = list(map(bare, written)) or list(map(Column, dataset.roles["response"]))
    return f"np.column_stack([{', '.join(map(source, parts))}])" if parts[1:] else source(parts[0])


def _estimator(problem: Problem, given: Given) -> tuple[str, str]:
    """A comment and a call. The mapping's penalty is brought back to the response's own units."""
    scaled = response_step(given)(given, problem.y)
    strength = scaled.strengths[0] * np.exp(scaled.shift if given.loss == "poisson" else 0)
    l1, l2 = float(strength * scaled.mixing * scaled.unit), float(strength * (1 - scaled.mixing))
    total, rows = l1 + l2, problem.family.total_weight
    share, settings = (
        l1 / total if total else 0.0,
        f"glmnet's lambda {given.lambdas[0]:g} and alpha {given.alpha:g}",
    )
    intercept = "" if given.intercept else ", fit_intercept=False"
    if given.loss == "gaussian" and not given.is_object and l2:
        settings += ", with its ridge term divided by sd(y)"
    if given.least_squares and not l1 and not given.positive:
        return f"{settings}, times the rows.", f"Ridge(alpha={total * rows!r}{intercept})"
    if given.least_squares:
        name = "ElasticNet" if given.loss == "gaussian" else "MultiTaskElasticNet"
        rest = f"{intercept}{', positive=True' * given.positive}, tol=1e-12, max_iter=1_000_000"
        return f"{settings}.", f"{name}(alpha={total!r}, l1_ratio={share!r}{rest})"
    if given.loss in ("poisson", "Gamma"):
        name = f"{given.loss.capitalize()}Regressor"
        return (
            f"{settings}.",
            f'{name}(alpha={total!r}{intercept}, solver="newton-cholesky", tol=1e-12)',
        )
    method = (
        '"saga", tol=1e-11, max_iter=100_000, random_state=0'
        if l1
        else '"newton-cholesky", tol=1e-12'
    )
    inverse = literal(1 / (total * rows) if total else np.inf)
    call = f"LogisticRegression(C={inverse}, l1_ratio={share!r}{intercept}, solver={method})"
    return f"{settings}: C is 1 / (lambda · rows). It needs scikit-learn 1.8 or later.", call
