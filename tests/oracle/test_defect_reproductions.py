"""Every reproduction in docs/glmnet-defects.md holds on exactly the versions that it lists."""

import re
from pathlib import Path

import numpy as np
import pytest
from family_examples import example
from numpy.testing import assert_allclose

from parity.candidates.answer import CandidateTimeout
from parity.model.problem import Problem
from parity.oracle.live import LiveGlmnet

PAGE = (Path(__file__).parents[2] / "docs" / "glmnet-defects.md").read_text(encoding="utf-8")
SETUP = re.search(r"```r\n(.*?)```", PAGE, re.DOTALL)[1]
SECTION = r"### (\S+)\n\nVersions: ([-\d., ]+)\.\s.*?```r( hangs)?\n(.*?)```"
DEFECTS = re.findall(SECTION, PAGE, re.DOTALL)


@pytest.mark.parametrize("version", ["5.0", "4.1-10"])
def test_reproductions(rscript, version):
    assert len(DEFECTS) == PAGE.count("\n### ")
    runnable = [(name, versions, code) for name, versions, hangs, code in DEFECTS if not hangs]
    script = "".join(
        f"present <- local({{\n{SETUP}glmnet.control(factory = TRUE)\n{code}}})\n"
        f'cat("\\n{name}:", present, "\\n")\n'
        for name, _, code in runnable
    )
    found = dict(re.findall(r"^(\S+): (\w+)", rscript(script, version=version), re.MULTILINE))
    assert found == {name: str(version in versions).upper() for name, versions, _ in runnable}


def test_the_hang_and_its_restatement(glmnet):
    x, y, options = example("binomial")
    options |= {"offset": np.full(len(y), 3.0), "lambdas": [0.01]}
    with LiveGlmnet(tight=False, timeout=1) as plain, pytest.raises(CandidateTimeout):
        plain.answer(Problem.build(x, y, **options))
    restated, unshifted = glmnet(x, y, **options), glmnet(x, y, **options | {"offset": None})
    assert "moved into the intercept" in restated.notes[0]
    assert_allclose(restated.coefs, unshifted.coefs, atol=1e-10)
    assert_allclose(restated.intercepts + 3, unshifted.intercepts, atol=1e-10)
