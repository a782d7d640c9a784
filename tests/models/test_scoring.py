import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn import config_context
from sklearn.model_selection import KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import firstevent as fe
import simulation

AT = {"cause": 1, "horizon": 1.0}


@pytest.mark.parametrize(
    ("metric", "statistic", "sign"),
    [
        ("auc", fe.auc, 1),
        ("c_index", fe.concordance_index, 1),
        ("brier", fe.brier_score, -1),
        ("scaled_brier", fe.scaled_brier_score, 1),
    ],
)
@pytest.mark.parametrize("routing", [False, True])
def test_a_scorer_gives_the_statistic_of_each_fold(metric, statistic, sign, routing):
    data = simulation.cohort(400)
    y, model = data.y.replace(weight=1 + (data.z > 0)), make_pipeline(StandardScaler(), fe.CauseSpecificCox())
    scoring = pickle.loads(pickle.dumps(fe.scorer(metric, **AT, censoring="marginal")))
    with config_context(enable_metadata_routing=routing):
        scores = cross_val_score(model, data.X, y, scoring=scoring, cv=2, params={}, error_score="raise")
    for score, (train, test) in zip(scores, KFold(2).split(data.X), strict=True):
        risk = fe.predict_risk(model.fit(data.X[train], y[train]), data.X[test], **AT)
        assert score == pytest.approx(sign * statistic(y[test], risk, **AT).value, rel=1e-12)


def test_scores_allow_for_censoring_that_depends_on_covariates():
    data, everyone = simulation.cohort(8000, censoring=0.8, on_x=0.8), simulation.cohort(8000, censoring=0)
    model = fe.AalenJohansen().fit(everyone.X, everyone.y.replace(censored=[]))
    for metric in ("brier", "integrated_brier"):
        truth = fe.scorer(metric, **AT)(model, everyone.X, everyone.y)
        auto, marginal = (fe.scorer(metric, **AT, censoring=c)(model, data.X, data.y) for c in ("auto", "marginal"))
        assert abs(auto - truth) < 0.4 * abs(marginal - truth)
    model.time_grid_ = np.linspace(0.1, 1, 10)
    truth = model.score(everyone.X, everyone.y)
    assert abs(model.score(data.X, data.y) - truth) < abs(model.score(data.X, data.y, censoring="marginal") - truth) / 2


def test_a_scorers_arguments_are_checked_when_it_is_made():
    for metric, options in [("accuracy", AT), ("auc", {"horizon": -1}), ("auc", AT | {"censoring": "cox"})]:
        with pytest.raises(fe.InputError, match="needs"):
            fe.scorer(metric, **options)


def test_the_outcome_among_the_columns_changes_no_score():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(1500, 2)), columns=["a", "b"])
    times = rng.exponential(np.column_stack([8 * np.exp(-X.b), 10 * np.exp(-0.7 * (X.a + X.b))]))
    y = fe.Outcome(times.min(axis=1), times.argmin(axis=1))
    model, whole = fe.CauseSpecificCox("a").fit(X, y), X.assign(duration=y.duration, event=y.code)
    brier = fe.scorer("brier", horizon=5)
    assert model.score(whole, y) == model.score(X, y) != model.score(X, y, censoring="marginal")
    assert brier(model, whole, y) == brier(model, X, y)
