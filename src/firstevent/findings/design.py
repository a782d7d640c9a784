"""Findings that the sampling design leaves less information than the number of rows suggests."""

from firstevent.core.errors import NotEstimableError
from firstevent.core.words import percent
from firstevent.findings.evidence import Evidence
from firstevent.findings.finding import Finding

ENOUGH_CLUSTERS, VERY_FEW_CLUSTERS = 30, 15
ENOUGH_EFFECTIVE, VERY_FEW_EFFECTIVE = 500, 30


def few_clusters(evidence: Evidence) -> Finding | str:
    """The intervals rest on the variation between few clusters, or between a few large ones."""
    if not (n_clusters := evidence.about["n_clusters"]):
        raise NotEstimableError("no clusters were given")
    df = evidence.row("weights")["degrees_of_freedom"]
    as_many = round(df + 1)
    counted = f"{n_clusters:,} clusters"
    counted += f", whose unequal sizes make them count as about {as_many:,}" if as_many < 0.9 * n_clusters else ""
    if as_many >= ENOUGH_CLUSTERS:
        return f"there are {counted}"
    return Finding(
        "warning" if as_many < VERY_FEW_CLUSTERS else "info",
        f"the intervals rest on only {counted}",
        f"The standard errors come from the variation between only {counted}. The intervals allow for that, by "
        f"Student's distribution on {df:.3g} degrees of freedom, but are approximate, and the tests have little power.",
        "Read the intervals as rough, and look at each cluster's own figures.",
    )


def dominant_weights(evidence: Evidence) -> Finding | str:
    """The sampling weights are so unequal that much of the sample counts for little."""
    if not evidence.about["weighted"]:
        return "there are no sampling weights"
    row = evidence.row("weights")
    effective = row["effective_rows"]
    units = "people" if evidence.about["n_rows"] == evidence.about["n"] else "rows"
    counted = f"the sampling weights make {row['n_weighted']:,} {units} count as about {effective:,.0f}"
    if not row["weights_dominate"]:
        return counted
    return Finding(
        "serious" if effective < VERY_FEW_EFFECTIVE else "warning" if effective < ENOUGH_EFFECTIVE else "info",
        counted,
        f"Because they are so unequal, {counted}; the heaviest has {percent(row['heaviest_share'])} of the total "
        "weight. The intervals allow for that, but are approximate. No weight is capped.",
        "Check that the largest weights are right, and whether the results hold without them.",
    )
