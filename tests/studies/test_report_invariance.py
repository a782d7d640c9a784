"""A report does not depend on the order of the rows, the scale of the weights, the unit of time or the codes."""

import numpy as np
import pandas as pd
import pytest

import firstevent as fe
import option_sweep

SEEDS = {"order": [1, 2, 36, 47, 112], "weights": [65, 80, 117], "unit": [3, 6, 8], "codes": [28, 54]}
"""Most of these once failed. Give more to search further."""

TIMES = ["horizon", "time", "step", "start", "end"]


def report_of(seed, change=None):
    """The report of a random study, after any change that should not matter."""
    study = option_sweep.start(seed)
    option_sweep.draw_cohort(study, sizes=(40, 150, 500, 1500))
    y, X, centre, n = study.y, study.X, study.centre, len(study.y)
    if y.entry is not None and study.maybe("entry by risk", 0.5):
        y = y.replace(entry=np.where(X["x"] > 0, y.entry, 0))
    rows = np.random.default_rng(seed).permutation(n) if change == "order" else np.arange(n)
    unit = 365.25 if change == "unit" else 1.0
    labels = np.array(["none", "z", "a"] if change == "codes" else [0, 1, 2])
    causes = labels[1 : len(study.causes) + 1].tolist()
    design = {
        name: getattr(y, name)[rows] for name in ("weight", "entry", "cluster", "id") if getattr(y, name) is not None
    }
    if "entry" in design:
        design["entry"] = design["entry"] * unit
    if change == "weights" and "weight" in design:
        design["weight"] = design["weight"] * 37.3
    if rounded := study.chosen.get("rounded"):
        design |= {"rounded": rounded} | ({} if rounded == "no" else {"step": unit})
    y = fe.Outcome(
        y.duration[rows] * unit, labels[y.code[rows]], censored=labels[0].item(), causes=sorted(causes), **design
    )
    X, centre = X.iloc[rows].reset_index(drop=True), centre[rows]

    x, times, risks = X["x"].to_numpy(), np.array([1.0, 2.0, 3.0, 5.0]), {}
    for name in "ab"[: study.pick("models", 1, 1, 2)]:
        risk = option_sweep.true_risk(x + (name == "b") * X["z"].to_numpy(), 0, 3)
        curves = np.array([[option_sweep.true_risk(x, k, t) for t in times] for k in range(len(causes))])
        kinds = {
            "true": risk,
            "high": np.sqrt(risk),
            "tied": np.round(risk * 20) / 20,
            "coarse": np.round(risk * 4) / 4,
            "curves": fe.Curves(curves.transpose(2, 0, 1), times * unit, causes),
            "stage": fe.Ranking(np.digitize(x, [-0.5, 0.5, 2.5])),
        }
        risks[name] = kinds[study.pick(name, *kinds)]
    censoring = study.pick("censoring", *option_sweep.CENSORING)
    options = {
        "censoring": fe.CoxCensoring(X[["x"]]) if censoring == "cox" else censoring,
        "X": X if study.maybe("X", 0.5) else None,
        "by": X[["stage", "z"]] if study.maybe("by") else None,
        "centre": centre if study.maybe("centre") else None,
    }
    return fe.validate(y, risks, cause=causes[0], horizon=3 * unit, **options)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(("change", "seed"), [(change, seed) for change, seeds in SEEDS.items() for seed in seeds])
def test_a_change_of_form_leaves_a_report_as_it_was(change, seed):
    before, after = report_of(seed), report_of(seed, change)
    assert before.tables.keys() == after.tables.keys()
    rewords = change in ("unit", "codes")
    if not rewords:
        assert before.about["events"] == after.about["events"]
    for name in before.tables.keys() - ({"incidence"} if rewords else set()):  # by cause, at round times of the unit
        tables = [report.tables[name] for report in (before, after)]
        if rewords:
            tables = [each.select_dtypes("number").drop(columns=["cause", *TIMES], errors="ignore") for each in tables]
        pd.testing.assert_frame_equal(*tables, rtol=1e-7, atol=1e-9, obj=name)
