"""The HTML report, in headless Chromium."""

import pytest
from msgspec.structs import replace
from report_examples import HOSTILE, enlarged, eventful, passing, with_text

import parity
from parity.compare.result import TermPath, storable
from parity.report import html

ROWS = "#cases tbody tr"


@pytest.fixture(scope="module")
def tab(browser):
    return browser.new_page()


@pytest.fixture
def show(tab, tmp_path):
    """show(report) is the open page, which must log no error and load nothing."""
    trouble = []

    def note(event):
        trouble.append(event)

    def open_page(report, width=1200, scheme="light"):
        file = tmp_path / "report.html"
        file.write_text(html.render(report), encoding="utf-8")
        tab.set_viewport_size({"width": width, "height": 800})
        tab.emulate_media(color_scheme=scheme)
        tab.goto(file.as_uri())
        assert tab.evaluate("performance.getEntriesByType('resource')") == []
        assert tab.evaluate("document.documentElement.scrollWidth") <= width
        return tab

    for event in ("pageerror", "console", "dialog"):
        tab.on(event, note)
    yield open_page
    for event in ("pageerror", "console", "dialog"):
        tab.remove_listener(event, note)
    assert trouble == []


def test_it_opens_on_the_verdict_and_the_worst_case(show):
    report = eventful()
    page = show(report)
    assert page.text_content("h1") == report.headline
    assert page.inner_text("#case-id") == report.failures[0].id
    assert "no fit" in page.inner_text(".finding >> nth=0") + page.inner_text(".finding >> nth=1")
    assert "no-such-case matches no case" in page.inner_text("main")


def test_the_heat_map_is_warm_only_where_cases_differ_and_leads_to_them(show):
    page = show(eventful())
    warm = page.locator("#heat :is(.shade-2, .shade-3, .shade-4)")
    ids = warm.evaluate_all("cells => cells.map(cell => cell.dataset.case)")
    assert set(ids) == {case.id for case in eventful().cases if case.verdict == "mismatch"}
    warm.last.click()
    assert page.inner_text("#case-id") == ids[-1]
    page.select_option("#rows", "by fixture")
    assert page.locator("#heat tbody th").all_inner_texts() == ["warpbreaks"]


def test_the_plots_show_both_sides_and_the_tolerance(show):
    report = eventful()
    page = show(report)
    page.fill("#search", "alpha:1 standardize:true")
    case = next(case for case in report.cases if case.id == page.inner_text("#case-id"))
    ours, theirs = (
        page.locator(f"#paths polyline.{side}").evaluate_all(
            "lines => lines.map(line => line.getAttribute('points'))"
        )
        for side in ("candidate", "glmnet")
    )
    assert len(ours) == len(theirs) == len(case.paths) - 1 and ours != theirs
    limit = float(page.get_attribute("line.tolerance", "y1"))
    heights = page.locator("#differences circle").evaluate_all(
        "dots => dots.map(dot => dot.cy.baseVal.value)"
    )
    assert [y < limit for y in heights] == [diff > 1e-6 for diff in case.diffs]


def test_the_table_filters(show):
    page = show(eventful())
    for words, kind, rows in [
        ("alpha:0", "all cases", 2),
        ("", "failing", 4),
        ("", "fixed", 2),
        ("ERROR standardize:true", "new", 1),
        ("nothing", "all cases", 0),
    ]:
        page.fill("#search", words)
        page.select_option("#kind", kind)
        assert page.locator(ROWS).count() == rows


def test_a_large_run_draws_only_what_is_in_view(show, monkeypatch):
    monkeypatch.setattr(html, "PATH_POINTS", 1000)
    page = show(enlarged(eventful(), 10_000))
    assert page.locator("*").count() < 3000 and "Left out" in page.inner_text("#heat-note")
    page.click("#next")
    assert page.inner_text("#showing").startswith("Cases 26–50 of 10,000")
    page.fill("#search", "9999/")
    assert page.locator(ROWS).count() == 1 and "Not kept" in page.inner_text("#paths")


def test_it_fits_a_phone_in_the_dark(show):
    page = show(with_text(eventful(), "long" * 30), width=360, scheme="dark")
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(17, 20, 25)"


def test_no_string_of_a_report_becomes_markup(show):
    tags = "[...document.querySelectorAll(':not(wbr)')].map(node => node.tagName)"
    plain = show(with_text(eventful(), "x")).evaluate(tags)
    page = show(with_text(eventful(), HOSTILE[0]))
    assert page.evaluate(tags) == plain and page.evaluate("window.hit") is None
    page.fill("#search", "alpha:1")
    for part in ("#case-id", "#terms", ".finding >> nth=0", f"{ROWS} >> nth=0"):
        assert HOSTILE[0][:50] in page.inner_text(part)


@pytest.mark.parametrize("lambdas", [[0.0], [1.0], [1.0, 0.0], [-1.0, 1e308]])
@pytest.mark.parametrize("value", [0.0, storable(float("inf"))])
def test_extreme_numbers_are_drawn(show, lambdas, value):
    values = [value] * len(lambdas)
    paths = [TermPath("x", values, [-v for v in values])]
    cases = [replace(c, lambdas=lambdas, diffs=values, paths=paths) for c in passing().cases]
    page = show(replace(passing(), cases=cases))
    assert page.locator("#differences circle").count() == len(lambdas)


def test_a_run_with_no_case_has_a_page(show):
    assert "nothing was compared" in show(parity.check(k="no-such-case")).inner_text("h1")
