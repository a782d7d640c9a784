from functools import cache

import numpy as np
import pandas as pd
import pytest
from sklearn import config_context
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

import firstevent as fe
from firstevent.models.any_model import fit_model, model_causes, training_digest

AT = {"cause": 1, "horizon": 1.0}
FOREIGN = {
    "hazardous": lambda cause: pytest.importorskip("hazardous").SurvivalBoost(
        n_iter=12,
        learning_rate=0.3,
        max_leaf_nodes=4,
        ipcw_strategy="kaplan-meier",
        show_progressbar=False,
        random_state=0,
    ),
    "forest": lambda cause: pytest.importorskip("comprisk").CompetingRiskForest(
        n_estimators=5, random_state=0, n_jobs=1
    ),
    "fine-gray": lambda cause: pytest.importorskip("comprisk").FineGrayRegression(cause=cause),
    "penalised": lambda cause: pytest.importorskip("comprisk").PenalizedFineGrayRegression(cause=cause),
}


@cache
def cohort(n=400):
    """Column a drives cause 1, and column b cause 2."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(n, 2)), columns=["a", "b"])
    times = np.column_stack([rng.uniform(0, 4, n), rng.exponential(2 * np.exp(-1.5 * X))])
    return X, fe.Outcome(times.min(axis=1).clip(max=3), times.argmin(axis=1) * (times.min(axis=1) < 3))


def follows(risk, column):
    return np.corrcoef(risk, column)[0, 1] > 0.6


def test_wrappers_are_looked_into():
    X, y = cohort()
    expected = fe.FineGray(2).fit(X[["b"]], y).predict_risk(X, cause=2, horizon=1)
    inner = Pipeline([("nothing", "passthrough"), ("search", GridSearchCV(fe.FineGray(2), {"penalty": [0]}, cv=2))])
    pipeline = make_pipeline(make_column_transformer((StandardScaler(), ["b"])), inner)
    fitted = fit_model(pipeline, X, y)
    for model in (fitted, FrozenEstimator(fitted)):
        np.testing.assert_allclose(fe.predict_risk(model, X, cause=2, horizon=1), expected, rtol=1e-9)
        assert model_causes(model) == (2,) and training_digest(model) == y.digest
    with pytest.raises(ValueError, match="fitted"):
        fe.predict_risk(pipeline, X, cause=2, horizon=1)


def test_functions_and_their_checks():
    X = cohort()[0]

    def formula(X, cause, horizon):
        return (X.a > 0) * cause * horizon / 10

    np.testing.assert_array_equal(fe.predict_risk(formula, X, cause=2, horizon=3), 0.6 * (X.a > 0))
    assert model_causes(formula) is None and training_digest(formula) is None
    for wrong, message in [
        (lambda *_: np.full(len(X), 50), "percentages"),
        (lambda *_: np.full(len(X), np.nan), "non-missing"),
        (lambda *_: np.zeros(3), "each of the 400 rows"),
        (lambda *_: np.zeros((len(X), 2)), "1-dimensional"),
        (lambda *_: (X.a > 0).sort_values(), "same index"),
    ]:
        with pytest.raises(ValueError, match=message):
            fe.predict_risk(wrong, X, **AT)


def test_any_object_with_our_method_is_taken():
    class Published:
        def predict_risk(self, X, *, cause, horizon):
            return np.full(len(X), cause / 4)

    assert fe.predict_risk(Published(), [[0], [1]], **AT).tolist() == [0.25, 0.25]


@pytest.mark.parametrize("model", [LogisticRegression(), fe.CauseSpecificCox, "cox"])
def test_unknown_models_are_refused(model):
    X, y = cohort()
    with pytest.raises(ValueError, match="model needs"):
        fe.predict_risk(model, X, **AT)
    with pytest.raises(ValueError, match="model needs"):
        fit_model(model, X, y)


def test_hazardous_fitted_by_its_user():
    X, y = cohort()
    model = FOREIGN["hazardous"](None).fit(X, pd.DataFrame({"event": y.event * 2, "duration": y.duration}))
    assert model_causes(model) == (2, 4) and training_digest(model) is None
    risk = fe.predict_risk(model, X, cause=2, horizon=1)
    np.testing.assert_array_equal(risk, model.predict_cumulative_incidence(X, [1.0])[:, 1, 0])
    assert follows(risk, X.a)
    for cause in (0, 1):
        with pytest.raises(ValueError, match=r"does not occur.*\[2, 4\]"):
            fe.predict_risk(model, X, cause=cause, horizon=1)


@pytest.mark.parametrize("name", ["forest", "fine-gray", "penalised"])
def test_comprisk_fitted_by_its_user(name):
    X, y = cohort()
    model = FOREIGN[name](2).fit(X, time=y.duration.copy(), event=y.event)
    assert follows(fe.predict_risk(model, X[["b", "a"]], cause=2, horizon=1), X.b)
    with pytest.raises(ValueError, match="does not occur"):
        fe.predict_risk(model, X, cause=0 if name == "forest" else 1, horizon=1)


def test_fine_gray_agrees_with_comprisk():
    X, y = cohort()
    ours, theirs = (fit_model(model, X, y) for model in (fe.FineGray(1), FOREIGN["fine-gray"](1)))
    np.testing.assert_allclose(fe.predict_risk(ours, X, **AT), fe.predict_risk(theirs, X, **AT), rtol=0, atol=1e-5)


def test_comprisks_cox_has_no_absolute_risks():
    X, y = cohort()
    model = pytest.importorskip("comprisk").CauseSpecificCox().fit(X, time=y.duration, event=y.event)
    with pytest.raises(ValueError, match="comprisk's CauseSpecificCox is not known to"):
        fe.predict_risk(model, X, **AT)


@pytest.mark.parametrize("name", FOREIGN)
@pytest.mark.parametrize(
    ("labels", "causes"), [(["alive", "relapse", "death"], ["absent", "death", "relapse"]), ([9, 2, 0], [5, 0, 2])]
)
def test_foreign_models_keep_the_users_causes(name, labels, causes):
    X, y = cohort()
    y = fe.Outcome(y.duration, np.array(labels)[y.event], censored=labels[0], causes=causes)
    model = make_pipeline(StandardScaler(), FOREIGN[name](labels[1]))
    before = repr(clone(model))
    fitted = fit_model(model, X, y)
    assert repr(model) == before and training_digest(fitted) is None
    assert set(model_causes(fitted)) == set(labels[1:] if name in ("hazardous", "forest") else labels[1:2])
    for cause in model_causes(fitted):
        assert follows(fe.predict_risk(fitted, X, cause=cause, horizon=1), X.a if cause == labels[1] else X.b)
    with pytest.raises(ValueError, match="does not occur"):
        fe.predict_risk(fitted, X, cause=causes[0], horizon=1)
    with pytest.raises(ValueError, match="past the last follow-up"):
        fe.predict_risk(fitted, X, cause=labels[1], horizon=4)


@pytest.mark.parametrize("option", ["weight", "entry"])
def test_foreign_models_cannot_ignore_the_design(option):
    X, y = cohort()
    with pytest.raises(ValueError, match=f"{option} cannot be used with hazardous's SurvivalBoost"):
        fit_model(FOREIGN["hazardous"](1), X, fe.Outcome(y.duration, y.event, **{option: y.duration / 2}))


@pytest.mark.parametrize("model", [fe.CauseSpecificCox(), fe.FineGray(1)])
def test_metadata_routing_changes_no_score(model):
    X, y = cohort()
    pipeline = Pipeline([("scale", StandardScaler()), ("model", model)])
    search = GridSearchCV(pipeline, {"model__penalty": [1e4, 0]}, cv=2, error_score="raise")
    plain = clone(search).fit(X, y)
    with config_context(enable_metadata_routing=True):
        routed = clone(search).fit(X, y)
        assert routed.score(X, y) == plain.score(X, y)
    np.testing.assert_array_equal(routed.cv_results_["mean_test_score"], plain.cv_results_["mean_test_score"])
    assert routed.best_index_ == 1


@pytest.mark.parametrize("model", [fe.AalenJohansen(), fe.Recalibrated(fe.Equation("0*x", {2: 0.5}), method="auto")])
def test_a_dict_of_columns_has_as_many_rows_as_its_columns(model):
    X, y = {"x": np.arange(40.0)}, fe.Outcome(np.tile([1, 2, 3, 4], 10), np.tile([1, 1, 0, 0], 10))
    np.testing.assert_allclose(model.fit(X, y).predict_risk(X, cause=1, horizon=2), np.full(40, 0.5))
