"""Cox and Fine–Gray models under coarse times, censoring that depends on covariates, and few centres."""

import numpy as np
from benchmarks.designs.design import Design, follow, people

import firstevent as fe

GRID = np.array([[-1.0], [0.0], [1.0]])


def proportional_subdistribution(x, rng, *, effect=0.7, plateau=0.5, rate=0.25):
    """People for whom Fine–Gray's model holds, as in their own simulation, with ``risk`` a function of x and time."""
    cohort, u = people(x, rng), 1 - rng.random(len(x)) ** np.exp(-effect * x)
    first = u < plateau
    cohort.time = np.where(first, -np.log1p(-np.where(first, u, 0) / plateau), rng.exponential(1, len(x))) / rate
    cohort.cause = 2 - first
    cohort.risk = lambda x, time: 1 - (1 + plateau * np.expm1(-rate * time)) ** np.exp(effect * x)
    return cohort


def whole_years(rng, n=5000, rates=(0.15, 0.1), rounded=None):
    """Events are recorded in whole years. Censoring is at year ends or, if the times are `rounded`, at any time."""
    x = rng.normal(size=n)
    lost = rng.uniform(0, 10, n) if rounded else rng.integers(1, 11, n)
    cox, fine_gray = people(x, rng, rates=rates), proportional_subdistribution(x, rng)
    bias = {}
    for name, model, cohort, truth in (
        ("Cox", fe.CauseSpecificCox(), cox, cox.risk),
        ("Fine–Gray", fe.FineGray(), fine_gray, fine_gray.risk(x, 5)),
    ):
        y = follow(cohort, lost)
        y = y.replace(duration=(np.floor if rounded == "down" else np.ceil)(y.duration), rounded=rounded)
        bias[f"{name} risk"] = np.mean(model.fit(x[:, None], y).predict_risk(x[:, None], cause=1, horizon=5) - truth)
    return {"bias": bias | {"Fine–Gray β": model.coef_[0] - 0.7}}


def censoring_by_covariate(rng, n=3000, continuous=False, ratio=2.0, censoring="auto"):
    """z has no effect on the outcome, but shortens follow-up from U(0, 10) by the factor `ratio` for each unit."""
    x, z = rng.normal(size=n), rng.normal(size=n) if continuous else rng.integers(0, 2, n)
    y = follow(proportional_subdistribution(x, rng), rng.uniform(0, 10, n) / ratio**z)
    table = fe.FineGray(censoring=censoring).fit({"x": x, "z": z}, y).summary()
    return {
        "bias": {"β of z": table.coef[1]},
        "false_alarms": {"z": table.p_value[1] < 0.05},
        "coverage": {"β of x": table.lower[0] <= np.exp(0.7) <= table.upper[0]},
    }


def few_centres(rng, n=2000, centres=10, unequal=False, frailty=0.3, model=fe.CauseSpecificCox):
    """Centres differ by a frailty, and by a covariate that has no effect."""
    share = np.geomspace(1, 15 if unequal else 1, centres)
    centre, x = rng.choice(centres, n, p=share / share.sum()), rng.normal(size=n)
    cohort = people(x, rng, frailty=np.exp(rng.normal(0, frailty, centres))[centre])
    y = follow(cohort, rng.uniform(0, 10, n), cluster=centre)
    table = model().fit({"x": x, "z": rng.normal(size=centres)[centre]}, y).summary()
    return {"false_alarms": {"a centre's covariate": table.p_value[1] < 0.05}}


def intervals_of_risks(rng, n=600):
    """The limits of ``predict_risk_interval``, for x of −1, 0 and 1, and the test of proportional hazards."""
    x, lost = rng.normal(size=n), rng.uniform(0, 10, n)
    cox, fine_gray = people(x, rng), proportional_subdistribution(x, rng)
    results = {"coverage": {}, "false_alarms": {}}
    for name, model, cohort, truth in (
        ("Cox", fe.CauseSpecificCox(), cox, people(GRID[:, 0], rng).risk),
        ("Fine–Gray", fe.FineGray(), fine_gray, fine_gray.risk(GRID[:, 0], 5)),
    ):
        table = model.fit(x[:, None], follow(cohort, lost)).predict_risk_interval(GRID, cause=1, horizon=5)
        results["coverage"][f"{name} risk"] = np.mean((table.lower <= truth) & (truth <= table.upper))
        results["false_alarms"][f"{name} proportionality"] = model.check_proportional_hazards().p_value[0] < 0.05
    return results


DESIGNS = [
    Design("Models: events in whole years", whole_years, 60),
    Design("Models: all times rounded up", whole_years, 60, {"rounded": "up"}),
    Design("Models: all times rounded down", whole_years, 60, {"rounded": "down"}),
    Design("Fine–Gray: censoring by a binary covariate", censoring_by_covariate, 400),
    Design("Fine–Gray: censoring by a continuous one", censoring_by_covariate, 400, {"continuous": True}),
    Design("Cox: 10 equal centres", few_centres, 400),
    Design("Cox: 12 unequal centres", few_centres, 400, {"centres": 12, "unequal": True}),
    Design("Models: intervals of risks", intervals_of_risks, 300),
]
