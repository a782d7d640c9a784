"""Short answers to a reader's questions, read off a report's tables."""

from collections.abc import Callable
from itertools import groupby

from firstevent.core.variables import CENTRE
from firstevent.core.words import number, p_clause, plural, sentence
from firstevent.report.contents import Row, Target, distinct, joined, known, quoted, some
from firstevent.report.measures import difference_text, estimate_text, prediction_limits, threshold_text

LEVEL = 0.05
MOST_MODELS_NAMED = 4
SMALLEST_GAIN = 0.002
"""A net benefit within this share of the observed risk of the better default counts as no different."""

_ABOUT_SUBGROUPS = ("subgroup-miscalibration", "centres-differ")
_BIASED = "no weights can allow for how follow-up differs between these people"


def which_leads(target: Target) -> str:
    """Which model leads and how surely: by the Brier score, which rewards both calibration and ranking, and by AUC."""
    if target.n_cases == 0:
        return "With no cases by this horizon the models cannot be compared: the lowest risks would always score best."
    if target.may_be_biased:
        return f"The models cannot be compared fairly: {_BIASED}."
    is_pooled = target.report.is_pooled
    by_brier, by_auc = target.ranked("scaled_brier" if is_pooled else "brier"), target.ranked("auc")
    sentences = []
    if len(by_brier) > 1:
        sentences.append(
            _lead(target, by_brier, f"the {'highest pooled scaled' if is_pooled else 'lowest'} Brier score")
        )
    if len(by_auc) > 1 and sentences:
        sentences.append(_ranking_lead(target, by_auc, by_brier[0]["model"]))
    elif len(by_auc) > 1:
        sentences.append(_lead(target, by_auc, "the highest AUC"))
    if not sentences:
        return "Fewer than two of the models have a Brier score or an AUC, so they cannot be compared."
    flattered = [model for model in target.models if target.raised(model, "in-sample-predictions")]
    if flattered:
        sentences.append(f"The comparison flatters {quoted(*flattered)}, judged on the people used for fitting.")
    return " ".join(sentences)


def _sureness(target: Target, rows: list[Row]) -> tuple[list[str], list[str], list[str]]:
    """The rivals that the first of `rows` clearly beats, those that it does not, and those that were not tested.

    The leader was picked for being best, so each p-value is multiplied by the number of its rivals.
    """
    leader, *rivals = distinct(rows, "model")
    found = {rival: target.contrast(leader, rival, rows[0]["metric"]) for rival in rivals}
    tested = {rival: row["p_value"] * len(rivals) for rival, row in found.items() if row and known(row["p_value"])}
    beaten = [rival for rival, p_value in tested.items() if p_value < LEVEL]
    return beaten, [each for each in tested if each not in beaten], [each for each in rivals if each not in tested]


def _lead(target: Target, rows: list[Row], merit: str) -> str:
    leader, metric = rows[0]["model"], rows[0]["metric"]
    score = f"{merit} ({estimate_text(rows[0]).value})"
    if len(tied := [row["model"] for row in rows if row["value"] == rows[0]["value"]]) > 1:
        return f"No model leads: {quoted(*tied)} share {score}."
    beaten, close, untested = _sureness(target, rows)
    if not beaten and not close:
        return f"{quoted(leader)} has {score}, but this report has no test of its lead."
    nearest = (close or beaten)[0]
    found = target.contrast(leader, nearest, metric)
    assert found
    gap, p_value = difference_text(found), found["p_value"]
    allowance = f", not enough among {len(rows):,} models" if close and p_value < LEVEL else ""
    evidence = f"difference {gap.value}, 95% CI {gap.limits}; {p_clause(p_value)}{allowance}"
    rest = f" Its lead over {quoted(*untested)} could not be tested." if untested else ""
    if len(close or beaten) > 1:
        evidence = f"nearest, {quoted(nearest)}: {evidence}"
    if not close:
        return f"{quoted(leader)} leads clearly: it has {score}, ahead of {quoted(*beaten)} ({evidence}).{rest}"
    rivals = quoted(*close, most=MOST_MODELS_NAMED)
    ahead = f" It is clearly ahead of {quoted(*beaten, most=MOST_MODELS_NAMED)}." if beaten else ""
    return f"{quoted(leader)} leads with {score}, but is not clearly better than {rivals} ({evidence}).{ahead}{rest}"


def _ranking_lead(target: Target, rows: list[Row], best_overall: str) -> str:
    leader, auc = rows[0]["model"], estimate_text(rows[0]).value
    if len(tied := [row["model"] for row in rows if row["value"] == rows[0]["value"]]) > 1:
        return f"The highest AUC ({auc}) is shared by {quoted(*tied, most=MOST_MODELS_NAMED)}."
    beaten, close, untested = _sureness(target, rows)
    if close:
        how = f"though not clearly above that of {quoted(*close, most=MOST_MODELS_NAMED)}"
    elif untested:
        how = f"untested against {quoted(*untested, most=MOST_MODELS_NAMED)}"
    else:
        how = "clearly above every other" if len(beaten) > 1 else f"clearly above that of {quoted(*beaten)}"
    return f"{'It also has' if leader == best_overall else f'{quoted(leader)} has'} the highest AUC ({auc}), {how}."


def verdict(target: Target, model: str) -> str:
    """A model's verdict."""
    row = target.row("verdicts", model=model)
    return row["verdict"] if row else ""


def can_they_be_trusted(target: Target) -> str:
    """The verdict on a lone model; of several, what each was warned of."""
    models = target.models
    if len(models) == 1:
        return verdict(target, models[0])
    by_warning: dict[str, list[str]] = {}
    for model in models:
        grave = [row["code"] for row in target.rows("findings", model=model) if row["severity"] != "info"]
        notes = [row["note"] for code in grave if (row := target.raised(model, code)) and row["note"]]
        by_warning.setdefault("; ".join(notes or grave), []).append(model)
    rankings = [model for model in models if model in target.report.rankings]
    clear = [model for model in by_warning.pop("", []) if model not in rankings]
    sentences = [f"No check raised a warning about {quoted(*clear)}."] if clear else []
    if len(by_warning) > MOST_MODELS_NAMED:
        sentences.append(f"There are warnings about {plural(sum(map(len, by_warning.values())), 'model')}.")
    else:
        sentences += [f"{quoted(*names)}: {warning}." for warning, names in by_warning.items()]
    if rankings:
        sentences.append(f"{quoted(*rankings)}: a ranking gives no risks, so there is no calibration to judge.")
    return "\n".join(sentences)


def for_whom_they_fail(target: Target) -> str:
    """What the checks of subgroups and of centres found."""
    models = target.models
    by_note: dict[str, list[str]] = {}
    tested = False
    for code in _ABOUT_SUBGROUPS:
        for row in target.rows("checks", code=code):
            tested |= row["status"] in ("clear", "raised")
            if row["status"] == "raised":
                by_note.setdefault(row["note"] or code, []).append(row["model"])
    if len(by_note) > MOST_MODELS_NAMED:
        failing = {model for names in by_note.values() for model in names}
        return f"For {plural(len(failing), 'model')} the errors differ between subgroups or centres."
    if by_note:
        named = len(models) > 1
        return " ".join(
            f"{quoted(*each)}: {note}." if named else f"{sentence(note)}." for note, each in by_note.items()
        )
    variables = distinct(target.rows("subgroups"), "by") + distinct(target.report.rows("metrics_by"), "variable")
    if not tested:
        return "The subgroups are described, but could not be tested." if variables else "This was not examined."
    looked = [f"when split by {some(dict.fromkeys(variables))}"] if variables else []
    looked += ["in a search of the covariates"] * bool(target.rows("subgroup_search"))
    what = "centre" if set(variables) == {CENTRE} and len(looked) == 1 else "subgroup"
    return " ".join([f"No {what} stood out clearly", " or ".join(looked)]).strip() + "."


def what_acting_does(target: Target) -> str:
    """At which thresholds the leading model beats treating everyone or no one, and what it does at those asked for."""
    model = next((each for each in target.best_first if target.rows("net_benefit", model=each)), None)
    if model is None:
        return ""
    name = "the risks" if len(target.models) == 1 else f"the risks of {quoted(model)}"
    if target.n_cases == 0:
        return f"With no cases by this horizon, acting on {name} could only have treated people needlessly."
    if target.may_be_biased:
        return f"The net benefit of acting on {name} cannot be judged: {_BIASED}."
    observed = target.estimate(model, "observed")
    margin = SMALLEST_GAIN * observed["value"] if observed else 0
    rows = [row for row in target.rows("net_benefit", model=model) if known(row["threshold"])]
    rows.sort(key=lambda row: row["threshold"])
    better = _longest_span(rows, lambda row: row["net_benefit"] > max(row["treat_all"], 0) + margin)
    worse = _longest_span(rows, lambda row: row["upper"] < max(row["treat_all"], 0) - margin)
    if better:
        text = f"Acting on {name} has an estimated net benefit above that of treating everyone or no one at {better}"
        text += f", but is clearly below it at {worse}." if worse else "."
    else:
        text = f"At no threshold shown does acting on {name} beat both treating everyone and treating no one"
        text += f"; it does clearly worse at {worse}." if worse else "."
    return joined(text, *(per_thousand(target, model, threshold) for threshold in target.report.thresholds[:2]))


def _longest_span(rows: list[Row], holds: Callable[[Row], bool]) -> str:
    """The longest run of thresholds at which something `holds`; empty if there is none."""
    runs = [[row["threshold"] for row in run] for inside, run in groupby(rows, holds) if inside]
    if not runs:
        return ""
    longest = max(runs, key=len)
    first, *rest = map(threshold_text, longest)
    if rest and len(rest) + 1 == len(rows):
        return f"all the thresholds shown ({first} to {rest[-1]})"
    return f"thresholds from {first} to {rest[-1]}" if rest else f"a threshold of {first}"


def per_thousand(target: Target, model: str, threshold: float) -> str:
    """What a threshold means for 1,000 people; empty if the report does not say."""
    rows = target.rows("per_thousand", model=model, threshold=threshold)
    people = {row["metric"]: estimate_text(row).value for row in rows if known(row["value"])}
    if target.may_be_biased or not {"treated", "cases_found", "cases_missed"} <= set(people):
        return ""
    treated, found, missed = people["treated"], people["cases_found"], people["cases_missed"]
    return (
        f"At {threshold_text(threshold)}, of 1,000 people {treated} would be treated, {found} cases found and "
        f"{missed} missed."
    )


def pooled_over_centres(row: Row) -> str:
    """A row of ``heterogeneity`` as a clause."""
    pooled, new = estimate_text(row), prediction_limits(row)
    inside = [f"95% CI {pooled.limits}"] + ([f"prediction interval {new}"] if new else [])
    inside += [f"I² {number(100 * row['i2'], 0)}%"] if known(row["i2"]) else []
    return f"{pooled.value} ({'; '.join(inside)})"
