"""Pasted coefficients are read as they were meant, or refused with the reason."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from parity.data.dataset import read_dataset
from parity.data.estimates import align
from parity.data.pasted import parse_pasted, read_pasted
from parity.data.rounding import half_units
from parity.errors import InputError

TABLE = pd.DataFrame(
    {
        "top speed": [1.0, 3, 2, 5, 4, 7],
        "hard": [True, False, True, True, False, False],
        "cyl": [4, 6, 8, 4, 6, 8],
        "y": [1.0, 2, 4, 3, 7, 5],
    }
)
DATASET = read_dataset(TABLE, "y", factor="cyl")
VALUES = [10.25, -1.5, 0, 2.125, 3.75]
NAMES = ["(Intercept)", "top speed", "hardTRUE", "cyl6", "cyl8"]
FRAME = pd.DataFrame({"term": NAMES, "estimate": VALUES})
SERIES = pd.Series(VALUES, NAMES)

R_MATRIX = """5 x 1 sparse Matrix of class "dgCMatrix"
                s1
(Intercept) 10.250
top speed   -1.500
hardTRUE     .
cyl6         2.125
cyl8         3.750
"""
TIBBLE = """# A tibble: 5 × 3
  term        estimate penalty
  <chr>          <dbl>   <dbl>
1 (Intercept)   10.25      0.5
2 top.speed     −1.5       0.5
3 hard_TRUE.     0         0.5
4 cyl_X6         2.125     0.5
5 cyl_X8         3.75      0.5
"""
BROOM = """"","term","step","estimate","lambda","dev.ratio"
"1","(Intercept)",1,10.25,0.5,0.9
"2","`top speed`",1,-1.5,0.5,0.9
"3","factor(cyl)6",1,2.125,0.5,0.9
"4","factor(cyl)8",1,3.75,0.5,0.9
"""
LAYOUTS = {
    "csv": FRAME.to_csv(index=False),
    "csv with an index": FRAME.to_csv(),
    "csv2": FRAME.to_csv(index=False, sep=";", decimal=","),
    "tsv under a title": "My fit\n\n" + FRAME.to_csv(index=False, sep="\t").upper(),
    "no header": FRAME.to_csv(index=False, header=False),
    "printed frame": str(FRAME),
    "printed series": str(SERIES),
    "printed indexed frame": str(SERIES.to_frame("coef")),
    "printed unnamed frame": str(SERIES.to_frame()),
    "saved series": SERIES.to_csv(),
    "one row": SERIES.to_frame().T.to_csv(index=False),
    "markdown": "| term | estimate |\n|---|--:|\n"
    + "".join(f"| {n} | {v} |\n" for n, v in SERIES.items()),
    "coef()": R_MATRIX,
    "fenced": f"```\n{FRAME.to_csv(index=False)}```\n",
    "knitted coef()": "".join(f"## {line}\n" for line in R_MATRIX.splitlines()),
    "tibble": TIBBLE,
    "broom, which leaves out zeros": BROOM,
}


def estimates(text, lambdas=(0.5,), dataset=DATASET):
    return align(parse_pasted(text), dataset, dataset.problem(), lambdas)


def named(names, values=VALUES):
    return pd.DataFrame({"term": names, "estimate": values}).to_csv(index=False)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_gives_the_same_coefficients(layout):
    found = estimates(LAYOUTS[layout])
    assert found.values.tolist() == [[VALUES]] and found.lambdas.tolist() == [0.5]


@pytest.mark.parametrize(
    "names",
    [
        ["const", "top_speed", "hard", "cyl_6", "cyl_8"],
        ["Intercept", "Top Speed", "hard[T.True]", "C(cyl)[T.6]", "C(cyl)[T.8]"],
        ["intercept", "num__top speed", "cat__hard_True", "cat__cyl_6.0", "cat__cyl_8.0"],
    ],
)
def test_the_usual_spellings_are_matched(names):
    assert estimates(named(names[::-1], VALUES[::-1])).values.tolist() == [[VALUES]]


def test_another_baseline_is_restated_and_noted():
    found = estimates(named([*NAMES[:3], "cyl4", "cyl6"], [14, -1.5, 0, -3.75, -1.625]))
    assert found.values.tolist() == [[VALUES]] and found.baselines == {(2, 3): 2}


def test_each_column_of_a_wrapped_matrix_has_its_own_lambda():
    second = R_MATRIX.replace("10.250", "11.000").splitlines()[2:]
    found = estimates("\n".join([R_MATRIX, *second]), [0.1, 2])
    assert found.lambdas.tolist() == [2, 0.1] and found.values[:, 0, 0].tolist() == [11, 10.25]


@pytest.mark.parametrize(
    "text, lambdas, reason",
    [
        (named([*NAMES[:4], "cyl9"]), [1], "line 6: 'cyl9' is not one .* did you mean"),
        (named([*NAMES[:4], "cyl_6"]), [1], "line 6: cyl6 is given twice"),
        (named(NAMES[:4], VALUES[:4]), [1], "no estimate of cyl8"),
        (named(NAMES, [*VALUES[:4], "NA"]), [1], "line 6: the estimate of 'cyl8' is 'NA'"),
        (named(NAMES), [1, 2], "give --lambda once"),
        (BROOM, [3], "no coefficients for lambda 3"),
        (TIBBLE + "# ℹ 2 more rows", [], "cut short"),
        ("term,estimate\n", [1], "no coefficients"),
    ],
)
def test_what_cannot_be_matched_is_refused_with_the_reason(text, lambdas, reason):
    with pytest.raises(InputError, match=reason):
        estimates(text, lambdas)


def test_a_workbook_or_parquet_file_is_read_too(tmp_path):
    FRAME.to_parquet(tmp_path / "fit.parquet")
    found = align(read_pasted(tmp_path / "fit.parquet"), DATASET, DATASET.problem(), [1])
    assert found.values.tolist() == [[VALUES]]


@pytest.mark.parametrize(
    "texts, halves",
    [
        (["12.345", "2.5", "0", "."], [5e-4, 0.05, 5e-4, 0]),
        (["2.5", *["12.345"] * 9], [5e-4] * 10),
        (["2.5", "1.234567890123456"], [5e-16] * 2),
        (["49.8", "0.0276", "2", "12345."], [0.05, 5e-5, 0.5, 0.5]),
        (["1.23e-04", "5.00e+01"], [5e-7, 0.05]),
    ],
)
def test_each_number_has_its_own_digits_unless_the_format_is_plain(texts, halves):
    assert half_units(texts) == pytest.approx(halves)


@given(
    st.lists(st.floats(-1e6, 1e6), min_size=1, max_size=8),
    st.integers(1, 12),
    st.sampled_from("fge"),
)
def test_the_true_value_is_always_within_the_half_unit(values, digits, style):
    values = [value for value in values if abs(value) > 1e-200]
    texts = [f"{value:.{digits}{style}}" for value in values]
    assume(digits > 1 or any(map(float, texts)))  # a column of nothing but 0.0 is taken as exact
    for value, text, half in zip(values, texts, half_units(texts), strict=True):
        assert abs(float(text) - value) <= half * (1 + 1e-9) + 4e-16 * abs(value)


PIECES = [*'\n\n\t,;|" .$-0=', "1e999", "1e-999", "NA", "term", "estimate", "lambda", "class"]
PIECES += ["s=", "s0", "step", "\x00", "\r", "٣", "²", "## ", *NAMES]
EDITS = st.tuples(
    st.floats(0, 1), st.integers(0, 12), st.sampled_from(PIECES) | st.text(max_size=3)
)


@settings(max_examples=1500)
@given(st.sampled_from(["", *LAYOUTS.values()]), st.lists(EDITS, max_size=6), st.booleans())
def test_any_text_is_read_or_refused(text, edits, has_lambda):
    for where, length, piece in edits:
        at = int(where * len(text))
        text = text[:at] + piece + text[at + length :]
    try:
        found = estimates(text, [0.5] * has_lambda)
    except InputError as error:
        assert str(error)
    else:
        assert np.isfinite(found.values).all() and found.values.shape[1:] == (1, 5)
        assert not (found.lambdas < 0).any() and (found.slack >= 0).all()


BARE = {
    "NumPy": str(np.array(VALUES)),
    "NumPy's repr, wrapped": "array([10.25 , -1.5  ,  0.   ,\n        2.125,  3.75 ])",
    "a list": str(VALUES),
    "one to a line": "\n".join(map(str, VALUES)),
    "intercept_ and coef_": f"[10.25] {np.array([VALUES[1:]])}",
    "labelled, with the intercept last": f"Coefficients: {VALUES[1:]}\nIntercept: 10.25",
    "an R vector": "[1] 10.250 -1.500  0.000\n[4]  2.125  3.750",
    "an R column": "      [,1]\n" + "".join(f"[{i + 1},] {v}\n" for i, v in enumerate(VALUES)),
    "a Series without names": str(pd.Series(VALUES)),
    "x1, x2": named(["const", "x1", "x2", "x3", "x4"]),
    "lm": named(["(Intercept)", *(f"x{name}" for name in NAMES[1:])]),
    "lm.ridge": "      top.speed hardTRUE  cyl6  cyl8\n10.25 -1.5 0 2.125 3.75",
    "LiblineaR": "   top.speed hardTRUE cyl6 cyl8 Bias\n[1,] -1.5 0 2.125 3.75 10.25",
    "a tibble's exponents": TIBBLE.replace("10.25 ", "1.025e+ 1 ").replace("top.speed", "top.sp…"),
}


@pytest.mark.parametrize("layout", BARE)
def test_numbers_with_other_names_or_none_are_read_in_order(layout):
    assert estimates(BARE[layout]).values.tolist() == [[VALUES]]


def test_what_is_not_given_is_known_to_be_missing():
    found = estimates(str(VALUES[1:]), ())
    assert not found.has_lambdas and np.isinf(found.slack[0, 0]).tolist() == [1, 0, 0, 0, 0]
    with pytest.raises(InputError, match="3 numbers without names, and the data have 4 terms"):
        estimates(str(VALUES[2:]))
    with pytest.raises(InputError, match="cut short"):
        estimates("[1.5 2.5 ... 3.5 4.5]")


def test_the_class_that_nnet_leaves_out_is_zero():
    dataset = read_dataset(TABLE[["top speed", "cyl"]], "cyl", family="multinomial")
    text = "Coefficients:\n  (Intercept) top.speed\n6 1.5 -2.5\n8 3.5 4.5\n\nAIC: 20.1"
    assert estimates(text, [0], dataset).values.tolist() == [[[0, 0], [1.5, -2.5], [3.5, 4.5]]]


def test_a_name_with_a_line_break_is_read_back():
    dataset = read_dataset(TABLE.rename(columns={"top speed": 'top\n"speed"'}), "y", factor="cyl")
    found = estimates(named(["(Intercept)", *dataset.names]), dataset=dataset)
    assert found.values.tolist() == [[VALUES]]
