"""Figures show the numbers of their results."""

import numpy as np
import pytest
from matplotlib import pyplot

import firstevent as fe
import simulation

AT = {"cause": 1, "horizon": 1.0}


@pytest.fixture
def data():
    yield simulation.cohort(1000, 1)
    pyplot.close("all")


def drawn(ax, x, y):
    """The line that goes through exactly these points."""
    return next(line for line in ax.lines if np.array_equal(line.get_xydata(), np.column_stack([x, y])))


def test_calibration(data):
    result = fe.grouped_calibration(data.y, data.risk, **AT, groups=[0.2, 0.4, np.sort(data.risk)[-6]])
    ax, table = fe.plots.calibration(result, time_unit="years"), result.table
    assert ax.get_xlim() == ax.get_ylim() and ax.get_aspect() == 1
    assert ax.get_title() == "Calibration: cause 1 by 1 year"
    assert drawn(ax, table.mean_predicted[:3], table.observed[:3]).get_markerfacecolor() != "white"
    assert drawn(ax, table.mean_predicted[3:], table.observed[3:]).get_markerfacecolor() == "white"
    assert {*map(str, table.n), *map(str, table.n_at_risk)} <= {text.get_text() for text in ax.texts}


def test_the_smooth_curve_is_drawn_only_where_there_are_predictions(data):
    risk = np.where(data.risk < 0.25, data.risk / 2, 0.5 + data.risk / 2)
    x = fe.plots.calibration(fe.smooth_calibration(data.y, risk, **AT)).lines[-1].get_xdata()
    assert risk.min() <= np.nanmin(x) and np.nanmax(x) <= risk.max() and np.isnan(x).any()
    assert not ((x > 0.13) & (x < 0.62)).any()


def test_several_results_on_given_axes(data):
    for plot, statistic in [
        (fe.plots.calibration, fe.grouped_calibration),
        (fe.plots.roc, fe.roc_curve),
        (fe.plots.decision_curve, fe.net_benefit),
    ]:
        ax = pyplot.subplots()[1]
        assert plot({"a": statistic(data.y, data.risk, **AT), "_$b": statistic(data.y, data.risk_2, **AT)}, ax=ax) is ax
        assert [text.get_text() for text in ax.get_legend().texts][:2] == ["a", r"_\$b"]
        ax.figure.canvas.draw()
        with pytest.raises(ValueError, match="one cause and horizon"):
            plot({cause: statistic(data.y, data.risk, cause=cause, horizon=1) for cause in (1, 2)})
        with pytest.raises(ValueError, match="own kind"):
            plot(data.risk)


def test_incidence_lists_the_numbers_at_risk(data):
    ax = fe.plots.incidence(fe.aalen_johansen(data.y))
    expected = [f"{np.count_nonzero(data.duration >= time):,}" for time in ax.get_xticks()]
    assert [text.get_text() for text in ax.texts] == ["At risk", *expected]


def test_scores_in_time(data):
    scores = {time: fe.auc(data.y, data.risk, cause=1, horizon=time) for time in (1.0, 0.5)}
    for result in (scores, {"model": scores}):
        ax = fe.plots.scores_in_time(result)
        assert ax.get_ylabel() == "AUC" and drawn(ax, [0.5, 1], [scores[0.5].value, scores[1].value])


@pytest.mark.parametrize("own_axes", [False, True])
def test_everything_fits_on_the_page(data, own_axes):
    results = {
        f"a model with a very long name, number {k}": fe.grouped_calibration(data.y, data.risk / k, **AT)
        for k in (1, 2)
    }
    ax = fe.plots.calibration(results, pyplot.subplots(figsize=(8, 7))[1] if own_axes else None)
    ax.figure.canvas.draw()
    box, page = ax.get_tightbbox(), ax.figure.bbox
    assert (box.min >= page.min - 1).all() and (box.max <= page.max + 1).all() and ax.bbox.width > 0.4 * page.width
