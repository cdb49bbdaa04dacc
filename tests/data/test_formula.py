"""Formulas and ordered factors, against R's model.matrix."""

import json
import random
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import parity
from parity.data import polynomials
from parity.data.dataset import read_dataset
from parity.errors import InputError

WRITTEN = [
    "y ~ .",
    "y ~ . - f - a",
    "y ~ .^2",
    "y ~ . - 1",
    "y ~ 0 + a + o + f",
    "y ~ f * g * a",
    "y ~ (a + f + o)^2 - a:f",
    "y ~ b:a + f:a + a",
    "y ~ f / a",
    "y ~ f:g",
    "y ~ o * l + o:a",
    "log(y) ~ log(a) + log(b,2) + log10(a+1e5) + sqrt(b) + log1p(.50*a) + exp(-b) + abs(a-b)",
    "y~I(a^2)+I(a*b)+I( a/b )+I(-a^2)+I(2^-b)+I(a>1&b<=1|!l)+I(f=='q')+I(f %in% c('p','r'))",
    "y ~ poly(a, 3) * f + poly(b, degree=2, raw=T) + poly(k, 1) + scale(b)",
    "y ~ factor(k) * a + ordered(k) + as.factor(g) + factor(o)",
    "y ~ relevel(factor(f), ref='r') + factor(k, levels=c(30, 4, 100)) + ifelse(l, a, 0)",
    "y ~ `odd name` * f + log(`odd name`) + `a` + pmin(a, 1)",
]


def drawn(count):
    rng = random.Random(0)

    def side(depth):
        if not depth or rng.random() < 0.2:
            return rng.choice(["a", "b", "f", "g", "o", "l", "poly(a, 2)", "factor(k)"])
        return f"({side(depth - 1)} {rng.choice('++**::')} {side(depth - 1)})"

    return [f"y ~ {side(2)} + {side(2)}{rng.choice(['', '', ' - 1'])}" for _ in range(count)]


FORMULAS = WRITTEN + drawn(40)


@pytest.fixture(scope="module")
def frame():
    rng = np.random.default_rng(0)
    found = pd.DataFrame(rng.lognormal(size=(30, 4)), columns=["y", "a", "b", "odd name"])
    ranks = pd.Categorical(rng.choice(["lo", "mid", "hi"], 30), ["lo", "mid", "hi"], ordered=True)
    return found.assign(
        f=rng.choice(list("pqr"), 30),
        g=rng.choice(list("uv"), 30),
        o=ranks,
        l=rng.random(30) < 0.5,
        k=rng.choice([4, 30, 100], 30),
    )


@pytest.fixture(scope="module")
def in_r(frame, rscript, tmp_path_factory):
    """For each formula, R's response and matrix, and its matrix for five rows taken as new."""
    folder = tmp_path_factory.mktemp("formulas")
    frame.to_csv(folder / "d.csv", index=False)
    (folder / "formulas").write_text("\n".join(FORMULAS) + "\n")
    code = """
        setwd(commandArgs(TRUE)[1])
        d <- read.csv("d.csv", check.names = FALSE, stringsAsFactors = TRUE)
        d$l <- as.logical(as.character(d$l))
        d$o <- ordered(d$o, c("lo", "mid", "hi"))
        for (i in seq_along(formulas <- readLines("formulas"))) {
          m <- model.frame(as.formula(formulas[i]), d)
          x <- model.matrix(terms(m), m)
          x <- x[, colnames(x) != "(Intercept)", drop = FALSE]
          write.csv(cbind(y = model.response(m), x), paste0(i, ".csv"), row.names = FALSE)
        }
    """
    rscript(code, folder)
    return {text: pd.read_csv(folder / f"{i + 1}.csv") for i, text in enumerate(FORMULAS)}


@pytest.mark.parametrize("formula", FORMULAS)
def test_columns_and_names_are_model_matrix(frame, in_r, formula):
    dataset, expected = read_dataset(frame, None, formula=formula), in_r[formula]
    assert list(dataset.names) == list(expected.columns[1:])
    assert_allclose(np.column_stack([dataset.y, dataset.x]), expected, rtol=1e-11, atol=1e-13)
    assert_allclose(dataset.coding.apply(frame[3:5]), dataset.x[3:5], rtol=1e-14)


def test_an_ordered_categorical_gets_polynomial_contrasts(frame, in_r):
    x = frame.drop(columns="y")
    path = parity.fit(x, frame.y, lambdas=[0.01], penalty_factor={"o": 0})
    expected = in_r["y ~ ."].drop(columns="y")
    assert path.names == tuple(name.strip("`") for name in expected)
    factors = [0 if name.startswith("o.") else 1 for name in path.names]
    plain = parity.fit(expected.to_numpy(), frame.y, lambdas=[0.01], penalty_factor=factors)
    assert_allclose(path.coefs, plain.coefs, atol=1e-10)
    assert "ohi" in parity.fit(x, frame.y, one_hot=True).names


def test_contrasts_are_contr_poly_even_where_those_are_not_polynomials(rscript):
    most = polynomials.MAX_ORDERED_LEVELS
    code = f"for (n in 2:{most}) cat('[', toString(signif(contr.poly(n), 15)), ']\\n')"
    for n, line in enumerate(rscript(code).splitlines(), start=2):
        limit = 1e-6 if n > 22 else 1e-8
        assert_allclose(polynomials.contrasts(n).T.ravel(), json.loads(line), atol=limit)
    many = pd.DataFrame({"o": pd.Categorical(range(most + 1), ordered=True)})
    with pytest.raises(InputError, match="round-off decides"):
        parity.fit(many, np.arange(most + 1))


def test_the_python_api_takes_a_formula_with_or_without_its_response(frame):
    whole = parity.fit(frame, formula="log(y) ~ a * f", lambdas=[0.1, 0.01])
    right = parity.cv(frame, np.log(frame.y), formula="~ a * f", lambdas=[0.1, 0.01], nfolds=3)
    assert_allclose(whole.predict(frame[["f", "a"]], 0.1), right.predict(frame, 0.1))
    with pytest.raises(InputError, match="give the response once"):
        parity.fit(frame, frame.y, formula="y ~ a")
    survival = parity.fit(frame, formula="Surv(y, k > 10) ~ a + f", family="cox")
    expected = parity.fit(frame[["a", "f"]], np.column_stack([frame.y, frame.k > 10]), "cox")
    assert_allclose(survival.coefs, expected.coefs)


def test_commands_and_suites_take_a_formula(cli, frame):
    frame.to_csv("d.csv", index=False)
    data = ["--data", "d.csv", "--formula", "y ~ o * log(a)", "--lambda", 0.05]
    data += ["--ordered", "o", "--levels", "o=lo,mid,hi"]
    done = cli("fit", *data, "--out", "coef.csv")
    assert "o (levels lo, mid, hi; ordered, so polynomial contrasts)" in done.stderr
    expected = parity.fit(frame, formula="y ~ o * log(a)").named_coef(0.05)
    assert_allclose(pd.read_csv("coef.csv", index_col="term").estimate[expected.index], expected)
    assert cli("explain", *data, "--coef", "coef.csv").exit_code == 0
    Path("s.toml").write_text(
        'format = 1\n[fixtures.d]\nfile = "d.csv"\nformula = "y ~ k * a"\nordered = ["k"]\n'
        '[[grid]]\nfixture = "d"\n'
    )
    (case,) = parity.check("s.toml").cases
    assert (case.verdict, case.shape) == ("match", (30, 5))


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y ~ a + open('touched', 'w')", r"open\(\) is not available"),
        ("y ~ b + I(a.tofile('touched'))", r"a.tofile\(\) is not available"),
        ("y ~ {open('touched', 'w')}", "cannot read it from"),
        ("y ~ I(__import__('os'))", "cannot read it from"),
        ("y ~ I(*a)", "cannot read I"),
        ("y ~ log(a", "cannot read log"),
        ("y ~ a +", "cannot read the terms"),
        ("y ~ (a", "cannot read the terms"),
        ("y ~", "no predictor"),
        ("y + a", "needs one ~"),
        ("y ~ odd.name", "no column 'odd.name'; did you mean `odd name`"),
        ("y ~ log(a - 1)", r"log\(a - 1\) is nan in row 1"),
        ("y ~ log(f)", "log needs numbers, and is given 'f'"),
        ("y ~ poly(k, 3)", "more than 3 different values"),
        ("y ~ a + offset(b)", "with --offset"),
        ("y ~ a | f", "cannot join terms"),
        ("y ~ 2:a", "a number is not a term"),
        ("y ~ a + I(2)", "a value for each row"),
        ("y ~ .^9", "past the limit"),
    ],
)
def test_a_formula_that_cannot_be_used_says_why_and_runs_nothing(cli, frame, formula, message):
    with pytest.raises(InputError, match=message):
        read_dataset(frame, None, formula=formula)
    assert not Path("touched").exists()
