"""How figures, findings and summaries write numbers and name what is predicted."""

import math
import re
from collections.abc import Iterable, Mapping
from typing import Any

from firstevent.core.types import Cause

_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
_DEATH = re.compile(r"death|\bdied\b|\bdead\b|mortality|deceased", re.IGNORECASE)


def printable(text: Any) -> str:
    """`text` with a space for each character that could steer a terminal, or that XML cannot hold."""
    return _UNPRINTABLE.sub(" ", str(text))


def cause_name(cause: Cause, names: Mapping[Any, str] | None = None) -> str:
    """Its name among `names`; otherwise a text label as it is, and a code as "cause 1"."""
    if names and cause in names:
        return names[cause]
    return f"cause {cause}" if str(cause).lstrip("-").isdecimal() else str(cause)


def first_event_name(cause: Cause, causes: Iterable[Cause], names: Mapping[Any, str] | None = None) -> str:
    """Such as "death before recurrence", since "death" alone would be read as all deaths.

    Any event comes before death, so competing causes whose names speak of death go unmentioned. A bare code cannot
    be misread, and stays as it is.
    """
    name = cause_name(cause, names)
    others = [cause_name(other, names) for other in causes if other != cause]
    survivable = [other for other in others if not _DEATH.search(other)]
    if " before " in name or not survivable or (name != str(cause) and not (names and cause in names)):
        return name
    return f"{name} before {' or '.join(survivable)}" if len(survivable) < 3 else f"{name} as the first event"


def time_name(time: float, unit: str | None = None) -> str:
    """Such as "5 years", or "time 5" if the unit is not known."""
    if not unit:
        return f"time {time:.10g}"
    singular = time == 1 and unit in ("hours", "days", "weeks", "months", "years")
    return f"{time:.10g} {unit[:-1] if singular else unit}"


def target_name(cause: Cause, horizon: float, unit: str | None = None) -> str:
    """Such as "relapse by 5 years"."""
    return f"{cause_name(cause)} by {time_name(horizon, unit)}"


def number(value: Any, decimals: int = 2, *, signed: bool = False) -> str:
    """A number with a real minus sign; a dash if it is missing."""
    if value is None or not math.isfinite(value):
        return "–"
    return f"{round(value, decimals) + 0.0:{'+' if signed else ''},.{decimals}f}".replace("-", "−")


def decimals_for(values: Iterable[float], least: int = 0, most: int = 8) -> int:
    """Decimals enough to give the largest of `values` two figures, and to show the sign of each."""
    sizes = [abs(value) for value in values if math.isfinite(value) and abs(value) >= 10.0**-most]
    if not sizes:
        return least
    for_size, for_sign = 1 - math.floor(math.log10(max(sizes))), -math.floor(math.log10(min(sizes)) + math.log10(2))
    return min(max(least, for_size, min(for_sign, for_size + 3)), most)


def sentence(clause: str) -> str:
    """`clause` with a capital letter."""
    return clause[:1].upper() + clause[1:]


def points(share: Any, *, signed: bool = False) -> str:
    """A share in percentage points, with a second decimal where it is small."""
    if share is None or not math.isfinite(share):
        return "–"
    return number(100 * share, 2 if 0.00005 <= abs(share) < 0.00095 else 1, signed=signed)


def percent(share: Any) -> str:
    """A share as a percentage."""
    return "–" if share is None or not math.isfinite(share) else f"{points(share)}%"


def p_value(p: Any) -> str:
    """A p-value to two figures, or "< 0.001" or "> 0.99"."""
    if p is None or not math.isfinite(p):
        return "–"
    return "< 0.001" if p < 0.001 else "> 0.99" if p > 0.99 else f"{p:.2g}"


def p_clause(p: float) -> str:
    """Such as "p = 0.04" or "p < 0.001"."""
    return f"p {'' if p < 0.001 or p > 0.99 else '= '}{p_value(p)}"


def plural(count: int, noun: str, nouns: str | None = None) -> str:
    """Such as "1 case", "1,200 cases"."""
    return f"{count:,} {noun if count == 1 else nouns or noun + 's'}"


def listing(items: Iterable[Any]) -> str:
    """Such as "a, b and c"."""
    *most, last = map(str, items)
    return f"{', '.join(most)} and {last}" if most else last
