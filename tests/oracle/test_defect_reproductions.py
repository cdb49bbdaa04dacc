"""Every reproduction in docs/glmnet-defects.md holds on exactly the versions that it lists."""

import re
from pathlib import Path

import pytest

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
