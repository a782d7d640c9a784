"""Boosted cause-specific hazards."""

from dataclasses import asdict, dataclass
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from firstevent.core.checks import check_count
from firstevent.core.jit import kernel
from firstevent.core.limits import MAX_ROWS
from firstevent.core.progress import stage
from firstevent.core.threads import sharing_cores
from firstevent.core.types import Floats, Ints
from firstevent.models.boosting.binning import Bins
from firstevent.models.boosting.cause import CauseHazard, CauseLearner
from firstevent.models.boosting.forest import MAX_LEAVES
from firstevent.models.boosting.learning import (
    lightgbm_threads,
    thread_limit,
    training_table,
)
from firstevent.models.boosting.likelihood import Spells, geometric
from firstevent.models.boosting.model import BoostedModel, Cohort, check_number
from firstevent.models.boosting.regression import fit_smooth_hazard


@dataclass(eq=False, repr=False, kw_only=True)
class HazardBoost(BoostedModel):
    """Each cause's hazard as a flexible function of covariates and time; it needs no tuning.

    Boosted trees and a smooth, shrunken regression are fitted to the piecewise-exponential likelihood, and blended
    by cross-validation. Censoring and entry may depend on the covariates. Missing values and categories are taken
    as they are. Sampling weights count, and clusters stay whole in the folds.

    Parameters
    ----------
    n_iter : int
        The most rounds of boosting; cross-validation stops each cause when it no longer improves.
    learning_rate : float
        The share of each round's step that is taken.
    max_leaf_nodes : int or "auto"
        By default it grows with the cause's number of events.
    min_samples_leaf : int
        The fewest people in a leaf.
    l2_regularization : float
        Shrinks a leaf as would this many further expected events without any excess.
    n_time_bins : int
        The bins of time in which hazards are constant; heavily tied times get further ones.
    n_folds : int
        One set of trees is grown without each fold, and they are averaged. Large cohorts grow fewer sets.
    show_progressbar : bool
        On standard error.
    random_state : int, NumPy generator or None
        Draws the folds.

    Attributes
    ----------
    feature_importances_ : array of shape (features,)
        Each feature's share of the deviance explained, over all causes.
    cause_importances_ : array of shape (causes, features)
        The same within each cause.
    n_iter_ : array of shape (causes,)
        The rounds kept for each cause.
    tree_share_ : array of shape (causes,)
        The trees' share in each cause's blend.

    References
    ----------
    Friedman, Ann Stat 1982;10:101, for the likelihood. Ke and others, NeurIPS 2017, for the trees.

    Examples
    --------
    >>> X, y = fe.datasets.load_mgus2(return_X_y=True, half="train")
    >>> model = fe.HazardBoost(show_progressbar=False).fit(X, y)
    >>> model.feature_names_in_[model.feature_importances_.argmax()]
    'age'
    """

    _saved = ("feature_importances_", "cause_importances_", "n_iter_", "tree_share_")
    _rows_at_once = 16_384

    n_iter: int = 1000
    learning_rate: float = 0.2
    max_leaf_nodes: int | str = "auto"
    min_samples_leaf: int = 20
    l2_regularization: float = 30.0
    n_time_bins: int = 20
    n_folds: int = 5
    show_progressbar: bool = True
    random_state: Any = 0

    def _check_parameters(self) -> int:
        check_count(self.n_iter, "n_iter", 1, 100_000)
        check_number(self.learning_rate, "learning_rate", 0, 1, ends="(]")
        if self.max_leaf_nodes != "auto":
            check_count(self.max_leaf_nodes, "max_leaf_nodes, unless 'auto',", 2, MAX_LEAVES)
        check_count(self.min_samples_leaf, "min_samples_leaf", 1, MAX_ROWS)
        check_number(self.l2_regularization, "l2_regularization", 0, np.inf, ends="[)")
        check_count(self.n_folds, "n_folds", 2, 50)
        return check_count(self.n_time_bins, "n_time_bins", 1, 200)

    def _learn(self, cohort: Cohort, rng: np.random.Generator) -> None:
        n_causes, fold = len(self.causes_), _folds(cohort, self.n_folds, rng)
        self.hazards_: list[CauseHazard | None] = [None] * n_causes
        self.n_iter_, self.tree_share_ = np.zeros(n_causes, np.int64), np.zeros(n_causes)
        gains = np.zeros((n_causes, len(cohort.bins)))
        present = [k for k in range(n_causes) if (cohort.timeline.code == k + 1).any()]
        threads = thread_limit()
        with stage("HazardBoost", 100, shown=self.show_progressbar) as progress, lightgbm_threads(threads) as pool:
            with sharing_cores():
                learners = list(pool.map(lambda k: _learner(cohort, k + 1, fold), present))
            table = pool.submit(training_table, cohort.bins, cohort.categories, -(-threads // len(present))).result()
            active = learners if table is not None else []
            for learner in active:
                pool.submit(learner.start, table, rng, **self._settings(int(learner.spells.case.sum()))).result()
            while active:
                active = list(compress(active, pool.map(lambda learner: learner.advance(self.n_iter), active)))
                rounds = [len(learner.losses) for learner in active]  # how many there will be is not known
                progress.update(int(100 * (1 - sum(50 / (50 + done) for done in rounds) / len(learners))))
            finished = pool.map(lambda learner: learner.finish(cohort.bins, cohort.binning.width), learners)
            for k, learner, result in zip(present, learners, finished, strict=True):
                self.hazards_[k], self.tree_share_[k], gains[k] = result
                self.n_iter_[k] = learner.best
            progress.update(100)
        self.cause_importances_ = gains / np.maximum(gains.sum(axis=1, keepdims=True), 1e-300)
        self.feature_importances_ = gains.sum(axis=0) / max(gains.sum(), 1e-300)

    def _settings(self, n_events: int) -> dict[str, Any]:
        leaves = self.max_leaf_nodes
        return {
            "learning_rate": self.learning_rate,
            "num_leaves": int(np.clip(np.sqrt(n_events) / 6, 4, 63)) if leaves == "auto" else leaves,
            "min_data_in_leaf": self.min_samples_leaf,
            "lambda_l2": self.l2_regularization,
            "max_delta_step": 2.0,
        }

    def _incidence(self, bins: Bins, readings: Floats) -> Floats:
        baseline = np.zeros((len(self.causes_), len(self.edges_) - 1))
        first, growth = np.ones((2, bins.shape[1], len(self.causes_)))
        for k, hazard in enumerate(self.hazards_):
            if hazard is not None:
                baseline[k] = np.exp(hazard.baseline)
                first[:, k], growth[:, k] = geometric(hazard.scores(bins), hazard.phi)
        risks = np.zeros((*first.shape, len(readings)))
        _integrate(baseline, first, growth, self.edges_, readings, risks)
        return risks

    def get_state(self) -> dict[str, Any]:
        return super().get_state() | {"hazards_": [hazard and asdict(hazard) for hazard in self.hazards_]}

    def set_state(self, state: dict[str, Any]) -> None:
        super().set_state(state)
        self.hazards_ = [
            None if hazard is None else CauseHazard.read(hazard, self.binning_, len(self.edges_) - 1)
            for hazard, _ in zip(state["hazards_"], self.causes_, strict=True)
        ]


def _folds(cohort: Cohort, n_folds: int, rng: np.random.Generator) -> Ints:
    """Deal out clusters, or else people. The copies of a person that a bootstrap makes stay together."""
    timeline, unit = cohort.timeline, cohort.timeline.cluster
    if unit is None:
        key = timeline.time.view(np.int64) * 101 + timeline.code
        for column in cohort.bins:
            key = key * 1_000_003 + column
        unit = pd.factorize(key)[0]
        if unit.max() < 0.4 * len(unit):  # such coarse data repeat by chance; a bootstrap keeps 63% of its rows
            unit = np.arange(len(unit))
    return (rng.permutation(unit.max() + 1) % n_folds)[unit]


def _learner(cohort: Cohort, code: int, fold: Ints) -> CauseLearner:
    weight = cohort.timeline.weight
    weight = weight / np.mean(weight**2)  # summing to Kish's effective size, so that shrinkage suits the real noise
    spells = Spells.of(cohort.edges, cohort.start, cohort.stop, cohort.timeline.code == code, weight)
    regression = fit_smooth_hazard(cohort.bins, spells, cohort.binning, cohort.categories, fold, int(fold.max()) + 1)
    return CauseLearner(spells, regression, fold)


@kernel
def _integrate(
    baseline: Floats, factor: Floats, growth: Floats, edges: Floats, readings: Floats, risks: Floats
) -> None:
    """Fill in `risks`. Within a bin, those who have an event are shared out in proportion to the hazards."""
    n_causes = len(baseline)
    risk, share = np.empty(n_causes), np.empty(n_causes)
    for i in range(len(factor)):
        free, t = 1.0, 0
        risk[:] = 0.0
        for j in range(len(edges) - 1):
            total = 1e-300
            for k in range(n_causes):
                share[k] = baseline[k, j] * factor[i, k]
                factor[i, k] *= growth[i, k]
                total += share[k]
            while t < len(readings) and readings[t] <= edges[j + 1]:
                gone = -free * np.expm1(total * (edges[j] - readings[t]))
                for k in range(n_causes):
                    risks[i, k, t] = risk[k] + gone * (share[k] / total)
                t += 1
            if t == len(readings):
                break
            gone = -free * np.expm1(total * (edges[j] - edges[j + 1]))
            for k in range(n_causes):
                risk[k] += gone * (share[k] / total)
            free -= gone
