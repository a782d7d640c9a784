"""Designs that strain the calibration statistics: rare events, an S, few clusters, dominant weights, huge samples."""

from functools import cache

import numpy as np
from benchmarks.designs.design import Design, accused, covers, follow, metric, people, raised
from scipy.special import ndtr

import firstevent as fe
from firstevent.core.links import cloglog, inverse_cloglog

AT = {"cause": 1, "horizon": 5.0}


def rare_events(rng, n=20_000, rate=0.00065, skewed=True):
    x = rng.exponential(size=n) - 1 if skewed else rng.normal(size=n)
    cohort = people(x, rng, rates=(rate, 0.05))
    slope = fe.calibration_line(follow(cohort, rng.uniform(0, 10, n)), cohort.risk, **AT).slope
    return {"bias": {"slope": slope.value - 1}, "coverage": {"slope": covers(slope, 1)}}


def s_shaped(rng, n=10_000, size=0.08, shape="cubic"):
    """Risks of 10% to 50%, whose error reaches `size`: at their ends if "cubic", and twice between if "sine"."""
    place = rng.uniform(-1, 1, n) if shape == "cubic" else np.clip(rng.normal(0, 0.45, n), -1, 1)

    def true_risk(risk):
        u = (risk - 0.3) / 0.2
        return risk + size * ((5 * u**3 - 3 * u) / 2 if shape == "cubic" else np.sin(np.pi * u))

    risk = 0.3 + 0.2 * place
    chance = rng.random(n)
    cause = np.where(chance < true_risk(risk), 1, np.where(chance > 0.85, 2, 0))
    time, lost = np.where(cause > 0, rng.uniform(0, 5, n), 9.0), rng.uniform(0, 15, n)
    report = fe.validate(fe.Outcome(np.minimum(time, lost), cause * (time <= lost)), risk, **AT)
    ici, truth, curve = metric(report, "ici"), np.abs(true_risk(risk) - risk).mean(), report.smooth
    band = true_risk(curve.predicted).between(curve.band_lower, curve.band_upper).all()
    return {
        "bias": {"ICI, relative": ici.value / truth - 1},
        "coverage": {"ICI": covers(ici, truth), "band": band},
        "power": {"`uneven-errors`": raised(report, "uneven-errors")},
    }


def curve_summaries(rng, n=2000, slope=1.0):
    cohort = people(rng.normal(size=n), rng)
    x = cloglog(cohort.risk)
    risk = inverse_cloglog(x.mean() + (x - x.mean()) / slope)
    y, gap = follow(cohort, rng.uniform(0, 10, n)), np.abs(cohort.risk - risk).round(12)
    errors = fe.smooth_calibration(y, risk, **AT).errors.set_index("metric")
    truths = {"ici": gap.mean(), "e50": np.median(gap), "e90": np.quantile(gap, 0.9)}
    result = {"coverage": {name.upper(): covers(errors.loc[name], truth) for name, truth in truths.items()}}
    if slope == 1:
        result["bias"] = {"ICI less its noise": errors.value["ici"] - errors.noise["ici"]}
        result["false_alarms"] = {"joint test at 5%": fe.grouped_calibration(y, risk, **AT).p_value < 0.05}
    return result


@cache
def risk_over_frailty(sd):
    """The true risk at each x of a grid, for someone from an unknown centre."""
    x, (nodes, weights) = np.linspace(-6, 6, 241), np.polynomial.hermite_e.hermegauss(15)
    rng = np.random.default_rng(0)
    return x, np.average([people(x, rng, rates=(0.06 * np.exp(sd * z), 0.05)).risk for z in nodes], 0, weights)


def few_centres(rng, n=3000, centres=10, inequality=0.0, sd=0.3):
    shares = np.exp(inequality * np.linspace(-1.6, 1.6, centres))
    centre, x = rng.choice(centres, n, p=shares / shares.sum()), rng.normal(size=n)
    cohort = people(x, rng, frailty=np.exp(rng.normal(0, sd, centres))[centre])
    y = follow(cohort, rng.uniform(0, 10, n), cluster=centre)
    report = fe.validate(y, np.interp(x, *risk_over_frailty(sd)), **AT, n_resamples=0)
    return {
        "coverage": {"O/E": covers(metric(report, "oe_ratio"), 1), "slope": covers(metric(report, "slope"), 1)},
        "false_alarms": {"accused": accused(report)},
        "power": {"`few-clusters`": raised(report, "few-clusters")},
    }


def one_heavy_person(rng, n=1000, weight=10_000.0):
    cohort = people(rng.normal(size=n), rng)
    y = follow(cohort, rng.uniform(0, 10, n), weight=np.append(weight, np.ones(n - 1)))
    return _under_weights(y, cohort.risk)


def case_cohort(rng, n=20_000, rate=0.0072, share=0.015):
    cohort = people(rng.normal(size=n), rng, rates=(rate, 0.05))
    lost = rng.uniform(0, 10, n)
    is_case = (cohort.cause == 1) & (cohort.time <= np.minimum(lost, 5))
    drawn = is_case | (rng.random(n) < share)
    return _under_weights(follow(cohort, lost, weight=np.where(is_case, 1, 1 / share))[drawn], cohort.risk[drawn])


def _under_weights(y, risk):
    report = fe.validate(y, risk, **AT, n_resamples=0)
    return {
        "coverage": {"O/E": covers(metric(report, "oe_ratio"), 1), "slope": covers(metric(report, "slope"), 1)},
        "false_alarms": {"accused": accused(report)},
        "power": {"`dominant-weights`": raised(report, "dominant-weights")},
    }


def few_cases(rng, n=400, cases=(12, 16), separation=1.0):
    """Cases' scores are normal, `separation` above the others', so the AUC is known."""
    is_case = np.arange(n) < rng.integers(cases[0], cases[1] + 1)
    y = fe.Outcome(np.where(is_case, rng.uniform(0, 5, n), rng.uniform(0, 20, n)), is_case)
    auc, truth = fe.auc(y, ndtr(rng.normal(size=n) + separation * is_case - 2), **AT), ndtr(separation / np.sqrt(2))
    return {"bias": {"AUC": auc.value - truth}, "coverage": {"AUC": covers(auc, truth)}}


def negligible_error(rng, n=500_000, slope=1.0, gap=0.0):
    cohort = people(rng.normal(size=n), rng)
    x = cloglog(cohort.risk)
    risk = inverse_cloglog(x.mean() + (x - x.mean()) / slope) - gap
    report = fe.validate(follow(cohort, rng.uniform(0, 10, n)), risk, **AT, n_resamples=0)
    verdict = report.verdicts.verdict[0].lower()
    result = {"false_alarms": {"a call to action": "recalibrate" in verdict or "too extreme" in verdict}}
    return result | ({"power": {"called negligible, if found": "negligible" in verdict}} if accused(report) else {})


def recalibrated(rng, n=20_000, dependence=0.7):
    """High risks are lost sooner, and the model is true, so a correction can only do harm."""
    x = rng.normal(size=(n, 1))
    cohort = people(x[:, 0], rng)
    y = follow(cohort, rng.exponential(8 * np.exp(-dependence * x[:, 0])))
    model = fe.Recalibrated(_true_risk, horizon=5).fit(x, y)
    return {"bias": {"mean absolute error": np.abs(model.predict_risk(x, **AT) - cohort.risk).mean()}}


def _true_risk(X, cause, horizon):
    hazards = 0.06 * np.exp(0.7 * X[:, 0]), 0.05 * np.exp(0.3 * X[:, 0])
    return hazards[cause - 1] / sum(hazards) * -np.expm1(-sum(hazards) * horizon)


DESIGNS = [
    Design("0.5% incidence, skewed x", rare_events, 400),
    Design("0.5% incidence, normal x", rare_events, 400, {"rate": 0.0009, "skewed": False}),
    Design("An S of up to 8 points, at the ends", s_shaped, 100),
    Design("An S of up to 5 points, in the middle", s_shaped, 100, {"size": 0.05, "shape": "sine"}),
    Design("ICI of true risks", curve_summaries, 400),
    Design("ICI of a slope of 0.7", curve_summaries, 300, {"slope": 0.7}),
    Design("10 equal centres with a frailty", few_centres, 200),
    Design("12 unequal centres with a frailty", few_centres, 200, {"centres": 12, "inequality": 1.0}),
    Design("One of 1,000 people has weight 10,000", one_heavy_person, 200),
    Design("580 cases and 1.5% of 20,000", case_cohort, 200),
    Design("12 to 16 cases", few_cases, 2000),
    Design("500,000 people, slope 0.98", negligible_error, 4, {"slope": 0.98}),
    Design("500,000 people, 0.2 points too low", negligible_error, 4, {"gap": 0.002}),
    Design("High risks are lost sooner; `Recalibrated`", recalibrated, 30),
]
