"""Each command's options. A field of these dataclasses is an option, or a group of options that commands share."""

# ruff: noqa: RUF009  (the calls below make fields, not shared defaults)

from dataclasses import MISSING, dataclass, field
from functools import partial
from typing import Any

import typer

from firstevent.core.limits import MAX_RESAMPLES
from firstevent.models.registry import MODELS

Text = str | None
Texts = list[str] | None


def _option(flags: str, metavar: str, text: str, default: Any = None, shown: str | bool = True, **more: Any) -> Any:
    """An option, or without a `metavar` a flag. Help gives its default as `shown`; one of `MISSING` requires it."""
    declared = typer.Option(*flags.split(), metavar=metavar or " ", help=text, show_default=shown, **more)
    return field(default=default if metavar else False, metadata={"typer": declared})


def _argument(metavar: str, text: str) -> Any:
    return field(metadata={"typer": typer.Argument(metavar=metavar, help=text)})


_file = partial(_option, rich_help_panel="Reading the file")
_outcome = partial(_option, rich_help_panel="Outcome")
_dates = partial(_option, rich_help_panel="Outcome from dates")
_model = partial(_option, rich_help_panel="Model")
_gaps = partial(_option, rich_help_panel="Missing predictors")
_report = partial(_option, rich_help_panel="Report")
_output = partial(_option, rich_help_panel="Output")
_curves = partial(_option, rich_help_panel="Curves")

_table = partial(_argument, "FILE", "One row per person: CSV, Excel, Parquet, Stata, SAS or SPSS; - is standard input.")
_saved_model = partial(_argument, "MODEL", "A model saved by fit, or an equation.")
_seed = partial(_option, "--seed", "N", "Seed of everything random.", 0, min=0)
_horizons = partial(_option, "--horizon", "H", "Time by which risks are predicted. Repeat for several.")
_causes = partial(_option, "--cause", "C", "Event code of interest. Repeat for several.")
_percent = partial(_option, "--percent", "", "The risks run from 0 to 100.")
_figure_format = partial(_output, "--figure-format", "FORMAT", "pdf, svg, png or tiff.", shown="pdf")
_MODELS = ", ".join(MODELS)


@dataclass(frozen=True, kw_only=True)
class FileOptions:
    """How to read the file, where it cannot be told."""

    drop_missing: bool = _file("--drop-missing", "", "Leave out rows that lack a needed value.")
    sheet: Text = _file("--sheet", "NAME", "Sheet of a workbook.")
    encoding: Text = _file("--encoding", "NAME", "If not Unicode or Windows-1252.")
    separator: Text = _file("--separator", "CHAR", "Between fields; also tab or space.")
    decimal: Text = _file("--decimal", "MARK", "Point or comma, where 1.234 is unclear.")


@dataclass(frozen=True, kw_only=True)
class OutcomeOptions:
    """Where the follow-up is."""

    duration: Text = _outcome("--duration", "COL", "Time to the first event or to censoring.", shown="duration")
    event: Text = _outcome("--event", "COL", "How follow-up ended.", shown="event")
    censored: Texts = _outcome(
        "--censored", "CODE", "Means censored. Repeat for several; none if nobody is.", shown="0"
    )
    weight: Text = _outcome("--weight", "COL", "Sampling weights.")
    entry: Text = _outcome("--entry", "COL", "Time of delayed entry; a date with --start.")
    cluster: Text = _outcome("--cluster", "COL", "Centres or families.")
    id: Text = _outcome("--id", "COL", "Names the person, who may have several rows.")
    rounded: Text = _outcome("--rounded", "up|down|no", "How times were rounded; down for completed years.")
    step: float | None = _outcome("--step", "T", "The unit that they were rounded to.", shown="1")
    time_unit: Text = _outcome("--time-unit", "U", "Unit of times; with dates: days, weeks, months or years.")
    start: Text = _dates("--start", "COL", "Date of time 0.")
    end: Text = _dates("--end --last-contact", "COL", "Date when follow-up ended.")
    event_dates: Texts = _dates("--event-date", "CAUSE=COL", "Date of one cause, in place of --event. Repeat it.")
    ties_in_order: bool = _dates("--ties-in-order", "", "Of two causes on one date, the first --event-date counts.")
    censor_at_last_contact: bool = _dates(
        "--censor-at-last-contact", "", "Censor there those whose event is dated later."
    )
    complete_to: Text = _dates("--complete-to", "DATE|COL", "Every event is known up to this date, as from a registry.")
    date_format: Text = _dates("--date-format", "FORMAT", "Such as %d/%m/%Y.")


@dataclass(frozen=True, kw_only=True)
class ModelOptions:
    """What a model is fitted to, and how."""

    features: Texts = _model("--features", "A,B,C", "Columns to predict from.")
    categorical: Texts = _model("--categorical", "A,B", "Features whose numbers are codes of categories.")
    formulas: Texts = _model(
        "--formula", "TEXT", "Such as 'rcs(age, 4) + stage'; for one cause, 'relapse ~ stage'. Repeat by cause."
    )
    penalty: Text = _model("--penalty", "NUMBER|cv", "Shrink the coefficients.")
    l1_ratio: Text = _model("--l1-ratio", "R", "From 0, ridge, to 1, lasso.", shown="0")
    missing: Text = _model("--missing", "error|indicator", "indicator fills in missing values, and flags them.")
    ties: Text = _model("--ties", "efron|breslow", "Of fine-gray.", shown="efron")
    settings: Texts = _model("--set", "NAME=VALUE", "A parameter of the model. Repeat for several.")


@dataclass(frozen=True, kw_only=True)
class ImputationOptions:
    """Multiple imputation, drawn here or elsewhere."""

    impute: int | None = _gaps("--impute", "M", "Impute missing predictors M times, and pool.", min=2)
    auxiliary: Texts = _gaps("--auxiliary", "A,B", "Further columns that help --impute to predict the gaps.")
    imputation: Text = _gaps("--imputation", "COL", "Numbers the imputations in a long table from mice, Stata or SAS.")


@dataclass(frozen=True, kw_only=True)
class OutputOptions:
    """Where a report goes."""

    out: Texts = _output("--out", "PATH", "The report: .html, .docx or .xlsx. Repeat for several.", shown="report.html")
    json: Text = _output("--json", "PATH", "Its tables as JSON; - is standard output.")
    figures: Text = _output("--figures", "FOLDER", "Its figures, one file each.")
    figure_format: Text = _figure_format()


@dataclass(frozen=True, kw_only=True)
class ReportOptions:
    """What a report holds."""

    groups: str = _report("--groups", "N|CUTS", "Risk groups: how many, or cuts such as 5%,10%,20%.", "10")
    by: Texts = _report("--by", "COL", "Also report on these subgroups. Repeat for several.")
    centre: Text = _report("--centre --center", "COL", "Report on each centre, and pool them.")
    thresholds: Texts = _report("--threshold", "P", "Risk above which people are treated, such as 7.5%. Repeat it.")
    resamples: int = _report("--resamples", "N", "For the bootstrap bands; 0 for none.", 200, min=0, max=MAX_RESAMPLES)
    censoring: str = _report(
        "--censoring", "auto|marginal", "auto adjusts for censoring that depends on risk or covariates.", "auto"
    )
    covariates: Texts = _report("--censoring-covariate", "COL", "Censoring may depend on it. Repeat for several.")
    source: Text = _report("--source", "S", "Of the risks: external, held-out, cross-validated or apparent.")
    population: Text = _report("--population", "TEXT", "Who these people are.")
    cause_names: Texts = _report("--cause-name", "CODE=NAME", "What to call a cause. Repeat for several.")
    notes: Texts = _report("--note", "TEXT", "A sentence for the report. Repeat for several.")


@dataclass(frozen=True, kw_only=True)
class Validate:
    """Report whether predicted risks agree with what happened. Repeat --risk, --model or --score to compare."""

    file: str = _table()
    risks: Texts = _option("--risk", "COL", "Predicted risks, or a pattern such as 'risk_{model}_{cause}_{horizon}'.")
    models: Texts = _option("--model", "PATH", "A model saved by fit, or an equation.")
    scores: Texts = _option("--score", "COL", "A stage or points; higher is riskier.")
    causes: Texts = _causes()
    horizons: list[float] | None = _horizons()
    percent: bool = _percent()
    curves: Texts = _curves(
        "--curves", "PATTERN|PATH", "Columns such as 'risk_{cause}_{time}', or a long table matched by --id."
    )
    curve_time: Text = _curves("--curve-time", "COL", "Of a long table.", shown="time")
    curve_risk: Text = _curves("--curve-risk", "COL", "Of a long table.", shown="risk")
    curve_cause: Text = _curves("--curve-cause", "COL", "Of a long table.", shown="cause")
    between: Text = _curves("--between", "linear|step", "How curves run between their times.", shown="linear")
    seed: int = _seed()
    outcome: OutcomeOptions
    report: ReportOptions
    output: OutputOptions
    imputation: ImputationOptions
    reading: FileOptions


@dataclass(frozen=True, kw_only=True)
class Fit:
    """Fit a model and save it."""

    file: str = _table()
    model: str = _option("--model", "NAME", f"One of {_MODELS}.", MISSING)
    out: str = _option("--out", "PATH", "The fitted model, for predict and validate.", "model.json")
    cause: Text = _option("--cause", "C", "The one cause that fine-gray models.")
    censoring: Text = _option("--censoring", "auto|marginal", "The weights of fine-gray.", shown="auto")
    exact: bool = _option("--exact", "", "Save the exact baseline, which can reveal patients.")
    diagnostics: bool = _option(
        "--diagnostics", "", "Also print the likelihood, joint tests and proportional-hazards tests."
    )
    equation: Text = _option("--equation", "PATH", "Also write the equation, as .toml.")
    predict: Text = _option("--predict", "FILE", "Also predict for these people, with a 95% interval for each risk.")
    predict_out: Text = _option("--predict-out", "PATH", "Where those risks go.", shown="risks.csv")
    importance: bool = _option(
        "--importance", "", "Also print each feature's permutation importance, by the Brier score."
    )
    figures: Text = _output(
        "--figures", "FOLDER", "Also draw the Schoenfeld residuals, and the risk against each feature."
    )
    figure_format: Text = _figure_format()
    horizons: list[float] | None = _option(
        "--horizon", "H", "For --equation, --predict, --importance and --figures. Repeat it."
    )
    seed: int = _seed()
    design: ModelOptions
    outcome: OutcomeOptions
    imputation: ImputationOptions
    reading: FileOptions


@dataclass(frozen=True)
class PredictOptions:
    """The risks that ``predict`` adds."""

    horizons: list[float] | None = _horizons()
    out: str = _option("--out", "PATH", ".csv, .tsv, .xlsx or .parquet; - is standard output.", "risks.csv")
    causes: Texts = _causes()
    name: Text = _option("--name", "TEXT", "What to call the model in the new columns.")
    start: Text = _option("--start", "T|COL", "Risks for people who are event-free at this time.")
    ahead: list[float] | None = _option("--next", "T", "A horizon this long after --start. Repeat it.")
    extrapolate: bool = _option("--extrapolate", "", "Carry risks forward past the training follow-up.")


@dataclass(frozen=True, kw_only=True)
class Predict:
    """Copy a table, adding a column risk_MODEL_CAUSE_HORIZON for each cause and horizon."""

    model: str = _saved_model()
    file: str = _table()
    risks: PredictOptions
    reading: FileOptions


@dataclass(frozen=True, kw_only=True)
class Recalibrate:
    """Correct a model's risks for the population in a file, and save it."""

    model: str = _saved_model()
    file: str = _table()
    out: str = _option("--out", "PATH", "The corrected model; as .toml, an equation.", "recalibrated.json")
    method: str = _option("--method", "NAME", "auto, intercept, line or spline.", "auto")
    horizons: list[float] | None = _horizons()
    cause: Text = _option("--cause", "C", "The one cause to correct.", shown="all")
    censoring: str = _option("--censoring", "auto|marginal", "As for validate.", "auto")
    outcome: OutcomeOptions
    reading: FileOptions


@dataclass(frozen=True, kw_only=True)
class CrossValidate:
    """Report how well models predict for people whom they were not fitted to."""

    file: str = _table()
    models: list[str] = _option("--model", "NAME", f"One of {_MODELS}. Repeat to compare several.", MISSING)
    horizons: list[float] = _horizons(default=MISSING)
    causes: Texts = _causes()
    cv: Text = _option("--cv", "N|centre", "Folds; centre leaves out each --centre in turn.", shown="10")
    repeats: int | None = _option("--repeats", "N", "Times to draw new folds.", min=1, shown="1")
    bootstrap: bool = _option(
        "--bootstrap", "", "Correct the fit to everyone for optimism, with --resamples bootstrap refits."
    )
    jobs: int | None = _option("--jobs", "N", "Processes to use.", shown="all cores")
    scheduler: Text = _option("--scheduler", "ADDRESS", "Refit on this Dask cluster.")
    seed: int = _seed()
    design: ModelOptions
    outcome: OutcomeOptions
    report: ReportOptions
    output: OutputOptions
    reading: FileOptions
    impute: Text = _option("--impute --imputation", "M", "Refused, with the reason.", hidden=True)


@dataclass(frozen=True, kw_only=True)
class SampleSize:
    """Tell how many people a validation needs for the precision that is wanted."""

    file: str = _table()
    competing: str = _option("--competing", "SHARE", "With a competing event by the horizon, such as 10%.", MISSING)
    censored: str = _option("--censored", "SHARE", "Whose status at the horizon will be unknown.", MISSING)
    widths: list[str] = _option(
        "--width", "METRIC=WIDTH", "Of the 95% interval of oe_ratio, slope, auc or net_benefit. Repeat it.", MISSING
    )
    risk: str = _option("--risk", "COL", "A sample of the risks that are expected.", "risk")
    thresholds: Texts = _option("--threshold", "P", "At which net benefit is judged.")
    percent: bool = _percent()
    reading: FileOptions


@dataclass(frozen=True, kw_only=True)
class Demo:
    """Fit a model to half of the Rotterdam breast cancer cohort, and validate it on the other half."""

    output: OutputOptions


@dataclass(frozen=True, kw_only=True)
class Pool:
    """Pool the JSON reports of centres that cannot share their rows."""

    files: list[str] = _argument("REPORT.json...", "One report from each centre.")
    output: OutputOptions


@dataclass(frozen=True, kw_only=True)
class Render:
    """Write a saved report as a page, a Word document, a workbook or figures."""

    file: str = _argument("REPORT.json", "A report saved with --json.")
    output: OutputOptions
