"""The commands that make a report without a table of people: ``demo``, ``pool`` and ``render``."""

import pandas as pd

import firstevent as fe
from firstevent.cli.options import Demo, Pool, Render
from firstevent.cli.outputs import Outputs
from firstevent.cli.terminal import say
from firstevent.cli.values import named_by_file
from firstevent.core.outcome import Outcome
from firstevent.files.event_codes import reading

_DEMO_CREDIT = (
    "Data: the Rotterdam cohort (Royston and Altman, BMC Med Res Methodol 2013;13:33), "
    "from R's survival package, under the LGPL, version 2 or later."
)


def run_demo(options: Demo) -> None:
    """Fit to one half of the Rotterdam cohort and validate on the other."""
    outputs = Outputs(options.output)
    say(_DEMO_CREDIT)
    (X_train, y_train), (X, y) = _rotterdam("train"), _rotterdam("valid")
    say(f"Fitting cause-specific Cox models to {len(y_train):,} women, to predict five-year risks for the others.")
    model = fe.CauseSpecificCox().fit(X_train, y_train)
    say(reading(y))
    say("Only the first event counts, so 'death' is death before recurrence.")
    report = fe.validate(
        y,
        {"cox": model},
        X=X,
        horizon=5,
        source="held-out",
        time_unit="years",
        population="Women with primary breast cancer, Rotterdam tumour bank",
        notes=[_DEMO_CREDIT],
    )
    outputs.publish(report)


def _rotterdam(half: str) -> tuple[pd.DataFrame, Outcome]:
    X, y = fe.datasets.load_rotterdam(return_X_y=True, half=half)
    event = y["event"].map({0: "censored", 1: "recurrence", 2: "death"})
    return X, Outcome(y["duration"] / 365.25, event, "censored", causes=["recurrence", "death"])


def run_pool(options: Pool) -> None:
    """Pool the centres' own reports, each named after its file."""
    Outputs(options.output, options.files).publish(fe.pool(named_by_file(options.files, "pool")))


def run_render(options: Render) -> None:
    """Write a saved report in other forms."""
    Outputs(options.output, [options.file]).publish(fe.Report.from_json(options.file))
