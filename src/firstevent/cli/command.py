"""What every command does around its own work."""

import gc
import pkgutil
import shlex
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import MISSING, fields, is_dataclass
from inspect import Parameter, Signature
from typing import Annotated, Any

from typer.core import TyperCommand

from firstevent.cli.interruption import interruptible
from firstevent.cli.terminal import mistakes_explained
from firstevent.core.arguments import NO_VALUE, Voice, speaking
from firstevent.core.progress import showing_progress

_FLAGS = {
    "cause_names": "--cause-name",
    "event_dates": "--event-date",
    "horizons": "--horizon",
    "m": "--impute",
    "n_jobs": "--jobs",
    "n_resamples": "--resamples",
    "pattern": "--curves",
    "random_state": "--seed",
    "thresholds": "--threshold",
    "widths": "--width",
}
"""The options that are not spelt like the library's arguments."""


class Command(TyperCommand):
    """A command that refuses an option given twice, explains mistakes in terms of its options, and shows progress."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Refuse a second value, which would otherwise replace the first unremarked."""
        for parameter, count in Counter(self.make_parser(ctx).parse_args(list(args))[2]).items():
            if count > 1 and not parameter.multiple and not getattr(parameter, "is_flag", False):
                ctx.fail(f"{' / '.join(parameter.opts)} can be given only once, but is given {count} times.")
        return super().parse_args(ctx, args)

    def get_help_option(self, ctx: Any) -> Any:
        """The option ``--help``, which takes no value and so shows no type."""
        if option := super().get_help_option(ctx):
            option.metavar = " "
        return option

    def invoke(self, ctx: Any) -> Any:
        """Run the command."""
        with interruptible(), mistakes_explained(), speaking(Voice(self._spelt)), showing_progress():
            return super().invoke(ctx)

    def _spelt(self, name: str, value: Any) -> str | None:
        flags = {flag for parameter in self.params for flag in parameter.opts}
        if (flag := _FLAGS.get(name, "--" + name.replace("_", "-"))) not in flags:
            return f"--set {name}={value!r}" if "--set" in flags and value is not NO_VALUE else None
        return flag if value is NO_VALUE or value is True else f"{flag} {shlex.quote(str(value))}"


def as_function(kind: Any, work: str) -> Callable[..., None]:
    """A function whose parameters show Typer the options of the dataclass `kind`, and which hands them to `work`."""

    def run(**values: Any) -> None:
        _load(work)(_gathered(kind, values))

    parameters = list(_parameters(kind))
    vars(run)["__signature__"] = Signature(parameters)
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


def _parameters(kind: Any) -> Iterator[Parameter]:
    for field in fields(kind):
        if is_dataclass(field.type):
            yield from _parameters(field.type)
        else:
            default = Parameter.empty if field.default is MISSING else field.default
            annotation = Annotated[field.type, field.metadata["typer"]]  # type: ignore[name-defined]
            yield Parameter(field.name, Parameter.KEYWORD_ONLY, default=default, annotation=annotation)


def _gathered(kind: Any, values: dict[str, Any]) -> Any:
    return kind(**{f.name: _gathered(f.type, values) if is_dataclass(f.type) else values[f.name] for f in fields(kind)})


def _load(name: str) -> Any:
    """Import a function, without searching the many objects of its libraries for garbage, now or later."""
    was_on, before = gc.isenabled(), len(sys.modules)
    gc.disable()
    try:
        return pkgutil.resolve_name(name)
    finally:
        if len(sys.modules) > before:
            gc.freeze()
        if was_on:
            gc.enable()
