from functools import cache

import numpy as np
import pytest
from scipy.special import expit, logit
from sklearn.base import clone

import firstevent as fe
import simulation

AT = {"cause": 1, "horizon": 1.0}
NEW, FRESH = simulation.cohort(10_000, 1), simulation.cohort(60_000, 2)
DISTORTIONS = {
    "halved": lambda risk: risk / 2,
    "root": np.sqrt,
    "extreme": lambda risk: expit(2 * logit(risk) + 1),
    "capped": lambda risk: np.minimum(1.5 * risk, 1),
}


def ici(risk, data=FRESH, **at):
    return fe.smooth_calibration(data.y, risk, **(at or AT)).ici


@cache
def cox(rates=(0.3, 0.2), stretch=1.0):
    """A model from a population with other rates, and effects `stretch` times as strong."""
    data = simulation.cohort(10_000, 3, rates=rates)
    return fe.CauseSpecificCox().fit(data.X / stretch, data.y)


@pytest.mark.parametrize("distort", DISTORTIONS.values(), ids=DISTORTIONS)
def test_most_of_a_distortion_is_removed_and_the_order_is_kept(distort):
    correct = fe.recalibrate(NEW.y, distort(NEW.risk), **AT)
    assert ici(correct(distort(FRESH.risk))) < 0.2 * ici(distort(FRESH.risk))
    assert (np.diff(correct(np.linspace(0, 1, 201))) > 0).all()


def test_true_risks_are_seldom_touched():
    corrections = [fe.recalibrate((d := simulation.cohort(1000, seed)).y, d.risk, **AT) for seed in range(30)]
    assert sum(each.method == "none" for each in corrections) >= 27
    assert np.mean([np.abs(each(NEW.risk) - NEW.risk).mean() for each in corrections]) < 0.005


def test_exact_small_cases():
    y = fe.Outcome([0.5, 2, 2, 2, 0.5, 0.5, 0.5, 2], [1, 0, 0, 0, 1, 1, 1, 0])
    line = fe.recalibrate(y, [0.1] * 4 + [0.2] * 4, **AT, method="line")
    np.testing.assert_allclose(line([0.1, 0.2, 0, 1]), [0.25, 0.75, 0, 1], atol=1e-9)
    shift = fe.recalibrate(y, [0.1] * 8, **AT, method="intercept")
    assert shift(0.1) == pytest.approx(0.5) and shift.slopes == (1.0,)
    sure = fe.recalibrate(y, [0] * 4 + [1] * 4, **AT, method="spline")
    np.testing.assert_allclose(sure([0, 1]), [0.25, 0.75], atol=1e-9)


def test_reversed_risks_are_flattened_and_not_flipped():
    with pytest.warns(UserWarning, match="everyone nearly the same risk"):
        corrected = fe.recalibrate(NEW.y, 1 - NEW.risk, **AT)(np.array([0.4, 0.9]))
    assert corrected[0] < corrected[1] < corrected[0] + 0.01
    message = fe.validate(NEW.y, 1 - NEW.risk, **AT).rows("findings", code="error-changes-with-risk").message.item()
    assert "no recalibration can mend" in message


@pytest.mark.filterwarnings("ignore:the censoring model lets one person")
def test_weights_entry_clusters_and_censoring_count():
    data, weight = simulation.cohort(300), 1 + np.arange(300) % 3
    rows, at = np.arange(300).repeat(weight), {**AT, "method": "line"}
    weighted = fe.recalibrate(fe.Outcome(data.duration, data.event, weight=weight), data.risk, **at)
    np.testing.assert_allclose(weighted(data.risk), fe.recalibrate(data.y[rows], data.risk[rows], **at)(data.risk))

    copies = np.arange(300).repeat(50)
    assert fe.recalibrate(data.y[copies], data.risk[copies], **AT).method != "none"
    clustered = fe.Outcome(data.duration[copies], data.event[copies], cluster=copies)
    assert fe.recalibrate(clustered, data.risk[copies], **AT).method == "none"

    def error(data, y, **more):
        return np.abs(fe.recalibrate(y, data.risk / 2, **AT, **more)(NEW.risk / 2) - NEW.risk).mean()

    late = simulation.cohort(60_000, entry=True)
    assert error(late, late.y) < 0.012 < 0.03 < error(late, fe.Outcome(late.duration, late.event))
    lost = simulation.cohort(60_000, on_x=0.8, censoring=0.9)
    with pytest.warns(UserWarning, match="one person stands for"):
        assert error(lost, lost.y, censoring=fe.CoxCensoring(lost.X)) < 0.015 < 0.03 < error(lost, lost.y)


def test_bad_input_is_refused():
    with pytest.raises(ValueError, match="method needs"):
        fe.recalibrate(NEW.y, NEW.risk, **AT, method="platt")
    with pytest.raises(fe.NotEstimableError, match="nobody had cause 1"):
        fe.recalibrate(NEW.y, NEW.risk, cause=1, horizon=0)
    with pytest.raises(fe.NotEstimableError, match="same risk"):
        fe.recalibrate(NEW.y, np.full(10_000, 0.1), **AT, method="line")
    with pytest.raises(ValueError, match="percentages"):
        fe.recalibrate(NEW.y, NEW.risk, **AT)([12, 30])


def test_a_model_from_elsewhere_is_mended_at_every_time_and_keeps_valid_curves():
    inner = cox((0.6, 0.08), 1.5)
    model = fe.Recalibrated(inner).fit(NEW.X, NEW.y)
    for at in ({"cause": cause, "horizon": horizon} for cause in (1, 2) for horizon in (0.3, 1, 2)):
        assert ici(model.predict_risk(FRESH.X, **at), **at) < 0.2 * ici(inner.predict_risk(FRESH.X, **at), **at)
    curves = model.predict_cumulative_incidence(3 * FRESH.X[:500], np.linspace(0, model.last_time_, 400))
    assert curves.min() >= 0 and np.diff(curves[:, 1:]).min() >= 0
    np.testing.assert_allclose(curves.sum(axis=1), 1, rtol=0, atol=1e-12)


def test_a_good_model_is_not_harmed():
    before, after = (m.predict_risk(FRESH.X, **AT) for m in (cox(), fe.Recalibrated(cox()).fit(NEW.X, NEW.y)))
    assert np.abs(after - FRESH.risk).mean() < np.abs(before - FRESH.risk).mean() + 0.003


def test_at_a_named_horizon_the_correction_is_that_of_recalibrate():
    inner = fe.FineGray(1).fit(NEW.X / 2, NEW.y)
    model, risk = fe.Recalibrated(inner, horizon=1).fit(NEW.X, NEW.y), inner.predict_risk(NEW.X, **AT)
    np.testing.assert_allclose(model.predict_risk(NEW.X, **AT), fe.recalibrate(NEW.y, risk, **AT)(risk), atol=1e-12)
    with pytest.raises(ValueError, match=r"predicts only \[1\]"):
        model.predict_survival_function(NEW.X)
    with pytest.raises(ValueError, match="among those modelled"):
        model.predict_risk(NEW.X, cause=2, horizon=1)
    with pytest.raises(ValueError, match="past the last follow-up"):
        fe.Recalibrated(cox(), horizon=99).fit(NEW.X, fe.Outcome(NEW.duration, NEW.event * (NEW.duration < 3)))


def test_a_function_with_incoherent_risks_gets_valid_curves(tmp_path):
    def wild(X, cause, horizon):
        return expit(X[:, cause - 1] + 2 + np.sin(9 * horizon))

    model = fe.Recalibrated(wild).fit(NEW.X, NEW.y)
    curves = model.predict_cumulative_incidence(FRESH.X[:2000], np.linspace(0, 3, 61))
    assert np.diff(curves[:, 1:]).min() >= 0 and not curves[:, 1:, 0].any()
    np.testing.assert_allclose(curves.sum(axis=1), 1, rtol=0, atol=1e-12)
    assert curves[:, 1, 20].mean() == pytest.approx(FRESH.risk.mean(), abs=0.015)
    with pytest.raises(ValueError, match="own models"):
        fe.save_model(model, tmp_path / "model.json")


def test_follow_up_ends_with_the_inner_models():
    short = fe.Outcome(np.minimum(NEW.duration, 0.5), NEW.event * (NEW.duration < 0.5))
    model = fe.Recalibrated(fe.CauseSpecificCox().fit(NEW.X, short)).fit(NEW.X, NEW.y)
    assert model.time_grid_[-1] <= model.last_time_ == 0.5
    with pytest.raises(ValueError, match=r"past the last follow-up time.*0\.5"):
        model.predict_risk(NEW.X, **AT)


def test_the_inner_model_stays_fitted_and_may_not_change():
    data = simulation.cohort(400)
    model = clone(fe.Recalibrated(cox((0.6, 0.08))))
    report = fe.cross_validate(model, data.X, data.y, **AT, cv=3, n_resamples=0, n_jobs=1)
    assert report.rows("metrics", metric="oe_ratio").value[0] == pytest.approx(1, abs=0.1)
    model.fit(data.X, data.y).model.fit(data.X, data.y)
    with pytest.raises(ValueError, match="recalibrate it again"):
        model.predict_risk(data.X, **AT)
    with pytest.raises(ValueError, match="not fitted"):
        fe.Recalibrated(fe.CauseSpecificCox()).fit(data.X, data.y)


def test_a_wrong_pace_between_the_anchors_is_mended_too():
    old, new = simulation.cohort(2000, 8), simulation.cohort(300, 9, censoring=0.1)
    y = fe.Outcome(0.7 * new.duration**0.1 + 0.01 * new.duration, new.event)  # the events bunch up late
    model = fe.Recalibrated(fe.CauseSpecificCox().fit(old.X, old.y)).fit(new.X, y)
    for time in (0.3, 0.55, 0.65, 0.7):
        observed = fe.aalen_johansen(y).at(time, cause=1).value
        assert model.predict_risk(new.X, cause=1, horizon=time).mean() == pytest.approx(observed, abs=0.03)


def test_the_inner_models_own_people_are_in_sample():
    old, new = simulation.cohort(500, 8), simulation.cohort(500, 9)
    model = fe.Recalibrated(fe.CauseSpecificCox().fit(old.X, old.y)).fit(new.X, new.y)
    assert "in-sample-predictions" in set(fe.validate(old.y, model, X=old.X, **AT, n_resamples=0).findings.code)


@pytest.mark.parametrize("method", ["intercept", "line", "spline"])
def test_corrected_risks_are_calibrated_on_their_own_data(method):
    risk = expit(1.5 * logit(NEW.risk) + 1)
    line = fe.calibration_line(NEW.y, fe.recalibrate(NEW.y, risk, **AT, method=method)(risk), **AT)
    assert line.intercept.value == pytest.approx(0, abs=1e-8)
    assert (line.slope.value == pytest.approx(1, abs=1e-8)) == (method != "intercept")


def test_a_fine_gray_model_gets_a_new_baseline_and_rescaled_coefficients():
    inner = fe.FineGray(1).fit(NEW.X / 2, NEW.y)
    model = fe.Recalibrated(inner, horizon=1, method="line").fit(NEW.X, NEW.y)
    old, new = (np.log(-np.log1p(-each.predict_risk(NEW.X[:50], **AT))) for each in (inner, model))
    slope = fe.calibration_line(NEW.y, inner.predict_risk(NEW.X, **AT), **AT).slope.value
    assert np.ptp(new - slope * old) < 1e-7


def test_a_function_is_asked_only_about_the_named_horizon_and_cause():
    def five_year_score(X, cause, horizon):
        assert (cause, horizon) == (1, 1.0)
        return expit(X[:, 0] - 2)

    model = fe.Recalibrated(five_year_score, horizon=1, cause=1).fit(NEW.X, NEW.y)
    early, late = (model.predict_risk(FRESH.X, horizon=horizon).mean() for horizon in (0.5, 1))
    assert late == pytest.approx(FRESH.risk.mean(), abs=0.01)
    assert early == pytest.approx(fe.aalen_johansen(FRESH.y).at(0.5, cause=1).value, abs=0.01)
    assert len(fe.validate(NEW.y[:500], model, X=NEW.X[:500], **AT).verdicts) == 1
    with pytest.raises(ValueError, match="last time at which a correction was learnt, 1"):
        model.predict_risk(FRESH.X, horizon=2)


def test_an_equation_is_corrected_at_its_own_horizons(tmp_path):
    X = {"x": NEW.x}
    model = fe.Recalibrated(fe.Equation("0.3*x", baseline_risk={0.5: 0.05, 1: 0.1}, cause=1)).fit(X, NEW.y)
    assert model.anchors_.tolist() == [0.5, 1]
    assert fe.calibration_line(NEW.y, model.predict_risk(X, **AT), **AT).slope.value == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize("horizon", [None, 1])
def test_by_default_the_weights_allow_for_high_risks_being_lost_sooner(horizon):
    data = simulation.cohort(20_000, 4, on_x=0.7, censoring=0.6)

    def corrected(**settings):
        model = fe.Recalibrated(cox(), horizon=horizon, method="line", cause=1, **settings).fit(data.X, data.y)
        return model.predict_risk(data.X, **AT)

    right = corrected(censoring=fe.CoxCensoring(data.X))
    assert np.abs(corrected() - right).mean() < 0.003 < 0.015 < np.abs(corrected(censoring="marginal") - right).mean()


def test_a_table_that_holds_the_outcome_does_not_enter_the_censoring_model():
    def score(X, cause, horizon):
        return expit(np.asarray(X["x"]) - 2)

    tables = {"x": NEW.x}, {"x": NEW.x, "duration": NEW.duration, "event": NEW.event}
    plain, whole = (fe.Recalibrated(score, horizon=1, cause=1).fit(X, NEW.y).corrections_ for X in tables)
    assert plain == whole


def test_rounded_times_and_bad_settings():
    y = fe.Outcome(np.ceil(4 * FRESH.duration), FRESH.event, rounded="up")
    model = fe.Recalibrated(lambda X, cause, horizon: X[:, 0] / 2, horizon=4, cause=1).fit(FRESH.risk[:, None], y)
    assert model.predict_risk(FRESH.risk[:, None], horizon=4).mean() == pytest.approx(FRESH.risk.mean(), abs=0.004)
    with pytest.raises(ValueError, match="when the times are rounded"):
        fe.Recalibrated(cox(), censoring=fe.CoxCensoring(FRESH.X)).fit(FRESH.X, y)
    with pytest.raises(ValueError, match="censoring needs"):
        fe.Recalibrated(cox(), censoring="cox").fit(NEW.X, NEW.y)
    with pytest.raises(ValueError, match="cause 3 does not occur"):
        fe.Recalibrated(cox(), cause=3).fit(NEW.X, NEW.y)
