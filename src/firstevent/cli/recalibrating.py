"""The ``recalibrate`` command."""

import pandas as pd

import firstevent as fe
from firstevent.cli.inputs import open_cohort
from firstevent.cli.options import Recalibrate
from firstevent.cli.terminal import say, show
from firstevent.cli.values import input_files
from firstevent.core.progress import stage
from firstevent.files.atomic import check_outputs
from firstevent.files.equation_files import is_equation_file
from firstevent.files.event_codes import chosen_causes
from firstevent.files.features import Features


def run_recalibrate(options: Recalibrate) -> None:
    """Correct a saved model by the follow-up in a file, and save the result."""
    check_outputs([options.out], input_files(options.model, options.file))
    with stage("Reading"):
        features = Features([inner := fe.load_model(options.model)])
        causes = [] if options.cause is None else [options.cause]
        follow_up = open_cohort(options, features.names, [*causes, *features.causes])
        follow_up.keep_out(used := features.find(follow_up.inputs), "model")
        y = follow_up.read(features.needed(follow_up.inputs), used)
        X = features.read(follow_up.inputs)
        follow_up.inputs.close()
    cause = chosen_causes(causes, y.causes)[0] if causes else None
    with stage("Fitting"):
        model = fe.Recalibrated(
            inner, horizon=options.horizons or None, method=options.method, censoring=options.censoring, cause=cause
        ).fit(X, y)
    fe.save_model(model.equation() if is_equation_file(options.out) else model, options.out)
    rows = [
        (cause, time, each.method, each.intercept, ", ".join(f"{slope:.4g}" for slope in each.slopes))
        for cause, corrections in zip(model.predicted_causes_, model.corrections_, strict=True)
        for time, each in zip(model.anchors_, corrections, strict=True)
    ]
    table = pd.DataFrame(rows, columns=["cause", "time", "method", "intercept", "slopes"])
    show(table.to_string(index=False, float_format="{:.4g}".format))
    say(f"Wrote {options.out}. Judge it on other people than these")
