"""Standard errors and limits for the risks that a Cox or Fine–Gray model predicts."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import special

from firstevent.core.arrays import divide
from firstevent.core.errors import InputError
from firstevent.core.intervals import t_quantile
from firstevent.core.limits import MAX_ROWS
from firstevent.core.types import Floats
from firstevent.estimation.baseline import merged_jumps
from firstevent.estimation.coarse_covariance import CoarseCovariance
from firstevent.estimation.partial_likelihood import PartialLikelihood
from firstevent.estimation.risk_variance import CoxRiskVariance, FineGrayRiskVariance
from firstevent.estimation.rubin import barnard_rubin, between_variance
from firstevent.models.formula import Predictors
from firstevent.models.linear_predictor import LinearPredictor
from firstevent.models.stored import require
from firstevent.models.strata import by_strata

MOST_ROWS_EXACT, MOST_ROWS_SAVED = 20_000, 200_000


@dataclass(frozen=True, eq=False)
class RiskErrors:
    """The source of a model's standard errors of risks: its training rows or, once saved, a summary of them.

    With the rows, Cox's errors cost people × training rows, so beyond `MOST_ROWS_EXACT` the summary is used too.
    """

    models: list[LinearPredictor]
    stored: CoarseCovariance | None = None

    @property
    def _fits(self) -> list[list[PartialLikelihood]]:
        """For each cause and imputation; empty without the training rows."""
        fits = [each.training.fits for each in self.models if each.training is not None]
        return fits if len(fits) == len(self.models) else []

    @cached_property
    def _summary(self) -> CoarseCovariance | None:
        return CoarseCovariance.of(self._fits) if self._fits else self.stored

    @property
    def to_store(self) -> CoarseCovariance | None:
        """The summary, unless the rows are so many that it would slow down saving, and intervals are tiny."""
        return None if self._fits and len(self._fits[0][0].relative) > MOST_ROWS_SAVED else self._summary

    def __getstate__(self) -> dict[str, Any]:
        return {"models": self.models, "stored": self.to_store}

    def __deepcopy__(self, _: Any) -> RiskErrors:
        return self

    def of(self, predictors: list[Predictors], index: int, horizon: float, subdistribution: bool) -> tuple[Floats, Any]:
        """The standard errors of the risks of the cause at `index`, and their degrees of freedom."""
        fits, df = self._fits, self.models[0].df
        if fits and (subdistribution or len(fits[0][0].relative) <= MOST_ROWS_EXACT or self._summary is None):
            exact = FineGrayRiskVariance if subdistribution else CoxRiskVariance
            results = np.zeros((len(fits[0]), 2, len(predictors[0].matrix)))
            for result, one in zip(results, zip(*fits, strict=True), strict=True):
                variance_of = exact(one)
                for rows, strata in by_strata([own.strata for own in predictors]):
                    result[:, rows] = variance_of(index, horizon, strata, [own.of_rows(rows) for own in predictors])
                for fit in one:
                    fit.release()
            m, within = len(results), results[:, 1].mean(axis=0)
            if m == 1:
                return np.sqrt(within), df
            between = between_variance(results[:, 0])
            return np.sqrt(within + between), barnard_rubin(within, between, m, df)[0]
        if self._summary is None:
            raise InputError(
                "intervals need the model as it was fitted. A saved or pickled one has none if it is from an earlier "
                f"release, or has more than {MOST_ROWS_SAVED:,} training rows or hundreds of columns or strata"
            )
        variance = np.zeros(len(predictors[0].matrix))
        log_relative = np.column_stack([a.log_relative(b) for a, b in zip(self.models, predictors, strict=True)])
        for rows, strata in by_strata([own.strata for own in predictors]):
            steps = merged_jumps([each.baseline for each in self.models], strata)
            people = [own.matrix[rows] for own in predictors], log_relative[rows]
            variance[rows] = self._summary.variance(index, horizon, strata, steps, people)
        return np.sqrt(variance), df

    @classmethod
    def from_state(cls, models: list[LinearPredictor], state: dict[str, Any] | None) -> RiskErrors:
        """Check a summary that was read from a file."""
        if state is None:
            return cls(models)
        stored, size = CoarseCovariance(**state), 0
        by_cause = zip(models, stored.centres, stored.ends, stored.n_events, stored.bounds, strict=True)
        for model, centre, ends, n_events, bounds in by_cause:
            require(n_events, "n_events", (len(ends),), 1, MAX_ROWS)
            require(centre, "centres", model.coef.shape, -1e300, 1e300)
            require(ends, "ends", (None,), 0.0, np.inf)
            require(bounds[:1], "bounds", (1,), 0, 0)
            require(bounds, "bounds", (None,), 0, len(ends))
            size += len(centre) + len(ends)
        require(stored.covariance, "covariance", (size, size), -1e300, 1e300)
        return cls(models, stored)


def limits(risk: Floats, se: Floats, df: Any, level: float) -> tuple[Floats, Floats]:
    """Limits that are symmetric on the scale of log(−log(risk)), and so lie between 0 and 1."""
    margin, slope = se * t_quantile(level, df), -special.xlogy(risk, risk)
    power = np.exp(np.minimum(divide(margin, slope), 100.0))
    return risk**power, risk ** (1 / power)
