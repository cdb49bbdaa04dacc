"""What can be read off a fitted path."""

import numpy as np
import pandas as pd
import pytest
from family_examples import example

import parity
from parity.model.queries import Queries

S = np.array([0.3, 50.0, 0.0, 1.1, 0.3])


def test_coef_solves_off_the_grid_in_the_order_given():
    x, y, _ = example("gaussian")
    path = parity.fit(x, y, alpha=0.4, nlambda=5)
    s = [*S, path.lambdas[2]]
    alone = [parity.fit(x, y, alpha=0.4, lambdas=[one]).coef()[0] for one in s]
    np.testing.assert_allclose(path.coef(s), alone, atol=1e-12)
    assert path.coef(0.3).shape == (6,)


@pytest.mark.parametrize("alpha", [1, 0])
def test_interpolate_is_what_r_returns(glmnet, alpha):
    x, y, _ = example("gaussian")
    path = parity.fit(x, y, alpha=alpha, nlambda=8)
    s = np.append(S, path.lambdas[0] * np.array([0.7, 2]))
    theirs = glmnet(x, y, alpha=alpha, nlambda=8, queries=Queries(s=s)).arrays["interpolated"]
    np.testing.assert_allclose(path.interpolate(s), theirs, atol=1e-10)


def test_changing_the_data_after_the_fit_is_never_silent():
    x, y, options = example("gaussian", weighted=True)
    path = parity.fit(x, y, **options)
    expected = path.coef(0.123)
    y += 1
    options["offset"] *= 2
    options["weights"][5] = 9
    np.testing.assert_array_equal(path.coef(0.123), expected)
    x[[3, 4], 0] = x[[4, 3], 0]
    with pytest.raises(parity.InputError, match="x has been changed"):
        path.coef(0.123)


def test_predict_uses_the_optimum_and_the_offset():
    x, y, options = example("gaussian", weighted=True)
    path, offset = parity.fit(x, y, **options), options["offset"]
    expected = path.coef(S)[:, 0] + x @ path.coef(S)[:, 1:].T + offset[:, None]
    np.testing.assert_allclose(path.predict(x, S, offset=offset), expected)
    np.testing.assert_allclose(path.predict(x, S[0], offset=offset), expected[:, 0])
    assert path.predict(x, offset=offset).shape == (len(x), len(path.lambdas))
    with pytest.raises(parity.InputError, match="had an offset"):
        path.predict(x, S)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"x": np.ones((2, 4))}, "5 columns"),
        ({"x": np.full((2, 5), np.nan)}, "x has nan"),
        ({"s": -1}, "s must not be negative"),
        ({"type": "class"}, "link or response"),
        ({"offset": [1, 2]}, "had no offset"),
    ],
)
def test_predict_refuses_bad_input(arguments, message):
    path = parity.fit(*example("gaussian")[:2])
    with pytest.raises(parity.InputError, match=message):
        path.predict(**{"x": np.ones((2, 5)), "s": 1} | arguments)


def test_new_rows_of_a_table_are_coded_as_in_training():
    table = pd.DataFrame({"wool": list("abcabcabca"), "length": np.arange(10.0) ** 2})
    path = parity.fit(table, np.arange(10) % 3 * 5 + table["length"], lambdas=[0])
    assert path.names == ("woolb", "woolc", "length")
    new = pd.DataFrame({"length": [2.0], "wool": ["c"]})
    assert path.predict(new, 0) == pytest.approx([12])
