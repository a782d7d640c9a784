"""Where the parts of a chart go, in units of the font's size. Text is measured by rule, so no font is loaded."""

from __future__ import annotations

import math
import unicodedata
from dataclasses import dataclass
from functools import lru_cache

from firstevent.core.words import printable
from firstevent.plots.chart import Chart, Counts, Mark

LINE, TITLE_SIZE, SMALL, STRIP, SWATCH = 1.35, 1.08, 0.95, 2.0, 2.4
NARROWEST_PLOT = 14
BELOW_AXIS = 3.3
"""The room for the ticks and the label of the horizontal axis."""


@lru_cache(4096)
def text_width(text: str) -> float:
    """A little more than the width of `text` in the usual sans-serif fonts."""
    return sum(_letter_width(letter) for letter in text)


def _letter_width(letter: str) -> float:
    if letter in " .,:;'|!ijlI":
        return 0.31
    if letter in "()-/frt":
        return 0.4
    if letter in "%mwMW@—…" or unicodedata.east_asian_width(letter) in "WF":
        return 0.98
    return 0.72 if letter.isupper() or letter in "−=<>+≤" else 0.63


def shortened(text: str, width: float) -> str:
    """`text`, less its middle if it is wider than `width`, since long names often differ only at the end."""
    text = printable(text)
    if text_width(text) <= width:
        return text
    kept = min(len(text) // 2, int(width / 0.6))
    while kept > 1 and text_width(f"{text[:kept]}…{text[-kept:]}") > width:
        kept -= 1
    return f"{text[:kept]}…{text[-kept:]}"


def wrapped(text: str, width: float) -> list[str]:
    """`text` in lines no wider than `width`."""
    lines: list[str] = []
    for word in printable(text).split():
        if lines and text_width(f"{lines[-1]} {word}") <= width:
            lines[-1] += f" {word}"
        else:
            lines.append(shortened(word, width))
    return lines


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
    legend : each entry's mark and text; they fill `legend_columns` columns from `legend_top` down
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
    legend_columns: int
    legend_top: float


def lay_out(chart: Chart, width: float) -> Layout:
    """Fit `chart` to a figure that is `width` times as wide as its font is high."""
    title = wrapped(chart.title, (width - 0.6) / TITLE_SIZE)
    y_ticks = [shortened(text, 0.3 * width) for text in chart.y.ticks.values()]
    left = max(map(text_width, y_ticks), default=0) + (2.4 if chart.y.label else 1.0)
    counts = chart.counts
    if counts:
        counts = Counts(counts.at, _named_rows(counts, 0.25 * width))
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
        width, height, left, top, plot_width, plot_height, title, y_ticks, counts, legend, columns, legend_top
    )


def name_gap(counts: Counts) -> float:
    """The room between the names of the rows and the plot's left edge, where a first column may stand."""
    overhang = SMALL * max(text_width(cells[0]) for cells in counts.rows.values()) / 2
    return 0.4 + max(overhang - NARROWEST_PLOT * counts.at[0], 0)


def _named_rows(counts: Counts, width: float) -> dict[str, list[str]]:
    names = [shortened(name, width) for name in counts.rows]
    names = names if len(set(names)) == len(names) else list(counts.rows)
    return {name: list(cells) for name, cells in zip(names, counts.rows.values(), strict=True)}
