"""One cause's hazard: boosted trees, stopped by cross-validation and blended with a smooth regression."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from firstevent.core.types import Floats, Ints, Singles
from firstevent.models.boosting.binning import Binning, Bins
from firstevent.models.boosting.forest import Forest
from firstevent.models.boosting.learning import new_booster
from firstevent.models.boosting.likelihood import Spells
from firstevent.models.boosting.regression import SmoothHazard
from firstevent.models.boosting.terms import Terms
from firstevent.models.stored import require

_PATIENCE = 10
_ROWS_IN_ALL_MEMBERS = 300_000


@dataclass(frozen=True)
class CauseHazard:
    """The log hazard on the clock, ``baseline[j] + level(x) + trend(x)·phi[j]``.

    The level and the trend are each the sum of a regression, ``coefficients @ terms``, and of an output of `forest`.
    """

    baseline: Floats
    phi: Floats
    terms: Terms
    coefficients: Floats
    forest: Forest

    @classmethod
    def read(cls, state: dict[str, Any], binning: Binning, n_bins: int) -> CauseHazard:
        """Rebuild and check what a file holds."""
        terms, forest = Terms(**state["terms"]), Forest(**state["forest"])
        hazard = cls(state["baseline"], state["phi"], terms, state["coefficients"], forest)
        hazard.terms.check(binning)
        hazard.forest.check(binning, 2)
        require(hazard.coefficients, "coefficients", (2, len(hazard.terms.owners)))
        require(hazard.baseline, "baseline", (n_bins,), -np.inf, 300.0)
        require(hazard.phi, "phi", (n_bins,), -4.0, 4.0)
        return hazard

    def scores(self, bins: Bins) -> Floats:
        """Each person's level and trend, as (2, people)."""
        return self.terms.combine(self.coefficients, bins) + self.forest.add_up(bins, 2)[:, 0]


class CauseLearner:
    """Boosts several members in step, each without one fold, and watches their loss on the folds left out."""

    def __init__(self, spells: Spells, regression: SmoothHazard, fold: Ints) -> None:
        self.spells, self.regression, n = spells, regression, len(fold)
        n_members = int(np.clip(_ROWS_IN_ALL_MEMBERS // n, 1, fold.max() + 1))
        self.held = [np.flatnonzero(fold == member) for member in range(n_members)]
        self.baseline = spells.calibrated(np.zeros(len(spells.phi)), np.zeros((2, n)))
        self.best, self.best_scores = 0, [np.zeros((2, len(rows))) for rows in self.held]
        self.losses: list[float] = []
        self.booster: Any = None

    def start(self, table: Any, rng: np.random.Generator, **settings: Any) -> None:
        """Get ready to grow trees. Splits on features in which the regression found little must gain more."""
        gain = self.regression.gain
        favour = np.maximum(gain / (gain + 10), 0.2).tolist()
        self.booster = new_booster(table, 2 * len(self.held), rng, feature_contri=favour, **settings)

    def advance(self, most: int) -> bool:
        """Boost a few rounds, of at `most` so many in all; return whether more are wanted."""
        self.booster.reset_parameter({"verbosity": -1})  # LightGBM keeps this for each thread
        for _ in range(5):
            stuck = self.booster.update(fobj=self._derivatives)
            if stuck or len(self.losses) > min(most, self.best + _PATIENCE):
                return False
        return True

    def _derivatives(self, scores: Floats, _table: Any) -> tuple[Singles, Singles]:
        scores = scores.T.reshape(len(self.held), 2, -1)
        gradient, hessian = np.empty((2, *scores.shape), np.float32)
        loss = 0.0
        for member, rows in enumerate(self.held):
            each, _ = self.spells.derivatives(self.baseline, scores[member], gradient[member], hessian[member])
            loss += each[rows].sum()
            gradient[member][:, rows] = hessian[member][:, rows] = 0
        if self.losses and loss < self.losses[self.best]:
            self.best = len(self.losses)
            self.best_scores = [scores[member].take(rows, axis=1) for member, rows in enumerate(self.held)]
        self.losses.append(loss)
        return gradient.reshape(-1, scores.shape[2]).T, hessian.reshape(-1, scores.shape[2]).T

    def finish(self, bins: Bins, width: int) -> tuple[CauseHazard, float, Floats]:
        """Return the hazard, the trees' share in it, and the deviance that each feature explains."""
        regression, share = self.regression, self._tree_share(bins)
        forest = Forest.of(self.booster.model_to_string(self.best) if self.best else "", [0, 1], width)
        forest = replace(forest, value=forest.value * (share / len(self.held)))
        baseline = share * self.baseline + (1 - share) * regression.baselines[0]
        coefficients = (1 - share) * regression.coefficients[0]
        hazard = CauseHazard(baseline, self.spells.phi, regression.terms, coefficients, forest)
        hazard = replace(hazard, baseline=self.spells.calibrated(baseline, hazard.scores(bins)))
        gain = (1 - share) * regression.gain
        if self.best:
            splits = self.booster.feature_importance("gain", self.best)
            fall = 2 * (self.losses[0] - self.losses[self.best]) * bins.shape[1] / sum(map(len, self.held))
            gain += share * fall * splits / splits.sum()
        return hazard, share, gain

    def _tree_share(self, bins: Bins) -> float:
        """The trees' mean share, weighting each by the root of the likelihood that it gives the people left out."""
        regression, spells = self.regression, self.spells[np.concatenate(self.held)]
        if not spells.case.any():
            return 0.0
        fits = zip(regression.coefficients[1:], self.held, strict=False)
        smooth = np.hstack([regression.terms.combine(coefficients, bins[:, rows]) for coefficients, rows in fits])
        trees, shares, losses = np.hstack(self.best_scores), np.linspace(0, 1, 11), []
        for share in shares:
            scores = share * trees + (1 - share) * smooth
            baseline = spells.calibrated(share * self.baseline + (1 - share) * regression.baselines[0], scores)
            losses.append(spells.expected(baseline, scores)[0].sum() - spells.events @ baseline)
        return float(np.average(shares, weights=np.exp((min(losses) - np.array(losses)) / 2)))
