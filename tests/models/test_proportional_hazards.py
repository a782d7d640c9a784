"""Ties, strata, censoring groups, imputations, wide designs and intervals of the Cox and Fine–Gray models."""

import pickle
from functools import partial

import numpy as np
import pandas as pd
import pytest
from benchmarks.designs import models as designs
from benchmarks.designs.design import Design, follow, measure, people
from numpy.testing import assert_allclose

import firstevent as fe
from firstevent.estimation import design
from firstevent.models import risk_intervals
from firstevent.models.rare_categories import tolerating_rare_categories
from models.test_model_contract import cohort
from regression_cases import nudged_influence, tied_cohort

MarginalFineGray = partial(fe.FineGray, censoring="marginal")
both = pytest.mark.parametrize("kind", [fe.CauseSpecificCox, MarginalFineGray])
AT = {"cause": 1, "horizon": 1.0}


@pytest.mark.parametrize(("kind", "tolerance"), [(fe.CauseSpecificCox, 1e-8), (fe.FineGray, 0.005)])
def test_half_of_the_people_have_the_event_at_one_time(kind, tolerance):
    model = kind().fit(np.tile([[0.0], [1.0]], (50, 1)), fe.Outcome([1] * 50 + [2] * 50, [1] * 50 + [0] * 50))
    assert model.predict_risk([[0.0]], **AT)[0] == pytest.approx(0.5, abs=tolerance)


@pytest.mark.parametrize("entry", [False, True])
@pytest.mark.parametrize("formula", ["x", {1: "x + strata(side)", 2: "strata(side)"}])
def test_without_effects_cox_is_aalen_johansen(entry, formula):
    y = tied_cohort(entry=entry)[1]
    X = pd.DataFrame({"x": np.tile([0, 1], 120), "side": np.tile([0, 0, 1, 1], 60)})
    model, times = fe.CauseSpecificCox(formula).fit(X, y[np.arange(60).repeat(4)]), np.unique(y.duration)[:-2]
    expected = fe.AalenJohansen().fit(X[:60], y).predict_cumulative_incidence(X[:4], times)
    assert_allclose(model.predict_cumulative_incidence(X[:4], times), expected, rtol=0, atol=1e-8)


@pytest.mark.parametrize("rounded", [None, "up", "down"])
def test_whole_years_leave_the_risks_unbiased(rounded):
    bias = measure(Design("years", designs.whole_years, 4, {"n": 30_000, "rounded": rounded}))["bias"]
    assert abs(bias["Cox risk"]) < 0.005 and abs(bias["Fine–Gray risk"]) < 0.005 and abs(bias["Fine–Gray β"]) < 0.02


@pytest.mark.parametrize("continuous", [False, True])
def test_censoring_that_depends_on_a_covariate_gives_it_no_effect(continuous):
    def bias(censoring):
        parameters = {"n": 20_000, "continuous": continuous, "censoring": censoring}
        return measure(Design("censoring", designs.censoring_by_covariate, 4, parameters))["bias"]["β of z"]

    assert abs(bias("auto")) < 0.025 < -bias("marginal") / 3


def dependent_cohort(entry, n=90):
    rng = np.random.default_rng(1)
    X = pd.DataFrame({"x": rng.normal(size=n), "z": np.arange(n) % 2, "site": np.arange(n) % 3})
    y = follow(people(X.x.to_numpy(), rng, rates=(0.1, 0.2)), rng.exponential(np.where(X.z, 1.5, 30)))
    duration = np.ceil(y.duration * 3)
    late = np.floor(duration * rng.random(n)) * (rng.random(n) < 0.3)
    return X, y.replace(duration=duration, weight=rng.uniform(0.5, 2, n), entry=late if entry else None)


def test_censoring_groups_have_their_own_curves():
    """With one stratum for each group and a coefficient for each, nothing is shared."""
    X, y = dependent_cohort(entry=True, n=400)
    model = fe.FineGray(formula="x:C(z) + strata(z)", censoring=fe.CoxCensoring(X.z)).fit(X, y.replace(entry=None))
    automatic = fe.FineGray(formula="strata(z)").fit(X, y)
    assert model.n_censoring_groups_ == automatic.n_censoring_groups_ == 2
    for z in (0, 1):
        rows = (X.z == z).to_numpy()
        alone = MarginalFineGray(formula="x").fit(X[rows], y.replace(entry=None)[rows])
        assert model.coef_[z] == pytest.approx(alone.coef_[0], rel=1e-8)
        alone = MarginalFineGray(formula="offset(0*x)").fit(X[rows], y[rows])
        assert_allclose(*(each.predict_risk(X[rows], horizon=6) for each in (automatic, alone)), rtol=1e-10)


def test_independent_censoring_stays_marginal():
    assert fe.FineGray().fit(*cohort()).n_censoring_groups_ == 1


@pytest.mark.parametrize("entry", [False, True])
def test_errors_include_the_estimation_of_the_groups_curves(entry):
    X, y = dependent_cohort(entry)

    def statistics(y):
        model = fe.FineGray(formula="x + z + strata(site)").fit(X, y)
        assert model.n_censoring_groups_ > 1
        return np.append(model.coef_, model.predict_risk(X[:3], horizon=6))

    model = fe.FineGray(formula="x + z + strata(site)").fit(X, y)
    se = np.append(model.se_, model.predict_risk_interval(X[:3], horizon=6).se)
    assert_allclose(se, np.linalg.norm(nudged_influence(statistics, y), axis=0), rtol=1e-6)


def test_cox_errors_of_risks_are_the_derivatives_in_the_weights_to_first_order():
    X, y = tied_cohort(n=150, entry=True)
    influence = nudged_influence(lambda y: fe.CauseSpecificCox().fit(X, y).predict_risk(X[:4], cause=1, horizon=3), y)
    table = fe.CauseSpecificCox().fit(X, y).predict_risk_interval(X[:4], cause=1, horizon=3)
    assert_allclose(table.se, np.linalg.norm(influence, axis=0), rtol=0.02)


@both
@pytest.mark.parametrize("formula", [None, "age + marker + strata(stage)"])
def test_a_copy_without_the_rows_has_much_the_same_intervals(kind, formula):
    X, y = cohort()
    model = kind(formula=formula).fit(X, y)
    exact, copied = (each.predict_risk_interval(X[:50], **AT) for each in (model, pickle.loads(pickle.dumps(model))))
    assert np.quantile(abs(copied.se / exact.se - 1), 0.9) < 0.05
    assert (copied.se / exact.se).median() == pytest.approx(1, abs=0.01)


def test_large_training_sets_use_the_summary_and_larger_ones_do_not_save_it(monkeypatch):
    X, y = cohort()
    model = fe.CauseSpecificCox().fit(X, y)
    expected = pickle.loads(pickle.dumps(model)).predict_risk_interval(X[:5], **AT)
    monkeypatch.setattr(risk_intervals, "MOST_ROWS_EXACT", 100)
    monkeypatch.setattr(risk_intervals, "MOST_ROWS_SAVED", 100)
    pd.testing.assert_frame_equal(model.predict_risk_interval(X[:5], **AT), expected)
    with pytest.raises(fe.InputError, match="as it was fitted"):
        pickle.loads(pickle.dumps(model)).predict_risk_interval(X[:5], **AT)


@both
def test_few_clusters_get_the_jackknife(kind):
    X, y = cohort()
    centre, y = np.arange(len(y)) ** 2 % 17, fe.Outcome(y.duration, y.event)
    without = np.array([kind().fit(X[centre != c], y[centre != c].replace()).coef_ for c in np.unique(centre)])
    assert_allclose(kind().fit(X, y.replace(cluster=centre)).se_, without.std(axis=0) * np.sqrt(8), rtol=0.02)


def test_few_centres_raise_few_false_alarms():
    parameters = {"n": 400, "centres": 10, "frailty": 0.6}
    results = measure(Design("centres", designs.few_centres, 200, parameters))
    assert results["false_alarms"]["a centre's covariate"] < 0.05 + 3 * np.sqrt(0.05 * 0.95 / 200)


@both
def test_a_changing_effect_is_found_with_weights_too(kind):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"changing": rng.integers(0, 2, 1500), "steady": rng.normal(size=1500)})
    y = fe.Outcome(
        rng.weibull(1 + X.changing), rng.choice(3, 1500, p=[0.2, 0.75, 0.05]), weight=rng.uniform(1, 3, 1500)
    )
    p_value = kind().fit(X, y).check_proportional_hazards().query("cause == 1").set_index("term").p_value
    assert p_value["changing"] < 1e-6 and p_value["GLOBAL"] < 1e-6 and p_value["steady"] > 0.05


def test_the_plot_of_residuals():
    residuals = fe.CauseSpecificCox().fit(*cohort()).schoenfeld_residuals()
    own = residuals.query("cause == 2 and term == 'age'")
    assert own.smooth.mean() == pytest.approx(own.coef.iloc[0])
    ax = fe.plots.schoenfeld(residuals, cause=2, term="age")
    assert any(np.array_equal(line.get_ydata(), own.smooth) for line in ax.lines)
    with pytest.raises(fe.InputError, match=r"term needs one of \['age', 'marker'"):
        fe.plots.schoenfeld(residuals, cause=2)


@both
def test_imputations_are_pooled_by_rubins_rules(kind):
    X, y = cohort()
    rng = np.random.default_rng(0)
    tables = [X.assign(marker=X.marker.mask(X.index < 100, rng.normal(size=len(X)))) for _ in range(4)]
    model, each = kind().fit(fe.Imputed(tables), y), [kind().fit(table, y) for table in tables]
    coefs = np.array([one.coef_ for one in each])
    assert_allclose(model.coef_, coefs.mean(axis=0))
    assert_allclose(model.se_**2, np.mean([one.se_**2 for one in each], axis=0) + 1.25 * coefs.var(axis=0, ddof=1))
    intervals = pd.concat([one.predict_risk_interval(X[:9], **AT) for one in each]).groupby(level=0).mean()
    pooled = model.predict_risk_interval(X[:9], **AT)
    assert pooled.risk.mean() == pytest.approx(intervals.risk.mean(), abs=0.002)
    assert (pooled.se > intervals.se).all()
    same, one = kind(formula="rcs(age, 3)").fit(fe.Imputed(tables), y), kind(formula="rcs(age, 3)").fit(X, y)
    assert_allclose(*(m.check_proportional_hazards().p_value for m in (same, one)), atol=0.01)
    assert model.check_proportional_hazards().p_value.between(0, 1).all()


@both
@pytest.mark.parametrize(("n", "penalty"), [(400, 0.0), (400, 3.0), (30, 3.0)])
def test_wide_and_sparse_designs_give_the_same_fit(kind, n, penalty, monkeypatch):
    X, y = cohort()
    X = X.assign(stage=np.arange(len(X)) % 20, **{f"u{j}": 0 for j in range(15 * (penalty > 0))})[:n]
    X, y = X.astype({"stage": "category"}).drop(columns="age"), y[:n].assign(event=(y.event[:n] > 0) * 1)
    narrow = kind(penalty=penalty).fit(X, y)
    monkeypatch.setattr(design, "WIDE", 10)
    wide = kind(penalty=penalty).fit(X, y)
    assert_allclose(wide.predict_risk(X, **AT), narrow.predict_risk(X, **AT), atol=1e-7)
    assert_allclose(wide.se_, narrow.se_ if n > 30 else np.nan, rtol=1e-6)


@both
def test_a_model_of_strata_alone(kind):
    model = kind(formula="strata(stage)").fit(*cohort())
    assert model.summary().empty and model.anova().empty and model.check_proportional_hazards().empty
    assert model.predict_risk_interval(cohort()[0], **AT).se.nunique() == 3


def test_each_cause_has_its_own_terms():
    X, y = cohort()
    model = fe.CauseSpecificCox({1: "marker + stage", 2: "age"}).fit(X, y)
    assert model.terms_ == ["marker", "stage=II", "stage=III", "age"]
    assert (model.coef_ != 0).tolist() == [[True, True, True, False], [False, False, False, True]]
    assert model.summary().cause.tolist() == [1, 1, 1, 2]
    assert model.log_likelihood_[1] == pytest.approx(fe.CauseSpecificCox("age").fit(X, y).log_likelihood_[1])


def test_a_rare_category_of_another_cause_does_not_abort_resampling():
    X, y = cohort()
    rare = X.index.isin([*y.index[y.event == 1][:8], y.event.idxmax()])
    X = X.assign(stage=np.where(rare, "rare", "usual"))
    report = fe.bootstrap_validate(fe.CauseSpecificCox(), X, y, **AT, n_resamples=20, n_jobs=1)
    assert report.metrics.set_index("metric").value["auc"] > 0.7
    X, y = X.drop(y.event.idxmax()), y.drop(y.event.idxmax())
    with pytest.raises(fe.NotEstimableError, match=r"cause 2.*stage=usual"):
        fe.CauseSpecificCox().fit(X, y)
    with tolerating_rare_categories():
        assert 0 < fe.CauseSpecificCox().fit(X, y).coef_[1, 2] < 3


def test_the_lasso_has_no_standard_errors():
    model = fe.CauseSpecificCox(penalty=20, l1_ratio=1).fit(*cohort())
    assert (model.coef_ == 0).any() and model.summary().se.isna().all()
    for call in (
        model.anova,
        model.check_proportional_hazards,
        partial(model.predict_risk_interval, cohort()[0], **AT),
    ):
        with pytest.raises(fe.InputError, match="l1_ratio"):
            call()


@both
def test_a_stratum_is_not_extrapolated_unasked(kind):
    X, y = cohort()
    short = (X.stage == "I") & (y.duration > 0.5)
    model = kind(formula="marker + strata(stage)").fit(
        X, y.assign(duration=y.duration.mask(short, 0.5), event=y.event * ~short)
    )
    for call in (partial(model.predict_risk, X, **AT), partial(fe.validate, y, model, X=X, **AT)):
        with pytest.raises(fe.InputError, match=r"stratum 'stage=I', 0\.5"):
            call()
    assert model.predict_risk(X[X.stage != "I"], **AT).min() > 0
    carried = model.predict_risk(X[short], **AT, extrapolate=True)
    assert_allclose(carried, model.predict_risk(X[short], cause=1, horizon=0.5))


@both
def test_an_empty_risk_set_is_refused(kind):
    rng = np.random.default_rng(0)
    entry = np.append(40, rng.uniform(50, 65, 300))
    y = fe.Outcome(entry + np.append(1, rng.exponential(9, 300)), [2, *rng.integers(0, 3, 300)], entry=entry)
    X = pd.DataFrame({"x": rng.normal(size=301), "site": np.arange(301) % 2})
    with pytest.raises(fe.NotEstimableError, match="Move the origin"):
        kind().fit(X, y)
    with pytest.raises(fe.NotEstimableError, match=r"stratum 'site=0'.*Move the origin"):
        kind(formula="x + strata(site)").fit(X, y.replace(entry=entry * (X.site == 0)))
