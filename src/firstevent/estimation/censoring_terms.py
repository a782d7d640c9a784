"""The columns of a report's censoring model: a few uncorrelated summaries of the risks and the covariates."""

from collections.abc import Sequence

import numpy as np

from firstevent.core.covariates import Covariates
from firstevent.core.links import BOUNDARY_MARGIN, cloglog
from firstevent.core.outcome import Outcome
from firstevent.core.types import Floats

_SAMPLED_ROWS = 50_000


def censoring_terms(
    y: Outcome, risks: Sequence[Floats], X: tuple[Covariates, Floats] | None, budget: int
) -> tuple[Floats, int]:
    """At most `budget` uncorrelated columns, those of the risks first, and how many those are."""
    transformed = [cloglog(np.clip(risk, BOUNDARY_MARGIN, 1 - BOUNDARY_MARGIN)) for risk in risks]
    covariates = [] if X is None else _numeric_columns(*X, budget)
    # The directions come from rows spread evenly in time order, so that they do not depend on the rows' order.
    rows = y.timeline.order[:: -(-len(y) // _SAMPLED_ROWS)]
    of_risks = _components([*transformed, *risks], [], rows, -(-budget // 2) if covariates else budget)
    of_covariates = _components(covariates, of_risks, rows, budget - len(of_risks))
    return np.array([*of_risks, *of_covariates]).reshape(-1, len(y)).T, len(of_risks)


def _numeric_columns(covariates: Covariates, codes: Floats, budget: int) -> list[Floats]:
    """Numbers, with the mean for a missing value, and indicators of missingness and of common categories."""
    columns = []
    for column, labels in zip(codes.T, covariates.categories, strict=True):
        missing = np.isnan(column)
        if labels is not None:
            common = np.argsort(-np.bincount(column[~missing].astype(int)), kind="stable")[:budget]
            columns += [column == code for code in common]
        elif not missing.all():
            columns.append(np.where(missing, column[~missing].mean(), column) if missing.any() else column)
        columns += [missing] * bool(missing.any())
    return columns


def _components(columns: list[Floats], given: list[Floats], rows: np.ndarray, most: int) -> list[Floats]:
    """The leading principal components of the standardised `columns`, after taking out the components `given`."""
    columns = [column for column in columns if np.std(column[rows]) > 1e-9 * np.abs(column[rows]).max()]
    if not columns:
        return []
    sample = np.array([column[rows] for column in columns], float)
    centre, scale = sample.mean(axis=1), sample.std(axis=1)
    sample = (sample - centre[:, None]) / scale[:, None]
    earlier = np.array([component[rows] for component in given]).reshape(len(given), len(rows))
    overlap = sample @ earlier.T / len(rows)
    sample -= overlap @ earlier
    variances, directions = np.linalg.eigh(sample @ sample.T / len(rows))
    components = []
    for variance, direction in list(zip(variances[::-1], directions.T[::-1], strict=True))[:most]:
        if variance > 1e-3:
            loading = direction / np.sqrt(variance)
            parts = zip([*loading / scale, *-loading @ overlap], [*columns, *given], strict=True)
            components.append(sum(factor * column for factor, column in parts) - loading @ (centre / scale))
    return components
