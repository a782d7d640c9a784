"""When a test may be taken as showing an error, and the levels of the tests."""

from typing import NamedTuple

import numpy as np

from firstevent.core.errors import NotEstimableError
from firstevent.findings.evidence import Evidence, Metric

LEVELS = {"difference": 0.02, "gap_trend": 0.015, "gap_bend": 0.005, "uneven": 0.01, "subgroups": 0.01}
"""Subgroups are tested twice, by label and by search. With 0.01 each for the tests over time and between centres the
levels sum to 0.09, so a true model is accused in fewer than one report in ten."""

SUPPORT = 0.1
"""A second estimate supports the first if it has the same sign, and over half the size or a p-value below this."""

_TEST_OF_GROUPS = {"difference": "mean", "gap_trend": "trend", "gap_bend": "bend"}


class Claim(NamedTuple):
    """An estimate of an error, whether it is clearly not 0, and the groups of risk, in words, if it is from them."""

    estimate: Metric
    holds: bool
    from_groups: str = ""


def claim(evidence: Evidence, metric: str) -> Claim:
    """Test "difference", "gap_trend" or "gap_bend"; raise `NotEstimableError` if the answer rests on an assumption.

    The groups of risk need no model of how censoring or entry depends on the risks. So where no weights could allow
    for that, they decide alone, unless they take those weights too. Where the weights come from a model, each estimate
    can raise a finding that the other supports.
    """
    level, dependence = LEVELS[metric], evidence.about["dependence"]
    groups = evidence.group_test(_TEST_OF_GROUPS[metric])
    which = "the groups of risk"
    if evidence.may_be_biased:
        evidence.require_sound_groups()
        which += " that are followed to the horizon" * bool(evidence.lost_groups)
        if groups is None:
            raise NotEstimableError(f"{dependence['driver']}, and too few groups of risk are followed to the horizon")
        return _under_every_reading(evidence, metric, Claim(groups, groups.p_value < level, which))
    overall = evidence.metric(metric)
    result = Claim(overall, overall.p_value < level)
    if evidence.about["censoring"] != "marginal" and groups is not None:
        if result.holds and not _supports(groups, overall):
            raise NotEstimableError(
                f"the overall figures suggest an error that the groups of risk do not, and {dependence['driver']}"
            )
        # Some dependence is left within the outer groups, which a trend or a bend leans on.
        level_of_groups = level if metric == "difference" else level / 5
        # Under late entry a group misses the events before it has members, which can feign any error but this one.
        can_tell = not evidence.about["delayed_entry"] or (metric == "difference" and groups.value > 0)
        if can_tell and not result.holds and groups.p_value < level_of_groups and _supports(overall, groups):
            result = Claim(groups, True, which)
    return _under_every_reading(evidence, metric, result)


def _supports(second: Metric, first: Metric) -> bool:
    return second.value * first.value > 0 and (second.p_value < SUPPORT or abs(second.value) > abs(first.value) / 2)


def _under_every_reading(evidence: Evidence, metric: str, result: Claim) -> Claim:
    """Coarse times may have been rounded up, down or not at all, and an error has to hold whichever it was."""
    if result.holds and "readings" in evidence.tables:
        table = evidence.table("readings")
        rows = table[table["metric"] == metric]
        if not ((np.sign(rows["value"]) == np.sign(result.estimate.value)) & (rows["p_value"] < LEVELS[metric])).all():
            raise NotEstimableError("the answer depends on how the times were rounded")
    return result
