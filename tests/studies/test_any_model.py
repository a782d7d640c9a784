"""Reports on curves and rankings, at thresholds and over time."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from benchmarks.designs import any_model
from benchmarks.designs.design import Design, measure, raised

import firstevent as fe
import simulation

AT = {"cause": 1, "horizon": 1.0}
TIMES = np.array([0.2, 0.4, 0.6, 0.8, 1.0])
FIGURES = ["value", "se", "lower", "upper"]


@cache
def cohort(n=600, **design):
    data = simulation.cohort(n, **design)
    data.curves = any_model.true_curves(0.3 * np.exp(0.7 * data.x + 0.4 * data.z), 0.2 * np.exp(0.3 * data.z), TIMES)
    data.stage = pd.cut(data.x, [-9, -1, 0, 1, 9], labels=["I", "II", "III", "IV"])
    return data


def note(report, code):
    return report.checks.set_index("code").loc[code, "note"]


def reopens_and_renders(report, tmp_path):
    report.to_json(tmp_path / "report.json")
    again = fe.Report.from_json(tmp_path / "report.json")
    again.to_html(tmp_path / "report.html")
    return str(again) == str(report)


def test_curves_give_the_report_of_their_column_and_more(tmp_path):
    data = cohort()
    column, curves = fe.validate(data.y, data.risk, **AT), fe.validate(data.y, data.curves, **AT)
    pd.testing.assert_frame_equal(curves.metrics, column.metrics)
    alone = fe.calibration_in_time(data.y, data.curves, cause=1)
    pd.testing.assert_frame_equal(curves.tables["calibration_in_time"][alone.table.columns], alone.table)
    assert curves.tables["calibration_in_time_tests"]["p_value"].item() == alone.p_value
    assert "one time only" in note(column, "error-changes-with-time")
    assert "no clear change" in note(curves, "error-changes-with-time") and reopens_and_renders(curves, tmp_path)


def test_an_array_is_read_along_the_horizons():
    data = cohort()
    risks = data.curves.values[:, :, [4, 1, 2]]
    states, horizons = np.concatenate([1 - risks.sum(axis=1, keepdims=True), risks], axis=1), [1.0, 0.4, 0.6]
    expected = fe.validate(data.y, data.curves, cause=2, horizon=horizons).metrics
    for array in (states, risks[:, 1]):
        pd.testing.assert_frame_equal(fe.validate(data.y, array, cause=2, horizon=horizons).metrics, expected)
    with pytest.raises(fe.InputError, match=r"Curves\(risk, times, causes\)"):
        fe.validate(data.y, states, **AT)


def test_horizons_off_the_grid_are_remarked_on_or_refused():
    data = cohort()
    report = fe.validate(data.y, {"net": data.curves}, cause=1, horizon=0.9)
    assert "risks of net at time 0.9 were interpolated linearly" in report.about["methods"][0]
    assert report.tables["calibration_in_time"]["time"].tolist() == [0.2, 0.4, 0.6, 0.8, 0.9]
    with pytest.raises(fe.InputError, match="past the last time of the curves"):
        fe.validate(data.y, data.curves, cause=1, horizon=1.1)


def test_a_model_predicts_once(monkeypatch):
    data, calls = cohort(), []
    model = fe.AalenJohansen().fit(data.X, data.y)
    predict = model._predict
    monkeypatch.setattr(model, "_predict", lambda X, times: calls.append(times) or predict(X, times))
    fe.validate(data.y, model, X=data.X, horizon=[0.5, 1.0])
    assert len(calls) == 1
    short = fe.AalenJohansen().fit(data.X, fe.Outcome(data.duration.clip(max=0.7), data.event * (data.duration < 0.7)))
    with pytest.raises(fe.InputError, match="past the last follow-up time in the training data"):
        fe.validate(data.y, short, X=data.X, **AT)


@pytest.mark.parametrize(("early", "overall", "kind"), [(0.7, 1, "power"), (1, 0.75, "false_alarms")])
def test_only_an_error_that_changes_with_time_is_called_so(early, overall, kind):
    parameters = {"n": 5000, "early": early, "overall": overall, "n_times": 10, "report": True}
    found = measure(Design("quick", any_model.over_time, 2, parameters))[kind]
    assert found["error-changes-with-time"] == (kind == "power")


@pytest.mark.parametrize("rounded", [None, "up", "no"])
def test_yearly_visits_do_not_make_true_curves_look_wrong(rounded):
    data, times = simulation.cohort(20_000, ticks=4, censoring=0), np.linspace(0.05, 1, 20)
    curves = any_model.true_curves(0.3 * np.exp(0.7 * data.x + 0.4 * data.z), 0.2 * np.exp(0.3 * data.z), times)
    y = fe.Outcome(data.duration, data.event, censored=[], rounded=rounded, step=0.25 if rounded == "up" else None)
    report = fe.validate(y, curves, **AT, n_resamples=0)
    assert report.tables["calibration_in_time"]["time"].tolist() == pytest.approx([0.25, 0.5, 0.75, 1])
    assert not raised(report, "error-changes-with-time")


def test_on_an_age_scale_only_ages_with_follow_up_are_judged():
    data = cohort()
    y = fe.Outcome(50 + 10 * data.duration, data.event, entry=50 + 2 * data.duration * (data.z > 0))
    fitted = fe.CauseSpecificCox().fit(data.X, y)
    for report in (
        fe.validate(y, fitted, X=data.X, cause=1, horizon=60),
        fe.cross_validate(fe.CauseSpecificCox(), data.X, y, cause=1, horizon=60, cv=2, n_jobs=1),
    ):
        assert report.tables["calibration_in_time"]["time"].tolist() == (50 + 1.25 * np.arange(1, 9)).tolist()


def test_a_ranking_beside_a_model(tmp_path):
    data = cohort()
    report = fe.validate(data.y, {"stage": fe.Ranking(data.stage), "new": data.risk}, **AT, by=data.z > 0)
    own = report.rows("metrics", model="stage").set_index("metric")
    assert own.index.tolist() == ["observed", "auc", "c_index"]
    contrasts = report.contrasts.set_index("metric")
    assert contrasts.index.tolist() == ["auc", "c_index"] and set(contrasts["reference"]) == {"stage"}
    for name, statistic in [("auc", fe.auc), ("c_index", fe.concordance_index)]:
        stage, new = (statistic(data.y, each, **AT) for each in (data.stage.codes + 1, data.risk))
        assert own.loc[name, "value"] == stage.value
        assert contrasts.loc[name, "se"] == pytest.approx(fe.compare(new, stage).se)
    levels = report.tables["ranking_levels"].set_index("level")
    assert levels.index.tolist() == ["I", "II", "III", "IV"]
    assert levels.loc["II", "observed"] == pytest.approx(
        fe.aalen_johansen(data.y[data.stage == "II"]).at(1, cause=1).value
    )
    for name in ("calibration", "net_benefit", "classification", "calibration_by"):
        assert set(report.tables[name]["model"]) == {"new"}
    assert reopens_and_renders(report, tmp_path)


@pytest.mark.parametrize("design", ["plain", "centre", "dependent", "imputed"])
def test_a_ranking_alone(design, tmp_path):
    data = cohort(on_x=0.8 * (design == "dependent"))
    options = {"centre": {"centre": np.arange(600) % 3}, "imputed": {"X": fe.Imputed([data.X, data.X[:, ::-1]])}}
    report = fe.validate(data.y, fe.Ranking(-30 * data.x), cause=1, horizon=[0.5, 1], **options.get(design, {}))
    assert report.tables["ranking_levels"].groupby("horizon")["n"].sum().tolist() == [600, 600]
    assert raised(report, "reversed-predictions") and "no calibration" in report.tables["verdicts"]["verdict"][0]
    roc = report.rows("roc", horizon=1)
    assert roc["sensitivity"].is_monotonic_increasing and roc["sensitivity"].iloc[[0, -1]].tolist() == [0, 1]
    assert reopens_and_renders(report, tmp_path)


def test_a_ranking_takes_the_targets_of_keyed_risks_and_keeps_its_index():
    data = cohort()
    report = fe.validate(data.y, {"stage": fe.Ranking(data.x), ("new", 2, 1.0): data.risk_2})
    assert report.tables["verdicts"][["model", "cause"]].to_numpy().tolist() == [["stage", 2], ["new", 2]]
    with pytest.raises(fe.InputError, match="same index"):
        fe.validate(data.y, {"a": fe.Ranking(pd.Series(data.x)[::-1]), "b": pd.Series(data.risk)}, **AT)


def test_thresholds_give_the_tables_of_the_statistics(tmp_path):
    data = cohort()
    risks, at = {"old": data.net_risk * 0.8, "new": data.risk}, AT | {"thresholds": [0.075, 0.25]}
    report = fe.validate(data.y, risks, **at)
    old, new = (fe.classification(data.y, risk, **at) for risk in risks.values())
    contrasts = fe.compare(new, old)
    for name, expected in [
        ("classification", new.table),
        ("per_thousand", new.per_thousand),
        ("classification_contrasts", contrasts.table),
    ]:
        np.testing.assert_allclose(report.rows(name, model="new")[FIGURES], expected[FIGURES])
    for threshold, moves in report.tables["reclassification"].groupby("threshold"):
        expected = contrasts.reclassification.query(f"threshold == {threshold}")
        withheld = expected["n"].between(1, 4).any()
        np.testing.assert_allclose(moves["observed"], expected["observed"] * (np.nan if withheld else 1))
    assert "7.5%" in str(report) and reopens_and_renders(report, tmp_path)


def test_one_person_who_moves_is_not_described():
    data = cohort()
    other = np.where(np.arange(600) == np.argmin(data.risk), 0.9, data.risk)
    moves = fe.validate(data.y, {"a": data.risk, "b": other}, **AT, thresholds=0.25).tables["reclassification"]
    assert moves["n"][1] == 1 and moves[["observed", "se", "lower", "upper"]].isna().all(axis=None)


def test_every_study_takes_thresholds_and_imputations_are_pooled():
    data, at = cohort(), AT | {"thresholds": 0.25}
    noisy = [np.clip(data.risk * np.exp(0.2 * data.rng.normal(size=600)), 0, 1) for _ in range(3)]
    pooled = fe.validate(data.y, {"a": data.risk, "b": fe.Imputed(noisy)}, **at)
    each = [fe.net_benefit(data.y, risk, **at).at(0.25) for risk in noisy]
    row = pooled.rows("classification", model="b", metric="net_benefit").iloc[0]
    assert row["value"] == pytest.approx(np.mean([one.value for one in each]))
    assert row["se"] > np.mean([one.se for one in each]) and len(pooled.tables["reclassification"]) == 4
    for study, options in [(fe.cross_validate, {"cv": 2}), (fe.bootstrap_validate, {"n_resamples": 20})]:
        report = study(fe.CauseSpecificCox(), data.X, data.y, **at, **options, n_jobs=1)
        assert report.tables["classification"]["threshold"].tolist() == [0.25] * 6


def test_few_events_says_how_many_more_people():
    y = fe.Outcome([0.5] * 25 + [2] * 175, [1] * 25 + [0] * 175)
    report = fe.validate(y, np.linspace(0.2, 0.05, 200), horizon=1)
    assert "roughly 600 people more" in report.findings.set_index("code").loc["few-events", "message"]


def test_plain_survival_data_never_hear_of_competing_events(tmp_path):
    data = cohort()
    y = np.array(list(zip(data.event > 0, data.duration, strict=True)), [("died", bool), ("years", float)])
    report = fe.validate(y, fe.CauseSpecificCox().fit(data.X, y), X=data.X, horizon=1)
    assert "ompeting" not in str(report) + " ".join(report.about["methods"]) and "Aalen" not in str(report)
    assert set(report.tables["accuracy"]["model"]) == {"model", "Kaplan–Meier"}


def test_a_ranking_is_never_taken_for_risks():
    data = cohort()
    ranking = fe.Ranking(data.x > 0)
    assert fe.auc(data.y, ranking, **AT).value == fe.auc(data.y, data.x > 0, **AT).value
    for call, message in [
        (lambda: fe.brier_score(data.y, ranking, **AT), "only puts people in order"),
        (lambda: fe.validate(data.y, ranking, **AT, thresholds=0.2), "a Ranking gives none"),
        (lambda: fe.validate(data.y, data.stage.codes + 1, **AT), "pass it as a Ranking"),
    ]:
        with pytest.raises(fe.InputError, match=message):
            call()


def test_curves_are_recalibrated_as_their_column_is():
    data = cohort()
    fitted = fe.Recalibrated(data.curves, horizon=1.0, method="line").fit(data.X, data.y)
    expected = fe.recalibrate(data.y, data.risk, **AT, method="line")(data.risk)
    np.testing.assert_allclose(np.median(fitted.predict_risk(data.X, **AT) - expected), 0, atol=1e-9)


def test_the_incidence_curves_end_where_the_risk_set_empties():
    y = fe.Outcome([1, 2, 3, 4, 12], [1, 0, 2, 1, 1], entry=[0, 0, 0, 0, 10])
    incidence = fe.validate(y, [0.4, 0.3, 0.2, 0.3, 0.1], cause=1, horizon=3).rows("incidence", cause=1)
    assert incidence["time"].max() == pytest.approx(4, abs=0.02) and incidence["incidence"].iloc[-2] == 0.25
