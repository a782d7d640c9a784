"""How far risks move when a model is refitted."""

from collections.abc import Mapping
from typing import Any

from matplotlib.axes import Axes

from firstevent.core.errors import InputError
from firstevent.metrics.result import TableResult
from firstevent.plots import style


def instability(result: Any, ax: Axes | None = None) -> Axes:
    """Draw the range of the risks that bootstrap refits give to people with each predicted risk.

    `result` is a report from `bootstrap_validate` about one cause and horizon, some rows of its ``instability``
    table, or several such by name.
    """
    named: dict[str, Any] = style.named(result if isinstance(result, Mapping) else _by_model(result))
    results = {name: _only(each) for name, each in named.items()}
    style.common_target(results.values())
    ax = style.prepare(ax, (4.8, 4.8))
    top = min(1.05 * max(each.table[["predicted", "upper"]].to_numpy().max() for each in results.values()), 1.0) or 1.0
    ax.plot([0, top], [0, top], color=style.GREY, linewidth=1, linestyle=(0, (4, 3)))
    key: dict[str, Any] = {}
    ranges: dict[str, Any] = {}
    for index, (name, each) in enumerate(results.items()):
        table, look = each.table, style.line_style(index)
        for label, low, high, alpha in [
            ("50%", "lower_quartile", "upper_quartile", 0.35),
            ("95%", "lower", "upper", 0.15),
        ]:
            edges = table["predicted"], table[low], table[high]
            shade = {"color": look["color"], "alpha": alpha, "linewidth": 0 if len(table) > 1 else 10}
            drawn = (ax.fill_between if len(table) > 1 else ax.vlines)(*edges, **shade)
            ranges.setdefault(f"Middle {label} of refits", drawn)
        (key[name or "Median"],) = ax.plot(
            table["predicted"], table["median"], marker=style.marker(index), ms=3, **look
        )
    ax.set(xlim=(0, top), ylim=(0, top), xlabel="Risk from the model fitted to everyone", ylabel="Risk from a refit")
    ax.xaxis.set_major_formatter(style.percent())
    ax.yaxis.set_major_formatter(style.percent())
    style.legend(ax, key | ranges, loc="upper left")
    return style.finish(ax, "Risks from refits to bootstrap samples")


def _by_model(result: Any) -> dict[str, TableResult]:
    if isinstance(result, TableResult) and "median" in result.table:
        return {"": result}
    table = getattr(result, "tables", {}).get("instability", result)
    if not {"model", "cause", "horizon", "median"} <= set(getattr(table, "columns", ())) or table.empty:
        raise InputError(
            "result needs a report from bootstrap_validate, or rows of its instability table, "
            f"got {type(result).__name__}"
        )
    if len(targets := table[["cause", "horizon"]].drop_duplicates()) > 1:
        raise InputError(
            f"result needs one cause and horizon, got {len(targets)}; "
            "choose with report.rows('instability', cause=…, horizon=…)"
        )
    cause, horizon = targets.iloc[0]
    models = {name: TableResult(cause, horizon, rows) for name, rows in table.groupby("model", sort=False)}
    return {str(name) if len(models) > 1 else "": each for name, each in models.items()}


def _only(result: Any) -> TableResult:
    first, *others = _by_model(result).values()
    if others:
        raise InputError(f"each named result needs the rows of one model, got those of {1 + len(others)}")
    return first
