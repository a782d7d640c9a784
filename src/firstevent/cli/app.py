"""The commands and their options. The work is imported only once a command runs, so that help is quick."""

from collections.abc import Callable
from typing import Annotated

import typer

from firstevent.cli.command import Command, loading, with_groups
from firstevent.cli.options import (
    File,
    FileOptions,
    FitOptions,
    Folds,
    ImputationOptions,
    ModelOptions,
    OutcomeOptions,
    OutputOptions,
    PredictOptions,
    RecalibrateOptions,
    ReportOptions,
    Seed,
    SizeOptions,
    Sources,
    option,
)
from firstevent.core.version import __version__

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _command(function: Callable[..., None]) -> Callable[..., None]:
    return app.command(function.__name__.replace("_", "-"), cls=Command)(with_groups(function))


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"firstevent {__version__}")
        raise typer.Exit


@app.callback()
def firstevent(
    version: Annotated[
        bool, option("--version", None, "Show the version and exit.", callback=_show_version, is_eager=True)
    ] = False,
) -> None:
    """Check, and fit, predictions of competing risks. To see a report, run: firstevent demo"""


@_command
def demo(outputs: OutputOptions) -> None:
    """Fit a model to half of the Rotterdam breast cancer cohort, and validate it on the other half."""
    with loading():
        from firstevent.cli.reporting import run_demo
    run_demo(outputs)


@_command
def validate(
    *,
    file: File,
    sources: Sources,
    seed: Seed = 0,
    outcome: OutcomeOptions,
    report: ReportOptions,
    outputs: OutputOptions,
    imputation: ImputationOptions,
    reading: FileOptions,
) -> None:
    """Report whether predicted risks agree with what happened. Repeat --risk, --model or --score to compare."""
    with loading():
        from firstevent.cli.validating import run_validate
    run_validate(file, sources, seed, imputation, outcome, outputs, report, reading)


@_command
def fit(
    *,
    file: File,
    options: FitOptions,
    seed: Seed = 0,
    design: ModelOptions,
    outcome: OutcomeOptions,
    imputation: ImputationOptions,
    reading: FileOptions,
) -> None:
    """Fit a model and save it."""
    with loading():
        from firstevent.cli.fitting import run_fit
    run_fit(file, options, seed, design, imputation, outcome, reading)


@_command
def predict(
    *,
    model: Annotated[str, typer.Argument(metavar="MODEL", help="A model saved by fit, or an equation.")],
    file: File,
    options: PredictOptions,
    reading: FileOptions,
) -> None:
    """Copy a table, adding a column risk_MODEL_CAUSE_HORIZON for each cause and horizon."""
    with loading():
        from firstevent.cli.predicting import run_predict
    run_predict(model, file, options, reading)


@_command
def cross_validate(
    *,
    file: File,
    folds: Folds,
    seed: Seed = 0,
    design: ModelOptions,
    outcome: OutcomeOptions,
    report: ReportOptions,
    outputs: OutputOptions,
    reading: FileOptions,
    impute: Annotated[
        str | None, option("--impute --imputation", "M", "Refused, with the reason.", hidden=True)
    ] = None,
) -> None:
    """Report how well models predict for people whom they were not fitted to."""
    with loading():
        from firstevent.cli.fitting import run_cross_validate
    run_cross_validate(file, folds, seed, design, outcome, outputs, report, reading, imputed=impute is not None)


@_command
def recalibrate(
    *,
    model: Annotated[str, typer.Argument(metavar="MODEL", help="A model saved by fit, or an equation.")],
    file: File,
    options: RecalibrateOptions,
    outcome: OutcomeOptions,
    reading: FileOptions,
) -> None:
    """Correct a model's risks for the population in a file, and save it."""
    with loading():
        from firstevent.cli.recalibrating import run_recalibrate
    run_recalibrate(model, file, options, outcome, reading)


@_command
def pool(
    files: Annotated[list[str], typer.Argument(metavar="REPORT.json...", help="One report from each centre.")],
    outputs: OutputOptions,
) -> None:
    """Pool the JSON reports of centres that cannot share their rows."""
    with loading():
        from firstevent.cli.reporting import run_pool
    run_pool(files, outputs)


@_command
def render(
    file: Annotated[str, typer.Argument(metavar="REPORT.json", help="A report saved with --json.")],
    outputs: OutputOptions,
) -> None:
    """Write a saved report as a page, a Word document, a workbook or figures."""
    with loading():
        from firstevent.cli.reporting import run_render
    run_render(file, outputs)


@_command
def sample_size(*, file: File, options: SizeOptions, reading: FileOptions) -> None:
    """Tell how many people a validation needs for the precision that is wanted."""
    with loading():
        from firstevent.cli.planning import run_sample_size
    run_sample_size(file, options, reading)
