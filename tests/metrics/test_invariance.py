"""What must not change a statistic, what must, and brute-force versions of the fast sums."""

import numpy as np
import pytest
from pytest import approx

import firstevent as fe
import simulation
from firstevent.core.sorting import sort_with_order
from firstevent.estimation.status import status_at
from simulation import figures

AT = {"cause": 1, "horizon": 1.0}
every_statistic = pytest.mark.parametrize("name", [*simulation.ESTIMATES, *simulation.TABLES])


@pytest.fixture(params=[(None, False), (10, False), (10, True)], ids=["continuous", "ties", "entry"])
def data(request):
    data = simulation.cohort(300, 5, ticks=request.param[0], entry=request.param[1])
    data.risk, data.n = data.risk.round(2), len(data.risk)
    data.outcome = lambda **more: fe.Outcome(data.duration, data.event, entry=data.entry, **more)
    return data


def same(a, b):
    assert a == approx(b, abs=1e-9)


@every_statistic
def test_row_order(data, name):
    order = data.rng.permutation(data.n)
    same(figures(name, data.y[order], data.risk[order], **AT), figures(name, data.y, data.risk, **AT))


@every_statistic
def test_time_unit(data, name):
    y = fe.Outcome(data.duration * 365.25, data.event, entry=data.entry * 365.25)
    same(figures(name, y, data.risk, cause=1, horizon=365.25), figures(name, data.y, data.risk, **AT))


@every_statistic
def test_relabelled_and_split_causes(data, name):
    labels = np.array([["alive", "relapse", "death"], ["lost", "relapse", "a transplant"]])
    y = fe.Outcome(data.duration, labels[np.arange(data.n) % 2, data.event], ["alive", "lost"], entry=data.entry)
    same(figures(name, y, data.risk, cause="relapse", horizon=1.0), figures(name, data.y, data.risk, **AT))


@every_statistic
def test_follow_up_cut_at_the_horizon(data, name):
    y = fe.Outcome(np.minimum(data.duration, 1.0), data.event * (data.duration <= 1), entry=data.entry)
    same(figures(name, y, data.risk, **AT), figures(name, data.y, data.risk, **AT))


@every_statistic
def test_integer_weights_are_repeated_rows(data, name):
    weight = data.rng.integers(1, 4, data.n)
    rows = np.repeat(np.arange(data.n), weight)
    weighted = figures(name, data.outcome(weight=weight), data.risk, False, **AT)
    repeated = fe.Outcome(data.duration[rows], data.event[rows], entry=data.entry[rows], weight=np.ones(len(rows)))
    expected = figures(name, repeated, data.risk[rows], False, **AT)
    if name == "smooth":  # the curve is tabulated at other risks, but always at the extremes
        weighted, expected = weighted[[0, -1]], expected[[0, -1]]
    same(weighted, expected)


@pytest.mark.parametrize("name", [*simulation.ESTIMATES, "grouped", "net_benefit"])
def test_zero_weights_are_absent_rows(data, name):
    kept = data.rng.random(data.n) < 0.8
    expected = figures(name, data.outcome(weight=kept)[kept], data.risk[kept], False, **AT)
    same(figures(name, data.outcome(weight=kept), data.risk, False, **AT), expected)


@every_statistic
def test_scale_of_weights(data, name):
    weight = data.rng.uniform(0.5, 2, data.n)
    same(*(figures(name, data.outcome(weight=weight * scale), data.risk, **AT) for scale in (1, 1e4)))


@pytest.mark.parametrize("name", simulation.ESTIMATES)
def test_copies_within_a_cluster_add_no_precision(data, name):
    rows = np.repeat(np.arange(data.n), 3)
    y = fe.Outcome(
        data.duration[rows], data.event[rows], entry=data.entry[rows], cluster=rows, weight=np.ones(len(rows))
    )
    expected = figures(name, data.outcome(weight=np.ones(data.n)), data.risk, **AT)
    same(figures(name, y, data.risk[rows], **AT)[:2], expected[:2])


@every_statistic
def test_no_option_is_ignored(name):
    data = simulation.cohort(400, 6, on_x=0.6)
    plain = figures(name, data.y, data.risk, False, **AT)
    for y, censoring in [
        (fe.Outcome(data.duration, data.event, weight=np.exp(data.z)), None),
        (fe.Outcome(data.duration, data.event, entry=data.duration * (data.z > 0) / 2), None),
        (data.y, fe.CoxCensoring(data.X)),
    ]:
        assert figures(name, y, data.risk, False, **AT, censoring=censoring) != approx(plain, abs=1e-5)
    with pytest.raises(ValueError, match="censoring"):
        figures(name, data.y, data.risk, **AT, censoring="cox")


def test_summaries_of_the_smooth_curve_follow_the_weights(data):
    weight = data.rng.integers(1, 4, data.n)
    rows, options = np.repeat(np.arange(data.n), weight), {**AT, "knots": [0.1, 0.25, 0.5]}
    a = fe.smooth_calibration(data.outcome(weight=weight), data.risk, **options)
    b = fe.smooth_calibration(data.y[rows], data.risk[rows], **options)
    same([a.ici, a.e50, a.e90, a.emax], [b.ici, b.e50, b.e90, b.emax])


def test_pseudo_values_against_leaving_out():
    for seed in range(20):
        data = simulation.cohort(12, seed, ticks=3, censoring=0.4 * (seed % 2))
        y = fe.Outcome(data.duration, data.event, censored=0, causes=[1, 2])
        horizon = np.sort(data.duration)[-2 if seed % 2 else -1]
        risks = [fe.aalen_johansen(y[np.arange(12) != i]).at(horizon, cause=1).value for i in range(13)]
        same(fe.pseudo_values(y, cause=1, horizon=horizon), 12 * risks[-1] - 11 * np.array(risks[:-1]))


def test_concordance_against_all_pairs(data):
    t, event = data.duration, data.event
    ipcw = data.y.timeline.unsort(status_at(data.y, **AT).ipcw)
    case = ((event == 1) & (t <= 1))[:, None] * ipcw[:, None]
    later = ((t > t[:, None]) | ((t == t[:, None]) & (event == 0))) & (data.entry < t[:, None])
    pairs = case * (later * ipcw[:, None] + ((event == 2) & (t <= t[:, None])) * ipcw)
    score = (np.sign(data.risk[:, None] - data.risk) + 1) / 2
    same(fe.concordance_index(data.y, data.risk, **AT).value, (pairs * score).sum() / pairs.sum())


def test_integrated_brier_is_the_trapezoid_in_any_order(data):
    times = np.array([0.7, 0.0, 1.0, 0.3, 0.31])
    risks, order = np.outer(data.risk, times), np.argsort(times)
    scores = np.array(
        [fe.brier_score(data.y, r, cause=1, horizon=t).value for r, t in zip(risks.T, times, strict=True)]
    )
    same(fe.integrated_brier_score(data.y, risks, times, cause=1).value, np.trapezoid(scores[order], times[order]))


def test_roc_and_decomposition_agree_with_their_scores(data):
    roc = fe.roc_curve(data.y, data.risk, **AT).table
    same(np.trapezoid(roc.sensitivity, 1 - roc.specificity), fe.auc(data.y, data.risk, **AT).value)
    parts = fe.brier_decomposition(data.y, data.risk, **AT).table.iloc[0]
    same(parts.miscalibration - parts.discrimination + parts.uncertainty, fe.brier_score(data.y, data.risk, **AT).value)


def test_sort_of_numbers_that_differ_in_their_last_bits():
    rng = np.random.default_rng(0)
    values = np.append(rng.choice([0.1, 1.0, 7.0], 5000) * (1 + rng.integers(0, 9000, 5000) * 2e-16), [-0.0, 0.0, -0.0])
    ordered, order = sort_with_order(values)
    assert np.array_equal(order, np.argsort(values, kind="stable"))
    assert np.array_equal(ordered, values[order])


def test_the_limits_of_the_curves_errors_do_not_magnify_rounding_error():
    """Twelve knots make the spline's terms nearly collinear. Tied times are summed in the order of the rows."""
    data = simulation.cohort(5_000, 0, ticks=20)
    first, second = (
        fe.smooth_calibration(data.y[rows], data.risk[rows], cause=1, horizon=1, knots=12).errors
        for rows in (np.arange(5_000), np.arange(5_000)[::-1])
    )
    columns = ["se", "lower", "upper", "noise"]
    np.testing.assert_allclose(first[columns], second[columns], rtol=1e-8)
