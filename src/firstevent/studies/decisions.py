"""The tables of what happens at each threshold of risk: for each model, and between models."""

from collections.abc import Iterable, Mapping
from typing import Any

from firstevent.core.predictions import Key, Predictions
from firstevent.core.variables import FEWEST_PEOPLE
from firstevent.estimation.censoring_choice import CensoringChoice
from firstevent.estimation.status import status_under
from firstevent.metrics.classification import contrast_row, difference, move_row, moves_across, scores_at
from firstevent.metrics.sample import Sample, samples_of
from firstevent.metrics.scores import Score, figures
from firstevent.metrics.treatment_rule import COUNTS, METRICS, TreatmentRule, rules_at
from firstevent.studies.options import Options

MOST_MODELS_PAIRED = 6
"""Of more models, each is set against the first alone."""

type Tables = dict[str, list[dict[str, Any]]]


def decision_tables(predictions: Predictions, options: Options, choice: CensoringChoice) -> Tables:
    """All of this module's tables, as lists of rows. Like the decision curve, they show the first of any repeats."""
    tables: Tables = {"classification": [], "per_thousand": [], "classification_contrasts": [], "reclassification": []}
    for keys in predictions.rivals(with_rankings=False):
        status = status_under(choice, options.y, *keys[0][1:])
        samples = {key: samples_of(predictions, key, status)[0] for key in keys}
        thresholds = options.thresholds_at[keys[0][1:]]
        if len(keys) == 1:
            found = [_at_threshold(samples, [rule]) for rule in rules_at(samples[keys[0]], thresholds)]
        else:
            rules = (
                (TreatmentRule.of(each, threshold) for each in samples.values()) for threshold in thresholds.tolist()
            )
            found = [_at_threshold(samples, each) for each in rules]
        for name, rows in tables.items():
            rows += [key._asdict() | row for key in keys for each in found for row in each[key][name]]
    return tables


def _at_threshold(samples: Mapping[Key, Sample], rules: Iterable[TreatmentRule]) -> dict[Key, Tables]:
    n_references = len(samples) - 1 if len(samples) <= MOST_MODELS_PAIRED else 1
    references: dict[Key, dict[str, Score]] = {}  # only these hold influence values
    found: dict[Key, Tables] = {}
    for (key, sample), rule in zip(samples.items(), rules, strict=True):
        threshold, scores = rule.threshold, scores_at(rule, (*METRICS, *COUNTS))
        rows = [{"threshold": threshold, "metric": name, **figures(score)} for name, score in scores.items()]
        found[key] = {
            "classification": rows[: len(METRICS)],
            "per_thousand": rows[len(METRICS) :],
            "classification_contrasts": [
                {"reference": other.model, **contrast_row(threshold, name, difference(scores[name], its[name]))}
                for other, its in references.items()
                for name in METRICS
            ],
            "reclassification": [
                {"reference": other.model, "threshold": threshold, **row}
                for other in references
                for row in _moves(sample, samples[other], threshold)
            ],
        }
        if len(references) < n_references:
            references[key] = {name: scores[name] for name in METRICS}
    return found


def _moves(sample: Sample, reference: Sample, threshold: float) -> list[dict[str, Any]]:
    """If any group is a handful of people, no outcomes are given, since the others' would give theirs away."""
    moves = moves_across(sample, reference, threshold)
    if any(0 < move["n"] < FEWEST_PEOPLE for move in moves):
        moves = [move | {"observed": "withheld"} for move in moves]
    return [move_row(move) for move in moves]
