"""What a check says when it raises something, and how the size of an error decides that."""

from collections.abc import Callable
from typing import NamedTuple

from firstevent.core.words import number, plural, points, sentence
from firstevent.findings.evidence import Evidence, Metric

SEVERITIES = ("info", "warning", "serious")
VERY_FEW_EVENTS = 20
NO_ACTION = "That is negligible, and calls for no action."
CHECK_THE_UNIT = "Nobody has any event by the horizon, so check that it is in the unit of the durations."


class Finding(NamedTuple):
    """`brief` is a clause for the verdict; `evidence` and `next_step` are sentences."""

    severity: str
    brief: str
    evidence: str
    next_step: str
    negligible: bool = False


def severity_of(gap: float, base: float) -> str:
    """Grade an error in a risk by its size, both in percentage points and against the risk `base`."""
    size = abs(gap)
    if size >= 0.05 or (size >= 0.01 and size >= 0.4 * base):
        return "serious"
    return "warning" if size >= 0.02 or size >= 0.15 * base else "info"


def is_negligible(gap: float, base: float) -> bool:
    """Whether an error is below one percentage point, and below a tenth of the risk `base` or of its complement."""
    return abs(gap) < min(0.01, 0.1 * base, 0.1 * (1 - base))


def graded(evidence: Evidence, gap: float, base: float, brief: str, shown: str, correction: str) -> Finding:
    """The finding of an error of size `gap` in risks of about `base`.

    `correction` is the next step, unless the error is too small to need one or the cases too few to learn one from.
    """
    if is_negligible(gap, base):
        return Finding("info", brief, shown, NO_ACTION, negligible=True)
    row, severity = evidence.row("weights"), severity_of(gap, base)
    if row["before_every_event"]:
        correction = CHECK_THE_UNIT
    elif (fewest := min(row["n_cases"], row["n_non_cases"])) < VERY_FEW_EVENTS:
        noun = "case" if fewest == row["n_cases"] else "known non-case"
        who = f"only {plural(fewest, noun)}" if fewest else f"no {noun}s"
        correction = (
            f"Check that the outcome, the horizon and the time origin match the model's. With {who}, no correction "
            "can be learnt from these data."
        )
    elif severity == "info":
        correction = "The error is small; see whether it would change a decision at your thresholds."
    return Finding(severity, brief, shown, correction)


def interval(estimate: Metric, write: Callable[[float], str] = number) -> str:
    """Such as "95% CI 0.84 to 1.60"."""
    return f"95% CI {write(estimate.lower)} to {write(estimate.upper)}"


def signed_points(share: float) -> str:
    """A difference of risks in percentage points, with its sign."""
    return points(share, signed=True)


def people(count: int) -> str:
    """Such as "1,200 people"."""
    return plural(count, "person", "people")


def full_sentence(clause: str) -> str:
    """Start with a capital, leave the other letters as they are, and end with a full stop."""
    return f"{sentence(clause)}."
