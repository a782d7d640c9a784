"""What every model promises. Models are found by looking through the package, so a new one is tested unasked."""

import pickle
import pkgutil
from functools import cache
from importlib import import_module

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import firstevent as fe
import firstevent.models
from firstevent.models import base
from firstevent.models.registry import model_class, model_name

N, HORIZON = 400, 1.0
AT = {"cause": 1, "horizon": HORIZON}
NUMBERS = ["age", "marker"]

ARGUMENTS = {
    "Recalibrated": lambda X, y: {"model": fe.CauseSpecificCox().fit(X, y)},
}
"""Constructor arguments, given the training data, for models that need some or are slow without."""


def discover():
    for module in pkgutil.iter_modules(firstevent.models.__path__, "firstevent.models."):
        for name, value in vars(import_module(module.name)).items():
            defined_here = isinstance(value, type) and value.__module__ == module.name
            if (
                defined_here
                and issubclass(value, base.RiskModel)
                and name in fe.__all__
                and module.name != base.__name__
            ):
                yield value


MODELS = list(discover())
every_model = pytest.mark.parametrize("kind", MODELS)
every_incidence_model = pytest.mark.parametrize("kind", [m for m in MODELS if issubclass(m, base.IncidenceModel)])
every_covariate_model = pytest.mark.parametrize("kind", [m for m in MODELS if m.__name__ != "AalenJohansen"])


@cache
def cohort(seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {"age": rng.normal(60, 10, N), "marker": rng.normal(size=N), "stage": rng.choice(["I", "II", "III"], N)}
    )
    rate = np.column_stack([0.4 * np.exp(X.marker + (X.stage == "III")), 0.3 * np.exp((X.age - 60) / 15)])
    times = np.column_stack([np.minimum(rng.exponential(3, N), 2.5), rng.exponential(1 / rate)])
    return X, pd.DataFrame({"duration": np.ceil(times.min(axis=1) * 50) / 50, "event": times.argmin(axis=1)})


def make(kind, X, y):
    model = kind(**ARGUMENTS.get(kind.__name__, lambda X, y: {})(X, y))
    return model.set_params(random_state=0) if "random_state" in model.get_params() else model


def fit(kind, X, y):
    return make(kind, X, y).fit(X, y)


@cache
def fitted(kind):
    return fit(kind, *cohort())


@every_model
def test_is_registered(kind):
    assert model_class(model_name(fitted(kind))) is kind


@every_model
def test_fitted_attributes(kind):
    model, (X, y) = fitted(kind), cohort()
    assert tuple(model.causes_) == (1, 2)
    assert (np.diff(model.time_grid_) > 0).all() and model.time_grid_[-1] <= y.duration.max()
    assert model.training_digest_ == fe.Outcome(y.duration, y.event).digest
    if kind._encoding != "none":
        assert list(model.feature_names_in_) == list(X) and model.n_features_in_ == 3


@every_model
def test_mean_risk_is_near_the_observed_risk(kind):
    X, y = cohort()
    risk = fitted(kind).predict_risk(X, **AT)
    assert risk.shape == (N,)
    assert risk.mean() == pytest.approx(fe.aalen_johansen(y).at(HORIZON, cause=1).value, abs=0.04)


@every_incidence_model
def test_curves_are_probabilities(kind):
    model, X = fitted(kind), cohort(1)[0].copy()
    X.loc[:3, NUMBERS] = [[1e4, 1e3], [-1e4, -1e3], [1e300, -1e300], [130, 9]]
    curves = model.predict_cumulative_incidence(X)
    assert curves.shape == (N, 3, len(model.time_grid_))
    assert curves.min() >= 0 and curves.max() <= 1
    np.testing.assert_allclose(curves.sum(axis=1), 1, rtol=0, atol=1e-12)
    assert np.diff(curves[:, 1:]).min() >= 0
    np.testing.assert_array_equal(model.predict_survival_function(X), curves[:, 0])


@every_incidence_model
def test_predictions_do_not_depend_on_the_other_times(kind):
    model, X = fitted(kind), cohort(1)[0]
    times = [2.0, 0.0, 0.333, 2.0, HORIZON]
    curves = model.predict_cumulative_incidence(X, times)
    np.testing.assert_array_equal(curves[:, 0, 1], 1)
    for j, time in enumerate(times):
        for cause in (1, 2):
            alone = model.predict_risk(X, cause=cause, horizon=time)
            np.testing.assert_allclose(alone, curves[:, cause, j], rtol=0, atol=1e-12)


@every_model
def test_predictions_do_not_depend_on_the_other_rows(kind):
    model, X = fitted(kind), cohort(1)[0]
    risk = model.predict_risk(X, **AT)
    for rows in ([7], [300, 2, 2]):
        np.testing.assert_allclose(model.predict_risk(X.iloc[rows], **AT), risk[rows], rtol=0, atol=1e-12)


@every_model
def test_times_past_follow_up(kind):
    model, (X, y) = fitted(kind), cohort()
    with pytest.raises(ValueError, match=r"past the last follow-up time.*2\.5"):
        model.predict_risk(X, cause=1, horizon=3)
    carried = model.predict_risk(X, cause=1, horizon=3, extrapolate=True)
    np.testing.assert_array_equal(carried, model.predict_risk(X, cause=1, horizon=2.5))
    ended = y.event > 0
    model = fit(kind, X[ended], fe.Outcome(y.duration[ended], y.event[ended], censored=[]))
    last = model.predict_risk(X, cause=1, horizon=y.duration[ended].max())
    np.testing.assert_array_equal(model.predict_risk(X, cause=1, horizon=99), last)


@every_model
def test_bad_input_is_refused(kind):
    model, (X, y) = fitted(kind), cohort()
    with pytest.raises(ValueError, match=r"cause 3 does not occur.*\[1, 2\]"):
        model.predict_risk(X, cause=3, horizon=1)
    for horizon in (-1, np.nan, [1, 2], "1"):
        with pytest.raises(ValueError, match="horizon needs"):
            model.predict_risk(X, cause=1, horizon=horizon)
    with pytest.raises(ValueError, match="same length"):
        make(kind, X, y).fit(X[:-1], y)
    with pytest.raises(ValueError, match="same index"):
        make(kind, X, y).fit(X[::-1], y)
    with pytest.raises(ValueError, match="everyone is censored"):
        make(kind, X, y).fit(X, y.assign(event=0))
    with pytest.raises(NotFittedError):
        make(kind, X, y).predict_risk(X, **AT)


@every_incidence_model
def test_too_many_predictions_are_refused(kind, monkeypatch):
    model = fitted(kind)
    monkeypatch.setattr(base, "MAX_PREDICTION_CELLS", 1000)
    with pytest.raises(ValueError, match="at most 1,000 predictions"):
        model.predict_cumulative_incidence(cohort()[0])


@every_covariate_model
def test_columns_are_matched_by_name(kind):
    model, X = fitted(kind), cohort(1)[0]
    risk = model.predict_risk(X, **AT)
    reordered = X.assign(id=1, stage=pd.Categorical(X.stage, ["III", "IV", "I", "II"])).iloc[:, ::-1]
    for table in (reordered, pl.DataFrame(X.to_dict("list")), X.to_numpy()):
        np.testing.assert_array_equal(model.predict_risk(table, **AT), risk)
    with pytest.raises(ValueError, match=r"lacks \['age'\]"):
        model.predict_risk(X.drop(columns="age"), **AT)
    with pytest.raises(ValueError, match=r"'stage'.*'IV'"):
        model.predict_risk(X.assign(stage="IV"), **AT)


@every_model
def test_polars_and_pickles_give_the_same_model(kind):
    X, y = cohort()
    model = fit(kind, pl.DataFrame(X.to_dict("list")), pl.DataFrame(y.to_dict("list")))
    again = pickle.loads(pickle.dumps(model))
    np.testing.assert_array_equal(again.predict_risk(X, **AT), fitted(kind).predict_risk(X, **AT))


@every_model
def test_weights_and_entry_count(kind):
    X, y = cohort()
    plain = fitted(kind).predict_risk(X, **AT).mean()
    heavy_cases = fe.Outcome(y.duration, y.event, weight=1 + 3 * (y.event == 1))
    assert fit(kind, X, heavy_cases).predict_risk(X, **AT).mean() > plain + 0.1
    late_survivors = fe.Outcome(y.duration, y.event, entry=0.8 * ((y.duration > 1) & (y.index % 4 > 0)))
    assert fit(kind, X, late_survivors).predict_risk(X, **AT).mean() > plain + 0.03


@every_model
def test_score_is_minus_the_integrated_brier_score(kind):
    model, (X, y) = fitted(kind), cohort(1)
    y = y.assign(duration=y.duration.clip(upper=0.3), event=y.event * (y.duration < 0.3) % 2)  # shorter, and no cause 2
    outcome, times = fe.Outcome(y.duration, y.event, causes=[1, 2]), model.time_grid_[model.time_grid_ <= 0.3]
    scores = []
    for cause in model.predicted_causes_:
        risk = np.column_stack([model.predict_risk(X, cause=cause, horizon=time) for time in times])
        scores.append(fe.integrated_brier_score(outcome, risk, times, cause=cause).value)
    assert model.score(X, y) == pytest.approx(-np.mean(scores), abs=1e-12)


@every_model
def test_a_fold_without_censoring_can_be_scored(kind):
    X, y = cohort(1)
    X, y = X[y.event > 0], y[y.event > 0]
    expected = fitted(kind).score(X, fe.Outcome(y.duration, y.event, censored=[]))
    assert fitted(kind).score(X, y) == fitted(kind).score(X, y.to_records()) == expected


@every_model
def test_search_over_a_pipeline(kind):
    X, y = cohort()
    X, y = X[NUMBERS].to_numpy(), fe.Outcome(y.duration, y.event)
    pipeline = make_pipeline(StandardScaler(), clone(make(kind, StandardScaler().fit_transform(X), y)))
    search = GridSearchCV(pipeline, {"standardscaler__with_std": [True]}, cv=2, error_score="raise").fit(X, y)
    assert -0.25 < search.best_score_ < 0
    scaler, model = search.best_estimator_
    np.testing.assert_array_equal(fe.predict_risk(search, X, **AT), model.predict_risk(scaler.transform(X), **AT))


@every_model
def test_saving_keeps_parameters_and_predictions(kind, tmp_path):
    model, X = fitted(kind), cohort(1)[0]
    fe.save_model(model, tmp_path / "model.json", exact=True)
    loaded = fe.load_model(tmp_path / "model.json")
    assert repr(loaded) == repr(model) and loaded.training_digest_ == model.training_digest_
    assert set(vars(loaded)) == set(vars(model))
    for horizon in (0.1, HORIZON, 2.5):
        at = {"cause": 1, "horizon": horizon}
        np.testing.assert_array_equal(loaded.predict_risk(X, **at), model.predict_risk(X, **at))
