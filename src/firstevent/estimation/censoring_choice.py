"""Whether censoring or entry depends on the risks or on covariates, and which weights the report then uses."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from firstevent.core.covariates import Covariates
from firstevent.core.errors import NotEstimableError
from firstevent.core.intervals import degrees_of_freedom, wald_p_value
from firstevent.core.outcome import Outcome
from firstevent.core.ties import latest_tied
from firstevent.core.types import Bools, Floats
from firstevent.estimation.censoring import CoxCensoring
from firstevent.estimation.censoring_terms import censoring_terms
from firstevent.estimation.partial_likelihood import Design, maximise
from firstevent.estimation.risk_sets import RiskSets

ALPHA = 0.01
CENSORINGS_PER_TERM, MOST_TERMS = 10, 40
CENSORINGS_PER_PERIOD_AND_TERM, MOST_PERIODS = 25, 4
SLACK_WITH_COVARIATES, SLACK_WITH_RISKS = 0.02, 0.1
"""How far from 1 the shares of the population may sum. Behind a model of covariates stands that of the risks alone,
but behind that only the marginal weights, so it is given up less readily."""


@dataclass(frozen=True)
class Dependence:
    """The report's one censoring model and its test.

    Attributes
    ----------
    model : the fitted model if the report shows figures from it, as the headline or beside it
    adjusted : whether those figures are the headline
    in_groups : whether the groups of risk need the model too, because censoring depends on more than the risks
    p_value : for no dependence, or None if there is no test; `note` then says why
    driver : what censoring, or entry, depends on
    note : what could not be tested, or adjusted for
    unmended : whether a dependence on the risks is left in the overall figures, as no weights could remove it
    """

    model: CoxCensoring | None = None
    adjusted: bool = False
    in_groups: bool = False
    p_value: float | None = None
    driver: str = "censoring depends on the predicted risks"
    note: str = ""
    unmended: bool = False

    @property
    def clear(self) -> bool:
        """Whether the dependence is more than chance."""
        return self.p_value is not None and self.p_value < ALPHA


ON_COVARIATES = "censoring depends on covariates"
_UNREACHED = (
    "Some people have next to no chance of being followed to the horizon, as when a covariate tells the date of "
    "enrolment, so no weights can stand for them."
)


def find_dependence(
    y: Outcome,
    risks: Sequence[Floats],
    X: tuple[Covariates, Floats] | None,
    until: float,
    censoring: str | CoxCensoring,
) -> Dependence:
    """Test Cox models of censoring, up to `until`, on all the `risks` and on what `X` adds, both in row order."""
    if isinstance(censoring, CoxCensoring):
        p_value = censoring.fit(y).p_value
        if np.isnan(p_value):
            return Dependence(censoring, True, True, note="the clusters are too few to test the censoring model")
        return Dependence(censoring, True, True, p_value, ON_COVARIATES)
    timeline = y.timeline
    if y.entry is not None and (p_value := _entry_p_value(y, risks, until)) < ALPHA:
        note = "No weights here allow for that."
        return Dependence(
            p_value=p_value, driver="the time of entry depends on the predicted risks", note=note, unmended=True
        )
    lost = (timeline.code == 0) & (timeline.weight > 0) & (np.arange(len(y)) < timeline.stop(until))
    if (n_lost := int(lost.sum())) == 0:
        return Dependence(p_value=1.0)
    if n_lost < CENSORINGS_PER_TERM:
        return Dependence(note=f"only {n_lost} of the people were censored before the horizon")
    budget = min(n_lost // CENSORINGS_PER_TERM, MOST_TERMS, max(int(min(degrees_of_freedom(timeline), len(y))) // 5, 1))
    terms, n_of_risks = censoring_terms(y, risks, X, budget)
    if not terms.shape[1]:
        return Dependence(note="the risks do not differ and no covariates do")
    try:
        return _choose(y, terms, n_of_risks, lost, until, adjust=censoring == "auto")
    except NotEstimableError:
        return Dependence(note="no model of censoring could be fitted")


def _choose(y: Outcome, terms: Floats, n_of_risks: int, lost: Bools, until: float, adjust: bool) -> Dependence:
    """Take the fullest model whose weights stand for everyone: that of all the terms, or of the risks alone."""
    p_risks, p_covariates = _p_values(y, terms, n_of_risks, lost)
    p_value, on_covariates = min(p_risks, p_covariates), p_covariates < ALPHA
    driver = ON_COVARIATES if on_covariates else Dependence.driver
    if p_value >= ALPHA:
        return Dependence(p_value=p_value)
    if y.entry is not None:
        note = "With delayed entry there are no adjusted weights."
        return Dependence(p_value=p_value, driver=driver, note=note, unmended=True)
    note = ""
    if terms.shape[1] > n_of_risks:
        if model := _balanced(y, terms, int(lost.sum()), until, SLACK_WITH_COVARIATES):
            return Dependence(model, adjust, adjust and on_covariates, p_value, driver)
        terms = terms[:, :n_of_risks]
        note = f"{_UNREACHED} The covariates are left out of the weights." if on_covariates else ""
        if not n_of_risks or _p_values(y, terms, n_of_risks, lost)[0] >= ALPHA:
            return Dependence(p_value=p_value, driver=driver, note=note or _UNREACHED)
    if model := _balanced(y, terms, int(lost.sum()), until, SLACK_WITH_RISKS):
        return Dependence(model, adjust, False, p_value, driver, note)
    return Dependence(p_value=p_value, driver=driver, note=_UNREACHED, unmended=True)


def _p_values(y: Outcome, terms: Floats, n_of_risks: int, lost: Bools) -> tuple[float, float]:
    """For the risks and for the covariates, allowing for two tests."""
    timeline = y.timeline
    design = Design.of(timeline, terms, [f"term {j}" for j in range(terms.shape[1])], timeline.order)
    blocks = np.split(np.arange(terms.shape[1]), [n_of_risks])
    n_tests = sum(len(block) > 0 for block in blocks)
    try:
        fit = maximise(RiskSets(timeline, lost, censorings=True), design, 0.0, "the model of censoring")
    except NotEstimableError:  # some terms fix who is censored, or are constant among those at risk
        fit = maximise(RiskSets(timeline, lost, censorings=True), design, 1.0, "the model of censoring")
    covariance = fit.covariance(sandwich=y.weight is not None or y.cluster is not None)

    def test(block: np.ndarray) -> float:
        statistic = fit.coef[block] @ np.linalg.lstsq(covariance[np.ix_(block, block)], fit.coef[block])[0]
        return min(1.0, n_tests * wald_p_value(timeline, float(statistic), len(block)))

    return test(blocks[0]) if len(blocks[0]) else 1.0, test(blocks[1]) if len(blocks[1]) else 1.0


def _balanced(y: Outcome, terms: Floats, n_lost: int, until: float, slack: float) -> CoxCensoring | None:
    """The model of these terms, if those of known status then stand for the whole population, give or take chance."""
    periods = min(n_lost // (CENSORINGS_PER_PERIOD_AND_TERM * terms.shape[1]), MOST_PERIODS)
    for count in dict.fromkeys([max(periods, 1), 1]):
        with suppress(NotEstimableError):
            model = CoxCensoring(terms, until=until, periods=count)
            weighting = model.fit(y).weighting(until)
            se = np.linalg.norm(y.timeline.unit_sums(weighting.influence(np.ones(len(y)))))
            if abs(weighting.mass.sum() - 1) <= min(slack + 3 * se, 2 * SLACK_WITH_RISKS):
                return model
    return None


def _entry_p_value(y: Outcome, risks: Sequence[Floats], until: float) -> float:
    """A score test: do late entrants have other risks than everyone who is under observation as they enter?"""
    timeline = y.timeline
    assert timeline.entry is not None
    late = timeline.entries[0][timeline.entered(until)[timeline.entries[0]]]
    weight, just_after = (
        timeline.weight,
        (latest_tied(timeline.entry[late]) + latest_tied(latest_tied(timeline.entry[late]))) / 2,
    )
    size = np.maximum(timeline.event_free(weight, just_after), 1e-300)
    p_values = [1.0]
    for risk in map(timeline.sort, risks):
        scores = np.zeros(len(y))
        scores[late] = weight[late] * (risk[late] - timeline.event_free(weight * risk, just_after) / size)
        if (variance := float(np.sum(timeline.unit_sums(scores) ** 2))) > 1e-18:
            p_values.append(wald_p_value(timeline, float(scores.sum() ** 2 / variance)))
    return min(1.0, min(p_values) * 2 * len(risks))
