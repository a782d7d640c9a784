"""Equations: typed in, written out, recalibrated and refused."""

import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

import firstevent as fe

PEOPLE = pd.read_csv(Path(__file__).parents[1] / "data" / "formulas" / "people.csv")
X, Y = PEOPLE[["age", "psa", "nodes", "sex", "stage", "centre"]], fe.Outcome(PEOPLE.duration, PEOPLE.event)
TEXT = "0.04*(age - 60) + 0.7*(stage == 'III')"
SCORE = fe.Equation(TEXT, baseline_risk={2.5: 0.2, 5: 0.3})
RELATIVE = np.exp(0.04 * (X.age - 60) + 0.7 * (X.stage == "III")).to_numpy()
RATES = {"a": {4: 0.4, 10: 1.0}, "b": {10: 0.5}}
CONSTANT = fe.Equation({"a": TEXT, "b": "0"}, baseline_hazard=RATES)


def typed(tmp_path, text, encoding="utf-8"):
    (tmp_path / "score.toml").write_text(text, encoding)
    return fe.load_model(tmp_path / "score.toml")


def reopened(equation, tmp_path, name="equation.toml"):
    fe.save_model(equation, tmp_path / name)
    return fe.load_model(tmp_path / name)


def largest_gap(model, equation, X, horizons):
    return max(
        np.abs(model.predict_risk(X, cause=c, horizon=t) - equation.predict_risk(X, cause=c, horizon=t)).max()
        for c in model.predicted_causes_
        for t in horizons
    )


@pytest.mark.parametrize(
    "baseline", [{"baseline_survival": {5: 0.7}}, {"baseline_hazard": {5: -np.log(0.7)}}, {"baseline_risk": {5: 0.3}}]
)
def test_the_risk_is_the_papers(baseline):
    assert fe.predict_risk(fe.Equation(TEXT, **baseline), X, cause=1, horizon=5) == pytest.approx(1 - 0.7**RELATIVE)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_a_typed_file(tmp_path, encoding):
    text = (
        "linear_predictor = '''\n0.04 × (age − 60)\n+ 0.7*(stage == \"III\")'''\n[baseline_risk]\n2.5 = 0.2\n5 = 0.3\n"
    )
    assert largest_gap(SCORE, typed(tmp_path, text, encoding), X, [2.5, 5]) == 0


def test_baselines_by_condition(tmp_path):
    equation = reopened(fe.Equation(TEXT, {"sex == 'F'": {5: 0.1}, "sex == 'M'": {5: 0.3}}), tmp_path)
    assert equation.predict_risk(X, horizon=5) == pytest.approx(1 - np.where(X.sex == "F", 0.9, 0.7) ** RELATIVE)
    with pytest.raises(fe.InputError, match="exactly one of its conditions"):
        fe.Equation(TEXT, {"age < 60": {5: 0.1}, "age > 70": {5: 0.3}}).predict_risk(X, horizon=5)


@pytest.mark.parametrize("name", ["equation.toml", "equation.json"])
def test_constant_hazards_give_the_closed_form_from_any_start(tmp_path, name):
    equation, first, start = reopened(CONSTANT, tmp_path, name), 0.1 * RELATIVE, np.linspace(0, 7, len(X))
    expected = first / (first + 0.05) * -np.expm1(-3 * (first + 0.05))
    assert equation.predict_risk(X, cause="a", horizon=3) == pytest.approx(expected)
    assert equation.predict_risk(X, cause="a", start=start, horizon=start + 3) == pytest.approx(expected)
    assert equation.predict_survival_function(X, [7])[:, 0] == pytest.approx(np.exp(-7 * (first + 0.05)))


def test_it_is_validated_as_its_risks_are():
    by_model = fe.validate(Y, SCORE, X=X, horizon=5, censoring="marginal", n_resamples=0)
    by_risk = fe.validate(Y, SCORE.predict_risk(X, horizon=5), cause=1, horizon=5, censoring="marginal", n_resamples=0)
    assert by_model.metrics["value"].tolist() == pytest.approx(by_risk.metrics["value"].tolist())
    crossed = fe.cross_validate(SCORE, X, Y, cause=1, horizon=5, cv=2, censoring="marginal", n_resamples=0)
    briers = [each.metrics.query("metric == 'brier'")["value"].item() for each in (crossed, by_risk)]
    assert briers[0] == pytest.approx(briers[1])


@pytest.mark.parametrize("model", [fe.CauseSpecificCox(), fe.FineGray(2)], ids=["cox", "fine-gray"])
@pytest.mark.parametrize(
    ("options", "y"),
    [
        ({}, Y),
        ({"formula": "rcs(age, 4)*sex + rcs(log(psa), 3) + C(centre) + offset(nodes/50)"}, Y),
        ({"formula": {1: "age", 2: "strata(nodes > 0)"}}, Y),
        ({"formula": "I(age + 1900) + I((age + 1900)^2)"}, Y.replace(weight=PEOPLE.weight, entry=PEOPLE.entry)),
        ({"formula": "age + stage"}, fe.Outcome(np.ceil(PEOPLE.duration), PEOPLE.event)),
        ({"formula": "age + stage"}, fe.Outcome(np.floor(PEOPLE.duration), PEOPLE.event)),
        ({"formula": "(.)^2", "penalty": 8, "l1_ratio": 1}, Y),
    ],
)
def test_a_written_equation_reproduces_the_model(tmp_path, model, options, y):
    model, horizons = clone(model).set_params(**options).fit(X, y), [0.001, 4]
    assert largest_gap(model, reopened(model.equation(horizons), tmp_path), X, horizons) < 0.001


def test_missing_values_and_awkward_labels_are_written(tmp_path):
    stage = X.stage.map({"I": "it's", "II": 'a "b" \\', "III": "line\nbreak"}).mask(X.index % 7 == 0)
    table = pd.DataFrame({"age (y)": X.age.mask(X.index % 5 == 0), "in": stage})
    model = fe.CauseSpecificCox(missing="indicator").fit(table, Y)
    assert largest_gap(model, reopened(model.equation(5), tmp_path), table, [5]) < 0.001


def test_a_reader_can_apply_the_file_by_its_own_rule(tmp_path):
    model = fe.CauseSpecificCox("rcs(age, 3) + stage").fit(X, Y)
    fe.save_model(model.equation(5), tmp_path / "equation.toml")
    file = tomllib.loads((tmp_path / "equation.toml").read_text("utf-8"))
    person, survival, risk, before = {"age": 71.0, "stage": "III"}, 1.0, 0.0, np.zeros(2)
    relative = np.exp(
        [eval(f"({text})".replace("^", "**"), dict(person)) for text in file["linear_predictor"].values()]
    )
    for time in file["baseline_hazard"]["1"]:
        now = np.array([table[time] for table in file["baseline_hazard"].values()])
        h, m, before = relative * (now - before), file["steps"][time], now
        p = max(1 - h.sum() / m, 0) ** m
        risk, survival = risk + survival * (1 - p) * h[0] / h.sum(), survival * p
    assert risk == pytest.approx(model.predict_risk(person, cause=1, horizon=5)[0], abs=0.001)


def test_a_large_cohort_gets_a_short_table_without_its_event_times():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(5000, 1))
    time = rng.exponential(1 / (0.06 * np.exp(0.5 * x[:, 0]) + 0.05))
    y = fe.Outcome(np.minimum(time, 8), (time < 8) * rng.integers(1, 3, 5000))
    equation = fe.CauseSpecificCox().fit(x, y).equation(5)
    assert len(equation.baseline_hazard[1]) < 7
    assert not np.isin(list(equation.baseline_hazard[1]), y.duration).any()


def test_what_cannot_be_written_is_refused(tmp_path):
    model = fe.CauseSpecificCox("age + C(centre)").fit(X, Y)
    with pytest.raises(fe.InputError, match="past the last follow-up"):
        model.equation([5, 50])
    with pytest.raises(fe.InputError, match="horizon 3 has no baseline"):
        model.equation(5).predict_risk(X, cause=1, horizon=3)
    with pytest.raises(fe.InputError, match="the equation's categories"):
        model.equation(5).predict_risk(X.assign(centre=5), cause=1, horizon=5)
    with pytest.raises(fe.InputError, match=r"\.equation\(horizons\)"):
        fe.save_model(model, tmp_path / "model.toml")
    with pytest.raises(fe.InputError, match="fewer than 5 people"):
        fe.CauseSpecificCox("age + strata(rare)").fit(X.assign(rare=X.index < 3), Y).equation(0.01)


@pytest.mark.parametrize("method", ["intercept", "line"])
@pytest.mark.parametrize("horizons", [[5], [2.5, 5]])
@pytest.mark.parametrize("kind", ["one cause", "all causes", "fitted"])
def test_recalibrated_it_is_again_an_equation(tmp_path, kind, horizons, method):
    fitted = fe.CauseSpecificCox("age + stage").fit(X[:150], Y[:150])
    model = {"one cause": SCORE, "all causes": fitted.equation([2.5, 5]), "fitted": fitted}[kind]
    for _ in range(2):  # and that one can be recalibrated too
        corrected = fe.Recalibrated(model, horizon=horizons, method=method).fit(X, Y)
        model = reopened(corrected.equation(), tmp_path)
        assert model.horizons_ == tuple(horizons)
        assert largest_gap(corrected, model, X, horizons) < 0.001
    assert (model.recalibration is None) == (kind == "one cause" and (method == "intercept" or len(horizons) == 1))


def test_one_cause_of_several_can_be_recalibrated(tmp_path):
    corrected = fe.Recalibrated(fe.CauseSpecificCox().fit(X, Y).equation(5), cause=2, method="line").fit(X, Y)
    equation = reopened(corrected.equation(), tmp_path)
    assert equation.predicted_causes_ == (2,)
    assert largest_gap(corrected, equation, X, [5]) < 1e-5


def test_a_spline_correction_has_no_equation():
    with pytest.raises(fe.InputError, match="spline"):
        fe.Recalibrated(SCORE, horizon=5, method="spline").fit(X, Y).equation()


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (X.rename(columns={"age": "Age"}), {}, "Did you mean 'Age'"),
        (X.assign(stage=X.stage.str.lower())[:5].assign(stage="iii"), {}, "compares column 'stage' with 'III'"),
        (X.assign(stage="Stage " + X.stage), {}, "compares column 'stage' with 'III'"),
        (X.assign(stage=X.centre), {}, "compares column 'stage' with 'III'"),
        (X, {"categories": {"stage": ["I", "III"]}}, r"holds \['II'\]"),
        (X.assign(age=np.nan), {}, "column 'age' of X needs finite, non-missing"),
        (X.assign(stage=None), {}, "column 'stage' of X needs finite, non-missing"),
        (X.assign(age="old"), {}, "column 'age'"),
        (X, {"linear_predictor": "age + log(nodes)"}, r"log\(nodes\) needs a finite value"),
        (X, {"baseline_risk": {10: 0.1}}, "horizon 5 has no baseline.* 10 only"),
    ],
)
def test_data_that_do_not_fit_are_refused(table, options, message):
    with pytest.raises(fe.InputError, match=message):
        clone(SCORE).set_params(**options).predict_risk(table, horizon=5)


def test_start_needs_every_cause():
    with pytest.raises(fe.InputError, match="start needs an equation of every cause"):
        SCORE.predict_risk(X, start=2.5, horizon=5)


def test_a_few_people_need_not_have_every_category():
    assert SCORE.predict_risk({"age": [60, 60], "stage": ["I", "II"]}, horizon=5) == pytest.approx([0.3, 0.3])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('linear_predictor = "0.04 age"\n[baseline_risk]\n5 = 0.1', "Write \\* to multiply"),
        ('linear_predictor = "open(age)"\n[baseline_risk]\n5 = 0.1', "plain arithmetic"),
        ('linear_predictor = "age.conjugate(1)"\n[baseline_risk]\n5 = 0.1', "plain arithmetic"),
        ('linear_predictor = "age if age else 0"\n[baseline_risk]\n5 = 0.1', "plain arithmetic"),
        ('linear_predictor = "(sex = 1)"\n[baseline_risk]\n5 = 0.1', "== to compare"),
        ('linear_predictor = "age"\n[baseline_risk]\n5 = 8', "not a percentage"),
        ('linear_predictor = "age"\n[baseline_risk]\n5 = 0.2\n10 = 0.1', "never fall"),
        ('linear_predictor = "age"\n[baseline_risk]\nfive = 0.2', "positive numbers as its times"),
        ('linear_predictor = "age"\n[baseline_risk]\n5 = 0.2\ncause = 2', "before the first"),
        ('linear_predictor = "age"\n[baseline_risks]\n5 = 0.2', "Did you mean baseline_risk"),
        ('linear_predictor = "age"\nbaseline_risk = 0.2', "table of values by time"),
        ('linear_predictor = "age"', "exactly one of"),
        ("[baseline_risk]\n5 = 0.2", "needs a linear_predictor"),
        ("linear_predictor = age", "not valid TOML"),
        ('format = 3\nlinear_predictor = "age"', "Upgrade"),
        ("linear_predictor = \"s == 'c'\"\nbaseline_risk = {5 = 0.1}\ncategories = {s = ['a', 'b']}", "categories are"),
        ('linear_predictor = {1 = "age", 2 = "age"}\nbaseline_hazard = {1 = {5 = 0.1}}', "each of the causes"),
    ],
)
def test_mistakes_in_a_file_are_named(tmp_path, text, message):
    with pytest.raises(fe.InputError, match=f"score.toml.*{message}"):
        typed(tmp_path, text)


def test_a_recalibration_reaches_a_risk_that_rounds_to_one():
    score = fe.Equation("x", baseline_hazard={5: 1.0}, recalibration={5: [-2.0, 0.25]})
    np.testing.assert_allclose(score.predict_risk({"x": [0.0, 8.0]}, horizon=5), -np.expm1(-np.exp([-2.0, 0.0])))


def weak_cohort(n, n_causes, effect, seed):
    """People whose hazards rise by `effect` with each of three standard normal covariates, in random directions."""
    rng = np.random.default_rng(seed)
    X, coef = rng.normal(size=(n, 3)), rng.normal(size=(3, n_causes)) * effect
    times, end = rng.exponential(n_causes, (n, n_causes)) / np.exp(X @ coef), rng.exponential(3, n)
    first = times.min(axis=1)
    return X, fe.Outcome(np.minimum(first, end), np.where(first < end, times.argmin(axis=1) + 1, 0))


@pytest.mark.parametrize("horizons", [[1], [0.5, 1]])
@pytest.mark.parametrize("stretch", [2, 8], ids=["new people reach 1", "training people reach 1"])
def test_a_recalibrated_equation_treats_risks_that_round_to_one_as_the_model_does(tmp_path, stretch, horizons):
    X, y = weak_cohort(300, 1, 0.3, 3)
    score = fe.Equation(f"{stretch}*0.5*x0", {0.5: 0.3, 1: 0.5})
    assert (score.predict_risk(X, horizon=1) == 1).any() == (stretch == 8)
    model = fe.Recalibrated(score, horizon=horizons, method="line").fit(X, y)
    fe.save_model(model.equation(), tmp_path / "local.toml")
    people = np.linspace(-12, 12, 500)[:, None].repeat(3, axis=1)
    for horizon in horizons:
        written = fe.load_model(tmp_path / "local.toml").predict_risk(people, horizon=horizon)
        np.testing.assert_allclose(written, model.predict_risk(people, horizon=horizon), atol=1e-4)
        assert written.max() < 0.999


def test_a_table_of_hazards_is_close_after_a_correction_that_magnifies_its_errors():
    (X, y), (X_new, y_new) = weak_cohort(500, 1, 0.7, 0), weak_cohort(500, 1, 0.2, 0)
    model = fe.Recalibrated(fe.CauseSpecificCox().fit(X, y), horizon=1.5, method="line").fit(X_new, y_new)
    written = model.equation().predict_risk(X, horizon=1.5)
    np.testing.assert_allclose(written, model.predict_risk(X, horizon=1.5), atol=1e-3)


def test_four_causes_and_few_people_are_within_the_tolerance_or_refused(monkeypatch):
    X, y = weak_cohort(150, 4, 0.6, 2)
    model = fe.CauseSpecificCox().fit(X, y)
    written = model.equation(1).predict_cumulative_incidence(X, [1])[:, 1:]
    np.testing.assert_allclose(written, model.predict_cumulative_incidence(X, [1])[:, 1:], atol=1e-3)
    monkeypatch.setattr("firstevent.models.equation.shortening.SIZES", (1, 2))
    with pytest.raises(fe.NotEstimableError, match=r"no short table .* to within 0\.001"):
        model.equation(1)


def test_a_horizon_that_few_people_reach_has_a_short_table():
    X, y = fe.datasets.load_mgus2(return_X_y=True)
    model = fe.CauseSpecificCox().fit(X, y)
    equation = model.equation(420)
    assert largest_gap(model, equation, X, [420]) < 1e-3 and len(equation.baseline_hazard[1]) <= 24


def test_a_typed_recalibration_holds_the_risks_within_its_bounds():
    score = fe.Equation("x0", {5: 0.2}, recalibration={5: [np.log(2), 1, 0.1, 0.5]})
    np.testing.assert_allclose(score.predict_risk([[-9], [0], [9]], horizon=5), [0.19, 0.36, 0.75])
    with pytest.raises(fe.InputError, match="lower bound of the risks before the upper"):
        fe.Equation("x0", {5: 0.2}, recalibration={5: [0, 1, 0.5, 0.1]})
