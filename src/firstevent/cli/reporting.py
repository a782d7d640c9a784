"""The commands that make a report: ``demo``, ``validate`` and ``cross-validate``."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import pandas as pd

import firstevent as fe
from firstevent.cli.follow_up import FollowUp, chosen_causes, outcome_columns, reading
from firstevent.cli.inputs import Inputs, categories, input_files, split
from firstevent.cli.options import FileOptions, ModelOptions, OutcomeOptions, OutputOptions, ReportOptions
from firstevent.cli.risks import RiskOptions
from firstevent.cli.terminal import progress_bar, say, send, show
from firstevent.core.errors import InputError
from firstevent.core.outcome import Outcome
from firstevent.files.atomic import check_outputs, write_texts
from firstevent.studies.options import SOURCES

_DEMO_CREDIT = (
    "the Rotterdam cohort (Royston and Altman, BMC Med Res Methodol 2013;13:33), "
    "from R's survival package, under the LGPL, version 2 or later."
)


def run_demo(outputs: OutputOptions) -> None:
    """Fit to one half of the Rotterdam cohort and validate on the other."""
    _check_outputs(outputs)
    say(f"Data: {_DEMO_CREDIT}")
    (X_train, y_train), (X, y) = _rotterdam("train"), _rotterdam("valid")
    say(f"Fitting cause-specific Cox models to {len(y_train):,} women, to predict five-year risks for the others.")
    model = fe.CauseSpecificCox().fit(X_train, y_train)
    say(reading(y))
    about: dict[str, Any] = {
        "population": "Women with primary breast cancer, Rotterdam tumour bank",
        "notes": [f"Data: {_DEMO_CREDIT}"],
    }
    _publish(fe.validate(y, {"cox": model}, X=X, horizon=5, source="held-out", time_unit="years", **about), outputs)


def _rotterdam(half: str) -> tuple[pd.DataFrame, Outcome]:
    X, y = fe.datasets.load_rotterdam(return_X_y=True, half=half)
    event = y["event"].map({0: "censored", 1: "recurrence", 2: "death"})
    return X, Outcome(y["duration"] / 365.25, event, "censored", causes=["recurrence", "death"])


def run_validate(
    file: str,
    risks: RiskOptions,
    seed: int,
    outcome: OutcomeOptions,
    outputs: OutputOptions,
    options: ReportOptions,
    layout: FileOptions,
) -> None:
    """Report on the risks in `file`."""
    _check_outputs(outputs, file)
    inputs = Inputs(file, [*outcome_columns(outcome).values(), *risks.names], layout)
    follow_up = FollowUp(inputs, outcome, risks.causes)
    context = _Context(follow_up, options)
    found = risks.match(inputs.table, follow_up.causes())
    follow_up.keep_out(list(found.values()), "--risk")
    y = follow_up.read([*found.values(), *context.positions])
    predictions, arguments = risks.read(inputs, found), context.arguments()
    X = inputs.covariates(context.covariates) if context.covariates else None
    inputs.close()
    _publish(fe.validate(y, predictions, X=X, random_state=seed, source=options.source, **arguments), outputs)


@dataclass(frozen=True)
class Folds:
    """Arguments of `cross_validate`."""

    horizon: list[float]
    cv: int
    repeats: int
    n_jobs: int | None
    scheduler: str | None
    random_state: int


def run_cross_validate(
    file: str,
    names: list[str],
    causes: list[str],
    folds: Folds,
    design: ModelOptions,
    outcome: OutcomeOptions,
    outputs: OutputOptions,
    options: ReportOptions,
    layout: FileOptions,
) -> None:
    """Report on the out-of-fold risks of the models called `names`."""
    from firstevent.cli.fitting import Plan

    _check_outputs(outputs, file)
    if options.source not in (None, "cross-validated"):
        raise InputError(f"--source is cross-validated for this command, got {options.source!r}")
    if options.covariates and options.censoring == "marginal":
        raise InputError("--censoring-covariate adjusts for censoring here, so it cannot go with --censoring marginal")
    plan = Plan(names, design, show_progressbar=False)
    inputs = Inputs(file, [*outcome_columns(outcome).values(), *split(design.features)], layout)
    follow_up = FollowUp(inputs, outcome, causes)
    context = _Context(follow_up, options)
    X, y = plan.read(follow_up, context.positions)
    arguments = context.arguments()
    if context.covariates:
        arguments["censoring"] = fe.CoxCensoring(inputs.covariates(context.covariates), until=max(folds.horizon))
    inputs.close()
    chosen = chosen_causes(causes, y.causes)
    models = plan.for_causes(chosen)
    with progress_bar("Refitting") as progress:
        report = fe.cross_validate(models, X, y, cause=chosen, progress=progress, **asdict(folds), **arguments)
    _publish(report, outputs)


class _Context:
    """The options of a report, and the columns that they name."""

    def __init__(self, follow_up: FollowUp, options: ReportOptions) -> None:
        if options.censoring not in ("auto", "marginal"):
            raise InputError(f"--censoring needs auto or marginal, got {options.censoring!r}")
        if options.source not in (None, *SOURCES):
            raise InputError(f"--source needs one of {', '.join(SOURCES)}, got {options.source!r}")
        self.follow_up, self.options, inputs = follow_up, options, follow_up.inputs
        self.by = [] if options.by is None else [inputs.table.find(options.by, "--by")]
        self.covariates = inputs.find(options.covariates, "--censoring-covariate")
        self.positions = [*self.by, *self.covariates]
        follow_up.keep_out(self.by, "--by")
        follow_up.keep_out(self.covariates, "--censoring-covariate")

    def arguments(self) -> dict[str, Any]:
        """What every kind of report takes, once the columns are read."""
        inputs, options = self.follow_up.inputs, self.options
        by = [inputs.columns[j].by_value_labels() for j in self.by]
        return {
            "groups": options.groups,
            "by": pd.Series(categories(by[0]), name=by[0].name) if by else None,
            "n_resamples": options.resamples,
            "censoring": options.censoring,
            "population": options.population,
            "time_unit": self.follow_up.options.time_unit,
            "notes": inputs.notes,
        }


def _check_outputs(outputs: OutputOptions, *files: str) -> None:
    if outputs.out == outputs.json == "-":
        raise InputError("--out and --json cannot both go to standard output")
    check_outputs([path for path in (outputs.out, outputs.json) if path not in (None, "-")], input_files(*files))
    if (suffix := Path(outputs.out).suffix.lower()) in (".pdf", ".docx", ".xlsx", ".csv", ".json", ".png"):
        raise InputError(f"--out gets an HTML page, so its name cannot end in {suffix}. For a PDF, print the page")


def _publish(report: Any, outputs: OutputOptions) -> None:
    texts = {outputs.out: report.to_html()} | ({} if outputs.json is None else {outputs.json: report.to_json()})
    piped, summary = texts.pop("-", None), report.summary()
    write_texts(dict(texts.items()))
    if piped is None:
        show(summary)
    else:
        say(summary)
        send(piped.encode())
    if texts:
        say(f"Wrote {' and '.join(texts)}")
