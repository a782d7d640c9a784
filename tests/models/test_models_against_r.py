"""Cox and Fine–Gray models against survival, rms, riskRegression and cmprsk: see data/make_model_reference.R."""

import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import firstevent as fe
import reference

R = json.loads((reference.DATA / "models.json").read_text())


def untied(d):
    return fe.Outcome(d.duration + d.id / 1e4, d.event)


def mgus2(part="train"):
    d = getattr(reference.cohort("mgus2"), part)
    return d.assign(centre=d.id % 4, entry=np.floor(d.duration * (d.id % 4) / 5))


def assert_fit_matches(model, expected):
    table = model.summary().query("cause == 2")
    assert_allclose(table.coef, expected["coef"], rtol=1e-7)
    assert_allclose(table.se, expected["se"], rtol=1e-7)
    assert model.log_likelihood_[1] == pytest.approx(expected["log_likelihood"], abs=1e-7)


def trends(model, **arguments):
    return model.check_proportional_hazards(**arguments).query("cause == 2")


def test_coefficients_with_ties(cohort):
    X = cohort.train[cohort.covariates]
    cox = fe.CauseSpecificCox().fit(X, cohort.train)
    for k, expected in enumerate(cohort.expected["train"]):
        assert_allclose(cox.coef_[k], expected["cox"]["coef"], rtol=0, atol=1e-7)
        assert_allclose(cox.se_[k], expected["cox"]["se"], rtol=0, atol=1e-7)
        fine_gray = fe.FineGray(k + 1, ties="breslow", censoring="marginal").fit(X, cohort.train)
        assert_allclose(fine_gray.coef_, expected["fine_gray"]["coef"], rtol=0, atol=1e-6)
        assert_allclose(fine_gray.se_, expected["fine_gray"]["se"], rtol=1e-3)
        for horizon in cohort.expected["horizons"]:
            risk = fine_gray.predict_risk(cohort.valid, horizon=horizon)
            assert_allclose(risk, cohort.valid[f"risk_fg_{k + 1}_{horizon}"], rtol=0, atol=1e-6)


@pytest.mark.parametrize("name", R["plain"])
def test_risks_and_intervals_on_broken_ties(name):
    cohort, horizon = reference.cohort(name), R["plain"][name]["horizon"]
    X, y, new = cohort.train[cohort.covariates], untied(cohort.train), cohort.valid[:25]
    cox = fe.CauseSpecificCox().fit(X, y)
    for cause, expected in enumerate(R["plain"][name]["causes"], 1):
        table = cox.predict_risk_interval(new, cause=cause, horizon=horizon)
        for column in table:
            assert_allclose(table[column], expected["cox"][column], rtol=0, atol=1e-6)
        later = cox.predict_risk(new, cause=cause, horizon=horizon, start=horizon / 2)
        assert_allclose(later, expected["from_half"], rtol=0, atol=1e-6)
        fine_gray = fe.FineGray(cause, censoring="marginal").fit(X, y)
        assert_allclose(fine_gray.predict_risk(new, horizon=horizon), expected["fine_gray"]["risk"], rtol=0, atol=1e-6)
        assert fine_gray.log_likelihood_[0] == pytest.approx(expected["fine_gray"]["log_likelihood"], abs=1e-6)


def test_spline_interaction_offset_and_strata():
    d = mgus2()
    model = fe.CauseSpecificCox({1: "1", 2: "rcs(age, 4)*male + hgb + offset(mspike/10) + strata(centre)"}).fit(d, d)
    assert_fit_matches(model, R["spline"])
    assert_allclose(trends(model).statistic, R["spline"]["zph"], rtol=1e-6)
    assert trends(model).df.tolist() == [3, 1, 1, 3, 8]


def test_anova_is_that_of_rms():
    d = mgus2()
    table = fe.CauseSpecificCox({1: "1", 2: "rcs(age, 4)*male + hgb + strata(centre)"}).fit(d, d).anova()
    assert table.term.tolist() == ["age", "male", "hgb", "rcs(age, 4):male"]
    assert_allclose(table[["statistic", "df"]], R["anova"], rtol=1e-6)


@pytest.mark.parametrize("transform", ["km", "rank", "identity", "log"])
def test_delayed_entry_in_strata(transform):
    d = mgus2()
    model = fe.CauseSpecificCox("age + hgb + strata(male)").fit(d, fe.Outcome(d.duration, d.event, entry=d.entry))
    assert_fit_matches(model, R["late"])
    assert_allclose(trends(model, transform=transform).statistic, R["late"][transform], rtol=1e-6)


def test_scaled_schoenfeld_residuals():
    table = fe.CauseSpecificCox("age + hgb").fit(mgus2(), untied(mgus2())).schoenfeld_residuals().query("cause == 2")
    assert_allclose(table.residual.to_numpy().reshape(2, -1).T[:20], R["schoenfeld"], rtol=1e-6)


def test_each_cause_with_its_own_strata():
    model = fe.CauseSpecificCox({1: "mspike + strata(male)", 2: "age + hgb + strata(centre)"})
    table = model.fit(mgus2(), untied(mgus2())).predict_risk_interval(mgus2("valid")[:25], cause=1, horizon=100)
    for column in table:
        assert_allclose(table[column], R["by_cause"][column], rtol=0, atol=1e-6)


def test_fine_gray_with_efrons_rule_and_strata():
    model = fe.FineGray(2, formula="age + hgb + strata(male)", censoring="marginal").fit(mgus2(), mgus2())
    assert_allclose(model.coef_, R["fine_gray"]["coef"], rtol=1e-7)


def test_start_stop_rows():
    d = mgus2()
    first = d.assign(entry=0, duration=d.duration.clip(upper=24), event=d.event * (d.duration <= 24))
    rows = pd.concat([first, d.assign(entry=24, hgb=d.hgb - d.id % 3)[d.duration > 24]], ignore_index=True)
    y = fe.Outcome(rows.duration, rows.event, entry=rows.entry, id=rows.id)
    model = fe.CauseSpecificCox("age + hgb").fit(rows, y)
    assert_fit_matches(model, R["changing"])
    assert_allclose(trends(model).statistic, R["changing"]["zph"], rtol=1e-6)


def test_weights_entry_and_clusters():
    """R's ``coxph`` with ``weights`` and ``cluster``; and with ``ties="breslow"`` on the rows of ``finegray``."""
    d = mgus2()
    y = fe.Outcome(d.duration, d.event, weight=1 + d.id % 3, entry=d.entry, cluster=d.id % 30)
    cox = fe.CauseSpecificCox("age + hgb").fit(d, y)
    assert_allclose(cox.coef_[1], [0.04842112858124, -0.08875643842670], rtol=1e-8)
    assert_allclose(cox.se_[1], [0.006030362450581, 0.023274719310618], rtol=1e-8)
    fine_gray = fe.FineGray(formula="age + hgb", ties="breslow", censoring="marginal")
    fine_gray.fit(d, fe.Outcome(d.duration, d.event, entry=d.entry))
    assert_allclose(fine_gray.coef_, [-0.02983569144912, 0.03232150747136], rtol=1e-8)
