"""The road that every study takes: predictions → estimate → pool → check → report."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from firstevent.core.intervals import degrees_of_freedom
from firstevent.core.predictions import Key, Predictions
from firstevent.core.progress import stage
from firstevent.core.threads import sharing_cores
from firstevent.estimation.censoring_choice import CensoringChoice, examine_censoring
from firstevent.findings.checks import check
from firstevent.findings.evidence import Evidence
from firstevent.findings.rankings import RANKING_CHECKS, ranking_verdict
from firstevent.report import provenance
from firstevent.report.report import Report
from firstevent.report.tables import records
from firstevent.resampling.imputed_tables import missingness_tables
from firstevent.resampling.replicates import Replicates
from firstevent.studies.about import cohort_tables, describe
from firstevent.studies.decisions import decision_tables
from firstevent.studies.disclosure import without_handfuls
from firstevent.studies.estimate import estimate
from firstevent.studies.optimism import apparent_tables
from firstevent.studies.options import Options
from firstevent.studies.over_time import tables_over_time
from firstevent.studies.pooling import over_imputations, over_refits, spanning_over_imputations
from firstevent.studies.results import Results, tabulate

LEADING_TABLES = ("metrics", "calibration", "contrasts", "findings", "checks", "verdicts")

type Rows = Mapping[str, list[dict[str, Any]]]
"""Tables by name, as lists of rows. Those that lack the key's columns get them, empty."""


@sharing_cores()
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
    options = options.suited_to(predictions)
    refits, complete_df = refits or {}, degrees_of_freedom(options.y.timeline)
    choice, draws, spanning = _estimate(predictions, options, refits)
    methods = [*methods, *predictions.remarks, *provenance.causes_not_predicted(predictions)]
    about: dict[str, Any] = describe(predictions, options, choice) | {"uncertainty": uncertainty, "methods": methods}
    if any(each[0].groups_joined for each in draws.values()):
        about["notes"].append(provenance.GROUPS_JOINED)
    rows: dict[str, list[dict[str, Any]]] = defaultdict(list, {name: [] for name in LEADING_TABLES})
    for key, each in draws.items():
        results = over_refits(key, each[0], refits) if refits else over_imputations(each, complete_df)
        finished = tabulate(results)
        if refits:
            finished |= apparent_tables(key, results.scores, refits[key], options, choice)
        evidence = Evidence(key, finished, results.omitted, about)
        is_ranking = key.model in predictions.rankings
        finished |= check(evidence, RANKING_CHECKS, ranking_verdict) if is_ranking else check(evidence)
        for name, table in finished.items():
            rows[name] += [key._asdict() | row for row in records(table)]
    for name, versions in spanning.items():
        rows[name] = spanning_over_imputations(name, versions, complete_df)
    shared = without_handfuls(rows, predictions, options, refits)
    everything = {**shared, **cohort_tables(options), **missingness_tables(options.missing), **(tables or {})}
    return Report(everything, about)


def _estimate(
    predictions: Predictions, options: Options, refits: Mapping[Key, Replicates]
) -> tuple[CensoringChoice, dict[Key, list[Results]], dict[str, list[list[dict[str, Any]]]]]:
    """Each imputation's results by key, and its tables that span keys; with the first one's censoring weights.

    The first imputation decides whether censoring is adjusted for, so that one description fits them all.
    """
    draws: dict[Key, list[Results]] = defaultdict(list)
    spanning: dict[str, list[list[dict[str, Any]]]] = defaultdict(list)
    imputations, first = predictions.imputations(), None
    with stage("Statistics", len(imputations) * len(predictions.keys)) as step:
        for number, imputation in enumerate(imputations):
            own = options.of_imputation(number)
            choice = _choose_weights(imputation, own, first)
            first = first or choice
            for done, (key, results) in enumerate(estimate(imputation, own, choice, refits), 1):
                draws[key].append(results)
                step.update(number * len(predictions.keys) + done)
            tables = tables_over_time(imputation, own, choice) | decision_tables(imputation, own, choice)
            for name, table in tables.items():
                spanning[name].append(table)
    assert first is not None
    return first, draws, spanning


def _choose_weights(predictions: Predictions, options: Options, first: CensoringChoice | None) -> CensoringChoice:
    if first is not None and not (first.model or first.alternative):
        return first
    until, risks = predictions.horizons[-1], predictions.mean_risks
    own = examine_censoring(options.y, options.censoring, until=until, risks=risks, X=options.coded())
    return own if first is None or ((own.model or own.alternative) and own.in_groups == first.in_groups) else first
