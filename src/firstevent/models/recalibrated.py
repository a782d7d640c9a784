"""A fitted model, corrected on new data."""

import copy
from dataclasses import KW_ONLY, asdict, dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from firstevent.core.arguments import argument
from firstevent.core.checks import non_negative
from firstevent.core.errors import InputError, NotEstimableError
from firstevent.core.limits import MAX_GROUPS
from firstevent.core.outcome import Outcome, OutcomeLike, as_outcome, cause_code
from firstevent.core.tables import as_table, take_rows
from firstevent.core.ties import count_before, earliest_tied, is_after
from firstevent.core.types import Bools, Cause, Floats
from firstevent.estimation.censoring_choice import Censoring, check_censoring, choose_censoring
from firstevent.estimation.status import Status
from firstevent.metrics.recalibration import Recalibration, check_method, recalibration_of, warn_if_flat
from firstevent.metrics.sample import Sample
from firstevent.models.aalen_johansen import AalenJohansen
from firstevent.models.any_model import gives_curves, model_causes, own_model, training_digest
from firstevent.models.base import IncidenceModel, RiskModel, check_follow_up
from firstevent.models.cox import CauseSpecificCox
from firstevent.models.equation.model import Equation
from firstevent.models.new_data import censoring_covariates
from firstevent.models.predict import predict_curves
from firstevent.models.recalibrated_equation import corrected_equation
from firstevent.models.stored import require, require_ascending
from firstevent.models.valid_curves import valid_levels

MAX_ANCHORS, EVENTS_PER_ANCHOR = 10, 100
PACE_ROWS, KOLMOGOROV = 5000, 1.22  # the critical value is that of level 0.1

HIGHEST_RISK = 1 - 1e-9
"""A Cox model's risks are not worked out closer to 1 than this."""


@dataclass(eq=False, repr=False)
class Recalibrated(IncidenceModel):
    """Correct a fitted model's risks by `recalibrate` at several times, and join the results into valid curves.

    `fit` learns the corrections from new data and leaves `model` as it is. Between those times a person's risk
    rises in step with the model's own curve. Where the events come clearly earlier or later than that, and for
    another package's model or a function, it rises with the observed curve.

    Parameters
    ----------
    model : fitted model, Equation or function
        Anything that `predict_risk` takes.
    horizon : float or list of float, optional
        Times at which to learn corrections. By default they are up to ten quantiles of the event times, or the
        horizons of an `Equation`. For a model of whole curves, those quantiles go on after the last time named. A
        function is asked about the named times alone, so the corrected model ends with the last of them.
    method : {"auto", "intercept", "line", "spline"}
        As in `recalibrate`.
    censoring : "auto", "marginal" or CoxCensoring
        "auto" adjusts the weights if censoring or entry clearly depends on the model's risks or on X.
    cause : int or str, optional
        The one cause to correct; by default, every cause that `model` predicts.

    Attributes
    ----------
    anchors_ : array
        The times of the corrections. If the model reaches further, the last is its end and repeats the one before.
    corrections_ : list of lists of Recalibration
        For each of `predicted_causes_`, the correction at each anchor.

    References
    ----------
    Scheike TH, Zhang MJ, Gerds TA. Biometrika 2008;95:205.

    Examples
    --------
    >>> X, y = fe.datasets.load_mgus2(return_X_y=True)
    >>> def too_low(X, cause, horizon):
    ...     return X["age"] / 400
    >>> model = fe.Recalibrated(too_low, cause=2, horizon=60, method="line").fit(X, y)
    >>> risk = model.predict_risk(X, horizon=60)
    >>> round(fe.calibration_line(y, risk, cause=2, horizon=60).slope.value, 2)
    1.0
    """

    _encoding = "none"
    _saved = ("anchors_", "corrections_", "modelled_", "pace_", "keeps_pace_", "model_digest_")

    model: Any
    _: KW_ONLY
    horizon: ArrayLike | None = None
    method: str = "auto"
    censoring: Censoring = "auto"
    cause: Cause | None = None

    def __sklearn_clone__(self) -> Self:
        return type(self)(**copy.deepcopy(self.get_params(deep=False)))

    @property
    def predicted_causes_(self) -> tuple[Cause, ...]:
        """The causes whose risk the inner model predicts."""
        return self.modelled_

    def fit(self, X: Any, y: OutcomeLike) -> Self:
        """Learn the corrections.

        Parameters
        ----------
        X : table or array
            The new people, as `model` takes them.
        y : Outcome or table with columns ``duration`` and ``event``
            Their follow-up.

        Returns
        -------
        self
        """
        check_method(self.method)
        check_censoring(self.censoring)
        y = as_outcome(y)
        if y.pieces is not None and not isinstance(self.censoring, str | None):
            raise InputError("censoring needs 'auto' or 'marginal' when the times are rounded, got a model")
        return super().fit(self._encode(X), y)

    def _fit(self, X: Any, y: Outcome) -> None:
        causes = model_causes(self.model) or y.causes
        causes = causes if self.cause is None else (causes[cause_code(causes, self.cause) - 1],)
        codes = sorted(cause_code(y.causes, cause) for cause in causes)
        self.modelled_ = tuple(y.causes[code - 1] for code in codes)
        self.model_digest_ = training_digest(self.model)
        if inner := own_model(self.model):
            self._end_with(inner)
        times = self._learning_times(y)
        if self._ends_at_last_horizon:
            self.last_time_, self.exhausted_ = float(times[-1]), False
            self.time_grid_ = np.unique(np.append(np.minimum(self.time_grid_, self.last_time_), times))
        self.anchors_ = np.unique(np.append(times, self.last_time_))
        risks = predict_curves(self.model, X, self.modelled_, times)
        weights = self._weights(X, y, times, risks)
        self.corrections_ = [
            self._learn(y, cause, times, risks[:, k], weights) for k, cause in enumerate(self.modelled_)
        ]
        grid = self._pace_grid()
        observed = AalenJohansen().fit(X, y).predict_cumulative_incidence([0], grid)[0, codes]
        self.pace_ = observed + 1e-6 * grid / (grid[-1] or 1.0)  # so that it rises in every interval
        self.keeps_pace_ = np.zeros((len(codes), len(self.anchors_)), bool)
        if self._follows_inner:
            self.keeps_pace_ = self._agrees_in_pace(X, y, codes)

    @property
    def _follows_inner(self) -> bool:
        return own_model(self.model) is not None and gives_curves(self.model)

    @property
    def _ends_at_last_horizon(self) -> bool:
        has_horizons = self.horizon is not None or hasattr(own_model(self.model), "horizons_")
        return has_horizons and not gives_curves(self.model)

    def _within_follow_up(self, times: Floats, name: str, extrapolate: bool, X: Any = None) -> Floats:
        if self._ends_at_last_horizon and is_after(times.max(initial=0), self.last_time_) and not extrapolate:
            raise InputError(
                f"{argument(name)} {times.max():.12g} is past the last time at which a correction was learnt, "
                f"{self.last_time_:.12g}. Recalibrate at that horizon too"
            )
        return super()._within_follow_up(times, name, extrapolate, X)

    def _encode(self, X: Any) -> Any:
        return super()._encode(as_table(X) if isinstance(X, dict) else X)

    def _agrees_in_pace(self, X: Any, y: Outcome, codes: list[int]) -> Bools:
        """For each cause and interval, whether events fall within it as the model says, by Kolmogorov's test."""
        grid, timeline = self._pace_grid(), y.timeline
        rows = timeline.order[:: -(-len(y) // PACE_ROWS)]
        self.keeps_pace_[:] = True
        curves = self._predict(take_rows(X, rows), grid)
        mean = np.average(curves, axis=0, weights=timeline.unsort(timeline.weight)[rows] + 1e-12)
        ends = np.searchsorted(grid, self.anchors_)
        interval, both = count_before(self.anchors_, grid), np.append(ends, np.arange(len(grid)))
        observed = _share_of_rise(self.pace_[None, :, both], interval, 1.0)
        gap = np.abs(_share_of_rise(mean[None, :, both], interval, observed) - observed)[0]
        agrees = np.ones_like(self.keeps_pace_)
        for k, code in enumerate(codes):
            events = np.diff(np.searchsorted(timeline.time[timeline.code == code], self.anchors_, "right"), prepend=0)
            agrees[k, interval[gap[k] * np.sqrt(events[interval]) > KOLMOGOROV]] = False
        return agrees

    def _end_with(self, inner: RiskModel) -> None:
        """Follow-up reaches as far as both the inner model's and the new data's do."""
        ends = (self.last_time_, self.exhausted_), (inner.last_time_, inner.exhausted_)
        cut_short = [time for time, exhausted in ends if not exhausted]
        self.last_time_, self.exhausted_ = min(cut_short, default=max(ends)[0]), not cut_short
        self.time_grid_ = np.unique(np.minimum(self.time_grid_, self.last_time_))

    def _learning_times(self, y: Outcome) -> Floats:
        timeline = y.timeline
        events = timeline.time[(timeline.code > 0) & (timeline.weight > 0) & (timeline.time <= self.last_time_)]
        if not len(events):
            raise NotEstimableError(f"y needs an event by {self.last_time_:.12g}, where model's follow-up ends")
        count = min(max(len(events) // EVENTS_PER_ANCHOR, 2), MAX_ANCHORS)
        usual = np.quantile(events, 0.95 * np.arange(1, count + 1) / count, method="inverted_cdf")
        usual = np.unique(getattr(own_model(self.model), "horizons_", usual))
        supported = usual[timeline.supports(usual)]
        if self.horizon is None:
            return supported if len(supported) else np.array([timeline.check_horizon(usual[0])])
        named = np.unique(non_negative(np.atleast_1d(self.horizon), "horizon"))
        if not 0 < len(named) <= MAX_GROUPS:
            raise InputError(f"{argument('horizon')} needs from 1 to {MAX_GROUPS:,} times, got {len(named):,}")
        check_follow_up(named[-1], "horizon", self.last_time_, self.exhausted_)
        if self._ends_at_last_horizon:
            return np.array([timeline.check_horizon(time) for time in named])
        return np.unique(np.append(np.minimum(named, self.last_time_), supported[supported > named[-1]]))

    def _weights(self, X: Any, y: Outcome, times: Floats, risks: Floats) -> dict[int, Any]:
        """The model of the censoring weights at each of `times`, by its number.

        Late times at which no weights can allow for a dependence on the risks are left out, unless all are such.
        """
        coded = censoring_covariates(y, self.censoring, X)

        def choose(j: int) -> Any:
            return choose_censoring(y, self.censoring, until=float(times[j]), risks=list(risks[:, :, j].T), X=coded)

        last = choose(len(times) - 1)
        if self.censoring != "auto" or (last.model is None and not last.left_in):
            return dict.fromkeys(range(len(times)), last.model)
        choices = [*map(choose, range(len(times) - 1)), last]
        sound = {j: choice.model for j, choice in enumerate(choices) if not choice.left_in}
        return sound or dict.fromkeys(range(len(times)))

    def _learn(
        self, y: Outcome, cause: Cause, times: Floats, risks: Floats, weights: dict[int, Any]
    ) -> list[Recalibration]:
        """An anchor at which no correction can be learnt, such as one before the first case, takes the nearest."""
        learnt, reasons = {}, []
        for j, model in weights.items():
            try:
                sample = Sample(Status(y, cause, float(times[j]), model), y.timeline.sort(risks[:, j]))
                found = recalibration_of(sample, self.method)
                learnt[j] = replace(found, bounds=(found.bounds[0], min(found.bounds[1], self._highest(risks[:, j]))))
            except NotEstimableError as error:
                reasons.append(error)
        if not learnt:
            raise reasons[-1]
        warn_if_flat(learnt[max(learnt)], cause, float(times[max(learnt)]))
        return [learnt[min(learnt, key=lambda i: abs(i - j))] for j in range(len(self.anchors_))]

    def _highest(self, risks: Floats) -> float:
        """The old risk above which all are corrected alike, so that no correction rests on how a risk was rounded."""
        inner = own_model(self.model)
        if inner is None:
            return 1.0
        return HIGHEST_RISK if isinstance(inner, CauseSpecificCox) else max(HIGHEST_RISK, float(risks.max()))

    def _pace_grid(self) -> Floats:
        return np.unique(np.concatenate([[0.0], self.time_grid_, self.anchors_]))

    def _predict(self, X: Any, times: Floats) -> Floats:
        if training_digest(self.model) != self.model_digest_:
            raise InputError("model has been fitted to other data since it was recalibrated; recalibrate it again")
        interval = count_before(self.anchors_, times)
        anchors = self.anchors_[: interval[-1] + 1]
        grid, both = self._pace_grid(), np.concatenate([anchors, times])
        follows_inner = self._follows_inner
        inner = predict_curves(self.model, X, self.modelled_, both if follows_inner else anchors)
        share = _share_of_rise(np.array([[np.interp(both, grid, pace) for pace in self.pace_]]), interval, 1.0)
        if follows_inner:
            share = np.where(self.keeps_pace_[:, interval], _share_of_rise(inner, interval, share), share)
        levels = self._levels(inner[:, :, : len(anchors)])
        low, high = levels[:, :, interval], levels[:, :, interval + 1]
        return np.minimum(low + share * (high - low), high)

    def _levels(self, risks: Floats) -> Floats:
        """0, then the corrected risks at each anchor, which never fall and share what is left of 1."""
        wanted = [[each[j](risks[:, k, j]) for j in range(risks.shape[2])] for k, each in enumerate(self.corrections_)]
        return valid_levels(np.moveaxis(np.array(wanted), 2, 0))

    def equation(self, horizons: ArrayLike | None = None) -> Equation:
        """Write the corrected model as an `Equation`, if it has one and each correction is a shift or a line.

        Parameters
        ----------
        horizons : float or list of float, optional
            Among `anchors_`. By default those of `horizon`, or else all. Earlier anchors are included.

        Returns
        -------
        Equation

        Examples
        --------
        >>> X, y = fe.datasets.load_mgus2(return_X_y=True)
        >>> score = fe.Equation("0.8*(mspike - 1.2)", {120: 0.03})
        >>> local = fe.Recalibrated(score, method="intercept").fit(X, y).equation()
        >>> round(local.baseline_risk[120], 2)
        0.06
        """
        check_is_fitted(self)
        horizons = next(each for each in (horizons, self.horizon, self.anchors_) if each is not None)
        corrections = dict(zip(self.modelled_, self.corrections_, strict=True))
        return corrected_equation(self.model, corrections, self.anchors_, horizons)

    def get_state(self) -> dict[str, Any]:
        """Gather everything that `fit` learnt, for `save_model`.

        Returns
        -------
        dict
        """
        state = super().get_state()
        return state | {"corrections_": [[asdict(each) for each in row] for row in self.corrections_]}

    def set_state(self, state: dict[str, Any]) -> None:
        """Restore a fit, for `load_model`. A correction that names no link is on the logit scale.

        Parameters
        ----------
        state : dict
            As from `get_state`.
        """
        super().set_state(state)
        self.corrections_ = [[Recalibration(**each) for each in row] for row in state["corrections_"]]
        if [len(row) for row in self.corrections_] != [len(self.anchors_)] * len(self.modelled_):
            raise InputError("its corrections, times and causes do not fit together")
        require_ascending(self.anchors_, "anchors_", from_zero=False)
        require(self.anchors_[-1:], "anchors_", (1,), earliest_tied(float(self.last_time_)), np.inf)
        require(self.pace_, "pace_", (len(self.modelled_), len(self._pace_grid())))
        require(self.keeps_pace_, "keeps_pace_", (len(self.modelled_), len(self.anchors_)), False, True)
        for each in (each for row in self.corrections_ for each in row):
            require(each(np.array([0.01, 0.5])), "corrections_", (2,), 0.0, 1.0)


def _share_of_rise(curve: Floats, interval: Any, if_flat: Any) -> Floats:
    """How much of its rise between two anchors `curve` has made at each time; it holds the anchors, then the times."""
    ends = np.pad(curve[:, :, : -len(interval)], ((0, 0), (0, 0), (1, 0)))
    low, high = ends[:, :, interval], ends[:, :, interval + 1]
    share = np.broadcast_to(if_flat, low.shape).copy()
    np.divide(curve[:, :, -len(interval) :] - low, high - low, out=share, where=high > low)
    return np.clip(share, 0, 1, out=share)
