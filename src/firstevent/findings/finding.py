"""What a check says when it raises something."""

from collections.abc import Callable
from typing import NamedTuple

from firstevent.core.words import number, points
from firstevent.findings.evidence import Metric

SEVERITIES = ("info", "warning", "serious")


class Finding(NamedTuple):
    """`brief` is a clause for the verdict; `evidence` and `next_step` are sentences."""

    severity: str
    brief: str
    evidence: str
    next_step: str


def severity_of(gap: float, base: float) -> str:
    """Grade an error in a risk by its size, both in percentage points and against the risk `base`."""
    size = abs(gap)
    if size >= 0.05 or (size >= 0.01 and size >= 0.4 * base):
        return "serious"
    return "warning" if size >= 0.02 or size >= 0.15 * base else "info"


def interval(estimate: Metric, write: Callable[[float], str] = number) -> str:
    """Such as "95% CI 0.84 to 1.60"."""
    return f"95% CI {write(estimate.lower)} to {write(estimate.upper)}"


def signed_points(share: float) -> str:
    """A difference of risks in percentage points, with its sign."""
    return points(share, signed=True)
