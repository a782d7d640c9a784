"""`validate`: its arguments, its tables, and the JSON and page made from them."""

import base64
import io
import json
import re

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import firstevent as fe
import simulation

AT = {"cause": 1, "horizon": 1.0, "n_resamples": 0}
KEY = ["model", "cause", "horizon"]


def values(report, **key):
    return report.rows("metrics", **key).set_index("metric")


def strict_json(report):
    return json.loads(report.to_json(), parse_constant=lambda name: pytest.fail(f"{name} in JSON"))


def test_against_r(case):
    report = fe.validate(case.y, {"csc": case.risk, "fg": case.fg}, **case.at, censoring="marginal", n_resamples=0)
    ours, r = values(report, model="csc").value, case.r
    assert ours[["observed", "expected", "oe_ratio", "brier", "scaled_brier", "auc", "c_index"]].tolist() == approx(
        [r["aalen_johansen"]["estimate"], r["oe"]["expected"], r["oe"]["ratio"]]
        + [r["score_km"]["csc"][name] for name in ("brier", "ipa", "auc")]
        + [r["c_index"]["csc"]],
        abs=1e-10,
    )
    assert ours["slope"] == approx(fe.calibration_line(case.y, case.risk, **case.at).slope.value, abs=1e-12)
    observed = [row["observed"] for row in r["grouped_calibration"]["10"]]
    assert report.rows("calibration", model="csc").observed.tolist() == approx(observed, abs=1e-12)
    contrast = report.rows("contrasts", model="fg", reference="csc", metric="auc").squeeze()
    assert contrast.value == approx(r["score_km"]["fg_minus_csc"]["auc"]["delta"], abs=1e-12)


@pytest.fixture(scope="module")
def data():
    return simulation.cohort(1200, 1)


@pytest.fixture(scope="module")
def full(data):
    """A report with every section, on two fitted models."""
    train = simulation.cohort(1000, 2)
    models = {"cox": fe.CauseSpecificCox(), "fine-gray": fe.FineGray(cause=1)}
    models = {name: model.fit(train.X, train.y) for name, model in models.items()}
    return fe.validate(data.y, models, X=data.X, horizon=1, by=data.z > 0, n_resamples=50)


def test_fitted_models_are_judged_on_every_cause_they_predict(full):
    assert sorted(full.keys) == [("cox", 1, 1), ("cox", 2, 1), ("fine-gray", 1, 1)]
    assert set(full.accuracy.model) == {"cox", "Aalen–Johansen"}
    assert full.accuracy[["accuracy", "weighted_accuracy"]].notna().all().all()
    assert len(full.integrated_brier) == 3 and full.scores_in_time.horizon.nunique() == 8
    assert "does not predict cause 2" in full.to_html()


def test_json(full, tmp_path):
    content = strict_json(full)
    assert content["format"] == 2
    assert all(list(row)[:3] == KEY for name in full.tables for row in content[name])
    assert list(content["metrics"][0])[3:] == ["metric", "value", "se", "lower", "upper", "censoring", "note"]
    assert content["metrics"][0]["value"] == full.metrics.value[0]
    full.to_json(tmp_path / "report.json")
    opened = fe.Report.from_json(tmp_path / "report.json")
    assert opened.to_json() == full.to_json() and opened.summary() == full.summary()


def test_the_band_holds_the_intervals_and_follows_the_seed(data):
    first, again, other = (fe.validate(data.y, data.risk, cause=1, horizon=1, random_state=seed) for seed in (1, 1, 2))
    for table in (first.calibration, first.smooth):
        assert (table.band_lower < table.lower).all() and (table.band_upper > table.upper).all()
    assert first.to_json() == again.to_json() and not first.calibration.equals(other.calibration)
    alone = fe.bootstrap_calibration(data.y, data.risk, cause=1, horizon=1, random_state=1)
    assert first.calibration.drop(columns=KEY).equals(alone.table)
    alone = fe.bootstrap_smooth_calibration(data.y, data.risk, cause=1, horizon=1, random_state=1)
    shown = alone.table[alone.table["predicted"].isin(first.smooth["predicted"])].reset_index(drop=True)
    assert len(shown) > 100 and first.smooth.drop(columns=KEY).equals(shown)


def test_what_happens_after_the_horizon_changes_no_headline():
    data = simulation.cohort(3000, 3, on_x=0.7)
    cut = fe.Outcome(np.minimum(data.duration, 1), data.event * (data.duration <= 1))
    whole, short = (fe.validate(y, data.risk, **AT).metrics for y in (data.y, cut))
    assert set(whole.censoring) == {"cox"}
    assert short.value.to_numpy() == approx(whole.value.to_numpy(), abs=1e-8)


def test_everyone_has_the_same_risk(data):
    report = fe.validate(data.y, np.full(1200, 0.25), cause=1, horizon=1)
    rows = {row["metric"]: row for row in strict_json(report)["metrics"]}
    assert (rows["auc"]["value"], rows["auc"]["se"], rows["slope"]["value"]) == (0.5, 0, None)
    assert "same risk" in rows["slope"]["note"] and rows["intercept"]["value"] is not None
    assert len(report.calibration) == 1 and "same risk" in report.to_html()


def test_no_case_by_the_horizon():
    report = fe.validate({"duration": [1, 3, 4], "event": [2, 1, 0]}, [0.1, 0.2, 0.3], cause=1, horizon=2)
    rows = values(report)
    assert np.isnan(rows.value["auc"]) and "cause 1 by horizon 2" in rows.note["auc"] and rows.value["brier"] > 0
    assert "Not estimable" in report.to_html()


@pytest.mark.parametrize("seed", range(60))
def test_tiny_and_odd_cohorts_give_a_report(seed):
    rng = np.random.default_rng(seed)
    n = rng.choice([1, 2, 3, 8, 45, 130])
    duration, event = rng.integers(0, 5, n) + rng.random(n) * (seed % 2), rng.choice(3, n, p=rng.dirichlet([1, 1, 1]))
    design = {
        "weight": np.append(rng.integers(0, 3, n - 1), 1) if seed % 3 == 0 else None,
        "cluster": np.arange(n) % 3 if seed % 4 == 0 and n > 1 else None,
        "entry": duration * (np.arange(n) > 20) / 2 if seed % 5 == 0 else None,
    }
    y = fe.Outcome(duration, event, censored=0, causes=[1, 2], **design)
    risk = [rng.random(n), rng.integers(0, 2, n), np.zeros(n), rng.random(n).round(1), 1e-9 * rng.random(n)][
        seed % 7 % 5
    ]
    more = {"X": rng.normal(size=(n, 2)), "by": rng.integers(2, size=n), "n_resamples": 20}
    report = fe.validate(y, {"a": risk, "b": rng.random(n)}, cause=1, horizon=y.timeline.last_time / 2, **more)
    assert all((row["value"] is None) == (row["note"] is not None) for row in strict_json(report)["metrics"])
    assert not re.search(r"\b(nan|inf|None)\b", report.summary() + " ".join(report.checks.note))
    if seed % 10 == 1:
        assert "</html>" in report.to_html()


def test_keys_are_selected_by_cause_and_horizon(data):
    risks = {("m", 1, 1): data.risk, ("m", 2, 1): data.risk_2, ("m", 1, 0.5): data.risk / 2}
    assert fe.validate(data.y, risks, cause=1, horizon=1, n_resamples=0).keys == [("m", 1, 1)]
    with pytest.raises(ValueError, match=r"horizon names \[2.0\]"):
        fe.validate(data.y, risks, horizon=[1, 2])
    with pytest.raises(ValueError, match=r"cause names \[2\]"):
        fe.validate(data.y, risks, cause=[1, 2], horizon=0.5)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"cause": None}, "needs one cause"),
        ({"horizon": None}, "horizon needs"),
        ({"horizon": [1, 2]}, "one horizon"),
        ({"horizon": 99}, "past the last follow-up"),
        ({"risk": {}}, "empty dict"),
        ({"risk": {"a": [0.1]}}, "risk 'a' needs the same length"),
        ({"risk": {("a", 1): [0.1]}}, "keys"),
        ({"risk": {("a", 2, 1): [0.1]}}, "no key with cause 1"),
        ({"risk": fe.AalenJohansen()}, "X is needed"),
        ({"X": np.ones((5, 2))}, "X needs the same length"),
        ({"by": "sex"}, "by needs one label per person"),
        ({"by": np.arange(1200)}, "by needs at most"),
        ({"n_resamples": 5}, "n_resamples"),
        ({"n_resamples": 10**9}, "n_resamples"),
        ({"censoring": np.ones(1200)}, "censoring needs"),
        ({"risk": pd.Series(np.zeros(1200)), "by": pd.Series(np.zeros(1200))[::-1]}, "same index"),
        ({"censoring": "cox"}, "censoring needs"),
        ({"source": "internal"}, "source needs"),
        ({"groups": [0.3, 0.1]}, "groups"),
    ],
)
def test_bad_arguments(data, change, message):
    with pytest.raises(ValueError, match=message):
        fe.validate(**{"y": data.y, "risk": data.risk, **AT, **change})


def test_the_page_holds_nobodys_row_and_does_not_grow_with_them():
    data = simulation.cohort(60_000, 4)
    by = np.where(np.arange(60_000) == 0, "Only Person", "others")
    report = fe.validate(data.y, data.risk, by=by, **AT)
    text = report.to_json()
    numbers = {float(number) for number in re.findall(r"\d+\.\d+(?:e-\d+)?", text)}
    assert not numbers & {*data.risk, *data.duration} and "Only Person" not in text
    assert len(report.to_html().encode()) < 1_000_000


def test_labels_stay_text(data):
    model, cause, label = "=1+1 <script>x</script>", "$a_b$ & <b>", "@SUM(A1)"
    y = fe.Outcome(data.duration, np.array(["alive", cause, "other"])[data.event], "alive")
    by = pd.Series(np.where(data.z > 0, label, "_b"), name="<i>")
    options = {"by": by, "population": "<img src=x>", "time_unit": "<u>", "n_resamples": 0}
    page = fe.validate(y, {model: data.risk, "_other": data.risk / 2}, cause=cause, horizon=1, **options).to_html()
    assert not re.search("<script|<img|<i>|<u>|&amp; <b>", page)
    assert ">Calibration: $a_b$ &amp; &lt;b&gt; before other by 1" in page and ">_other</text>" in page
    content = re.search(r'download="subgroups.csv" href="data:text/csv;base64,([^"]*)', page)[1]
    row = pd.read_csv(io.BytesIO(base64.b64decode(content))).iloc[0]
    assert (row["model"], row["subgroup"]) == (f"'{model}", f"'{label}")


def test_a_table_is_one_frame_however_it_is_reached():
    report = fe.validate(fe.Outcome([1, 2, 3, 4], [1, 2, 1, 0]), [0.6, 0.4, 0.3, 0.1], cause=1, horizon=3)
    report.metrics["value"] = 0.5
    assert type(report.tables) is dict and report.tables["metrics"] is report.metrics
    report.tables["own"] = report.rows("metrics", metric="auc")
    assert report.own["value"].tolist() == [0.5]
