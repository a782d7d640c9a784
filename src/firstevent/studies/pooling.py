"""The second step of the road: one set of results from several draws."""

from collections.abc import Mapping
from dataclasses import replace

from firstevent.core.estimate import Estimate
from firstevent.core.predictions import Key
from firstevent.estimation.pooling import with_variation
from firstevent.resampling.replicates import Replicates
from firstevent.studies.estimate import Results, Scores


def over_refits(key: Key, results: Results, refits: Mapping[Key, Replicates]) -> Results:
    """Add the variation between bootstrap refits to each score, and that of the paired differences to each contrast."""

    def widened(scores: Scores, minus: Replicates | None = None) -> Scores:
        return {
            name: with_variation(score, refits[key].spread(name, minus)) if isinstance(score, Estimate) else score
            for name, score in scores.items()
        }

    contrasts = {model: widened(each, refits[key._replace(model=model)]) for model, each in results.contrasts.items()}
    return replace(results, scores=widened(results.scores), contrasts=contrasts)
