"""parity explain, on numbers from real glmnet and from other fits."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import parity
from parity.data.suites import fixture
from parity.files import FIXTURES

DATA = FIXTURES / "data"
CANDY = {"data": DATA / "candy.csv", "response": "winpercent"}
CANDY_FLAGS = ["--data", CANDY["data"], "--response", "winpercent"]
TRAINING_ROWS = (
    "3 8 9 10 11 12 13 20 27 45 56 58 63 72 73 82 4 14 15 16 18 22 30 35 40 46 50 59 76 79 84 6 19 "
    "21 23 25 26 36 41 42 62 66 67 74 78 85 1 24 29 33 37 38 39 43 44 52 54 55 57 65 69"
)
RIDGE_0 = {
    "(Intercept)": 49.822182,
    "sugarpercent": 1.841670,
    "pricepercent": -2.269417,
    "chocolate": 9.364794,
    "fruity": 3.219538,
    "caramel": 1.343075,
    "peanutyalmondy": 3.334107,
    "nougat": 0.143549,
    "crispedricewafer": 1.781459,
    "hard": -1.096275,
    "bar": 1.327010,
    "pluribus": 0.904969,
}


def fitted(frame=None, response="winpercent", at=1.0, **options):
    frame = pd.read_csv(CANDY["data"]) if frame is None else frame
    path = parity.fit(frame.drop(columns=response), frame[response], lambdas=at, **options)
    return pd.Series(path.coef(at), ["(Intercept)", *path.names])


def causes(report):
    return report.cases[0].causes


@pytest.mark.parametrize(
    "name, flags",
    [
        ("candy", "--response winpercent --alpha 0.5"),
        ("birthwt", "--response low --family binomial --factor race --lambda 0.01"),
        ("iris", "--response Species --family multinomial --lambda 0.01 --lambda 0.1"),
        ("savings", "--response sr --response ddpi --family mgaussian --lambda 0.1"),
        ("veteran", "--response time --response status --family cox --lambda 0.01"),
    ],
)
def test_what_fit_writes_passes(cli, name, flags):
    data = ["--data", DATA / f"{name}.csv", *flags.split()]
    assert cli("fit", *data, "--out", "fit.csv").exit_code == 0
    done = cli("explain", *data, "--coef", "fit.csv", "--json", "report.json")
    assert done.exit_code == 0 and "rounded" not in done.stdout, done.output
    assert json.loads(Path("report.json").read_text())["summary"] == {"match": 1}


def test_the_tidymodels_ridge_at_0_is_glmnet_at_its_last_lambda():
    train = pd.read_csv(CANDY["data"]).iloc[[int(i) - 1 for i in TRAINING_ROWS.split()]]
    x = train[list(RIDGE_0)[1:]].astype(float)
    report = parity.explain(
        RIDGE_0, x=(x - x.mean()) / x.std(), y=train.winpercent, alpha=0, lambdas=0
    )
    assert not report and causes(report) == ["lambda-lookup", "convergence"]
    assert "glmnet's answer at the path's last lambda, 0.9764, and not at 0" in str(report)


def test_printed_by_r_passes_when_tight_and_is_recognised_at_default_convergence(cli, rscript):
    tight, default = rscript(
        """d <- read.csv(commandArgs(TRUE)); x <- model.matrix(winpercent ~ ., d)[, -1]
        for (t in c(1e-24, 1e-7)) {
          print(coef(glmnet::glmnet(x, d$winpercent, alpha=0.5, lambda=c(0.1, 2), thresh=t)))
          cat("=====")
        }""",
        CANDY["data"],
    ).split("=====")[:2]
    flags = [*CANDY_FLAGS, "--alpha", 0.5, "--lambda", 0.1, "--lambda", 2, "--coef", "r.txt"]
    Path("r.txt").write_text(tight)
    assert " . " in tight and cli("explain", *flags).exit_code == 0
    Path("r.txt").write_text(default)
    done = cli("explain", *flags)
    assert done.exit_code == 0 and "PASS: 1 faithful" in done.stdout


def test_a_printed_multinomial_fit_passes(cli, rscript):
    code = """f <- glmnet::glmnet(as.matrix(iris[1:4]), iris$Species, "multinomial", lambda=0.05,
        thresh=1e-24, maxit=1e7); print(coef(f))"""
    Path("r.txt").write_text(rscript(code))
    data = ["--data", DATA / "iris.csv", "--response", "Species", "--family", "multinomial"]
    done = cli("explain", *data, "--lambda", 0.05, "--coef", "r.txt")
    assert done.exit_code == 0, done.output


def test_rounded_numbers_pass_only_where_glmnet_rounds_to_them():
    right = fitted().round(3)
    report = parity.explain(right, lambdas=1, **CANDY)
    assert report and "this holds to a scaled difference of 0.0019" in str(report)
    right["chocolateTRUE"] += 0.002
    assert not parity.explain(right.round(3), lambdas=1, **CANDY)


def test_numbers_too_coarse_to_tell_do_not_pass():
    report = parity.explain(fitted().round().astype(int), lambdas=1, **CANDY)
    assert report.exit_status == 1 and "too coarse" in str(report)


def test_rounded_numbers_are_still_diagnosed():
    wrong = fitted(alpha=0.5, standardize=False, family="gaussian()").round(4)
    report = parity.explain(wrong, alpha=0.5, lambdas=1, **CANDY)
    assert causes(report) == ["column-scale", "ridge-scale"]


def test_one_lasso_fit_cannot_tell_a_column_scale_from_a_lambda_scale():
    report = parity.explain(fitted(at=(85 / 84) ** 0.5), lambdas=1, **CANDY)
    assert causes(report) == ["column-scale"] and re.search(
        "cannot tell it from.*lambda-scale", str(report)
    )


@pytest.mark.parametrize("coding", [{"levels": {"tension": ["M", "L", "H"]}}, {"one_hot": True}])
def test_the_names_show_another_coding(coding):
    frame = pd.read_csv(DATA / "warpbreaks.csv")[["wool", "tension", "breaks"]]
    wrong = fitted(frame, "breaks", alpha=0.5, **coding)
    report = parity.explain(wrong, data=frame, response="breaks", alpha=0.5, lambdas=1)
    assert causes(report) == ["factor-coding"]


def test_slopes_without_an_intercept_are_judged_alone():
    assert causes(parity.explain(fitted(at=2)[1:], lambdas=1, **CANDY)) == ["lambda-scale"]
    report = parity.explain(fitted()[1:], lambdas=1, **CANDY)
    assert report and "only the slopes were compared" in str(report)


def test_bad_input_exits_with_2_and_loses_nothing(cli):
    Path("fit.csv").write_text("term,estimate\nchocolat,1\n")
    done = cli("explain", *CANDY_FLAGS, "--lambda", 1, "--coef", "fit.csv")
    assert done.exit_code == 2 and "fit.csv: line 2: 'chocolat' is not one of" in done.stderr
    done = cli("explain", *CANDY_FLAGS, "--lambda", 1, "--coef", "fit.csv", "--json", "fit.csv")
    assert done.exit_code == 2 and "chocolat" in Path("fit.csv").read_text()


def test_a_short_lambda_is_exact_even_beside_one_of_glmnets_own(glmnet):
    x, y, _ = fixture("mtcars")
    path = glmnet(x, y, tight=False)
    at = np.abs(path.lambdas - 1.3).argmin()
    numbers = pd.Series([path.intercepts[at], *path.coefs[at]])
    numbers.index = ["(Intercept)", *(f"V{j + 1}" for j in range(x.shape[1]))]
    assert parity.explain(numbers, x=x, y=y, lambdas=round(path.lambdas[at], 3))
    assert not parity.explain(numbers, x=x, y=y, lambdas=1)
