"""Random studies in which options meet. Each is decided by its seed alone."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

import firstevent as fe

CENSORING = ["auto", "auto", "marginal", "cox"]
FORMULAS = [None, "x + z", "rcs(x, 3) + stage", "x*z", "x + strata(stage)"]


@dataclass
class Study:
    """A cohort, with the choices that made it in `chosen`."""

    rng: np.random.Generator
    chosen: dict[str, Any]
    X: Any = None
    y: Any = None
    causes: Any = None
    centre: Any = None

    def pick(self, name, *options):
        self.chosen[name] = options[self.rng.integers(len(options))]
        return self.chosen[name]

    def maybe(self, name, chance=0.25):
        if is_on := self.rng.random() < chance:
            self.chosen[name] = True
        return is_on


def true_risk(x, k, horizon):
    hazards = 0.12 * np.exp(0.6 * np.asarray(x)), 0.06
    return hazards[k] / sum(hazards) * -np.expm1(-sum(hazards) * horizon)


def draw_cohort(study, sizes=(4, 12, 40, 150, 150, 500, 500)):
    rng = study.rng
    n = study.pick("n", *sizes)
    x, z = rng.normal(size=n), rng.integers(0, 2, n)
    hazard = 0.12 * np.exp(0.6 * x) * (0.03 if study.maybe("rare", 0.08) else 1)
    time, code = rng.exponential(1 / (hazard + 0.06)), 1 + (rng.random(n) < 0.06 / (hazard + 0.06))
    lost = {"none": np.full(n, 9.0), "uniform": rng.uniform(0, 12, n), "by risk": rng.exponential(7 * np.exp(-x))}
    end = lost[study.pick("loss", "uniform", *lost)]
    duration, code = np.minimum(time, end), code * (time <= end)
    design = {}
    if study.maybe("one cause", 0.15):
        code = np.minimum(code, 1)
    if study.maybe("entry"):
        design["entry"] = np.where(rng.random(n) < 0.4, 0, duration * rng.random(n) * 0.8)
    if study.maybe("whole years"):
        design["rounded"] = study.pick("rounded", None, "up", "down", "no")
        duration = np.floor(duration) if design["rounded"] == "down" else np.ceil(duration)
        if "entry" in design:
            design["entry"] = np.floor(design["entry"])
    if study.maybe("weights", 0.3):
        kinds = {"mild": rng.uniform(0.5, 3, n), "skewed": rng.lognormal(0, 2, n), "zeros": rng.integers(0, 3, n)}
        design["weight"] = kinds[study.pick("weight", *kinds)]
    person = np.arange(n) // 2 if study.maybe("id", 0.15) else np.arange(n)
    if "id" in study.chosen:
        design["id"] = person
    study.centre = rng.integers(0, study.pick("centres", 2, 4, 9), n)[person]
    if study.maybe("clusters"):
        design["cluster"] = study.centre if study.maybe("by centre", 0.5) else person // 4
    labels = np.array(["alive", "relapse", "death"] if study.maybe("text") else [0, 1, 2])
    study.causes = labels[1 : 2 if "one cause" in study.chosen else 3].tolist()
    study.y = fe.Outcome(duration, labels[code], censored=labels[0].item(), causes=study.causes, **design)
    study.X = pd.DataFrame({"x": x, "z": z, "stage": rng.choice(["I", "II", "III"], n)})


def draw_censoring(study, name="censoring"):
    choice = study.pick(name, *CENSORING)
    return fe.CoxCensoring(study.X[["x"]]) if choice == "cox" else choice


def draw_imputations(study):
    return fe.impute(study.X.assign(x=study.X["x"].mask(study.rng.random(len(study.X)) < 0.2)), study.y, m=2)


def draw_model(study):
    kind = study.pick("model", "cox", "cox", "cox", "fine-gray", "fine-gray", "aalen-johansen")
    if kind == "aalen-johansen":
        return fe.AalenJohansen()
    penalty, l1_ratio = study.pick("penalty", (0, 0), (0, 0), (0, 0), (0, 0), (0.1, 0), (0.02, 1), ("cv", 0.5))
    settings = {"formula": study.pick("formula", *FORMULAS), "penalty": penalty, "l1_ratio": l1_ratio}
    if kind == "cox":
        return fe.CauseSpecificCox(**settings)
    return fe.FineGray(study.causes[0], censoring=study.pick("its censoring", "auto", "marginal"), **settings)


def draw_prediction(study, name, cause, horizons):
    x, n, times = study.X["x"].to_numpy(), len(study.X), [1.0, 2.0, 3.0, 5.0]
    kind = study.pick(
        name, "true", "true", "low", "constant", "coarse", "curves", "ranking", "stage", "equation", "fit"
    )
    if kind == "curves":
        values = np.array([[true_risk(x, k, t) for t in times] for k in range(len(study.causes))])
        return {name: fe.Curves(values.transpose(2, 0, 1), times, study.causes)}
    if kind in ("ranking", "stage"):
        return {name: fe.Ranking(10 * x if kind == "ranking" else np.digitize(x, [-0.5, 0.5, 2.5]))}
    if kind == "equation":
        return {name: fe.Equation("0.5*x + 0.1*(stage == 'III')", {2: 0.2, 3: 0.27}, cause=cause)}
    if kind == "fit":
        return {name: draw_model(study).fit(study.X, study.y)}
    shape = {"true": lambda p: p, "low": lambda p: p / 2, "constant": lambda p: np.full(n, 0.2)}
    shaped = shape.get(kind, lambda p: np.round(p * 4) / 4)
    return {(name, cause, t): shaped(true_risk(x, 0, t)) for t in horizons}


def draw_options(study):
    options = {"censoring": draw_censoring(study), "groups": study.pick("groups", 10, 10, 10, 1, 7, [0.1, 0.3])}
    if study.maybe("by", 0.35):
        options["by"] = study.X[study.pick("variables", ["z"], ["stage", "z"])]
    if study.maybe("centre"):
        options["centre"] = study.centre
    if study.maybe("thresholds"):
        options["thresholds"] = study.pick("at", 0.2, [0.001, 0.3, 0.99])
    if study.maybe("names"):
        options["cause_names"] = {study.causes[0]: "recurrence"}
    return options | {"cause": study.causes[0], "horizon": study.pick("horizons", [3], [3], [2, 3])}


def validated(study):
    options, risks = draw_options(study), {}
    for name in "ab"[: study.pick("models", 1, 1, 2)]:
        risks |= draw_prediction(study, name, options["cause"], options["horizon"])
    X = draw_imputations(study) if study.maybe("imputed", 0.2) else study.X
    return fe.validate(study.y, risks, X=X, **options)


def refitted(study):
    options, models = draw_options(study), {"a": draw_model(study)}
    if study.maybe("two models"):
        models["b"] = fe.CauseSpecificCox(formula="x")
    if study.maybe("every cause", 0.2):
        del options["cause"]
    if study.maybe("bootstrap", 0.3):
        return fe.bootstrap_validate(models, study.X, study.y, n_resamples=20, n_jobs=1, **options)
    cv = "centre" if "centre" in options and study.maybe("leave out centres", 0.6) else 3
    return fe.cross_validate(
        models, study.X, study.y, cv=cv, n_jobs=1, repeats=study.pick("repeats", 1, 1, 2), **options
    )


def pooled(study):
    cause, horizons = study.causes[0], study.pick("horizons", [3], [2, 3])
    risks = draw_prediction(study, "a", cause, horizons)
    reports = {}
    for centre in range(study.pick("pooled", 2, 3)):
        draw = np.flatnonzero(study.rng.random(len(study.X)) < 0.7)
        own = {key: each[draw] if isinstance(each, np.ndarray) else each for key, each in risks.items()}
        if isinstance(own.get("a"), fe.Ranking | fe.Curves):
            own["a"] = fe.Ranking(study.X["x"].to_numpy()[draw])
        X = study.X.iloc[draw].reset_index(drop=True)
        reports[f"centre {centre}"] = fe.validate(study.y[draw], own, X=X, cause=cause, horizon=horizons)
    return fe.pool(reports)


def start(seed):
    return Study(np.random.default_rng(seed), {})


STUDIES = (validated, validated, validated, refitted, refitted, pooled)
