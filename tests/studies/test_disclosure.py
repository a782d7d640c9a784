"""Reports are shared, so no row of theirs, and no step between two rows, may be one to four people."""

from itertools import pairwise

import numpy as np
import pytest
from matplotlib.figure import Figure

import firstevent as fe
import simulation

AT = {"cause": 1, "horizon": 1.0}


def cohort(n, rows_each=1):
    """With several rows each, a quarter of the people also have no weight, and so hide nobody."""
    data, person = simulation.cohort(n, 2), np.arange(n) // rows_each
    counted = (person % 4 > 0) | (rows_each == 1)
    y = data.y if rows_each == 1 else data.y.replace(weight=counted * 1.0, id=person)

    def between(cuts, values, among=True):
        ranges = pairwise(sorted(cuts))
        return {len(set(person[(values > low) & (values <= high) & counted & among])) for low, high in ranges}

    return data, y, between


def handfuls(counts):
    return set(counts) & {1, 2, 3, 4}


def is_spread(points, risk, between):
    """Whether the points of a smooth curve, which are rounded risks, keep clear of each other and of the tails."""
    rounding = 1e-4 * np.ptp(risk)
    tails = between([-1, points.min() + rounding], risk) | between([points.max() - rounding, 2], risk)
    return min(tails) >= 5 and not handfuls(between([-1, *points + rounding, 2], risk))


@pytest.mark.parametrize(("n", "rows_each"), [(12, 1), (40, 1), (400, 1), (240, 3)])
def test_no_row_or_step_along_the_risk_is_a_handful_of_people(n, rows_each):
    data, y, between = cohort(n, rows_each)
    stage = np.digitize(data.risk, np.sort(data.risk)[[1, n // 2, -2]])
    risks = {"a": data.risk, "b": data.risk**1.3, "stage": fe.Ranking(stage)}
    report = fe.validate(y, risks, **AT, by={"half": data.z > 0}, n_resamples=0)
    for name in {"calibration", "groupings", "censoring_by_group", "calibration_by", "ranking_levels"}:
        assert (report.rows(name)["n"] >= 5).all()
    assert report.ranking_levels["n"].sum() == y.n_people or rows_each > 1
    for model in "ab":
        risk, bars = risks[model], report.rows("distribution", model=model)
        assert bars["n"].sum() == n and not handfuls(between([-1, *bars["high"]], risk))
        assert bars["n"].tolist() == np.histogram(risk, [0, *bars["high"]])[0].tolist()
        tables = [report.rows(name, model=model) for name in ("classification", "per_thousand", "net_benefit", "roc")]
        cuts = {cut for table in tables if len(table) for cut in table["threshold"].dropna()}
        assert len(cuts) > n // 40 and not handfuls(between([-1, *cuts, 2], risk))
        if len(smooth := report.rows("smooth", model=model)):
            assert is_spread(smooth["predicted"], risk, between)
        for level, rows in report.rows("net_benefit_by", model=model).groupby("level"):
            among = (data.z > 0).astype(str) == level
            assert not handfuls(between([-1, *rows["threshold"], 2], risk, among))
    for name in ("classification_contrasts", "reclassification"):
        for model in "ab":
            assert set(report.rows(name)["threshold"]) <= set(report.rows("classification", model=model)["threshold"])


@pytest.mark.parametrize(("n", "rows_each"), [(60, 1), (600, 1), (600, 3)])
def test_no_step_in_time_is_a_handful_of_events(n, rows_each):
    data, y, between = cohort(n, rows_each)
    times = np.linspace(0.05, 1, 20)
    report = fe.validate(y, fe.Curves(np.outer(data.risk, times), times, causes=[1]), **AT, n_resamples=0)
    for name, column in [("calibration_in_time", "time"), ("scores_in_time", "horizon")]:
        for cause, rows in report.rows(name).groupby("cause"):
            assert 1.0 in set(rows[column]) and rows[column].nunique() > n // 100
            steps = [step for step in pairwise(sorted({0, *rows[column]})) if step != (0, 1.0)]  # that one is asked for
            assert not any(handfuls(between(step, data.duration, data.event == cause)) for step in steps)


@pytest.mark.parametrize("n", [30, 205])
def test_a_small_cohorts_incidence_curves_are_whole_exact_steps_above_regular_ticks(n):
    data, y, _ = cohort(n)
    report = fe.validate(y, data.risk, **AT, n_resamples=0)
    ax = report.plot("incidence", ax=Figure().add_subplot())
    for line, cause in zip(ax.lines, y.causes, strict=True):
        time, incidence = line.get_data()
        assert line.get_drawstyle() == "steps-post" and np.diff([*time, data.duration.max()]).max() < time[-1] / 150
        exact = fe.aalen_johansen(y).table_at(time).set_index("cause").loc[cause]
        np.testing.assert_array_equal(incidence, exact["incidence"])
    at_risk = [str(np.sum(data.duration >= tick)) for tick in ax.get_xticks()]
    assert [text.get_text() for text in ax.texts] == ["At risk", *at_risk]
    assert np.ptp(np.diff(ax.get_xticks())) < 1e-12


def test_stated_thresholds_stay_and_single_statistics_are_exact():
    data, y, _ = cohort(100)
    highest = np.sort(data.risk)[-3:-1].tolist()
    report = fe.validate(y, data.risk, **AT, thresholds=highest, censoring="marginal")
    exact = fe.classification(y, data.risk, **AT, thresholds=highest).table
    np.testing.assert_allclose(report.classification["value"], exact["value"])
    whole = fe.net_benefit(y, data.risk, **AT).table.set_index("threshold")
    shown = report.net_benefit.set_index("threshold")
    assert len(shown) < len(whole)
    np.testing.assert_allclose(shown["net_benefit"], whole["net_benefit"][shown.index])
    assert fe.grouped_calibration(y, data.risk, **AT, groups=50).table["n"].tolist() == [2] * 50


def test_imputed_and_refitted_reports_hold_no_handful_either():
    data, y, between = cohort(150)
    noise = np.random.default_rng(0).uniform(0.8, 1, (3, 150))
    imputed = fe.validate(y, fe.Imputed(list(data.risk * noise)), **AT, groups=60, n_resamples=0)
    assert not handfuls(imputed.distribution["n"]) and not handfuls(imputed.calibration["n"])
    model = fe.CauseSpecificCox()
    refitted = fe.bootstrap_validate(model, data.X, y, **AT, groups=60, n_resamples=20, n_jobs=1)
    risk = model.fit(data.X, y).predict_risk(data.X, **AT)
    assert refitted.apparent_calibration["n"].min() >= 5
    assert is_spread(refitted.apparent_smooth["predicted"], risk, between)


@pytest.mark.parametrize(("above", "sizes"), [(4, [200]), (5, [195, 5])])
def test_a_note_tells_of_a_cut_point_that_was_not_used(above, sizes):
    data = simulation.cohort(200)
    report = fe.validate(data.y, data.risk, **AT, groups=[np.sort(data.risk)[-above - 1]])
    assert report.calibration["n"].tolist() == sizes
    assert ("joined to a neighbour" in report.to_html()) == (len(sizes) == 1)


def test_groups_between_cut_points_show_the_ranges_that_were_used():
    y, risk = simulation.cohort(100).y, np.repeat([0.05, 0.07, 0.15, 0.5, 0.8], [30, 2, 28, 38, 2])
    report = fe.validate(y, risk, **AT, groups=[0.05, 0.1, 0.2, 0.7], n_resamples=0)
    assert report.calibration[["low", "high", "n"]].to_numpy().tolist() == [
        [0, 0.05, 30],
        [0.05, 0.2, 30],
        [0.2, 1, 40],
    ]
    page = report.to_html()
    assert all(label in page for label in ["1: up to 5%", "2: over 5% to 20%", "3: over 20%"])
    imputed = fe.Imputed([risk, risk * 0.9])
    assert fe.validate(y, imputed, **AT, groups=[0.2], n_resamples=0).calibration["high"].tolist() == [0.2, 1]
    assert "high" not in fe.validate(y, imputed, **AT, groups=[0.2, 0.75], n_resamples=0).calibration
