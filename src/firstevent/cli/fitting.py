"""Making models from options, and the ``fit`` command."""

import ast
from collections.abc import Sequence
from typing import Any

import pandas as pd
from sklearn.base import clone
from sklearn.utils import get_tags

import firstevent as fe
from firstevent.cli.follow_up import FollowUp, chosen_causes, outcome_columns
from firstevent.cli.inputs import Inputs, input_files, split
from firstevent.cli.options import FileOptions, ModelOptions, OutcomeOptions
from firstevent.cli.terminal import say, show
from firstevent.core.errors import InputError
from firstevent.core.outcome import Outcome
from firstevent.core.types import Cause
from firstevent.files.atomic import check_outputs
from firstevent.models.registry import MODELS, model_class


def run_fit(
    file: str,
    name: str,
    out: str,
    cause: str | None,
    seed: int,
    design: ModelOptions,
    outcome: OutcomeOptions,
    reading: FileOptions,
) -> None:
    """Fit the model called `name` to `file`, and save it as `out`."""
    if out == "-":
        raise InputError("--out needs the name of a file for the model, got -")
    check_outputs([out], input_files(file))
    plan = Plan([name], design, random_state=seed)
    causes = [] if cause is None else [cause]
    inputs = Inputs(file, [*outcome_columns(outcome).values(), *split(design.features)], reading)
    X, y = plan.read(FollowUp(inputs, outcome, causes))
    inputs.close()
    model, chosen = plan.models[name], chosen_causes(causes, y.causes)
    if "cause" in model.get_params():
        if len(chosen) > 1 and model.cause not in chosen:
            raise InputError(f"--model {name} needs exactly one --cause, among {chosen}")
        model.set_params(cause=chosen[0] if len(chosen) == 1 else model.cause)
        say(f"{name} models cause {model.cause!r}.")
    elif causes:
        say(f"{name} models every cause; give --cause to predict to choose among them.")
    model.fit(X, y)
    fe.save_model(model, out)
    if hasattr(model, "summary"):
        summary = model.summary()
        show(summary.to_string(index=False, float_format="{:.4g}".format))
    say(f"Wrote {out}")


class Plan:
    """Unfitted models, by name, and the features that they are to see. ``--set`` overrides `defaults`."""

    def __init__(self, names: Sequence[str], options: ModelOptions, **defaults: Any) -> None:
        if unknown := [name for name in names if name not in MODELS]:
            raise InputError(f"--model needs one of {', '.join(MODELS)}, got {unknown[0]!r}")
        if not split(options.features) and (needy := [name for name in names if name != "aalen-johansen"]):
            raise InputError(f"--model {needy[0]} needs --features, the columns to predict from, such as age,stage")
        self.options = options
        self.models: dict[str, Any] = {name: model_class(name)() for name in names}
        for name, value in defaults.items():
            self._set(name, value)
        for setting in options.settings or []:
            name, equals, text = setting.partition("=")
            if not equals or name == "cause" or not self._set(name, _value(text)):
                known = sorted({key for model in self.models.values() for key in model.get_params()} - {"cause"})
                raise InputError(f"--set needs NAME=VALUE with a name among {known}, got {setting!r}")

    def _set(self, name: str, value: Any) -> bool:
        """Set a parameter in the models that have it, and tell whether any does."""
        return bool([model.set_params(**{name: value}) for model in self.models.values() if name in model.get_params()])

    def read(self, follow_up: FollowUp, complete: Sequence[int] = ()) -> tuple[pd.DataFrame, Outcome]:
        """Read the features and the outcome, with the `complete` columns."""
        inputs = follow_up.inputs
        features = inputs.find(self.options.features, "--features")
        follow_up.keep_out(features, "--features")
        categorical = inputs.find(self.options.categorical, "--categorical")
        if strays := [inputs.table.names[j] for j in categorical if j not in features]:
            raise InputError(f"--categorical needs columns among the --features, got {strays[0]!r}")
        y = follow_up.read([*complete, *([] if all(map(takes_missing, self.models.values())) else features)], features)
        X = inputs.covariates(features, categorical)
        if features:
            say("Features: " + ", ".join(_described(X[name]) for name in X))
        return X.reindex(range(len(y))), y

    def for_causes(self, causes: Sequence[Cause]) -> dict[str, Any]:
        """The models; one that predicts a single cause is repeated for each of `causes`."""
        models = {}
        for name, model in self.models.items():
            if "cause" not in model.get_params():
                models[name] = model
                continue
            for cause in causes:
                models[name if len(causes) == 1 else f"{name} ({cause})"] = clone(model).set_params(cause=cause)
        return models


def takes_missing(model: Any) -> bool:
    """Whether `model` can use a row in which a feature is missing."""
    return get_tags(model).input_tags.allow_nan


def _value(text: str) -> Any:
    try:
        return ast.literal_eval(text.title() if text.lower() in ("true", "false", "none") else text)
    except (ValueError, SyntaxError):
        return text


def _described(feature: pd.Series) -> str:
    kind = f"{len(feature.cat.categories):,} categories" if feature.dtype == "category" else "number"
    missing = feature.isna().sum()
    return f"{feature.name} ({kind}{f', {missing:,} missing' if missing else ''})"
