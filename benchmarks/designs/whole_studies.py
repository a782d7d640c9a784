"""Designs for the bootstrap, for imputed predictors and for centres."""

from functools import cache

import numpy as np
import pandas as pd
from benchmarks.designs.design import Design, accused, covers, follow, metric, people, raised
from scipy.special import expit

import firstevent as fe

AT = {"cause": 1, "horizon": 5}
STATISTICS = {
    "oe_ratio": fe.observed_expected_ratio,
    "slope": lambda *arguments, **at: fe.calibration_line(*arguments, **at).slope,
    "auc": fe.auc,
    "brier": fe.brier_score,
}


def truths(y, risk):
    return {name: statistic(y, risk, **AT).value for name, statistic in STATISTICS.items()}


def with_noise(rng, n, n_covariates, effect, end=15.0):
    X = rng.normal(size=(n, n_covariates))
    return X, follow(people(X[:, 0], rng, effects=(effect, 0.3)), rng.uniform(0, end, n))


@cache
def new_people(n_covariates, effect):
    return with_noise(np.random.default_rng(0), 30_000, n_covariates, effect, end=1e6)


def development(rng, n, n_covariates, effect):
    """The truth is how the model that was fitted to everyone does in new people."""
    (X, y), (new_X, new_y) = with_noise(rng, n, n_covariates, effect), new_people(n_covariates, effect)
    model = fe.CauseSpecificCox()
    report = fe.bootstrap_validate(model, X, y, **AT, n_resamples=20, n_jobs=1, random_state=int(rng.integers(2**31)))
    true = truths(new_y, model.fit(X, y).predict_risk(new_X, **AT))
    overfitted = n < 50 * n_covariates
    return {
        "bias": {name: metric(report, name).value - true[name] for name in ("slope", "auc")},
        "coverage": {name: covers(metric(report, name), value) for name, value in true.items()},
        "power": {"overfitting": raised(report, "error-changes-with-risk")} if overfitted else {},
        "false_alarms": {} if overfitted else {"any": accused(report)},
    }


def two_predictors(rng, n, end):
    z = rng.normal(size=n)
    X = pd.DataFrame({"strong": 0.4 * z + np.sqrt(0.84) * rng.normal(size=n), "weak": z})
    return X, follow(people(linear_predictor(X), rng), rng.uniform(0, end, n))


def linear_predictor(X):
    return (1.2 * X["strong"] + 0.3 * X["weak"]).to_numpy()


def true_risk(X, cause=1, horizon=5):
    return people(linear_predictor(X), np.random.default_rng(0), horizon=horizon).risk


@cache
def full_data_truths():
    X, y = two_predictors(np.random.default_rng(0), 1_000_000, end=1e6)
    return truths(y, true_risk(X))


def missing_predictor(rng, n, m):
    """The strong predictor is missing for 30%, far more often without the event."""
    X, y = two_predictors(rng, n, end=15.0)
    X.loc[rng.random(n) < expit(-0.55 - 1.3 * (y.code == 1) + 0.3 * X["weak"]), "strong"] = np.nan
    report = fe.validate(y, fe.impute(X, y, m=m, random_state=int(rng.integers(2**31))).map(true_risk), **AT)
    return {
        "bias": {name: metric(report, name).value - full_data_truths()[name] for name in ("slope", "auc")},
        "coverage": {name: covers(metric(report, name), value) for name, value in full_data_truths().items()},
        "false_alarms": {"any": accused(report)},
    }


def centres(rng, sizes, sd):
    """Each centre multiplies the hazard of cause 1, and stretches the effect of x, by a factor of its own."""

    def centre(n, end):
        level, stretch = np.exp(rng.normal(0, sd)), rng.normal(1, sd / 2)
        x = rng.normal(size=n)
        cohort = people(x, rng, frailty=level * np.exp(0.7 * (stretch - 1) * x))
        return follow(cohort, rng.uniform(0, end, n)), cohort.risk

    parts = [centre(n, rng.uniform(8, 20)) for n in sizes]
    y = fe.Outcome(*(np.concatenate([getattr(y, name) for y, _ in parts]) for name in ("duration", "event")))
    risk, label = np.concatenate([risk for _, risk in parts]), np.repeat(np.arange(len(sizes)), sizes)
    report = fe.validate(y, risk, centre=label, **AT)
    if not sd:
        return {"false_alarms": {"any": accused(report), "centres-differ": raised(report, "centres-differ")}}
    pooled, true = report.heterogeneity.set_index("metric"), truths(*centre(60_000, 1e6))
    held = {
        f"new centre's {name}": pooled.prediction_lower[name] <= true[name] <= pooled.prediction_upper[name]
        for name in ("oe_ratio", "slope", "auc")
    }
    return {"coverage": held, "power": {"centres-differ": raised(report, "centres-differ")}}


def clusters_in_centres(rng, counts, sizes=(150,), sd=0.3, centre_sd=0.0):
    """Each centre has one of the `counts` of clusters, each of which has a frailty and one of the `sizes`."""
    centre_of = np.repeat(np.arange(len(counts)), counts)
    frailty = np.exp(rng.normal(0, sd, len(centre_of)) + rng.normal(0, centre_sd, len(counts))[centre_of])
    cluster = np.repeat(np.arange(len(centre_of)), rng.choice(sizes, len(centre_of)))
    cohort = people(rng.normal(size=len(cluster)), rng, frailty=frailty[cluster])
    y = follow(cohort, rng.uniform(0, 15, len(cluster)), cluster=cluster)
    report = fe.validate(y, cohort.risk, centre=centre_of[cluster], n_resamples=0, **AT)
    return {"power" if centre_sd else "false_alarms": {"centres-differ": raised(report, "centres-differ")}}


UNEQUAL = [200, 300, 400, 500, 600, 800, 1000, 1200, 1500, 2000]
DESIGNS = [
    Design(
        "Bootstrap: 15 covariates, 300 people, slope 0.5",
        development,
        150,
        {"n": 300, "n_covariates": 15, "effect": 0.5},
    ),
    Design("Bootstrap: 3 covariates, 800 people", development, 150, {"n": 800, "n_covariates": 3, "effect": 0.7}),
    Design("A strong predictor 30% missing, by outcome; 1,000 people", missing_predictor, 300, {"n": 1000, "m": 10}),
    Design("Ten centres of 1,000 that differ", centres, 300, {"sizes": [1000] * 10, "sd": 0.3}),
    Design("Ten unequal centres that differ a little", centres, 300, {"sizes": UNEQUAL, "sd": 0.15}),
    Design("Ten unequal centres that are alike", centres, 200, {"sizes": UNEQUAL, "sd": 0}),
    Design("Six like centres of two clusters that differ", clusters_in_centres, 100, {"counts": [2] * 6}),
    Design(
        "Eight like centres of one to four unequal clusters",
        clusters_in_centres,
        100,
        {"counts": [1, 2, 2, 2, 3, 3, 3, 4], "sizes": (50, 150, 400)},
    ),
    Design(
        "Eight centres of three clusters; centres differ",
        clusters_in_centres,
        50,
        {"counts": [3] * 8, "sd": 0.15, "centre_sd": 0.4},
    ),
]
