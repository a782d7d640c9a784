"""The equation of a recalibrated model."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from firstevent.core.arguments import argument
from firstevent.core.errors import InputError
from firstevent.core.labels import plain
from firstevent.core.links import cloglog, inverse_cloglog
from firstevent.core.outcome import cause_code
from firstevent.core.ties import count_through
from firstevent.core.types import Cause, Floats
from firstevent.metrics.recalibration import Recalibration
from firstevent.models.equation.export import HIGH_HAZARD, checked_horizons
from firstevent.models.equation.model import Equation
from firstevent.models.equation.tables import Table, by_condition, significant
from firstevent.models.proportional_hazards import ProportionalHazards

NEGLIGIBLE = 1e-4
"""A bound on the old risks is left out if it moves no corrected risk by more than this."""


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
    outer = {label: np.array([_line(each) for each in own[: len(times)]]) for label, own in corrections.items()}
    equation, lines = _uncorrected(model, corrections, times), {}
    for label, own in outer.items():
        cause = equation.causes_[cause_code(equation.causes_, label) - 1]
        lines[cause] = _tidied(_composed(equation._lines[cause].at(times), own) if equation._lines else own)
    tables = {
        cause: {plain(t): line[:2] if line[2:] == [0, 1] else line for t, line in zip(times, own.tolist(), strict=True)}
        for cause, own in lines.items()
    }
    if isinstance(equation.linear_predictor, Mapping):
        changes = {"horizons": [plain(time) for time in times], "recalibration": tables}
    else:
        changes = _folded_in(equation, times, lines[equation.causes_[0]]) or {"recalibration": tables.popitem()[1]}
    return Equation(**equation.get_params(deep=False) | changes)


def _uncorrected(model: Any, corrections: Mapping[Cause, Sequence[Recalibration]], times: Floats) -> Equation:
    """The equation of `model`. A table of hazards is fitted to the corrected risks, as its errors may grow in them."""

    def correct(j: int, risks: Floats) -> Floats:
        corrected = np.clip(risks, 0, 1)
        for label, own in corrections.items():
            k = cause_code(model.causes_, label) - 1
            corrected[:, k] = own[j](corrected[:, k])
        return corrected

    if isinstance(model, ProportionalHazards):
        return model._equation(times, correct)
    if isinstance(model, Equation):
        return model
    if hasattr(model, "equation"):
        return model.equation(times)
    raise InputError(f"an equation needs a recalibrated Equation, Cox or Fine–Gray model, got {type(model).__name__}")


def _line(correction: Recalibration) -> tuple[float, ...]:
    """Its intercept and slope, and the bounds between which it holds the old risks."""
    if correction.method == "none":
        return 0.0, 1.0, 0.0, 1.0
    if correction.knots or correction.link != "cloglog":
        kind = "a spline" if correction.knots else "on the logit scale"
        remedy = f"Recalibrate with {argument('method', 'intercept')} or {argument('method', 'line')}"
        raise InputError(f"a correction that is {kind} has no equation. {remedy}")
    return correction.intercept, correction.slopes[0], *correction.bounds


@np.errstate(divide="ignore")
def _composed(first: Floats, second: Floats) -> Floats:
    """The lines that do what the `first` and then the `second` do."""
    intercept, slope, low, high = np.hsplit(first, 4)
    bounds = np.clip(inverse_cloglog((cloglog(second[:, 2:]) - intercept) / slope), low, high)
    return np.hstack([second[:, :1] + second[:, 1:2] * intercept, second[:, 1:2] * slope, bounds])


@np.errstate(divide="ignore")
def _tidied(lines: Floats) -> Floats:
    """`lines`, rounded, and with 0 and 1 for the bounds that make no difference."""
    at_bounds = inverse_cloglog(lines[:, :1] + lines[:, 1:2] * cloglog(lines[:, 2:]))
    bounds = np.where(np.abs(at_bounds - [0, 1]) > NEGLIGIBLE, lines[:, 2:], [0.0, 1.0])
    return np.hstack([significant(lines[:, :2], 6), bounds])


def _folded_in(equation: Equation, times: Floats, lines: Floats) -> dict[str, Any] | None:
    """With one slope b, the predictor is multiplied by b, and a baseline hazard H becomes exp(a)·H^b.

    With only one H, a bound r on the risk is the bound log(−log(1 − r)/H) on the predictor.
    """
    slope, baselines, tables = float(lines[0, 1]), equation._baselines[0], {}
    for table in baselines:
        hazards = np.maximum.accumulate(np.exp(lines[:, 0]) * table.at(times) ** slope)
        if (lines[:, 1] != slope).any() or hazards[-1] > HIGH_HAZARD:
            return None
        risks = significant(-np.expm1(-hazards), 6).tolist()
        tables[table.condition.source if table.condition else ""] = dict(zip(map(plain, times), risks, strict=True))
    text, old = str(equation.linear_predictor), np.ravel([table.at(times) for table in baselines])
    for function, bounds, idle in (("max", lines[:, 2], 0), ("min", lines[:, 3], 1)):
        if (bounds != idle).any():
            if len(old) > 1 or not old[0]:
                return None
            text = f"{function}({text.rstrip()}, {cloglog(bounds)[0] - np.log(old[0]):.6g})"
    unset = dict.fromkeys(["baseline_survival", "baseline_hazard", "recalibration"])
    text = text if slope == 1 else f"{slope}*({text.rstrip()})"
    return unset | {"linear_predictor": text, "baseline_risk": by_condition(tables)}
