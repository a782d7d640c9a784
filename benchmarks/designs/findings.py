"""Each finding's false alarms and power. Every report gets covariates and subgroup labels, so that every test runs."""

import numpy as np
from benchmarks.designs.design import Design, accused, raised

import firstevent as fe
from firstevent.core.links import cloglog, inverse_cloglog

TIMES = np.linspace(0.05, 1, 20)


def with_slope(risk, slope):
    x = cloglog(risk)
    return inverse_cloglog(x.mean() + (x - x.mean()) / slope)


def opposite(risk, half):
    return np.minimum(risk * np.where(half, 1.3, 0.7), 0.999)


PREDICTIONS = {
    "true": lambda risk, X, hazard: risk,
    "low": lambda risk, X, hazard: 0.7 * risk,
    "high": lambda risk, X, hazard: np.minimum(1.3 * risk, 0.999),
    "extreme": lambda risk, X, hazard: with_slope(risk, 0.6),
    "narrow": lambda risk, X, hazard: with_slope(risk, 1.5),
    "labelled": lambda risk, X, hazard: opposite(risk, X[:, 2] > 0),
    "searched": lambda risk, X, hazard: opposite(risk, X[:, 1] > 0),
    "net": lambda risk, X, hazard: -np.expm1(-hazard),
    "survival": lambda risk, X, hazard: 1 - risk,
}


def cohort(rng, n, rate=0.27, competing=0.2, censoring=0.4, dependence=0.0, spread=0.7):
    """X, the outcome, the true curves of cause 1 at `TIMES`, and its hazard. By default 25% have it by time 1."""
    X = np.column_stack([rng.normal(size=(n, 2)), rng.integers(2, size=n)])
    first, second = rate * np.exp(spread * X[:, 0]), competing * np.exp(0.3 * X[:, 1])
    total = first + second
    time, lost = rng.exponential(1 / total), rng.exponential(np.exp(-dependence * X[:, 0]) / censoring)
    event = np.where(lost < time, 0, 1 + (rng.random(n) > first / total))
    curves = (first / total)[:, None] * -np.expm1(-np.outer(total, TIMES))
    return X, fe.Outcome(np.minimum(time, lost), event, causes=[1, 2]), curves, first


def study(rng, n=5000, predict="true", due=None, **settings):
    X, y, curves, hazard = cohort(rng, n, **settings)
    risk = PREDICTIONS[predict](curves[:, -1], X, hazard)
    report = fe.validate(y, risk, cause=1, horizon=1, X=X, by=X[:, 2], n_resamples=0)
    false_alarms = {"accused": accused(report)} if predict == "true" else {}
    return {"false_alarms": false_alarms, "power": {f"`{due}`": raised(report, due)} if due else {}}


def every_test(rng, n=3000, **settings):
    """True curves, with three subgroup variables and centres besides."""
    X, y, curves, _ = cohort(rng, n, **settings)
    by = {"sex": X[:, 2], "stage": np.digitize(X[:, 0], [-1, 0, 1]), "period": rng.integers(6, size=n)}
    model, centre = fe.Curves(curves, TIMES, causes=[1]), rng.integers(8, size=n)
    report = fe.validate(y, model, cause=1, horizon=1, X=X, by=by, centre=centre, n_resamples=0)
    return {"false_alarms": {"accused": accused(report)}}


def design(name, runs, predict="true", due=None, **settings):
    return Design(name, study, runs, {"predict": predict, "due": due, **settings})


DESIGNS = [
    design("True risks", 300, n=2000),
    Design("True curves, with three `by` variables and centres", every_test, 60),
    design("True risks, 300 people", 200, due="few-events", n=300),
    design("True risks, 3% incidence", 200, due="few-events", n=2000, rate=0.027),
    design("True risks, dependent censoring", 150, due="censoring-depends-on-risk", n=2000, dependence=0.5),
    design("True risks, short follow-up", 150, due="short-follow-up", n=2000, censoring=2.2),
    design("True risks that hardly differ", 150, due="narrow-predictions", n=2000, spread=0.1),
    design("30% too low", 20, "low", "underprediction"),
    design("30% too high", 20, "high", "overprediction"),
    design("Slope 0.6", 20, "extreme", "error-changes-with-risk"),
    design("Slope 1.5", 20, "narrow", "error-changes-with-risk"),
    design("Opposite errors of 30%, labelled", 20, "labelled", "subgroup-miscalibration"),
    design("Opposite errors of 30%, searched", 20, "searched", "subgroup-miscalibration"),
    design("Competing events ignored", 20, "net", "ignores-competing-events", competing=0.6),
    design("Survival given as risk", 20, "survival", "reversed-predictions", n=2000),
]
