"""Intervals at thresholds and over time, the tests over time, and planned sample sizes."""

from functools import cache
from types import SimpleNamespace

import numpy as np
from benchmarks.designs.design import Design, follow, people, raised
from benchmarks.designs.intervals import AT, NAMES, observe, population

import firstevent as fe

THRESHOLDS = [0.12, 0.2, 0.4]
GRID = np.linspace(0.02, 1, 50)


def true_curves(first, second, times):
    """The cumulative incidences under these constant hazards."""
    ended = -np.expm1(-np.outer(first + second, times)) / (first + second)[:, None]
    return fe.Curves({1: first[:, None] * ended, 2: second[:, None] * ended}, times)


def at_thresholds(study):
    """Each table of intervals at thresholds."""
    at = {**AT, "censoring": study.censoring, "thresholds": THRESHOLDS}
    model, rival = (fe.classification(study.y, risk, **at) for risk in (study.risks[:, -1], study.rival))
    contrasts = fe.compare(model, rival)
    tables = dict(list(model.table.groupby("metric", sort=False)))
    moves = contrasts.reclassification.rename(columns={"observed": "value"})
    return tables | {"per 1,000": model.per_thousand, "differences": contrasts.table, "moves": moves}


@cache
def truth():
    """The values among 1,000,000 people who are followed from the start to their event."""
    everyone = SimpleNamespace(**population(1_000_000, np.random.default_rng(2027)), censoring=None)
    everyone.y = fe.Outcome(everyone.time, everyone.cause, censored=[])
    return {name: table["value"].to_numpy() for name, table in at_thresholds(everyone).items()}


def new_intervals(rng, design):
    study = observe(rng, design)
    coverage = {
        name: np.mean((table["lower"] <= truth()[name]) & (truth()[name] <= table["upper"]))
        for name, table in at_thresholds(study).items()
    }
    x, z = study.X.T
    curves = true_curves(0.28 * np.exp(0.6 * x + 0.4 * z), 0.2 * np.exp(0.3 * z), GRID)
    times = GRID[[0, 1, 4, 9, 19, 29, 39, 49]]
    result = fe.calibration_in_time(study.y, curves, cause=1, times=times, censoring=study.censoring)
    coverage["in time"] = np.mean((result.table["lower"] <= 0) & (result.table["upper"] >= 0))
    coverage["band in time"] = ((result.table["band_lower"] <= 0) & (result.table["band_upper"] >= 0)).all()
    bins = fe.d_calibration(study.y, curves, cause=1, censoring=study.censoring)
    coverage["bins"] = np.mean((bins.table["lower"] <= 0) & (bins.table["upper"] >= 0))
    alarms = {"test over time": result.p_value < 0.05, "D-calibration": bins.p_value < 0.05}
    return {"coverage": coverage, "false_alarms": alarms}


def over_time(rng, n, early=1.0, overall=1.0, n_times=50, last=5.0, report=False):
    """The risks are `early` times the true ones up to year 1, and come to the true ones by year 5."""
    cohort, times = people(rng.normal(size=n), rng), np.linspace(0, last, n_times + 1)[1:]
    y = follow(cohort, rng.uniform(0, 10, n))
    true = true_curves(0.06 * np.exp(0.7 * cohort.x), 0.05 * np.exp(0.3 * cohort.x), times).values
    curves = fe.Curves({1: true[:, 0] * overall * np.interp(times, [1, 5], [early, 1]), 2: true[:, 1]}, times)
    found = {}
    if overall == 1:
        found["test over time"] = fe.calibration_in_time(y, curves, cause=1).p_value < 0.05
        found["D-calibration"] = fe.d_calibration(y, curves, cause=1).p_value < 0.05
    if report:
        checked = fe.validate(y, curves, cause=1, horizon=5, n_resamples=0)
        found["error-changes-with-time"] = raised(checked, "error-changes-with-time")
    return {"false_alarms" if early == 1 else "power": found}


@cache
def planned(rate, effect, longest):
    pilot = np.random.default_rng(1)
    cohort = people(pilot.normal(size=200_000), pilot, rates=(rate, 0.05), effects=(effect, 0.3))
    lost = pilot.uniform(0, longest, len(cohort.x))
    shares = {
        "competing": np.mean((cohort.cause == 2) & (cohort.time <= 5)),
        "censored": np.mean(lost < np.minimum(cohort.time, 5)),
    }
    widths = {"oe_ratio": 0.2, "slope": 0.3, "auc": 0.1, "net_benefit": 0.05}
    return fe.sample_size(cohort.risk, **shares, widths=widths)


def planning(rng, rate, effect, longest):
    """Each interval's width in a study of the planned size, over the planned width, less 1."""
    plan = planned(rate, effect, longest)
    cohort = people(rng.normal(size=plan.n), rng, rates=(rate, 0.05), effects=(effect, 0.3))
    given, at = (follow(cohort, rng.uniform(0, longest, plan.n)), cohort.risk), {"cause": 1, "horizon": 5}
    threshold = plan.table["threshold"].max()
    found = [
        fe.observed_expected_ratio(*given, **at),
        fe.calibration_line(*given, **at).slope,
        fe.auc(*given, **at),
        fe.net_benefit(*given, **at, thresholds=threshold).at(threshold),
    ]
    rows = zip(plan.table.itertuples(), found, strict=True)
    return {"bias": {f"{row.metric} width": (each.upper - each.lower) / row.width_at_n - 1 for row, each in rows}}


DESIGNS = [
    *(Design(f"Thresholds and time: {name}", new_intervals, 100, {"design": name}) for name in NAMES),
    Design("True curves, 300 people", over_time, 200, {"n": 300}),
    Design("True curves to the end of follow-up", over_time, 200, {"n": 1000, "last": 10.0}),
    Design("True curves at 5 times, 20,000 people", over_time, 100, {"n": 20_000, "n_times": 5}),
    Design("True curves, 5,000 people", over_time, 50, {"n": 5000, "report": True}),
    Design("Curves 25% too low throughout", over_time, 50, {"n": 5000, "overall": 0.75, "report": True}),
    Design("Curves 30% too low early", over_time, 50, {"n": 5000, "early": 0.7, "report": True}),
    Design("Planned size, 25% risk", planning, 30, {"rate": 0.06, "effect": 0.7, "longest": 10}),
    Design("Planned size, 5% risk, little censoring", planning, 30, {"rate": 0.008, "effect": 1.0, "longest": 50}),
    Design("Planned size, heavy censoring", planning, 30, {"rate": 0.03, "effect": 0.5, "longest": 7}),
]
