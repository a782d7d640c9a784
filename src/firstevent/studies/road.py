"""The road that every study takes: predictions → estimate → pool → check → report."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from firstevent.core.estimate import Contrast
from firstevent.core.predictions import Key, Predictions
from firstevent.estimation.censoring_choice import CensoringChoice, examine_censoring
from firstevent.estimation.status import name_of
from firstevent.findings.checks import check
from firstevent.findings.evidence import Evidence
from firstevent.metrics.scores import figures, p_value_table, score_table
from firstevent.report import provenance
from firstevent.report.report import Report, as_table, records
from firstevent.resampling.replicates import Replicates
from firstevent.studies.about import describe
from firstevent.studies.estimate import Results, estimate_rivals
from firstevent.studies.optimism import apparent_tables
from firstevent.studies.options import Options
from firstevent.studies.over_time import tables_over_time
from firstevent.studies.pooling import over_refits

LEADING_TABLES = ("metrics", "calibration", "contrasts", "findings", "checks", "verdicts")

Rows = Mapping[str, list[dict[str, Any]]]
"""Tables by name, as lists of rows. Those that lack the key's columns get them, empty."""


@threadpool_limits.wrap(1, "blas")  # threads only slow these thin products down, and would change their rounding
def report_on(
    predictions: Predictions,
    options: Options,
    *,
    refits: Mapping[Key, Replicates] | None = None,
    tables: Rows | None = None,
    uncertainty: str = provenance.FIXED_MODEL,
    methods: Sequence[str] = (),
) -> Report:
    """Make the report of checked predictions.

    Parameters
    ----------
    refits : the bootstrap refits behind each key, if the intervals are to include the development of the models
    tables : further tables
    uncertainty : a sentence on what the intervals include
    methods : sentences on how the predictions were made
    """
    refits, X = refits or {}, None if isinstance(options.covariates, str) else options.covariates
    choice = examine_censoring(
        options.y, options.censoring, until=predictions.horizons[-1], risks=predictions.mean_risks, X=X
    )
    methods = [*methods, *provenance.causes_not_predicted(predictions)]
    about = describe(predictions, options, choice) | {"uncertainty": uncertainty, "methods": methods}
    rows: dict[str, list[dict[str, Any]]] = defaultdict(list, {name: [] for name in LEADING_TABLES})
    for rivals in predictions.rivals():
        for key, results in estimate_rivals(rivals, predictions, options, choice, refits).items():
            results = over_refits(key, results, refits) if refits else results
            finished = _tabulate(results, choice)
            if refits:
                finished |= apparent_tables(key, results.scores, refits[key], options, choice)
            finished |= check(Evidence(key, finished, results.omitted, about))
            for name, table in finished.items():
                rows[name] += [key._asdict() | row for row in records(table)]
    everything = {**rows, **tables_over_time(predictions, options, choice), **(tables or {})}
    return Report({name: as_table(name, table) for name, table in everything.items()}, about)


def _tabulate(results: Results, choice: CensoringChoice) -> dict[str, pd.DataFrame]:
    contrasts = [
        {"reference": model, "metric": name, **figures(score)}
        | {"p_value": score.p_value if isinstance(score, Contrast) else np.nan}
        for model, scores in results.contrasts.items()
        for name, score in scores.items()
    ]
    tables = {"metrics": score_table(results.scores, name_of(choice.model)), "contrasts": pd.DataFrame(contrasts)}
    if results.other_scores:
        tables["other_censoring"] = score_table(results.other_scores, name_of(choice.alternative))
    return {**tables, **results.tables, "tests": p_value_table(results.scores)}
