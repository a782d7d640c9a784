"""Rounded times, and entry or censoring that depend on risk."""

from functools import cache
from types import SimpleNamespace

import numpy as np
from benchmarks.designs.design import ACCUSING, Design, accused, covers, follow, metric, people, raised
from scipy.special import ndtr

import firstevent as fe

HORIZON, ORIGIN = 5.0, 40.0
AGE_RATES = (0.01, 0.008)
METRICS = ("oe_ratio", "slope", "auc", "c_index", "brier")


@cache
def truths(rates=(0.06, 0.05), horizon=HORIZON):
    """The metrics of the true risks in a large cohort that is followed in full."""
    rng = np.random.default_rng(0)
    cohort = people(rng.normal(size=2_000_000), rng, rates=rates, horizon=horizon)
    return metrics_in_full(cohort, horizon)


def metrics_in_full(cohort, horizon):
    """The metrics of the true risks if nobody is censored."""
    y, at = follow(cohort, np.inf), {"cause": 1, "horizon": horizon}
    scores = {"auc": fe.auc, "c_index": fe.concordance_index, "brier": fe.brier_score}
    return {"oe_ratio": 1.0, "slope": 1.0} | {name: f(y, cohort.risk, **at).value for name, f in scores.items()}


def judged(report, truth):
    """The bias and coverage of a report on true risks, and whether it accuses them."""
    rows = {name: metric(report, name) for name in METRICS}
    return {
        "bias": {name: row.value - truth[name] for name, row in rows.items()},
        "coverage": {name: covers(row, truth[name]) for name, row in rows.items()},
        "false_alarms": {"accused": accused(report)},
    }


def in_steps(rng, n, direction, step, rates):
    """People censored at U(0, 10), with every time rounded."""
    cohort = people(rng.normal(size=n), rng, rates=rates)
    y = follow(cohort, rng.uniform(0, 10, n))
    return cohort, y.replace(duration=(np.ceil if direction == "up" else np.floor)(y.duration / step) * step)


def rounding_stated(rng, n=10_000, direction="up", step=1.0, rates=(0.06, 0.05)):
    """The outcome says how it was rounded."""
    cohort, y = in_steps(rng, n, direction, step, rates)
    report = fe.validate(y.replace(rounded=direction, step=step), cohort.risk, cause=1, horizon=HORIZON, n_resamples=0)
    return judged(report, truths(rates))


def rounding_in_models(rng, n=10_000, direction="up", step=1.0, rates=(0.06, 0.05)):
    """The mean risk of models fitted to rounded times."""
    cohort, y = in_steps(rng, n, direction, step, rates)
    y, X = y.replace(rounded=direction, step=step), cohort.x[:, None]
    models = {"Cox": fe.CauseSpecificCox(), "Fine–Gray": fe.FineGray(), "Aalen–Johansen": fe.AalenJohansen()}
    risks = {name: model.fit(X, y).predict_risk(X, cause=1, horizon=HORIZON) for name, model in models.items()}
    return {"bias": {name: np.mean(risk - cohort.risk) for name, risk in risks.items()}}


def rounding_unstated(rng, n=10_000, direction="up", step=1.0, rates=(0.06, 0.05)):
    """The outcome does not say so. Risks that are 35% too low are wrong under every reading."""
    cohort, y = in_steps(rng, n, direction, step, rates)
    true, low = (fe.validate(y, cohort.risk * f, cause=1, horizon=HORIZON, n_resamples=0) for f in (1, 0.65))
    return {
        "false_alarms": {"accused": accused(true)},
        "power": {"coarse-times": raised(true, "coarse-times"), "35% too low": raised(low, "underprediction")},
    }


def on_age_scale(rng, n, correlation, horizon, lost_by_risk=0.0, at_origin=0.0):
    """The outcome and the true risks from age 40 of those who live to enter: a share `at_origin`, the rest by 70."""
    cohort = people(rng.normal(size=n), rng, rates=AGE_RATES, horizon=horizon - ORIGIN)
    return entering(rng, cohort, correlation, lost_by_risk, at_origin)


def entering(rng, cohort, correlation, lost_by_risk=0.0, at_origin=0.0):
    """As `on_age_scale`, for any cohort."""
    n = len(cohort.x)
    rank = ndtr(correlation * cohort.x + np.sqrt(1 - correlation**2) * rng.normal(size=n))
    entry = 30 * np.maximum(rank - at_origin, 0) / (1 - at_origin)
    lost = entry + rng.uniform(0, 30, n) * np.exp(-lost_by_risk * cohort.x)
    seen, y = cohort.time > entry, follow(cohort, lost)
    return y[seen].replace(duration=ORIGIN + y.duration[seen], entry=ORIGIN + entry[seen]), cohort.risk[seen]


def dependent_entry(rng, n=10_000, correlation=0.4, horizon=70.0, lost_by_risk=0.0, at_origin=0.0):
    """True risks, where those at high risk enter later."""
    y, risk = on_age_scale(rng, n, correlation, horizon, lost_by_risk, at_origin)
    return judged(fe.validate(y, risk, cause=1, horizon=horizon, n_resamples=0), truths(AGE_RATES, horizon - ORIGIN))


def dependent_entry_and_low_risks(rng, n=50_000, correlation=0.4, horizon=70.0, at_origin=0.0):
    """The same with risks 8% too low."""
    y, risk = on_age_scale(rng, n, correlation, horizon, at_origin=at_origin)
    report = fe.validate(y, 0.92 * risk, cause=1, horizon=horizon, n_resamples=0)
    return {"power": {"underprediction": raised(report, "underprediction")}}


def changing_people(rng, n, shape, effects):
    """As `people`, to a horizon of 30. The hazards are Weibull's, and x has `effects` at times 0, 10 and 30."""
    x, edges = rng.normal(size=(n, 1)), np.append(30 * np.linspace(0, 1, 31) ** 2, 1e6)
    baseline = np.diff(30 * (edges / 30) ** np.where(edges > 30, 1, shape))
    effect = np.interp((edges[:-1] + edges[1:]) / 2, [0, 10, 30], effects)
    first, second = (rate * baseline * np.exp(each * x) for rate, each in zip(AGE_RATES, (effect, 0.3), strict=True))
    total, drawn = first + second, rng.exponential(size=(n, 1))
    before = np.hstack([np.zeros((n, 1)), total[:, :-1].cumsum(axis=1)])
    period = np.count_nonzero(before < drawn, axis=1) - 1
    return SimpleNamespace(
        x=x[:, 0],
        time=np.clip((drawn - before) / total, 0, 1) @ np.diff(edges),
        cause=1 + (rng.random(n) < (second / total)[np.arange(n), period]),
        risk=(np.exp(-before) * -np.expm1(-total) * first / total)[:, :-1].sum(axis=1),
    )


@cache
def changing_truths(shape, effects):
    """As `truths`, for `changing_people`."""
    return metrics_in_full(changing_people(np.random.default_rng(0), 400_000, shape, effects), 30.0)


def entry_and_changing_hazards(rng, n=10_000, correlation=0.4, shape=1.0, effects=(0.7, 0.7, 0.7)):
    """True risks, where the hazards change most at the ages at which few are seen."""
    y, risk = entering(rng, changing_people(rng, n, shape, effects), correlation)
    report = fe.validate(y, risk, cause=1, horizon=ORIGIN + 30, n_resamples=0)
    return judged(report, changing_truths(shape, effects))


def dependent_censoring(rng, n=5_000, effect=0.7):
    """True risks, where those at high risk are lost sooner."""
    cohort = people(rng.normal(size=n), rng)
    y = follow(cohort, rng.exponential(10 * np.exp(-effect * cohort.x)))
    return judged(fe.validate(y, cohort.risk, cause=1, horizon=HORIZON, n_resamples=0), truths())


def never_followed(rng, n, effect=0.6):
    """The outcome and the true risks, where follow-up is the shorter the higher the risk, and none is long."""
    cohort = people(rng.normal(size=n), rng)
    return follow(cohort, rng.uniform(0, 9, n) * np.exp(-effect * cohort.x)), cohort.risk


def unfollowed_group(rng, n=5_000, effect=0.6):
    """Nobody in the top tenth of the risks is followed to the horizon."""
    y, risk = never_followed(rng, n, effect)
    rival = risk * np.exp(rng.normal(0, 0.2, n)).clip(0.5, 1)
    true, low, both = (
        fe.validate(y, each, cause=1, horizon=HORIZON, n_resamples=0)
        for each in (risk, 0.8 * risk, {"true": risk, "rival": rival})
    )
    beside_another = ACCUSING & set(both.rows("findings", model="true")["code"])
    return {
        "false_alarms": {"accused": accused(true), "beside another model": bool(beside_another)},
        "power": {"20% too low": raised(low, "underprediction")},
    }


def known_to_another_model(rng, n=10_000, effect=0.7):
    """Censoring depends on z, which only the second model knows. The first is 12% too low."""
    x, z = rng.normal(size=(2, n))
    cohort = people((x + z) / np.sqrt(2), rng, effects=(1.0, 0.3))
    nodes, weights = np.polynomial.hermite_e.hermegauss(15)
    given_x = [people((x + node) / np.sqrt(2), rng, effects=(1.0, 0.3)).risk for node in nodes]
    y = follow(cohort, rng.exponential(8 * np.exp(-effect * z)))
    risks = {"x": 0.88 * np.average(given_x, axis=0, weights=weights), "x and z": cohort.risk}
    report = fe.validate(y, risks, cause=1, horizon=HORIZON, n_resamples=0)
    groups = report.rows("calibration", model="x")
    return {
        "bias": {"groups": np.mean(groups.observed - groups.mean_predicted / 0.88)},
        "power": {"underprediction": len(report.rows("findings", model="x", code="underprediction")) > 0},
    }


DESIGNS = [
    Design("Years rounded up, and said to be", rounding_stated, 100),
    Design("Years rounded down, and said to be", rounding_stated, 100, {"direction": "down"}),
    Design(
        "Half years rounded up; high hazards", rounding_stated, 100, {"n": 3_000, "step": 0.5, "rates": (0.15, 0.1)}
    ),
    Design("Models of years rounded up", rounding_in_models, 40),
    Design(
        "Models of years rounded down; high hazards",
        rounding_in_models,
        40,
        {"direction": "down", "rates": (0.15, 0.1)},
    ),
    Design("Models of years rounded up; both hazards 0.3", rounding_in_models, 40, {"rates": (0.3, 0.3)}),
    Design("Years rounded up, not said", rounding_unstated, 40),
    Design("Years rounded down, not said", rounding_unstated, 40, {"direction": "down"}),
    Design("Entry by age, correlated 0.3 with risk", dependent_entry, 100, {"correlation": 0.3}),
    Design("Entry by age, correlated 0.5 with risk", dependent_entry, 100, {"correlation": 0.5}),
    Design("Entry by age, correlated −0.4; horizon 60", dependent_entry, 600, {"correlation": -0.4, "horizon": 60.0}),
    Design("Entry by age; hazards fall steeply", entry_and_changing_hazards, 200, {"shape": 0.5}),
    Design("Entry by age; the effect grows", entry_and_changing_hazards, 200, {"effects": (0.0, 0.9, 1.3)}),
    Design("Entry by age; the effect fades", entry_and_changing_hazards, 200, {"effects": (1.3, 0.5, 0.3)}),
    Design("Entry by age and censoring both depend on risk", dependent_entry, 100, {"n": 3_000, "lost_by_risk": 0.3}),
    Design("Entry by age, correlated with risks 8% too low", dependent_entry_and_low_risks, 30),
    Design("Entry by age, a tenth at the origin", dependent_entry, 100, {"at_origin": 0.1}),
    Design(
        "Entry by age, a tenth at the origin; risks 8% too low", dependent_entry_and_low_risks, 30, {"at_origin": 0.1}
    ),
    Design("High risks are lost sooner", dependent_censoring, 100),
    Design("The highest risks are never followed to the horizon", unfollowed_group, 60),
    Design("Censoring that only another model explains", known_to_another_model, 30),
]
