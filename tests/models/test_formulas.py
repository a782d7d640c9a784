"""Formulas: R's columns and coefficients, what is learnt at fit, and what is refused."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import firstevent as fe
from firstevent.core.covariates import Covariates
from firstevent.models.formula import formula_columns
from firstevent.models.formula.arithmetic import Columns, parse
from firstevent.models.formula.expression import column_text, label_text
from firstevent.models.formula.splines import default_knots

FOLDER = Path(__file__).parents[1] / "data" / "formulas"
PEOPLE, R = pd.read_csv(FOLDER / "people.csv"), json.loads((FOLDER / "expected.json").read_text())
Y = fe.Outcome(PEOPLE.duration, PEOPLE.event)
SAMPLES = {
    "age": PEOPLE.age,
    "psa": PEOPLE.psa,
    "nodes": PEOPLE.nodes,
    "reversed": -PEOPLE.nodes,
    "few": PEOPLE.age[:60],
    "few_nodes": PEOPLE.nodes[:90],
    "clipped": PEOPLE.age.clip(50, 75),
    "decades": (PEOPLE.age / 10).round(),
    "capped": PEOPLE.nodes.clip(upper=4),
}


def cox(formula, X=PEOPLE, **options):
    return fe.CauseSpecificCox(formula=formula, **options).fit(X, Y)


def risk(model, X=PEOPLE):
    return model.predict_risk(X, cause=1, horizon=4)


def first_cause(model):
    return model.summary().query("cause == 1")


def value(text, **columns):
    table = pd.DataFrame(columns or {"x": [2.0]})
    covariates = Covariates.of(table)
    return Columns(covariates, covariates.codes(table)).evaluate(parse(text, "text")).tolist()


@pytest.mark.parametrize("name", SAMPLES)
def test_knots_are_harrells(name):
    for count, expected in R["knots"][name].items():
        assert default_knots(SAMPLES[name].to_numpy(float), int(count), name) == pytest.approx(expected)


@pytest.mark.parametrize("formula", R["cox"])
def test_coefficients_are_those_of_r(formula):
    summary = first_cause(cox(formula.replace("factor(", "C(")))
    assert summary["coef"].tolist() == pytest.approx(np.ravel(R["cox"][formula]["coef"]), rel=1e-6)
    assert summary["se"].tolist() == pytest.approx(np.ravel(R["cox"][formula]["se"]), rel=1e-6)


def test_columns_are_named_and_grouped_by_variable():
    model = cox("rcs(age, 3)*sex + log(psa) + C(stage, reference='III')")
    names = ["age", "age'", "sex=M", "log(psa)", "stage=I", "stage=II", "age:sex=M", "age':sex=M"]
    assert first_cause(model)["term"].tolist() == names
    tests = model.anova().query("cause == 1").set_index("term")["df"]
    assert tests[["age", "sex", "psa", "stage"]].tolist() == [4, 3, 1, 2]


def test_cells_of_two_categories_span_their_interaction():
    assert risk(cox("sex:stage")) == pytest.approx(risk(cox("sex*stage")), abs=1e-8)


def test_each_cause_has_its_own_formula():
    model = cox({1: "stage + log(psa)", "2": "1"})
    assert first_cause(model)["coef"].tolist() == pytest.approx(first_cause(cox("stage + log(psa)"))["coef"].tolist())
    assert set(model.summary()["cause"]) == {1}
    assert list(model.feature_names_in_) == ["psa", "stage"]


def test_knots_and_categories_are_learnt_at_fit_and_saved(tmp_path):
    model = cox("rcs(age, 4)*sex + C(centre) + strata(stage) + offset(nodes/50)")
    assert risk(model, PEOPLE[7:8]) == pytest.approx(risk(model)[7:8], abs=1e-12)
    fe.save_model(model, tmp_path / "model.json", exact=True)
    assert risk(fe.load_model(tmp_path / "model.json")) == pytest.approx(risk(model), abs=1e-12)
    with pytest.raises(fe.InputError, match=r"C\(centre\) has a category not seen at fitting in row 0.*is 9"):
        risk(model, PEOPLE.assign(centre=9))


def test_a_code_that_a_fold_lacks_is_treated_as_a_label_would_be():
    X = PEOPLE[["age"]].assign(code=np.where(PEOPLE.index == 5, 9, PEOPLE.centre))
    options = {"cause": 1, "horizon": 4, "cv": 3, "n_resamples": 0, "censoring": "marginal"}
    by_code = fe.cross_validate(fe.CauseSpecificCox("age + C(code)"), X, Y, **options)
    by_label = fe.cross_validate(fe.CauseSpecificCox("age + code"), X.astype({"code": "category"}), Y, **options)
    assert by_code.metrics["value"].tolist() == pytest.approx(by_label.metrics["value"].tolist())


def test_rows_without_weight_place_no_knots():
    weighted = fe.CauseSpecificCox("rcs(age, 4)").fit(PEOPLE, Y.replace(weight=np.arange(300) < 200))
    assert risk(weighted) == pytest.approx(
        risk(fe.CauseSpecificCox("rcs(age, 4)").fit(PEOPLE[:200], Y[:200])), abs=1e-7
    )


def test_awkward_names_and_the_dot():
    X = PEOPLE[["age", "psa", "stage"]].set_axis(["age (y)", "psa.ng", "class"], axis=1)
    expected = risk(cox("rcs(age, 3) + log(psa) + stage"))
    for formula in (
        "rcs(`age (y)`, 3) + log(psa.ng) + class",
        "~ . - `age (y)` - psa.ng + rcs(`age (y)`, 3) + {log(psa.ng)}",
    ):
        assert risk(cox(formula, X), X) == pytest.approx(expected, abs=1e-9)
    assert formula_columns({1: "log(`a b`) + c:d", 2: "strata(e) + offset(f)"}) == ["a b", "c", "d", "e", "f"]


def test_missing_values_are_filled_and_flagged():
    gone = np.arange(300) % 5 == 0
    X = PEOPLE.assign(psa=PEOPLE.psa.mask(gone), age=PEOPLE.age.mask(gone), stage=PEOPLE.stage.mask(np.roll(gone, 1)))
    model = cox("age + log(psa) + stage", X, missing="indicator")
    by_hand = X.fillna({"age": 1.0, "psa": 1.0, "stage": "unknown"}).assign(gone=gone)
    assert risk(model, X) == pytest.approx(risk(cox("age + log(psa) + stage + gone", by_hand), by_hand), abs=1e-8)
    assert first_cause(model)["term"].tolist()[-2:] == ["(missing(age) or missing(psa))", "missing(stage)"]
    with pytest.raises(fe.InputError, match="column 'age' of X needs finite, non-missing"):
        cox("age", X)


def test_a_value_first_missing_at_prediction_gets_the_median():
    model, median = cox("age", missing="indicator"), np.sort(PEOPLE.age)[149]
    assert risk(model, pd.DataFrame({"age": [np.nan]})) == risk(model, pd.DataFrame({"age": [median]}))


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("agee", "Did you mean 'age'"),
        ("age + psa - pas", "names the column 'pas'"),
        ("age^2", r"I\(age\^2\)"),
        ("age/10", r"I\(age/10\)"),
        ("age > 60", "go inside I"),
        ("Surv(duration, event) ~ age", "only the predictors"),
        ("tumour size", "backticks"),
        ("age +", "misplaced"),
        ("", "needs terms"),
        ("print(age)", "needs functions among"),
        ("np.log(age)", "needs functions among"),
        ("I(age[0])", "needs an operator"),
        ("log(rcs(age, 4))", "plain arithmetic"),
        ("rcs(age, 2)", "3 to 20 knots"),
        ("rcs(age, [70, 60, 50])", "ascending"),
        ("rcs(centre, 4)", "three distinct knots"),
        ("log(nodes)", r"log\(nodes\) needs a finite value"),
        ("log(stage)", "holds categories"),
        ("(stage == 'IV')", "its categories are"),
        ("C(stage, reference='IV')", "reference among"),
        ("offset(age):sex", "interaction"),
        ("age + duration", "duration"),
        ("*".join(f"I(age + {k})" for k in range(40)), "fewer interactions"),
        ("I(" * 100 + "age" + ")" * 100, "nested"),
        ({1: "age"}, "one formula for each"),
        ({1: "age", 2: "age", 3: "age"}, "one formula for each"),
        (["age"], "needs text"),
    ],
)
def test_refusals(formula, message):
    with pytest.raises(ValueError, match=message):
        cox(formula)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("-x^2", -4),
        ("2*x**-1 + 2^3^2", 513),
        ("8/x/2 − 1 - 1", 0),
        ("x > 1 & x < 2 | !x == 3", 1),
        ("1 < x <= 2", 1),
        ("x in [-1, 1 + 1]", 1),
        ("ifelse(x < 3, 5, log(-x))", 5),
        ("max(x, 1, 3)×min(x, .5e1)", 6),
    ],
)
def test_arithmetic(text, expected):
    assert value(text) == [expected]


def test_an_undefined_value_is_not_hidden_by_a_comparison():
    with pytest.raises(fe.InputError, match="finite value"):
        value("log(-x) > 0")


@given(st.text(min_size=1), st.text())
def test_any_name_and_label_can_be_written(name, label):
    node = parse(f"{column_text(name)} == {label_text(label)}", "text")
    assert [part.value for part in node.parts] == [name, label]


@given(st.lists(st.sampled_from([*"()[]{}+-*/:^,.=~'`12 ", "age", "sex", "rcs(", "C(", "strata(", " in "]), max_size=9))
def test_any_text_is_fitted_or_refused_in_our_words(pieces):
    try:
        assert np.isfinite(risk(cox("".join(pieces), PEOPLE[["age", "sex"]]))).all()
    except (fe.InputError, fe.NotEstimableError) as error:
        assert str(error)


def test_factor_is_read_as_in_r():
    X, y = fe.datasets.load_mgus2(return_X_y=True)
    ours, theirs = (fe.CauseSpecificCox(formula=f"age + {name}(male)").fit(X, y) for name in ("C", "as.factor"))
    pd.testing.assert_frame_equal(ours.summary(), theirs.summary())
