import pytest
from hypothesis import given
from hypothesis import strategies as st

from parity.compare.selector import select
from parity.errors import InputError

IDS = [
    "core/candy/alpha:0",
    "core/candy/alpha:0/shift:9",
    "core/candy/alpha:0.5",
    "core/wide/alpha:1",
]


@pytest.mark.parametrize(
    "expression, picked",
    [
        ("CANDY", [0, 1, 2]),
        ("alpha:0", [0, 1]),
        ("shift:", [1]),
        ("core/candy/alpha:0", [0]),
        ("wide or candy and alpha:0.5", [2, 3]),
        ("not (wide or shift)", [0, 2]),
        (".*", []),
    ],
)
def test_what_a_selector_picks(expression, picked):
    assert select(expression, IDS) == [IDS[i] for i in picked]


@pytest.mark.parametrize("expression", ["", "a b", "(a", "a)", "a and", "not", "(" * 5000])
def test_a_bad_selector_is_refused(expression):
    with pytest.raises(InputError):
        select(expression, IDS)


@given(st.lists(st.sampled_from(["(", ")", "and", "or", "not", "candy"]) | st.text(), max_size=9))
def test_a_selector_and_its_negation_split_the_cases(words):
    expression = " ".join(words)
    try:
        picked = select(expression, IDS)
    except InputError:
        return
    assert sorted(picked + select(f"not ({expression})", IDS)) == sorted(IDS)
