"""Reports of several kinds, each made once."""

import base64
import html
import io
import re
from functools import cache

import numpy as np
import pandas as pd

import firstevent as fe
import reference
import simulation

AT = {"cause": 1, "horizon": 1.0}
AWKWARD = {
    "model": "=1+1 <script>x</script>",
    "cause": "$a_b$ & <b>",
    "level": "@SUM(A1)",
    "variable": "../<i>\x07",
    "population": "<r><t>http://a.b</t></r>",
}


@cache
def cohort():
    return simulation.cohort(1500, 1)


def noisy(risk, sd, seed=0):
    return np.clip(risk * np.exp(np.random.default_rng(seed).normal(0, sd, len(risk))), 0.001, 0.99)


@cache
def plain():
    return fe.validate(cohort().y, cohort().risk, **AT)


@cache
def everything():
    """Two models and a ranking, with covariates, a category, a period, centres and a threshold."""
    data, rng = cohort(), np.random.default_rng(0)
    risks = {"true": data.risk, "noisy": noisy(data.risk, 0.6), "stage": fe.Ranking(np.digitize(data.risk, [0.2, 0.3]))}
    by = {"sex": rng.choice(["F", "M"], 1500), "year": rng.integers(2010, 2013, 1500)}
    centre = np.where(np.arange(1500) < 6, "tiny", rng.choice(["north", "south", "west"], 1500))
    words = {"cause_names": {1: "relapse", 2: "death"}, "time_unit": "years"}
    X = pd.DataFrame({"marker": data.z, "sex": by["sex"]})
    return fe.validate(data.y, risks, **AT, X=X, by=by, centre=centre, thresholds=[0.25], n_resamples=20, **words)


@cache
def three_by_two_by_two():
    data = cohort()
    risks = {
        (model, cause, horizon): noisy(risk * horizon, sd, cause)
        for cause, risk in [(1, data.risk), (2, data.risk_2)]
        for horizon in (0.5, 1.0)
        for model, sd in [("cox", 0.1), ("forest", 0.3), ("score_with_a_very_long_name_indeed", 0.5)]
    }
    names = {1: "recurrence", 2: "death"}
    return fe.validate(data.y, risks, by=data.z > 0, n_resamples=20, cause_names=names, time_unit="years")


@cache
def no_cases():
    data = simulation.cohort(150, 2)
    return fe.validate(fe.Outcome(data.duration, 2 * (data.event > 0), 0, causes=[1, 2]), data.risk, **AT)


@cache
def bootstrapped():
    data = simulation.cohort(300, 3)
    return fe.bootstrap_validate({"cox": fe.CauseSpecificCox()}, data.X, data.y, **AT, n_resamples=20, n_jobs=1)


@cache
def imputed():
    data = cohort()
    gaps = np.arange(1500) % 4 == 0
    risks = fe.Imputed([np.where(gaps, noisy(data.risk, 0.3, seed), data.risk) for seed in range(3)])
    return fe.validate(data.y, risks, **AT, n_resamples=20)


@cache
def pooled():
    sites = {f"site {seed}": simulation.cohort(400, seed) for seed in range(3)}
    return fe.pool({name: fe.validate(data.y, data.risk, **AT, n_resamples=0) for name, data in sites.items()})


@cache
def awkward():
    data = simulation.cohort(400, 5)
    y = fe.Outcome(data.duration, np.array(["alive", AWKWARD["cause"], "death"])[data.event], "alive")
    by = {AWKWARD["variable"]: np.where(data.z > 0, AWKWARD["level"], "007")}
    options = {"by": by, "population": AWKWARD["population"], "time_unit": "<u>", "n_resamples": 0}
    return fe.validate(y, {AWKWARD["model"]: data.risk}, cause=AWKWARD["cause"], horizon=1, **options)


def stored(version):
    return fe.Report.from_json(reference.DATA / f"report-format-{version}.json")


def words_of(page):
    """The text of a page, without its figures."""
    page = re.sub(r"<style>.*?</style>|<svg xmlns.*?</svg>\s*<figcaption", "<x", page, flags=re.S)
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", page)).split())


def paragraph(report, heading):
    """The text under one of the page's headings."""
    return words_of(re.search(rf"<h3>{heading}</h3>(.*?)<(h3|details)", report.to_html(), re.S)[1])


def downloaded(page, name):
    content = re.search(rf'download="{re.escape(name)}" href="data:[^,]*,([^"]*)', page)[1]
    return io.BytesIO(base64.b64decode(content))
