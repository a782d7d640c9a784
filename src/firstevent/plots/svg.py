"""A chart as SVG text. The page uses this, so that it neither waits for Matplotlib nor touches its settings."""

import math
from collections.abc import Iterator
from dataclasses import replace
from html import escape
from typing import Any

import numpy as np

from firstevent.core.types import Floats, Ints
from firstevent.core.words import printable
from firstevent.plots.chart import GREY, INK, LIGHT_GREY, Band, Bars, Chart, Line, Mark, Points, Segments
from firstevent.plots.layout import BELOW_AXIS, LINE, SMALL, STRIP, SWATCH, TITLE_SIZE, Layout, lay_out, name_gap
from firstevent.plots.text import shortened, text_width

EM, WIDTH = 120, 33
"""The font's size in drawing units, which are tenths of a pixel so that positions are whole; the width in ems."""

BOLD = 1.18
"""How much wider than `text_width` the bold title can be, in the widest font that stands in for Helvetica."""

_STROKE, _TOLERANCE = 11, 1.5
_SHAPES = {
    "o": "m-34 0a34 34 0 1 0 68 0a34 34 0 1 0-68 0",
    "s": "m-30-30h60v60h-60z",
    "^": "m0-40l38 68h-76z",
    "D": "m0-41l41 41-41 41-41-41z",
    "v": "m0 40l38-68h-76z",
}


def as_svg(chart: Chart, description: str = "") -> str:
    """A whole SVG document, which may also stand inside a page. `description` is read out in its place."""
    box = lay_out(chart, WIDTH, BOLD)
    left, top, width, height = (round(EM * each) for each in (box.left, box.top, box.plot_width, box.plot_height))

    def place(x: Any, y: Any) -> tuple[Floats, Floats]:
        return width * chart.x.share(x), height * (1 - chart.y.share(y))

    def place_in_strip(x: Any, y: Any) -> tuple[Floats, Floats]:
        return width * chart.x.share(x), EM * STRIP * (1 - np.asarray(y, float))

    across, down = place(list(chart.x.ticks), list(chart.y.ticks))
    grid = "".join(f"M{x:.0f} 0V{height}" for x in across)
    grid += "".join(f"M0 {y:.0f}H{width}" for y in down) if chart.aspect else ""
    clipped = "".join(_mark(mark, place) for mark in chart.drawn if not isinstance(mark, Points))
    points = "".join(_mark(_inside(mark, chart), place) for mark in chart.drawn if isinstance(mark, Points))
    strip = "".join(_mark(mark, place_in_strip) for mark in chart.strip)
    whole_width, whole_height = EM * WIDTH, round(EM * box.height)
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {whole_width} {whole_height}" '
        f'width="{whole_width // 10}" height="{whole_height // 10}" role="img" '
        f'aria-label="{escape(printable(description or chart.title))}" '
        f'font-family="Helvetica,Arial,sans-serif" font-size="{EM}" fill="{INK}" stroke-linejoin="round">'
        f'<rect width="100%" height="100%" fill="#fff"/>{"".join(_title(box))}'
        f'<g transform="translate({left} {top})"><path d="{grid}" stroke="{LIGHT_GREY}" stroke-width="7"/>'
        f'<svg width="{width}" height="{height}">{clipped}</svg>'
        f'<path d="M0 0V{height}H{width}" fill="none" stroke="{GREY}" stroke-width="9"/>{points}'
        + (f'<svg y="{-EM * (STRIP + 0.3):.0f}" width="{width}" height="{EM * STRIP:.0f}">{strip}</svg>' * bool(strip))
        + "".join(_labels(chart, box, across, down))
        + f"</g>{''.join(_legend(box))}</svg>"
    )


def _inside(mark: Points, chart: Chart) -> Points:
    """Markers may overlap the frame, so they are not clipped; those beyond it are left out."""
    shown = (np.abs(chart.x.share(mark.x) - 0.5) <= 0.5 + 1e-9) & (np.abs(chart.y.share(mark.y) - 0.5) <= 0.5 + 1e-9)
    return replace(mark, x=np.asarray(mark.x)[shown], y=np.asarray(mark.y)[shown])


def _mark(mark: Mark, place: Any) -> str:
    if isinstance(mark, Band):
        (x, low), (_, high) = place(mark.x, mark.low), place(mark.x, mark.high)
        outlines = []
        for rows in _unbroken(x + low + high):
            there, back = (_corners(x[rows], edge[rows], mark.step) for edge in (low, high))
            outlines.append(f"{_path(np.vstack([there, back[::-1]]))}z")
        return f'<path d="{"".join(outlines)}" fill="{mark.colour}" opacity="{mark.opacity}"/>'
    if isinstance(mark, Bars):
        (x, low), (x_end, high) = place(mark.x, mark.low), place(np.add(mark.x, mark.width), mark.high)
        boxes = np.array([x, low, x_end, high]).T
        path = "".join(f"M{a:.0f} {b:.0f}H{c:.0f}V{d:.0f}H{a:.0f}z" for a, b, c, d in boxes[np.isfinite(low + high)])
        return f'<path d="{path}" fill="{mark.colour}" opacity="{mark.opacity}"/>'
    assert isinstance(mark, Line | Points | Segments)
    x, y = place(mark.x, mark.y)
    if isinstance(mark, Points):
        return _markers(x, y, mark)
    if isinstance(mark, Segments):
        x_end, y_end = place(mark.x_end, mark.y_end)
        known = np.isfinite(x + y + x_end + y_end)
        pairs = zip(_corners(x[known], y[known]), _corners(x_end[known], y_end[known]), strict=True)
        return _stroke("".join(_path(np.array(pair)) for pair in pairs), mark, f' opacity="{mark.opacity}"')
    path = "".join(_path(_corners(x[rows], y[rows], mark.step)) for rows in _unbroken(x + y))
    return _stroke(path, mark) + _markers(x, y, mark)


def _unbroken(values: Floats) -> list[slice]:
    """The runs of finite values."""
    edges = np.flatnonzero(np.diff(np.isfinite(values), prepend=False, append=False)).tolist()
    return [slice(start, stop) for start, stop in zip(edges[::2], edges[1::2], strict=True)]


def _corners(x: Floats, y: Floats, step: bool = False) -> Ints:
    """One row of whole coordinates for each corner of a line."""
    if step:
        x, y = np.repeat(x, 2)[1:], np.repeat(y, 2)[:-1]
    return np.rint(np.clip([x, y], -1e5, 1e5)).astype(int).T


def _simplified(corners: Ints) -> Ints:
    """Three times over, drop every other corner that lies within `_TOLERANCE` of the line between its neighbours."""
    for _ in range(3 if len(corners) > 20 else 0):
        before, here, after = corners[:-2:2], corners[1:-1:2], corners[2::2]
        (x, y), (across, down) = (here - before).T, (after - before).T
        squared, along = across**2 + down**2, x * across + y * down
        is_idle = ((x * down - y * across) ** 2 < _TOLERANCE**2 * squared) & (along >= 0) & (along <= squared)
        corners = np.delete(corners, 1 + 2 * np.flatnonzero(is_idle), axis=0)
    return corners


def _path(corners: Ints) -> str:
    """The first corner, and then the moves to the others, which take fewer digits."""
    moves = np.diff(_simplified(corners), axis=0, prepend=0)
    first, *rest = (f"{x} {y}" for number, (x, y) in enumerate(moves.tolist()) if x or y or not number)
    return f"M{first}l{' '.join(rest) or '0 0'}".replace(" -", "-")


def _stroke(path: str, mark: Line | Segments, more: str = "") -> str:
    width = _STROKE * mark.width
    more += f' stroke-dasharray="{",".join(f"{width * dash:.0f}" for dash in mark.dashes)}"' if mark.dashes else ""
    return f'<path d="{path}" fill="none" stroke="{mark.colour}" stroke-width="{width:.0f}"{more}/>'


def _markers(x: Floats, y: Floats, mark: Line | Points) -> str:
    if not mark.marker:
        return ""
    known, fill = np.isfinite(x + y), "#fff" if isinstance(mark, Points) and mark.hollow else mark.colour
    path = "".join(f"M{across} {down}{_SHAPES[mark.marker]}" for across, down in _corners(x[known], y[known]).tolist())
    return f'<path d="{path}" fill="{fill}" stroke="{mark.colour}" stroke-width="{_STROKE}"/>'


def _text(x: float, y: float, text: str, more: str = "") -> str:
    """Text whose middle, from top to bottom, is at `y`."""
    return f'<text x="{x:.0f}" y="{y + 0.34 * EM:.0f}"{more}>{escape(printable(text), quote=False)}</text>'


def _title(box: Layout) -> Iterator[str]:
    look = f' font-size="{EM * TITLE_SIZE:.0f}" font-weight="bold"'
    for number, line in enumerate(box.title):
        yield _text(0.3 * EM, EM * (0.9 + LINE * TITLE_SIZE * number), line, look)


def _labels(chart: Chart, box: Layout, across: Floats, down: Floats) -> Iterator[str]:
    """The ticks, the names of the axes and the counts, from the plot's top left corner."""
    width, height = EM * box.plot_width, EM * box.plot_height
    small, free = f'font-size="{EM * SMALL:.0f}"', -math.inf
    yield '<g text-anchor="middle">'
    for x, text in zip(across, chart.x.ticks.values(), strict=True):
        if x - EM * text_width(text) / 2 >= free:
            yield _text(x, height + EM, text)
            free = x + EM * (text_width(text) / 2 + 0.2)
    label = shortened(chart.x.label, box.width - 1)
    room = EM * text_width(label) / 2
    middle = min(max(width / 2, room - EM * box.left), EM * (box.width - box.left) - room)
    yield _text(middle, height + 2.35 * EM, label)
    if chart.y.label:
        offset = EM * (max(map(text_width, box.y_ticks), default=0) + 1.5)
        yield _text(-height / 2, -offset, chart.y.label, ' transform="rotate(-90)"')
    yield '</g><g text-anchor="end">'
    yield from (_text(-0.5 * EM, y, text) for y, text in zip(down, box.y_ticks, strict=True))
    yield f'</g><g text-anchor="end" {small}>'
    yield from (_text(EM * (box.width - box.left - 0.2), y, text) for y, text in zip(down, chart.beside, strict=False))
    if chart.strip:
        yield _text(width, -EM * (STRIP - 0.1), chart.strip_label, f' fill="{GREY}"')
    if counts := box.counts:
        for number, (name, cells) in enumerate(counts.rows.items()):
            y = height + EM * (BELOW_AXIS + 0.6 + LINE * number)
            yield _text(-EM * name_gap(counts), y, name, f' fill="{GREY}"')
            row = "".join(_text(width * at, y, cell) for at, cell in zip(counts.at, cells, strict=True))
            yield f'<g text-anchor="middle">{row}</g>'
    yield "</g>"


def _legend(box: Layout) -> Iterator[str]:
    n_rows = math.ceil(len(box.legend) / box.columns)
    for number, (mark, text) in enumerate(box.legend):
        column, row = divmod(number, n_rows)
        x, y = EM * (0.5 + column * box.entry), EM * (box.legend_top + 0.8 + LINE * row)
        yield _swatch(mark, round(x), round(y)) + _text(x + EM * SWATCH, y, text, f' font-size="{EM * SMALL:.0f}"')


def _swatch(mark: Mark, x: int, y: int) -> str:
    length = round(EM * (SWATCH - 0.5))
    middle = np.array([x + length / 2]), np.array([float(y)])
    if isinstance(mark, Band | Bars):
        return f'<path d="M{x} {y - 45}h{length}v90h-{length}z" fill="{mark.colour}" opacity="{mark.opacity}"/>'
    if isinstance(mark, Points):
        return _markers(*middle, mark)
    if isinstance(mark, Segments):
        path = f"M{x + length // 2} {y - 60}v120" if np.array_equal(mark.x, mark.x_end) else f"M{x} {y}h{length}"
        return _stroke(path, mark, f' opacity="{mark.opacity}"')
    assert isinstance(mark, Line)
    return _stroke(f"M{x} {y}h{length}", mark) + _markers(*middle, mark)
