"""The ``sample-size`` command."""

import firstevent as fe
from firstevent.cli.inputs import open_table
from firstevent.cli.options import SampleSize
from firstevent.cli.terminal import show
from firstevent.cli.values import pairs, shares
from firstevent.core.errors import InputError
from firstevent.files.risks import read_risks


def run_sample_size(options: SampleSize) -> None:
    """Print how many people a validation needs, given a sample of the risks."""
    widths = {name: _width(text) for name, text in pairs(options.widths, "--width", "METRIC=WIDTH").items()}
    design = {"competing": _share(options.competing, "--competing"), "censored": _share(options.censored, "--censored")}
    threshold = shares(options.thresholds, "--threshold") or None
    inputs = open_table(options.file, [options.risk], options.reading)
    inputs.read(positions := [inputs.table.find(options.risk, "--risk")])
    (risk,) = read_risks(inputs, positions, options.percent)
    inputs.close()
    size = fe.sample_size(risk, **design, widths=widths, threshold=threshold)
    show(f"{size.n:,} people are needed, of whom about {size.n_cases:,.0f} will be cases.\n")
    show(size.table.to_string(index=False, na_rep="", float_format="{:.4g}".format))


def _width(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise InputError(f"--width needs a metric and a number, such as auc=0.05, got the width {text!r}") from None


def _share(text: str, flag: str) -> float:
    if len(values := shares([text], flag)) != 1:
        raise InputError(f"{flag} needs one number, such as 0.2 or 20%, got {text!r}")
    return values[0]
