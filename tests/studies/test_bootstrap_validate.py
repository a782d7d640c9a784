from functools import cache

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import firstevent as fe
import simulation
from firstevent.resampling.instability import instability_table
from firstevent.resampling.refit import Study
from refit_models import Fussy, Neighbours

DATA = simulation.cohort(400)
IN_THE_LARGE = ["difference", "oe_ratio", "intercept"]
AT = {"cause": 1, "horizon": 1.0}


def run(models, X=DATA.X, y=DATA.y, **settings):
    return fe.bootstrap_validate(models, X, y, **{**AT, "n_jobs": 1, "n_resamples": 20, **settings})


def by_metric(report, table="metrics", **which):
    return report.rows(table, **which).set_index("metric")


@cache
def pair():
    return run({"none": fe.AalenJohansen(), "cox": fe.CauseSpecificCox()}, n_resamples=79)


def test_a_model_that_memorises_noise_is_found_out():
    data = simulation.cohort(1500)
    report = run(Neighbours(), np.random.default_rng(1).normal(size=(1500, 5)), data.y)
    auc, slope = by_metric(report, "optimism").loc["auc"], by_metric(report).loc["slope"]
    assert auc.apparent > 0.95 and auc.harrell > 0.8
    assert auc.corrected == by_metric(report).value["auc"] == pytest.approx(0.5, abs=0.04)
    assert -0.5 < slope.lower < 0 < slope.upper < 0.5
    assert np.ptp(report.calibration.observed) < 0.15 and np.ptp(report.apparent_calibration.observed) > 0.6
    assert "error-changes-with-risk" in set(report.findings.code) and "barely" in report.verdicts.verdict[0]


def test_corrected_figures_are_near_those_on_fresh_people():
    def with_noise(data):
        return np.column_stack([data.X, data.rng.normal(size=(len(data.X), 35))])

    fresh, errors = simulation.cohort(10_000, 99), []
    fresh_X = with_noise(fresh)
    for seed in range(6):
        X, y = with_noise(data := simulation.cohort(400, seed)), data.y
        truth = fe.auc(fresh.y, fe.CauseSpecificCox().fit(X, y).predict_risk(fresh_X, **AT), **AT).value
        errors.append(
            by_metric(run(fe.CauseSpecificCox(), X, y), "optimism").loc["auc", ["apparent", "corrected"]] - truth
        )
    apparent, corrected = np.mean(errors, axis=0)
    assert apparent > 0.06 and abs(corrected) < 0.025


def test_apparent_figures_are_those_of_the_model_fitted_to_everyone():
    risk = fe.CauseSpecificCox().fit(DATA.X, DATA.y).predict_risk(DATA.X, **AT)
    apparent = by_metric(pair(), "apparent_metrics", model="cox")
    assert apparent.value["brier"] == pytest.approx(fe.brier_score(DATA.y, risk, **AT).value, abs=1e-12)


def test_refits_of_the_overall_risk_vary_by_its_standard_error():
    none = by_metric(pair(), model="none")
    assert none.se["expected"] == pytest.approx(none.se["observed"], rel=0.2)
    assert none.loc["auc", ["value", "lower", "upper"]].tolist() == [0.5, 0.5, 0.5]
    row = pair().rows("instability", model="none").iloc[0]
    assert row.upper - row.lower == pytest.approx(2 * 1.96 * none.se["observed"], rel=0.25)


def test_intervals_and_bands_add_refitting_to_those_of_cross_validation():
    models = {"none": fe.AalenJohansen(), "cox": fe.CauseSpecificCox()}
    fixed, refitted = fe.cross_validate(models, DATA.X, DATA.y, **AT, n_jobs=1, n_resamples=79), pair()
    narrow, wide = by_metric(fixed, model="cox"), by_metric(refitted, model="cox")
    pd.testing.assert_series_equal(narrow.value, wide.value)
    added = by_metric(refitted, "optimism", model="cox").refit_sd.mask(wide.index.isin(IN_THE_LARGE), 0)
    np.testing.assert_allclose(wide.se, np.hypot(narrow.se, added))
    for name in ("brier", "slope", "auc"):
        assert wide.lower[name] < narrow.lower[name] and wide.upper[name] > narrow.upper[name]
    assert (refitted.contrasts.se > fixed.contrasts.se)[3:].all()  # the null model has no slope
    for table in ("calibration", "smooth"):
        narrow, wide = fixed.rows(table, model="cox"), refitted.rows(table, model="cox")
        assert (wide.lower < narrow.lower).all() and (wide.upper > narrow.upper).all()
        assert (wide.band_lower < wide.lower).all() and (wide.band_upper > wide.upper).all()
    assert "development of the model" in refitted.about["uncertainty"]


def test_two_copies_of_a_model_do_not_differ():
    contrasts = run({"a": fe.CauseSpecificCox(), "b": fe.CauseSpecificCox()}).contrasts
    assert (contrasts[["value", "se"]] == 0).all(axis=None) and (contrasts.p_value == 1).all()


def test_clusters_are_resampled_whole():
    copies = np.arange(100).repeat(9)
    columns = DATA.duration[copies], DATA.event[copies]
    spreads = [
        by_metric(run(fe.AalenJohansen(), DATA.X[copies], y, n_resamples=60), "optimism").refit_sd["expected"]
        for y in (fe.Outcome(*columns), fe.Outcome(*columns, cluster=copies))
    ]
    assert spreads[1] / spreads[0] == pytest.approx(3, rel=0.3)


def test_counting_by_weight_is_counting_by_copies():
    y, drawn = fe.Outcome(DATA.duration, DATA.event, weight=1 + (DATA.x > 0)), 1 + np.arange(400) % 3
    study, rows = Study(DATA.X, y, [1], [1.0], np.ones(1), []), np.arange(400)
    weighted = study.refit(fe.AalenJohansen(), 0, rows, None, drawn).risks[1, 1.0]
    np.testing.assert_allclose(weighted, fe.aalen_johansen(y[rows.repeat(drawn)]).at(1, cause=1).value)
    assert y.weight.max() == 2


@pytest.mark.parametrize("design", ["entry", "weight", "three clusters"])
def test_every_design_gives_intervals(design):
    data = simulation.cohort(400, entry=design == "entry")
    n = len(data.y)
    more = {"entry": {"entry": data.entry}, "weight": {"weight": np.arange(n) % 3}}.get(
        design, {"cluster": np.arange(n) % 3}
    )
    figures = by_metric(run(fe.CauseSpecificCox(), data.X, fe.Outcome(data.duration, data.event, **more)))
    figures = figures.loc[["oe_ratio", "slope", "brier", "auc"]]
    assert ((figures.lower < figures.value) & (figures.value < figures.upper)).all()


def test_failed_refits_are_counted():
    X = np.column_stack([np.arange(400) // 4, DATA.x])  # the model needs one of the first four rows
    report = run(Fussy(needs=[0]), X, n_resamples=150)
    n_failed = report.rows("refits", kind="bootstrap").n_failed[0]
    assert 0 < n_failed == report.failures["count"].sum() and f"{n_failed} of the 150" in report.about["notes"][0]
    with pytest.raises(ValueError, match="more than 10% of its 20 bootstrap refits"):
        run(Fussy(needs=DATA.x[:1]))
    with pytest.raises(ValueError, match="cannot be fitted to these data: ArithmeticError"):
        run(Fussy(needs=[99]))
    with pytest.raises(ValueError, match="n_resamples needs"):
        run(Neighbours(), n_resamples=0)


def test_instability_is_measured_from_each_persons_own_risk_and_holds_no_row():
    y, risk = DATA.y[:95], np.linspace(0.1, 0.9, 95)
    table = instability_table(y, risk, risk[y.timeline.order] + np.array([[-0.02], [0.0], [0.02]]))
    assert table.n.sum() == 95 and table.n.min() >= 10
    np.testing.assert_allclose(
        table[["lower", "median", "upper"]].sub(table.predicted, axis=0), [[-0.02, 0, 0.02]] * 9, atol=1e-9
    )


def test_the_instability_plot():
    table = pair().rows("instability", model="cox")
    for result in (pair(), table, {"mine": table}):
        ax = fe.plots.instability(result, Figure().subplots())
        np.testing.assert_array_equal(ax.lines[-1].get_xydata(), table[["predicted", "median"]])
    assert "Risk from a refit" in pair().to_html()
    for bad in (pair().metrics, {"both": pair()}, pd.concat([table, table.assign(horizon=2.0)]), 3):
        with pytest.raises(ValueError, match="needs"):
            fe.plots.instability(bad, Figure().subplots())
