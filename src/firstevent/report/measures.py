"""The name, the unit and the digits of each measure of performance."""

import math
from typing import NamedTuple

from firstevent.core.words import decimals_for, number, p_clause
from firstevent.report.contents import Row, known


class Measure(NamedTuple):
    """How a metric is written: times `factor`, to at least `decimals`, followed by `unit`; `short` heads a column."""

    label: str
    ideal: float | None = None
    decimals: int = 2
    factor: float = 1
    unit: str = ""
    short: str = ""

    def write(self, value: float, decimals: int | None = None) -> str:
        """A value; a dash if it is missing."""
        if not known(value):
            return "–"
        return number(self.factor * value, self.decimals if decimals is None else decimals) + self.unit

    def tick(self, value: float) -> str:
        """A round value, with no idle digits."""
        return f"{self.factor * value:,.8g}{self.unit}".replace("-", "−")


def _percent(label: str, ideal: float | None = None, short: str = "") -> Measure:
    return Measure(label, ideal, 1, 100, "%", short)


def _points(label: str) -> Measure:
    return Measure(f"{label}, points", 0, 1, 100)


MEASURES = {
    "observed": _percent("Observed risk", short="Observed"),
    "expected": _percent("Mean predicted risk", short="Predicted"),
    "difference": _points("Observed − predicted"),
    "oe_ratio": Measure("Observed/expected", 1, short="O/E"),
    "intercept": Measure("Calibration intercept", 0),
    "slope": Measure("Calibration slope", 1, short="Slope"),
    "gap_trend": _points("Trend of the gap"),
    "gap_bend": _points("Bend of the gap"),
    "ici": _points("Mean error (ICI)"),
    "e50": _points("Median error (E50)"),
    "e90": _points("90th percentile (E90)"),
    "emax": _points("Largest error (Emax)"),
    "auc": Measure("AUC", 1, 3),
    "c_index": Measure("C-index", 1, 3),
    "brier": Measure("Brier score", 0, 4),
    "scaled_brier": _percent("Scaled Brier score", 1),
    "share_treated": _percent("Share treated"),
    "sensitivity": _percent("Sensitivity"),
    "specificity": _percent("Specificity"),
    "ppv": _percent("Positive predictive value", short="PPV"),
    "npv": _percent("Negative predictive value", short="NPV"),
    "net_benefit": Measure("Net benefit", None, 3),
    "treated": Measure("Treated", None, 0),
    "cases_found": Measure("Cases found", None, 0),
    "cases_missed": Measure("Cases missed", None, 0),
}
"""In the order shown."""

HEADLINE = ("observed", "expected", "oe_ratio", "slope", "auc", "brier")
CALIBRATION = ("difference", "oe_ratio", "intercept", "slope", "ici", "e50", "e90", "emax")
SCORES = ("auc", "c_index", "brier", "scaled_brier")
PERFORMANCE = ("observed", "expected", *CALIBRATION, *SCORES)


class Figures(NamedTuple):
    """An estimate and its limits as text; the limits are empty if it has none."""

    value: str
    limits: str = ""

    def __str__(self) -> str:
        return f"{self.value} ({self.limits})" if self.limits else self.value


def measure(metric: str) -> Measure:
    """How to write `metric`, even one that this release does not know."""
    return MEASURES.get(metric) or Measure(metric, None, 3)


def short_label(metric: str) -> str:
    """The heading of a narrow column."""
    return measure(metric).short or measure(metric).label


def label_of(row: Row) -> str:
    """The label of a row's metric."""
    return measure(row["metric"]).label


def phrase(metric: str) -> str:
    """A measure in the middle of a sentence, such as "calibration slope"."""
    label = measure(metric).label + " ratio" * (metric == "oe_ratio")
    return label if metric in ("auc", "c_index", "brier") else label[:1].lower() + label[1:]


def prediction_limits(row: Row) -> str:
    """The prediction interval of a row of ``heterogeneity``; empty if it has none."""
    limits = row["prediction_lower"], row["prediction_upper"]
    return " to ".join(map(measure(row["metric"]).write, limits)) if all(map(known, limits)) else ""


def estimate_text(row: Row | None, metric: str | None = None, column: str = "value") -> Figures:
    """A row's estimate and limits, with further digits if the usual ones would not tell them apart."""
    if row is None or not known(row[column]):
        return Figures("–")
    kind = measure(metric or row["metric"])
    value, lower, upper = row[column], row.get("lower", math.nan), row.get("upper", math.nan)
    if not (known(lower) and known(upper)):
        return Figures(kind.write(value, decimals_for([kind.factor * value * 10], kind.decimals, kind.decimals + 2)))
    decimals = decimals_for([5 * kind.factor * (upper - lower)], kind.decimals, kind.decimals + 2)
    return Figures(kind.write(value, decimals), f"{kind.write(lower, decimals)} to {kind.write(upper, decimals)}")


def difference_text(row: Row) -> Figures:
    """A difference, with digits enough for its size and for the sign of each limit."""
    if not known(row["value"]):
        return Figures("–")
    kind = measure(row["metric"])
    value, *limits = (kind.factor * row[name] for name in ("value", "lower", "upper"))
    decimals = decimals_for([value, *limits], kind.decimals, 10)
    if not all(map(known, limits)):
        return Figures(number(value, decimals, signed=True))
    lower, upper = (number(limit, decimals) for limit in limits)
    return Figures(number(value, decimals, signed=bool(round(value, decimals))), f"{lower} to {upper}")


def difference_label(metric: str) -> str:
    """The label of a difference, which for a percentage is in points."""
    kind = measure(metric)
    return f"{kind.label}, points" if kind.unit else kind.label


def in_prose(figures: Figures, p_value: float | None = None) -> str:
    """Such as "0.73 (95% CI 0.70 to 0.75)", or with "; p = 0.04" inside the brackets."""
    inside = [f"95% CI {figures.limits}"] * bool(figures.limits)
    inside += [p_clause(p_value)] if p_value is not None and known(p_value) else []
    return f"{figures.value} ({'; '.join(inside)})" if inside else figures.value


def counted(count: float) -> str:
    """A count; a dash if it is withheld."""
    return number(count, 0)


def threshold_text(threshold: float) -> str:
    """Such as "7.5%"."""
    return f"{100 * threshold:.6g}%"
