"""Values worked by hand or measured in R, which both the solver and the oracle must give."""

import numpy as np
import pytest

import parity
from parity.data.suites import fixture


@pytest.fixture(params=["solver", "glmnet"])
def fit(request, glmnet):
    return parity.fit if request.param == "solver" else glmnet


@pytest.mark.parametrize(
    "alpha, s, c, strength, textbook, glmnets",
    [
        (0, 2, 12, 2, (2, 1), (2.926829268, 2.727272727)),
        (0, 4, 40, 4, (2, 1 / 2), (2.469135802, 2.083333333)),
        (0, 5, 50, 5, (5 / 3, 1 / 3), (1.980198020, 1.6)),
        (1, 3, 18, 4, (14 / 9, 2 / 3), (14 / 9, 2 / 3)),
        (1, 2, 12, 3, (2.25, 1.5), (2.25, 1.5)),
    ],
)
def test_one_centred_predictor(fit, alpha, s, c, strength, textbook, glmnets):
    """x has root mean square s, x'y/n = c and s_y = 20. Each pair is (raw, standardised)."""
    sign, noise = np.array([-1, -1, 1, 1.0]), np.array([-1, 1, -1, 1.0])
    x, y = s * sign[:, None], c / s * sign + np.sqrt(400 - c**2 / s**2) * noise
    for family, expected in (("gaussian()", textbook), ("gaussian", glmnets)):
        options = {"family": family, "alpha": alpha, "lambdas": [strength]}
        slopes = [fit(x, y, standardize=on, **options).coefs[0, 0] for on in (False, True)]
        assert slopes == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize(
    "x_mean, x_scale, y_mean, y_scale, standardised, original",
    [
        (50, 10, 5000, 1000, (0.30, 0.08), (4900, 8)),
        (0, 1, 0, 2500, (0, 0.12), (0, 300)),
        (0, 6, 0, 1, (0, 1.8), (0, 0.3)),
    ],
)
def test_back_to_original_units(fit, x_mean, x_scale, y_mean, y_scale, standardised, original):
    z, noise = np.array([-1, -1, 1, 1.0]), np.array([-1, 1, -1, 1.0])
    y = y_mean + y_scale * (standardised[0] + standardised[1] * z + noise)
    path = fit((x_mean + x_scale * z)[:, None], y, lambdas=[0])
    assert (path.intercepts[0], path.coefs[0, 0]) == pytest.approx(original, abs=1e-9)


@pytest.mark.parametrize("k", [1, 1e-3, 1e3])
@pytest.mark.parametrize(
    "alpha, standardised, raw",
    [
        (0, 16.2069067356, 11.4964286181),
        (0.5, 14.7234952531, 11.9642681316),
        (1, 13.3600197420, 13.0876585663),
    ],
)
def test_chocolate_and_scaling_y_with_lambda(fit, alpha, standardised, raw, k):
    x, y, names = fixture("candy")
    assert x.shape == (85, 11) and y.std() == pytest.approx(14.627546, abs=5e-7)
    paths = [fit(x, k * y, alpha=alpha, lambdas=[k], standardize=on) for on in (True, False)]
    found = [path.coefs[0, names.index("chocolateTRUE")] / k for path in paths]
    assert found == pytest.approx([standardised, raw], abs=1e-10)
