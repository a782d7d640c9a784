"""Every figure that a report can give, by name: which rows it shows, and its chart."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from firstevent.core.errors import InputError
from firstevent.core.variables import CENTRE
from firstevent.plots import panels
from firstevent.plots.calibration_plot import calibration_chart, risk_axis
from firstevent.plots.chart import Chart
from firstevent.plots.curves import decision_chart, roc_chart
from firstevent.plots.follow_up import incidence_chart
from firstevent.plots.in_time import accuracy_chart, calibration_in_time_chart, scores_chart
from firstevent.plots.instability_plot import instability_chart
from firstevent.plots.series import Series, numbered
from firstevent.report.contents import Contents, Row, Target, as_columns, distinct, known, some
from firstevent.report.measures import estimate_text, measure

MOST_LEVELS = 60


@dataclass(frozen=True)
class Choice:
    """The rows that one figure shows: those of some `models` that have the values in `key`."""

    contents: Contents
    table: str
    key: Mapping[str, Any]
    models: Sequence[str]

    def rows(self, table: str | None = None) -> dict[str, list[Row]]:
        """Each model's rows of this table, or of another."""
        return {model: self.contents.rows(table or self.table, model=model, **self.key) for model in self.models}

    def series(self, table: str | None = None) -> list[Series]:
        """Those of `rows` that are not empty, to be drawn."""
        return [self.series_of(model, rows) for model, rows in self.rows(table).items() if rows]

    def series_of(self, model: str, rows: list[Row]) -> Series:
        """A model keeps its look from figure to figure, as long as there are looks enough."""
        everyone = list(dict.fromkeys([*self.contents.models, *self.models]))
        number = (everyone if len(everyone) <= 7 else list(self.models)).index(model)
        return Series(model if len(self.models) > 1 else "", number, as_columns(rows))

    @property
    def target(self) -> Target:
        """The cause and horizon, for a figure that has both."""
        return Target(self.contents, self.key["cause"], self.key["horizon"])

    def title(self, what: str, detail: str = "") -> str:
        """Such as "Calibration of cox: relapse by 5 years, sex = F"."""
        contents, key = self.contents, self.key
        target = self.target.name if "horizon" in key else contents.event_name(key["cause"])
        detail = f"{key['variable']} = {key['level']}" if "level" in key else detail
        return f"{what}{contents.whose(self.models)}: {target}" + (f", {detail}" if detail else "")


def _calibration(choice: Choice) -> Chart:
    title = choice.title("Calibration")
    if choice.table == "calibration_by":
        return calibration_chart(title, choice.series())
    return calibration_chart(title, choice.series(), choice.series("smooth"), choice.series("distribution"))


def _apparent_calibration(choice: Choice) -> Chart:
    return calibration_chart(choice.title("Apparent calibration"), choice.series(), choice.series("apparent_smooth"))


def _groupings(choice: Choice) -> Chart:
    """All the groupings of a model share one scale."""
    key = {name: value for name, value in choice.key.items() if name != "n_groups"}
    axis = risk_axis(replace(choice, key=key).series())
    title = choice.title("Calibration", f"in {choice.key['n_groups']} groups")
    return calibration_chart(title, choice.series(), axis=axis)


def _scores_in_time(choice: Choice) -> Chart:
    score = measure(choice.key["metric"]).label
    return scores_chart(choice.title(score, "over time"), choice.series(), score, choice.contents.unit)


def _accuracy(column: str, title: str) -> Callable[[Choice], Chart]:
    return lambda choice: accuracy_chart(title, choice.series(), column, choice.contents.unit)


def _calibration_in_time(choice: Choice) -> Chart:
    return calibration_in_time_chart(choice.title("Calibration", "over time"), choice.series(), choice.contents.unit)


def _incidence(choice: Choice) -> Chart:
    contents = choice.contents
    causes = distinct(contents.rows("incidence"), "cause")
    curves = {contents.event_name(cause): as_columns(contents.rows("incidence", cause=cause)) for cause in causes}
    caveat = ", not adjusted for dependent follow-up" if contents.is_adjusted else ""
    title = f"Observed risk ({contents.estimator}{caveat})"
    return incidence_chart(title, numbered(curves), numbered({"At risk": next(iter(curves.values()))}), contents.unit)


def _estimate(row: Row, prefix: str = "") -> Row:
    """The estimate and limits in the columns with this `prefix`; NaN for those that `row` lacks."""
    return {name: row.get(prefix + name, math.nan) for name in ("value", "lower", "upper")}


def _by_level(choice: Choice, what: str, metric: str, rows: Mapping[str, list[Row]], variable: str) -> Chart:
    """A forest plot or, for an ordered variable, a trend. Centres are followed by their pooled figure."""
    contents, kind = choice.contents, measure(metric)
    sizes = {row["level"]: row["n"] for each in rows.values() for row in each}
    largest = sorted(sizes, key=lambda level: -sizes[level])[:MOST_LEVELS]
    levels = [level for level in sizes if level in largest]
    by_level = {model: {row["level"]: row for row in each} for model, each in rows.items()}
    estimates = {model: [_estimate(own.get(level, {})) for level in levels] for model, own in by_level.items()}
    pooled = {model: choice.target.row("heterogeneity", model=model, metric=metric) for model in rows}
    summaries = ["Pooled", "A new centre"] if variable == CENTRE and any(pooled.values()) else []
    if summaries:
        for model, row in pooled.items():
            estimates[model] += [_estimate(row or {}), _estimate(row or {}, "prediction_")]
    series = [choice.series_of(model, each) for model, each in estimates.items()]
    ideal = kind.ideal if metric in ("difference", "oe_ratio", "intercept", "slope") else None
    axis = panels.score_axis(kind.label, series, ideal, kind.tick, log=metric == "oe_ratio")
    some_left_out = f"the {MOST_LEVELS} largest of {len(sizes):,}" if len(sizes) > MOST_LEVELS else ""
    title, names = choice.title(what, some_left_out), [str(level) for level in levels]
    if variable in (contents.about.get("ordered") or ()) and len(levels) > 2 and not summaries:
        return panels.trend_chart(title, variable, names, series, axis, ideal)
    beside = [_beside(row, metric) for row in next(iter(estimates.values()))] if len(series) == 1 else []
    return panels.forest_chart(title, names + summaries, series, axis, ideal, beside, len(summaries))


def _beside(row: Row, metric: str) -> str:
    if known(row["value"]):
        return str(estimate_text(row, metric))
    limits = estimate_text({**row, "value": 0.0}, metric).limits
    return f"({limits})" if limits else "not estimable"


def _forest(choice: Choice) -> Chart:
    key = choice.key
    label = measure(key["metric"]).label.removesuffix(", points")
    return _by_level(choice, f"{label} by {key['variable']}", key["metric"], choice.rows(), key["variable"])


def _subgroups(choice: Choice) -> Chart:
    def gap(row: Row) -> Row:
        ends = {"value": row["observed"], "lower": row["lower"], "upper": row["upper"]}
        return {"level": row["subgroup"], "n": row["n"], **{n: end - row["mean_predicted"] for n, end in ends.items()}}

    rows = {model: list(map(gap, each)) for model, each in choice.rows().items()}
    return _by_level(choice, f"Calibration by {choice.key['by']}", "difference", rows, "")


def _ranking_levels(choice: Choice) -> Chart:
    rows = {model: [row | {"value": row["observed"]} for row in each] for model, each in choice.rows().items()}
    return _by_level(choice, "Observed risk by level", "observed", rows, "")


def _censoring(choice: Choice) -> Chart:
    return panels.observation_chart(choice.title("Follow-up in the groups"), choice.series()[0])


class Kind(NamedTuple):
    """A figure of the rows of `table` that share one value in each of the columns `fixed`."""

    table: str
    fixed: tuple[str, ...]
    chart: Callable[[Choice], Chart]


_TARGET = ("cause", "horizon")
FIGURES = {
    "calibration": Kind("calibration", _TARGET, _calibration),
    "apparent_calibration": Kind("apparent_calibration", _TARGET, _apparent_calibration),
    "groupings": Kind("groupings", (*_TARGET, "n_groups"), _groupings),
    "calibration_in_time": Kind("calibration_in_time", ("cause",), _calibration_in_time),
    "roc": Kind("roc", _TARGET, lambda choice: roc_chart(choice.title("ROC curve"), choice.series())),
    "decision_curve": Kind("net_benefit", _TARGET, lambda it: decision_chart(it.title("Decision curve"), it.series())),
    "scores_in_time": Kind("scores_in_time", ("cause", "metric"), _scores_in_time),
    "accuracy": Kind("accuracy", (), _accuracy("accuracy", "Accuracy, leaving out the censored")),
    "weighted_accuracy": Kind("accuracy", (), _accuracy("weighted_accuracy", "Accuracy, censoring-weighted")),
    "incidence": Kind("incidence", (), _incidence),
    "subgroups": Kind("subgroups", (*_TARGET, "by"), _subgroups),
    "forest": Kind("metrics_by", (*_TARGET, "variable", "metric"), _forest),
    "ranking_levels": Kind("ranking_levels", (*_TARGET, "model"), _ranking_levels),
    "censoring": Kind("censoring_by_group", (*_TARGET, "model"), _censoring),
    "instability": Kind("instability", _TARGET, lambda it: instability_chart(it.title("Stability"), it.series())),
}
_IN_ONE_LEVEL = {"calibration": "calibration_by", "decision_curve": "net_benefit_by"}
_DEFAULTS = {"forest": {"metric": "oe_ratio"}, "scores_in_time": {"metric": "auc"}}
_TABLE_NAMES = {"net_benefit": "decision_curve", "heterogeneity": "forest", "metrics_by": "forest"}


def chart_of(contents: Contents, name: str, **key: Any) -> Chart:
    """The figure `name`. `key` is needed only where the report leaves a choice; ``model`` may be a list."""
    has = contents.has
    offered = [each for each, kind in FIGURES.items() if has(kind.table) or has(_IN_ONE_LEVEL.get(each, ""))]
    if isinstance(name, str):
        name = _TABLE_NAMES.get(name.replace("-", "_"), name.replace("-", "_"))
    if name not in offered:
        raise InputError(f"name needs one of this report's figures, {offered}, got {name!r}")
    table, fixed, chart = FIGURES[name]
    if name in _IN_ONE_LEVEL and ({"variable", "level"} & set(key) or not has(table)):
        table, fixed = _IN_ONE_LEVEL[name], (*fixed, "variable", "level")
    if name == "subgroups" and "variable" in key:
        key["by"] = key.pop("variable")
    allowed = dict.fromkeys([*fixed, *(["model"] if name != "incidence" else [])])
    if unknown := [each for each in key if each not in allowed]:
        raise InputError(f"the figure {name!r} is chosen by {list(allowed) or 'its name alone'}, got {unknown}")
    key = _DEFAULTS.get(name, {}) | key
    where: dict[str, Any] = {}
    for column in fixed:
        where[column] = _one_value(contents, name, column, distinct(contents.rows(table, **where), column), key)
    models = distinct(contents.rows(table, **where), "model")
    if "model" in key and "model" not in where:
        asked = key["model"] if isinstance(key["model"], list | tuple) and key["model"] else [key["model"]]
        models = [_one_value(contents, name, "model", models, {"model": each}) for each in asked]
    where.pop("model", None)
    return chart(Choice(contents, table, where, models))


def _one_value(contents: Contents, name: str, column: str, found: list[Any], key: Mapping[str, Any]) -> Any:
    if column not in key:
        if len(found) == 1:
            return found[0]
        raise InputError(f"the figure {name!r} needs {column}=, which may be {_choices(found)}")
    wanted = key[column]
    spelt_so = [each for each in found if str(wanted) in (str(each), contents.cause_names.get(each))]
    if matches := [each for each in found if each == wanted] or spelt_so:
        return matches[0]
    raise InputError(f"{column} needs {_choices(found)} for the figure {name!r}, got {wanted!r}")


def _choices(found: list[Any]) -> str:
    return some(map(repr, found), 20).replace(" and ", " or ") if found else "a value that this report lacks"


def description(chart: Chart) -> str:
    """A text alternative: what a figure shows, for those who cannot see it."""
    x, y = chart.x, chart.y
    across = f"{x.label}, from {' to '.join(list(x.ticks.values())[:: max(len(x.ticks) - 1, 1)])}"
    axes = f"{y.label} against {across}" if y.label else f"{across}, for {some(y.ticks.values(), 12)}"
    shown = f" Shows {some(labels, 12)}." if (labels := [mark.label for mark in chart.legend]) else ""
    return f"{chart.title}. {axes}.{shown}"
