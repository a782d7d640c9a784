"""Tables that show whether risks can be cumulative incidences at all."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy.special import logit

from firstevent.core.errors import NotEstimableError
from firstevent.core.precision import PROBABILITY_SLACK
from firstevent.core.predictions import Key
from firstevent.core.types import Floats
from firstevent.estimation.groups import Groups
from firstevent.estimation.status import Status
from firstevent.metrics.grouped import calibration_table, reported_groups
from firstevent.metrics.sample import Sample


def risk_range(sample: Sample) -> pd.DataFrame:
    """The 5th and 95th percentiles of the risks, their odds ratio, and the risks of exactly 0 or 1."""
    ends = sample.quantiles([0.05, 0.95])
    low, high = (float(f"{end:.5g}") for end in ends)
    log_odds_ratio = np.diff(logit(sample.inside(ends))).item()
    refuted = np.count_nonzero((np.abs(sample.status.case - sample.risk) == 1) & (sample.status.ipcw > 0))
    row = {"low": low, "high": high, "log_odds_ratio": log_odds_ratio}
    return pd.DataFrame([row | {"n_boundary": sample.n_boundary, "n_refuted": refuted}])


def coherence(key: Key, risks: Mapping[Key, Floats]) -> pd.DataFrame:
    """For how many people a model's `risks` sum above 1 over the causes or fall with time, and by how much at most."""
    across_causes = [risk for other, risk in risks.items() if other.horizon == key.horizon]
    falls = [
        (risk - risks[key]) * np.sign(key.horizon - other.horizon)
        for other, risk in risks.items()
        if other.cause == key.cause and other != key
    ]
    excesses = {"sum above 1 over the causes": sum(across_causes) - 1} if len(across_causes) > 1 else {}
    if falls:
        excesses["fall as the horizon grows"] = np.max(falls, axis=0)
    if not excesses:
        raise NotEstimableError("it needs this model's risks for a second cause or horizon")
    rows = [(fault, np.count_nonzero(excess > PROBABILITY_SLACK), np.max(excess)) for fault, excess in excesses.items()]
    return pd.DataFrame(rows, columns=["fault", "n", "largest"])


def net_risks(sample: Sample) -> pd.DataFrame:
    """In five groups of risk, the cumulative incidence beside the net risk: one minus Kaplan–Meier."""
    status, y = sample.status.marginal, sample.status.y
    groups = reported_groups(sample.under(status), 5)
    crude, group = calibration_table(groups, sample.risk), groups.group
    del groups
    alone = y.replace(event=y.code == y.cause_code(status.cause), censored=0, causes=[1])
    group, risk = (alone.timeline.sort(y.timeline.unsort(each)) for each in (group, sample.risk))
    net = calibration_table(Groups(Status(alone, 1, status.horizon), group, len(crude)), risk)
    columns = crude[["group", "n", "mean_predicted", "observed", "difference", "se"]]
    return columns.assign(net=net["observed"], net_difference=net["difference"], net_se=net["se"]).dropna()
