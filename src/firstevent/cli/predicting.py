"""The ``predict`` command."""

import sys
from dataclasses import dataclass
from typing import Any

import numpy as np

import firstevent as fe
from firstevent.cli.fitting import takes_missing
from firstevent.cli.follow_up import chosen_causes
from firstevent.cli.inputs import Inputs, input_files
from firstevent.cli.options import FileOptions
from firstevent.cli.risks import horizon_text
from firstevent.cli.terminal import say
from firstevent.core.checks import check_time
from firstevent.core.errors import InputError
from firstevent.core.limits import MAX_PREDICTION_CELLS
from firstevent.core.types import Cause
from firstevent.files.atomic import check_outputs
from firstevent.files.writing import Copy, table_format
from firstevent.models.predict import model_causes
from firstevent.models.registry import WRAPPERS, model_name


@dataclass(frozen=True)
class Request:
    """The risks that are asked for."""

    horizons: list[float]
    causes: list[str]
    name: str | None
    extrapolate: bool

    def columns(self, model: Any) -> dict[str, tuple[Cause, float]]:
        """The name, cause and horizon of each column to add."""
        return {
            f"risk_{self.name or model_name(model)}_{cause}_{horizon_text(check_time(horizon))}": (cause, horizon)
            for cause in chosen_causes(self.causes, model_causes(model) or ())
            for horizon in self.horizons
        }


def run_predict(model_file: str, file: str, out: str, request: Request, reading: FileOptions) -> None:
    """Write the table in `file` to `out`, with the risks that the saved model predicts."""
    table_format(out, "out")
    check_outputs([] if out == "-" else [out], input_files(model_file, file))
    model = fe.load_model(model_file)
    added, fitted = request.columns(model), _innermost(model).covariates_
    inputs = Inputs(file, fitted.names, reading)
    positions = inputs.find_fitted(fitted)
    copy = Copy(inputs.table, added, ". Give the model another --name")
    if len(copy) * len(added) > MAX_PREDICTION_CELLS:
        raise InputError(f"{len(copy):,} rows of {len(added):,} risks are over the limit of {MAX_PREDICTION_CELLS:,}")
    kept = inputs.read([] if takes_missing(_innermost(model)) else positions, positions, "Left the risks empty in")
    X = inputs.as_fitted(fitted)
    inputs.close()
    if (first := model.time_grid_[0]) > min(request.horizons):
        say(f"Warning: the model saw no event before time {first:g}. Is --horizon in the unit of its durations?")
    risks = {name: np.full(len(copy), np.nan) for name in added}
    for name, (cause, horizon) in added.items():
        risk = model.predict_risk(X, cause=cause, horizon=horizon, extrapolate=request.extrapolate)
        risks[name][slice(None) if kept is None else kept] = risk
    for note in copy.write(sys.stdout.buffer if out == "-" else out, risks):
        say(note)
    sys.stdout.flush()
    say(f"Wrote {len(copy):,} rows to {'standard output' if out == '-' else out}, adding {', '.join(added)}")


def _innermost(model: Any) -> Any:
    """The model that reads the features, inside any recalibrations."""
    return _innermost(model.model) if model_name(model) in WRAPPERS else model
