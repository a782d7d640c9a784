"""Whether censoring or entry depends on the risks or on covariates, and which weights then allow for it."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from firstevent.core.arguments import argument
from firstevent.core.arrays import sums_by
from firstevent.core.covariates import Covariates
from firstevent.core.errors import InputError, NotEstimableError
from firstevent.core.intervals import degrees_of_freedom
from firstevent.core.outcome import Outcome
from firstevent.core.types import Floats, Ints
from firstevent.estimation.censoring import AutomaticCoxCensoring, CoxCensoring
from firstevent.estimation.censoring_strata import CensoringStrata
from firstevent.estimation.censoring_terms import SAMPLED_ROWS, as_risk, censoring_terms, risk_scales
from firstevent.estimation.censoring_tests import Dependence, Process, entering, leaving
from firstevent.estimation.weighting import CensoringModel

ALPHA, ALPHA_OF_GROUPS = 0.01, 0.05
CENSORINGS_PER_TERM, MOST_TERMS = 10, 40
CENSORINGS_PER_PERIOD_AND_TERM, MOST_PERIODS = 25, 4
SLACK_WITH_COVARIATES, SLACK_WITH_RISKS = 0.02, 0.1
"""How far from 1 the shares of the population may sum. Behind a model of covariates stands that of the risks alone,
but behind that only the marginal weights, so it is given up less readily."""
MOST_STRATA, MOST_LEFT_WITHIN_STRATA = 60, 0.25

_UNREACHED = (
    "Some people have next to no chance of being followed to the horizon, as when a covariate tells the date of "
    "enrolment, so no weights can stand for them."
)
_UNSEEN = (
    "Some kinds of people are not under observation throughout, as when a covariate tells the age at entry, so no "
    "weights can stand for them."
)
_WITHOUT_COVARIATES = "The covariates are left out of the weights."


@dataclass(frozen=True, eq=False)
class CensoringChoice:
    """The censoring weights of a set of statistics, and the test that chose them.

    Attributes
    ----------
    model : the model of the weights; None for the marginal ones
    alternative : the model that the test would have chosen, had the marginal weights not been asked for
    in_groups : whether groups of risk need `model` too, because censoring depends on more than their own risks
    p_value : for no dependence, or None if there is no test; `note` then says why
    driver : what depends on what
    note : what could not be tested, or adjusted for
    left_in : whether a dependence on the risks is left in the overall figures, as no weights could remove it
    uses_covariates : whether the model of the weights holds the covariates, and not just the risks
    score : each row's log hazard ratio of censoring, in row order, if censoring clearly depends on anything
    """

    model: CensoringModel | None = None
    alternative: CensoringModel | None = None
    in_groups: bool = False
    p_value: float | None = None
    driver: str = "censoring depends on the predicted risks"
    note: str = ""
    left_in: bool = False
    score: Floats | None = None
    uses_covariates: bool = False


type Censoring = CoxCensoring | CensoringChoice | Literal["auto", "marginal"] | str | None
"""The values of ``censoring=``. None is "marginal"; a choice that was made earlier is taken as it is."""


def check_censoring(censoring: Any) -> None:
    """Raise unless `censoring` is one of `Censoring`."""
    is_named = censoring is None or (isinstance(censoring, str) and censoring in ("auto", "marginal"))
    if not (is_named or isinstance(censoring, CoxCensoring | CensoringChoice)):
        raise InputError(f"{argument('censoring')} needs 'auto', 'marginal' or a CoxCensoring, got {censoring!r}")


def choose_censoring(
    y: Outcome, censoring: Censoring, *, until: float, risks: Sequence[Floats] = (), X: Any = None
) -> CensoringChoice:
    """Settle ``censoring=`` for horizons up to `until`. Only "auto" runs a test, or reads `risks` and `X`.

    `risks` are columns in row order. `X` is a table or matrix, or its `Covariates` and their codes.
    """
    check_censoring(censoring)
    if isinstance(censoring, CensoringChoice):
        return censoring
    if isinstance(censoring, CoxCensoring):
        return CensoringChoice(censoring, in_groups=True, driver="censoring depends on covariates")
    if censoring != "auto":
        return CensoringChoice()
    if X is not None and not (isinstance(X, tuple) and isinstance(X[0], Covariates)):
        covariates = Covariates.of(X)
        X = covariates, covariates.codes(X, allow_missing=True)
    return _automatic(y, until, [as_risk(risk) for risk in risks], X)


def examine_censoring(
    y: Outcome, censoring: Censoring, *, until: float, risks: Sequence[Floats] = (), X: Any = None
) -> CensoringChoice:
    """As `choose_censoring`, but with a test of dependence whatever was asked for, as a report gives."""
    if isinstance(censoring, CoxCensoring):
        choice = choose_censoring(y, censoring, until=until)
        if np.isnan(p_value := censoring.fit(y).p_value):
            return replace(choice, note="the clusters are too few to test the censoring model")
        return replace(choice, p_value=p_value)
    check_censoring(censoring)
    choice = replace(choose_censoring(y, "auto", until=until, risks=risks, X=X), score=None)
    return choice if censoring == "auto" else replace(choice, model=None, alternative=choice.model, in_groups=False)


def _automatic(y: Outcome, until: float, risks: Sequence[Floats], X: Any) -> CensoringChoice:
    """Test Cox models of censoring and of entry on the risks and on what the covariates add to them."""
    processes = [leaving(y, until)] if y.entry is None else [leaving(y, until), entering(y, until)]
    n_lost = processes[0].n_events
    if not any(process.n_events for process in processes):
        return CensoringChoice(p_value=1.0)
    if not (processes := [process for process in processes if process.n_events >= CENSORINGS_PER_TERM]):
        return CensoringChoice(note=f"only {n_lost} of the people were censored before the horizon")
    units = int(min(degrees_of_freedom(y.timeline), len(y)))
    budget = min(min(each.n_events for each in processes) // CENSORINGS_PER_TERM, MOST_TERMS, max(units // 5, 1))
    rows = y.timeline.order[:: -(-len(y) // SAMPLED_ROWS)]  # evenly in time, so that the rows' order has no part
    residuals = [] if X is None else [process.residuals(len(y))[rows] for process in processes]
    terms, n_of_risks = censoring_terms(risks, X, budget, rows, residuals)
    if not terms.size:
        return CensoringChoice(note="the risks do not differ and no covariates do")
    try:
        return _Chooser(y, until, risks, rows, processes).choose(terms, n_of_risks)
    except NotEstimableError:
        return CensoringChoice(note="no model of censoring could be fitted")


@dataclass(frozen=True, eq=False)
class _Chooser:
    y: Outcome
    until: float
    risks: Sequence[Floats]
    rows: Ints
    processes: list[Process]

    def choose(self, terms: Floats, n_of_risks: int) -> CensoringChoice:
        """Take the fullest model whose weights stand for everyone: that of all the terms, or of the risks alone."""
        p_value, clear, on_covariates = self._test(terms, n_of_risks)
        if not clear:
            return CensoringChoice(p_value=p_value)
        subject = " and ".join(each.process.name for each in clear)
        verb = "depends" if len(clear) == 1 else "depend"
        driver = f"{subject} {verb} on {'covariates' if on_covariates else 'the predicted risks'}"
        score = next((terms @ each.coef for each in clear if each.process.name == "censoring"), None)
        found = CensoringChoice(p_value=p_value, driver=driver, score=score)
        obstacle = _UNREACHED if self.y.entry is None else _UNSEEN
        if terms.shape[1] > n_of_risks:
            if (on_covariates or self.y.entry is None) and (model := self._model(terms, clear, SLACK_WITH_COVARIATES)):
                in_groups = on_covariates or self._beyond_a_risk(terms, clear)
                return replace(found, model=model, in_groups=in_groups, uses_covariates=True)
            found = replace(found, note=f"{obstacle} {_WITHOUT_COVARIATES}" if on_covariates else "")
            terms = terms[:, :n_of_risks]
            if not n_of_risks or not (clear := self._test(terms, n_of_risks)[1]):
                return replace(found, note=found.note or obstacle)
        if len(self.risks) == 1 and self.y.entry is not None:
            model = self._strata(risk_scales(self.risks[0])[:1])
        else:
            model = self._model(terms, clear, SLACK_WITH_RISKS)
        if model:
            return replace(found, model=model, in_groups=self._beyond_a_risk(terms, clear))
        return replace(found, note=obstacle, left_in=True)

    def _test(self, terms: Floats, n_of_risks: int) -> tuple[float, list[Dependence], bool]:
        """Bonferroni's p-value, the fits that show clear dependence, and whether any is on the covariates."""
        fits = [Dependence.of(process, terms) for process in self.processes]
        blocks = np.split(np.eye(terms.shape[1]), [n_of_risks])
        n_tests = len(fits) * sum(len(block) > 0 for block in blocks)
        p = np.array([[min(1.0, n_tests * fit.p_value(block)) for block in blocks] for fit in fits])
        clear = [fit for fit, least in zip(fits, p.min(axis=1), strict=True) if least < ALPHA]
        return float(p.min()), clear, bool(p[:, 1].min() < ALPHA)

    def _beyond_a_risk(self, terms: Floats, clear: list[Dependence]) -> bool:
        """Whether, for any column of risks, the terms say more about censoring than that column does."""
        if len(self.risks) < 2:
            return False
        sample = terms[self.rows]
        for risk in self.risks:
            own = np.array([each - each.mean() for each in risk_scales(risk[self.rows])])
            directions = np.linalg.lstsq(sample - sample.mean(axis=0), own.T)[0]
            basis, lengths, _ = np.linalg.svd(directions / np.maximum(np.linalg.norm(directions, axis=0), 1e-300))
            others = basis[:, np.count_nonzero(lengths > 1e-3) :].T
            if any(fit.p_value(others) < ALPHA_OF_GROUPS for fit in clear):
                return True
        return False

    def _model(self, terms: Floats, clear: list[Dependence], slack: float) -> CensoringModel | None:
        if self.y.entry is None:
            return self._cox(terms, slack, clear[0].coef)
        return self._strata([terms @ fit.coef for fit in reversed(clear)])

    def _cox(self, terms: Floats, slack: float, guess: Floats) -> CensoringModel | None:
        """The model of these terms, if those of known status then stand for everyone, give or take chance."""
        y, n_lost = self.y, self.processes[0].n_events
        periods = min(n_lost // (CENSORINGS_PER_PERIOD_AND_TERM * terms.shape[1]), MOST_PERIODS)
        for count in dict.fromkeys([max(periods, 1), 1]):
            with suppress(NotEstimableError):
                model = AutomaticCoxCensoring(y, terms, self.until, count, guess)
                weighting = model.weighting(y, self.until)
                se = np.linalg.norm(y.timeline.unit_sums(weighting.influence(np.ones(len(y)))))
                if abs(weighting.ipcw.sum() - 1) <= min(slack + 3 * se, 2 * SLACK_WITH_RISKS):
                    return model
        return None

    def _strata(self, scores: list[Floats]) -> CensoringStrata | None:
        """Strata of one or two scores, if those that follow-up supports leave little of any score's variance."""
        if len(scores) > 1 and abs(np.corrcoef(np.array(scores, float))[0, 1]) > 0.9:
            scores = scores[:1]
        timeline = self.y.timeline
        n_events = np.count_nonzero(timeline.code[: timeline.stop(self.until)])
        model = CensoringStrata.of(scores, int(np.clip(2 * np.cbrt(n_events), 4, MOST_STRATA)))
        stratum = model.supported(self.y, self.until)
        return model if all(_left_within(stratum, score) < MOST_LEFT_WITHIN_STRATA for score in scores) else None


def _left_within(stratum: Ints, score: Floats) -> float:
    """The share of the variance of `score` that lies within strata."""
    mean = sums_by(stratum, score) / np.maximum(np.bincount(stratum), 1)
    return float(np.var(score - mean[stratum]) / np.var(score))
