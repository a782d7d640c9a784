"""The commands. The work is imported only once a command runs, so that help is quick."""

from typing import Annotated

import typer

from firstevent.cli import options
from firstevent.cli.command import Command, as_function
from firstevent.core.version import __version__

COMMANDS = {
    "demo": (options.Demo, "reporting:run_demo"),
    "validate": (options.Validate, "validating:run_validate"),
    "fit": (options.Fit, "fitting:run_fit"),
    "predict": (options.Predict, "predicting:run_predict"),
    "cross-validate": (options.CrossValidate, "fitting:run_cross_validate"),
    "recalibrate": (options.Recalibrate, "recalibrating:run_recalibrate"),
    "pool": (options.Pool, "reporting:run_pool"),
    "render": (options.Render, "reporting:run_render"),
    "sample-size": (options.SampleSize, "planning:run_sample_size"),
}
"""Each command's options, and the module of this package and the function that they are given to."""

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for name, (kind, work) in COMMANDS.items():
    app.command(name, cls=Command, help=kind.__doc__)(as_function(kind, f"firstevent.cli.{work}"))


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"firstevent {__version__}")
        raise typer.Exit


_VERSION = typer.Option(
    "--version", metavar=" ", help="Show the version and exit.", callback=_show_version, is_eager=True
)


@app.callback()
def firstevent(version: Annotated[bool, _VERSION] = False) -> None:
    """Check, and fit, predictions of competing risks. To see a report, run: firstevent demo"""
