"""The last step before a report: its curves lose the rows that would describe fewer than five people.

Reports are shared, and two rows of a curve that differ by one person give that person's risk, time or outcome away.
The rows that stay are not changed, and those at stated thresholds and horizons always stay. The incidence curves
stay whole, since they are linked to nobody's risk or covariates.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from firstevent.core.cuts import Cuts
from firstevent.core.outcome import Outcome
from firstevent.core.predictions import Key, Predictions
from firstevent.core.ties import count_through
from firstevent.core.types import Cause
from firstevent.resampling.replicates import Replicates
from firstevent.studies.options import Options

type Row = dict[str, Any]
type Tables = Mapping[str, list[Row]]

_AT_THRESHOLDS = ("classification", "per_thousand", "net_benefit", "roc")
"""These share their cuts, so that one cannot be set against another. The earlier have the first choice."""


def without_handfuls(
    tables: Tables, predictions: Predictions, options: Options, refits: Mapping[Key, Replicates]
) -> dict[str, list[Row]]:
    """A report's `tables`, fit to be shared. People are counted in the first repeat or imputation."""
    shown = _along_risk(tables, predictions, options, refits) | _along_time(tables, options.y, predictions.horizons)
    classified = {(row["model"], row["cause"], row["horizon"], row["threshold"]) for row in shown["classification"]}
    for name in ("classification_contrasts", "reclassification"):
        shown[name] = [
            row
            for row in tables[name]
            if {(row[one], row["cause"], row["horizon"], row["threshold"]) for one in ("model", "reference")}
            <= classified
        ]
    return {name: shown.get(name, rows) for name, rows in tables.items()}


def _curves(rows: Sequence[Row], *columns: str) -> dict[tuple[Any, ...], list[Row]]:
    """The rows by their values in `columns`; none for other values."""
    curves = defaultdict(list)
    for row in rows:
        curves[tuple(row[column] for column in columns)].append(row)
    return curves


def _along_risk(
    tables: Tables, predictions: Predictions, options: Options, refits: Mapping[Key, Replicates]
) -> dict[str, list[Row]]:
    """What may be shown of the curves that run along the predicted risk."""
    y, stated = options.y, [] if options.thresholds is None else options.thresholds.tolist()
    names = ("distribution", "smooth", "apparent_smooth", *_AT_THRESHOLDS)
    curves = {name: _curves(tables.get(name, []), *Key._fields) for name in names}
    in_levels = _curves(tables.get("net_benefit_by", []), *Key._fields, "variable", "level")
    shown: dict[str, list[Row]] = {name: [] for name in (*names, "net_benefit_by")}
    for key in [key for keys in predictions.rivals() for key in keys]:
        risk, thresholds = predictions.risks[key][0], [] if key.model in predictions.rankings else stated
        cuts = Cuts.among(y, risk)
        shown["distribution"] += _joined_bars(curves["distribution"][key], cuts.afresh())
        shown["smooth"] += _at_risks(curves["smooth"][key], cuts.afresh())
        if refits:
            shown["apparent_smooth"] += _at_risks(curves["apparent_smooth"][key], Cuts.among(y, refits[key].apparent))
        for name in _AT_THRESHOLDS:
            shown[name] += _at_thresholds(curves[name][key], cuts, thresholds)
        for variable in options.variables:
            for level, rows, outcome in zip(variable.levels, variable.rows, variable.outcomes, strict=True):
                curve = in_levels[*key, variable.name, level]
                shown["net_benefit_by"] += _at_thresholds(curve, Cuts.among(outcome, risk[rows]), thresholds)
    return shown


def _at_thresholds(rows: list[Row], cuts: Cuts, stated: Sequence[float]) -> list[Row]:
    for threshold in stated:
        cuts.impose(cuts.place_of(threshold))
    return [
        row
        for row in rows
        if row["threshold"] in stated
        or (place := cuts.place_of(row["threshold"])) in (0, len(cuts.ordered))
        or cuts.allow(place)
    ]


def _at_risks(rows: list[Row], cuts: Cuts) -> list[Row]:
    """A smooth curve is tabulated at risks that occur. Those of its tails, and those close together, are left out."""
    if not rows:
        return []
    slack = 1e-4 * (cuts.ordered[-1] - cuts.ordered[0])  # the risks were rounded by less than this
    return [
        row
        for row in rows
        if cuts.holds_enough(int(cuts.ordered.searchsorted(row["predicted"] - slack)), len(cuts.ordered))
        and cuts.holds_enough(0, place := cuts.place_of(row["predicted"] + slack))
        and cuts.allow(place)
    ]


def _joined_bars(bars: list[Row], cuts: Cuts) -> list[Row]:
    """A histogram in which a bar of too few people is joined to the next, or the last ones to the one before."""
    if not bars:
        return []
    through = np.cumsum([bar["n"] for bar in bars])
    counted = Cuts(np.empty(through[-1]))  # the bars' own counts, which are means if the risks were imputed
    ends = [j + 1 for j, bar in enumerate(bars) if cuts.allow(cuts.place_of(bar["high"])) and counted.allow(through[j])]
    return [
        bars[start] | {"high": bars[stop - 1]["high"], "n": sum(bar["n"] for bar in bars[start:stop])}
        for start, stop in pairwise(sorted({0, *ends, len(bars)}))
    ]


def _along_time(tables: Tables, y: Outcome, horizons: Sequence[float]) -> dict[str, list[Row]]:
    """What may be shown of the curves that judge the risks along time."""
    shown = {}
    for name, column in [("calibration_in_time", "time"), ("scores_in_time", "horizon"), ("accuracy", "horizon")]:
        rows, allowed = tables.get(name, []), set()
        for (cause,), curve in _curves(rows, "cause").items():
            events = _events(y, cause, horizons)
            times = sorted({row[column] for row in curve})
            allowed |= {(cause, time) for time in times if events.allow(count_through(events.ordered, time))}
        shown[name] = [row for row in rows if row[column] in horizons or (row["cause"], row[column]) in allowed]
    return shown


def _events(y: Outcome, cause: Cause | None, horizons: Sequence[float]) -> Cuts:
    """The times by which the events of a cause, or of any, have happened, cut at the horizons."""
    time = y.duration + y.rounding.step if y.rounding and y.rounding.down else y.duration
    cuts = Cuts.among(y, time, y.code > 0 if cause is None else y.code == y.cause_code(cause), open_ended=True)
    for horizon in horizons:
        cuts.impose(count_through(cuts.ordered, horizon))
    return cuts
