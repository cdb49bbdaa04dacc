"""The pull-request comment, read back with GitHub's own parser."""

import re
import shlex
from html.parser import HTMLParser
from pathlib import Path

import cmarkgfm
import pytest
from cmarkgfm.cmark import Options
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace
from report_examples import HOSTILE, enlarged, eventful, passing, since, with_text

import parity
import parity.data.suites
from parity.compare.baseline import Baseline
from parity.report import gfm
from parity.report.markdown import render
from parity.report.text import one_line, size

# What GitHub or GitLab would link or replace outside code, after parsing.
LIVE = re.compile(r"[@#!$%~&]\w|GH-\d|:\w+:|(?<!\S)[0-9a-f]{7,40}\b")


class Rendered(HTMLParser):
    def __init__(self, markdown):
        super().__init__()
        self.tags, self.text, self.outside_code, self._in_code = [], "", "", False
        options = Options.CMARK_OPT_UNSAFE | Options.CMARK_OPT_FOOTNOTES
        self.feed(cmarkgfm.github_flavored_markdown_to_html(markdown, options))

    def handle_starttag(self, tag, attributes):
        self._in_code = tag == "code"
        self.tags += [tag] * (tag != "code")

    def handle_endtag(self, tag):
        self._in_code = False

    def handle_data(self, data):
        self.text += data
        self.outside_code += " " if self._in_code else data


def in_view(markdown):
    return re.sub(r"(?s)<details>.*?</details>", "", markdown)


def test_a_pass_is_short_and_names_the_versions():
    text = render(passing())
    assert text.splitlines()[0] == "### ✅ PASS: 10 match"
    assert "glmnet 5.0 on R" in text and "❌" not in text and len(in_view(text).split("\n\n")) < 12


def test_a_failure_shows_whether_where_and_why_without_a_click():
    report = eventful()
    shown = Rendered(in_view(render(report))).text
    assert report.headline in shown.splitlines()[0]
    assert "4 new, 0 worse, 2 fixed, 2 unchanged, 2 no longer run" in shown
    assert "no fit" in shown and "no-such-case matches no case" in shown
    assert all(name in shown for name in report.baseline.lost)
    rows = re.findall(r"^\| \*\*([\d.]+)\*\* \| (❌|⚠️)?", render(report), re.MULTILINE)
    assert rows == [("0", "⚠️"), ("0.1", "❌"), ("0.9", ""), ("1", "❌")]


def test_a_failure_leads_with_its_sentence_and_its_fix():
    report = since({}, {1: 0.2})
    (finding,) = report.findings
    first, second, third = filter(None, Rendered(render(report)).text.splitlines()[:3])
    assert first.endswith(report.headline)
    assert finding.title in second and finding.fix in third
    assert finding.evidence not in Rendered(in_view(render(report))).text


def test_a_pass_shows_its_known_differences_above_any_number_of_warnings():
    known = [{"select": "alpha:1", "reason": "our lasso is stronger on purpose"}]
    report = since({1: 0.2}, {1: 0.2}, known=known)
    cases = [
        replace(case, notes=[f"stopped after {100 + i} passes, gap {i}.5e-07", "x" * (i + 1)])
        for i, case in enumerate(report.cases)
    ]
    text = render(replace(report, cases=cases))
    assert report and re.search(r"2 known.*at most 0\.\d+: our lasso is stronger", in_view(text))
    assert "parity check all" in in_view(text) and text.count("stopped after") == 1
    assert "10 cases: stopped after 100 passes, gap 0.5e-07 (and the same with other" in text


def test_rounded_numbers_are_not_shown_as_exact():
    x, y, *_ = parity.data.suites.fixture("warpbreaks")
    coefs = parity.fit(x, y, lambdas=[1]).coef(1).round(2)
    report = parity.explain((coefs[0], coefs[1:]), x=x, y=y, lambdas=1, detail=12)
    (case,) = report.cases
    assert report and [path.candidate[0] for path in case.paths] == coefs.tolist()
    assert 0 < case.diffs[0] < 2 * case.rounding
    assert f"at most {size(case.rounding)}" in in_view(render(report))


def test_an_accepted_finding_is_folded_behind_a_smaller_new_one():
    old = dict.fromkeys([0, 0.1, 0.5], ValueError("old trouble"))
    text = render(since(old, old | {1: ValueError("new trouble")}))
    assert "new trouble" in in_view(text) and "old trouble" not in in_view(text)
    assert "old trouble" in text


def test_many_response_scales_share_three_columns():
    cases = [
        replace(case, settings=case.settings | {"response_scale": 10.0 ** (i // 2 - 2)})
        for i, case in enumerate(passing().cases)
    ]
    heads = re.findall(r"<br>(y[^|]*) \|", render(replace(passing(), cases=cases)))
    assert heads == ["y smaller", "y×1", "y larger"] * 2


def test_the_command_of_a_finding_shows_it_again(cli):
    done = cli("check", "-k", "warpbreaks", "--tolerance", 1e-15, "--markdown", "report.md")
    command = shlex.split(re.search("```sh\n(.*)", Path("report.md").read_text("utf-8"))[1])
    again = cli(*command[1:])
    assert done.exit_code == again.exit_code == 1 and "1 of 1 case" in again.stdout


@pytest.mark.parametrize("text", HOSTILE)
def test_no_string_of_a_report_becomes_markup(text):
    plain, hostile = (Rendered(render(with_text(eventful(), t))) for t in ("x", text))
    assert hostile.tags == plain.tags
    assert not LIVE.search(hostile.outside_code)
    assert one_line(text) in hostile.text


PIECES = [
    *"`\\|*_~<>[]()!&#@:;$-+=/.,' \n",
    "a",
    "1",
    "é",
    "www",
    "http://",
    "amp",
    "GH",
    "abcdef0",
]


@given(st.lists(st.sampled_from(PIECES), min_size=1, max_size=25).map("".join))
def test_any_text_reads_back_as_it_was(text):
    for escape in (gfm.prose, gfm.code):
        page = Rendered(f"- **Said:** {escape(text)} end")
        assert page.tags == ["ul", "li", "strong"] and not LIVE.search(page.outside_code)
        assert page.text.split() == f"Said: {one_line(text)} end".split()


def test_code_cannot_leave_its_block():
    assert Rendered(gfm.fenced("r", "a\n```\n  ````\n# @someone\n<img>")).tags == ["pre"]


def test_ordinary_sentences_are_not_set_as_code():
    text = "only when alpha < 1: glmnet's L2 term is off by 1.2e-06, or 3% (see a_b), as is sd(y)."
    assert gfm.prose(text) == text.replace("a_b", "`a_b`").replace("sd(y)", "`sd(y)`")


@pytest.mark.parametrize("text", ["", "𝛽` " * 300, "x" * 1400])
def test_any_run_fits_in_a_comment_and_says_what_is_left_out(text):
    report = enlarged(with_text(eventful(), text), 300, text)
    names = [case.id for case in report.cases]
    report = replace(report, known=report.known * 300, baseline=Baseline(names, names))
    comment = render(report)
    assert len(comment.encode()) < 60_000
    listed = comment.partition("worst first</summary>")[2].partition("</details>")[0]
    left = int(re.search(r"Left out: (\d+) more cases", listed)[1])
    assert listed.count("\n- ") + left == len(report.failures)
    assert "Left out: 228 alphas" in comment
