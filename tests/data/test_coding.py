"""Dummy coding, against R's model.matrix and glmnet's makeX."""

import io
import string

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from parity.data.coding import learn_coding
from parity.data.dataset import read_dataset
from parity.errors import InputError
from parity.files import FIXTURES

DATA = FIXTURES / "data"


def assert_same(dataset, printed):
    matrix = pd.read_csv(io.StringIO(printed))
    assert dataset.names == tuple(matrix.columns)
    np.testing.assert_allclose(dataset.x, matrix, rtol=1e-14)


@pytest.mark.parametrize(
    ("name", "response", "reading", "in_r"),
    [
        ("candy", "winpercent", {}, ""),
        ("quine", "Days", {}, ""),
        ("mtcars", "mpg", {"factor": ["carb", "wt"]}, "carb <- factor(carb); wt <- factor(wt)"),
        (
            "warpbreaks",
            "breaks",
            {"levels": {"tension": ["M", "unseen", "L", "H"]}},
            'tension <- factor(tension, c("M", "unseen", "L", "H"))',
        ),
    ],
)
def test_treatment_coding_is_model_matrix(rscript, name, response, reading, in_r):
    path = DATA / f"{name}.csv"
    code = f"""
        d <- within(read.csv(commandArgs(TRUE)[1]), {{ {in_r} }})
        write.csv(model.matrix({response} ~ ., d)[, -1], row.names = FALSE)
    """
    assert_same(read_dataset(path, response, **reading), rscript(code, path))


def test_one_hot_coding_is_make_x(rscript):
    path = DATA / "veteran.csv"
    code = """
        d <- transform(read.csv(commandArgs(TRUE)[1]), time = NULL, prior = factor(prior))
        write.csv(glmnet::makeX(d), row.names = FALSE)
    """
    assert_same(read_dataset(path, "time", "prior", one_hot=True), rscript(code, path))


def test_levels_are_sorted_as_by_r_in_an_english_locale(rscript, tmp_path):
    labels = ["b", "A", "a", "B", "é", "e", "f", "Éa", "10", "2", "a b", "ab", "aB", "Ab"]
    labels += [form.format(mark) for mark in string.punctuation for form in ("{}1", "a{}b")]
    (tmp_path / "labels").write_text("\n".join(labels) + "\n", encoding="utf-8")
    code = """
        x <- readLines(commandArgs(TRUE)[1], encoding = "UTF-8")
        invisible(Sys.setlocale("LC_ALL", "C.UTF-8")); icuSetCollate(locale = "en_US")
        cat(match(levels(factor(x)), x))
    """
    expected = tuple(labels[int(i) - 1] for i in rscript(code, tmp_path / "labels").split())
    assert learn_coding(pd.DataFrame({"g": labels}), ["g"]).levels["g"] == expected


@given(st.lists(st.sampled_from("abcde"), min_size=2).filter(lambda g: len(set(g)) > 1), st.data())
def test_a_row_is_coded_alike_in_any_company(labels, data):
    frame = pd.DataFrame({"g": labels, "x": np.arange(len(labels))})
    rows = data.draw(st.lists(st.integers(0, len(labels) - 1), min_size=1))
    treatment, full = (learn_coding(frame, ["g"], one_hot=hot) for hot in (False, True))
    x = full.apply(frame)
    assert [full.names[j] for j in x[:, :-1].argmax(axis=1)] == [f"g{g}" for g in labels]
    assert_array_equal(x[:, :-1].sum(axis=1), 1)
    assert_array_equal(treatment.apply(frame.iloc[rows]), x[rows, 1:])


def test_numbers_held_as_objects_are_numbers():
    frame = pd.DataFrame([[1.5, "a"], [2, "b"], [3, "a"]], dtype=object)
    assert learn_coding(frame).names == ("0", "1b")


@pytest.mark.parametrize(
    ("factors", "levels", "message"),
    [(1, 10_000, "the dummy coding of '0' has 10,000 rows"), (60, 100, "the design matrix has")],
)
def test_too_many_dummies_are_refused_before_they_are_made(factors, levels, message):
    frame = pd.DataFrame(np.tile(np.arange(10_000)[:, None] % levels, factors))
    with pytest.raises(InputError, match=f"{message}.*limit of 50,000,000"):
        learn_coding(frame, [str(j) for j in range(factors)])


@pytest.mark.parametrize(
    ("reading", "message"),
    [
        ({"response": "break"}, "no column 'break'; did you mean 'breaks'"),
        ({"response": None}, "name the response"),
        ({"weights": "breaks"}, "given as response and again as weights"),
        ({"drop": ["wool", "tension"]}, "no column left"),
        ({"columns": ["wool", "tension"], "drop": "wool"}, "'wool', which is dropped"),
        ({"levels": {"tension": ["L", "M"]}}, "'H' in row 19, which is not one of its levels"),
        ({"levels": {"wool": ["A", "B", "A"]}}, "levels of 'wool' repeat"),
    ],
)
def test_roles_that_do_not_fit_the_table(reading, message):
    with pytest.raises(InputError, match=message):
        read_dataset(DATA / "warpbreaks.csv", **{"response": "breaks"} | reading)
