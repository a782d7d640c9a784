"""The scores of rival models and their differences, for everyone or for one slice."""

from collections.abc import Container, Mapping, Sequence

from firstevent.core.estimate import Estimate, compare
from firstevent.metrics.sample import Sample
from firstevent.metrics.scores import Score, scores_of
from firstevent.metrics.smooth import SmoothCurve
from firstevent.studies.pooling import over_repeats
from firstevent.studies.results import Scores

CONTRASTED = ("oe_ratio", "intercept", "slope", "brier", "scaled_brier", "auc", "c_index")


def score_repeats(repeats: Sequence[Sample], keep: Container[str]) -> tuple[Scores, SmoothCurve | None]:
    """The scores averaged over any repeats, with influence values for those in `keep`, and the first one's curve."""
    scores, curve = scores_of(repeats[0], keep if len(repeats) == 1 else None)
    return over_repeats([scores, *(scores_of(each)[0] for each in repeats[1:])]), curve


def contrasts_with(scores: Scores, earlier: Mapping[str, Scores]) -> dict[str, Scores]:
    """A model's differences from each earlier one, on the same people."""

    def contrast(a: Score, b: Score) -> Score:
        if isinstance(a, Estimate) and isinstance(b, Estimate):
            return compare(a, b).without_influence()
        return "one of the models lacks this statistic"

    return {
        model: {name: contrast(scores[name], its[name]) for name in CONTRASTED if name in scores and name in its}
        for model, its in earlier.items()
    }


def without_influence(scores: Scores) -> Scores:
    """The same scores in constant memory."""
    return {name: score.without_influence() if isinstance(score, Estimate) else score for name, score in scores.items()}
