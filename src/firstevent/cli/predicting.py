"""The ``predict`` command."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

import firstevent as fe
from firstevent.cli.inputs import open_table
from firstevent.cli.options import FileOptions, Predict, PredictOptions
from firstevent.cli.terminal import say, writing
from firstevent.cli.values import input_files
from firstevent.core.arguments import argument_called
from firstevent.core.checks import check_time
from firstevent.core.errors import InputError
from firstevent.core.limits import MAX_PREDICTION_CELLS
from firstevent.core.progress import stage
from firstevent.core.types import Cause, Floats
from firstevent.files.atomic import check_outputs
from firstevent.files.event_codes import chosen_causes
from firstevent.files.features import Features
from firstevent.files.numbers import numbers
from firstevent.files.risks import horizon_text
from firstevent.files.spelling import as_label
from firstevent.files.writing import Copy, table_format
from firstevent.models.any_model import model_causes
from firstevent.models.predict import predict_curves
from firstevent.models.registry import model_name


def run_predict(command: Predict) -> None:
    """Write a copy of a table, with the risks that a saved model predicts."""
    model_file, file, options = command.model, command.file, command.risks
    table_format(options.out, "out")
    check_outputs([] if options.out == "-" else [options.out], input_files(model_file, file))
    model = fe.load_model(model_file)
    name = options.name or (Path(model_file).stem if model_name(model) == "equation" else model_name(model))
    add_risks(model, name, file, options, command.reading)


def add_risks(
    model: Any, name: str, file: str, options: PredictOptions, reading: FileOptions, intervals: bool = False
) -> None:
    """The work of ``predict``, for a `model` called `name`. Only one that was just fitted can give `intervals`."""
    features, targets, out = Features([model]), _targets(model, name, options), options.out
    parts = ("risk", "se", "lower", "upper") if intervals else ("risk",)
    added = [f"{part}_{target}" for target in targets for part in parts]
    start: Any = None if options.start is None else as_label(options.start, numeric=True)
    with stage("Reading"):
        inputs = open_table(file, [*features.names, *([start] if isinstance(start, str) else [])], reading)
        starts = [inputs.table.find(start, "--start")] if isinstance(start, str) else []
        positions, copy = features.find(inputs), Copy(inputs.table, added, ". Give the model another --name")
        if len(copy) * len(added) > MAX_PREDICTION_CELLS:
            raise InputError(f"{len(copy):,} rows of {len(added):,} risks are over the limit, {MAX_PREDICTION_CELLS:,}")
        kept = inputs.read([*features.needed(inputs), *starts], positions, "Left the risks empty in")
        X, start = features.read(inputs), numbers(inputs.columns[starts[0]]) if starts else start
        inputs.close()
    if options.horizons and not hasattr(model, "horizons_") and (first := model.time_grid_[0]) > min(options.horizons):
        say(f"Warning: the model saw no event before time {first:g}. Is --horizon in the unit of its durations?")
    columns = {column: np.full(len(copy), np.nan) for column in added}
    with stage("Predicting"):
        for column, values in _predicted(model, X, start, targets, options.extrapolate, intervals):
            columns[column][slice(None) if kept is None else kept] = values
    with stage("Writing"):
        _write(copy, out, columns)
    say(f"Wrote {len(copy):,} rows to {'standard output' if out == '-' else out}, adding {', '.join(added)}")


def _targets(model: Any, name: str, options: PredictOptions) -> dict[str, tuple[Cause, float, bool]]:
    """By the end of each new column's name: its cause, its time, and whether that time counts from the start."""
    if options.ahead and options.start is None:
        raise InputError("--next counts from --start, so it needs that")
    horizons = options.horizons or ([] if options.ahead else Features([model]).horizons())
    since = "" if options.start is None else f"_from_{options.start}"
    times = {horizon_text(check_time(time)): (time, False) for time in horizons}
    times |= {f"next_{horizon_text(check_time(time, 'next'))}": (time, True) for time in options.ahead or []}
    return {
        f"{name}_{cause}_{text}{since}": (cause, *time)
        for cause in chosen_causes(options.causes or [], model_causes(model) or ())
        for text, time in times.items()
    }


def _predicted(
    model: Any, X: Any, start: Any, targets: dict[str, tuple[Cause, float, bool]], extrapolate: bool, intervals: bool
) -> Iterator[tuple[str, Floats]]:
    if start is None and not intervals:  # one pass gives every cause and horizon
        causes = list(dict.fromkeys(cause for cause, _, _ in targets.values()))
        times = list(dict.fromkeys(time for _, time, _ in targets.values()))
        risks = predict_curves(model, X, causes, np.array(times), extrapolate=extrapolate)
        for name, (cause, time, _) in targets.items():
            yield f"risk_{name}", risks[:, causes.index(cause), times.index(time)]
        return
    for name, (cause, time, from_start) in targets.items():
        asked = {"cause": cause, "horizon": start + time if from_start else time, "extrapolate": extrapolate}
        if intervals:
            table = model.predict_risk_interval(X, **asked)
            yield from ((f"{part}_{name}", table[part].to_numpy()) for part in table)
        else:
            with argument_called("horizon", "--start + --next" if from_start else "--horizon"):
                risks = model.predict_risk(X, **asked, start=start)
            yield f"risk_{name}", risks


def _write(copy: Copy, out: str, columns: dict[str, Any]) -> None:
    notes = []
    if out != "-":
        notes = copy.write(out, columns)
    else:
        with writing(sys.stdout):
            notes = copy.write(sys.stdout.buffer, columns)
            sys.stdout.flush()
    for note in notes:
        say(note)
