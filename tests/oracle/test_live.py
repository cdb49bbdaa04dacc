import os
import signal

import numpy as np
import pytest

from parity.model.certificate import certify
from parity.model.problem import Problem
from parity.model.queries import Queries
from parity.oracle.source import Oracle

VERSIONS = ["5.0", "4.1-10"]


def correlated(n=100, p=20, rho=0.9):
    rng = np.random.default_rng(1)
    x = rho**0.5 * rng.normal(size=(n, 1)) + (1 - rho) ** 0.5 * rng.normal(size=(n, p))
    return x, x[:, :3].sum(axis=1) + rng.normal(size=n)


def kkt(problem, answer):
    return certify(
        problem, answer.lambdas, *problem.stack(answer.intercepts, answer.coefs)
    ).kkt.max()


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("family", ["gaussian", "gaussian()"])
def test_tight_convergence_takes_effect(live, version, family):
    problem = Problem.build(*correlated(), family=family, alpha=0.5, lambdas=[0.5, 0.05, 0.005])
    assert kkt(problem, live(version).answer(problem)) < 1e-11
    assert kkt(problem, live(version, tight=False).answer(problem)) > 1e-6
    assert live(version).versions["glmnet"] == version


@pytest.mark.parametrize("version", VERSIONS)
def test_dfmax_takes_effect_and_pmax_keeps_its_warning(glmnet, version):
    assert len(glmnet(*correlated(), version, dfmax=2).lambdas) < 30
    cut = glmnet(*correlated(), version, pmax=3)
    assert cut.failure is None and any("pmax" in note for note in cut.notes)


@pytest.mark.parametrize("n", [19, 20, 21])
def test_our_defaults_are_glmnets_own(glmnet, rscript, tmp_path, n):
    x, y = correlated(n, rho=0.1)
    np.savetxt(tmp_path / "data.txt", np.column_stack([y, x]))
    printed = rscript(
        "d <- as.matrix(read.table(commandArgs(TRUE)));"
        "cat(format(glmnet::glmnet(d[, -1], d[, 1])$lambda, digits = 17))",
        tmp_path / "data.txt",
    )
    expected = np.array(printed.split(), dtype=float)
    np.testing.assert_allclose(glmnet(x, y, tight=False).lambdas, expected, rtol=1e-12)


@pytest.mark.parametrize("version", VERSIONS)
def test_one_fit_leaves_no_trace_on_the_next(glmnet, version):
    x, y = correlated(p=5)
    before = glmnet(x, y, version)
    glmnet(x, y, version, lower_limits=0, dfmax=2)
    glmnet(x, y, version, family="gaussian()", nlambda=5)
    assert glmnet(x, y, version).coefs.tolist() == before.coefs.tolist()


@pytest.mark.parametrize("nlambda", [1, 2])
def test_a_short_path_gets_its_true_first_lambda(glmnet, nlambda):
    x, y = correlated(p=5)
    short = glmnet(x, y, nlambda=nlambda)
    assert short.lambdas[0] == pytest.approx(glmnet(x, y).lambdas[0], rel=1e-12)
    assert any("first lambda" in note for note in short.notes)


def test_r_killed_from_outside_is_started_again():
    problem = Problem.build(*correlated(p=3), lambdas=[0.1])
    oracle = Oracle()
    try:
        os.kill(oracle.live().start()._process.pid, signal.SIGKILL)
        reference = oracle.reference(problem, Queries())
    finally:
        oracle.close()
    assert not reference.crashed and kkt(problem, reference.answer) < 1e-11


def test_a_slow_fit_is_cut_off():
    oracle = Oracle(timeout=0.02)
    try:
        reference = oracle.reference(Problem.build(*correlated(1000, 300, 0.95)), Queries())
    finally:
        oracle.close()
    assert reference.timed_out and reference.answer.failure == "no answer within 0.02 s"
