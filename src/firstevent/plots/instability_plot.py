"""How far risks move when a model is refitted."""

from collections.abc import Mapping, Sequence
from typing import Any

lazy from matplotlib.axes import Axes

from firstevent.core.errors import InputError
from firstevent.plots.chart import Chart, Mark, Segments, reference
from firstevent.plots.scales import highest, linear_axis, percent_tick
from firstevent.plots.series import Series, named, numbered
lazy from firstevent.plots.axes import draw


def instability(result: Any, ax: Axes | None = None) -> Axes:
    """Draw the range of the risks that bootstrap refits give to people with each predicted risk.

    Parameters
    ----------
    result : Report or DataFrame, or a dict of them by name
        A report from `bootstrap_validate` about one cause and horizon, or some rows of its ``instability`` table.
    ax : matplotlib.axes.Axes, optional
        By default, those of a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    References
    ----------
    Riley RD, Collins GS. Stability of clinical prediction models developed using statistical or machine learning
    methods. Biom J 2023;65:2200302.

    Examples
    --------
    >>> risk = np.array([0.1, 0.2, 0.4])
    >>> rows = pd.DataFrame({"model": "cox", "cause": 1, "horizon": 5, "predicted": risk, "median": risk})
    >>> rows = rows.assign(lower=0.6 * risk, lower_quartile=0.9 * risk, upper_quartile=1.1 * risk, upper=1.5 * risk)
    >>> fe.plots.instability(rows).get_ylabel()
    'Risk from a refit'
    """
    tables = {name: _table(each) for name, each in named(result).items()}
    if len(targets := {*zip(table["cause"], table["horizon"], strict=True) for table in tables.values()}) > 1:
        advice = "choose with report.rows('instability', cause=…, horizon=…)"
        raise InputError(f"result needs one cause and horizon, got {len(targets)}; {advice}")
    if (most := max(table["model"].nunique() for table in tables.values())) > 1:
        if isinstance(result, Mapping):
            raise InputError(f"each named result needs the rows of one model, got those of {most}")
        tables = {str(model): rows for model, rows in tables[""].groupby("model", sort=False)}
    return draw(instability_chart("Risks from refits to bootstrap samples", numbered(tables)), ax)


def instability_chart(title: str, series: Sequence[Series]) -> Chart:
    """The median of the refits' risks, with their middle 50% and 95%."""
    top = min(1.05 * highest(each.table[name] for each in series for name in ("predicted", "upper")), 1.0) or 1.0
    lines: list[Mark] = [reference([0, top], [0, top])]
    ranges: list[Mark] = []
    for each in series:
        x, median = each.columns("predicted", "median")
        lines.append(each.line(x, median, "Median", marked=True))
        for share, suffix, opacity in [("50%", "_quartile", 0.35), ("95%", "", 0.15)]:
            low, high = each.columns(f"lower{suffix}", f"upper{suffix}")
            label = f"Middle {share} of refits" * (each is series[0])
            bar = Segments(x, low, x, high, 10, opacity, colour=each.colour, label=label)
            ranges.append(each.band(x, low, high, opacity, label) if len(x) > 1 else bar)
    labels = "Risk from the model fitted to everyone", "Risk from a refit"
    across, up = (linear_axis(label, 0, top, percent_tick) for label in labels)
    return Chart(title, across, up, lines + ranges, aspect=1, corner="upper left")


def _table(result: Any) -> Any:
    table = getattr(result, "instability", result)
    if not {"model", "cause", "horizon", "median"} <= set(getattr(table, "columns", ())) or table.empty:
        raise InputError(
            "result needs a report from bootstrap_validate, or rows of its instability table, "
            f"got {type(result).__name__}"
        )
    return table
