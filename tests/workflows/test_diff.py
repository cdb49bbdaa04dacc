"""parity diff, on models that R and scikit-learn really fitted."""

import hashlib
import json
import pickle
import re
from contextlib import ExitStack
from pathlib import Path
from xml.etree import ElementTree

import cmarkgfm
import numpy as np
import pandas as pd
import pytest
from filelock import FileLock
from numpy.testing import assert_allclose
from scipy.special import softmax
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.linear_model import ElasticNet, Lasso, LogisticRegression, PoissonRegressor, Ridge
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

import parity
from parity.data import polynomials
from parity.data.tables import read_table
from parity.errors import InputError
from parity.estimators import GlmnetClassifier, GlmnetRegressor
from parity.files import FIXTURES
from parity.oracle import environments
from parity.saved.loading import Opening, open_models

DATA = FIXTURES / "data"
CARS = pd.read_csv(DATA / "mtcars.csv")
X, MPG = CARS.drop(columns="mpg"), CARS.mpg
TIGHT = {"tol": 1e-13, "max_iter": 10**6}


@pytest.fixture(scope="module")
def saved(rscript, tmp_path_factory, worker_id):
    """The folder of R's models, which are made once for all of pytest's processes."""
    base = tmp_path_factory.getbasetemp()
    folder = (base if worker_id == "master" else base.parent) / "saved-models"
    with FileLock(f"{folder}.lock"):
        if not (folder / "lm.rds").exists():
            folder.mkdir(exist_ok=True)
            for package in ("tidymodels", "caret"):
                environments.add("5.0", package)
            script = Path(__file__).parents[1] / "saved_models.R"
            rscript(script.read_text(), DATA, folder, timeout=600)
    return folder


def causes(found):
    return [(difference.cause, *difference.columns) for difference in found.differences]


def lasso(strength=0.5, before=(), x=X, **options):
    return make_pipeline(*before, StandardScaler(), Lasso(strength, **TIGHT | options)).fit(x, MPG)


def on_cars(a, b, **options):
    return parity.diff(a, b, options.pop("data", CARS), response="mpg", **options)


# Models from R


@pytest.mark.parametrize(
    ("name", "table", "python"),
    [
        ("clamped", "mtcars", GlmnetRegressor(0, 0.01)),
        ("caret", "quine", GlmnetRegressor(0.3, 0.05)),
        ("iris", "iris", GlmnetClassifier(0.5, 0.1)),
    ],
)
def test_each_kind_of_model_is_read_as_r_predicts_with_it(saved, name, table, python, monkeypatch):
    frame = read_table(DATA / f"{table}.csv")
    with ExitStack() as workers:
        (model,) = open_models([saved / f"{name}.rds"], Opening(), workers)
        link = model.evaluate(frame, model.family).link
        expected = np.loadtxt(saved / f"{name}.txt").reshape(-1, len(frame)).T
        assert_allclose(softmax(link, axis=1) if name == "iris" else link, expected, rtol=1e-12)

        x = frame.copy()
        y = x.pop({"iris": "Species", "quine": "Days", "mtcars": "mpg"}[table])
        python.fit(x, np.log1p(y) if name == "caret" else y)
        # R is not started again.
        monkeypatch.setattr(
            "parity.workflows.diff.open_models",
            lambda sources, *rest: [model, *open_models(sources[1:], *rest)],
        )
        found = parity.diff(saved / f"{name}.rds", python, frame)
    if name == "clamped":
        assert causes(found) == [("lambda",)]
        assert "asked for lambda 0.01, but its path ends at 0.514698" in found.differences[0].text
    else:
        assert found.outcome == "agree"
        assert (
            0 < found.models[0].from_optimum.coefs < 0.02
            and found.models[1].from_optimum.coefs < 1e-8
        )


def ames_pipeline(x, y, reversed_levels=None):
    text = list(x.select_dtypes("str"))
    levels = [
        sorted(x[c].fillna("None").unique(), key=str.lower, reverse=c == reversed_levels)
        for c in text
    ]
    # pandas reads the level "None" as missing, and scikit-learn then wants it last.
    levels = [[*(v for v in each if v != "None"), *[np.nan] * ("None" in each)] for each in levels]
    dummies = OneHotEncoder(
        categories=levels, drop="first", handle_unknown="ignore", sparse_output=False
    )
    coded = make_column_transformer((dummies, text), remainder="passthrough")
    return make_pipeline(coded, StandardScaler(), Lasso(0.002, precompute=True, **TIGHT)).fit(x, y)


def test_a_workflow_on_ames_and_its_pipeline_make_a_report_for_an_audit(saved, cli):
    lines = (DATA / "ames.csv").read_text().splitlines()
    Path("train.csv").write_text("\n".join(lines[:2501]))
    x = pd.read_csv("train.csv")
    y = x.pop("log10_price")
    pipeline = ames_pipeline(x, y)
    Path("b.pkl").write_bytes(pickle.dumps(pipeline))
    files = [word for kind in ("json", "html", "markdown", "junit") for word in (f"--{kind}", kind)]
    done = cli("diff", saved / "ames.rds", "b.pkl", "--data", "train.csv", *files)
    assert done.exit_code == 0, done.output
    report = json.loads(Path("json").read_text())
    inputs = [Path("train.csv"), saved / "ames.rds", Path("b.pkl")]
    digests = [hashlib.sha256(file.read_bytes()).hexdigest() for file in inputs]
    assert digests == [part["sha256"] for part in (report["data"], *report["models"])]
    apart = np.abs(np.loadtxt(saved / "ames.txt") - pipeline.predict(x))
    (rows,) = report["predictions"]
    assert rows["largest"] == pytest.approx(apart.max())
    assert rows["worst"][0]["row"] == apart.argmax() + 1
    assert len(report["coefficients"]) > 250
    for kind in ("html", "markdown"):
        text = Path(kind).read_text().replace("&#95;", "_")
        shown = (
            *digests,
            "workflows 1.",
            "scikit-learn 1.",
            *(c["term"] for c in report["coefficients"]),
        )
        assert [part for part in shown if part not in text] == []
    assert ElementTree.parse("junit").getroot().get("failures") == "0"
    assert cli("report", "json").stdout == done.stdout


def test_another_baseline_and_an_unseen_level_on_ames_are_named(saved):
    table = pd.read_csv(DATA / "ames.csv")
    x, y = table[:2500].drop(columns="log10_price"), table.log10_price[:2500]
    frame = read_table(DATA / "ames.csv")
    new = frame[:20].assign(Neighborhood=["Newtown", *frame.Neighborhood[1:20]])
    found = parity.diff(
        saved / "ames.rds", ames_pipeline(x, y, "Overall_Cond"), frame[:2500], new_data=new
    )
    assert causes(found) == [("new-rows", "Neighborhood"), ("preprocessing", "Overall_Cond")]
    assert "A gives no prediction for new row 1," in found.differences[0].text


def loan_columns(loans, income=np.log1p):
    lengths = sorted(
        pd.read_csv(DATA / "lending-club.csv", usecols=["emp_length"]).emp_length.unique()
    )
    long = loans.term == "term_60"
    plain = [loans.int_rate, long, loans.int_rate * long, income(loans.annual_inc)]
    plain += [loans.verification_status == level for level in ("Not_Verified", "Source_Verified")]
    return np.column_stack(
        [*plain, polynomials.contrasts(len(lengths))[loans.emp_length.map(lengths.index)]]
    )


LOANS = {
    "formula": "Class ~ int_rate * term + emp_length + log(annual_inc + 1) + verification_status",
    "ordered": "emp_length",
    "lambda_": "min",
}


@pytest.mark.parametrize("slip", [None, "no log", "level order"])
def test_cv_glmnet_on_lending_club_against_logistic_regression(saved, slip):
    loans, lambda_ = pd.read_csv(DATA / "lending-club.csv"), float(np.loadtxt(saved / "loans.txt"))
    columns = FunctionTransformer(
        loan_columns, kw_args={"income": np.abs} if slip == "no log" else {}
    )
    logistic = LogisticRegression(
        C=1 / lambda_ / len(loans), l1_ratio=1, solver="saga", tol=1e-10, max_iter=1000
    )
    python = make_pipeline(columns, StandardScaler(), logistic)
    python.fit(loans.drop(columns="Class"), (loans.Class == "bad").astype(int))
    levels = {"emp_length": loans.emp_length.unique().tolist()} if slip == "level order" else {}
    found = parity.diff(
        saved / "loans.rds", python, loans, new_data=loans[:50], levels=levels, **LOANS
    )
    assert "It is taken that 0 is good, 1 is bad" in found.notes[0]
    if slip:
        assert (
            causes(found)[0]
            == {"no log": ("preprocessing", "annual_inc"), "level order": ("other-data",)}[slip]
        )
    else:
        assert found.outcome == "agree" and "0 of 9,907 class labels change" in found.headline
        assert found.models[1].lambda_ == pytest.approx(lambda_)


def test_the_defect_on_uncentred_cox_columns_is_measured(saved):
    data = DATA / "rotterdam.csv"
    found = parity.diff(
        saved / "cox.rds", saved / "cox-coef.txt", data, response=["dtime", "death"]
    )
    own, centred = np.loadtxt(saved / "cox.txt")
    assert found.outcome == "same" and own != pytest.approx(centred, rel=0.01)
    assert "known defect" in found.notes[0] and "as year" in found.notes[0]
    assert f"It moves lambda.1se from {centred:.4g} to {own:.4g}" in found.notes[0]
    assert f"lambda.1se is {centred:.4g}" in found.notes[1]


def test_a_lost_alpha_is_recovered_and_the_printed_fix_works(saved):
    def against(**settings):
        net = make_pipeline(StandardScaler(), ElasticNet(**settings, **TIGHT)).fit(X, MPG)
        return on_cars(net, saved / "path.rds", lambda_=0.5)

    found = against(alpha=0.5, l1_ratio=0.4)
    assert causes(found) == [("lambda",)] and found.models[1].alpha == pytest.approx(0.4)
    fix = {
        name: float(value)
        for name, value in re.findall(r"(\w+)=(\d\.\d+)", found.differences[0].fix)
    }
    assert against(**fix).outcome == "agree"


@pytest.mark.parametrize(
    ("name", "rows", "cause"),
    [
        ("coarse", CARS, "lambda-interpolation"),
        ("unconverged", CARS, "convergence"),
        ("lost", CARS, "settings"),
        ("path", CARS[1:], "other-rows"),
        ("path", CARS.assign(mpg=MPG + 0.01 * (MPG.index == 0)), "other-data"),
    ],
)
def test_only_the_usual_error_of_a_fit_to_these_rows_is_excused(saved, name, rows, cause):
    exact = GlmnetRegressor(0.4 if name == "path" else 1, 0.5).fit(
        rows.drop(columns="mpg"), rows.mpg
    )
    assert causes(on_cars(saved / f"{name}.rds", exact, data=rows, lambda_=0.5))[0] == (cause,)


def test_settings_come_from_the_call_before_the_options(saved):
    lambda_ = float(np.loadtxt(saved / "shortened.txt"))
    exact = GlmnetRegressor(1, lambda_, fit_intercept=False).fit(X, MPG)
    assert on_cars(saved / "shortened.rds", exact, standardize=False).outcome == "agree"


def test_a_loose_fit_agrees_only_where_r_is_looser_still(saved):
    def against(tol):
        l1, l2 = 0.5 * 0.4, 0.5 * 0.6 / MPG.std(ddof=0)
        net = make_pipeline(StandardScaler(), ElasticNet(l1 + l2, l1_ratio=l1 / (l1 + l2), tol=tol))
        return on_cars(saved / "path.rds", net.fit(X, MPG), lambda_=0.5)

    assert against(1e-5).reason.endswith("R's own error and a loose fit")
    assert not against(1e-2)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("lm", {}, "it holds an object of class lm"),
        ("path", {}, "give its lambda with --lambda"),
        (
            "loans",
            {"data": DATA / "lending-club.csv", "response": "Class"},
            "Add --ordered emp_length",
        ),
    ],
)
def test_a_model_that_cannot_be_used_says_what_is_needed(saved, name, options, message):
    with pytest.raises(InputError, match=message):
        parity.diff(saved / f"{name}.rds", lasso(), **{"data": CARS, "response": "mpg"} | options)


# Coefficient files


def test_printed_coefficients_of_default_glmnet_agree_with_an_exact_fit(saved):
    assert on_cars(saved / "printed.txt", lasso(), lambda_=0.5).outcome == "agree"
    assert causes(on_cars(saved / "printed.txt", lasso(0.501), lambda_=0.5)) == [("lambda",)]


@pytest.mark.parametrize(
    ("digits", "sign", "outcome"), [(6, 1, "same"), (1, 1, "differ"), (6, -1, "differ")]
)
def test_a_file_is_judged_to_its_digits(tmp_path, digits, sign, outcome):
    model = GlmnetClassifier(lambda_=0.05).fit(X, MPG > 20)
    coefs = sign * model.path_.named_coef(0.05)
    coefs.to_csv(file := tmp_path / "coef.csv", float_format=f"%.{digits}g")
    found = parity.diff(model, file, X.assign(y=MPG > 20), response="y", lambda_=0.05)
    assert found.outcome == outcome


def test_a_file_may_have_a_dummy_for_every_level(tmp_path):
    x = X.assign(cyl=X.cyl.map({4: "four", 6: "six", 8: "eight"}))
    model = GlmnetRegressor(0.5, 0.5, one_hot=True).fit(x, MPG)
    coefs, file = model.path_.named_coef(0.5), tmp_path / "coef.csv"
    for change, outcome in ((0, "same"), (0.01, "differ")):
        (coefs + change * (coefs.index == "cylsix")).to_csv(file, float_format="%.5g")
        assert on_cars(model, file, data=x.assign(mpg=MPG)).outcome == outcome


# Preprocessing, with no need of R


def changed(column, function):
    return [FunctionTransformer(lambda x: x.assign(**{column: function(x)}))]


@pytest.mark.parametrize(
    ("other", "expected"),
    [
        (lasso(before=changed("wt", lambda x: 453.6 * x.wt + 1)), []),
        (lasso(x=X.iloc[:, ::-1]), []),
        (lasso(x=X.to_numpy()), []),
        (GridSearchCV(lasso(), {"lasso__alpha": [0.5]}, cv=2).fit(X, MPG), []),
        (TransformedTargetRegressor(lasso()).fit(X, MPG), []),
        (lasso(before=changed("wt", lambda x: np.log(x.wt))), [("preprocessing", "wt")]),
        (lasso(before=changed("wt", lambda x: x.wt.clip(0, 5.4))), [("preprocessing", "wt")]),
        (lasso(x=X.drop(columns="hp")), [("preprocessing", "hp")]),
        (
            lasso(before=changed("z", lambda x: (x.wt * x.hp) ** 0.5)),
            [("preprocessing", "hp", "wt")],
        ),
        (
            TransformedTargetRegressor(lasso(before=changed("wt", lambda x: x.wt**0.5))).fit(
                X, MPG
            ),
            [("preprocessing", "wt")],
        ),
        (
            make_pipeline(
                make_column_transformer(("passthrough", ["hp"]), remainder=StandardScaler()),
                Lasso(0.5, **TIGHT),
            ).fit(X, MPG),
            [("column-scale", "hp")],
        ),
        (lasso(0.5 * (32 / 31) ** 0.5), [("lambda",)]),
    ],
)
def test_each_slip_is_named_and_nothing_else_is(other, expected):
    found = on_cars(GlmnetRegressor(1, 0.5).fit(X, MPG), other)
    assert causes(found) == expected and bool(found) == (not expected)


def test_a_slip_in_a_column_that_neither_model_uses_fails_unless_it_is_accepted():
    pair = lasso(), lasso(before=changed("gear", lambda x: np.log(x.gear)))
    found = on_cars(*pair)
    assert causes(found) == [("unused-column", "gear")] and "predict alike" in found.headline
    found = on_cars(*pair, ignore_unused=True)
    assert found.outcome == "same" and found.harmless[0].columns == ["gear"]
    assert "1 difference in preprocessing with no effect" in found.headline


def test_a_cause_that_the_models_do_not_show_comes_from_the_diagnosis():
    other = lasso()
    other[-1].coef_ = other[-1].coef_ * (X.columns != "cyl")
    assert not on_cars(GlmnetRegressor(1, 0.5).fit(X, MPG), other)
    other = lasso(1.0)
    other[-1].alpha = 0.5
    (difference,) = on_cars(GlmnetRegressor(1, 0.5).fit(X, MPG), other).differences
    assert difference.text.startswith("For B: ") and "lambda" in difference.cause


def test_new_rows_show_what_the_training_rows_cannot():
    clipping = lasso(before=changed("wt", lambda x: x.wt.clip(0, 6)))
    assert on_cars(lasso(), clipping, new_data=X)
    with pytest.raises(InputError, match="new rows: the table has no column 'wt'"):
        on_cars(lasso(), clipping, new_data=X.drop(columns="wt"))
    found = on_cars(lasso(), clipping, new_data=X.assign(wt=X.wt + 0.6))
    assert causes(found) == [("new-rows", "wt")] and found.predictions[1].worst[0].row == 16


def test_columns_that_are_duplicates_only_in_training_do_not_hide_a_difference():
    twice = X.assign(copy=X.wt)
    first, second = lasso(x=twice), lasso(x=twice.iloc[:, ::-1])
    assert on_cars(first, second, data=twice.assign(mpg=MPG), new_data=twice).outcome == "agree"
    found = on_cars(first, second, data=twice.assign(mpg=MPG), new_data=twice.assign(copy=1.0))
    assert causes(found) == [("not-unique",)]


def test_a_threshold_changes_labels_though_the_probabilities_are_the_same():
    model = LogisticRegression(C=0.01).fit(X, MPG > 20)
    other = FixedThresholdClassifier(model, threshold=0.8).fit(X, MPG > 20)
    found = parity.diff(model, other, X.assign(y=MPG > 20), response="y")
    assert causes(found) == [("threshold",)]
    assert found.predictions[0].labels_changed == (model.predict(X) != other.predict(X)).sum() > 0


@pytest.mark.parametrize(
    ("family", "other"),
    [
        ("poisson", PoissonRegressor(alpha=0.5, solver="newton-cholesky", tol=1e-12)),
        ("gaussian", Ridge(0.5 * 32 / MPG.std(ddof=0))),
    ],
)
def test_other_estimators_state_their_penalty_in_glmnet_terms(family, other):
    ours = GlmnetRegressor(0, 0.5, family=family).fit(X, MPG)
    found = on_cars(ours, make_pipeline(StandardScaler(), other).fit(X, MPG))
    assert found.outcome == "same" and found.models[1].lambda_ == pytest.approx(0.5)


# explain


def test_explain_takes_a_model_from_r(saved, cli):
    data = ["--data", DATA / "mtcars.csv"]
    done = cli("explain", *data, "--model", saved / "clamped.rds")
    assert done.exit_code == 1 and "lambda-lookup" in done.stdout and "clamped.rds" in done.stdout
    done = cli("explain", *data, "--response", "mpg", "--coef", saved / "clamped.rds")
    assert done.exit_code == 2 and "give it with --model" in done.stderr


def test_explain_takes_a_pipeline_and_says_where_r_would_give_another_model():
    ridge = make_pipeline(StandardScaler(), Ridge(0.01 * 32 / MPG.std(ddof=0))).fit(X, MPG)
    given = {"data": CARS, "response": "mpg", "alpha": 0, "lambdas": 0.01}
    report = parity.explain(model=ridge, **given)
    assert report.headline == "PASS: 1 match; R's coef(s=) gives another model at this lambda"
    assert "no further than 0.5147" in " ".join(str(report).split())
    assert "coef(s=)" not in parity.explain(model=lasso(), data=CARS, response="mpg").headline
    with pytest.raises(InputError, match=r"not a linear model.*most with wt"):
        parity.explain(model=lasso(before=changed("wt", lambda x: np.log(x.wt))), **given)


# Files


class Touches:
    def __reduce__(self):
        return Path.touch, (Path("touched").absolute(),)


def test_only_a_file_named_as_a_model_is_loaded(cli):
    for name in ("model.csv", "model.pkl"):
        Path(name).write_bytes(pickle.dumps(Touches()))
    data = ["--data", DATA / "mtcars.csv", "--response", "mpg"]
    assert cli("diff", "model.csv", "model.csv", *data).exit_code == 2
    assert cli("explain", "--coef", "model.pkl", *data).exit_code == 2
    assert not Path("touched").exists()
    assert "not a scikit-learn estimator" in cli("diff", "model.pkl", "model.csv", *data).stderr
    assert Path("touched").exists()


def test_a_model_is_run_by_the_interpreter_given_and_is_never_overwritten(cli, package_python):
    Path("a.pkl").write_bytes(pickle.dumps(lasso()))
    command = ["diff", "a.pkl", "a.pkl", "--data", DATA / "mtcars.csv", "--response", "mpg"]
    assert cli(*command, "--python", package_python("sklearn")).exit_code == 0
    r_python = environments.environment("5.0").python
    assert "No module named 'sklearn'. Name the" in cli(*command, "--python", r_python).stderr
    assert cli(*command, "--html", "a.pkl").exit_code == 2


def test_names_stay_text_in_every_format(tmp_path):
    name = "<img src=x> | @all `[a](b)` \x1b[2J"
    x = X.rename(columns={"wt": name})
    found = on_cars(lasso(x=x), lasso(x=x.drop(columns=name)), data=x.assign(mpg=MPG))
    files = {kind: tmp_path / kind for kind in ("html", "markdown", "junit")}
    found.save(**files)
    page = cmarkgfm.github_flavored_markdown_to_html(
        files["markdown"].read_text(), cmarkgfm.Options.CMARK_OPT_UNSAFE
    )
    for text in (files["html"].read_text(), page):
        assert (
            "&lt;img src=x&gt; | @all `[a](b)`" in text and "<img" not in text and "<a " not in text
        )
    assert "\x1b" not in str(found) + ElementTree.parse(files["junit"]).find(".//failure").text


def classified(classes=2):
    rng = np.random.default_rng(0)
    x, y = pd.DataFrame(rng.normal(size=(80, 3)), columns=list("abc")), np.arange(80) % classes
    return x.assign(a=x.a + 8 * y), y


def test_opposite_classifiers_with_the_same_class_names_differ():
    x, y = classified()
    a, b = (LogisticRegression(**TIGHT).fit(x, coded) for coded in (y, 1 - y))
    found = parity.diff(a, b, x.assign(y=np.where(y, "yes", "no")), response="y")
    assert not found and found.predictions[0].labels_changed == 80


def test_a_threshold_that_shows_only_on_new_rows_differs():
    (x, y), plain = classified(), LogisticRegression(**TIGHT)
    strict = FixedThresholdClassifier(plain, threshold=0.8, response_method="predict_proba")
    a, b, new = plain.fit(x, y), strict.fit(x, y), x.assign(a=np.linspace(0, 8, 80))
    assert (a.predict(x) == b.predict(x)).all()
    assert causes(parity.diff(a, b, x.assign(y=y), response="y", new_data=new)) == [("threshold",)]


def test_the_same_scores_with_other_probabilities_differ():
    x, y = classified(3)
    a, b = (
        LogisticRegression(**TIGHT).fit(x, y),
        OneVsRestClassifier(LogisticRegression()).fit(x, y),
    )
    for k, one in enumerate(b.estimators_):
        one.coef_, one.intercept_ = a.coef_[[k]], a.intercept_[[k]]
    assert ("probabilities",) in causes(parity.diff(a, b, x.assign(y=y), response="y"))


def test_a_regressor_is_no_classifier():
    x, y = classified()
    with pytest.raises(InputError, match="it has no classes"):
        parity.diff(LogisticRegression().fit(x, y), Ridge().fit(x, y), x.assign(y=y), response="y")
