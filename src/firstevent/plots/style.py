"""What all figures share: colours, axes, and users' text kept as text."""

import re
import textwrap
from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine, TightLayoutEngine
from matplotlib.ticker import FuncFormatter
from matplotlib.transforms import Bbox, BboxTransformFrom

from firstevent.core.errors import InputError

Result = TypeVar("Result")

# Okabe and Ito's colours, which colour-blind readers can tell apart. Markers and dashes repeat the distinction.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
MARKERS = ("o", "s", "^", "D", "v", "P")
DASHES = ("-", (0, (5, 1.5)), (0, (5, 1.5, 1, 1.5)), (0, (1, 1.2)), (0, (8, 2, 3, 2)))
GREY, LIGHT_GREY, INK = "#6B7280", "#E5E7EB", "#1F2937"
MOST_INSIDE, LONGEST_INSIDE = 5, 26  # entries of a legend, and characters in one
_OWN, _ENGINES = "firstevent", (ConstrainedLayoutEngine, TightLayoutEngine)


def colour(index: int) -> str:
    """The colour of the `index`-th series."""
    return COLOURS[index % len(COLOURS)]


def marker(index: int) -> str:
    """The marker of the `index`-th series."""
    return MARKERS[index % len(MARKERS)]


def line_style(index: int) -> dict[str, Any]:
    """The colour and dashes of the `index`-th series."""
    return {"color": colour(index), "linestyle": DASHES[index % len(DASHES)], "linewidth": 1.7}


def text(label: Any) -> str:
    """A label that Matplotlib prints as it is, and does not read as mathematics."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f\ufffe\uffff]", " ", str(label)).replace("$", r"\$")


def named(results: Result | Mapping[Any, Result], kinds: Any = object) -> dict[str, Result]:
    """One result, under an empty name, or several under theirs; each must be an instance of `kinds`."""
    by_name = {str(name): each for name, each in results.items()} if isinstance(results, Mapping) else {"": results}
    if not by_name or not all(isinstance(each, kinds) for each in by_name.values()):
        arrived = [type(each).__name__ for each in by_name.values()] or "an empty dict"
        raise InputError(f"this plot needs a result of its own kind, or a dict of them by name, got {arrived}")
    return by_name


def common_target(results: Iterable[Any]) -> tuple[Any, float]:
    """The cause and horizon of results that share one title."""
    targets = list(dict.fromkeys((each.cause, each.horizon) for each in results))
    if len(targets) > 1:
        raise InputError(f"one plot needs results for one cause and horizon, got {targets}")
    return targets[0]


def time_label(unit: str | None, name: str = "Time") -> str:
    """The label of an axis of time."""
    return text(f"{name} ({unit})" if unit else name)


def prepare(ax: Axes | None, size: tuple[float, float] = (6.0, 4.2)) -> Axes:
    """Return `ax`, or the axes of a new figure, in the house style."""
    if ax is None:
        from matplotlib import pyplot

        ax = own_axes(pyplot.figure(figsize=size, layout="none"))
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["left", "bottom"]].set_color(GREY)
    ax.tick_params(color=GREY, labelcolor=INK, labelsize=9)
    ax.grid(color=LIGHT_GREY, linewidth=0.6)
    ax.set_axisbelow(True)
    return ax


def own_axes(figure: Figure) -> Axes:
    """The only axes of `figure`, which `finish` may then resize around them."""
    return figure.add_axes((0.1, 0.1, 0.86, 0.82), gid=_OWN)


def legend(ax: Axes, entries: Mapping[str, Any], **options: Any) -> None:
    """Show the artists that have a name; beside the axes, if they would cover much of them."""
    if shown := {name: artist for name, artist in entries.items() if name}:
        if len(shown) > MOST_INSIDE or max(map(len, shown)) > LONGEST_INSIDE:
            options |= {"loc": "upper left", "bbox_to_anchor": (1.02, 1), "borderaxespad": 0}
        labels = [text(textwrap.fill(name, LONGEST_INSIDE)) for name in shown]
        ax.legend(shown.values(), labels, **{"frameon": False, "fontsize": 9, **options})


def finish(ax: Axes, title: str, **options: Any) -> Axes:
    """Set the title, flush left, and make room for everything around the axes."""
    figure = ax.figure
    width = max(int(12.5 * ax.bbox.width / figure.dpi), 20)
    ax.set_title(text(textwrap.fill(title, width)), x=0, ha="left", fontsize=11, color=INK, **options)
    if not isinstance(figure, Figure) or isinstance(figure.get_layout_engine(), _ENGINES):
        return ax  # a layout engine makes the room
    outer = (ax.get_tightbbox() or ax.bbox).padded(0.06 * figure.dpi)
    inner, page = ax.bbox.frozen(), figure.bbox.frozen()
    if ax.get_gid() == _OWN:
        figure.set_size_inches(outer.width / figure.dpi, outer.height / figure.dpi)
        ax.set_position(inner.transformed(BboxTransformFrom(outer)))
    else:  # someone else's page: the axes give way by as much as overflows it
        overflow = page.get_points() - outer.get_points()
        overflow = np.array([np.maximum(overflow[0], 0), np.minimum(overflow[1], 0)])
        if overflow.any() and np.all(overflow[0] - overflow[1] < 0.7 * np.array(inner.size)):
            ax.set_position(Bbox(inner.get_points() + overflow).transformed(BboxTransformFrom(page)))
    return ax


def shortened(label: str, most: int = 24) -> str:
    """`label`, cut to `most` characters."""
    return label if len(label) <= most else f"{label[: most - 1]}…"


def percent() -> FuncFormatter:
    """Tick labels for shares."""
    return FuncFormatter(lambda share, _: f"{round(100 * share, 6):g}%")
