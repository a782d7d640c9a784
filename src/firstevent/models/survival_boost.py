"""The boosted classifier of states at a horizon, of Alberge and colleagues (2025)."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from firstevent.core.checks import check_choice, check_count, check_time, non_negative
from firstevent.core.errors import InputError
from firstevent.core.limits import MAX_ROWS
from firstevent.core.outcome import OutcomeLike, as_outcome
from firstevent.core.progress import stage
from firstevent.core.types import Floats
from firstevent.models.base import GRID_SIZE, event_grid
from firstevent.models.boosting.binning import Bins
from firstevent.models.boosting.forest import MAX_LEAVES, Forest
from firstevent.models.boosting.horizons import HorizonSampler, StateClassifier, boost, softmax
from firstevent.models.boosting.learning import thread_limit
from firstevent.models.boosting.model import BoostedModel, Cohort, check_number
from firstevent.models.stored import require

_N_HORIZONS = 32


@dataclass(eq=False, repr=False)
class SurvivalBoost(BoostedModel):
    """One boosted classifier, on covariates and horizon, of being event-free or having had each cause.

    It is trained on sampled horizons with a censoring-weighted log loss. The arguments are those of the class of
    this name in hazardous. Missing values and categories are taken as they are, and sampling weights count. No rows
    are held out and no variance is estimated, so clusters do not alter the fit. `HazardBoost` is usually better.

    Parameters
    ----------
    hard_zero_fraction : float
        The share of the sampled horizons that are put at the very start. Nothing is left to learn there, so a
        larger share only means fewer examples.
    n_iter : int
        The rounds of boosting.
    learning_rate : float
        The share of each round's step that is taken.
    max_leaf_nodes, max_depth : int or None
        Limits on each tree; None is no limit.
    min_samples_leaf : int
        The fewest pairs of a person and a horizon in a leaf.
    show_progressbar : bool
        On standard error.
    n_time_grid_steps : int
        The most times in `time_grid_`.
    time_horizon : float or None
        The default horizon of `predict_proba`.
    ipcw_strategy : "alternating" or "kaplan-meier"
        Learn censoring and delayed entry from the covariates, with a second classifier, or take both to be
        independent of them.
    n_iter_before_feedback : int
        The rounds after which new horizons are drawn and, if alternating, the censoring weights are renewed.
    random_state : int, NumPy generator or None
        Draws the horizons, and the features that each split sees.
    n_horizons_per_observation : int
        The horizons drawn for each person.

    References
    ----------
    Alberge, Maladière, Grisel, Abécassis and Varoquaux, Survival models: proper scoring rule and stochastic
    optimization with competing risks, AISTATS 2025.

    Examples
    --------
    >>> X, y = fe.datasets.load_mgus2(return_X_y=True, half="train")
    >>> model = fe.SurvivalBoost(n_iter=5, show_progressbar=False, random_state=0).fit(X, y)
    >>> model.predict_proba(X, time_horizon=60).shape
    (680, 3)
    """

    hard_zero_fraction: float = 0.1
    n_iter: int = 100
    learning_rate: float = 0.05
    max_leaf_nodes: int | None = 31
    max_depth: int | None = None
    min_samples_leaf: int = 50
    show_progressbar: bool = True
    n_time_grid_steps: int = GRID_SIZE
    time_horizon: float | None = None
    ipcw_strategy: str = "alternating"
    n_iter_before_feedback: int = 20
    random_state: Any = None
    n_horizons_per_observation: int = 3

    def fit(self, X: Any, y: OutcomeLike, times: ArrayLike | None = None) -> Self:
        """Fit the model.

        Parameters
        ----------
        X : table or array of shape (n, n_covariates)
        y : Outcome or table with columns ``duration`` and ``event``
        times : array-like, optional
            Sorted and without repeats, they become `time_grid_`.

        Returns
        -------
        self
        """
        y = as_outcome(y)
        if times is not None:
            times = non_negative(np.atleast_1d(times), "times")
            if not len(times):
                raise InputError("times needs at least one time, got none")
            y.timeline.check_horizon(float(times.max()), "times")
        super().fit(X, y)
        self.time_grid_ = event_grid(y, self.n_time_grid_steps) if times is None else np.unique(times)
        return self

    def predict_proba(self, X: Any, time_horizon: float | None = None, *, extrapolate: bool = False) -> Floats:
        """Predict the probability of each of `classes_` at one horizon.

        Parameters
        ----------
        X : table or array of shape (n, n_covariates)
        time_horizon : float, optional
            By default, the constructor's.
        extrapolate : bool
            Give a horizon past the training follow-up the risks at its end, instead of refusing it.

        Returns
        -------
        array of shape (n, K + 1)
        """
        horizon = self.time_horizon if time_horizon is None else time_horizon
        if horizon is None:
            raise InputError("time_horizon is needed, here or in the constructor, but both are None")
        horizon = check_time(horizon, "time_horizon")
        return self.predict_cumulative_incidence(X, horizon, extrapolate=extrapolate)[..., 0]

    @property
    def classes_(self) -> np.ndarray:
        """The states on axis 1 of the predictions: 0 for event-free, then `causes_`."""
        return np.array([0, *self.causes_], dtype=object if any(isinstance(c, str) for c in self.causes_) else None)

    @property
    def event_ids_(self) -> np.ndarray:
        """The same as `classes_`."""
        return self.classes_

    def _check_parameters(self) -> int:
        check_number(self.hard_zero_fraction, "hard_zero_fraction", 0, 1, ends="[)")
        check_number(self.learning_rate, "learning_rate", 0, 1, ends="(]")
        for name in ("n_iter", "n_iter_before_feedback", "n_time_grid_steps"):
            check_count(getattr(self, name), name, 1, 100_000)
        if self.max_leaf_nodes is not None:
            check_count(self.max_leaf_nodes, "max_leaf_nodes", 2, MAX_LEAVES)
        if self.max_depth is not None:
            check_count(self.max_depth, "max_depth", 1, MAX_LEAVES)
        if self.time_horizon is not None:
            check_time(self.time_horizon, "time_horizon")
        check_count(self.min_samples_leaf, "min_samples_leaf", 1, MAX_ROWS)
        check_count(self.n_horizons_per_observation, "n_horizons_per_observation", 1, 100)
        check_choice(self.ipcw_strategy, "ipcw_strategy", ("alternating", "kaplan-meier"))
        return _N_HORIZONS

    def _learn(self, cohort: Cohort, rng: np.random.Generator) -> None:
        sampler = HorizonSampler(cohort, len(self.causes_), self.n_horizons_per_observation, self.hard_zero_fraction)
        empty = Forest.of("", [0], cohort.binning.width)
        events, censoring = StateClassifier(sampler.event_shares, empty), None
        if self.ipcw_strategy == "alternating" and (cohort.start.any() or not cohort.timeline.code.all()):
            censoring = StateClassifier(sampler.censoring_shares, empty)
        threads, settings = thread_limit(), self._settings(len(cohort.stop))
        with stage("SurvivalBoost", self.n_iter, shown=self.show_progressbar) as progress:

            def shown(rounds: range) -> Iterator[int]:
                for done in rounds:
                    yield done
                    progress.update(done + 1)

            for start in range(0, self.n_iter, self.n_iter_before_feedback):
                rounds = range(start, min(start + self.n_iter_before_feedback, self.n_iter))
                if censoring is not None:
                    censoring = boost(
                        censoring, sampler.censorings(rng), events, cohort, rng, rounds, threads, settings
                    )
                events = boost(events, sampler.events(rng), censoring, cohort, rng, shown(rounds), threads, settings)
        self.classifier_ = events

    def _settings(self, n: int) -> dict[str, Any]:
        room = max(2, n * self.n_horizons_per_observation // self.min_samples_leaf)
        return {
            "learning_rate": self.learning_rate,
            "num_leaves": min(self.max_leaf_nodes or MAX_LEAVES, room),
            "max_depth": self.max_depth or -1,
            "min_data_in_leaf": self.min_samples_leaf,
            "lambda_l2": 100.0,
            "feature_fraction_bynode": 0.5,
        }

    def _incidence(self, bins: Bins, readings: Floats) -> Floats:
        steps = _monotone_steps(softmax(self.classifier_.scores(bins))[1:] * (self.classifier_.shares[1:, :, None] > 0))
        j = np.searchsorted(self.edges_[1:-1], readings)
        part = np.expm1(self.edges_[j] - readings) / np.expm1(self.edges_[j] - self.edges_[j + 1])
        risks = np.zeros_like(steps)
        np.cumsum(steps[:, :-1], axis=1, out=risks[:, 1:])
        return (risks[:, j] + part[:, None] * steps[:, j]).transpose(2, 0, 1)

    def get_state(self) -> dict[str, Any]:
        return super().get_state() | {"classifier_": asdict(self.classifier_)}

    def set_state(self, state: dict[str, Any]) -> None:
        super().set_state(state)
        shares, forest = state["classifier_"]["shares"], Forest(**state["classifier_"]["forest"])
        require(shares, "shares", (len(self.causes_) + 1, len(self.edges_) - 1), 0.0, 2.0)
        forest.check(self.binning_, len(shares))
        self.classifier_ = StateClassifier(shares, forest)


def _monotone_steps(risks: Floats) -> Floats:
    """The rises, from horizon to horizon, of curves near `risks` that never fall and never sum to more than 1.

    Each curve is the mean of the lowest rising curve above it and the highest below it.
    """
    above, below = np.maximum.accumulate(risks, axis=1), np.minimum.accumulate(risks[:, ::-1], axis=1)[:, ::-1]
    steps = np.diff(above + below, axis=1, prepend=0) / 2
    total = steps.sum(axis=0)
    room = np.clip(1 - (total.cumsum(axis=0) - total), 0, total)
    return steps * (room / np.maximum(total, 1e-300))
