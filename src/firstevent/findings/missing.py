"""The finding about people who lack a predictor."""

from firstevent.core.errors import NotEstimableError
from firstevent.core.words import percent, plural
from firstevent.findings.evidence import Evidence
from firstevent.findings.finding import Finding

A_FEW = 5


def missing_predictors(evidence: Evidence) -> Finding | str:
    """More than a few rows were left out for missing values."""
    about = evidence.about
    left_out = about["n_left_out"]
    if not left_out:
        if not about["n_imputations"]:
            raise NotEstimableError("the report was not told of anyone left out for missing values")
        return f"missing values were imputed {about['n_imputations']:,} times, and the results pooled"
    share = left_out / (left_out + about["n_rows"])
    rows = (
        f"{plural(left_out, 'row')} ({percent(share)}) {'was' if left_out == 1 else 'were'} left out for missing values"
    )
    if left_out <= A_FEW and share < 0.05:
        return f"only {rows}"
    return Finding(
        "serious" if share >= 0.25 else "warning" if share >= 0.02 else "info",
        rows,
        f"{rows}. The figures describe the rest, and are biased if those left out fare differently.",
        "If it is predictors that are missing, impute them and validate the model on everyone.",
    )
