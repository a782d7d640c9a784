"""The finding that times are so coarse that it matters how they were rounded."""

from firstevent.core.arguments import argument
from firstevent.core.words import listing, percent, points
from firstevent.findings.evidence import Evidence
from firstevent.findings.finding import Finding, is_negligible

NOTICED, NOTICED_IF_PRECISE = 0.02, 0.005
"""Ranges, as shares of the risk or of its complement. The second counts only if it is half a standard error too."""

_READINGS = {"no": "as they are", "up": "if they were rounded up", "down": "if they were rounded down"}


def coarse_times(evidence: Evidence) -> Finding | str:
    """The times come in steps, nobody has said how they were rounded, and the observed risk depends on it."""
    if "readings" in evidence.omitted:
        return evidence.omitted["readings"]
    table, observed = evidence.table("readings"), evidence.metric("observed")
    rows = table[table["metric"] == "observed"]
    step, low, high = rows["step"].iloc[0], rows["value"].min(), rows["value"].max()
    size, base = high - low, min(observed.value, 1 - observed.value)
    if size <= (NOTICED_IF_PRECISE if size > observed.se / 2 else NOTICED) * base + 1e-12:
        return f"the times come in steps of {step:.3g}, but how they were rounded hardly moves the observed risk"
    each = [
        f"{percent(value)} {_READINGS[reading]}" for reading, value in zip(rows["reading"], rows["value"], strict=True)
    ]
    shown = (
        f"The times come in steps of {step:.3g}, so the observed risk lies between {percent(low)} and {percent(high)}: "
        f"it is {listing(each)}. The figures take them as they are, and an error on average or along the range of risk "
        "is claimed only if it holds under every reading."
    )
    with_step = "" if step == 1 else f", with {argument('step', float(f'{step:.6g}'))}"
    advice = (
        f"Give {argument('rounded', 'up')} or {argument('rounded', 'down')}{with_step}; or "
        f"{argument('rounded', 'no')} if people really are seen only at these times."
    )
    brief = f"how the times were rounded may move the observed risk by {points(size)} percentage points"
    return Finding(
        "info" if size < observed.se or is_negligible(size, observed.value) else "warning", brief, shown, advice
    )
