"""Every model and study asks the one check whether follow-up reaches a time."""

import numpy as np
import pytest

import firstevent as fe

MODELS = [
    fe.CauseSpecificCox(),
    fe.FineGray(),
    fe.AalenJohansen(),
    fe.HazardBoost(),
    fe.SurvivalBoost(n_iter=5, show_progressbar=False),
]


def on_age_scale(*others):
    """People who enter at 50 to 65 and leave by 75, and `others` given as (entry, duration, event)."""
    rng = np.random.default_rng(0)
    x, entry = rng.normal(size=300), np.maximum(rng.uniform(45, 65, 300), 50)
    end = entry + rng.exponential(15 * np.exp(-0.5 * x))
    rows = np.array([*zip(entry, np.minimum(end, 75), (end < 75) * rng.integers(1, 3, 300), strict=True), *others])
    return np.append(x, [0] * len(others))[:, None], fe.Outcome(rows[:, 1], rows[:, 2], entry=rows[:, 0])


@pytest.mark.parametrize("model", MODELS, ids=lambda model: type(model).__name__)
def test_a_risk_set_that_empties(model):
    with pytest.raises(fe.NotEstimableError, match=r"event at time 41.*Move the origin"):
        model.fit(*on_age_scale((40, 41, 1)))
    X, y = on_age_scale((80, 81, 1), (85, 90, 0))
    assert 0.1 < model.fit(X, y).predict_risk(X, cause=1, horizon=60).mean() < 0.4
    with pytest.raises(fe.InputError, match="past the last"):
        model.predict_risk(X, cause=1, horizon=88)


def test_reports_look_at_nothing_after_the_horizon():
    X, y = on_age_scale((80, 81, 1), (85, 90, 0))
    model, at = fe.CauseSpecificCox(), {"cause": 1, "horizon": 60}
    observed = fe.aalen_johansen(y[:300]).at(60, cause=1).value
    for report in (fe.validate(y, model.fit(X, y), X=X, **at), fe.cross_validate(model, X, y, **at)):
        assert report.rows("metrics", metric="observed").value.item() == pytest.approx(observed)
