from contextlib import nullcontext
from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

import firstevent as fe
from firstevent.estimation.absolute_risk import product_limit_risks
from regression_cases import equal_clusters, nudged_influence, tied_cohort

both = pytest.mark.parametrize("kind", [fe.CauseSpecificCox, fe.FineGray])


def direct_sum(jumps, log_relative):
    hazard = np.exp(log_relative)[:, :, None] * jumps.T
    hazard /= np.maximum(hazard.sum(axis=1, keepdims=True), 1)
    before = np.cumprod(np.pad(1 - hazard.sum(axis=1, keepdims=True), ((0, 0), (0, 0), (1, 0)), constant_values=1), 2)
    return np.pad(np.cumsum(before[:, :, :-1] * hazard, axis=2), ((0, 0), (0, 0), (1, 0)))


def test_exactly_the_separated_samples_are_refused():
    """A sample is separated if some direction ranks each event at or above everyone then at risk."""
    verdicts = []
    for seed in range(150):
        rng = np.random.default_rng(seed)
        X = np.column_stack([rng.normal(size=20), rng.random(20) < 0.2])
        y = fe.Outcome(np.floor(3 * rng.exponential(np.exp(-2 * X[:, 0]))), np.arange(20) < rng.integers(1, 12))
        gaps = np.vstack([X[i] - X[y.duration >= y.duration[i]] for i in np.flatnonzero(y.code)])
        best = optimize.linprog(-gaps.sum(axis=0), -gaps, np.zeros(len(gaps)), bounds=(-1, 1))
        verdicts.append(best.fun < -1e-7 or np.linalg.matrix_rank(gaps) < 2)
        with pytest.raises(fe.NotEstimableError) if verdicts[-1] else nullcontext():
            fe.CauseSpecificCox().fit(X, y)
    assert 20 < sum(verdicts) < 130


def test_a_rare_strong_effect_is_not_taken_for_separation():
    exposed = np.arange(20_000) < 10
    duration = np.random.default_rng(0).exponential(np.where(exposed, 1e-3, 1))
    model = fe.CauseSpecificCox().fit(exposed[:, None], fe.Outcome(duration, duration > 0, censored=[]))
    assert model.coef_[0, 0] == pytest.approx(np.log(1e3), abs=3 * model.se_[0, 0]) and model.se_[0, 0] < 0.5


@pytest.mark.parametrize(
    ("n_causes", "n_steps"), [(1, 3000), (2, 1), (2, 4096), (3, 1500), (5, 1500), (8, 2000), (12, 4000), (30, 700)]
)
def test_block_expansion_equals_the_direct_sum(n_causes, n_steps):
    rng = np.random.default_rng(n_causes)
    jumps = (rng.random((n_steps, n_causes)) < 1 / n_causes) / np.arange(n_steps, 0, -1)[:, None]
    log_relative = rng.normal(size=(80, n_causes)) * 2 + np.linspace(-12, 12, 80)[:, None]
    expected = direct_sum(jumps, log_relative)
    for stops in (np.arange(n_steps + 1), np.array([0]), np.array([n_steps // 3] * 2), np.array([n_steps // 2])):
        risks = product_limit_risks(jumps, log_relative, stops)
        np.testing.assert_allclose(risks, expected[..., stops], 0, 3e-8 if n_causes <= 7 else 2e-7)


def test_worked_case():
    """The derivation is in docs/methods/models.md."""
    X, y = [[1], [0], [1], [0]], fe.Outcome([1, 2, 3, 4], [1, 1, 0, 0])
    r = np.sqrt(2)
    model = fe.CauseSpecificCox().fit(X, y)
    assert np.exp(model.coef_[0, 0]) == pytest.approx(r)
    assert model.se_[0, 0] ** -2 == pytest.approx(r / (r + 1) ** 2 + 2 * r / (r + 2) ** 2)
    assert model.predict_risk([[0]], cause=1, horizon=2)[0] == pytest.approx(
        1 - (1 - 1 / (2 * r + 2)) * (1 - 1 / (r + 2))
    )
    competing = fe.Outcome([1, 2, 3, 4, 5], [2, 0, 1, 0, 0])
    model = fe.FineGray().fit([[0], [0], [1], [2], [2]], competing)
    assert np.exp(model.coef_[0]) == pytest.approx(np.sqrt(3 / 8))


@both
@pytest.mark.parametrize("penalty", [0.0, 2.0])
@pytest.mark.parametrize("design", [{}, {"entry": True, "cluster": True}])
def test_sandwich_is_the_sum_of_squared_derivatives(kind, penalty, design):
    X, y = tied_cohort(n=120, entry=bool(design))
    y = y.replace(cluster=np.arange(120) % 50) if design else y
    influence = nudged_influence(lambda y: kind(penalty=penalty).fit(X, y).coef_.ravel(), y)
    sums = pd.DataFrame(influence).groupby(np.arange(len(y)) if y.cluster is None else y.cluster).sum()
    np.testing.assert_allclose(kind(penalty=penalty).fit(X, y).se_.ravel(), np.linalg.norm(sums, axis=0), rtol=1e-6)


@pytest.mark.parametrize("kind", [fe.CauseSpecificCox, partial(fe.FineGray, censoring="marginal")])
def test_integer_weights_are_repeated_rows(kind):
    X, y = tied_cohort()
    rng = np.random.default_rng(0)
    weight = np.where(y.code > 0, 1, rng.integers(0, 4, len(y)))  # Efron's rule counts the tied events
    rows = np.repeat(np.arange(len(y)), weight)
    weighted = kind().fit(X, fe.Outcome(y.duration, y.event, weight=weight * 0.37))
    repeated = kind().fit(X[rows], fe.Outcome(y.duration, y.event)[rows])
    at = {"cause": 1, "horizon": 6}
    np.testing.assert_allclose(weighted.predict_risk(X, **at), repeated.predict_risk(X, **at), rtol=1e-9)


def test_follow_up_split_into_episodes_changes_nothing():
    X, y = tied_cohort()
    long = y.duration > 3
    episodes = fe.Outcome(
        np.append(y.duration.clip(max=3), y.duration[long]),
        np.append(y.event * ~long, y.event[long]),
        weight=np.append(y.weight, y.weight[long]),
        entry=np.repeat([0, 3], [len(y), long.sum()]),
        cluster=np.append(np.arange(len(y)), np.flatnonzero(long)),
    )
    whole, split = fe.CauseSpecificCox().fit(X, y), fe.CauseSpecificCox().fit(np.vstack([X, X[long]]), episodes)
    np.testing.assert_allclose(split.se_, whole.se_, rtol=1e-9)
    np.testing.assert_allclose(split.predict_cumulative_incidence(X), whole.predict_cumulative_incidence(X), 0, 1e-12)


@both
@pytest.mark.parametrize("penalty", [0.0, 5.0])
def test_row_order_units_and_labels_change_nothing(kind, penalty):
    X, y = tied_cohort(entry=True)
    rows = np.random.default_rng(0).permutation(len(y))
    labels = np.array(["alive", "relapse", "death"])[y.event]
    other = fe.Outcome(y.duration * 0.1, labels, "alive", y.weight, y.entry * 0.1)[rows]
    moved = X * [1e-6, 1e6] + [1e-2, 1e10]
    model = kind(penalty=penalty, **({"cause": "relapse"} if kind is fe.FineGray else {})).fit(moved[rows], other)
    expected = kind(penalty=penalty).fit(X, y).predict_risk(X, cause=1, horizon=3)
    np.testing.assert_allclose(model.predict_risk(moved, cause="relapse", horizon=0.3), expected, rtol=1e-8)


def test_ridge_solves_the_penalised_equation():
    """In the worked case the score is 1 − r/(r + 1) − r/(r + 2), and the column has variance 1/4."""
    beta = fe.CauseSpecificCox(penalty=3).fit([[1], [0], [1], [0]], fe.Outcome([1, 2, 3, 4], [1, 1, 0, 0])).coef_[0, 0]
    r = np.exp(beta)
    assert 1 - r / (r + 1) - r / (r + 2) == pytest.approx(3 * beta / 4)


def test_summary():
    X, y = equal_clusters()
    X = pd.DataFrame({"x": X[:, 0], "size": pd.Categorical(np.where(X[:, 1] > 50, "big", "small"), ["small", "big"])})
    for outcome, law in ((y, stats.t(11)), (fe.Outcome(y.duration, y.event), stats.norm)):
        model = fe.CauseSpecificCox().fit(X, outcome)
        table = model.summary(level=0.9)
        assert table[["cause", "term"]].to_numpy().tolist() == [[1, "x"], [1, "size=big"], [2, "x"], [2, "size=big"]]
        np.testing.assert_allclose(table.hazard_ratio, np.exp(model.coef_.ravel()))
        np.testing.assert_allclose(
            np.log([table.upper / table.hazard_ratio, table.hazard_ratio / table.lower]),
            [law.ppf(0.95) * model.se_.ravel()] * 2,
        )
        np.testing.assert_allclose(table.p_value, 2 * law.sf(abs(table.coef / table.se)))
    assert fe.FineGray("2").fit(X, y).summary().cause.tolist() == [2, 2]


@both
@pytest.mark.parametrize(
    ("column", "message"),
    [
        (lambda X, y: 0.1, "'bad' is constant"),
        (lambda X, y: "same", "'bad=same' is constant"),
        (lambda X, y: 2 * X.a + 1, "columns 'a', 'bad' are collinear"),
        (lambda X, y: (y.code != 1) & (X.a < 0), "cause 1.*column 'bad' is separating"),
        (lambda X, y: (y.code == 0) & (X.a > 0), "cause 1.*column 'bad' is separating"),
        (lambda X, y: np.where(y.code == 1, y.duration, 1e3), "cause 1.*'bad'.* separating"),
    ],
)
def test_failures_name_the_column_and_a_penalty_mends_them(kind, column, message):
    X, y = tied_cohort()
    X = pd.DataFrame(X, columns=["a", "b"])
    X["bad"] = column(X, y)
    model = kind(penalty=1).fit(X, y)
    assert np.isfinite(model.se_).all()
    with pytest.raises(fe.NotEstimableError, match=message):
        model.set_params(penalty=0).fit(X, y)
    with pytest.raises(ValueError, match="not fitted"):
        model.predict_risk(X, cause=1, horizon=1)


@both
def test_other_refusals(kind):
    X, y = tied_cohort()
    with pytest.raises(ValueError, match=r"column 'x1' of X needs finite, non-missing.*row 3"):
        kind().fit(np.where(X[3, 1] == X, np.nan, X), y)
    with pytest.raises(fe.NotEstimableError, match=r"cause 1.*no such event"):
        kind().fit(X[y.code != 1], y[y.code != 1])
    with pytest.raises(ValueError, match="'duration' is the outcome itself"):
        kind().fit({"x": X[:, 0], "duration": y.duration}, y)
    with pytest.raises(ValueError, match="penalty needs"):
        kind(penalty=-1).fit(X, y)


def test_fine_gray_predicts_only_its_cause():
    X, y = tied_cohort()
    model = fe.FineGray(2).fit(X, y).set_params(cause=1)
    with pytest.raises(ValueError, match=r"those modelled, \[2\], got 1"):
        model.predict_risk(X, cause=1, horizon=1)
    assert not hasattr(model, "predict_cumulative_incidence")
    assert sorted(model.predict_risk([[1e300, 0], [-1e300, 0]], cause=2, horizon=5)) == [0, 1]
    assert not model.predict_risk([[1e300, 0], [-1e300, 0]], cause=2, horizon=0).any()
