"""scikit-survival's and lifelines' models, against the real packages."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import firstevent as fe
import simulation
from firstevent.models import foreign
from firstevent.models.any_model import fit_model
from firstevent.models.predict import predict_curves

TIMES = np.array([1.0, 0.25, 0.5])


@cache
def cohort(n=300):
    """Follow-up for cause 1, with the competing event taken as a censoring. The index is out of order, and repeats."""
    data = simulation.cohort(n, rates=(0.4, 0.6))
    X = pd.DataFrame({"x": data.x, "z": data.z}, index=np.arange(n)[::-1] // 2)
    y = np.array(list(zip(data.event == 1, data.duration, strict=True)), [("died", bool), ("years", float)])
    return X, y, data.y


def scikit_survival(path, **options):
    module, name = path.split(".")
    return getattr(pytest.importorskip(f"sksurv.{module}"), name)(**options)


@pytest.mark.parametrize(
    ("path", "options"),
    [
        ("linear_model.CoxPHSurvivalAnalysis", {}),
        ("linear_model.CoxnetSurvivalAnalysis", {"fit_baseline_model": True, "n_alphas": 5}),
        ("ensemble.RandomSurvivalForest", {"n_estimators": 3, "random_state": 0}),
        ("ensemble.GradientBoostingSurvivalAnalysis", {"n_estimators": 3}),
        ("ensemble.ComponentwiseGradientBoostingSurvivalAnalysis", {"n_estimators": 3}),
        ("tree.SurvivalTree", {"max_depth": 2}),
    ],
)
def test_scikit_survival(path, options, monkeypatch):
    monkeypatch.setattr(foreign, "_CELLS_AT_ONCE", 30_000)
    X, y, _ = cohort()
    model = scikit_survival(path, **options).fit(X, y)
    expected = [1 - curve(TIMES) for curve in model.predict_survival_function(X)]
    np.testing.assert_allclose(predict_curves(model, X[["z", "x"]], ["any"], TIMES)[:, 0], expected, atol=1e-12)
    assert not fe.predict_risk(model, X, horizon=0).any()
    with pytest.raises(fe.InputError, match="past the last follow-up"):
        fe.predict_risk(model, X, horizon=100)


@pytest.mark.parametrize(
    ("path", "message"),
    [("svm.FastSurvivalSVM", "Ranking"), ("linear_model.CoxnetSurvivalAnalysis", "fit_baseline_model")],
)
@pytest.mark.filterwarnings("ignore")
def test_scikit_survival_without_curves(path, message):
    X, y, _ = cohort()
    with pytest.raises(fe.InputError, match=message):
        fe.predict_risk(scikit_survival(path).fit(X, y), X, horizon=1)


def test_scikit_survival_is_searched_and_refitted():
    X, y, competing = cohort()
    model = make_pipeline(StandardScaler(), scikit_survival("linear_model.CoxPHSurvivalAnalysis"))
    ours = fe.CauseSpecificCox().fit(X, y).predict_risk(X, horizon=1)
    refitted = fit_model(model, X, fe.Outcome(y["years"], y["died"]))
    np.testing.assert_allclose(fe.predict_risk(refitted, X, horizon=1), ours, atol=0.02)
    grid = {"coxphsurvivalanalysis__alpha": [1e5, 0]}
    search = GridSearchCV(model, grid, scoring=fe.scorer("brier", horizon=1), cv=2, error_score="raise").fit(X, y)
    assert search.best_index_ == 1
    with pytest.raises(fe.InputError, match="model of one event"):
        fit_model(model, X, competing)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("CoxPHFitter", {}),
        ("CoxPHFitter", {"strata": ["site"]}),
        ("CoxPHFitter", {"formula": "x + I(z**2)"}),
        ("WeibullAFTFitter", {}),
    ],
)
@pytest.mark.filterwarnings("ignore")
def test_lifelines(name, options):
    X, y, _ = cohort()
    X, model = X.assign(site=np.arange(len(X)) % 3), getattr(pytest.importorskip("lifelines"), name)()
    with pytest.raises(fe.InputError, match="fitted first"):
        fe.predict_risk(model, X, horizon=1)
    model.fit(X.assign(T=y["years"], E=y["died"]).reset_index(drop=True), "T", "E", **options)
    risks = predict_curves(model, X, [1], TIMES)[:, 0]
    for row in range(5):
        alone = model.predict_survival_function(X.iloc[[row]], times=TIMES)
        np.testing.assert_allclose(risks[row], 1 - alone.loc[TIMES].iloc[:, 0], rtol=1e-12)
    if name == "CoxPHFitter":
        with pytest.raises(fe.InputError, match="past the last follow-up"):
            fe.predict_risk(model, X, horizon=100)


@pytest.mark.filterwarnings("ignore")
def test_lifelines_steps():
    X, y, _ = cohort()
    lifelines = pytest.importorskip("lifelines")
    risk = fe.predict_risk(lifelines.KaplanMeierFitter().fit(y["years"], y["died"]), X, horizon=1)
    np.testing.assert_allclose(risk, np.full(len(X), fe.aalen_johansen(y).at(1, cause=1).value))
    X = (X[["x"]] > 0).astype(float).reset_index(drop=True)
    additive = lifelines.AalenAdditiveFitter().fit(X.assign(T=y["years"], E=y["died"]), "T", "E")
    expected = 1 - additive.predict_survival_function(X).loc[:1.0].iloc[-1]
    np.testing.assert_allclose(fe.predict_risk(additive, X, horizon=1), expected)


def test_a_report_sees_that_competing_events_were_ignored():
    X, y, competing = cohort(3000)
    model = scikit_survival("linear_model.CoxPHSurvivalAnalysis").fit(X[:1000], y[:1000])
    report = fe.validate(competing[1000:], model, X=X[1000:], cause=1, horizon=1.5)
    assert "model of one event" in report.findings.set_index("code").loc["ignores-competing-events", "message"]
    assert len(report.tables["calibration_in_time"]) == 8
    with pytest.raises(fe.InputError, match="name the one event"):
        fe.validate(competing, model, X=X, horizon=1.5)
