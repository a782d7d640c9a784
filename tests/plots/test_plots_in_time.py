import runpy
import sys
from pathlib import Path

import numpy as np
import pytest
from matplotlib import pyplot

import firstevent as fe

LABEL = r"$\bad{ $"
Y = fe.Outcome([1, 1, 3, 4], [LABEL, "_death", LABEL, "alive"], censored="alive", weight=[2, 2, 6, 6])
Y_PRED = np.tile([[0.6, 0.2], [0.3, 0.7], [0.1, 0.1]], (4, 1, 1))


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


def legend(ax):
    ax.figure.canvas.draw()  # fails if a label is read as mathematics
    return [text.get_text().replace(r"\$", "$") for text in ax.get_legend().get_texts()]


def test_durations_stack_the_weighted_rows():
    ax = fe.plots.durations(Y, bins=2)
    assert [[(bar.get_y(), bar.get_height()) for bar in bars] for bars in ax.containers] == [
        [(0, 0.5), (0, 1.5)],
        [(0.5, 0.5), (1.5, 0)],
        [(1, 0), (1.5, 1.5)],
    ]
    assert legend(ax) == [LABEL, "_death", "censored"]


def test_durations_take_a_dict_of_columns_or_of_outcomes():
    y = {"duration": [1, 2], "event": [0, 1]}
    assert legend(fe.plots.durations(y)) == ["cause 1", "censored"]
    assert legend(fe.plots.durations({"train": y, "test": y})) == ["cause 1", "censored", "train", "test"]


def test_accuracy_is_drawn_in_time_order_on_the_given_axes():
    result, ax = fe.accuracy_in_time(Y, Y_PRED, [2, 3], taus=[3, 2]), pyplot.subplots()[1]
    assert fe.plots.accuracy_in_time({LABEL: result}, ax) is ax and legend(ax) == [LABEL]
    np.testing.assert_allclose(ax.lines[0].get_xydata(), [[2, 0.75], [3, 0.5]])


def test_counts_have_a_colour_for_each_state_and_dashes_for_each_table():
    tables = {"observed": fe.event_counts_in_time(Y, [2, 3]), "model": fe.event_counts_in_time(Y, [2, 3], Y_PRED)}
    ax = fe.plots.event_counts(tables)
    assert legend(ax) == ["event-free", LABEL, "_death", "observed", "model"]
    drawn = [list(line.get_ydata()) for line in ax.lines]
    assert drawn == [[3, 1.5], [0.5, 2], [0.5, 0.5], [4, 0], [0, 4], [0, 0]]
    assert [line.get_color() for line in ax.lines[:3]] == [line.get_color() for line in ax.lines[3:]]


@pytest.mark.parametrize("plot", [fe.plots.durations, fe.plots.accuracy_in_time, fe.plots.event_counts])
def test_other_results_are_refused(plot):
    with pytest.raises(ValueError, match="needs"):
        plot(fe.aalen_johansen(Y).table)


def test_the_example_writes_its_figures_and_covariates_pay(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["accuracy_in_time.py", str(tmp_path / "figures")])
    results = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "accuracy_in_time.py"))["results"]
    assert len(list((tmp_path / "figures").glob("*.png"))) == 3
    for by_model in results.values():
        late = {name: result.accuracy[-5:].mean() for name, result in by_model.items()}
        assert min(late["HazardBoost"], late["SurvivalBoost"]) > late["Aalen–Johansen"] + 0.05
