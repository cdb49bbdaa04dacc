"""The HTML report, in headless Chromium."""

import functools
import shlex
from pathlib import Path

import pytest
from msgspec.structs import replace
from report_examples import HOSTILE, enlarged, eventful, passing, with_text

import parity
from parity.compare.result import TermPath, storable
from parity.report import html, json_file

ROWS = "#cases li"


@pytest.fixture
def show(open_page):
    return lambda report, **options: open_page(html.render(report), **options)


@functools.cache
def textbook():
    """Wrong where alpha < 1, by an amount that depends on the response's scale."""

    def fit(x, y, *, alpha, lambdas, standardize):
        return parity.fit(x, y, "gaussian()", alpha, lambdas, standardize)

    k = "warpbreaks and (alpha:0 or alpha:1) and not (scale_lambda or one_hot)"
    return parity.check(impl=fit, k=k, detail=12)


def test_it_opens_on_the_verdict_and_the_worst_case_and_rows_give_reasons(show):
    report = eventful()
    page = show(report)
    assert page.text_content("h1") == report.headline
    assert page.inner_text("#case-id") == report.failures[0].id
    assert "no fit" in page.inner_text(".finding >> nth=0") + page.inner_text(".finding >> nth=1")
    assert "no-such-case matches no case" in page.inner_text("main")
    assert "raise fault" in page.inner_text("#case-traceback")
    rows = page.locator(ROWS).all_inner_texts()
    assert [sum(reason in row for row in rows) for reason in ("no fit", "not yet")] == [2, 2]


def test_a_pass_shows_its_worst_difference_and_what_it_covered(show):
    report = parity.check(k="duplicate and (alpha:1 or alpha:0) and not scale")
    page = show(report)
    overview = page.inner_text("#overview")
    worst = max(case.max_diff for case in report.cases)
    assert worst > 0.01 and f"at most {worst:.2g}: the optimum is not unique" in overview
    assert "in 4 cases on 1 data set" in overview and "leaves out" in overview
    assert "parity check all" in overview
    assert page.locator("#heat .accepted").count() and not page.locator("[class*=fails]").count()


def test_the_view_survives_a_reload_and_back(show):
    def view():
        fields = [page.input_value(name) for name in ("#search", "#term", "#lambda")]
        return page.inner_text("#case-id"), page.locator(ROWS).count(), *fields

    page = show(textbook())
    first = view()
    page.locator("#search").press_sequentially("alpha:1")
    filtered = view()
    page.click(f"{ROWS} button >> nth=2")
    page.select_option("#term", "tensionH")
    page.select_option("#lambda", index=3)
    chosen = view()
    assert len({first[0], filtered[0], chosen[0]}) == 3
    page.reload()
    assert view() == chosen
    for earlier in (filtered, first):
        page.go_back()
        page.wait_for_function("drawn === location.hash")
        assert view() == earlier
    page.fill("#search", "nothing")
    page.click(".finding a")
    page.wait_for_selector("#case")
    assert page.inner_text("#case-id") == textbook().findings[0].example
    page.goto(page.url + "-no-such")
    page.wait_for_selector("#no-case")
    assert page.is_hidden("#case")


def test_the_filter_picks_what_was_meant_and_the_panel_follows(show):
    some = "core/warpbreaks/alpha:0/standardize:true"
    for report, queries in [
        (eventful(), {"alpha:0": 2, "no fit": 2, "ERROR standardize:true": 1, "fixed": 2}),
        (textbook(), {"scale:1": 4, "scale:1e3": 4, "gaussian": 12, "match": 6, some: 1, "zz": 0}),
    ]:
        page = show(report)
        for words, expected in queries.items():
            page.fill("#search", words)
            assert (f"of {expected}," if expected else "No case") in page.inner_text("#showing")
            assert page.is_visible("#case") == bool(expected)
            if expected:
                assert page.inner_text("#case-id") == page.inner_text(f"{ROWS} button >> nth=0")
    page.fill("#search", "")
    page.select_option("#kind", "failing")
    assert page.locator(ROWS).count() == 6


def test_the_heat_map_shows_each_failure_in_a_range_of_shades_and_leads_to_it(show):
    page = show(eventful())
    failing = page.locator("#heat :is([class*=fails], .other)")
    ids = failing.evaluate_all("cells => cells.map(cell => cell.dataset.case)")
    assert set(ids) == {case.id for case in eventful().failures}
    failing.last.click()
    assert page.inner_text("#case-id") == ids[-1]
    page.select_option("#rows", "by fixture")
    assert page.locator("#heat tbody th").all_inner_texts() == ["warpbreaks"]
    page = show(textbook())
    assert all(page.locator(f"#heat .fails-{shade}").count() for shade in range(5))


def test_one_picture_overlays_standardize_and_the_response_scales(show):
    def curves(selector):
        found = page.locator(selector).evaluate_all(
            "lines => lines.map(line => [...line.points].map(p => Math.round(p.y)).join())"
        )
        return len(found), len(set(found))

    page = show(textbook())
    for colour in ("standardized", "unstandardized"):  # glmnet's coincide, and the textbook's part
        assert curves(f"#paths .{colour} .glmnet") == (3, 1)
        assert curves(f"#paths .{colour} .joins") == (3, 3)
    page.uncheck("#overlay")
    case, term = textbook().failures[0], page.input_value("#term")
    limit = float(page.get_attribute("line.rule", "y1"))
    heights = page.eval_on_selector("#differences .joins", "l => [...l.points].map(p => p.y)")
    (path,) = (path for path in case.paths if path.term == term)
    assert [y < limit for y in heights] == [diff > 1e-6 for diff in path.diffs]


def test_both_sides_values_are_read_by_keyboard_on_a_phone(show):
    page, case = show(textbook(), width=360), textbook().failures[0]
    page.focus("#lambda")
    page.keyboard.press("Home")
    page.keyboard.press("ArrowDown")
    rows = page.locator("#values tbody tr").evaluate_all(
        "rows => rows.map(row => [...row.cells].map(cell => cell.textContent))"
    )
    assert rows[0][0] == "(Intercept)"
    for (term, ours, theirs, _), path in zip(rows, case.paths, strict=True):
        assert term == path.term
        assert [float(ours), float(theirs)] == pytest.approx([path.candidate[1], path.glmnet[1]])


def test_the_copied_command_runs_exactly_that_case(cli, open_page):
    cli("check", "-k", "warpbreaks and alpha:0", "--html", "all.html")
    page = open_page(Path("all.html").read_text(encoding="utf-8"))
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.fill("#search", name := "core/warpbreaks/alpha:0/standardize:true")  # others start so too
    page.click("#case .copyable button")
    page.wait_for_selector("text=Copied")
    cli(*shlex.split(page.evaluate("navigator.clipboard.readText()"))[1:], "--json", "one.json")
    assert [case.id for case in json_file.load(Path("one.json")).cases] == [name]


def test_a_large_run_draws_only_what_is_in_view(show, monkeypatch):
    monkeypatch.setattr(html, "PATH_POINTS", 1000)
    page = show(enlarged(eventful(), 2000))
    assert page.locator("*").count() < 3000 and "Left out" in page.inner_text("#heat-note")
    page.click("#next")
    assert page.inner_text("#showing").startswith("Cases 11–20 of 2,000")
    page.fill("#search", "1999/")
    assert page.locator(ROWS).count() == 1 and page.is_visible("#not-kept")


def test_it_fits_a_phone_in_the_dark(show):
    page = show(with_text(eventful(), "long" * 30), width=360, scheme="dark")
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(17, 20, 25)"


def test_no_string_of_a_report_becomes_markup(show):
    tags = "[...document.querySelectorAll(':not(wbr)')].map(node => node.tagName)"
    plain = show(with_text(eventful(), "x")).evaluate(tags)
    page = show(with_text(eventful(), HOSTILE[0]))
    assert page.evaluate(tags) == plain and page.evaluate("window.hit") is None
    page.fill("#search", "alpha:1")
    for part in ("#case-id", "#values", ".finding >> nth=0", f"{ROWS} >> nth=0"):
        assert HOSTILE[0][:50] in page.inner_text(part)


def test_extreme_numbers_are_drawn(show):
    cases = []
    for lambdas in [[0.0], [1.0], [1.0, 0.0], [-1.0, 1e308]]:
        for values in ([value] * len(lambdas) for value in (0.0, storable(float("inf")))):
            paths = [TermPath("x", values, [-v for v in values])]
            changes = {"lambdas": lambdas, "diffs": values, "paths": paths}
            name = f"case{len(cases)}"
            cases.append(replace(passing().cases[0], id=name, fixture=name, **changes))
    # A single point is plotted only where its case has others like it.
    twins = [replace(case, id=f"twin-{case.id}", paths=[]) for case in cases]
    page = show(replace(passing(), cases=cases + twins))
    for case in cases:
        page.fill("#search", case.id)
        assert page.locator("#differences .mark").count() == len(case.lambdas)


def test_a_run_with_no_case_has_a_page(show):
    assert "nothing was compared" in show(parity.check(k="no-such-case")).inner_text("h1")
