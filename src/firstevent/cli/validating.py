"""The ``validate`` command."""

from operator import itemgetter
from pathlib import Path
from typing import Any

import pandas as pd

import firstevent as fe
from firstevent.cli.context import Context, context_columns
from firstevent.cli.imputing import Imputing
from firstevent.cli.inputs import open_cohort
from firstevent.cli.options import Validate
from firstevent.cli.outputs import Outputs
from firstevent.cli.values import named_by_file
from firstevent.core.errors import InputError
from firstevent.core.progress import stage
from firstevent.core.types import Floats
from firstevent.files.curves import CurveReader
from firstevent.files.event_codes import chosen_causes
from firstevent.files.features import Features
from firstevent.files.follow_up import FollowUp
from firstevent.files.inputs import split
from firstevent.files.long_inputs import LongInputs
from firstevent.files.risks import RiskColumns, pattern_name, read_risks, read_score


def run_validate(options: Validate) -> None:
    """Report on the risks, scores and curves in a file, and on saved models."""
    _check(options)
    outputs = Outputs(options.output, [options.file, *(options.models or []), *_long_tables(options).values()])
    with stage("Reading"):
        models = {name: fe.load_model(path) for name, path in named_by_file(options.models or [], "--model").items()}
        risks = RiskColumns(options.risks or [], options.causes or [], options.horizons or [])
        features = Features(models.values())
        expected = [*risks.names, *features.names, *split(options.scores), *context_columns(options.report)]
        follow_up = open_cohort(options, expected, [*risks.causes, *features.causes])
        inputs, context = follow_up.inputs, Context(follow_up, options.report)
        columns, used = _Columns(follow_up, options, risks), features.find(inputs)
        follow_up.keep_out(used, "model")
        imputing = Imputing(follow_up, options.imputation, used)
        fixed = [*columns.fixed, *context.by, *context.centre]
        needed = [] if imputing.m else [*features.needed(inputs), *context.covariates]
        complete = [*columns.found.values(), *columns.fixed, *context.complete, *needed]
        y = follow_up.read(complete, [*used, *context.by, *context.covariates, *imputing.positions])
        inputs.check_same([*follow_up.positions.values(), *fixed])
        predictions = _joined(columns.risks(), models, *columns.others())
        others = [j for j in context.covariates if j not in used]
        X = inputs.by_imputation(lambda: features.read(inputs, others)) if models or others else None
        arguments = context.arguments(y)
    X = imputing.completed(X, y, options.seed, arguments["by"], arguments["centre"])
    inputs.close()
    if any(not isinstance(name, tuple) for name in predictions):
        arguments["horizon"] = options.horizons or columns.horizons() or features.horizons()
        arguments["cause"] = chosen_causes(risks.causes, y.causes) if risks.causes else columns.causes()
    with stage("Estimating"):
        report = fe.validate(y, predictions, X=X, random_state=options.seed, source=options.report.source, **arguments)
    outputs.publish(report)


def _check(options: Validate) -> None:
    if not (options.risks or options.models or options.scores or options.curves):
        raise InputError("there is nothing to validate. Give --risk, --model, --score or --curves")
    if options.percent and not (options.risks or options.curves):
        raise InputError("--percent needs --risk or --curves")
    if options.between and not options.curves:
        raise InputError("--between needs --curves")
    if not _long_tables(options) and (options.curve_time or options.curve_risk or options.curve_cause):
        raise InputError("--curve-time, --curve-risk and --curve-cause need --curves with the name of a long table")
    if _long_tables(options) and options.outcome.id is None:
        raise InputError(
            "--curves needs a pattern of columns, such as 'risk_{cause}_{time}'; or a long table, together with --id, "
            "the column that names each person in both files"
        )


def _long_tables(options: Validate) -> dict[str, str]:
    return named_by_file([spec for spec in options.curves or [] if "{" not in spec or Path(spec).exists()], "--curves")


def _joined(*predictions: dict[Any, Any]) -> dict[Any, Any]:
    names = [name for each in predictions for name in {key[0] if isinstance(key, tuple) else key for key in each}]
    if twice := [name for name in names if names.count(name) > 1]:
        raise InputError(f"two of the models, risks, scores and curves would be called {twice[0]!r}. Rename one")
    return {name: value for each in predictions for name, value in each.items()}


class _Columns:
    """The predictions that are in the table itself, or in a long table beside it."""

    def __init__(self, follow_up: FollowUp, options: Validate, risks: RiskColumns) -> None:
        self.follow_up, self.inputs, self.options = follow_up, follow_up.inputs, options
        present = follow_up.causes()
        self.found = risks.match(self.inputs, present) if risks.specs else {}
        self.scores = self.inputs.find(options.scores, "--score")
        long = options.curve_time or "time", options.curve_risk or "risk", options.curve_cause
        self.reader = CurveReader(present, risks.causes, options.percent, options.between or "linear", *long)
        patterns = [spec for spec in options.curves or [] if spec not in _long_tables(options).values()]
        self.wide = {spec: self.reader.find_wide(self.inputs, spec) for spec in patterns}
        in_curves = [j for found in self.wide.values() for j in found.values()]
        for role, positions in {"risk": list(self.found.values()), "score": self.scores, "curves": in_curves}.items():
            follow_up.keep_out(positions, role)
        self.fixed = [*self.scores, *in_curves]

    def risks(self) -> dict[Any, Any]:
        """The risks by model, cause and horizon."""

        def read() -> list[Floats]:
            return read_risks(self.inputs, self.found.values(), self.options.percent)

        if not (self.found and isinstance(self.inputs, LongInputs)):
            return dict(zip(self.found, read(), strict=True))
        names = [self.inputs.columns[j].name for j in self.found.values()]
        tables = self.inputs.by_imputation(lambda: pd.DataFrame(dict(zip(names, read(), strict=True))))
        return {key: tables.map(itemgetter(name)) for key, name in zip(self.found, names, strict=True)}

    def others(self) -> list[dict[str, Any]]:
        """The scores and curves, each under its name."""
        inputs, reader = self.inputs, self.reader
        found: list[dict[str, Any]] = [{inputs.columns[j].name: read_score(inputs, j)} for j in self.scores]
        found += [{pattern_name(spec): reader.read_wide(inputs, columns)} for spec, columns in self.wide.items()]
        for name, path in _long_tables(self.options).items():
            people = self.follow_up.labels("id")
            assert people is not None
            found.append({name: reader.read_long(path, str(self.follow_up.outcome.id), people, inputs)})
        return found

    def horizons(self) -> list[float]:
        """Those of the columns of risks."""
        return sorted({horizon for _, _, horizon in self.found})

    def causes(self) -> list[Any] | None:
        """Those of the columns of risks; None if there are none."""
        return list(dict.fromkeys(cause for _, cause, _ in self.found)) or None
