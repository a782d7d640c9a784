"""The equation of a recalibrated model."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from firstevent.core.arguments import argument
from firstevent.core.errors import InputError
from firstevent.core.labels import plain
from firstevent.core.outcome import cause_code
from firstevent.core.ties import count_through
from firstevent.core.types import Cause, Floats
from firstevent.metrics.recalibration import Recalibration
from firstevent.models.equation.export import HIGH_HAZARD, checked_horizons
from firstevent.models.equation.model import Equation
from firstevent.models.equation.tables import Table, by_condition, significant


def corrected_equation(
    model: Any, corrections: Mapping[Cause, Sequence[Recalibration]], anchors: Floats, horizons: Any
) -> Equation:
    """The equation of `model`, with each cause's `corrections` at the `anchors` up to the last of `horizons`."""
    horizons = checked_horizons(horizons)
    if not Table(anchors, anchors).holds(horizons).all():
        raise InputError(
            f"{argument('horizons')} needs times at which a correction was learnt, {anchors.tolist()}, "
            f"got {horizons.tolist()}. Recalibrate at those horizons"
        )
    times = anchors[: count_through(anchors, horizons[-1])]
    if not (isinstance(model, Equation) or hasattr(model, "equation")):
        raise InputError(
            f"an equation needs a recalibrated Equation, Cox or Fine–Gray model, got {type(model).__name__}"
        )
    equation = model if isinstance(model, Equation) else model.equation(times)
    lines = {}
    for label, own in corrections.items():
        cause = equation.causes_[cause_code(equation.causes_, label) - 1]
        first = equation._lines[cause].at(times) if equation._lines else np.tile([0.0, 1.0], (len(times), 1))
        intercept, slope = np.array([_line(each) for each in own[: len(times)]]).T
        lines[cause] = significant(np.column_stack([intercept + slope * first[:, 0], slope * first[:, 1]]), 6)
    tables = {cause: dict(zip(map(plain, times), each.tolist(), strict=True)) for cause, each in lines.items()}
    if isinstance(equation.linear_predictor, Mapping):
        changes = {"horizons": [plain(time) for time in times], "recalibration": tables}
    else:
        changes = _folded_in(equation, times, lines[equation.causes_[0]]) or {"recalibration": tables.popitem()[1]}
    return Equation(**equation.get_params(deep=False) | changes)


def _line(correction: Recalibration) -> tuple[float, float]:
    if correction.method != "none" and (correction.knots or correction.link != "cloglog"):
        kind = "a spline" if correction.knots else "on the logit scale"
        remedy = f"Recalibrate with {argument('method', 'intercept')} or {argument('method', 'line')}"
        raise InputError(f"a correction that is {kind} has no equation. {remedy}")
    return correction.intercept, correction.slopes[0]


def _folded_in(equation: Equation, times: Floats, lines: Floats) -> dict[str, Any] | None:
    """With one slope b, the predictor is multiplied by b, and a baseline hazard H becomes exp(a)·H^b."""
    slope, tables = float(lines[0, 1]), {}
    for table in equation._baselines[0]:
        hazards = np.maximum.accumulate(np.exp(lines[:, 0]) * table.at(times) ** slope)
        if (lines[:, 1] != slope).any() or hazards[-1] > HIGH_HAZARD:
            return None
        risks = significant(-np.expm1(-hazards), 6).tolist()
        tables[table.condition.source if table.condition else ""] = dict(zip(map(plain, times), risks, strict=True))
    text = equation.linear_predictor if slope == 1 else f"{slope}*({str(equation.linear_predictor).rstrip()})"
    unset = dict.fromkeys(["baseline_survival", "baseline_hazard", "recalibration"])
    return unset | {"linear_predictor": text, "baseline_risk": by_condition(tables)}
