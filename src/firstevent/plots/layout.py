"""Where the parts of a chart go, in units of the font's size."""

import math
from dataclasses import dataclass

from firstevent.plots.chart import Chart, Counts, Mark
from firstevent.plots.text import shortened, text_width, wrapped

LINE, TITLE_SIZE, SMALL, STRIP, SWATCH = 1.35, 1.08, 0.95, 2.0, 2.4
NARROWEST_PLOT = 14
BELOW_AXIS = 3.3
"""The room for the ticks and the label of the horizontal axis."""


def thinned(counts: Counts, width: float) -> Counts:
    """Every k-th column of `counts`, for the least k at which none collide in a plot of this `width`."""
    if len(counts.at) < 2:
        return counts
    widest = max(text_width(cell) for cells in counts.rows.values() for cell in cells)
    k = math.ceil((widest + 0.35) / ((counts.at[1] - counts.at[0]) * width))
    return Counts(counts.at[::k], {name: cells[::k] for name, cells in counts.rows.items()})


@dataclass(frozen=True)
class Layout:
    """The plot's box, from the top left corner of a figure of `width` by `height`, and the text around it.

    Attributes
    ----------
    legend : each entry's mark and text; they fill `columns` columns, each `entry` wide, from `legend_top` down
    """

    width: float
    height: float
    left: float
    top: float
    plot_width: float
    plot_height: float
    title: list[str]
    y_ticks: list[str]
    counts: Counts | None
    legend: list[tuple[Mark, str]]
    columns: int
    entry: float
    legend_top: float


def lay_out(chart: Chart, width: float, boldness: float = 1.0) -> Layout:
    """Fit `chart` to a figure that is `width` times as wide as its font is high. `boldness` widens the title."""
    title = wrapped(chart.title, (width - 0.6) / (TITLE_SIZE * boldness))
    y_ticks = [shortened(text, 0.3 * width) for text in chart.y.ticks.values()]
    left = max(map(text_width, y_ticks), default=0) + (2.4 if chart.y.label else 1.0)
    counts = chart.counts
    if counts:
        rows = {shortened(name, 0.25 * width): cells for name, cells in counts.rows.items()}
        counts = Counts(counts.at, rows) if len(rows) == len(counts.rows) else counts
        left = max(left, SMALL * max(map(text_width, counts.rows)) + name_gap(counts) + 0.2)
    right = SMALL * max(map(text_width, chart.beside)) + 0.8 if chart.beside else 1.7
    plot_width = max(width - left - right, 0.2 * width)
    plot_height = plot_width * chart.aspect if chart.aspect else 1.5 * abs(chart.y.end - chart.y.start)
    top = 0.9 + LINE * TITLE_SIZE * len(title) + (STRIP + 0.3 if chart.strip else 0)
    counts = thinned(counts, plot_width / SMALL) if counts else None
    legend_top = top + plot_height + BELOW_AXIS + (LINE * len(counts.rows) + 0.4 if counts else 0)
    legend = [(mark, shortened(mark.label, (width - SWATCH - 1.5) / SMALL)) for mark in chart.legend]
    entry = SMALL * max((text_width(text) for _, text in legend), default=0) + SWATCH + 0.9
    columns = max(min(int((width - 0.5) / entry), len(legend)), 1)
    height = legend_top + LINE * math.ceil(len(legend) / columns) + 0.5
    return Layout(
        width, height, left, top, plot_width, plot_height, title, y_ticks, counts, legend, columns, entry, legend_top
    )


def name_gap(counts: Counts) -> float:
    """The room between the names of the rows and the plot's left edge, where a first column may stand."""
    overhang = SMALL * max(text_width(cells[0]) for cells in counts.rows.values()) / 2
    return 0.4 + max(overhang - NARROWEST_PLOT * counts.at[0], 0)
