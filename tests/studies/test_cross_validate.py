import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.model_selection import GridSearchCV, KFold, LeaveOneOut
from sklearn.pipeline import make_pipeline

import firstevent as fe
import simulation
from firstevent.resampling.refit import seeded
from refit_models import Fussy, Guess, Neighbours

DATA = simulation.cohort(400)
AT = {"cause": 1, "horizon": 1.0}
COX = fe.CauseSpecificCox()


def run(models=COX, X=DATA.X, y=DATA.y, **settings):
    return fe.cross_validate(models, X, y, **{**AT, "n_jobs": 1, "n_resamples": 0, **settings})


def metrics(report, **which):
    return report.rows("metrics", **which).set_index("metric")


class BestColumns(TransformerMixin, BaseEstimator):
    def fit(self, X, y):
        self.columns_ = np.argsort(-np.abs(((y.code == 1) & (y.duration <= 1)) @ (X - X.mean(axis=0))))[:8]
        return self

    def transform(self, X):
        return X[:, self.columns_]


def test_figures_are_those_of_a_loop_over_the_folds():
    risk, lead, pairs = np.empty(400), 0.0, 0.0
    data = simulation.cohort(400, censoring=0)
    case = (data.event == 1) & (data.duration <= 1)
    for train, test in KFold(4).split(data.X):
        risk[test] = fe.CauseSpecificCox().fit(data.X[train], data.y[train]).predict_risk(data.X[test], **AT)
        ordered = risk[test][case[test], None] > risk[test][~case[test]]
        lead, pairs = lead + ordered.sum(), pairs + ordered.size
    report = run(COX, data.X, data.y, cv=KFold(4))
    brier = fe.brier_score(data.y, risk, **AT)
    assert metrics(report).loc["brier", ["value", "se"]].tolist() == pytest.approx([brier.value, brier.se], abs=1e-9)
    assert metrics(report).value["auc"] == pytest.approx(lead / pairs, abs=1e-12)
    assert report.about["source"] == "cross-validated" and "conditional" in report.about["uncertainty"]
    assert not hasattr(COX, "coef_")


def test_the_model_without_covariates_gets_exactly_one_half_and_loses_the_contrast():
    report = run({"none": fe.AalenJohansen(), "cox": COX}, repeats=2)
    none = metrics(report, model="none")
    assert none.value[["auc", "c_index"]].tolist() == [0.5, 0.5] and np.isnan(none.value["slope"])
    assert report.rows("contrasts", metric="auc").lower[0] > 0.1
    assert {"scores_in_time", "accuracy", "integrated_brier"} <= set(report.tables)
    assert "2 repeats of 10-fold" in report.to_html()


def test_repeats_are_not_new_people():
    once, often = metrics(run(cv=5)), metrics(run(cv=5, repeats=6))
    for name in ("brier", "auc", "slope"):
        assert often.se[name] == pytest.approx(once.se[name], rel=0.1)


def test_selection_among_noise_is_made_within_the_folds():
    data, pipeline = simulation.cohort(2000), make_pipeline(BestColumns(), COX)
    on_everyone, within = [], []
    for X in data.rng.normal(size=(6, 2000, 400)):
        on_everyone.append(metrics(run(COX, BestColumns().fit_transform(X, data.y), data.y, cv=3)).value["auc"])
        within.append(metrics(run(pipeline, X, data.y, cv=3)).value["auc"])
    assert np.mean(on_everyone) > 0.58 and np.mean(within) == pytest.approx(0.5, abs=0.03)


def test_twins_do_not_leak_when_they_share_a_cluster():
    data, twins = simulation.cohort(3000), np.arange(3000).repeat(2)
    X, columns = data.rng.normal(size=(3000, 3))[twins], (data.duration[twins], data.event[twins])
    assert metrics(run(Neighbours(), X, fe.Outcome(*columns))).value["auc"] > 0.9
    whole = metrics(run(Neighbours(), X, fe.Outcome(*columns, cluster=twins)))
    assert whole.value["auc"] == pytest.approx(0.5, abs=0.05)


def test_each_model_is_judged_on_the_causes_that_it_predicts():
    report = run({"cox": COX, "fg": fe.FineGray(2)}, cause=None, horizon=[0.5, 1], cv=3)
    expected = [("cox", cause, time) for cause in (1, 2) for time in (0.5, 1)] + [("fg", 2, 0.5), ("fg", 2, 1)]
    assert sorted(report.keys) == expected
    with pytest.raises(ValueError, match=r"among those that the model predicts, \[2\]"):
        run(fe.FineGray(2))


def test_every_form_of_table_and_text_causes():
    frame, expected = pd.DataFrame(DATA.X, columns=["x", "z"]), metrics(run(cv=3)).value
    for X in (frame, pl.DataFrame(frame.to_dict("list")), frame.to_dict("list"), DATA.X.tolist()):
        np.testing.assert_allclose(metrics(run(COX, X, cv=3)).value, expected, rtol=1e-7)
    y = fe.Outcome(DATA.duration, np.array(["alive", "cancer", "death"])[DATA.event], censored="alive")
    np.testing.assert_allclose(metrics(run(y=y, cause="cancer", cv=3)).value, expected, rtol=1e-7)


def test_a_training_fold_that_ends_before_the_horizon_carries_its_risks_forward():
    ends = np.where(np.arange(400) == np.argmax(DATA.duration), 2.0, 1.0)
    y = fe.Outcome(np.minimum(DATA.duration, ends), DATA.event * (DATA.duration <= 1))
    report = run(y=y, horizon=1.5, censoring="marginal")
    assert report.refits.loc[0, ["n_failed", "n_cut_short"]].tolist() == [0, 1]
    assert "carried forward" in report.about["notes"][0]
    at_the_end = metrics(run(y=y, censoring="marginal"))
    assert metrics(report).value["expected"] == pytest.approx(at_the_end.value["expected"], abs=1e-12)


@pytest.mark.parametrize("form", [lambda X: X, lambda X: X.astype({"site": "category"}), lambda X: X.to_numpy()])
def test_a_category_seen_only_in_a_test_fold_counts_as_the_commonest(form):
    X = pd.DataFrame({"x": DATA.x, "site": np.where(np.arange(400) % 3, "north", "south")})
    rare = X.assign(site=X.site.mask(X.index == 1, "island"))
    model = fe.CauseSpecificCox(penalty=1e3)
    report = run(model, form(rare), cv=4)
    assert report.refits.loc[0, ["n_failed", "n_with_unseen_category"]].tolist() == [0, 1]
    assert "commonest" in report.about["notes"][0]
    assert metrics(report).value["brier"] == pytest.approx(metrics(run(model, X, cv=4)).value["brier"], abs=1e-4)


def test_a_failed_fold_is_reported_and_counts_against_the_model():
    report = run({"fussy": Fussy(needs=DATA.x[:1]), "plain": Neighbours()}, cv=KFold(10), notes=["Mine."])
    assert report.refits.n_failed.tolist() == [1, 0]
    assert report.failures.loc[0, ["reason", "count"]].tolist() == ["ArithmeticError: a favourite row is missing", 1]
    assert report.about["notes"][0] == "Mine." and "favourite row" in report.about["notes"][1]
    assert report.rows("contrasts", metric="auc").value[0] > 0


def test_too_many_failures_end_the_run_at_once():
    calls = []
    with pytest.raises(ValueError, match=r"more than 10% of its 10 .* favourite row"):
        run(Fussy(needs=DATA.x[[0, 40]]), cv=KFold(10), progress=lambda done, total: calls.append(done))
    assert calls == [0, 1]


def test_folds_of_one_person_give_no_auc():
    figures = metrics(run(fe.AalenJohansen(), DATA.X[:40], DATA.y[:40], cv=LeaveOneOut()))
    assert "within a fold" in figures.note["auc"] and figures.value["brier"] > 0


def test_boosted_models_repeat_exactly_and_draw_no_bars(capfd):
    models = {"hazard": fe.HazardBoost(), "survival": fe.SurvivalBoost(n_iter=5)}
    assert run(models, cv=2).to_json() == run(models, cv=2).to_json()
    assert capfd.readouterr() == ("", "")


def test_seeding_reaches_every_part_and_keeps_given_settings():
    grid = {"guess": [Guess(), Guess(random_state=7, n_jobs=3)]}
    search = GridSearchCV(make_pipeline(Guess()), grid, cv=KFold(shuffle=True))

    def settings(model):
        return [
            model.cv.random_state,
            *((g.random_state, g.n_jobs) for g in [model.estimator[0], *model.param_grid["guess"]]),
        ]

    first = settings(seeded(search, 1))
    assert first == settings(seeded(search, 1)) != settings(seeded(search, 2))
    assert "None" not in str(first) and first[1][1] == 1 and first[3] == (7, 3)
    assert settings(search) == [None, (None, -1), (None, -1), (7, 3)]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"models": {}}, "models needs"),
        ({"models": DATA.risk}, "go to validate"),
        ({"models": fe.CauseSpecificCox}, "the class CauseSpecificCox itself"),
        ({"models": fe.Recalibrated(fe.CauseSpecificCox().fit(DATA.X, DATA.y))}, "these same people"),
        ({"X": DATA.X[1:]}, "same length"),
        ({"X": None}, "X needs"),
        ({"horizon": 99}, "past the last follow-up"),
        ({"cause": 3}, "does not occur"),
        ({"groups": [0.5, 0.2]}, "increasing cut points"),
        ({"censoring": fe.CoxCensoring(DATA.X[1:])}, "same length"),
        ({"random_state": -1}, "random_state"),
    ],
)
def test_bad_arguments_are_refused_before_any_refit(settings, message):
    with pytest.raises(ValueError, match=message):
        run(**settings, progress=lambda *_: pytest.fail("a refit began"))


def test_out_of_fold_risks_stay_in_memory():
    data = simulation.cohort(300)
    report = fe.cross_validate(fe.CauseSpecificCox(), data.X, data.y, horizon=1, cv=3, repeats=2)
    tested = report.predictions.query("cause == 2 and repeat == 1 and fold == 0")
    others = np.setdiff1d(np.arange(300), tested.row)
    model = fe.CauseSpecificCox().fit(data.X[others], data.y[others])
    np.testing.assert_allclose(tested.risk, model.predict_risk(data.X[tested.row], cause=2, horizon=1), atol=1e-8)
    assert len(report.predictions) == 2 * 2 * 300 and repr(tested.risk.iloc[0].item()) not in report.to_json()


def test_a_named_cause_that_no_model_predicts_is_refused():
    data = simulation.cohort(300)
    with pytest.raises(fe.InputError, match=r"cause names \[2\]"):
        fe.cross_validate(fe.FineGray(1), data.X, data.y, cause=[1, 2], horizon=1, cv=3)
