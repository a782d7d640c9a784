"""The characteristics of a cohort, as in a paper's first table, in a form that describes no one person."""

import math
from typing import Any

import numpy as np

from firstevent.core.covariates import Covariates
from firstevent.core.outcome import Outcome
from firstevent.core.types import Bools, Floats
from firstevent.core.variables import FEWEST_PEOPLE

MOST_VARIABLES, MOST_LEVELS, MOST_CODES = 50, 12, 5
FEWEST_FOR_QUARTILES = 4 * FEWEST_PEOPLE
OTHER = "(other)"

_COLUMNS = ("variable", "level", "n", "share", "median", "lower_quartile", "upper_quartile", "n_missing", "note")


def characteristics(
    y: Outcome, covariates: Covariates, codes: Floats, imputed: dict[str, Bools] | None = None
) -> list[dict[str, Any]]:
    """A row for each number, with its quartiles, and for each level of a category, with its count and share.

    A number with few values counts as a category. Someone with several rows is described by their earliest. Shares
    and quartiles use the sampling weights. Cells that were `imputed`, by column name, count as missing.
    """
    rows: Any = slice(None)
    if y.id is not None:
        # Of landmarks, the earliest has the longest duration. The covariates settle ties, so that row order does not.
        start = np.zeros(len(y)) if y.entry is None else y.entry
        order = np.lexsort((np.nansum(codes[:, :MOST_VARIABLES], axis=1), -y.duration, start, y.id))
        rows = order[np.diff(y.id[order], prepend=-1) != 0]
    weight, table = None if y.weight is None else y.weight[rows], []
    for j, name in enumerate(covariates.names[:MOST_VARIABLES]):
        values = codes[rows, j]
        known = ~np.isnan(values) & (~imputed[name][rows] if imputed and name in imputed else True)
        found = _describe(values[known], None if weight is None else weight[known], covariates.categories[j])
        about = {"variable": name, "n_missing": int(len(known) - known.sum())}
        table += [dict.fromkeys(_COLUMNS) | about | row for row in found]
    if len(covariates.names) > MOST_VARIABLES:
        table[-1]["note"] = f"Only the first {MOST_VARIABLES} of {len(covariates.names):,} covariates are described."
    return table


def _describe(values: Floats, weight: Floats | None, labels: list[str] | None) -> list[dict[str, Any]]:
    if len(values) < FEWEST_PEOPLE or (weight is not None and not weight.any()):
        return [{"n": len(values)}]
    if labels is not None:
        return _levels(values.astype(np.intp), weight, labels)
    if len(np.unique(values[:1000])) <= MOST_CODES and len(distinct := np.unique(values)) <= MOST_CODES:
        return _levels(distinct.searchsorted(values), weight, [f"{value:.10g}" for value in distinct])
    if np.count_nonzero(weight if weight is not None else np.ones(len(values))) < FEWEST_FOR_QUARTILES:
        return [{"n": len(values)}]
    shares = np.array([0.25, 0.5, 0.75]) - 1e-12  # weights that sum to a share exactly reach it, whatever their scale
    quartiles = np.quantile(values, shares, weights=weight, method="inverted_cdf")
    # Rounding to about a fiftieth of the spread keeps a quartile from being somebody's exact measurement.
    spread = quartiles[2] - quartiles[0] or abs(quartiles[1]) or 1.0
    low, median, high = (round(float(value), 1 - math.floor(math.log10(spread))) + 0.0 for value in quartiles)
    return [{"n": len(values), "median": median, "lower_quartile": low, "upper_quartile": high}]


def _levels(level: Any, weight: Floats | None, labels: list[str]) -> list[dict[str, Any]]:
    """The commonest levels. The rest are pooled, with the smallest of those if they would be too few alone."""
    n, total = np.bincount(level, minlength=len(labels)), np.bincount(level, weight, len(labels))
    commonest = np.argsort(-n, kind="stable")[:MOST_LEVELS]
    shown = commonest[n[commonest] >= FEWEST_PEOPLE]
    if 0 < n.sum() - n[shown].sum() < FEWEST_PEOPLE:
        shown = shown[:-1]
    members = [(labels[k], np.arange(len(labels)) == k) for k in np.sort(shown)]
    members.append((OTHER, ~np.isin(np.arange(len(labels)), shown)))
    return [
        {"level": label, "n": int(n[own].sum()), "share": float(total[own].sum() / total.sum())}
        for label, own in members
        if n[own].any()
    ]
