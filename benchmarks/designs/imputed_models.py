"""Designs for Cox coefficients that are pooled over imputations."""

import numpy as np
import pandas as pd
from benchmarks.designs.design import Design, follow, people

import firstevent as fe


def pooled_cox(rng, n, effect, missing, tilt=0.0, n_centres=0):
    """A skewed marker and a stage are missing for `missing` of (the others, the cases), more so with age by `tilt`."""
    age, centre = rng.normal(size=n), rng.integers(max(n_centres, 1), size=n)
    level = rng.normal(0, 0.5, n_centres)[centre] if n_centres else 0
    marker = 0.4 * age + 0.9 * rng.normal(size=n) + level
    stage = (np.outer(age, [-0.5, 0, 0.5]) + rng.gumbel(size=(n, 3))).argmax(axis=1)
    true = {"log(marker)": effect, "stage=III": 0.6}
    score = effect * marker + 0.3 * stage + 0.3 * age
    y = follow(people(score, rng, effects=(1, 0)), rng.uniform(0, 12, n))
    X = pd.DataFrame({"age": age, "marker": np.exp(marker), "stage": np.array(["I", "II", "III"])[stage]})
    chance = np.take(missing, y.code == 1) * (1 + tilt * np.tanh(age))
    X = X.mask(rng.random(X.shape) < np.outer(chance, [0, 1, 1]))
    tables = fe.impute(X, y, m=10, random_state=rng, centre=centre if n_centres else None)
    table = fe.CauseSpecificCox({1: "log(marker) + stage + age", 2: "1"}).fit(tables, y).summary().set_index("term")
    return {
        "bias": {term: table.coef[term] - value for term, value in true.items()},
        "coverage": {term: table.lower[term] <= np.exp(value) <= table.upper[term] for term, value in true.items()},
    }


DESIGNS = [
    Design(f"Imputed Cox, 1,000 people: {name}", pooled_cox, 150, {"n": 1000, **parameters})
    for name, parameters in {
        "35% of the others missing, 15% of cases": {"effect": 0.7, "missing": (0.35, 0.15)},
        "the same in 10 centres": {"effect": 0.7, "missing": (0.35, 0.15), "n_centres": 10},
        "20% and 55% missing, a strong marker": {"effect": 1.0, "missing": (0.2, 0.55)},
        "the same, up to 93% of the oldest cases": {"effect": 1.0, "missing": (0.2, 0.55), "tilt": 0.7},
    }.items()
]
