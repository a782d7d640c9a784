"""The automatic choice of censoring weights, and the life tables within strata that it takes under entry."""

import numpy as np
import pandas as pd
import pytest
from benchmarks.designs import follow_up
from pytest import approx

import firstevent as fe
import simulation
from firstevent.estimation.censoring_choice import CensoringChoice, choose_censoring
from firstevent.estimation.censoring_strata import CensoringStrata
from firstevent.estimation.follow_up import median_follow_up
from firstevent.estimation.groups import Groups
from firstevent.estimation.status import Status

AT = {"cause": 1, "horizon": 1.0}
IN_REPORT = {"ratio": "oe_ratio", **{name: name for name in ("brier", "scaled_brier", "auc", "c_index", "slope")}}


@pytest.mark.parametrize(("entry", "weights"), [(False, "cox"), (True, "strata")])
def test_auto_gives_the_figures_of_a_report(entry, weights):
    data = simulation.cohort(3000, 2, on_x=0.8, entry=entry)
    report = fe.validate(data.y, data.risk, **AT, n_resamples=0)
    rows = report.metrics.set_index("metric")
    assert set(rows.censoring) == {weights}
    for name, metric in IN_REPORT.items():
        estimate = simulation.ESTIMATES[name](data.y, data.risk, **AT, censoring="auto")
        assert [estimate.value, estimate.se] == approx([rows.value[metric], rows.se[metric]], rel=1e-9)
    groups = fe.grouped_calibration(data.y, data.risk, **AT, censoring="auto").table
    assert groups.observed.tolist() == approx(report.calibration.observed.tolist())


def test_strata_are_scaled_by_survival_to_entry():
    """In the first stratum 10 of 100 fail, in 95 person-years, and then 90 enter. The second has 100 and no event."""
    counts = [10, 90, 90, 100]
    duration, event, entry, stratum = np.repeat(
        [[1, 4, 4, 4], [1, 0, 0, 0], [0, 0, 2, 0], [0, 0, 0, 1]], counts, axis=1
    )
    survival = np.exp(-10 / 95)
    size = 100 + 90 / survival
    status = Status(fe.Outcome(duration, event, entry=entry), 1, 3.0, CensoringStrata(stratum))
    assert status.risk == approx((1 - survival) * size / (size + 100))


def test_a_stratum_that_follow_up_cannot_support_is_joined():
    y = fe.Outcome([1, 2, 4, 4, 4, 4], [1, 0, 0, 0, 0, 0], entry=[0, 1, 0, 0, 0, 0])
    assert CensoringStrata(np.array([0, 0, 1, 1, 2, 2])).supported(y, 3.0).tolist() == [0, 0, 0, 0, 1, 1]


def test_a_stratum_that_enters_late_borrows_its_early_hazard():
    """Nobody in the top tenth is seen in the first third of the time."""
    rng = np.random.default_rng(0)
    cohort = follow_up.people(rng.normal(size=100_000), rng)
    stratum = np.searchsorted([-1.28, -0.6, 0, 0.6, 1.28], cohort.x)
    entry = np.where(stratum == 5, 5 / 3, 0)
    seen = cohort.time > entry
    y = follow_up.follow(cohort, np.inf)[seen].replace(entry=entry[seen])
    status, top = Status(y, 1, 5.0, CensoringStrata(stratum[seen])), y.timeline.sort(stratum[seen]) == 5
    assert status.ipcw.sum() == approx(1) and status.ipcw[top].sum() == approx(0.1, abs=0.005)
    assert np.average(status.case[top], weights=status.ipcw[top]) == approx(cohort.risk[stratum == 5].mean(), abs=0.02)


def test_strata_do_not_depend_on_the_order_of_tied_rows_or_the_scale_of_weights():
    data = simulation.cohort(400, 4, ticks=10, entry=True)
    order, weight = data.rng.permutation(len(data.risk)), data.rng.uniform(0.5, 2, len(data.risk))
    first, second = (
        fe.concordance_index(y, risk, **AT, censoring=CensoringChoice(CensoringStrata.of([risk], 6)))
        for y, risk in [
            (data.y.replace(weight=weight), data.risk),
            (data.y.replace(weight=100 * weight)[order], data.risk[order]),
        ]
    )
    assert [first.value, first.se] == approx([second.value, second.se])


@pytest.mark.parametrize("rounded", [None, "up"])
@pytest.mark.parametrize("name", ["ratio", "auc", "c_index", "integrated_brier"])
def test_influence_values_include_the_scale_of_the_strata(name, rounded):
    data = simulation.cohort(120, 1, ticks=20, entry=True)
    weight, choice = data.rng.uniform(0.5, 2, len(data.risk)), CensoringChoice(CensoringStrata.of([data.risk], 5))
    y = data.y.replace(
        rounded=rounded, step=rounded and 0.05, entry=1.5 * data.entry * (data.duration > 1.25) // 0.05 / 20
    )

    def estimate(weight):
        return simulation.ESTIMATES[name](y.replace(weight=weight), data.risk, **AT, censoring=choice)

    for direction in data.rng.normal(size=(3, len(weight))):
        up, down = (estimate(weight * np.exp(step * direction)).value for step in (1e-6, -1e-6))
        assert estimate(weight).influence @ direction == approx((up - down) / 2e-6, abs=1e-7)


def test_entry_that_depends_on_risk_is_adjusted_for():
    y, risk = follow_up.on_age_scale(np.random.default_rng(0), 60_000, 0.4, 70.0)
    adjusted, marginal = (fe.auc(y, risk, cause=1, horizon=70, censoring=each) for each in ("auto", None))
    assert follow_up.covers(adjusted, 0.696) and marginal.upper < 0.62


def test_a_covariate_that_is_the_age_at_entry_is_left_out():
    y, risk = follow_up.on_age_scale(np.random.default_rng(1), 5_000, 0.4, 70.0)
    with_age, without = (choose_censoring(y, "auto", until=70, risks=[risk], X=X) for X in ({"age": y.entry}, None))
    assert "left out" in with_age.note and not with_age.in_groups
    assert np.array_equal(with_age.model.stratum, without.model.stratum)


def test_groups_are_adjusted_when_censoring_depends_on_more_than_their_risks():
    data = simulation.cohort(4000, 3, on_z=0.8)
    of_x, of_z = (1 / (1 + np.exp(1 - each)) for each in (data.x, data.z))
    assert choose_censoring(data.y, "auto", until=1, risks=[of_x, of_z]).in_groups
    alone = choose_censoring(data.y, "auto", until=1, risks=[of_z, 0.9 * of_z])
    assert alone.model is not None and not alone.in_groups


def test_one_covariate_among_many_is_found():
    data = simulation.cohort(600, 5, on_z=1.0)
    X = np.column_stack([data.rng.normal(size=(600, 1200)), data.z])
    choice = choose_censoring(data.y, "auto", until=1, X=X)
    assert np.corrcoef(choice.score, data.z)[0, 1] > 0.8


def test_start_stop_rows_give_the_report_of_their_people():
    data = simulation.cohort(1500, 6)
    cut = np.where(data.x > 0, 0.3, 0.7)
    split = np.flatnonzero(data.duration > cut)
    rows = np.append(split, np.arange(1500))
    y = fe.Outcome(
        np.append(cut[split], data.duration),
        np.append(0 * split, data.event),
        entry=np.append(0 * split, cut * (data.duration > cut)),
        id=rows,
    )
    whole, parts = fe.validate(data.y, data.risk, **AT), fe.validate(y, data.risk[rows], **AT)
    for name in ("n", "events", "median_follow_up", "n_clusters", "censoring"):
        assert parts.about[name] == whole.about[name]
    counts = ["n", "n_events", "n_competing", "n_censored", "n_at_risk"]
    pd.testing.assert_frame_equal(parts.rows("weights")[counts], whole.rows("weights")[counts])
    for name in ("observed", "auc", "brier"):
        a, b = (follow_up.metric(report, name) for report in (whole, parts))
        assert [a.value, a.se] == approx([b.value, b.se])


def test_follow_up_on_an_age_scale_counts_from_entry():
    assert median_follow_up(fe.Outcome([62, 65, 78], [0, 0, 0], entry=[60, 60, 70])) == 5


@pytest.mark.parametrize("censoring", [None, "cox"])
def test_a_group_that_is_one_cluster_keeps_its_interval(censoring):
    data = simulation.cohort(1200, 7)
    centre, model = np.arange(1200) % 4, censoring and fe.CoxCensoring(data.X)
    alone, clustered = (
        Groups(Status(y, 1, 1.0, model), y.timeline.sort(centre), 4) for y in (data.y, data.y.replace(cluster=centre))
    )
    limits = [each.limits(each.se(), each.critical_values(0.95)) for each in (alone, clustered)]
    assert np.array(limits[1]) == approx(np.array(limits[0]), abs=1e-3)


def test_a_group_without_follow_up_is_not_estimable():
    y = fe.Outcome([1, 2, 3, 6, 1, 2], [0, 0, 1, 0, 1, 2])
    groups = Groups(Status(y, 1, 5.0), y.timeline.sort(np.array([0, 0, 1, 1, 2, 2])), 3)
    assert groups.undecided.tolist() == [1, 0, 0]
