"""A chart drawn by Matplotlib: on a user's axes, on a new figure, or into a file."""

import io
import textwrap
import threading
from typing import Any

import matplotlib
import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.font_manager import get_font_names
from matplotlib.layout_engine import ConstrainedLayoutEngine, TightLayoutEngine
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.transforms import Affine2D, Bbox, BboxTransformFrom, ScaledTranslation, blended_transform_factory
lazy from matplotlib import pyplot

from firstevent.core.words import printable
from firstevent.plots.chart import GREY, INK, LIGHT_GREY, Axis, Band, Bars, Chart, Counts, Line, Mark, Points, Segments
from firstevent.plots.layout import BELOW_AXIS, LINE, SMALL, STRIP, TITLE_SIZE, Layout, lay_out, name_gap, thinned
from firstevent.plots.text import shortened, wrapped

SCREEN_WIDTH, SCREEN_FONT, PRINT_FONT = 5.4, 10.0, 7.5  # inches and points
MOST_INSIDE, LONGEST_INSIDE = 7, 28  # entries of a legend, and characters in one

# Matplotlib reads the kind of embedded font from its global settings alone, so files are saved one at a time.
_SAVING = threading.RLock()
_EMBEDDING: dict[Any, Any] = {"pdf.fonttype": 42, "ps.fonttype": 42}
_OTHER_SCRIPTS = ("Noto Sans CJK JP", "Microsoft YaHei", "PingFang SC", "Arial Unicode MS", "WenQuanYi Zen Hei")


class JournalFigure(Figure):
    """A figure whose PDF and EPS files embed TrueType fonts, since journals refuse Type 3."""

    def savefig(self, *args: Any, **kwargs: Any) -> None:
        """As `matplotlib.figure.Figure.savefig`."""
        with _SAVING, matplotlib.rc_context(_EMBEDDING):
            super().savefig(*args, **kwargs)


def draw(chart: Chart, ax: Axes | None = None) -> Axes:
    """Draw `chart` on `ax`, or on a new pyplot figure that is laid out around it."""
    if ax is None:
        return _fill(pyplot.figure(layout="none", FigureClass=JournalFigure), chart, SCREEN_WIDTH, SCREEN_FONT)
    width = _width(ax, chart)
    font = float(np.clip(width / 26, 7, 9.5))
    _paint(ax, chart, font, wrapped(chart.title, width / font), [shortened(t, 12) for t in chart.y.ticks.values()])
    if chart.legend:
        labels = [textwrap.fill(printable(mark.label), LONGEST_INSIDE) for mark in chart.legend]
        place: dict[str, Any] = {"loc": chart.corner}
        if len(labels) > MOST_INSIDE or any("\n" in label for label in labels) or not chart.aspect:
            place = {"loc": "upper left", "bbox_to_anchor": (1.02, 1), "borderaxespad": 0}
            if chart.beside:
                place |= {"bbox_to_anchor": (0, 0), "borderaxespad": BELOW_AXIS}
        _legend(ax, chart.legend, labels, font, labelspacing=0.25, frameon=True, edgecolor="none", **place)
    if not _is_laid_out(ax):
        _make_room(ax, chart, font)
        written = _counts(ax, chart.counts, font) if chart.counts else []
        _keep_on_page(ax)
        for text in written:
            text.remove()
    if chart.counts:  # only now is the width known, and so how many columns fit
        _counts(ax, thinned(chart.counts, 0.9 * _width(ax, chart) / font / SMALL), font)
    return ax


def _width(ax: Axes, chart: Chart) -> float:
    """The width of the plot, in points."""
    box = ax.get_position(original=True).transformed(ax.figure.transSubfigure)
    return 72 * (min(box.width, box.height) if chart.aspect == 1 else box.width) / ax.figure.dpi


def as_file(chart: Chart, kind: str, width: float, dpi: int) -> bytes:
    """The content of a file of this `kind`, such as "pdf", `width` inches wide, whatever the user's settings."""
    fonts = ["DejaVu Sans", *(name for name in _OTHER_SCRIPTS if name in get_font_names())]
    settings = {**_EMBEDDING, "font.family": fonts, "svg.fonttype": "none", "svg.hashsalt": "firstevent"}
    options: dict[str, Any] = {
        "pdf": {"metadata": {"CreationDate": None}},
        "svg": {"metadata": {"Date": None}},
        "tiff": {"pil_kwargs": {"compression": "tiff_lzw"}},
    }
    with _SAVING, matplotlib.style.context(["default", settings]):
        _fill(figure := Figure(), chart, width, float(np.clip(72 * width / 33, 6, PRINT_FONT * 1.2)))
        figure.savefig(file := io.BytesIO(), format=kind, dpi=dpi, **options.get(kind, {}))
    return file.getvalue()


def _fill(figure: Figure, chart: Chart, width: float, font: float) -> Axes:
    """Give `figure` the chart's own layout."""
    box = lay_out(chart, 72 * width / font)
    figure.set_size_inches(width, width * box.height / box.width)
    bottom = box.height - box.top - box.plot_height
    place = box.left / box.width, bottom / box.height, box.plot_width / box.width, box.plot_height / box.height
    ax = figure.add_axes(place)
    _paint(ax, chart, font, box.title, box.y_ticks, title_x=(0.3 - box.left) / box.plot_width)
    if box.counts:
        _counts(ax, box.counts, font)
    if box.legend:
        _legend_below(ax, box, font)
    return ax


def _paint(ax: Axes, chart: Chart, font: float, title: list[str], y_ticks: list[str], title_x: float = 0) -> None:
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["left", "bottom"]].set_color(GREY)
    ax.tick_params(color=GREY, labelcolor=INK, labelsize=font, length=0.25 * font, pad=0.25 * font)
    ax.grid(axis="both" if chart.aspect else "x", color=LIGHT_GREY, linewidth=0.6)
    ax.set_axisbelow(True)
    for mark in chart.drawn:
        _mark(ax, mark, font / 10)
    _scale(ax, "x", chart.x, list(chart.x.ticks.values()), font)
    _scale(ax, "y", chart.y, y_ticks, font)
    if chart.aspect == 1:
        ax.set_aspect("equal")
    for y, text in zip(chart.y.ticks, chart.beside, strict=False):
        place: dict[str, Any] = {"xycoords": ("axes fraction", "data"), "textcoords": "offset points"}
        ax.annotate(_literal(text), (1, y), (0.6 * font, 0), va="center", fontsize=SMALL * font, color=INK, **place)
    if chart.strip:
        _strip(ax, chart, font)
    pad = font * (0.7 + (STRIP + 0.3 if chart.strip else 0))
    ax.set_title(_literal("\n".join(title)), x=title_x, y=1, pad=pad, ha="left", fontsize=TITLE_SIZE * font, color=INK)


def _scale(ax: Axes, which: str, axis: Axis, labels: list[str], font: float) -> None:
    if axis.scale == "sqrt":
        both_ways = (lambda v: np.sign(v) * np.sqrt(np.abs(v))), (lambda v: np.sign(v) * np.square(v))
        getattr(ax, f"set_{which}scale")("function", functions=both_ways)
    elif axis.scale == "log":
        getattr(ax, f"set_{which}scale")("log")
    drawn = getattr(ax, f"{which}axis")
    drawn.set_ticks(list(axis.ticks), [_literal(label) for label in labels])
    drawn.set_ticks([], minor=True)
    drawn.set_label_text(_literal(axis.label), fontsize=font, color=INK)
    drawn.labelpad = 0.35 * font
    ax.set(**{f"{which}lim": (axis.start, axis.end)})


def _mark(ax: Axes, mark: Mark, size: float) -> None:
    if isinstance(mark, Band):
        ax.fill_between(mark.x, mark.low, mark.high, step="post" if mark.step else None, **_look(mark, size))
    elif isinstance(mark, Bars):
        ax.bar(mark.x, np.subtract(mark.high, mark.low), mark.width, mark.low, align="edge", **_look(mark, size))
    elif isinstance(mark, Segments):
        ends = np.array(np.broadcast_arrays(mark.x, mark.y, mark.x_end, mark.y_end), float).T.reshape(-1, 2, 2)
        ax.add_collection(LineCollection(list(ends), **_look(mark, size)), autolim=False)
    elif isinstance(mark, Line | Points):
        ax.plot(mark.x, mark.y, **_look(mark, size))


def _look(mark: Mark, size: float) -> dict[str, Any]:
    """Matplotlib's properties for a mark, or for its entry in the legend."""
    if isinstance(mark, Band | Bars):
        return {"color": mark.colour, "alpha": mark.opacity, "linewidth": 0}
    if isinstance(mark, Points):
        face = "white" if mark.hollow else mark.colour
        shape = {"marker": mark.marker, "markersize": 5.5 * size, "markerfacecolor": face}
        return {"color": mark.colour, "linestyle": "", "zorder": 3, **shape}
    assert isinstance(mark, Line | Segments)
    look = {"color": mark.colour, "linewidth": mark.width * size, "linestyle": (0, mark.dashes) if mark.dashes else "-"}
    if isinstance(mark, Segments):
        return look | {"alpha": mark.opacity}
    return look | {"drawstyle": "steps-post" if mark.step else "default", "marker": mark.marker, "markersize": 4 * size}


def _strip(ax: Axes, chart: Chart, font: float) -> None:
    upwards = Affine2D().translate(0, 0.3 / STRIP).scale(STRIP * font / 72) + ax.figure.dpi_scale_trans
    on_axes: Any = ax.transAxes
    place = blended_transform_factory(ax.transData, upwards + ScaledTranslation(0, 1, on_axes))
    for band in chart.strip:
        x = np.minimum(band.x, chart.x.end)
        area = ax.fill_between(x, band.low, band.high, step="post", clip_on=False, **_look(band, 1))
        area.set(transform=place, in_layout=False)
    ax.text(chart.x.end, 1, chart.strip_label, transform=place, ha="right", va="top", size=SMALL * font, color=GREY)


def _counts(ax: Axes, counts: Counts, font: float) -> list[Any]:
    look: dict[str, Any] = {"xycoords": "axes fraction", "textcoords": "offset points", "va": "center"}
    look["fontsize"], written = SMALL * font, []
    for number, (name, cells) in enumerate(counts.rows.items()):
        drop, gap = -font * (BELOW_AXIS + 0.6 + LINE * number), -font * name_gap(counts)
        written.append(ax.annotate(_literal(shortened(name, 12)), (0, 0), (gap, drop), ha="right", color=GREY, **look))
        for at, cell in zip(counts.at, cells, strict=True):
            written.append(ax.annotate(_literal(cell), (at, 0), (0, drop), ha="center", color=INK, **look))
    return written


def _legend_below(ax: Axes, box: Layout, font: float) -> None:
    marks, labels = zip(*box.legend, strict=True)
    corner = -box.left / box.plot_width, (box.top + box.plot_height - box.legend_top) / box.plot_height
    gaps = {"borderaxespad": 0, "labelspacing": 0.4, "columnspacing": 0.9, "handletextpad": 0.5}
    place = {"loc": "upper left", "bbox_to_anchor": corner, "ncols": box.columns}
    _legend(ax, marks, labels, font, frameon=False, **place, **gaps)


def _legend(ax: Axes, marks: Any, labels: Any, font: float, **options: Any) -> None:
    looks = [(mark, _look(mark, font / 10)) for mark in marks]
    handles = [Patch(**look) if isinstance(mark, Band | Bars) else Line2D([], [], **look) for mark, look in looks]
    ax.legend(handles, [_literal(label) for label in labels], fontsize=SMALL * font, **options)


def _is_laid_out(ax: Axes) -> bool:
    """Whether a layout engine will make room around `ax`."""
    figure, engines = ax.figure, (ConstrainedLayoutEngine, TightLayoutEngine)
    return not isinstance(figure, Figure) or isinstance(figure.get_layout_engine(), engines)


def _make_room(ax: Axes, chart: Chart, font: float) -> None:
    """Take the room for the counts and the histogram from `ax` itself, and not from the panels around it."""
    em, place = font / 72 * ax.figure.dpi / ax.figure.bbox.height, ax.get_position(original=True)
    below, above = em * (LINE * len(chart.counts.rows) + 1.5) if chart.counts else 0, em * STRIP * bool(chart.strip)
    if 0 < below + above < 0.5 * place.height:
        ax.set_position((place.x0, place.y0 + below, place.width, place.height - below - above))
        ax.set_in_layout(True)  # a later tight_layout may still move it


def _keep_on_page(ax: Axes) -> None:
    """On a figure with no layout engine, the axes give way by as much as their text overflows the page."""
    figure = ax.figure
    outer = (ax.get_tightbbox() or ax.bbox).padded(0.06 * figure.dpi)
    inner, page = ax.bbox.frozen(), figure.bbox.frozen()
    overflow = page.get_points() - outer.get_points()
    overflow = np.array([np.maximum(overflow[0], 0), np.minimum(overflow[1], 0)])
    if overflow.any() and np.all(overflow[0] - overflow[1] < 0.7 * np.array(inner.size)):
        ax.set_position(Bbox(inner.get_points() + overflow).transformed(BboxTransformFrom(page)))
        ax.set_in_layout(True)


def _literal(text: str) -> str:
    """Text that Matplotlib prints as it is, and does not read as mathematics."""
    return "\n".join(printable(line) for line in text.split("\n")).replace("$", r"\$")
