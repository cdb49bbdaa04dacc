"""How often `parity explain` names the cause, on questions made by real packages.

    python benchmarks/explain.py FOLDER --seed 1 --rscript RSCRIPT --python PYTHON

Each question is one fit of a package at its defaults, to random rows and columns of a real table,
at one lambda, as the package prints it. FOLDER keeps the questions; if it exists, they are only
scored. docs/explain.md says what the two interpreters need.
"""

import argparse
import json
import subprocess
import time
from collections import Counter, defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

import parity

SCRIPTS = Path(__file__).with_name("questions")
ANY, RIDGE, SPARSE = (0, 0.5, 1), (0,), (0.5, 1)


class Recipe(NamedTuple):
    families: str
    alphas: tuple[float, ...]
    #: How the package departs from glmnet, by its documentation. "ridge-scale" acts only on the
    #: Gaussian family with alpha < 1.
    causes: str = ""
    #: Departures that the printed digits, or the data, may not show. Naming one is not false.
    slight: str = ""
    #: "numbers" or "factors", where the table must have only the one or some of the other.
    columns: str = ""


_RAW, _SCALED, _SUM = "column-scale ridge-scale", "coefficient-scale ridge-scale", " lambda-scale"
_HOT = _SCALED + " column-scale factor-coding"
_GLMS = "gaussian binomial poisson"
RECIPES = {
    "ElasticNet": Recipe("gaussian", SPARSE, _RAW),
    "ElasticNet + StandardScaler": Recipe("gaussian", SPARSE, _SCALED),
    "ElasticNet + MinMaxScaler": Recipe("gaussian", SPARSE, _SCALED + " column-scale"),
    "ElasticNet + OneHotEncoder": Recipe("gaussian", (0.5,), _HOT, columns="factors"),
    "Ridge": Recipe("gaussian", RIDGE, _RAW + _SUM),
    "Ridge + StandardScaler": Recipe("gaussian", RIDGE, _SCALED + _SUM),
    "Ridge + OneHotEncoder": Recipe("gaussian", RIDGE, _HOT + _SUM, columns="factors"),
    "LogisticRegression": Recipe("binomial multinomial", RIDGE, _RAW + _SUM),
    "LogisticRegression + StandardScaler": Recipe("binomial multinomial", RIDGE, _SCALED + _SUM),
    "LogisticRegression + OneHotEncoder": Recipe("binomial", RIDGE, _HOT + _SUM, columns="factors"),
    "liblinear": Recipe("binomial", (0, 1), _RAW + _SUM + " intercept"),
    "liblinear + StandardScaler": Recipe("binomial", (0, 1), _SCALED + _SUM + " intercept"),
    "PoissonRegressor": Recipe("poisson", RIDGE, _RAW),
    "statsmodels": Recipe(_GLMS, ANY, _RAW + " intercept"),
    "Logit": Recipe("binomial", (1,), _RAW + _SUM + " intercept"),
    "lifelines": Recipe("cox", RIDGE, "", "column-scale ignored-option"),
    "Coxnet": Recipe("cox", SPARSE, _RAW),
    "CoxPHSurvivalAnalysis": Recipe("cox", RIDGE, _RAW + _SUM),
    "glmnet": Recipe(_GLMS, ANY),
    "glmnet s=": Recipe(_GLMS, ANY, "", "lambda-lookup"),
    "cv.glmnet": Recipe(_GLMS, ANY),
    "LiblineaR L2": Recipe("binomial", RIDGE, _RAW + _SUM + " intercept", "class-coding"),
    "LiblineaR L1": Recipe("binomial", (1,), _RAW + _SUM + " intercept", "class-coding"),
    "lars": Recipe("gaussian", (1,), "column-scale" + _SUM),
    "penalized": Recipe("gaussian binomial cox", ANY, _RAW + _SUM),
    "lrm": Recipe("binomial", RIDGE, _SUM, "column-scale", "numbers"),
    "ols": Recipe("gaussian", RIDGE, "ridge-scale" + _SUM, "column-scale", "numbers"),
    "lm.ridge": Recipe("gaussian", RIDGE, "ridge-scale" + _SUM),
    "multinom": Recipe("binomial", RIDGE, _RAW + _SUM + " intercept"),
    "caret": Recipe("gaussian binomial", ANY, "coefficient-scale", "lambda-lookup"),
    "tidymodels": Recipe("gaussian binomial", ANY, "", "lambda-lookup"),
    "tidymodels normalised": Recipe("gaussian binomial", ANY, "coefficient-scale", "lambda-lookup"),
}


def draw(root, seed, count, rscript):
    tables = root.with_name(f"{root.name}-tables")
    tables.mkdir(parents=True, exist_ok=True)
    subprocess.run([rscript, SCRIPTS / "tables.R", tables], check=True)
    frames = {file.stem: pd.read_csv(file) for file in sorted(tables.glob("*.csv"))}
    rng = np.random.default_rng(seed)
    for i in range(count):
        name = list(RECIPES)[i % len(RECIPES)]
        while not (drawn := _question(name, frames, rng)):
            pass
        (folder := root / f"{i:03}").mkdir(parents=True)
        drawn[0].to_csv(folder / "data.csv", index=False)
        (folder / "question.json").write_text(json.dumps(drawn[1]))


def _question(name, frames, rng):
    """A table and its settings, or None where the draw does not suit the recipe."""
    recipe, source = RECIPES[name], str(rng.choice(list(frames)))
    family, frame = source.partition("-")[0], frames[source]
    response = list(frame)[-2 if family == "cox" else -1 :]
    frame = frame.sample(min(len(frame), int(rng.integers(60, 600))), random_state=rng)
    x = frame.drop(columns=response)
    x = x.select_dtypes("number") if recipe.columns == "numbers" else x
    if family not in recipe.families.split() or x.shape[1] < 3:
        return None
    x = x.sample(int(rng.integers(3, min(x.shape[1], 12) + 1)), axis=1, random_state=rng)
    kinds = {dtype.kind in "if" for dtype in x.dtypes}
    if (x.nunique() < 2).any() or (recipe.columns == "factors" and len(kinds) < 2):
        return None
    y = frame[response].squeeze()
    # With a summed loss, people stay near the default C or cost of 1.
    summed = "lambda-scale" in recipe.causes and name != "lars"
    top = parity.fit(x, y, family, nlambda=2).lambdas[0] * len(x) ** (0.5 * (name == "lars"))
    lam = 10 ** rng.uniform(-1, 1) if summed else top * 10 ** rng.uniform(-2.5, -0.5)
    return x.join(frame[response]), {
        "recipe": name,
        "table": source,
        "family": family,
        "response": response,
        "alpha": float(rng.choice(recipe.alphas)),
        "lambda": float(f"{lam:.{rng.integers(1, 3)}g}"),
        "bare": bool(rng.random() < 0.3),
    }


def score(folder):
    """One of "named", "probable", "missed", "refused", "false cause" and "false pass"."""
    q = json.loads((folder / "question.json").read_text())
    recipe = RECIPES[q["recipe"]]
    true = set(recipe.causes.split())
    true -= set() if q["family"] == "gaussian" and q["alpha"] < 1 else {"ridge-scale"}
    true |= {"column-order"} if q.get("reordered") else set()
    options = {name: q[name] for name in ("response", "family", "alpha")}
    options |= {} if q["recipe"] == "cv.glmnet" else {"lambdas": q["lambda"]}
    try:
        report = parity.explain(folder / "coef.txt", data=folder / "data.csv", **options)
    except parity.InputError as error:
        return q, "refused", str(error)
    (case,) = report.cases
    found, told = (
        set(case.causes) - {"unexplained"},
        f"{case.verdict} {case.causes} {case.probable}",
    )
    if found - true - {"convergence", *recipe.slight.split()}:
        return q, "false cause", told
    if report.passed:
        return q, "false pass" if true else "named", told
    if found and found >= true:
        return q, "named", told
    return q, "probable" if case.probable and {*found, *case.probable} >= true else "missed", told


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--count", type=int, default=8 * len(RECIPES))
    parser.add_argument("--rscript", default="Rscript")
    parser.add_argument("--python", default="python")
    given = parser.parse_args()
    if not given.folder.exists():
        draw(given.folder, given.seed, given.count, given.rscript)
        subprocess.run([given.python, SCRIPTS / "ask.py", given.folder], check=True)
        subprocess.run([given.rscript, SCRIPTS / "ask.R", given.folder], check=True)
    outcomes, start = defaultdict(Counter), time.perf_counter()
    for file in sorted(given.folder.glob("*/coef.txt")):
        q, outcome, told = score(file.parent)
        outcomes[q["recipe"]][outcome] += 1
        if outcome != "named":
            print(f"{file.parent.name} {q['recipe']}, {q['table']}: {outcome}: {told}", flush=True)
    total = sum(outcomes.values(), Counter())
    for name, counts in (*outcomes.items(), ("all", total)):
        print(f"{name:36}", ", ".join(f"{n} {outcome}" for outcome, n in counts.most_common()))
    took = (time.perf_counter() - start) / total.total()
    print(f"{total['named'] / total.total():.1%} of {total.total()} named, in {took:.1f} s each")


if __name__ == "__main__":
    main()
