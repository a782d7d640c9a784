"""Subgroups, periods and centres."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit

import firstevent as fe
import simulation

AT = {"cause": 1, "horizon": 1}
FIGURES = ["value", "se", "lower", "upper"]


@pytest.fixture(scope="module")
def data():
    data = simulation.cohort(2400, 3)
    data.sex, data.year = data.rng.choice(["f", "m"], 2400), data.rng.choice([2019, 2020, 2021], 2400)
    data.centre = data.rng.choice(list("ABCDEF"), 2400)
    data.models = {"true": data.risk, "noisy": expit(logit(data.risk) + data.rng.normal(0, 0.5, 2400))}
    return data


def level(report, table, variable, name, **columns):
    return report.rows(table, variable=variable, level=name, **columns)


@pytest.mark.parametrize("design", ["plain", "weight", "entry", "cluster", "dependent"])
def test_each_level_is_a_report_of_its_own(design):
    data = simulation.cohort(2000, 1, entry=design == "entry", on_x=0.9 * (design == "dependent"))
    n = len(data.y)
    columns = {"weight": data.rng.uniform(0.5, 2, n), "cluster": data.rng.integers(60, size=n)}
    y = data.y.replace(**{design: columns[design]}) if design in columns else data.y
    by, models = {"sex": data.rng.choice(["f", "m"], n), "old": data.z > 0}, {"a": data.risk, "b": data.risk**1.2}
    report = fe.validate(y, models, by=by, thresholds=[0.2, 0.3], **AT)
    for variable, name, rows in [("sex", "f", by["sex"] == "f"), ("old", "1", by["old"])]:
        alone = fe.validate(y[rows], {model: risk[rows] for model, risk in models.items()}, **AT)
        found = level(report, "metrics_by", variable, name)
        np.testing.assert_allclose(found[FIGURES], alone.metrics[FIGURES], rtol=1e-9)
        assert found.censoring.tolist() == alone.metrics.censoring.tolist()
        assert (found.n == rows.sum()).all() and (found.n_events == alone.weights.n_events[0]).all()
        np.testing.assert_allclose(level(report, "contrasts_by", variable, name)[FIGURES], alone.contrasts[FIGURES])
        np.testing.assert_allclose(level(report, "calibration_by", variable, name).observed, alone.calibration.observed)
        assert level(report, "net_benefit_by", variable, name, model="a").threshold.tolist() == [0.2, 0.3]
        observed = report.rows("subgroups", by=variable, subgroup=name, model="a").observed.item()
        assert observed == pytest.approx(found.value[0])


def test_levels_are_contrasted_and_years_are_ordered(data):
    report = fe.validate(data.y, data.risk, by=pd.DataFrame({"sex": data.sex, "year": data.year}), **AT)
    women, men = (level(report, "metrics_by", "sex", name, metric="auc").iloc[0] for name in "fm")
    found = level(report, "level_contrasts", "sex", "m", metric="auc").iloc[0]
    assert found.reference == "f" and found.value == pytest.approx(men.value - women.value)
    assert found.se == pytest.approx(np.hypot(men.se, women.se)) and found.lower < 0 < found.upper
    assert (
        report.about["ordered"] == ["year"] and len(report.rows("level_contrasts", variable="year", metric="auc")) == 3
    )


def test_levels_that_share_people_are_contrasted_as_pairs(data):
    twice = np.tile(np.arange(2400), 2)
    y, risk = data.y[twice].replace(id=twice), np.concatenate(list(data.models.values()))
    report = fe.validate(y, risk, by=np.repeat([0, 1], 2400), censoring="marginal", **AT)
    paired = fe.compare(*(fe.auc(data.y, data.models[name], **AT) for name in ("noisy", "true")))
    found = report.rows("level_contrasts", metric="auc").iloc[0]
    assert found.value == pytest.approx(paired.value) and found.se == pytest.approx(paired.se, rel=0.01)


@pytest.mark.parametrize("modelled", [False, True])
def test_a_slice_that_is_one_cluster_keeps_its_interval(data, modelled):
    censoring = fe.CoxCensoring({"x": data.x, "centre": data.centre}) if modelled else "marginal"
    plain, clustered = (
        fe.validate(y, data.risk, by=data.centre, censoring=censoring, **AT)
        for y in (data.y, data.y.replace(cluster=data.centre))
    )
    for name in ("metrics_by", "subgroups"):
        np.testing.assert_allclose(clustered.tables[name][FIGURES[1:]], plain.tables[name][FIGURES[1:]])
    assert clustered.subgroups.se.min() > 0.01


def test_a_slice_without_follow_up_is_not_estimable(data):
    lost = np.where(data.year == 2021, 0.4, np.inf)
    y = fe.Outcome(np.minimum(data.duration, lost), data.event * (data.duration <= lost))
    report = fe.validate(y, data.risk, by={"year": data.year}, **AT)
    rows = level(report, "metrics_by", "year", "2021")
    assert rows.value.isna().all() and set(rows.note) == {"its follow-up does not reach the horizon"}
    assert report.subgroups.observed.isna().tolist() == [False, False, True]
    assert "subgroup-miscalibration" not in set(report.findings.code)


def test_no_difference_of_rows_is_a_few_people(data):
    labels = np.repeat(["A", "B", "C"], [149, 150, 1])
    report = fe.validate(data.y[:300], data.risk[:300], by=labels, **AT)
    assert report.subgroups.n.tolist() == [150, 150] and report.calibration_by.n.min() >= 5
    assert "fewer than 5 people" in report.about["notes"][0]

    region = np.where(data.centre < "C", "north", np.where(data.centre < "E", "south", "west"))
    region[np.flatnonzero(data.centre == "A")[0]] = "south"
    report = fe.validate(data.y, data.risk, centre=data.centre, by={"region": region}, **AT)
    assert set(report.subgroups.subgroup) == {"north or south", "west"}


@pytest.mark.parametrize(
    ("sizes", "levels", "remedy"),
    [
        ({0: 2, 1: 40, 2: 40, 3: 18}, {"0 to 1": 42, "2": 40, "3": 18}, "neighbouring labels are joined"),
        ({9: 1, 23: 4, 41: 45, 50: 47, 63: 2, 69: 1}, {"9 to 23": 5, "41": 45, "50 to 69": 50}, "are joined"),
        ({1: 2, 2: 48, 3: 40, None: 10}, {"1 to 2": 50, "3": 40, "(missing)": 10}, "are joined"),
        ({1: 50, 2: 20, 3: 28, None: 2}, {"1": 50, "2 or (missing)": 22, "3": 28}, "no value are counted with 2"),
        ({1: 2, 2: 20, 3: 76, None: 2}, {"1 to 2 or (missing)": 24, "3": 76}, "(missing) is counted with 1 to 2"),
        ({"a": 1, "b": 60, "c": 39}, {"b": 60, "c or (rare)": 40}, "alone, so those people are counted with c"),
        ({"a": 3, "b": 94, "c": 3}, {"b": 94, "(rare)": 6}, "they are shown together as (rare)"),
    ],
)
def test_rare_labels_join_their_neighbours_if_they_have_an_order(data, sizes, levels, remedy):
    labels = np.repeat(np.array(list(sizes), object), list(sizes.values()))
    report = fe.validate(data.y[:100], data.risk[:100], by={"x": labels}, **AT, n_resamples=0)
    assert list(zip(report.subgroups.subgroup, report.subgroups.n, strict=True)) == list(levels.items())
    assert report.about["notes"][0].endswith(f"{remedy}.")
    assert report.about["ordered"] == ["x"] * all(isinstance(label, int) for label in sizes)


def test_neighbours_are_joined_until_they_hold_five_people_who_count(data):
    person = np.arange(120) // 3
    y = data.y[:120].replace(id=person, weight=(person > 1) * 1.0)
    report = fe.validate(y, data.risk[:120], by=np.minimum(person, 12), **AT, n_resamples=0)
    assert report.subgroups.subgroup.tolist() == ["0 to 6", "7 to 11", "12"]


def test_ordered_levels_that_are_joined_beside_another_variable_stay_in_order(data):
    year = np.repeat([1, 2, 3, 4, 5], 40)
    site = np.repeat(list("abcde"), 40)
    site[0] = "c"
    report = fe.validate(data.y[:200], data.risk[:200], by={"site": site, "year": year}, **AT, n_resamples=0)
    assert report.rows("subgroups", by="year").subgroup.tolist() == ["1 to 3", "4", "5"]


@pytest.mark.parametrize("n_levels", [2, 6])
def test_the_test_of_the_levels_names_its_correction_and_is_never_certain(data, n_levels):
    rows = np.tile(np.arange(100), n_levels)
    by = np.roll(np.arange(len(rows)) // 100, 1)
    page = fe.validate(data.y[rows], data.risk[rows] * (1 + 1e-5 * by), by=by, **AT, n_resamples=0).to_html()
    assert ("correction for the number of levels" in page) == (n_levels > 2)
    assert re.search(r"have equal risk[^:]*: p &gt; 0.99", page)


def test_centres_are_pooled_on_their_scales(data):
    risk = np.where(data.centre < "C", data.risk * 0.55, data.risk)
    report = fe.validate(data.y, risk, centre=data.centre, **AT)
    pooled = report.heterogeneity.set_index("metric")
    ratios, aucs = (report.rows("metrics_by", variable="centre", metric=name) for name in ("oe_ratio", "auc"))
    on_log = fe.meta_analyse(np.log(ratios.value), ratios.se / ratios.value)
    on_logit = fe.meta_analyse(logit(aucs.value), aucs.se / (aucs.value * (1 - aucs.value)), cautious=True)
    assert pooled.value.oe_ratio == pytest.approx(np.exp(on_log.value)) and pooled.tau.oe_ratio == pytest.approx(
        on_log.tau
    )
    assert pooled.prediction_upper.auc == pytest.approx(expit(on_logit.prediction_upper))
    assert "observed/expected" in report.rows("findings", code="centres-differ").message.item()
    assert "centres-differ" not in set(fe.validate(data.y, data.risk, centre=data.centre, **AT).findings.code)


def test_a_small_centre_is_listed_with_the_reason(data):
    centre = data.centre.copy()
    centre[np.flatnonzero(data.duration > 1)[:12]] = "G"
    report = fe.validate(data.y, data.risk, centre=centre, **AT)
    rows = level(report, "metrics_by", "centre", "G").set_index("metric").loc[["oe_ratio", "auc"]]
    assert rows.value.isna().all() and rows.note.str.contains("cases").all()
    assert report.heterogeneity.n_centres.tolist() == [6] * 4


def own_reports(data, **changes):
    return {
        name: fe.validate(data.y[rows], {model: risk[rows] for model, risk in data.models.items()}, **AT | changes)
        for name in "ABCDEF"
        if (rows := data.centre == name).any()
    }


def test_pooled_reports_give_the_figures_of_the_joined_rows(data, tmp_path):
    paths = {name: tmp_path / name for name in "ABCDEF"}
    for name, report in own_reports(data).items():
        report.to_json(paths[name])
    pooled, joined = fe.pool(paths), fe.validate(data.y, data.models, centre=data.centre, **AT)
    for name in ("heterogeneity", "metrics_by", "contrasts_by"):
        pd.testing.assert_frame_equal(pooled.tables[name], joined.tables[name], rtol=1e-9)
    assert pooled.about["n"] == 2400 and "6 centres" in pooled.verdicts.verdict[0]
    pooled.to_json(tmp_path / "pooled.json")
    with pytest.raises(fe.InputError, match="own report"):
        fe.pool({"A": paths["A"], "all": tmp_path / "pooled.json"})


@pytest.mark.parametrize(
    ("change", "message"),
    [({"cause": 2}, "same causes"), ({"horizon": 0.5}, "same horizons"), ({"time_unit": "days"}, "same unit")],
)
def test_reports_that_differ_are_not_pooled(data, change, message):
    first = fe.validate(data.y[:500], data.risk[:500], **AT)
    with pytest.raises(fe.InputError, match=message):
        fe.pool({"a": first, "b": fe.validate(data.y[500:], data.risk[500:], **AT | change)})
    with pytest.raises(fe.InputError, match="are the same"):
        fe.pool({"a": first, "b": first})


@pytest.mark.parametrize("clustered", [False, True])
def test_internal_external_validation_from_two_centres(data, clustered):
    y = data.y.replace(cluster=data.sex) if clustered else data.y
    report = fe.cross_validate(fe.CauseSpecificCox(), data.X, y, centre=data.sex, cv="centre", **AT)
    men = data.sex == "m"
    risk = fe.CauseSpecificCox().fit(data.X[~men], data.y[~men]).predict_risk(data.X[men], **AT)
    found = level(report, "metrics_by", "centre", "m", metric="oe_ratio").value.item()
    assert found == pytest.approx(fe.observed_expected_ratio(data.y[men], risk, **AT).value)
    assert report.heterogeneity.n_centres.tolist() == [2] * 4 and "internal–external" in report.about["methods"][0]
    with pytest.raises(fe.InputError, match="needs centre"):
        fe.cross_validate(fe.CauseSpecificCox(), data.X, y, cv="centre", **AT)


def test_the_outcome_among_the_covariates_is_left_out_with_a_note(data):
    frame = pd.DataFrame({"x": data.x, "days": data.duration * 365.25, "event": data.event, "sex": data.sex})
    report, clean = (fe.validate(data.y, data.risk, X=X, by="sex", **AT) for X in (frame, frame[["x", "sex"]]))
    assert report.about["notes"][0].startswith("The columns days and event hold the outcome")
    pd.testing.assert_frame_equal(report.checks, clean.checks)


def test_many_small_centres_do_not_inflate_the_pooled_ratio():
    rng = np.random.default_rng(0)
    risk = rng.uniform(0.1, 0.3, 1500)
    case = rng.random(1500) < risk
    report = fe.validate(fe.Outcome(2 - 1.5 * case, 1 * case), risk, centre=np.arange(1500) % 60, n_resamples=0, **AT)
    pooled = report.rows("heterogeneity", metric="oe_ratio").iloc[0]
    centres = report.rows("metrics_by", metric="oe_ratio").dropna(subset="value")
    overall = case.mean() / risk.mean()
    assert np.exp(fe.meta_analyse(np.log(centres["value"]), centres["se"] / centres["value"]).value) > overall + 0.07
    assert pooled["value"] == pytest.approx(overall, abs=0.02) and "ratio is multiplied by" in pooled["note"]
    assert "first-order bias" in (page := report.to_html()) and "ratio is multiplied by" in page
