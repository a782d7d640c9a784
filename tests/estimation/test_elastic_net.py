"""The lasso and the elastic net: glmnet's coefficients, the conditions for a maximum, and the choice of the penalty."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import firstevent as fe
from firstevent.estimation import elastic_net
from firstevent.estimation.design import Design
from firstevent.estimation.partial_likelihood import PartialLikelihood
from firstevent.estimation.risk_sets import RiskSets

FOLDER = Path(__file__).parents[1] / "data" / "formulas"
PEOPLE, GLMNET = pd.read_csv(FOLDER / "people.csv"), json.loads((FOLDER / "expected.json").read_text())["lasso"]
Y = fe.Outcome(PEOPLE.duration, PEOPLE.event)


def columns(p):
    waves = np.sin(np.outer(np.arange(1, 301) ** 2, np.arange(1, p - 2)))
    return pd.DataFrame(np.column_stack([PEOPLE.age, np.log(PEOPLE.psa), PEOPLE.stage == "III", waves])).add_prefix("x")


def simulated(n, p, seed, correlation=0.0):
    rng = np.random.default_rng(seed)
    X = np.sqrt(1 - correlation) * rng.normal(size=(n, p)) + np.sqrt(correlation) * rng.normal(size=(n, 1))
    time, censoring = rng.exponential(np.exp(-X[:, :3] @ [0.8, -0.8, 0.5])), rng.exponential(3, n)
    return X, fe.Outcome(np.minimum(time, censoring), (time < censoring).astype(int))


def likelihood(X, y):
    return RiskSets(y.timeline, y.timeline.code == 1), Design.of(y.timeline, X, [""] * X.shape[1], y.timeline.order)


@pytest.mark.parametrize(
    ("case", "p", "y", "options"),
    [
        ("lasso", 12, Y, {}),
        ("net", 12, Y, {"penalty": 20, "l1_ratio": 0.3}),
        ("ridge", 12, Y, {"penalty": 20, "l1_ratio": 0}),
        ("wide", 400, Y, {"penalty": 18}),
        ("ties", 12, fe.Outcome(np.ceil(PEOPLE.duration), PEOPLE.event), {}),
        ("weight", 12, Y.replace(weight=PEOPLE.weight), {}),
        ("entry", 12, Y.replace(entry=PEOPLE.entry), {}),
        ("strata", 12, Y, {"formula": ". - centre + strata(centre)"}),
        ("offset", 12, Y, {"formula": ". - nodes + offset(nodes/20)"}),
    ],
)
def test_cox_matches_glmnet(case, p, y, options):
    X = columns(p).join(PEOPLE[{"strata": ["centre"], "offset": ["nodes"]}.get(case, [])])
    coef = fe.CauseSpecificCox(**{"penalty": 6, "l1_ratio": 1} | options).fit(X, y).coef_[0]
    assert coef == pytest.approx(GLMNET[case], abs=1e-6)
    assert (coef == 0).tolist() == [each == 0 for each in GLMNET[case]]


def test_fine_gray_matches_glmnet_on_weighted_intervals():
    model = fe.FineGray(1, penalty=6, l1_ratio=1, censoring="marginal").fit(columns(12), Y)
    assert model.coef_ == pytest.approx(GLMNET["fine_gray"], abs=1e-6)


@pytest.mark.parametrize("kind", ["correlated", "wide", "rare categories", "copies", "skewed"])
@pytest.mark.parametrize(("share", "l1_ratio"), [(0.3, 1.0), (0.01, 1.0), (0.05, 0.2)])
def test_the_conditions_for_a_maximum_hold(kind, share, l1_ratio):
    X, y = simulated(150, 250 if kind == "wide" else 20, 1, 0.999 if kind == "correlated" else 0.3)
    if kind == "rare categories":
        X = np.column_stack([X[:, :3], np.arange(150)[:, None] % 75 == np.arange(220)])
    X = np.column_stack([X, X[:, :2], np.ones(150)]) if kind == "copies" else np.exp(3 * X) if kind == "skewed" else X
    sets, design = likelihood(X, y)
    penalty = share * np.abs(PartialLikelihood(sets, design, 0.0, np.zeros(X.shape[1])).score).max() / l1_ratio
    beta = elastic_net.elastic_net(sets, design, penalty, l1_ratio, "the model")
    score = PartialLikelihood(sets, design, penalty * (1 - l1_ratio), beta).score / (penalty * l1_ratio)
    assert score[beta != 0] == pytest.approx(np.sign(beta[beta != 0]), abs=1e-5)
    assert np.abs(score).max() < 1 + 1e-5


def test_the_path_holds_the_fit_at_each_penalty():
    X, y = simulated(400, 30, 2, 0.5)
    path = fe.CauseSpecificCox(l1_ratio=1).penalty_path(X, y)
    assert path.shape == (100, 30)
    assert not path.iloc[0].any()
    assert path.iloc[1].any()
    for k in (5, 30, 99):
        exact = fe.CauseSpecificCox(penalty=path.index[k], l1_ratio=1).fit(X, y).coef_[0]
        assert path.iloc[k].to_numpy() == pytest.approx(exact, abs=2e-3)


def test_cross_validation_finds_the_signal_among_more_columns_than_rows():
    X, y = simulated(200, 400, 3)
    coef = fe.CauseSpecificCox(penalty="cv", l1_ratio=1).fit(X, y).coef_[0]
    assert np.sign(coef[:3]).tolist() == [1, -1, 1]
    assert np.count_nonzero(coef) < 50


@pytest.mark.parametrize(("p", "l1_ratio"), [(40, 0.0), (40, 1.0), (210, 0.0)])
def test_the_chosen_penalty_does_nearly_as_well_as_the_best_on_new_people(p, l1_ratio):
    X, y = simulated(3250, p, 4)
    sets, design = likelihood(X[:250], y[:250])
    chosen = elastic_net.choose_penalty(sets, design, l1_ratio, "the model")
    penalties = chosen * np.array([100, 10, 3, 1, 1 / 3, 0.1])
    new_sets, new = likelihood(X[250:], y[250:])
    betas = elastic_net.penalty_path(sets, design, l1_ratio, "the model", penalties)[1] / design.scale * new.scale
    gains = np.array([PartialLikelihood(new_sets, new, 0.0, beta).value for beta in [0 * betas[0], *betas]])
    assert gains[4] - gains[0] > 0.9 * (gains.max() - gains[0])


def test_folds_keep_clusters_whole():
    X, y = simulated(100, 60, 5)
    rows = np.tile(np.arange(100), 3)
    copies = fe.Outcome(y.duration[rows], y.event[rows])
    apart, together = (
        np.count_nonzero(fe.CauseSpecificCox(penalty="cv", l1_ratio=1).fit(X[rows], each).coef_)
        for each in (copies, copies.replace(cluster=rows))
    )
    assert together < 30 < 50 < apart


@pytest.mark.parametrize("options", [{"penalty": "auto"}, {"penalty": -1}, {"l1_ratio": 2}, {"l1_ratio": True}])
def test_bad_penalties_are_refused(options):
    with pytest.raises(fe.InputError, match=next(iter(options))):
        fe.CauseSpecificCox(**options).fit(columns(5), Y)


def test_too_few_events_cannot_choose_a_penalty():
    with pytest.raises(fe.NotEstimableError, match="at least 3"):
        fe.CauseSpecificCox(penalty="cv").fit(np.arange(6.0)[:, None], fe.Outcome(range(1, 7), [1, 0, 1, 0, 0, 0]))
