"""Every validation statistic against R, on the four reference cohorts."""

import numpy as np
import pytest
from pytest import approx

import firstevent as fe
import reference


def exact(value, tolerance=1e-12):
    return approx(value, abs=tolerance, rel=0)


def test_aalen_johansen(case):
    r, curves = case.r["aalen_johansen"], fe.aalen_johansen(case.y)
    estimate = curves.at(case.at["horizon"], cause=case.at["cause"])
    row = curves.table_at(case.at["horizon"]).set_index("cause").loc[case.at["cause"]]
    assert [estimate.value, estimate.se] == exact([r["estimate"], r["se"]])
    assert [row.incidence, row.se, row.n_at_risk] == exact([r["estimate"], r["se_prodlim"], r["n_risk"]])


@pytest.mark.parametrize("groups", [5, 10])
def test_grouped_calibration(case, groups):
    table = fe.grouped_calibration(case.y, case.risk, **case.at, groups=groups).table
    expected = case.r["grouped_calibration"][str(groups)]
    for column, name in [(c, c) for c in ("n", "mean_predicted", "observed", "se")] + [("n_at_risk", "n_risk")]:
        assert table[column].tolist() == exact([row[name] for row in expected])


def test_observed_expected_ratio(case):
    ratio, r = fe.observed_expected_ratio(case.y, case.risk, **case.at), case.r["oe"]
    assert [ratio.value, ratio.lower, ratio.upper] == exact([r["ratio"], r["lower"], r["upper"]])


def test_pseudo_values(case):
    assert fe.pseudo_values(case.y, **case.at) == exact(np.array(case.r["pseudo_values"]), 1e-9)


def test_calibration_line(case):
    line = fe.calibration_line(case.y, case.risk, **case.at, method="pseudo-values")
    for name in ("intercept", "slope"):
        estimate, r = getattr(line, name), case.r["weak_calibration"][name]
        assert [estimate.value, estimate.se] == exact([r["estimate"], r["se"]], 1e-8)


def test_smooth_calibration(case):
    smooth = fe.smooth_calibration(case.y, case.risk, **case.at, method="fine-gray")
    for name in ("ici", "e50", "e90", "emax"):
        assert getattr(smooth, name) == exact(case.r["smooth_calibration"][name], 1e-6)


@pytest.mark.parametrize(("block", "tolerance", "se_tolerance"), [("score_km", 1e-12, 1e-3), ("score_cox", 1e-6, 0.05)])
def test_scores_and_contrasts(case, block, tolerance, se_tolerance):
    at = {**case.at, "censoring": fe.CoxCensoring(case.X) if block == "score_cox" else None}
    y, r = fe.Outcome(case.y.duration, case.y.event), case.r[block]
    for name, statistic in [("brier", fe.brier_score), ("auc", fe.auc)]:
        scores = {"csc": statistic(y, case.risk, **at), "fg": statistic(y, case.fg, **at)}
        for model, score in scores.items():
            assert score.value == exact(r[model][name], tolerance)
            assert score.se == approx(r[model][f"{name}_se"], rel=se_tolerance)
        contrast, expected = fe.compare(scores["fg"], scores["csc"]), r["fg_minus_csc"][name]
        assert contrast.value == exact(expected["delta"], tolerance)
        assert contrast.se == approx(expected["se"], rel=se_tolerance)
        assert contrast.p_value == exact(expected["p"], se_tolerance)
    assert fe.scaled_brier_score(y, case.risk, **at).value == exact(r["csc"]["ipa"], tolerance)


def test_concordance_index(case):
    for model, risk in [("csc", case.risk), ("fg", case.fg)]:
        assert fe.concordance_index(case.y, risk, **case.at).value == exact(case.r["c_index"][model], 1e-10)


def test_net_benefit(case):
    r = case.r["net_benefit"]
    table = fe.net_benefit(case.y, case.risk, **case.at, thresholds=[row["threshold"] for row in r]).table
    assert table.net_benefit.tolist() == exact([row["model"] for row in r])
    assert table.treat_all.tolist() == exact([row["treat_all"] for row in r])


def test_published_figures_of_van_geloven_et_al():
    cohort = reference.cohort("bmj_breast")
    published, y, risk = cohort.expected["published"], cohort.valid, cohort.valid.risk_csc_1_5
    at = {"cause": 1, "horizon": 5}
    line = fe.calibration_line(y, risk, **at, method="pseudo-values")
    triples = {
        "oe": fe.observed_expected_ratio(y, risk, **at),
        "intercept": line.intercept,
        "slope": line.slope,
        "auc": fe.auc(y, risk, **at),
        "brier": fe.brier_score(y, risk, **at),
    }
    for name, estimate in triples.items():
        assert [round(x, 2) for x in (estimate.value, estimate.lower, estimate.upper)] == published[name]
    observed = fe.aalen_johansen(y).at(5, cause=1)  # the paper's limits are Wald's; ours are Wilson's
    assert [round(observed.value + z * observed.se, 2) for z in (0, -1.96, 1.96)] == published["aalen_johansen"]
    assert round(line.p_value, 2) == published["joint_test_p"]
    assert round(fe.concordance_index(y, risk, **at).value, 2) == published["c_index"]
    assert round(fe.scaled_brier_score(y, risk, **at).value, 2) == published["ipa"]
    benefit = fe.net_benefit(y, risk, **at, thresholds=0.2).table.net_benefit[0]
    assert round(benefit, 3) == published["net_benefit_at_0.2"]

    x = np.log(-np.log1p(-risk))
    knots = -np.expm1(-np.exp(np.quantile(x, np.linspace(0, 1, 7))))
    smooth = fe.smooth_calibration(y, risk, **at, method="fine-gray", knots=knots)
    for name, value in published["smooth_fine_gray_ns_df6"].items():
        assert getattr(smooth, name) == exact(value, 4e-4)  # the authors' fitter stops iterating sooner
