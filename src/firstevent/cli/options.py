"""Options that several commands share. Each group is a dataclass, whose fields become options."""

import functools
from dataclasses import dataclass
from typing import Annotated, Any

import typer

from firstevent.core.limits import MAX_RESAMPLES
from firstevent.models.registry import MODELS


def option(flag: str, metavar: str | None, text: str, panel: str | None = None, **more: Any) -> Any:
    """Declare an option, under the heading `panel` of the help."""
    return typer.Option(*flag.split(), metavar=metavar or " ", help=text, rich_help_panel=panel, **more)


File = Annotated[
    str,
    typer.Argument(
        metavar="FILE", help="One row per person: CSV, Excel, Parquet, Stata, SAS or SPSS; - is standard input."
    ),
]
Seed = Annotated[int, option("--seed", "N", "Seed of everything random.", min=0)]
_HORIZON = option("--horizon", "H", "Time by which risks are predicted. Repeat for several.")
Horizons = Annotated[list[float] | None, _HORIZON]
Causes = Annotated[list[str] | None, option("--cause", "C", "Event code of interest. Repeat for several.")]
Percent = Annotated[bool, option("--percent", None, "The risks run from 0 to 100.")]

_file, _outcome, _dates, _model, _gaps, _report, _output, _curves = (
    functools.partial(option, panel=panel)
    for panel in (
        "Reading the file",
        "Outcome",
        "Outcome from dates",
        "Model",
        "Missing predictors",
        "Report",
        "Output",
        "Curves",
    )
)
FigureFormat = Annotated[str | None, _output("--figure-format", "FORMAT", "pdf, svg, png or tiff.", show_default="pdf")]
_MODELS = ", ".join(MODELS)


@dataclass(frozen=True)
class FileOptions:
    """How to read the file, where it cannot be told."""

    drop_missing: Annotated[bool, _file("--drop-missing", None, "Leave out rows that lack a needed value.")] = False
    sheet: Annotated[str | None, _file("--sheet", "NAME", "Sheet of a workbook.")] = None
    encoding: Annotated[str | None, _file("--encoding", "NAME", "If not Unicode or Windows-1252.")] = None
    separator: Annotated[str | None, _file("--separator", "CHAR", "Between fields; also tab or space.")] = None
    decimal: Annotated[str | None, _file("--decimal", "MARK", "Point or comma, where 1.234 is unclear.")] = None


@dataclass(frozen=True)
class OutcomeOptions:
    """Where the follow-up is."""

    duration: Annotated[
        str | None, _outcome("--duration", "COL", "Time to the first event or to censoring.", show_default="duration")
    ] = None
    event: Annotated[str | None, _outcome("--event", "COL", "How follow-up ended.", show_default="event")] = None
    censored: Annotated[
        list[str] | None,
        _outcome("--censored", "CODE", "Means censored. Repeat for several; none if nobody is.", show_default="0"),
    ] = None
    weight: Annotated[str | None, _outcome("--weight", "COL", "Sampling weights.")] = None
    entry: Annotated[str | None, _outcome("--entry", "COL", "Time of delayed entry; a date with --start.")] = None
    cluster: Annotated[str | None, _outcome("--cluster", "COL", "Centres or families.")] = None
    id: Annotated[str | None, _outcome("--id", "COL", "Names the person, who may have several rows.")] = None
    rounded: Annotated[
        str | None, _outcome("--rounded", "up|down|no", "How times were rounded; down for completed years.")
    ] = None
    step: Annotated[float | None, _outcome("--step", "T", "The unit that they were rounded to.", show_default="1")] = (
        None
    )
    time_unit: Annotated[
        str | None, _outcome("--time-unit", "U", "Unit of times; with dates: days, weeks, months or years.")
    ] = None
    start: Annotated[str | None, _dates("--start", "COL", "Date of time 0.")] = None
    end: Annotated[str | None, _dates("--end --last-contact", "COL", "Date when follow-up ended.")] = None
    event_dates: Annotated[
        list[str] | None, _dates("--event-date", "CAUSE=COL", "Date of one cause, in place of --event. Repeat it.")
    ] = None
    ties_in_order: Annotated[
        bool, _dates("--ties-in-order", None, "Of two causes on one date, the first --event-date counts.")
    ] = False
    censor_at_last_contact: Annotated[
        bool, _dates("--censor-at-last-contact", None, "Censor there those whose event is dated later.")
    ] = False
    complete_to: Annotated[
        str | None, _dates("--complete-to", "DATE|COL", "Every event is known up to this date, as from a registry.")
    ] = None
    date_format: Annotated[str | None, _dates("--date-format", "FORMAT", "Such as %d/%m/%Y.")] = None


@dataclass(frozen=True)
class ModelOptions:
    """What a model is fitted to, and how."""

    features: Annotated[list[str] | None, _model("--features", "A,B,C", "Columns to predict from.")] = None
    categorical: Annotated[
        list[str] | None, _model("--categorical", "A,B", "Features whose numbers are codes of categories.")
    ] = None
    formulas: Annotated[
        list[str] | None,
        _model(
            "--formula", "TEXT", "Such as 'rcs(age, 4) + stage'; for one cause, 'relapse ~ stage'. Repeat by cause."
        ),
    ] = None
    penalty: Annotated[str | None, _model("--penalty", "NUMBER|cv", "Shrink the coefficients.")] = None
    l1_ratio: Annotated[str | None, _model("--l1-ratio", "R", "From 0, ridge, to 1, lasso.", show_default="0")] = None
    missing: Annotated[
        str | None, _model("--missing", "error|indicator", "indicator fills in missing values, and flags them.")
    ] = None
    ties: Annotated[str | None, _model("--ties", "efron|breslow", "Of fine-gray.", show_default="efron")] = None
    settings: Annotated[
        list[str] | None, _model("--set", "NAME=VALUE", "A parameter of the model. Repeat for several.")
    ] = None


@dataclass(frozen=True)
class ImputationOptions:
    """Multiple imputation, drawn here or elsewhere."""

    impute: Annotated[int | None, _gaps("--impute", "M", "Impute missing predictors M times, and pool.", min=2)] = None
    auxiliary: Annotated[
        list[str] | None, _gaps("--auxiliary", "A,B", "Further columns that help --impute to predict the gaps.")
    ] = None
    imputation: Annotated[
        str | None, _gaps("--imputation", "COL", "Numbers the imputations in a long table from mice, Stata or SAS.")
    ] = None


@dataclass(frozen=True)
class OutputOptions:
    """Where a report goes."""

    out: Annotated[
        list[str] | None,
        _output("--out", "PATH", "The report: .html, .docx or .xlsx. Repeat for several.", show_default="report.html"),
    ] = None
    json: Annotated[str | None, _output("--json", "PATH", "Its tables as JSON; - is standard output.")] = None
    figures: Annotated[str | None, _output("--figures", "FOLDER", "Its figures, one file each.")] = None
    figure_format: FigureFormat = None


@dataclass(frozen=True)
class ReportOptions:
    """What a report holds."""

    groups: Annotated[str, _report("--groups", "N|CUTS", "Risk groups: how many, or cuts such as 5%,10%,20%.")] = "10"
    by: Annotated[list[str] | None, _report("--by", "COL", "Also report on these subgroups. Repeat for several.")] = (
        None
    )
    centre: Annotated[str | None, _report("--centre --center", "COL", "Report on each centre, and pool them.")] = None
    thresholds: Annotated[
        list[str] | None, _report("--threshold", "P", "Risk above which people are treated, such as 7.5%. Repeat it.")
    ] = None
    resamples: Annotated[
        int, _report("--resamples", "N", "For the bootstrap bands; 0 for none.", min=0, max=MAX_RESAMPLES)
    ] = 200
    censoring: Annotated[
        str, _report("--censoring", "auto|marginal", "auto adjusts for censoring that depends on risk or covariates.")
    ] = "auto"
    covariates: Annotated[
        list[str] | None, _report("--censoring-covariate", "COL", "Censoring may depend on it. Repeat for several.")
    ] = None
    source: Annotated[
        str | None, _report("--source", "S", "Of the risks: external, held-out, cross-validated or apparent.")
    ] = None
    population: Annotated[str | None, _report("--population", "TEXT", "Who these people are.")] = None
    cause_names: Annotated[
        list[str] | None, _report("--cause-name", "CODE=NAME", "What to call a cause. Repeat for several.")
    ] = None
    notes: Annotated[list[str] | None, _report("--note", "TEXT", "A sentence for the report. Repeat for several.")] = (
        None
    )


@dataclass(frozen=True)
class Sources:
    """What ``validate`` judges."""

    risks: Annotated[
        list[str] | None,
        option("--risk", "COL", "Predicted risks, or a pattern such as 'risk_{model}_{cause}_{horizon}'."),
    ] = None
    models: Annotated[list[str] | None, option("--model", "PATH", "A model saved by fit, or an equation.")] = None
    scores: Annotated[list[str] | None, option("--score", "COL", "A stage or points; higher is riskier.")] = None
    causes: Causes = None
    horizons: Horizons = None
    percent: Percent = False
    curves: Annotated[
        list[str] | None,
        _curves("--curves", "PATTERN|PATH", "Columns such as 'risk_{cause}_{time}', or a long table matched by --id."),
    ] = None
    curve_time: Annotated[str | None, _curves("--curve-time", "COL", "Of a long table.", show_default="time")] = None
    curve_risk: Annotated[str | None, _curves("--curve-risk", "COL", "Of a long table.", show_default="risk")] = None
    curve_cause: Annotated[str | None, _curves("--curve-cause", "COL", "Of a long table.", show_default="cause")] = None
    between: Annotated[
        str | None, _curves("--between", "linear|step", "How curves run between their times.", show_default="linear")
    ] = None


@dataclass(frozen=True)
class FitOptions:
    """What ``fit`` makes."""

    model: Annotated[str, option("--model", "NAME", f"One of {_MODELS}.")]
    out: Annotated[str, option("--out", "PATH", "The fitted model, for predict and validate.")] = "model.json"
    cause: Annotated[str | None, option("--cause", "C", "The one cause that fine-gray models.")] = None
    censoring: Annotated[
        str | None, option("--censoring", "auto|marginal", "The weights of fine-gray.", show_default="auto")
    ] = None
    exact: Annotated[bool, option("--exact", None, "Save the exact baseline, which can reveal patients.")] = False
    diagnostics: Annotated[
        bool, option("--diagnostics", None, "Also print the likelihood, joint tests and proportional-hazards tests.")
    ] = False
    equation: Annotated[str | None, option("--equation", "PATH", "Also write the equation, as .toml.")] = None
    predict: Annotated[
        str | None, option("--predict", "FILE", "Also predict for these people, with a 95% interval for each risk.")
    ] = None
    predict_out: Annotated[
        str | None, option("--predict-out", "PATH", "Where those risks go.", show_default="risks.csv")
    ] = None
    importance: Annotated[
        bool, option("--importance", None, "Also print each feature's permutation importance, by the Brier score.")
    ] = False
    figures: Annotated[
        str | None,
        _output("--figures", "FOLDER", "Also draw the Schoenfeld residuals, and the risk against each feature."),
    ] = None
    figure_format: FigureFormat = None
    horizons: Annotated[
        list[float] | None,
        option("--horizon", "H", "For --equation, --predict, --importance and --figures. Repeat it."),
    ] = None


@dataclass(frozen=True)
class PredictOptions:
    """The risks that ``predict`` adds."""

    horizons: Horizons = None
    out: Annotated[str, option("--out", "PATH", ".csv, .tsv, .xlsx or .parquet; - is standard output.")] = "risks.csv"
    causes: Causes = None
    name: Annotated[str | None, option("--name", "TEXT", "What to call the model in the new columns.")] = None
    start: Annotated[str | None, option("--start", "T|COL", "Risks for people who are event-free at this time.")] = None
    ahead: Annotated[list[float] | None, option("--next", "T", "A horizon this long after --start. Repeat it.")] = None
    extrapolate: Annotated[bool, option("--extrapolate", None, "Carry risks forward past the training follow-up.")] = (
        False
    )


@dataclass(frozen=True)
class RecalibrateOptions:
    """The correction that ``recalibrate`` learns."""

    out: Annotated[str, option("--out", "PATH", "The corrected model; as .toml, an equation.")] = "recalibrated.json"
    method: Annotated[str, option("--method", "NAME", "auto, intercept, line or spline.")] = "auto"
    horizons: Horizons = None
    cause: Annotated[str | None, option("--cause", "C", "The one cause to correct.", show_default="all")] = None
    censoring: Annotated[str, option("--censoring", "auto|marginal", "As for validate.")] = "auto"


@dataclass(frozen=True)
class Folds:
    """What ``cross-validate`` refits, and how."""

    models: Annotated[list[str], option("--model", "NAME", f"One of {_MODELS}. Repeat to compare several.")]
    horizons: Annotated[list[float], _HORIZON]
    causes: Causes = None
    cv: Annotated[
        str | None, option("--cv", "N|centre", "Folds; centre leaves out each --centre in turn.", show_default="10")
    ] = None
    repeats: Annotated[int | None, option("--repeats", "N", "Times to draw new folds.", min=1, show_default="1")] = None
    bootstrap: Annotated[
        bool,
        option("--bootstrap", None, "Correct the fit to everyone for optimism, with --resamples bootstrap refits."),
    ] = False
    jobs: Annotated[int | None, option("--jobs", "N", "Processes to use.", show_default="all cores")] = None
    scheduler: Annotated[str | None, option("--scheduler", "ADDRESS", "Refit on this Dask cluster.")] = None


@dataclass(frozen=True)
class SizeOptions:
    """The study that ``sample-size`` plans."""

    competing: Annotated[str, option("--competing", "SHARE", "With a competing event by the horizon, such as 10%.")]
    censored: Annotated[str, option("--censored", "SHARE", "Whose status at the horizon will be unknown.")]
    widths: Annotated[
        list[str],
        option("--width", "METRIC=WIDTH", "Of the 95% interval of oe_ratio, slope, auc or net_benefit. Repeat it."),
    ]
    risk: Annotated[str, option("--risk", "COL", "A sample of the risks that are expected.")] = "risk"
    thresholds: Annotated[list[str] | None, option("--threshold", "P", "At which net benefit is judged.")] = None
    percent: Percent = False
