"""What a design is, how it is measured, and the cohort that most designs start from."""

import zlib
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from types import SimpleNamespace

import numpy as np

import firstevent as fe

KINDS = ("bias", "coverage", "false_alarms", "power")
ACCUSING = {
    "underprediction",
    "overprediction",
    "error-changes-with-risk",
    "uneven-errors",
    "error-changes-with-time",
    "subgroup-miscalibration",
    "centres-differ",
    "ignores-competing-events",
    "reversed-predictions",
    "unstable-grouping",
}


@dataclass(frozen=True)
class Design:
    """A simulated study.

    ``study(rng, **parameters)`` draws one sample, analyses it, and returns ``{kind: {label: number}}`` for any of
    `KINDS`: an estimate less its truth under "bias", and True or False under the others. The table shows their means.
    """

    name: str
    study: Callable[..., Mapping[str, Mapping[str, float]]]
    runs: int = 200
    parameters: Mapping[str, object] = field(default_factory=dict)


def measure(design, runs=None, seed=0):
    """The mean of each result over the runs, as ``{kind: {label: mean}}``."""
    results = defaultdict(lambda: defaultdict(list))
    for run in range(runs or design.runs):
        rng = np.random.default_rng([seed, zlib.crc32(design.name.encode()), run])
        for kind, numbers in design.study(rng, **design.parameters).items():
            for label, number in numbers.items():
                results[kind][label].append(number)
    return {kind: {label: float(np.mean(each)) for label, each in by.items()} for kind, by in results.items()}


def people(x, rng, *, rates=(0.06, 0.05), effects=(0.7, 0.3), horizon=5.0, frailty=1.0):
    """Uncensored ``time`` and ``cause`` under constant hazards, and the ``risk`` of cause 1 at a frailty of 1."""
    first, second = (rate * np.exp(effect * x) for rate, effect in zip(rates, effects, strict=True))
    risk = first / (first + second) * -np.expm1(-(first + second) * horizon)
    total = first * frailty + second
    return SimpleNamespace(
        x=x, time=rng.exponential(1 / total), cause=1 + (rng.random(len(x)) < second / total), risk=risk
    )


def follow(cohort, lost, **design):
    """The `Outcome` of `people` who are censored at the times `lost`."""
    event = cohort.cause * (cohort.time <= lost)
    return fe.Outcome(np.minimum(cohort.time, lost), event, censored=0, causes=[1, 2], **design)


def accused(report):
    """Whether the report makes any claim of miscalibration."""
    return bool(ACCUSING & set(report.findings["code"]))


def raised(report, code):
    """Whether the report has this finding."""
    return code in set(report.findings["code"])


def metric(report, name):
    """The row of one metric, with ``value``, ``lower`` and ``upper``, in a report of one model."""
    return report.metrics.set_index("metric").loc[name]


def covers(estimate, truth):
    """Whether the interval of an `Estimate`, or of a row from `metric`, holds the truth."""
    return bool(estimate.lower <= truth <= estimate.upper)
