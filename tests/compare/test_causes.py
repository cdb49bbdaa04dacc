"""Planted faults are given their causes, in every case, and no others."""

import numpy as np
import pytest
from faulty_candidates import (
    CENTRED_INTERCEPT,
    DOUBLE_LAMBDA,
    FLIPPED_ALPHA,
    LEFT_STANDARDISED,
    LOOSE,
    N_MINUS_1,
    NEGATED,
    NO_OFFSET,
    NO_SCALING,
    NO_WEIGHTS,
    REVERSED_COLUMNS,
    REVERSED_LAMBDAS,
    SUMMED_LOSS,
    TEXTBOOK_RIDGE,
    a_dummy_for_every_level,
    candidate,
    iterative,
    lambda_times,
    last_level_as_baseline,
    looked_up,
    noisy,
    on_a_coarse_grid,
    on_data,
    options_changed,
    penalised_intercept,
    raw_factor_mean,
    reported,
    scaled_by,
    sd,
    strengths,
    weights_to,
)

import parity

_PLAIN = (
    "not scale and not shift and not lambdas and not one_hot and not alpha:0.1 and not alpha:0.9"
)
_GRID = "alpha:0.5 and not lambdas:path"
#: By name: a suite and a selector.
CASES = {
    "core": ("core", f"(candy or warpbreaks or correlated) and {_PLAIN}"),
    "candy": ("core", f"candy and standardize:true and {_PLAIN}"),
    "warpbreaks": ("core", f"warpbreaks and {_PLAIN}"),
    "options": ("options", "mixed and alpha:0.5 and standardize:true and not gaussian-object"),
    "binomial": ("binomial", f"(birthwt or esoph or weights) and {_GRID}"),
    "birthwt": ("binomial", f"birthwt and {_GRID}"),
    "poisson": ("poisson", f"(insurance or quine) and {_GRID}"),
    "multinomial": ("multinomial", f"iris and {_GRID}"),
    "mgaussian": ("mgaussian", f"savings and {_GRID}"),
    "cox": ("cox", f"veteran and {_GRID}"),
    "sparse": ("sparse", f"(candy or birthwt) and {_GRID}"),
}

#: name: (cases, causes, faults)
FAULTS = {
    "no scaling": ("core", "column-scale", [NO_SCALING]),
    "always scaling": ("core", "column-scale", [options_changed(standardize=True)]),
    "n-1": ("core", "column-scale", [N_MINUS_1]),
    "unit norm": ("core", "column-scale", [scaled_by(lambda x, o: sd(x, o) * len(x) ** 0.5)]),
    "unweighted sd": ("options", "column-scale", [scaled_by(lambda x, o: x.std(axis=0))]),
    "mean deviation": (
        "core",
        "column-scale",
        [scaled_by(lambda x, o: abs(x - x.mean(0)).mean(0))],
    ),
    "textbook ridge": ("core", "ridge-scale", [TEXTBOOK_RIDGE]),
    "ridge without its half": ("core", "ridge-scale", [strengths(l2=lambda x, y, o: 2)]),
    "odd ridge": ("core", "ridge-scale", [strengths(l2=lambda x, y, o: 1.7)]),
    "double lambda": ("core", "lambda-scale", [DOUBLE_LAMBDA]),
    "summed loss": ("core", "lambda-scale", [SUMMED_LOSS]),
    "lambda times n": ("core", "lambda-scale", [lambda_times(lambda x, y, o: len(x))]),
    "odd lambda": ("core", "lambda-scale", [lambda_times(lambda x, y, o: 1.37)]),
    "tiny lambda error": ("core", "lambda-scale", [lambda_times(lambda x, y, o: 1.0001)]),
    "flipped alpha": ("core", "mixing", [FLIPPED_ALPHA]),
    "alpha squared": ("core", "mixing", [options_changed(alpha=lambda x, y, o: o["alpha"] ** 2)]),
    "left standardised": ("core", "coefficient-scale", [LEFT_STANDARDISED]),
    "left on y's scale": (
        "core",
        "coefficient-scale",
        [reported(lambda b0, b, x, y, o: (b0 / y.std(), b / y.std()))],
    ),
    "centred intercept": ("core", "intercept", [CENTRED_INTERCEPT]),
    "no intercept": ("core", "intercept", [options_changed(intercept=False)]),
    "shrunk intercept": (
        "core",
        "intercept",
        [reported(lambda b0, b, x, y, o: (b0 / (1 + o["lambdas"]), b))],
    ),
    "reversed lambdas": ("core", "lambda-lookup", [REVERSED_LAMBDAS]),
    "shifted lambdas": (
        "core",
        "lambda-lookup",
        [reported(lambda b0, b, *_: (np.roll(b0, 1), np.roll(b, 1, 0)))],
    ),
    "clamped lambdas": (
        "core",
        "lambda-lookup",
        [options_changed(lambdas=lambda x, y, o: np.maximum(o["lambdas"], 0.01 * o["lambdas"][0]))],
    ),
    "looked up": ("core", "lambda-lookup", [looked_up]),
    "reversed columns": ("core", "column-order", [REVERSED_COLUMNS]),
    "swapped columns": (
        "core",
        "column-order",
        [reported(lambda b0, b, *_: (b0, b[:, [1, 0, *range(2, b.shape[1])]]))],
    ),
    "weights ignored": ("options", "weights", [NO_WEIGHTS]),
    "weights squared": ("options", "weights", [weights_to(2)]),
    "weights over n": (
        "options",
        "weights",
        [lambda_times(lambda x, y, o: 1 if o["weights"] is None else 1 / o["weights"].mean())],
    ),
    "factors ignored": (
        "options",
        "penalty-factor",
        [
            options_changed(
                penalty_factor=lambda x, y, o: np.where(np.isinf(o["penalty_factor"]), np.inf, 1)
            )
        ],
    ),
    "factors not rescaled": ("options", "penalty-factor", [lambda_times(raw_factor_mean)]),
    "offset ignored": ("options", "ignored-option", [NO_OFFSET]),
    "limits ignored": (
        "options",
        "ignored-option",
        [options_changed(lower_limits=None, upper_limits=None)],
    ),
    "exclude ignored": ("options", "ignored-option", [options_changed(exclude=None)]),
    "intercept forced": ("options", "ignored-option", [options_changed(intercept=True)]),
    "loose descent": ("core", "convergence", [LOOSE]),
    "five sweeps": ("core", "convergence", [iterative(sweeps=5)]),
    "gradient steps": ("core", "convergence", [iterative(sweeps=100, method="gradient")]),
    "single precision": (
        "core",
        "convergence",
        [iterative(sweeps=300, tol=1e-7, dtype=np.float32)],
    ),
    "naive elastic net": ("core", "column-scale ridge-scale", [NO_SCALING, TEXTBOOK_RIDGE]),
    "n-1 and textbook": ("core", "column-scale ridge-scale", [N_MINUS_1, TEXTBOOK_RIDGE]),
    "double and textbook": ("core", "lambda-scale ridge-scale", [DOUBLE_LAMBDA, TEXTBOOK_RIDGE]),
    "n-1 and summed": ("core", "column-scale lambda-scale", [N_MINUS_1, SUMMED_LOSS]),
    "flipped and unscaled": ("core", "column-scale mixing", [NO_SCALING, FLIPPED_ALPHA]),
    "standardised and double": (
        "core",
        "coefficient-scale lambda-scale",
        [LEFT_STANDARDISED, DOUBLE_LAMBDA],
    ),
    "centred and textbook": ("core", "intercept ridge-scale", [CENTRED_INTERCEPT, TEXTBOOK_RIDGE]),
    "both reversed": ("core", "column-order lambda-lookup", [REVERSED_LAMBDAS, REVERSED_COLUMNS]),
    "weights and offset": ("options", "ignored-option weights", [NO_WEIGHTS, NO_OFFSET]),
    "three at once": (
        "options",
        "column-scale ridge-scale weights",
        [NO_WEIGHTS, NO_SCALING, TEXTBOOK_RIDGE],
    ),
    "loose and textbook": ("core", "convergence ridge-scale", [TEXTBOOK_RIDGE, LOOSE]),
    "loose and n-1": ("core", "column-scale convergence", [N_MINUS_1, LOOSE]),
    "noise": ("core", "unexplained", [noisy(1e-3)]),
    "faint noise": ("core", "unexplained", [noisy(1e-5, "relative")]),
    "fixed noise": ("core", "unexplained", [noisy(1e-2, "fixed")]),
    "noisy response": (
        "core",
        "unexplained",
        [
            on_data(
                lambda x, y: (
                    x,
                    y + 0.01 * y.std() * np.random.default_rng(0).standard_normal(len(y)),
                )
            )
        ],
    ),
    "a row dropped": ("core", "unexplained", [on_data(lambda x, y: (x[1:], y[1:]))]),
    "one coefficient off": (
        "core",
        "unexplained",
        [reported(lambda b0, b, *_: (b0, b + 0.01 * (np.arange(b.shape[1]) == 1)))],
    ),
    "noise beside options": ("options", "unexplained", [noisy(1e-2, "fixed")]),
    "a column dropped": ("core", "unexplained", [options_changed(exclude=[0])]),
    "three sds": ("core", "column-scale", [scaled_by(lambda x, o: 3 * sd(x, o))]),
    "coarse grid": ("candy", "lambda-lookup", [on_a_coarse_grid]),
    "penalised intercept": ("core", "intercept", [penalised_intercept]),
    "one-hot": ("warpbreaks", "factor-coding", [a_dummy_for_every_level]),
    "limits on scaled columns": (
        "options",
        "column-scale",
        [
            options_changed(
                upper_limits=lambda x, y, o: o["upper_limits"] / sd(x, o),
                lower_limits=lambda x, y, o: o["lower_limits"] / sd(x, o),
            )
        ],
    ),
    "limits by clipping": (
        "options",
        "ignored-option",
        [
            reported(lambda b0, b, x, y, o: (b0, np.clip(b, o["lower_limits"], o["upper_limits"]))),
            options_changed(lower_limits=None, upper_limits=None),
        ],
    ),
    "every option ignored": (
        "options",
        "ignored-option penalty-factor weights",
        [
            options_changed(
                **dict.fromkeys(["weights", "offset", "penalty_factor", "exclude", "upper_limits"])
            )
        ],
    ),
    "another baseline": ("warpbreaks", "factor-coding", [last_level_as_baseline]),
    "weights over their largest": (
        "options",
        "weights",
        [
            lambda_times(
                lambda x, y, o: (
                    1 if o["weights"] is None else o["weights"].max() / o["weights"].mean()
                )
            )
        ],
    ),
    "flipped classes": ("binomial", "class-coding", [NEGATED]),
    "flipped and not scaled": ("binomial", "class-coding column-scale", [NEGATED, NO_SCALING]),
    "C as 1/lambda": (
        "binomial",
        "lambda-scale",
        [
            lambda_times(
                lambda x, y, o: 1 / (len(x) if o["weights"] is None else o["weights"].sum())
            )
        ],
    ),
    "logistic with a penalised intercept": ("birthwt", "intercept", [penalised_intercept]),
    "logistic noise": ("binomial", "unexplained", [noisy(1e-3, "relative")]),
    "Poisson offset ignored": ("poisson", "ignored-option", [NO_OFFSET]),
    "Poisson left standardised": ("poisson", "coefficient-scale", [LEFT_STANDARDISED]),
    "reference class": (
        "multinomial",
        "class-coding",
        [reported(lambda b0, b, *_: (b0 - b0[:, :1], b - b[..., :1]))],
    ),
    "classes reversed": (
        "multinomial",
        "class-coding",
        [reported(lambda b0, b, *_: (b0[:, ::-1], b[..., ::-1]))],
    ),
    "never grouped": (
        "multinomial",
        "ignored-option",
        [options_changed(type_multinomial="ungrouped")],
    ),
    "responses not scaled": (
        "mgaussian",
        "ignored-option",
        [options_changed(standardize_response=False)],
    ),
    "several responses": ("mgaussian", "column-scale lambda-scale", [NO_SCALING, DOUBLE_LAMBDA]),
    "always Breslow": ("cox", "ignored-option", [options_changed(cox_ties="breslow")]),
    "Cox lasso only": ("cox", "mixing", [options_changed(alpha=1.0)]),
    "sparse not scaled": ("sparse", "column-scale", [NO_SCALING]),
}


def run(name):
    cases, _, faults = FAULTS[name]
    suite, selector = CASES[cases]
    return parity.check(suite, impl=candidate(*faults), k=selector)


@pytest.mark.parametrize("name", FAULTS)
def test_a_planted_fault_is_given_its_causes(name):
    report, expected = run(name), set(FAULTS[name][1].split())
    failing = [case for case in report.cases if case.verdict == "mismatch"]
    found = [set(case.causes) for case in failing]
    assert expected in found and all(causes and causes <= expected for causes in found), str(report)
    assert {finding.causes[0] for finding in report.findings} == expected
    assert not any("stopped" in case.diagnosis.clue for case in failing)


def test_a_solver_that_stalls_at_small_lambdas_is_not_said_to_clamp_them():
    def sixty_gradient_steps(x, y, *, alpha, lambdas, standardize):
        z = x - x.mean(axis=0)
        gram, pull, beta, path = z.T @ z / len(y), z.T @ y / len(y), np.zeros(x.shape[1]), []
        step = 1 / np.linalg.eigvalsh(gram)[-1]
        for strength in step * lambdas:
            for _ in range(60):
                moved = beta - step * (gram @ beta - pull)
                beta = moved - np.clip(moved, -strength * alpha, strength * alpha)
                beta /= 1 + strength * (1 - alpha) / y.std()
            path.append(beta)
        return y.mean() - np.array(path) @ x.mean(axis=0), np.array(path)

    report = parity.check(impl=sixty_gradient_steps, k="longley and standardize:false")
    causes = {cause for case in report.failures for cause in case.causes}
    assert causes and causes <= {"convergence", "unexplained"}
