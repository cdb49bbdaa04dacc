"""The bundled fixtures and suites, and users' suite files."""

import hashlib
import shutil
from itertools import combinations
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import parity
from parity.compare.selector import select
from parity.data.naming import case_id, settings_of
from parity.data.suite_format import Fixture, Grid, Suite
from parity.data.suites import bundled_fixtures, bundled_suites, load_suites
from parity.errors import InputError
from parity.files import FIXTURES, R_SCRIPTS

GRID = 'format = 1\n[[grid]]\nfixture = "mixed"\n'


@pytest.fixture
def load(tmp_path):
    def cases(text):
        (tmp_path / "mine.toml").write_text(text, encoding="utf-8")
        return load_suites([tmp_path / "mine.toml"])

    return cases


def test_every_table_is_a_fixture_with_a_source_and_licence():
    fixtures = [source.fixture for source in bundled_fixtures().values()]
    assert {f.file for f in fixtures} == {p.name for p in (FIXTURES / "data").glob("*.csv")}
    assert all(f.about and f.source and f.licence for f in fixtures)


def test_the_export_script_writes_the_committed_tables(rscript, tmp_path):
    # The managed R lacks modeldata, and the package with the candy data.
    lines = (R_SCRIPTS / "export_fixtures.R").read_text().splitlines()
    apart = [line for line in lines if "candy" in line or "modeldata::" in line]
    rscript("\n".join(line for line in lines if line not in apart), tmp_path)
    tables = (FIXTURES / "data").glob("*.csv")
    committed = {p.name: p.read_text() for p in tables if f'("{p.stem}"' not in "".join(apart)}
    assert {p.name: p.read_text() for p in tmp_path.iterdir()} == committed


def test_all_has_every_bundled_case_once():
    apart = [case.id for name in bundled_suites() if name != "all" for case in load_suites([name])]
    assert sorted(case.id for case in load_suites(["all", "core"])) == sorted(apart)


def test_core_ids_are_stable():
    """Users keep these ids in baselines and lists of known differences."""
    ids = [case.id for case in load_suites(["core"])]
    assert len(ids) >= 400
    assert "core/candy/alpha:0.5/standardize:true/scale:1000" in ids
    assert hashlib.sha256(" ".join(sorted(ids)).encode()).hexdigest()[:12] == "86ed7141806f"


def test_options_has_every_pair_of_options():
    options = ["family", "alpha", "standardize", "intercept", "weights", "offset"]
    options += ["penalty_factor", "lower_limits", "upper_limits", "exclude"]
    changed = [set(case.load()[0].options.changed()) for case in load_suites(["options"])]
    for pair in combinations(options, 2):
        assert {tuple(name in names for name in pair) for names in changed} == {
            (a, b) for a in (True, False) for b in (True, False)
        }, pair


@pytest.mark.parametrize("name", ["candy", "scales", "wide"])
def test_the_default_grid_starts_where_all_is_zero_and_ends_near_no_penalty(load, name):
    for case in load(GRID.replace("mixed", name) + "standardize = [true, false]"):
        problem, _ = case.load()
        path = parity.fit(problem.x, problem.y, **problem.options.changed())
        free = parity.fit(problem.x, problem.y, lambdas=1e-6).dev_ratio[0]
        assert path.df[0] == 0 < path.df[1]
        assert path.dev_ratio[-1] > 0.99 * free


def test_scale_and_shift_move_the_response_and_lambdas(load):
    cases = load(GRID + "scale = 10\nshift = 2\nlambdas = [1, 0.5]\nscale_lambda = [true, false]")
    plain, along, alone = (case.load()[0] for case in [*load(GRID), *cases])
    assert_allclose(along.y, 10 * (plain.y + 2))
    assert_array_equal(along.options.lambdas, [10, 5])
    assert_array_equal(alone.options.lambdas, [1, 0.5])


def test_a_fixture_is_found_beside_its_suite(load, tmp_path):
    (tmp_path / "t.csv").write_text("g;w;y\n1;1;2,5\n2;2;3\n3;1;7\n1;4;1\n")
    fixture = '[fixtures.mixed]\nfile = "t.csv"\nresponse = "y"\nlevels = { g = [2, 1, 3] }'
    problem, _ = load(f'{GRID}weights = "w"\n{fixture}')[0].load()
    assert problem.names == ("g1", "g3")
    assert problem.options.weights.tolist() == [1, 2, 1, 4]


def test_an_id_depends_on_the_settings_alone(load):
    one = load(GRID + "intercept = false\nalpha = 1")
    among = load(GRID + "alpha = [0, 1.0]\nscale = 1\nintercept = [true, false]")
    assert one[0].id == among[3].id == "mine/mixed/alpha:1/standardize:true/intercept:false"


@given(st.lists(st.lists(st.floats(0, 1e9), min_size=1).map(tuple), min_size=2, unique=True))
def test_different_settings_have_different_ids_that_select_them(grids):
    ids = [case_id("s", "f", settings_of({"lambdas": grid})) for grid in grids]
    assert len(set(ids)) == len(ids)
    assert select(ids[0].rpartition("/")[2], ids) == ids[:1]


def test_suites_may_include_each_other(load):
    assert len(load(GRID.replace("\n", '\ninclude = ["mine.toml"]\n', 1))) == 1


HUNDRED = list(range(3, 103))
REFUSED = [
    (GRID + "alfa = 1", "unknown field `alfa`"),
    (GRID + "[grid.pairwise]\nweight = 'uneven'", "unknown field `weight`"),
    ("tolerance = 1\n" + GRID, "unknown field `tolerance`"),
    (GRID.replace("1", "2") + "novel = 1", "format 2, from a newer release"),
    (GRID.replace("format = 1", ""), "must begin with the line: format = 1"),
    ("format = 1", "has no \\[\\[grid"),
    (GRID + "alpha = [0, 0.", "is not TOML"),
    (GRID + "alpha = 2", "alpha"),
    (GRID + "alpha = []", "length >= 1"),
    (GRID + "alpha = [1, 1.0]", "2 cases have the id"),
    (GRID.replace("mixed", "nixed"), "grid 1: no fixture 'nixed'"),
    ("include = ['cor']\n" + GRID, "no suite 'cor'"),
    ("include = ['absent.toml']\n" + GRID, "cannot read .*absent.toml"),
    (GRID + "nlambda = 5", 'nlambda needs lambdas = "path"'),
    (GRID + "type_measure = 'mae'", "type_measure needs folds"),
    (GRID + "lambdas = [1]\nlambda_fractions = [1]", "not both"),
    (GRID + "alpha = 1\n[grid.pairwise]\nalpha = 0", "both in the grid and in its pairwise"),
    (GRID + "weights = 'absent'", "mine/mixed/.*no column 'absent'"),
    (GRID + "folds = 49", "folds is 49, but the table has 48 rows"),
    (GRID.replace("mixed", "iris") + "scale = 2", "need a response of numbers"),
    (
        GRID + "".join(f"{k} = {HUNDRED}\n" for k in ("scale", "shift", "dfmax", "pmax", "folds")),
        "10,000,000,000 cases, past the limit of 100,000",
    ),
    (GRID + "#" * 10**6, "past the limit of 1,000,000 bytes"),
]


@pytest.mark.parametrize(("text", "message"), REFUSED, ids=[m for _, m in REFUSED])
def test_a_faulty_suite_is_refused_with_the_cause(load, text, message):
    with pytest.raises(InputError, match=message):
        load(text)[0].load()


def test_a_suite_cut_anywhere_is_refused_or_still_a_suite(load):
    text = GRID + 'alpha = [0, 0.5]\n[grid.pairwise]\nweights = "uneven"\nexclude = ["x4"]\n'
    counts = set()
    for end in range(len(text) + 1):
        try:
            counts.add(len(load(text[:end])))
        except InputError:
            counts.add("refused")
    assert counts == {"refused", 1, 2, 4, 8}  # only a cut between keys goes unnoticed


def test_the_manual_has_a_working_example_and_every_key(load, tmp_path):
    page = (Path(__file__).parents[2] / "docs" / "suites.md").read_text(encoding="utf-8")
    shutil.copy(FIXTURES / "data" / "mtcars.csv", tmp_path / "cars.csv")
    cases = load(page.split("```toml")[1].split("```")[0])
    assert f"These are {len(cases)} cases" in page
    assert all(case.load() for case in cases)
    assert cases[-1].id in page
    keys = [key for form in (Suite, Fixture, Grid) for key in form.__struct_fields__]
    names = [*keys, *bundled_suites(), *bundled_fixtures()]
    assert [name for name in names if f"`{name}`" not in page] == []
