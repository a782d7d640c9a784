"""The tables that describe and check one cause's proportional-hazards model."""

import warnings

import numpy as np
import pandas as pd
from scipy import special

from firstevent.core.intervals import hotelling_p_value, t_quantile
from firstevent.core.types import Floats
from firstevent.estimation.rubin import between_variance
from firstevent.estimation.schoenfeld import scaled_residuals, transformed_times, trend_statistics
from firstevent.models.formula import Terms
from firstevent.models.formula.splines import spline_basis
from firstevent.models.linear_predictor import Training, Uncertainty

TEST_COLUMNS = ["term", "statistic", "df", "p_value"]


def coefficient_table(names: list[str], coef: Floats, uncertainty: Uncertainty | None, level: float) -> pd.DataFrame:
    """Hazard ratios with Wald's limits and p-values, which are missing without an `uncertainty`."""
    se, df = np.full((2, len(coef)), np.nan)
    if uncertainty is not None:
        se, df = np.sqrt(uncertainty.covariance.diagonal()), uncertainty.df
    margin = t_quantile(level, df) * se
    with np.errstate(over="ignore"):  # a column in tiny units can have an infinite ratio
        ratios = {"hazard_ratio": np.exp(coef), "lower": np.exp(coef - margin), "upper": np.exp(coef + margin)}
    p_value = 2 * special.stdtr(df, -np.abs(coef / np.where(se > 0, se, np.nan)))
    return pd.DataFrame({"term": pd.Series(names, dtype=str), "coef": coef, "se": se, **ratios, "p_value": p_value})


def wald_table(terms: Terms, coef: Floats, uncertainty: Uncertainty) -> pd.DataFrame:
    """Wald's test of all the columns of each variable, and then of each interaction."""
    blocks = terms.by_variable
    blocks |= {label: own for (label, own), term in zip(terms.by_term.items(), terms.terms, strict=True) if term[1:]}
    rows = []
    for label, block in blocks.items():
        covariance = uncertainty.covariance[np.ix_(block, block)]
        se = np.sqrt(np.where(covariance.diagonal() > 0, covariance.diagonal(), 1.0))
        z = coef[block] / se
        statistic = float(z @ np.linalg.lstsq(covariance / se / se[:, None], z)[0])
        rows.append(
            (label, statistic, len(block), hotelling_p_value(statistic, len(block), uncertainty.df[block].min()))
        )
    return pd.DataFrame(rows, columns=TEST_COLUMNS)


def trend_table(terms: Terms, training: Training, transform: str) -> pd.DataFrame:
    """The test of proportional hazards for each term, and for all together."""
    blocks = terms.by_term | ({"GLOBAL": list(range(len(terms.names)))} if terms.names else {})
    statistics = []
    for fit in training.fits:
        time = transformed_times(fit.sets, transform)
        statistics.append(trend_statistics(fit, time, list(blocks.values()), robust=training.robust_tests))
        fit.release()
    pooled = (
        _pooled_test(each, len(block)) for each, block in zip(np.transpose(statistics), blocks.values(), strict=True)
    )
    return pd.DataFrame([(label, *test) for label, test in zip(blocks, pooled, strict=True)], columns=TEST_COLUMNS)


def with_reason(tests: pd.DataFrame) -> pd.DataFrame:
    """The same table, with a warning that says why any p-value is missing."""
    if terms := list(dict.fromkeys(tests["term"][tests["p_value"].isna()])):
        warnings.warn(
            f"there is no p-value for {terms}: the clusters, or the times of events, are too few for so many columns",
            stacklevel=3,
        )
    return tests


def _pooled_test(statistics: Floats, df: int) -> tuple[float, int, float]:
    """One chi-squared test or, from several imputations, the D2 statistic of Li et al. (1991) times `df`."""
    m = len(statistics)
    increase = float(between_variance(np.sqrt(statistics))) if m > 1 else 0.0
    if not increase > 1e-12:
        return statistics.mean(), df, special.chdtrc(df, statistics.mean())
    ratio = max(statistics.mean() / df - (m + 1) / (m - 1) * increase, 0.0) / (1 + increase)
    return ratio * df, df, special.fdtrc(df, df ** (-3 / m) * (m - 1) * (1 + 1 / increase) ** 2, ratio)


def residual_table(names: list[str], coef: Floats, training: Training, transform: str, level: float) -> pd.DataFrame:
    """The scaled Schoenfeld residuals, averaged over imputations, with a spline through them."""
    residuals, variance = np.zeros((len(coef), len(training.fits[0].sets.events))), np.zeros(len(coef))
    for fit in training.fits:
        order = np.argsort(fit.sets.events)
        residuals += scaled_residuals(fit)[:, order] / len(training.fits)
        variance += fit.covariance(sandwich=False).diagonal() * fit.sets.event_weight.sum() / len(training.fits)
        fit.release()
    sets = fit.sets
    position, weight = transformed_times(sets, transform)[order], sets.event_weight[order]
    knots = np.unique(np.quantile(position, [0.05, 0.35, 0.65, 0.95])).tolist()
    basis = np.array([np.ones(len(position)), *(spline_basis(position, knots) if len(knots) > 2 else [position])])
    basis /= np.maximum(np.abs(basis).max(axis=1, keepdims=True), 1e-300)
    projection = np.linalg.pinv((basis * weight) @ basis.T) @ (basis * weight)
    smooth = residuals @ projection.T @ basis
    leverage = np.sum(basis * (projection @ projection.T @ basis), axis=0)
    margin = t_quantile(level) * np.sqrt(np.outer(variance, leverage))
    return pd.DataFrame(
        {
            "term": np.repeat(np.array(names, object), len(order)),
            "time": np.tile(sets.timeline.time[sets.events[order]], len(names)),
            "transformed_time": np.tile(position, len(names)),
            "residual": residuals.ravel(),
            "smooth": smooth.ravel(),
            "lower": (smooth - margin).ravel(),
            "upper": (smooth + margin).ravel(),
            "coef": coef.repeat(len(order)),
        }
    )
