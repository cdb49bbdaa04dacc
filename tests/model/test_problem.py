import numpy as np
import pytest
import scipy.sparse

from parity.errors import InputError
from parity.model.problem import Problem

X = np.random.default_rng(3).normal(size=(6, 2))
Y = np.arange(6.0)


def spoilt(array, index, value):
    copy = array.copy()
    copy[index] = value
    return copy


@pytest.mark.parametrize(
    "changes, message",
    [
        ({"x": spoilt(X, (2, 1), np.nan)}, "column 'b' has nan in row 3"),
        ({"x": spoilt(X, (2, 1), np.inf), "weights": [1, 1, 0, 1, 1, 1]}, "column 'b' has inf"),
        ({"x": scipy.sparse.csr_array(spoilt(X, (2, 1), np.inf))}, "column 'b' has inf in row 3"),
        ({"x": X[:, 0]}, "x must be a matrix"),
        ({"x": X + 1j}, "x must hold real numbers"),
        ({"x": np.ones((6, 2))}, "constant or excluded"),
        ({"y": spoilt(Y, 4, np.nan)}, "y has nan in row 5"),
        ({"y": Y[:3]}, "y has 3 rows, but x has 6"),
        ({"y": np.full(6, 0.1), "weights": Y}, "response y is constant"),
        ({"y": Y * 1e200}, "response y is too large or too small"),
        ({"y": Y * 1e-200}, "response y is too large or too small"),
        ({"offset": Y}, "response y is constant"),
        ({"offset": Y[:3]}, "offset has 3 rows"),
        ({"weights": Y - 1}, "weights must not be negative, but row 1"),
        ({"weights": 0 * Y}, "weights are all zero"),
        ({"alpha": 1.5}, "alpha must be in"),
        ({"lambdas": [1, -1]}, "lambdas must not be negative"),
        ({"standardize": "no"}, "standardize must be True or False"),
        ({"standardise": True}, "did you mean 'standardize'"),
        ({"penalty_factor": [1, 1, 1]}, "penalty_factor has 3 values"),
        ({"penalty_factor": [0, 0]}, "penalty_factor must have a positive"),
        ({"lower_limits": [0, 1]}, "lower_limits must be zero or negative.*'b'"),
        ({"exclude": [2]}, "exclude has 2"),
        ({"family": "gauss"}, "unknown family"),
    ],
)
def test_bad_input_names_its_cause(changes, message):
    with pytest.raises(InputError, match=message):
        Problem.build(**{"x": X, "y": Y, "names": ["a", "b"]} | changes)


@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csc_array])
def test_moments_keep_their_digits_and_find_constants(form):
    w = np.array([0, 1, 2, 3, 4, 5.0])
    x = np.column_stack([X[:, 0] + 1e8, [9, 0.1, 0.1, 0.1, 0.1, 0.1], [0, 0, 1, 0, 0, 0]])
    found = Problem.build(form(x), Y, weights=w).moments
    expected = np.sqrt(np.diag(np.cov((x - [1e8, 0.1, 0]).T, aweights=w, ddof=0)))
    np.testing.assert_allclose(found.sd, expected, rtol=1e-12)
    assert found.constant.tolist() == [False, True, False]
