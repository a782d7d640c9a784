"""The model fitted to everyone, judged on them. No finding reads these tables."""

import pandas as pd

from firstevent.core.predictions import Key
from firstevent.estimation.censoring_choice import CensoringChoice
from firstevent.estimation.status import name_of, status_under
from firstevent.metrics.grouped import grouped_of, reported_groups
from firstevent.metrics.sample import Sample
from firstevent.metrics.scores import figures, score_table, scores_of
from firstevent.resampling.instability import instability_table
from firstevent.resampling.replicates import Replicates
from firstevent.studies.options import Options
from firstevent.studies.results import Scores


def apparent_tables(
    key: Key, corrected_scores: Scores, refits: Replicates, options: Options, choice: CensoringChoice
) -> dict[str, pd.DataFrame]:
    """The apparent figures, their optimism, and how far people's risks move between refits."""
    y = options.y
    status = status_under(choice, y, key.cause, key.horizon)
    sample = Sample(status, y.timeline.sort(refits.apparent))
    scores, curve = scores_of(sample, ())
    in_groups = sample.in_risk_groups
    rows = []
    for name, score in scores.items():
        apparent, corrected = figures(score)["value"], figures(corrected_scores[name])["value"]
        values = {"apparent": apparent, "optimism": apparent - corrected, "corrected": corrected}
        more = {"harrell": apparent - refits.optimism(name), "refit_sd": refits.spread(name)}
        rows.append({"metric": name, **values, **more})
    return {
        "optimism": pd.DataFrame(rows),
        "apparent_metrics": score_table(scores, name_of(choice.model)),
        "apparent_calibration": grouped_of(in_groups, reported_groups(in_groups, options.groups)).table,
        **({"apparent_smooth": curve.result().table} if curve else {}),
        "instability": instability_table(y, refits.apparent, refits.watched),
    }
