"""The checks and the verdict of a `Ranking`, which can be judged only on the order in which it puts people."""

from collections.abc import Mapping

from firstevent.findings import predictions
from firstevent.findings.checks import CHECKS, Check
from firstevent.findings.evidence import Evidence
from firstevent.findings.finding import Finding, full_sentence
from firstevent.findings.verdict import LIMITS, how_it_ranks


def reversed_order(evidence: Evidence) -> Finding | str:
    """Cases have clearly lower scores than non-cases."""
    found = predictions.reversed_order(evidence)
    if isinstance(found, str):
        return found
    return found._replace(
        brief="its order looks reversed",
        evidence=found.evidence.replace("lower risks", "lower scores"),
        next_step="A Ranking takes higher to mean a greater risk. If here it means a smaller one, change the sign.",
    )


RANKING_CHECKS: dict[str, Check] = {
    "reversed-predictions": reversed_order,
    **{code: run for code, run in CHECKS.items() if code in LIMITS and code != "coarse-times"},
}


def ranking_verdict(evidence: Evidence, raised: Mapping[str, Finding]) -> str:
    """Say how it ranks, what qualifies that, and what cannot be judged."""
    words, _ = how_it_ranks(evidence, "reversed-predictions" in raised)
    limits = [full_sentence(raised[code].brief) for code in LIMITS if code in raised and not raised[code].negligible]
    if "reversed-predictions" in raised:
        limits.append(raised["reversed-predictions"].next_step)
    return " ".join([f"The score {words}.", "It gives no risks, so it has no calibration to judge.", *limits])
