"""What every command does around its own work."""

import dataclasses
import gc
import inspect
import shlex
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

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

    def invoke(self, ctx: Any) -> Any:
        """Run the command."""
        with interruptible(), mistakes_explained(), speaking(Voice(self._spelt)), showing_progress():
            return super().invoke(ctx)

    def _spelt(self, name: str, value: Any) -> str | None:
        flags = {flag for parameter in self.params for flag in parameter.opts}
        if (flag := _FLAGS.get(name, "--" + name.replace("_", "-"))) not in flags:
            return f"--set {name}={value!r}" if "--set" in flags and value is not NO_VALUE else None
        return flag if value is NO_VALUE or value is True else f"{flag} {shlex.quote(str(value))}"


@contextmanager
def loading() -> Iterator[None]:
    """Import libraries in the block without searching their many objects for garbage, now or later."""
    was_on, before = gc.isenabled(), len(sys.modules)
    gc.disable()
    try:
        yield
    finally:
        if len(sys.modules) > before:
            gc.freeze()
        if was_on:
            gc.enable()


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer the fields of each dataclass that `command` takes, and gather them again for the call."""
    parameters: list[inspect.Parameter] = []
    groups = {}
    for name, parameter in inspect.signature(command).parameters.items():
        if isinstance(group := parameter.annotation, type) and dataclasses.is_dataclass(group):
            groups[name] = group
            parameters += inspect.signature(group).parameters.values()
        else:
            parameters.append(parameter)

    def run(**values: Any) -> None:
        for name, group in groups.items():
            values[name] = group(**{field.name: values.pop(field.name) for field in dataclasses.fields(group)})
        command(**values)

    keywords = [parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY) for parameter in parameters]
    vars(run)["__signature__"] = inspect.Signature(keywords)
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    run.__name__, run.__doc__ = command.__name__, command.__doc__
    return run
