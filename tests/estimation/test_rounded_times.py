"""Rounded times: the actuarial rule in exact cases, against pieces made by hand, and against the truth."""

import numpy as np
import pytest
from benchmarks.designs import follow_up
from benchmarks.designs.design import Design, measure
from pytest import approx

import firstevent as fe
import simulation
from firstevent.core.rounding import apparent_step

AT = {"cause": 1, "horizon": 1.0}


@pytest.mark.parametrize(("rounded", "shift"), [("up", 0), ("down", -1)])
def test_the_life_table(rounded, shift):
    """Year 1 has 10 − 2/2 at risk and one event of each cause. Year 2 has 6 − 1/2, and two of cause 1."""
    duration, event = np.array([1, 1, 1, 1, 2, 2, 2, 3, 3, 3]), [1, 2, 0, 0, 1, 1, 0, 0, 0, 0]
    y = fe.Outcome(6 * (duration + shift), event, rounded=rounded, step=6)
    risks = [1 / 9, 1 / 9 + 7 / 9 * 2 / 5.5]
    curves = fe.aalen_johansen(y)
    assert [curves.at(horizon, cause=1).value for horizon in (6, 12)] == approx(risks)
    rows = curves.table_at([6, 12]).query("cause == 1")
    assert [*rows.incidence, rows.se.iloc[1]] == approx([*risks, curves.at(12, cause=1).se])
    assert fe.pseudo_values(y, cause=1, horizon=12).mean() == approx(risks[1])
    with pytest.raises(fe.NotEstimableError, match="multiple of 6"):
        curves.at(9, cause=1)


def test_the_end_of_follow_up():
    closes = fe.Outcome([1, 2, 2, 2], [1, 1, 0, 0], rounded="up")
    assert fe.aalen_johansen(closes).at(2, cause=1).value == approx(0.5)
    with pytest.raises(fe.NotEstimableError, match="past the last follow-up time, 2"):
        fe.aalen_johansen(closes.replace(rounded="down")).at(3, cause=1)


def test_late_entrants_count_half_in_their_first_step():
    y = fe.Outcome([2, 3, 3, 3, 2], [1, 0, 0, 0, 1], entry=[0, 0, 2, 2, 2], rounded="up")
    assert fe.aalen_johansen(y).at(2, cause=1).value == approx(2 / (2 + 2 / 2 + 1))


@pytest.mark.parametrize("censoring", ["marginal", "cox"])
@pytest.mark.parametrize("name", ["brier", "scaled_brier", "auc", "slope", "integrated_brier", "ratio"])
def test_statistics_are_those_of_halves_made_by_hand(name, censoring):
    data = simulation.cohort(300, 4, ticks=20)
    y = fe.Outcome(data.duration, data.event, rounded="up", step=0.05)
    halved = (data.event == 0) & (data.duration < data.duration.max())
    rows = np.append(np.arange(300), np.flatnonzero(halved))
    duration = np.append(data.duration, data.duration[halved] - 0.05).round(9)
    by_hand = fe.Outcome(duration, data.event[rows], weight=np.where(halved, 0.5, 1)[rows], id=rows)
    ours, theirs = (
        simulation.ESTIMATES[name](
            outcome, data.risk[kept], **AT, censoring=fe.CoxCensoring(data.X[kept]) if censoring == "cox" else None
        )
        for outcome, kept in [(y, slice(None)), (by_hand, rows)]
    )
    assert [ours.value, ours.se] == approx([theirs.value, theirs.se])


def test_cases_in_one_step_count_half_in_the_c_index():
    y = fe.Outcome([1, 1, 2], [1, 1, 0])
    at = {"risk": [0.9, 0.8, 0.1], **AT}
    assert [fe.concordance_index(each, **at).value for each in (y, y.replace(rounded="up"))] == approx([1, 2.5 / 3])


@pytest.mark.parametrize("step", [1.0, 30.0, 1 / 12, 30.4375])
def test_the_step_is_found(step):
    times = np.sort(np.random.default_rng(0).integers(1, 120, 900)) * step
    assert apparent_step(times.round(3), step / 10) == approx(step, rel=1e-3)
    assert apparent_step(times, 2 * step) is None
    assert apparent_step(np.sort(np.random.default_rng(0).random(900)), 1e-9) is None


@pytest.mark.parametrize("direction", ["up", "down"])
def test_the_truth_is_recovered_or_the_doubt_is_stated(direction):
    cohort, y = follow_up.in_steps(np.random.default_rng(1), 40_000, direction, 1.0, (0.06, 0.05))
    stated, unstated = (
        fe.validate(each, cohort.risk, cause=1, horizon=5) for each in (y.replace(rounded=direction), y)
    )
    assert follow_up.covers(follow_up.metric(stated, "oe_ratio"), 1) and not follow_up.raised(stated, "coarse-times")
    assert not follow_up.covers(follow_up.metric(unstated, "oe_ratio"), 1) and not follow_up.accused(unstated)
    assert "rounded='down'" in unstated.rows("findings", code="coarse-times").message.item()
    reading = unstated.rows("readings", reading=direction, metric="observed").value.item()
    assert reading == approx(follow_up.metric(stated, "observed").value)
    assert follow_up.raised(fe.validate(y, 0.7 * cohort.risk, cause=1, horizon=5), "underprediction")
    assert not follow_up.raised(fe.validate(y.replace(rounded="no"), cohort.risk, cause=1, horizon=5), "coarse-times")


def test_models_are_within_half_a_point():
    design = Design("models", follow_up.rounding_in_models, parameters={"n": 20_000, "direction": "down"})
    assert np.abs(list(measure(design, runs=3)["bias"].values())).max() < 0.005


def test_a_model_interpolates_within_a_step(tmp_path):
    data = simulation.cohort(400, 2, ticks=2)
    model = fe.CauseSpecificCox().fit(data.X, data.y.replace(rounded="up", step=0.5))
    fe.save_model(model, tmp_path / "model.json", exact=True)
    ends = model.predict_cumulative_incidence(data.X, [0.5, 1.0])
    for each in (model, fe.load_model(tmp_path / "model.json")):
        assert each.predict_risk(data.X, cause=1, horizon=0.6) == approx(ends[:, 1] @ [0.8, 0.2])
    assert model.predict_cumulative_incidence(data.X, [0.75, 1.0])[..., 0] == approx(ends.mean(axis=2))
    with pytest.raises(fe.InputError, match=r"multiples of 0\.5"):
        model.predict_risk(data.X, cause=1, horizon=1.0, start=0.2)


@pytest.mark.parametrize("weighted", [False, True])
def test_accuracy_reads_completed_steps_as_the_next_one_begun(weighted):
    data = simulation.cohort(400, 3, ticks=2)
    up = data.y.replace(rounded="up", step=0.5)
    down = up.replace(duration=up.duration - 0.5, rounded="down")
    free = np.broadcast_to([[1.0], [0.0], [0.0]], (400, 3, 1))
    a, b = (fe.accuracy_in_time(y, free, [1.0], weighted=weighted).accuracy[0] for y in (up, down))
    assert a == approx(b)
    if weighted:
        assert a == approx(1 - fe.aalen_johansen(up).table_at([1.0]).incidence.sum())
