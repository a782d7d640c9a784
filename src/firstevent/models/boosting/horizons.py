"""Classifiers of a person's state at a horizon, boosted on sampled horizons with censoring weights."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from firstevent.core.arrays import row_blocks
from firstevent.core.types import Floats, Ints, Singles
from firstevent.estimation.status import marginal_weighting
from firstevent.models.boosting.binning import Bins
from firstevent.models.boosting.forest import Forest
from firstevent.models.boosting.learning import ROWS_IN_CACHE, lightgbm_threads, new_booster, training_table
from firstevent.models.boosting.model import Cohort

_LEAST_RATIO = 0.1
"""A person's chance of being followed counts as at least this share of the cohort's, which bounds their weight."""


@dataclass(frozen=True)
class StateClassifier:
    """A softmax of the cohort's own log shares plus trees on covariates and horizon.

    Attributes
    ----------
    shares : of shape (states, horizons); the horizons are the ends of the bins of time
    forest : has an output for each state or, with two states, for the second only
    """

    shares: Floats
    forest: Forest

    @property
    def n_outputs(self) -> int:
        """The trees grown in each round."""
        return 1 if len(self.shares) == 2 else len(self.shares)

    def scores(self, bins: Bins) -> Floats:
        """Unnormalised log probabilities, of shape (states, horizons, people)."""
        scores = self.forest.add_up(bins, *self.shares.shape)
        scores += np.log(np.maximum(self.shares, 1e-30))[:, :, None]
        return scores

    def scores_at(self, bins: Bins, person: Ints, horizon: Ints) -> Floats:
        """`scores` for pairs of a person, ascending, and a horizon; `horizon` may have several rows."""
        parts = []
        for rows in row_blocks(bins.shape[1], ROWS_IN_CACHE):
            pairs = slice(*np.searchsorted(person, [rows.start, rows.stop]))
            parts.append(self.scores(bins[:, rows])[:, horizon[..., pairs], person[pairs] - rows.start])
        return np.ascontiguousarray(np.concatenate(parts, axis=-1))

    def relative_first(self, bins: Bins, person: Ints, position: Floats) -> Floats:
        """The probability of the first state over its share in the cohort, after `position` bins of time."""
        after = np.maximum(np.ceil(position), 1).astype(np.int64) - 1
        around = np.array([after - 1, after])
        ratio = softmax(self.scores_at(bins, person, around))[0] / np.maximum(self.shares[0, around], 1e-30)
        ratio[0, after == 0] = 1
        return np.maximum(ratio[0] + (position - after) * (ratio[1] - ratio[0]), _LEAST_RATIO)


def softmax[Scores: (Floats, Singles)](scores: Scores) -> Scores:
    """Turn `scores` into probabilities along the first axis, in place."""
    scores -= scores.max(axis=0)
    np.exp(scores, out=scores)
    scores /= scores.sum(axis=0)
    return scores


@dataclass(frozen=True)
class Examples:
    """Pairs of a person and a horizon, with the state then and the weight that marginal censoring would give.

    Attributes
    ----------
    known_at : when the state became known, in bins of time: at the horizon, on entry or when follow-up ended
    """

    person: Ints
    horizon: Ints
    state: Ints
    weight: Floats
    known_at: Floats


class HorizonSampler:
    """Draws examples of events, and of censoring, and holds the cohort's shares of each state."""

    def __init__(self, cohort: Cohort, n_causes: int, per_person: int, zero_fraction: float) -> None:
        self.cohort, self.per_person, self.zero_fraction = cohort, per_person, zero_fraction
        timeline, ends = cohort.timeline, cohort.edges[1:]
        n, n_horizons, self.code = len(timeline), len(ends), timeline.code
        # Those censored at a horizon are still followed at it.
        after_event = np.searchsorted(ends[:-1], cohort.stop)
        after_censoring = np.searchsorted(ends, cohort.stop, "right")
        self.ended = np.where(self.code > 0, after_event, after_censoring)
        self.entered = np.minimum(np.searchsorted(ends, cohort.start, "right"), self.ended)
        ipcw = marginal_weighting(timeline, timeline.last_time).ipcw
        self.event_weight = ipcw * n

        def by_then(horizon: Ints, values: Floats) -> Floats:
            return np.bincount(horizon, values, n_horizons + 1).cumsum()[:-1]

        risks = np.array([by_then(self.ended, ipcw * (self.code == k + 1)) for k in range(n_causes)])
        self.event_shares = np.vstack([np.maximum(1 - risks.sum(axis=0), 0), risks])
        event_free = (by_then(self.entered, timeline.weight) - by_then(self.ended, timeline.weight)) / n
        self.followed = np.clip(event_free / np.maximum(self.event_shares[0], 1e-12), 1e-12, None)
        kept = np.minimum(self.followed / np.mean(timeline.weight * np.exp(cohort.start)), 1)
        self.censoring_shares = np.array([kept, 1 - kept])

    def _draw(self, rng: np.random.Generator) -> tuple[Ints, Ints]:
        """Spread each person's horizons evenly. Those set to time 0 are left out: the curves are exact there."""
        n, n_horizons = len(self.code), len(self.followed)
        position = (rng.random((n, self.per_person)) + np.arange(self.per_person)) / self.per_person
        person, draw = np.nonzero(rng.random(position.shape) >= self.zero_fraction)
        return person, np.minimum(position[person, draw] * n_horizons, n_horizons - 1).astype(np.int64)

    def events(self, rng: np.random.Generator) -> Examples:
        """Examples whose state is event-free, 0, or a cause."""
        cohort, (person, horizon) = self.cohort, self._draw(rng)
        ended = horizon >= self.ended[person]
        event_free = cohort.timeline.weight[person] * (horizon >= self.entered[person]) / self.followed[horizon]
        weight = np.where(ended, self.event_weight[person] * (self.code[person] > 0), event_free)
        reading = np.where(ended, cohort.end[person], cohort.edges[horizon + 1])
        return self._examples(person, horizon, self.code[person] * ended, weight, reading)

    def censorings(self, rng: np.random.Generator) -> Examples:
        """Examples whose state is followed, 0, or else 1: censored or yet to enter. Here events hide the state."""
        cohort, (person, horizon) = self.cohort, self._draw(rng)
        waiting, ended = horizon < self.entered[person], horizon >= self.ended[person]
        reading = np.select([waiting, ended], [cohort.start[person], cohort.end[person]], cohort.edges[horizon + 1])
        weight = cohort.timeline.weight[person] * np.exp(reading) * ~(ended & (self.code[person] > 0))
        return self._examples(person, horizon, (waiting | ended).astype(np.int8), weight, reading)

    def _examples(self, person: Ints, horizon: Ints, state: Ints, weight: Floats, reading: Floats) -> Examples:
        known, edges = weight > 0, self.cohort.edges
        known_at = np.interp(reading[known], edges, np.arange(len(edges)))
        return Examples(person[known], horizon[known], state[known], weight[known], known_at)


def boost(
    classifier: StateClassifier,
    examples: Examples,
    hiding: StateClassifier | None,
    cohort: Cohort,
    rng: np.random.Generator,
    rounds: Any,
    threads: int,
    settings: dict[str, Any],
) -> StateClassifier:
    """Add a round of trees for each item of `rounds`. `hiding`, if given, adapts the weights to the covariates."""
    rows = np.vstack([cohort.bins[:, examples.person], examples.horizon + 1], dtype=np.int16)
    weight = examples.weight
    if hiding is not None:
        weight = weight / hiding.relative_first(cohort.bins, examples.person, examples.known_at)
    start = classifier.scores_at(cohort.bins, examples.person, examples.horizon).astype(np.float32)
    states = np.arange(len(start))[-classifier.n_outputs :]
    weight, observed = weight.astype(np.float32), (examples.state == states[:, None]).astype(np.float32)

    def derivatives(added: Floats, _table: Any) -> tuple[Floats, Floats]:
        scores = start.copy()
        scores[states[0] :] += added.T.astype(np.float32)
        p = softmax(scores)[states[0] :]
        return ((p - observed) * weight).T.squeeze(), (p * (1 - p) * weight).T.squeeze()

    with lightgbm_threads() as thread:
        table = thread.submit(training_table, rows, cohort.categories, threads).result()
        if table is None:
            return classifier
        booster = thread.submit(new_booster, table, len(states), rng, **settings).result()
        for _ in rounds:
            thread.submit(booster.update, fobj=derivatives).result()
        trees = Forest.of(thread.submit(booster.model_to_string).result(), states.tolist(), cohort.binning.width)
    return StateClassifier(classifier.shares, classifier.forest + trees)
