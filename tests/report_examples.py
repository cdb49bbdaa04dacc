"""Real reports for the renderers' tests, and the same with other content."""

import functools
import itertools

import msgspec
from msgspec.structs import replace

import parity
from parity.report.model import Report

SOME = "warpbreaks and scale:1000 and not scale_lambda"
HOSTILE = [
    "<img src=x onerror=alert(1)></script></details><script>window.hit=1</script><!-- &lt;",
    "[link](http://example.invalid) ![i](x) <http://example.invalid> www.example.invalid www. [^1]",
    "@someone @org/team a@example.invalid #12 GH-12 org/repo#12 !12 deadbeef1 :smile: $x$",
    "a | b \\| c\n\n| x |\n|-|\n# title\n```\n~~~\n**bold** _it_ ~~gone~~ ` `` \\",
    "`" * 90 + " @someone",
    "\n::error::no\r::warning::no ##[error]no \x1b[2J\x00\x0b\ufffe\u202e ]]> [[ATTACHMENT|/x]]",
]
_FIXED = {"verdict", "change", "source", "loose", "precision"}  # words from a fixed list


def solver(faults):
    """A candidate whose lambdas are off by faults[alpha], or which raises that."""

    def fit(x, y, *, alpha, lambdas, standardize):
        if isinstance(fault := faults.get(alpha, 0), Exception):
            raise fault
        path = parity.fit(x, y, alpha=alpha, lambdas=lambdas * (1 + fault), standardize=standardize)
        return path.intercepts, path.coefs

    return fit


@functools.cache
def passing():
    return parity.check(impl=solver({}), k=SOME, detail=12)


def since(before, now, **options):
    """The report of faults `now`, held against that of faults `before`."""
    earlier, later = (parity.check(impl=solver(f), k=SOME, **options) for f in (before, now))
    return later.since(earlier, [case.id for case in later.cases])


@functools.cache
def eventful():
    """New, accepted, fixed and lost cases, an error, and a stale known difference."""
    now = {0: 0.01, 0.1: ValueError("no fit"), 0.5: NotImplementedError("not yet"), 1: 0.2}
    return since({0: 0.01, 0.9: 0.1}, now, known=[{"select": "no-such-case", "reason": "old"}])


def with_text(report, text):
    """`report` with `text` in each of its strings, the empty ones too."""

    def swap(value, key=None):
        if isinstance(value, dict):
            return {name: swap(item, name) for name, item in value.items()}
        if isinstance(value, (list, tuple)):
            return [swap(item, key) for item in value] or [text] * (key in ("notes", "causes"))
        return f"{text}{value}" if isinstance(value, str) and key not in _FIXED else value

    swapped = swap(msgspec.to_builtins(report))
    swapped["oracle"]["source"] = text
    return msgspec.convert(swapped, Report)


def enlarged(report, size, text=""):
    """`size` cases, each with its own id, alpha, message and note."""
    cases = [
        replace(
            case,
            id=f"{i}/{text}{case.id}",
            settings=case.settings | {"alpha": i / size},
            message=f"{i} {text}",
            notes=[f"{i} {text}"],
        )
        for i, case in zip(range(size), itertools.cycle(report.cases))
    ]
    run = replace(report.run, size=size)
    return Report.assemble(run, report.oracle, cases, report.known, report.baseline)
