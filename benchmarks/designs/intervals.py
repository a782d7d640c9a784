"""How often each 95% interval holds the truth, under each design.

The truth of a statistic is its value on 1,000,000 people who are all followed from the start to their event.
"""

from functools import cache
from types import SimpleNamespace

import numpy as np
from benchmarks.designs.design import Design

import firstevent as fe

N, AT = 2000, {"cause": 1, "horizon": 1.0}
TIMES = np.array([0.25, 0.5, 0.75, 1.0])
CUTS, KNOTS, THRESHOLDS = [0.12, 0.17, 0.23, 0.32], [0.1, 0.2, 0.4], [0.1, 0.2, 0.3, 0.4]
NAMES = ("plain", "half censored", "weights", "clusters", "entry", "cox censoring")


def population(n, rng, design="plain"):
    """People whose hazards depend on x and z. With clusters, a third of z's variance is shared by 20 of them."""
    x, z, noise = rng.normal(size=(3, n))
    cluster = np.arange(n) // 20
    if design == "clusters":
        z = np.sqrt(2 / 3) * z + np.sqrt(1 / 3) * rng.normal(size=n)[cluster]
    first, second = 0.28 * np.exp(0.6 * x + 0.4 * z), 0.2 * np.exp(0.3 * z)
    total = first + second
    time, cause = rng.exponential(1 / total), 1 + (rng.random(n) > first / total)
    risks = -np.expm1(-0.27 * np.outer(np.exp(0.65 * x), TIMES))  # the model knows x, imperfectly, and not z
    rival = -np.expm1(-0.25 * np.exp(0.5 * x + 0.2 * z + 0.2 * noise))
    true_risk = first / total * -np.expm1(-total)
    columns = {"X": np.column_stack([x, z]), "time": time, "cause": cause, "cluster": cluster}
    return columns | {"risks": risks, "rival": rival, "true_risk": true_risk}


def observe(rng, design):
    """About N people as a study of this design would see them."""
    people = population(2 * N if design == "weights" else N, rng, design)
    n = len(people["time"])
    rate = {"half censored": 0.95, "cox censoring": 0.35 * np.exp(people["X"] @ [0.4, 0.3])}.get(design, 0.4)
    lost = rng.exponential(1 / rate, n)
    people["duration"], people["event"] = np.minimum(people["time"], lost), people["cause"] * (people["time"] <= lost)
    people["entry"] = rng.uniform(0, 0.8, n) * (rng.random(n) < 0.6) * (design == "entry")
    people["weight"] = 1 / np.where(people["event"] == 1, 0.8, np.where(people["X"][:, 0] > 0, 0.5, 0.3))
    seen = (people["duration"] > people["entry"]) & ((design != "weights") | (rng.random(n) < 1 / people["weight"]))
    study = SimpleNamespace(**{name: column[seen] for name, column in people.items()})
    weight, cluster = study.weight if design == "weights" else None, study.cluster if design == "clusters" else None
    study.y = fe.Outcome(study.duration, study.event, weight=weight, entry=study.entry, cluster=cluster)
    study.censoring = fe.CoxCensoring(study.X) if design == "cox censoring" else None
    return study


def intervals(study):
    """Each statistic's values, lower limits and upper limits."""
    y, risk, at = study.y, study.risks[:, -1], {**AT, "censoring": study.censoring}
    line, auc, brier = (f(y, risk, **at) for f in (fe.calibration_line, fe.auc, fe.brier_score))
    estimates = {
        "Observed/expected": fe.observed_expected_ratio(y, risk, **at),
        "Intercept": line.intercept,
        "Slope": line.slope,
        "Brier": brier,
        "Scaled Brier": fe.scaled_brier_score(y, risk, **at),
        "Integrated Brier": fe.integrated_brier_score(y, study.risks, TIMES, cause=1, censoring=study.censoring),
        "AUC": auc,
        "C-index": fe.concordance_index(y, risk, **at),
        "Difference in AUC": fe.compare(auc, fe.auc(y, study.rival, **at)),
        "Difference in Brier": fe.compare(brier, fe.brier_score(y, study.rival, **at)),
    }
    curve = fe.smooth_calibration(y, risk, **at, knots=KNOTS).table
    tables = {
        "Observed risk": fe.grouped_calibration(y, risk, **at, groups=1).table[["observed", "lower", "upper"]],
        "Groups": fe.grouped_calibration(y, risk, **at, groups=CUTS).table[["observed", "lower", "upper"]],
        "Net benefit": fe.net_benefit(y, risk, **at, thresholds=THRESHOLDS).table[["net_benefit", "lower", "upper"]],
    }
    result = {name: np.array([[each.value], [each.lower], [each.upper]]) for name, each in estimates.items()}
    result["Smooth curve"] = [np.interp(KNOTS, curve.predicted, curve[name]) for name in ("observed", "lower", "upper")]
    return result | {name: table.to_numpy().T for name, table in tables.items()}


def bands_cover(study, seed):
    """For true risks the whole true pattern is the identity."""
    at = {**AT, "censoring": study.censoring, "random_state": seed}
    groups = fe.bootstrap_calibration(study.y, study.true_risk, **at).table
    curve = fe.bootstrap_smooth_calibration(study.y, study.true_risk, **at).table
    return {
        "Band of ten groups": groups.mean_predicted.between(groups.band_lower, groups.band_upper).all(),
        "Band of the curve": curve.predicted.between(curve.band_lower, curve.band_upper).all(),
    }


@cache
def truth():
    everyone = SimpleNamespace(**population(1_000_000, np.random.default_rng(2027)), censoring=None)
    everyone.y = fe.Outcome(everyone.time, everyone.cause, censored=[])
    return {name: rows[0] for name, rows in intervals(everyone).items()}


def coverage(rng, design):
    study = observe(rng, design)
    held = {
        name: np.mean((low <= truth()[name]) & (truth()[name] <= high))
        for name, (_, low, high) in intervals(study).items()
    }
    return {"coverage": held | bands_cover(study, rng)}


DESIGNS = [Design(f"Every interval: {name}", coverage, 200, {"design": name}) for name in NAMES]
