"""parity fit"""

import csv
import io
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import parity
from parity.data.coef_file import escape, unescape
from parity.files import FIXTURES

DATA = FIXTURES / "data"
MTCARS = ["--data", DATA / "mtcars.csv", "--response", "mpg"]


def rows_of(result):
    assert result.exit_code == 0, result.output
    return list(csv.DictReader(io.StringIO(result.stdout)))


def test_the_file_holds_glmnets_coefficients(cli, rscript):
    options = ["--factor", "cyl", "--drop", "vs", "--weights", "gear", "--alpha", 0.5]
    result = cli("fit", *MTCARS, *options, "--lambda", 0.1, "--lambda", 1, "--out", "a/b.csv")
    assert (result.exit_code, result.stdout) == (0, "")
    assert "factor: cyl (levels 4, 6, 8; baseline 4)" in result.stderr
    printed = rscript("""
        x <- model.matrix(mpg ~ . - vs - gear, transform(mtcars, cyl = factor(cyl)))[, -1]
        fit <- glmnet::glmnet(x, mtcars$mpg, weights = mtcars$gear, alpha = 0.5,
                              lambda = c(1, 0.1), control = list(thresh = 1e-24))
        write.csv(data.frame(lambda = rep(fit$lambda, each = ncol(x) + 1),
          term = rownames(coef(fit)), estimate = as.vector(coef(fit))), row.names = FALSE)
    """)
    expected = pd.read_csv(io.StringIO(printed))
    pd.testing.assert_frame_equal(pd.read_csv("a/b.csv"), expected, rtol=1e-8, atol=1e-9)


def test_stdout_has_the_whole_path_to_the_last_bit(cli):
    table = pd.read_csv(DATA / "mtcars.csv")
    path = parity.fit(table.drop(columns="mpg"), table.mpg, standardize=False)
    rows = rows_of(cli("fit", *MTCARS, "--no-standardize"))
    assert [float(row["estimate"]) for row in rows] == path.coef().ravel().tolist()
    assert [float(row["lambda"]) for row in rows[::11]] == path.lambdas.tolist()


@pytest.mark.parametrize(
    ("family", "response", "flags", "option", "column", "outputs"),
    [
        ("multinomial", ["cyl"], ["--type-multinomial", "grouped"], "grouped", "class", "4 6 8"),
        ("mgaussian", ["mpg", "hp"], ["--standardize-response"], True, "response", "mpg hp"),
        ("cox", ["carb", "am"], ["--cox-ties", "efron"], "efron", None, ""),
    ],
)
def test_other_families_and_their_options(cli, family, response, flags, option, column, outputs):
    table = pd.read_csv(DATA / "mtcars.csv")
    x, y = table.drop(columns=response), table[response].squeeze()
    path = parity.fit(x, y, family, lambdas=0.05, **{flags[0][2:].replace("-", "_"): option})
    assert not np.allclose(path.coefs, parity.fit(x, y, family, lambdas=0.05).coefs)

    named = [word for name in response for word in ("--response", name)]
    rows = rows_of(cli("fit", *MTCARS[:2], *named, "--family", family, "--lambda", 0.05, *flags))
    expected = path.coef(0.05).T.ravel() if column else path.coefs[0]
    assert_allclose([float(row["estimate"]) for row in rows], expected, atol=1e-9)
    assert list(rows[0])[3:] == ([column] if column else [])
    if column:
        assert [row[column] for row in rows if row["term"] == "(Intercept)"] == outputs.split()


def test_check_passes_on_a_familys_options(cli):
    data = ["--data", DATA / "veteran.csv", "--response", "time", "--response", "status"]
    options = ["--family", "cox", "--cox-ties", "efron", "--alpha", 1, "--lambda", 0.1]
    assert cli("check", *data, *options, "--standardize", "--json", "r.json").exit_code == 0
    assert "/cox_ties:efron" in Path("r.json").read_text()


@pytest.mark.parametrize(
    ("command", "flag"), [("fit", "--out"), ("check", "--json"), ("study", "--html")]
)
def test_the_table_is_never_overwritten(cli, command, flag):
    shutil.copy(DATA / "mtcars.csv", "cars.csv")
    Path("link").symlink_to("cars.csv")
    result = cli(command, "--data", "cars.csv", "--response", "mpg", flag, "link")
    assert (result.exit_code, "is the table being read" in result.stderr) == (2, True)
    assert Path("cars.csv").read_bytes() == (DATA / "mtcars.csv").read_bytes()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "name the table"),
        ([*MTCARS, "--alpha", 0, "--alpha", 1], "give --alpha once"),
        ([*MTCARS, "--lambda", -1], "must not be negative"),
        ([*MTCARS, "--cox-ties", "exact"], "breslow or efron"),
        ([*MTCARS, "--family", "binomial"], "y "),
    ],
)
def test_bad_input_leaves_an_earlier_file_alone(cli, arguments, message):
    Path("out.csv").write_text("earlier")
    result = cli("fit", *arguments, "--out", "out.csv")
    assert (result.exit_code, message in result.stderr) == (2, True), result.stderr
    assert Path("out.csv").read_text() == "earlier"


def test_terms_do_not_become_formulas(cli):
    names = ["=1+1", "@a", "-b", '+c,"d"', "'=e", "f"]
    table = pd.read_csv(DATA / "longley.csv").set_axis([*names, "y"], axis=1)
    table.to_csv("t.csv", index=False)
    rows = rows_of(cli("fit", "--data", "t.csv", "--response", "y", "--lambda", 1))
    assert [row["term"] for row in rows[1:]] == ["'=1+1", "'@a", "'-b", '\'+c,"d"', "''=e", "f"]
    assert [unescape(row["term"]) for row in rows[1:]] == names


@given(st.text("'=+-@ \t\r1.a", max_size=5))
def test_escaping_is_safe_and_can_be_undone(name):
    cell = escape(name)
    assert unescape(cell) == name
    assert not cell.lstrip().startswith(tuple("=+-@")) or not cell[1:].strip("1.")
