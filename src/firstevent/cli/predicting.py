"""The ``predict`` command."""

import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

import firstevent as fe
from firstevent.cli.fitting import takes_missing
from firstevent.cli.follow_up import chosen_causes
from firstevent.cli.inputs import Inputs, categories, input_files
from firstevent.cli.options import FileOptions
from firstevent.cli.risks import horizon_text
from firstevent.cli.terminal import say, send
from firstevent.core.checks import check_time
from firstevent.core.errors import InputError
from firstevent.core.limits import MAX_PREDICTION_CELLS
from firstevent.core.types import Bools, Cause
from firstevent.core.words import listing
from firstevent.files.atomic import check_outputs, staged
from firstevent.files.column import MISSING, Column
from firstevent.files.export import table_format, with_decimal_points, write_table
from firstevent.files.numbers import numbers
from firstevent.files.spelling import as_label, folded, label_key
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
    suffix = table_format(out)
    check_outputs([] if out == "-" else [out], input_files(model_file, file))
    model = fe.load_model(model_file)
    added = request.columns(model)
    inputs = Inputs(file, _innermost(model).covariates_.names, reading)
    if clash := [name for name in inputs.table.names if folded(name) in map(folded, added)]:
        raise InputError(f"{inputs.table.title} already has a column {clash[0]!r}. Give the model another --name")
    table, X, kept = _read(inputs, _innermost(model), len(added))
    from_text = bool(inputs.table.source.separator)
    if from_text and (reading.decimal or ("," if inputs.table.source.separator == ";" else ".")) == ",":
        table, respelt = with_decimal_points(table)
        if respelt:
            say(f"Decimal commas are written as points in {listing(map(repr, respelt))}.")
    if (first := model.time_grid_[0]) > min(request.horizons):
        say(f"Warning: the model saw no event before time {first:g}. Is --horizon in the unit of its durations?")
    inputs.close()
    for name, (cause, horizon) in added.items():
        risk = np.full(len(table), np.nan)
        risk[kept] = model.predict_risk(X, cause=cause, horizon=horizon, extrapolate=request.extrapolate)
        table = table.append_column(name, pa.array(risk, mask=~kept))
    for note in _write(table, out, suffix, from_text):
        say(note)
    say(f"Wrote {len(table):,} rows to {'standard output' if out == '-' else out}, adding {', '.join(added)}")


def _innermost(model: Any) -> Any:
    """The model that reads the features, inside any recalibrations."""
    return _innermost(model.model) if model_name(model) in WRAPPERS else model


def _read(inputs: Inputs, model: Any, n_added: int) -> tuple[pa.Table, pd.DataFrame, Bools]:
    """The whole table as it is stored, the model's features, and the rows that they are for."""
    table, fitted = inputs.table, model.covariates_
    if fitted.names and not fitted.named:
        raise InputError("the model was fitted to an array, so its features have no names. Fit it to a data frame")
    positions = [table.find(name, "the model") for name in fitted.names]
    cells, rows = table.cells(range(len(table.names)))
    stored = pa.table(list(cells.values()), table.source.names)
    if len(stored) * n_added > MAX_PREDICTION_CELLS:
        raise InputError(f"{len(stored):,} rows of {n_added:,} risks are over the limit of {MAX_PREDICTION_CELLS:,}")
    inputs.columns = {j: table.column(j, cells[j], rows) for j in positions}
    missing = {} if takes_missing(model) else {column.name: column.missing for column in inputs.columns.values()}
    kept = inputs.require(missing, "Left the risks empty in")
    kept = np.ones(len(stored), bool) if kept is None else kept
    features = zip(fitted.names, positions, fitted.categories, strict=True)
    X = {name: _as_fitted(inputs.columns[j], labels) for name, j, labels in features}
    return stored, pd.DataFrame(X, pd.RangeIndex(int(kept.sum())), copy=False), kept


def _as_fitted(column: Column, fitted: list[str] | None) -> Any:
    """A feature as the model knows it: numbers, or labels spelt as they were at fitting."""
    if fitted is None:
        return numbers(column, advice=". The model was fitted to numbers")
    own = {as_label(label): label for label in fitted}
    if len(set(map(label_key, own))) < len(fitted) or own.keys() & MISSING:
        raise InputError(
            f"the model's categories of {column.name!r} differ only in spelling, or look like missing values, "
            f"so a file cannot tell them apart: {fitted[:20]}. Rename them and fit again"
        )
    labels = categories(column.by_value_labels() if own.keys() & column.value_labels.values() else column, list(own))
    unseen = [k for k, label in enumerate(labels.categories) if label not in own]
    column.refuse(np.isin(labels.codes, unseen), f"the categories seen at fitting, {', '.join(map(repr, fitted[:20]))}")
    return labels.rename_categories(own.__getitem__)


def _write(table: pa.Table, out: str, suffix: str, from_text: bool) -> list[str]:
    if out != "-":
        with staged([out]) as (draft,):
            return write_table(table, draft, suffix, from_text=from_text)
    with tempfile.TemporaryDirectory() as folder:
        notes = write_table(table, draft := Path(folder, "table"), suffix, from_text=from_text)
        send(draft.read_bytes())
    return notes
