"""DataFrames through parity.fit, parity.cv and predict."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import parity
from parity.errors import InputError
from parity.files import FIXTURES

LAMBDAS = [1.0, 0.1]


@pytest.fixture
def data():
    """A frame with a factor, its response, and the frame coded by hand."""
    table = pd.read_csv(FIXTURES / "data" / "mixed.csv")
    frame = table[["x1", "group", "x2"]]
    coded = np.column_stack([frame.x1, frame.group == "b", frame.group == "c", frame.x2])
    return frame, table.y, coded


def test_a_frame_is_fitted_as_its_dummy_coding(data):
    frame, y, coded = data
    path = parity.fit(frame, y, lambdas=LAMBDAS)
    assert path.names == ("x1", "groupb", "groupc", "x2")
    assert_array_equal(path.coefs, parity.fit(coded, y, lambdas=LAMBDAS).coefs)


def test_new_rows_are_coded_as_in_training(data):
    frame, y, coded = data
    rows = (frame.group == "c").to_numpy()  # one level only, in other columns' order
    new = frame[rows].iloc[:, ::-1].assign(spare="text")
    path = parity.fit(frame, y, lambdas=LAMBDAS, relax=True)
    for fitted in (path, path.relaxed, parity.cv(frame, y, lambdas=LAMBDAS, nfolds=3)):
        assert_allclose(fitted.predict(new, 0.3), fitted.predict(coded[rows], 0.3))


def test_new_rows_must_have_the_columns_and_levels_of_training(data):
    frame, y, _ = data
    path = parity.fit(frame, y, lambdas=LAMBDAS)
    with pytest.raises(InputError, match="no column 'x2'"):
        path.predict(frame.drop(columns="x2"))
    with pytest.raises(InputError, match="'group' has 'z' in row 1"):
        path.predict(frame.assign(group="z"))


def test_a_fit_on_an_array_takes_a_frame_by_position(data):
    _, y, coded = data
    path = parity.fit(coded, y, lambdas=LAMBDAS)
    assert_allclose(path.predict(pd.DataFrame(coded, columns=[*"abcd"])), path.predict(coded))


@pytest.mark.parametrize(
    ("named", "placed"),
    [
        ({"exclude": ["group"]}, {"exclude": [1, 2]}),
        ({"exclude": "groupc"}, {"exclude": [2]}),
        ({"penalty_factor": {"group": 3}}, {"penalty_factor": [1, 3, 3, 1]}),
        ({"lower_limits": pd.Series({"x2": 0})}, {"lower_limits": [-np.inf] * 3 + [0]}),
    ],
)
def test_options_name_terms_and_factors(data, named, placed):
    frame, y, coded = data
    expected = parity.fit(coded, y, lambdas=LAMBDAS, **placed)
    assert_array_equal(parity.fit(frame, y, lambdas=LAMBDAS, **named).coefs, expected.coefs)


def test_an_unknown_name_is_refused(data):
    with pytest.raises(InputError, match="exclude has 'x9'"):
        parity.fit(*data[:2], exclude=["x9"])


def test_rows_in_another_order_are_not_paired_silently(data):
    frame, y, _ = data
    with pytest.raises(InputError, match="y and x have different indexes"):
        parity.fit(frame, y[::-1])


def test_arrays_do_not_import_pandas():
    code = (
        "import sys, parity; from parity.data.design import coded_problem; parity.fit, parity.cv;"
        "coded_problem([[1, 2], [3, 5], [0, 1]], [1, 2, 4]); print('pandas' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


def test_fit_and_check_take_the_same_coding(data):
    frame, y, _ = data
    coding = {"levels": {"group": ["c", "a", "b"]}, "one_hot": True}
    path = parity.fit(frame, y, lambdas=LAMBDAS, **coding)
    assert path.names == ("x1", "groupc", "groupa", "groupb", "x2")
    for source in ({"x": frame, "y": y}, {"data": frame.assign(y=y), "response": "y"}):
        seen = []

        def candidate(x, y, *, alpha, lambdas, standardize, seen=seen):
            seen.append(x)
            return parity.fit(x, y, alpha=alpha, lambdas=lambdas, standardize=standardize)

        assert parity.check(impl=candidate, alpha=0, standardize=True, **source, **coding)
        assert_array_equal(seen[0], path.encode(frame))
