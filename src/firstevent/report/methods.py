"""The Methods of a paper. Each sentence depends on what the report holds, so only what was done is described."""

from collections.abc import Iterator

from firstevent.core.variables import CENTRE
from firstevent.core.words import listing, plural
from firstevent.report.contents import Contents, distinct, known, quoted, some
from firstevent.report.measures import phrase, threshold_text
from firstevent.report.references import Citations
from firstevent.report.text import DEPENDENCE_LEVEL, has_repeats, people

MOST_NAMED = 40
_WEIGHTED = "the censoring-weighted proportion of cases"
_SOURCES = {
    "external": "The predictions came from a model developed on other data.",
    "held-out": "These people were held out when the predictions were developed.",
    "apparent": "The predictions were developed on these same people, so the performance is apparent.",
}
_POOLED_ON = {"oe_ratio": " (on the log scale)", "auc": " (on the logit scale)"}


def methods(contents: Contents, cite: Citations) -> list[str]:
    """The paragraphs."""
    if contents.is_pooled:
        own = "Each centre estimated performance in its own people, as its own report describes."
        return [" ".join([next(_design(contents, cite)), own, *_levels(contents, cite), _software(contents)])]
    paragraphs = [
        [*_design(contents, cite), *_calibration(contents, cite), *_scores(contents, cite)],
        [*_levels(contents, cite), *_censoring(contents), *_uncertainty(contents, cite)],
    ]
    return [" ".join(sentences) for sentences in paragraphs]


def _design(contents: Contents, cite: Citations) -> Iterator[str]:
    about, models = contents.about, contents.models
    whose = "" if contents.is_unnamed else f", from the model{'s' * (len(models) > 1)} {quoted(*models, most=12)},"
    competing = ""
    if len(contents.causes) > 1:
        competing = f", with all other first events treated as competing events{cite('guide')}"
    what = "Rankings of the risk" if set(models) <= set(contents.rankings) else "Predicted risks"
    yield f"{what} {contents.subject}{whose} were evaluated in {people(about)}{competing}."
    if about["source"] in _SOURCES and not contents.has("optimism"):
        yield _SOURCES[about["source"]]
    yield from about["methods"]
    if contents.has("optimism"):
        yield f"Harrell's bootstrap correction{cite('optimism')} is given for comparison."
    if about["delayed_entry"]:
        yield "People counted as at risk only from their time of entry (left truncation)."
    if about.get("rounded") in ("up", "down"):
        yield (
            f"Times had been rounded {about['rounded']}, so each censored person was counted half at each end of "
            "their interval."
        )
    if about["weighted"]:
        yield "Sampling weights were applied throughout."


def _calibration(contents: Contents, cite: Citations) -> Iterator[str]:
    about = contents.about
    marginal = f"the {contents.estimator} estimate"
    overall = f"{marginal}{cite(contents.estimator)}" if about["censoring"] == "marginal" else _WEIGHTED
    if contents.estimated("oe_ratio"):
        yield (
            f"Calibration-in-the-large was measured by the ratio of the observed risk ({overall}) to the mean "
            "predicted risk."
        )
    elif contents.estimated("observed"):
        yield f"The observed risk was {overall}."
    if contents.has("calibration"):
        counts = [len(target.rows("calibration", model=m)) for target in contents.targets for m in target.models]
        groups = plural(max(counts), "group") if len(set(counts) - {0}) == 1 else f"up to {max(counts)} groups"
        within = marginal + cite(contents.estimator) if about["censoring_in_groups"] == "marginal" else _WEIGHTED
        yield (
            f"In {groups} of predicted risk, the mean prediction was compared with {within}, with Wilson "
            "intervals on the effective sample size."
        )
    if line := [name for name in ("intercept", "slope") if contents.estimated(name)]:
        yield f"The calibration {_were(line)} estimated by {_line(contents, cite)}."
    if contents.estimated("ici"):
        knots = "three knots" if contents.version == 1 else "as many knots as the number of cases allowed"
        yield (
            "A smooth calibration curve was fitted by censoring-weighted logistic regression on a restricted cubic "
            f"spline of the logit of the risk, with {knots}, and summarised by the integrated calibration "
            f"index{cite('ici')}."
        )
    if contents.has("calibration_in_time"):
        yield (
            "The mean predicted and the observed cumulative incidence were also compared over time, up to the "
            "last horizon."
        )


def _were(names: list[str]) -> str:
    return f"{listing(names)} {'were' if len(names) > 1 else 'was'}"


def _line(contents: Contents, cite: Citations) -> str:
    if contents.version > 1:
        return f"censoring-weighted binomial regression on the complementary log–log scale{cite('binomial')}"
    if contents.about["censoring"] == "cox" or contents.about["delayed_entry"]:
        return "least squares on the complementary log–log scale, from weighted case status"
    return f"least squares on the complementary log–log scale, from jackknife pseudo-values{cite('pseudo-values')}"


def _scores(contents: Contents, cite: Citations) -> Iterator[str]:
    competing, ranking = ", with competing events as non-cases" * (len(contents.causes) > 1), []
    if contents.estimated("auc"):
        ranking.append(f"the time-dependent (cumulative/dynamic) AUC{competing}{cite('auc')}")
    if contents.estimated("c_index"):
        ranking.append(f"the concordance index up to the horizon{cite('c_index')}")
    if ranking:
        yield f"Discrimination was measured by {', and by '.join(ranking)}."
    if contents.estimated("brier"):
        brier = f"Overall prediction error was measured by the Brier score{cite('brier')}"
        scaled = contents.estimated("scaled_brier")
        yield brier + (f", also scaled against a model without predictors{cite('scaled_brier')}." if scaled else ".")
    if (rankings := contents.rankings) and contents.has("calibration"):
        yield f"Only discrimination was assessed for {quoted(*rankings)}, which ranked people without giving risks."
    if contents.has("net_benefit"):
        yield f"Clinical utility was assessed by net benefit, in decision curves{cite('net_benefit')}."
    if thresholds := sorted(filter(known, distinct(contents.rows("classification"), "threshold"))):
        at = "risk thresholds" if len(thresholds) > 1 else "a risk threshold"
        chosen = "" if contents.thresholds else ", which were not prespecified but chosen to suit the predicted risks"
        yield f"Classification was described at {at} of {some(map(threshold_text, thresholds), 10)}{chosen}."
    if any(known(row["p_value"]) for row in contents.rows("contrasts")):
        yield "Models were compared by paired differences on the same people, with Wald tests."
        if any(len(target.models) > 2 for target in contents.targets):
            yield (
                "The best model was called clearly better than another only after Bonferroni's correction for "
                "the number of its rivals."
            )


def _levels(contents: Contents, cite: Citations) -> Iterator[str]:
    variables = distinct(contents.rows("metrics_by"), "variable")
    if variables and not contents.is_pooled:
        yield f"Performance was estimated again by {some(variables, 12)}, with censoring estimated within each level."
    if others := [name for name in distinct(contents.rows("subgroups"), "by") if name not in [*variables, CENTRE]]:
        yield f"Observed and predicted risks were compared by {some(others, 12)}."
    if contents.has("subgroup_search"):
        yield "A miscalibrated subgroup of the covariates was sought in one part of the people and tested in the rest."
    pooled = distinct((row for row in contents.rows("heterogeneity") if known(row["value"])), "metric")
    if names := [f"the {phrase(metric)}{_POOLED_ON.get(metric, '')}" for metric in pooled]:
        yield (
            f"Over the centres, {_were(names)} pooled by random-effects meta-analysis, with restricted maximum "
            f"likelihood and Hartung–Knapp intervals{cite('meta-analysis')}."
        )
    if any(known(row["value"]) and row.get("note") for row in contents.rows("heterogeneity")):
        yield "Where centres had few cases, the first-order bias of the pooled log ratio was subtracted."


def _censoring(contents: Contents) -> Iterator[str]:
    about, p_value = contents.about, contents.about["censoring_p_value"]
    weights, level = "Inverse probability of censoring weights came from", DEPENDENCE_LEVEL
    process = "censoring or entry" if about["delayed_entry"] else "censoring"
    terms = _terms(contents, "censoring_covariates" if contents.is_adjusted else "censoring_tested_against")
    if about["censoring_choice"] == "given":
        covariates = some(about["censoring_covariates"], MOST_NAMED) if about.get("censoring_covariates") else ""
        yield f"{weights} a prespecified Cox model of censoring{covariates and f' on {covariates}'}."
    elif about["censoring"] == "cox":
        yield (
            f"{weights} a Cox model of censoring on principal components of {terms}, chosen because its test gave "
            f"p < {level}."
        )
    elif about["censoring"] == "strata":
        yield (
            f"Because {process} depended on {terms} (p < {level}), the weights came from life tables "
            "within strata of these, each stratum scaled for its chance of entering. Where a stratum had few people "
            "at risk, its hazards drew on a Poisson regression across strata."
        )
    else:
        yield f"{weights} the product-limit estimate{', allowing for delayed entry' * about['delayed_entry']}."
        if p_value is not None and p_value < level:
            yield (
                f"A test against {terms} showed dependent {process} (p < {level}), which these weights do "
                "not allow for."
            )
        elif p_value not in (None, 1):
            yield f"A test against {terms} showed no clear dependence of {process} (at level {level})."


def _terms(contents: Contents, covariates: str) -> str:
    """What an automatic model of censoring had in it. Format 1 does not record that."""
    if contents.version == 1:
        return "the predicted risks and any covariates"
    names = contents.about.get(covariates)
    own = "the predicted risks" if contents.has("calibration") else "the rankings"
    return f"{own} and the covariates ({some(names, MOST_NAMED)})" if names else own


def _uncertainty(contents: Contents, cite: Citations) -> Iterator[str]:
    about = contents.about
    within = f", summed within {about['n_clusters']:,} clusters" if about["n_clusters"] else ""
    within = within or ", summed over each person's rows" * has_repeats(about)
    yield (
        "Standard errors are from influence functions that include the estimation of the censoring "
        f"weights{within}; intervals are at the 95% level."
    )
    if about["n_clusters"] and contents.version > 1:
        yield "Intervals used Student's t distribution, with a small-sample correction for the clusters."
    if count := about.get("n_imputations"):
        yield (
            f"Estimates from {plural(count, 'imputed data set')} were pooled by Rubin's rules{cite('rubin')}, with "
            f"Barnard–Rubin degrees of freedom{cite('barnard-rubin')}."
        )
    if about["n_resamples"] and any(known(row.get("band_lower")) for row in contents.rows("calibration")):
        kind = "bootstrap resamples" if contents.version == 1 else "draws from the estimates' joint normal distribution"
        least = "at least " * contents.has("calibration_in_time")
        yield f"Simultaneous bands are from {least}{about['n_resamples']:,} {kind}."
    yield _software(contents)


def _software(contents: Contents) -> str:
    about = contents.about
    seed = "" if contents.is_pooled else f"; random seed {about['random_state']}"
    return f"Software: {', '.join(f'{name} {number}' for name, number in about['versions'].items())}{seed}."
