from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from parity.files import FIXTURES
from parity.report.study_page import render
from parity.workflows import builtin
from parity.workflows.study.run import study

# lm, then glmnet's ridge and lasso at penalties 0, 1 and 10, as tidymodels gives them.
TIDYMODELS = """
49.822182 49.822182 49.822182 49.822182 49.822182 49.822182 49.822182
1.864586 1.841670 1.840568 1.319588 1.855011 0.979434 0
-3.110107 -2.269417 -2.253830 -0.175536 -3.050316 -0.027613 0
12.164107 9.364794 9.317024 3.878606 12.096111 7.756193 0
5.021789 3.219538 3.188843 -0.098777 4.953404 0.134508 0
1.620938 1.343075 1.338236 0.788527 1.583973 0.190177 0
3.432052 3.334107 3.331036 2.320945 3.412149 1.924683 0
-0.149129 0.143549 0.148554 0.583095 -0.101157 0 0
1.749612 1.781459 1.781274 1.371287 1.751159 0.636919 0
-0.927021 -1.096275 -1.098829 -1.137637 -0.920145 -0.046658 0
1.016026 1.327010 1.330822 1.389230 0.950827 0 0
1.060679 0.904969 0.901013 0.084661 1.015481 0 0
"""


@pytest.fixture(scope="module")
def candy():
    return study(None, "5.0", [], [], tidymodels=True)


def numbers(table):
    return np.array([row[1:] for row in table.rows], dtype=float)


def test_the_tidymodels_tables(candy):
    looked_up, _, gaps = candy.sections[3].tables
    np.testing.assert_allclose(
        numbers(looked_up), np.loadtxt(TIDYMODELS.split("\n")), atol=5.1e-7, rtol=0
    )
    last, clamped, default, tight = numbers(gaps)[:, [1, 3]]
    assert last == pytest.approx([0.976411, 0.013211], abs=5e-7)
    assert [*clamped, *default] == pytest.approx([2.7993, 0.0684, 0.0027, 0.0027], abs=5e-5)
    assert tight.max() < 1.5e-11 and candy.agrees


def test_the_tables_bear_out_their_lessons(candy):
    def steady(table):
        return [bool(np.ptp(row) < 1e-8) for row in numbers(table)]

    assert steady(candy.sections[1].tables[0]) == [True, False, True, False]
    ridge, lasso = map(steady, candy.sections[2].tables)
    assert (ridge, lasso) == ([True, False, False, True], [True, False, True, False])


def test_normalised_data_are_called_so(candy):
    for text in (str(candy), render(candy)):
        assert "step_normalize" in text and "original units" not in text


def test_a_rare_dummy_is_seen_beside_a_common_one(open_page):
    found = study(None, "5.0", [1], [])
    rare, common = (plot.sentence for plot in found.sections[0].plots)
    assert "8.2% of the rows) is 4.8 with standardize TRUE and 0 with FALSE" in rare
    assert "43.5% of the rows) is 13.4 with standardize TRUE and 13.1 with FALSE" in common
    page = open_page(render(found), width=360)
    page.click("text=The other terms")
    page.wait_for_selector("details [role=img]")
    page.click("text=The numbers")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    for figure in page.locator("figure").all():  # two curves, of which neither hides the other
        lines = figure.locator("[role=img] .glmnet").evaluate_all(
            "lines => lines.map(line => line.getAttribute('points'))"
        )
        assert len(lines) == len(set(lines)) == 2 and figure.locator("p").inner_text()


def test_a_users_table_whose_names_stay_text(cli):
    frame = pd.read_csv(FIXTURES / "data" / "warpbreaks.csv")
    frame.rename(columns={"wool": "<script>$\\x$\x1b[2J"}).to_csv("mine.csv", index=False)
    done = cli(
        "study", "--data", "mine.csv", "--response", "breaks", "--alpha", 0.5, "--html", "a.html"
    )
    assert done.exit_code == 0 and "\x1b" not in done.output
    assert "50.0% 0.500000 0.250000" in " ".join(done.stdout.split())
    page = Path("a.html").read_text()
    assert "<script>$" not in page and "&lt;script&gt;$" in page


def test_a_solver_that_disagrees_fails_the_study(cli, monkeypatch):
    exact = builtin.fit
    monkeypatch.setattr(builtin, "fit", lambda x, y, **options: exact(x, y * 1.001, **options))
    done = cli("study", "--alpha", 1)
    assert done.exit_code == 1 and "mismatch" in done.stdout
