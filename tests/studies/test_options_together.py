"""Where options meet, a study works or is refused by name. Widen `SEEDS` to search further."""

import re

import numpy as np
import pandas as pd
import pytest

import firstevent as fe
import option_sweep
import simulation

SEEDS = range(12)
AT = {"cause": 1, "horizon": 1.0, "n_resamples": 0}


@pytest.mark.filterwarnings("ignore::UserWarning", "error::RuntimeWarning")
def test_a_random_study_gives_a_whole_report_or_is_refused(tmp_path):
    n_reports = 0
    for seed in SEEDS:
        study = option_sweep.start(seed)
        try:
            option_sweep.draw_cohort(study)
            report = study.pick("study", *option_sweep.STUDIES)(study)
        except fe.InputError:
            continue
        n_reports += 1
        for table in filter(len, (report.metrics, report.rows("metrics_by"))):
            assert (table["value"].notna() | table["note"].notna()).all(), study.chosen
            assert not (table["value"] < table["lower"] - 1e-9).any(), study.chosen
            assert not (table["value"] > table["upper"] + 1e-9).any(), study.chosen
        assert not re.search(r"\b(nan|inf|None)\b", report.summary()), study.chosen
        report.to_json(tmp_path / "report.json")
        assert fe.Report.from_json(tmp_path / "report.json").to_html() == report.to_html(), study.chosen
    assert n_reports > len(SEEDS) / 2


def test_a_mean_over_repeats_lies_within_its_limits_where_nobody_is_a_case():
    data = simulation.cohort(60, 1)
    model = fe.AalenJohansen()
    for seed in range(3):
        report = fe.cross_validate(
            model, data.X, data.y, cv=3, n_jobs=1, repeats=2, random_state=seed, by=data.y.code == 1, **AT
        )
        row = report.rows("metrics_by", metric="difference", n_events=0).iloc[0]
        assert row["lower"] <= row["value"] <= row["upper"]


def test_centres_whose_errors_rest_on_two_clusters_do_not_seem_to_differ():
    cohorts = [simulation.cohort(300, seed) for seed in range(8)]
    reports = {
        f"centre {i}": fe.validate(each.y.replace(cluster=np.arange(300) % 2), each.risk, **AT)
        for i, each in enumerate(cohorts)
    }
    assert fe.pool(reports).heterogeneity["p_value"].min() > 0.05


def test_centres_are_judged_against_the_variation_between_their_clusters():
    data, cluster = simulation.cohort(3600, 1), np.arange(3600) // 300
    y, centre = data.y.replace(cluster=cluster), cluster // 2
    risk = data.risk * np.array([1.0, 0.6, 0.3, 0.5, 0.9, 0.4, 0.3, 0.6, 1.0, 0.8, 0.4, 0.7])[cluster]
    assert fe.validate(data.y, risk, centre=centre, **AT).heterogeneity["p_value"][0] < 0.001
    joined = fe.validate(y, risk, centre=centre, **AT).heterogeneity
    assert joined["p_value"].min() > 0.05
    apart = fe.pool({k: fe.validate(y[centre == k], risk[centre == k], **AT) for k in range(6)}).heterogeneity
    pd.testing.assert_frame_equal(joined, apart)


@pytest.mark.parametrize("clustered", [False, True])
def test_the_search_for_a_subgroup_does_not_depend_on_the_order_of_the_rows(clustered):
    data = simulation.cohort(1200, 3)
    duration, cluster = np.round(data.y.duration, 1), np.arange(1200) // 3
    X = np.column_stack([data.x, np.arange(1200) % 2])
    found = []
    for rows in (np.arange(1200), np.random.default_rng(0).permutation(1200)):
        y = fe.Outcome(duration[rows], data.y.code[rows], cluster=cluster[rows] if clustered else None)
        found.append(fe.validate(y, (data.risk * (1 - X[:, 1] / 2))[rows], X=X[rows], **AT).subgroup_search)
    pd.testing.assert_frame_equal(*found)


def test_a_test_that_two_clusters_cannot_support_says_so():
    data = simulation.cohort(300, 4)
    X = pd.DataFrame({"x": data.x, "stage": np.array(["I", "II", "III"])[np.arange(300) % 3]})
    model = fe.CauseSpecificCox().fit(X, data.y.replace(cluster=np.arange(300) % 2))
    with pytest.warns(UserWarning, match=r"no p-value for \['stage'\]: the clusters"):
        model.anova()


def test_a_model_that_cannot_pool_imputations_refuses_them_by_name():
    data = simulation.cohort(50, 4)
    with pytest.raises(fe.InputError, match="AalenJohansen cannot be fitted to Imputed"):
        fe.AalenJohansen().fit(fe.Imputed([data.X, data.X]), data.y)
