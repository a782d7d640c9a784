"""Writing a report in the forms that are asked for."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from firstevent.cli.options import OutputOptions
from firstevent.cli.terminal import say, send, show
from firstevent.cli.values import input_files
from firstevent.core.checks import check_choice
from firstevent.core.errors import InputError
from firstevent.core.progress import stage
from firstevent.core.words import listing
from firstevent.files.atomic import check_outputs, staged
from firstevent.report.report import FIGURE_FORMATS

_METHODS = {".docx": "to_docx", ".xlsx": "to_excel", ".json": "to_json"}
_NOT_PAGES = (".pdf", ".csv", ".png", ".svg", ".doc", ".xls")


class Outputs:
    """The outputs of one command, checked before any work is done. None may replace one of its input `files`."""

    def __init__(self, options: OutputOptions, files: Sequence[str] = ()) -> None:
        self.options = options
        documents, json = options.out or ["report.html"], [] if options.json is None else [options.json]
        paths = [*documents, *json]
        if paths.count("-") > 1:
            raise InputError("--out and --json cannot both go to standard output")
        check_outputs([path for path in paths if path != "-"], input_files(*files))
        self.methods = [*((path, _method(path)) for path in documents), *((path, "to_json") for path in json)]
        check_figures(options.figures, options.figure_format)

    def publish(self, report: Any) -> None:
        """Write the files, all or none, and then print the summary."""
        files = {path: method for path, method in self.methods if path != "-"}
        with stage("Writing the report"), staged(list(files)) as drafts:
            piped = [getattr(report, method)() for path, method in self.methods if path == "-"]
            for draft, method in zip(drafts, files.values(), strict=True):
                getattr(report, method)(draft)
            if (folder := self.options.figures) is not None:
                report.save_figures(folder, format=self.options.figure_format or "pdf")
        (say if piped else show)(report.summary())
        for text in piped:
            send(text.encode())
        if written := [*files, *([] if folder is None else [f"the figures in {folder}"])]:
            say(f"Wrote {listing(written)}")


def check_figures(folder: str | None, kind: str | None) -> None:
    """Check the values of ``--figures`` and ``--figure-format``."""
    if folder is None and kind is not None:
        raise InputError("--figure-format needs --figures, the folder for them")
    check_choice(kind or "pdf", "figure_format", FIGURE_FORMATS)
    if folder is not None and Path(folder).exists() and not Path(folder).is_dir():
        raise InputError(f"--figures needs a folder, but {folder} is a file")


def _method(path: str) -> str:
    if (suffix := Path(path).suffix.lower()) in _NOT_PAGES:
        raise InputError(
            f"--out needs a name that ends in .html, {', '.join(_METHODS)}, got {suffix}. For a PDF, print the page; "
            "for the figures alone, give --figures"
        )
    return _METHODS.get(suffix, "to_html")
