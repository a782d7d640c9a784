"""Risks from a later start, and horizons that differ from person to person."""

import numpy as np
import pytest
from sklearn.pipeline import make_pipeline

import firstevent as fe
from models.test_model_contract import cohort, every_incidence_model, every_model, fitted

START = np.random.default_rng(0).uniform(0, 1, 400)


@every_incidence_model
@pytest.mark.parametrize("start", [0.3, START])
def test_risk_from_a_start_is_the_rise_over_the_survival(kind, start):
    model, X, each = fitted(kind), cohort(1)[0], np.arange(400)
    X = X.assign(marker=X.marker.clip(-1, 1), age=X.age.clip(50, 70))
    before, after = (model.predict_cumulative_incidence(X, start + np.full(400, ahead)) for ahead in (0, 0.5))
    expected = (after[each, 2, each] - before[each, 2, each]) / before[each, 0, each]
    risk = fe.predict_risk(make_pipeline(model), X, cause=2, horizon=start + 0.5, start=start)
    np.testing.assert_allclose(risk, expected, rtol=0, atol=1e-6)


@every_model
def test_a_horizon_for_each_person(kind):
    model, X = fitted(kind), cohort(1)[0]
    alone = [model.predict_risk(X.iloc[[i]], cause=1, horizon=START[i])[0] for i in range(5)]
    np.testing.assert_allclose(model.predict_risk(X, cause=1, horizon=START)[:5], alone, rtol=0, atol=1e-7)


def test_cox_needs_no_chance_of_reaching_the_start():
    person = {"age": [60], "marker": [12.0], "stage": ["III"]}
    assert fitted(fe.CauseSpecificCox).predict_risk(person, cause=1, horizon=2, start=1)[0] > 0.99


def test_refusals():
    X, cox = cohort(1)[0], fitted(fe.CauseSpecificCox)
    for model, arguments, message in [
        (fitted(fe.FineGray), {"start": 0.5}, "start needs a model of every cause"),
        (lambda X, cause, horizon: 0.1, {"start": 0.5}, "start needs a model of every cause"),
        (cox, {"start": 1.5}, r"no later than horizon.*start \+ 10"),
        (cox, {"start": [0.1, 0.2]}, "one for each of the 400 rows"),
        (cox, {"start": np.nan}, "start needs one finite"),
        (cox, {"start": 3, "horizon": 4, "extrapolate": True}, "start 3 is past"),
    ]:
        with pytest.raises(fe.InputError, match=message):
            fe.predict_risk(model, X, **{"cause": 1, "horizon": 1} | arguments)
