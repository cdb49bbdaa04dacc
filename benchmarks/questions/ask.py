"""Answers the questions that name a Python package, each at its defaults, and prints as a user
would.

    python ask.py FOLDER
"""

import json
import sys
import warnings
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import statsmodels.api as sm
from lifelines import CoxPHFitter
from sklearn import linear_model as lm
from sklearn.compose import ColumnTransformer
from sklearn.preprocessing import MinMaxScaler, OneHotEncoder, StandardScaler
from sksurv.linear_model import CoxnetSurvivalAnalysis, CoxPHSurvivalAnalysis
from sksurv.util import Surv

MODELS = {
    "ElasticNet": lambda q: lm.ElasticNet(alpha=q.lam, l1_ratio=q.alpha),
    "Ridge": lambda q: lm.Ridge(alpha=q.lam),
    "LogisticRegression": lambda q: lm.LogisticRegression(C=1 / q.lam),
    "liblinear": lambda q: lm.LogisticRegression(C=1 / q.lam, l1_ratio=q.alpha, solver="liblinear"),
    "PoissonRegressor": lambda q: lm.PoissonRegressor(alpha=q.lam),
}


def scikit(q):
    model, _, scaler = q.recipe.partition(" + ")
    x = q.x
    if scaler == "OneHotEncoder":
        numbers = list(q.predictors.select_dtypes("number"))
        factors = [name for name in q.predictors if name not in numbers]
        steps = [
            ("num", StandardScaler(), numbers),
            ("cat", OneHotEncoder(sparse_output=False), factors),
        ]
        x = ColumnTransformer(steps).set_output(transform="pandas").fit_transform(q.predictors)
    elif scaler:
        step = {"StandardScaler": StandardScaler, "MinMaxScaler": MinMaxScaler}[scaler]()
        x = step.set_output(transform="pandas").fit_transform(x)
    fit = MODELS[model](q).fit(x, q.y)
    table = np.column_stack([np.atleast_1d(fit.intercept_), np.atleast_2d(fit.coef_)])
    if len(table) > 1:
        return pd.DataFrame(table.T, ["intercept", *x], fit.classes_)
    if q.bare and scaler != "OneHotEncoder":
        in_place = [t for name in q.predictors for t in x if t == name or t.startswith(f"{name}_")]
        q.given["reordered"] = list(dict.fromkeys(in_place)) != list(x)
        return fit.coef_
    return pd.Series(table[0], ["intercept", *x])


def statsmodels(q):
    x = sm.add_constant(q.x)
    kind = {"binomial": sm.families.Binomial, "poisson": sm.families.Poisson}.get(q.family)
    model = sm.GLM(q.y, x, kind()) if kind else sm.OLS(q.y, x)
    return pd.Series(np.asarray(model.fit_regularized(alpha=q.lam, L1_wt=q.alpha).params), list(x))


def logit(q):
    return sm.Logit(q.y, sm.add_constant(q.x)).fit_regularized(alpha=q.lam, disp=0).params


def lifelines(q):
    fitter = CoxPHFitter(penalizer=q.lam, l1_ratio=q.alpha)
    return fitter.fit(q.x.join(q.y), *q.response).params_


def survival(model):
    def ask(q):
        fit = model(q).fit(q.x, Surv.from_arrays(q.y.iloc[:, 1] > 0, q.y.iloc[:, 0]))
        return pd.Series(fit.coef_.ravel(), list(q.x))

    return ask


ASK = {
    "statsmodels": statsmodels,
    "Logit": logit,
    "lifelines": lifelines,
    "Coxnet": survival(lambda q: CoxnetSurvivalAnalysis(alphas=[q.lam], l1_ratio=q.alpha)),
    "CoxPHSurvivalAnalysis": survival(lambda q: CoxPHSurvivalAnalysis(alpha=q.lam)),
}


def main(root):
    warnings.simplefilter("ignore")
    for folder in sorted(root.glob("*/")):
        given = json.loads((folder / "question.json").read_text())
        q = SimpleNamespace(lam=given["lambda"], given=given, **given)
        if not (ask := scikit if q.recipe.partition(" + ")[0] in MODELS else ASK.get(q.recipe)):
            continue
        table = pd.read_csv(folder / "data.csv")
        q.predictors, q.y = table.drop(columns=q.response), table[q.response].squeeze()
        q.x = pd.get_dummies(q.predictors, drop_first=True, dtype=float)
        if q.family == "binomial":
            q.y = pd.Series(q.y.factorize(sort=True)[0])
        try:
            (folder / "coef.txt").write_text(f"{ask(q)}\n")
            (folder / "question.json").write_text(json.dumps(given))
        except Exception as error:  # the package gave no answer, so there is no question
            print(folder.name, q.recipe, repr(error)[:200], file=sys.stderr)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
