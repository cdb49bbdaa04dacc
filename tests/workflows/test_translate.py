import io
import json
import re
import subprocess

import numpy as np
import pandas as pd
import pytest
import xlsxwriter

import parity
from parity.candidates.answer import Answer
from parity.compare.distance import differences
from parity.compare.solution import from_candidate, from_glmnet
from parity.data.dataset import read_dataset
from parity.files import FIXTURES
from parity.workflows.check import TABLE_OPTIONS as TABLE_READING

PACKAGES = ("sklearn", "statsmodels", "glum", "skglm", "adelie")
MTCARS = FIXTURES / "data" / "mtcars.csv"
TABLE_OPTIONS = ("response", "family", "weights", "offset", "strata", "factor")

# Runs each script that it is sent in a fresh namespace, in an interpreter that has no parity.
RUNNER = """
import contextlib, importlib.util, io, json, sys, traceback
assert importlib.util.find_spec("parity") is None
for line in sys.stdin:
    found, printed = {}, io.StringIO()
    try:
        with contextlib.redirect_stdout(printed):
            exec(json.loads(line), found)
        reply = {name: found[name].tolist() for name in ("lambdas", "intercepts", "coefs")}
    except Exception:
        reply = {"error": traceback.format_exc()}
    print(json.dumps({**reply, "printed": printed.getvalue()}), flush=True)
"""


@pytest.fixture(scope="module")
def execute(package_python):
    runners = {}

    def run(package, code):
        # Compiling takes skglm seconds for each family, and only AndersonCD cannot do without.
        key = python, plain = package_python(package), package == "skglm" and "Anderson" not in code
        if key not in runners:
            env = {"NUMBA_DISABLE_JIT": str(int(plain)), "OMP_NUM_THREADS": "1"}
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
            runners[key] = subprocess.Popen([python, "-I", "-c", RUNNER], env=env, **pipes)
        print(json.dumps(code), file=runners[key].stdin, flush=True)
        reply = json.loads(runners[key].stdout.readline())
        assert "error" not in reply, reply["error"] + code
        printed = reply.pop("printed")
        return Answer({name: np.array(value) for name, value in reply.items()}), printed

    yield run
    for runner in runners.values():
        runner.communicate()


def gap(live, problem, answer):
    theirs = from_glmnet(problem, live().answer(problem))
    assert np.allclose(answer.lambdas, theirs.lambdas, rtol=1e-9)
    return differences(problem, from_candidate(problem, answer, len(theirs)), theirs).max()


def table():
    rng = np.random.default_rng(3)
    n = 48
    a, b = rng.normal(2, 1.5, n), rng.normal(size=n)
    group = rng.choice(["lo", "mid", "top"], n)
    eta = 0.4 * (a - 2) - 0.6 * b + 0.5 * (group == "top")
    labels = np.where(rng.logistic(size=n) < eta, "yes", "no")
    predictors = {"a": a, "group": group, "b": b, "flat": 7.0}
    others = {
        "y": 10 + 4 * eta + rng.normal(size=n),
        "y2": 30 * b + 9 * rng.normal(size=n),
        "label": labels,
        "won": rng.binomial(6, 1 / (1 + np.exp(-eta))),
        "lost": rng.integers(1, 5, n),
        "count": rng.poisson(3 * np.exp(eta)),
        "amount": rng.gamma(4, np.exp(eta) / 4),
        "kind": np.array(["p", "q", "r"])[np.digitize(eta + rng.normal(size=n), [-0.5, 0.7])],
        "start": rng.integers(0, 3, n),
        "time": 3 + np.ceil(4 * rng.exponential(np.exp(-eta))),
        "status": rng.binomial(1, 0.8, n),
        "w": rng.uniform(0.5, 2, n),
        "known": rng.normal(0, 0.3, n),
        "site": rng.choice(["east", "west"], n),
    }
    return pd.DataFrame(predictors), pd.DataFrame(others)


def fit(packages, response, family="gaussian", **options):
    given = {"response": response, "family": family, "alpha": 0.5, **options}
    name = "-".join([family, *options])
    return [pytest.param(package, given, id=f"{package}-{name}") for package in packages.split()]


ALL, GLMS = " ".join(PACKAGES), "statsmodels glum adelie"
FITS = [
    *fit(ALL, "y"),
    *fit(ALL, "y", "gaussian()", standardize=False, weights="w", offset="known"),
    *fit(ALL, "y", alpha=0, intercept=False, exclude=["b"]),
    *fit(ALL, "y", alpha=1, penalty_factor={"a": 3, "b": np.inf}),
    *fit("sklearn skglm", "y", alpha=0, penalty_factor={"a": 3, "flat": 5}),
    *fit(GLMS, "y", "gaussian()", penalty_factor={"a": 0, "flat": 5}),
    *fit("sklearn skglm glum adelie", "y", lower_limits=0),
    *fit("glum adelie", "y", lower_limits=-1, upper_limits=0.5),
    *fit(ALL, "label", "binomial"),
    *fit("sklearn glum adelie", ["lost", "won"], "binomial", weights="w"),
    *fit("sklearn glum", ["won", "lost"], "binomial()", alpha=0),
    *fit("statsmodels adelie", "label", "binomial(link=probit)"),
    *fit("statsmodels glum", "label", "binomial(link=cloglog)"),
    *fit("skglm", "count", "poisson"),
    *fit("statsmodels", "count", "poisson", weights="start"),
    *fit(f"sklearn {GLMS}", "count", "poisson", alpha=0, offset="known"),
    *fit("sklearn statsmodels glum skglm", "amount", "Gamma(link=log)", alpha=0),
    *fit("statsmodels glum", "count", "negative.binomial(theta=3)"),
    *fit("sklearn", "kind", "multinomial"),
    *fit("adelie", "kind", "multinomial", type_multinomial="grouped"),
    *fit("sklearn skglm adelie", ["y", "y2"], "mgaussian", alpha=1),
    *fit("sklearn adelie", ["y", "y2"], "mgaussian", standardize_response=True),
    *fit("sklearn", ["y", "y2"], "mgaussian", weights="w", intercept=False),
    *fit("statsmodels skglm adelie", ["time", "status"], "cox"),
    *fit("skglm adelie", ["time", "status"], "cox", cox_ties="efron"),
    *fit("statsmodels adelie", ["start", "time", "status"], "cox", strata="site"),
]


@pytest.mark.parametrize(("package", "options"), FITS)
def test_the_printed_code_reproduces_glmnet(package, options, execute, live, tmp_path):
    predictors, others = table()
    options = {"lambdas": [0.2, 0.05], **options}
    roles = {name: options.pop(name) for name in TABLE_OPTIONS if name in options}
    used = [c for c in others if c in np.hstack(list(roles.values()))]
    predictors.join(others[used]).to_csv(file := tmp_path / "table.csv", index=False)
    answer, _ = execute(package, parity.translate(file, package, **roles, **options))
    assert gap(live, read_dataset(file, **roles).problem(**options), answer) < 1e-6


def test_a_wrong_mapping_would_be_noticed(execute, live):
    code = parity.translate(MTCARS, "sklearn", "mpg", alpha=0.5, lambdas=[0.5])
    answer, _ = execute("sklearn", code.replace("lambdas / y_scale", "lambdas"))
    assert gap(live, read_dataset(MTCARS, "mpg").problem(alpha=0.5, lambdas=[0.5]), answer) > 1e-3


def test_the_command_prints_a_script_that_prints_what_fit_does(cli, package_python, tmp_path):
    data = ["--data", MTCARS, "--response", "mpg", "--factor", "cyl", "--alpha", "0.5"]
    code = cli("translate", *data, "--to", "scikit-learn").stdout
    assert "def elastic_net" in code and "Logistic" not in code and "class_shares" not in code
    (tmp_path / "script.py").write_text(code)
    printed = subprocess.check_output([package_python("sklearn"), "-I", "script.py"], text=True)
    ours, theirs = (pd.read_csv(io.StringIO(text)) for text in (printed, cli("fit", *data).stdout))
    assert len(ours) > 500  # glmnet's own sequence
    pd.testing.assert_frame_equal(ours, theirs, atol=1e-7)


FORMULA = "log(y + 9) ~ poly(a, 2) * group + I(b^2 > 1 & a < 3) + I((a - b) / 2):site + scale(w)"


def test_the_printed_code_applies_a_formula(execute, live, tmp_path):
    pd.concat(table(), axis=1).to_csv(file := tmp_path / "table.csv", index=False)
    data = {"formula": FORMULA, "ordered": "group"}
    answer, _ = execute("sklearn", parity.translate(file, "sklearn", lambdas=[0.01], **data))
    assert gap(live, read_dataset(file, None, **data).problem(lambdas=[0.01]), answer) < 1e-6


@pytest.mark.parametrize(
    "options",
    [
        {"response": "y"},
        {"response": "y", "alpha": 0, "weights": "w", "levels": {"group": ["top", "lo", "mid"]}},
        {"response": "y", "intercept": False, "drop": "flat", "lower_limits": 0},
        {"response": ["y", "y2"], "family": "mgaussian", "standardize": False},
        {"response": "label", "family": "binomial", "weights": "w"},
        {"response": "kind", "family": "multinomial", "alpha": 0, "one_hot": True},
        {"response": "count", "family": "poisson", "alpha": 0},
        {"formula": "log(y + 9) ~ poly(a, 2) * group", "ordered": "group"},
    ],
    ids=lambda options: "-".join(map(str, options.values()))[:40],
)
def test_the_printed_pipeline_predicts_new_rows_as_glmnet_does(options, glmnet, capsys):
    predictors, others = table()
    options = {"alpha": 0.5, "lambdas": [0.05], **options}
    named = str([options.get(role) for role in ("response", "weights", "formula")])
    frame = predictors.join(others[[c for c in others if re.search(rf"\b{c}\b", named)]])
    found = {"table": frame}
    exec(parity.translate(frame, "sklearn", pipeline=True, **options), found)
    reading = {name: options.pop(name) for name in TABLE_READING if name in options}
    dataset, new = read_dataset(frame, **reading), predictors[:9].assign(a=np.arange(9.0))
    fit = glmnet(dataset.x, dataset.y, **dataset.options, **options)
    link = dataset.coding.apply(new) @ fit.coefs[0] + fit.intercepts[0]
    model, rows = found["model"], new[found["inputs"]]
    ours = getattr(model, "decision_function", model.predict)(rows)
    assert np.allclose(
        np.log(ours) if reading.get("family") == "poisson" else ours, link, atol=1e-6
    )
    assert capsys.readouterr().out


def test_a_lambda_that_r_would_not_reach_is_pointed_out(cli, rscript):
    data = ["--data", MTCARS, "--response", "mpg", "--alpha", 0, "--to", "sklearn"]
    done = cli("translate", *data, "--lambda", 0.01)
    code = """
        d <- read.csv(commandArgs(TRUE)[1])
        cat(coef(glmnet::glmnet(as.matrix(d[-1]), d$mpg, alpha = 0), s = 0.01)["disp", 1])
    """
    stated = re.search(r"no further than 0.5147.* disp at (\S+), and .* has 0.012", done.stderr)
    assert float(stated[1]) == pytest.approx(float(rscript(code, MTCARS)), abs=2e-4)
    assert "# R's coef(fit, s = 0.01)" in done.stdout
    assert "coef(" not in cli("translate", *data, "--lambda", 2).stderr


def test_names_and_paths_stay_text(execute, tmp_path):
    names = ['it\'s "a"\\', '"); raise SystemExit("', "two\nlines é", "=1+1", "given.alpha ##[x]"]
    frame = pd.read_csv(MTCARS)[["mpg", "wt", "hp", "qsec", "am"]].set_axis(names, axis=1)
    frame[names[4]] = frame[names[4]].map({0: "None", 1: "{x}'\""})
    frame.to_csv(file := tmp_path / "my \"data'\n.csv", index=False)
    code = parity.translate(file, "sklearn", names[0], lambdas=[0.1])
    answer, printed = execute("sklearn", code)
    expected = parity.fit(frame[names[1:]], frame[names[0]], lambdas=[0.1])
    assert np.allclose(answer.coefs, expected.coefs)
    assert list(pd.read_csv(io.StringIO(printed))["term"])[1:4] == [*names[1:3], "'=1+1"]
    assert "##[" not in code


CLEAN = "y,x,g,ok\n1.5,0.25,a,TRUE\n2.5,1.75,b,FALSE\n4,2.5,a,FALSE\n3.5,4.125,b,TRUE\n7,5,b,TRUE\n"
LINES = CLEAN.splitlines()


def read_by_the_code(data):
    """x and y as the printed code reads them, which needs none of the packages."""
    code = parity.translate(data, "glum", "y", lambdas=[0.1])
    found = {"table": data}
    exec(code.partition("# glmnet's settings")[0], found)
    return np.column_stack([found["y"], found["x"]]).tolist()


ROWS = [[1.5, 0.25, 0, 1], [2.5, 1.75, 1, 0], [4, 2.5, 0, 0], [3.5, 4.125, 1, 1], [7, 5, 1, 1]]


@pytest.mark.filterwarnings("ignore::pandas.errors.ParserWarning")
@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ";").replace(".", ","),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        f"Trial 7\n\n{CLEAN},,,\n\n",
        CLEAN.replace(",", " , "),
        CLEAN.replace(",b,", ",e\u0301,", 1).replace(",b,", ",é,"),
        CLEAN.replace("TRUE", "T").replace("FALSE", "F"),
        "\n".join([LINES[0], *(line + "," for line in LINES[1:])]),
        "\n".join(f'"{i or ""}",{line}' for i, line in enumerate(LINES)),
        "\n".join([LINES[0], *(f"r{i},{line}" for i, line in enumerate(LINES[1:]))]),
    ],
)
def test_the_code_reads_a_file_as_parity_does(text, tmp_path):
    (file := tmp_path / "table.txt").write_bytes(text.encode())
    assert read_by_the_code(file) == ROWS


def test_parquet_and_dataframes(tmp_path):
    frame = pd.read_csv(io.StringIO(CLEAN))
    frame.to_parquet(file := tmp_path / "table.parquet")
    assert read_by_the_code(file) == read_by_the_code(frame) == ROWS


def test_a_workbook_with_margins_and_a_title(tmp_path):
    frame = pd.read_csv(io.StringIO(CLEAN))
    with xlsxwriter.Workbook(file := tmp_path / "table.xlsx") as book:
        book.add_worksheet("empty")
        sheet = book.add_worksheet("trial")
        for i, row in enumerate([["Trial 7"], [], list(frame), *frame.to_numpy().tolist()], 2):
            sheet.write_row(i, 1, row)
    assert read_by_the_code(file) == ROWS


def test_a_file_that_pandas_would_misread_is_refused(tmp_path):
    (file := tmp_path / "table.zip").write_text(CLEAN)
    with pytest.raises(parity.InputError, match="save it as a plain CSV"):
        read_by_the_code(file)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--to", "glmstar"], "choose from sklearn, statsmodels, glum, skglm, adelie"),
        (["--to", "sklearn", "--family", "poisson"], "poisson regression has no L1 penalty"),
        (["--to", "glum", "--alpha", "0", "--alpha", "1"], "give --alpha once"),
    ],
)
def test_what_cannot_be_translated_is_bad_usage(cli, arguments, message):
    done = cli("translate", "--data", MTCARS, "--response", "carb", *arguments)
    assert (done.exit_code, done.stdout) == (2, "")
    assert message in done.stderr
