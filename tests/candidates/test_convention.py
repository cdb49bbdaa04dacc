from io import BytesIO
from types import SimpleNamespace

import numpy as np
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis.extra import numpy as arrays

from parity.candidates import wire
from parity.candidates.answer import CandidateError, Unsupported
from parity.candidates.hosts import InProcess
from parity.model.problem import Problem
from parity.model.queries import CvOptions, Queries

X = np.random.default_rng(0).normal(size=(12, 3))
Y = X[:, 0] + np.arange(12)
ZEROS = np.zeros(2), np.zeros((2, 3))


def ask(fit, queries=None, x=X, **options):
    problem = Problem.build(x, Y, **{"lambdas": [0.1, 1.0]} | options)
    return InProcess(fit).answer(problem, queries or Queries())


def simple(x, y, *, alpha, lambdas, standardize):
    return ZEROS


def test_kwargs_get_every_option_at_glmnets_default():
    seen = {}
    ask(lambda x, y, **options: seen.update(options) or ZEROS, alpha=0.5)
    assert seen["lambdas"].tolist() == [1.0, 0.1]
    assert seen["weights"] is None and seen["offset"] is None
    assert seen["penalty_factor"].tolist() == [1, 1, 1]
    assert seen["lower_limits"].tolist() == [-np.inf] * 3
    expected = {"alpha": 0.5, "family": "gaussian", "nlambda": 100, "dfmax": 4, "pmax": 3}
    assert {name: seen[name] for name in expected} == expected


@pytest.mark.parametrize(
    "options, lacking",
    [
        ({"intercept": False}, "intercept"),
        ({"weights": np.arange(12.0)}, "weights"),
        ({"family": "gaussian()"}, "family"),
        ({"lambdas": None}, "nlambda"),
    ],
)
def test_a_needed_option_that_is_not_named_is_unsupported(options, lacking):
    with pytest.raises(Unsupported, match=lacking):
        ask(simple, **options)


def test_an_option_given_at_its_default_is_not_needed():
    assert ask(simple, intercept=True, penalty_factor=[1, 1, 1]).coefs.shape == (2, 3)


def test_cross_validation_that_is_not_offered_is_unsupported():
    with pytest.raises(Unsupported, match="cv"):
        ask(simple, Queries(cv=CvOptions(np.arange(12) % 3 + 1)))


def test_coefficients_count_without_interpolation_or_predictions():
    answer = ask(simple, Queries(s=np.array([0.5]), predict=("link",)))
    assert answer.arrays.keys() == {"intercepts", "coefs"}


@pytest.mark.parametrize(
    "result",
    [
        ZEROS,
        [[0, 0], [[0, 0, 0]] * 2],
        {"intercepts": ZEROS[0], "coefs": ZEROS[1]},
        SimpleNamespace(intercepts=ZEROS[0], coefs=scipy.sparse.csr_array(ZEROS[1])),
    ],
)
def test_the_forms_of_a_result(result):
    assert ask(lambda x, y, lambdas: result).coefs.tolist() == ZEROS[1].tolist()


@pytest.mark.parametrize(
    "result", [None, ZEROS[1], (1, 2, 3), (ZEROS[0], ZEROS[1] + 1j), ("a", "b")]
)
def test_an_unusable_result_is_an_error(result):
    with pytest.raises(CandidateError):
        ask(lambda x, y, lambdas: result)


@pytest.mark.parametrize("x", [X, scipy.sparse.csc_array(X)])
def test_overwritten_input_is_reported_and_contained(x):
    def vandal(x, y, lambdas):
        x *= 2
        lambdas[:] = 0
        return ZEROS

    problem = Problem.build(x.copy(), Y, lambdas=[1.0, 0.1])
    notes = InProcess(vandal).answer(problem).notes
    assert notes == ("it overwrote its input x", "it overwrote its input lambdas")
    assert abs(problem.x - x).max() == 0 and problem.options.lambdas.tolist() == [1.0, 0.1]


@given(arrays.arrays(np.float64, arrays.array_shapes(min_dims=0, min_side=0)))
def test_arrays_cross_the_wire_unchanged(array):
    back = wire.decode(BytesIO(wire.encode({"a": [array.T, "é"]})).read)["a"]
    assert back[0].shape == array.T.shape and back[0].tobytes() == array.T.tobytes()
    assert back[1] == "é"
