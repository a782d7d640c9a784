"""Partial effects and permutation importance."""

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot

import firstevent as fe

SCORE = fe.Equation("0.7*x + 0.5*(group == 'b') + 0*noise", {1: 0.3})


def people(n, seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"x": rng.normal(size=n), "group": rng.choice(["a", "b"], n), "noise": rng.normal(size=n)})
    time = rng.exponential(-1 / np.log1p(-SCORE.predict_risk(X, horizon=1)))
    censoring = rng.uniform(0, 4, n)
    return X, fe.Outcome(np.minimum(time, censoring), (time < censoring).astype(int))


def test_a_partial_effect_is_the_mean_risk_at_each_value():
    X = pd.DataFrame({"x": [0.0, 5.0], "group": ["a", "b"], "noise": 0.0})
    table = fe.partial_effect(SCORE, X, "x", horizon=1, values=[0, 1], weight=[3, 1]).table
    risks = 1 - 0.7 ** np.exp([[0, 0.5], [0.7, 1.2]])
    assert table["risk"].tolist() == pytest.approx(risks @ [0.75, 0.25])
    assert table[["p10", "p90"]].to_numpy() == pytest.approx(risks)
    by_group = fe.partial_effect(SCORE, X, "x", horizon=1, values=[0, 1], by="group").table
    assert by_group["risk"].tolist() == pytest.approx(risks.T.ravel())
    assert X["x"].tolist() == [0, 5]


def test_arrays_functions_and_categorical_columns():
    X = np.arange(40).reshape(20, 2)
    table = fe.partial_effect(lambda X, cause, horizon: X[:, 1] / 100, X, 1, horizon=1, values=[2.5]).table
    assert table["risk"].tolist() == pytest.approx([0.025])
    X, y = people(200, 0)
    X["group"] = pd.Categorical(X["group"], ["b", "a", "c"])
    assert fe.partial_effect(fe.CauseSpecificCox().fit(X, y), X, "group", horizon=1).table["value"].tolist() == [
        "b",
        "a",
    ]


def test_importance_is_twice_the_variance_that_a_predictor_gives_true_risks():
    X, y = people(20_000, 1)
    table = fe.permutation_importance(SCORE, X, y, horizon=1, n_repeats=3).table.set_index("variable")
    truth = 2 * pd.Series(SCORE.predict_risk(X, horizon=1)).groupby(X["group"]).var().mean()
    assert list(table.index) == ["x", "group", "noise"]
    assert table["value"]["x"] == pytest.approx(truth, abs=3 * table["se"]["x"])
    assert table.loc["noise"].tolist() == [0, 0, 0, 0]


def test_the_standard_error_of_importance_is_its_spread():
    options = {"horizon": 1, "variables": ["x"], "censoring": "marginal", "n_repeats": 5}
    rows = pd.concat(
        [fe.permutation_importance(SCORE, *people(400, k), random_state=k, **options).table for k in range(60)]
    )
    assert rows["se"].mean() == pytest.approx(rows["value"].std(), rel=0.2)


def test_importance_with_weights_is_that_of_the_population():
    X, y = people(20_000, 2)
    kept = np.flatnonzero((X["x"] > 0) | (np.arange(len(X)) % 5 == 0))
    sample = y[kept].replace(weight=np.where(X["x"][kept] > 0, 1, 5))
    options = {"horizon": 1, "variables": {"both": ["x", "group"]}, "n_repeats": 3}
    whole = fe.permutation_importance(SCORE, X, y, **options).table
    part = fe.permutation_importance(SCORE, X.iloc[kept].reset_index(drop=True), sample, **options).table
    assert part["value"][0] == pytest.approx(whole["value"][0], abs=2 * part["se"][0])


def test_the_plots_draw_the_tables():
    X, y = people(200, 3)
    result = fe.partial_effect(SCORE, X, "x", horizon=1)
    for ax in (fe.plots.effect(result), fe.plots.effect(SCORE, X, "x", horizon=1)):
        assert any(np.array_equal(line.get_ydata(), result.table["risk"]) for line in ax.lines)
    ax = fe.plots.effect(SCORE, X, "group", horizon=1, by="x")
    assert [label.get_text() for label in ax.get_yticklabels()] == ["group = a", "group = b"]
    ax = fe.plots.importance(fe.permutation_importance(SCORE, X, y, horizon=1, n_repeats=2))
    assert ax.get_yticklabels()[0].get_text() == "x"
    pyplot.close("all")


def test_refusals():
    X, y = people(50, 4)
    with pytest.raises(fe.InputError, match="Did you mean 'noise'"):
        fe.partial_effect(SCORE, X, "nois", horizon=1)
    with pytest.raises(fe.InputError, match="another column"):
        fe.partial_effect(SCORE, X, "x", by="x", horizon=1)
    with pytest.raises(fe.InputError, match="already been made"):
        fe.permutation_importance(fe.Curves(np.zeros((50, 1)), [1], causes=[1]), X, y, horizon=1)
    with pytest.raises(fe.InputError, match="either"):
        fe.plots.effect(SCORE)
