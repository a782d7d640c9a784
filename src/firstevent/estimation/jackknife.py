"""The covariance of a partial likelihood's coefficients, by the jackknife where clusters are few."""

import numpy as np

from firstevent.core.arrays import kish_size
from firstevent.core.timeline import Timeline
from firstevent.core.types import Floats
from firstevent.estimation.partial_likelihood import PartialLikelihood

ENOUGH_CLUSTERS, ENOUGH_EFFECTIVE_CLUSTERS, MANY_CLUSTERS = 30, 20, 200


def coef_covariance(fit: PartialLikelihood, *, sandwich: bool) -> Floats:
    """The inverse information, or the `sandwich`, which the jackknife replaces if clusters are few."""
    if sandwich and len(fit.beta) and has_few_clusters(fit.sets.timeline):
        return _jackknife(fit)
    return fit.covariance(sandwich=sandwich)


def coef_df(fit: PartialLikelihood, df: float) -> Floats:
    """Each coefficient's degrees of freedom, which are at most `df`.

    A cluster-level covariate rests on the few clusters in which it is extreme. The jackknife allows for that. For the
    sandwich of a moderate number, Satterthwaite's rule is applied to each cluster's share of the information.
    """
    timeline = fit.sets.timeline
    if timeline.cluster is None or has_few_clusters(timeline) or timeline.n_units > MANY_CLUSTERS or not len(fit.beta):
        return np.full(len(fit.beta), df)
    shares = timeline.unit_sums((np.linalg.solve(fit.information, fit.design.z) ** 2 * fit.exposure).T)
    effective = shares.sum(axis=0) ** 2 / np.maximum((shares**2).sum(axis=0), 1e-300)
    return np.clip(effective, 1, df)


def has_few_clusters(timeline: Timeline) -> bool:
    """Whether clusters are so few, or so unequal, that the sandwich is clearly too small."""
    if timeline.cluster is None:
        return False
    share = timeline.cluster_shares
    return len(share) < ENOUGH_CLUSTERS or kish_size(share) < ENOUGH_EFFECTIVE_CLUSTERS


def _jackknife(fit: PartialLikelihood) -> Floats:
    """Leave out each of the largest clusters, and take one Newton step. For the others, the influence values do."""
    timeline = fit.sets.timeline
    size = timeline.unit_sums(timeline.weight)
    changes = -timeline.unit_sums(fit.coef_influence)
    for cluster in np.argsort(-size, kind="stable")[: min(ENOUGH_CLUSTERS, np.count_nonzero(size))]:
        sets = fit.sets.reweighted(timeline.weight * (timeline.cluster != cluster))
        rest = PartialLikelihood(sets, fit.design, fit.penalty, fit.beta)
        if np.isfinite(rest.value):  # least squares, since a column may vary in this cluster alone
            changes[cluster] = np.linalg.lstsq(rest.information, rest.score, rcond=1e-10)[0] / fit.design.scale
    changes = changes[size > 0] - changes[size > 0].mean(axis=0)
    return changes.T @ changes * (1 - 1 / len(changes))
