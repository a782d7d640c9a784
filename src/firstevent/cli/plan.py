"""Making models, and reading their features, as the options say."""

import ast
import re
from collections.abc import Sequence
from typing import Any

import pandas as pd
from sklearn.base import clone

from firstevent.cli.options import ModelOptions
from firstevent.cli.terminal import say
from firstevent.cli.values import pairs
from firstevent.core.arguments import argument
from firstevent.core.errors import InputError
from firstevent.core.imputed import Imputed
from firstevent.core.outcome import Outcome
from firstevent.core.types import Cause
from firstevent.files.event_codes import chosen_causes
from firstevent.files.features import takes_missing
from firstevent.files.follow_up import FollowUp
from firstevent.files.inputs import split
from firstevent.models.formula import formula_columns
from firstevent.models.registry import MODELS, model_class

_FOR_CAUSE = re.compile(r"(?:([^=~()<>!*+'\"`]*)(?:~|=(?!=)))?(.*)", re.DOTALL)
"""A formula, after ``CAUSE ~`` or ``CAUSE=`` if it is for one cause."""


class Plan:
    """Unfitted models, by name, and the features that they are to see. The options override `defaults`."""

    def __init__(
        self, names: Sequence[str], options: ModelOptions, censoring: str | None = None, **defaults: Any
    ) -> None:
        if unknown := [name for name in names if name not in MODELS]:
            raise InputError(f"--model needs one of {', '.join(MODELS)}, got {unknown[0]!r}")
        if len(set(names)) < len(names):
            raise InputError(f"--model names {max(names, key=names.count)} twice")
        self.options, self.formulas = options, _formulas(options.formulas or [])
        self.models: dict[str, Any] = {name: model_class(name)() for name in names}
        for name, value in defaults.items():
            self._set(name, value)
        own = {name: getattr(options, name) for name in ("penalty", "l1_ratio", "missing", "ties")}
        own |= {"formula": "" if self.formulas else None, "censoring": censoring}
        own = {name: text for name, text in own.items() if text is not None}
        for name, text in own.items():
            if not self._set(name, _value(text)):
                raise InputError(f"{argument(name)} has no meaning for --model {' or '.join(names)}")
        for name, text in pairs(options.settings, "--set", "NAME=VALUE").items():
            if name in own:
                raise InputError(f"--set gives {name!r}, which its own option gives already")
            if name in ("cause", "formula") or not self._set(name, _value(text)):
                known = {key for model in self.models.values() for key in model.get_params()} - {"cause", "formula"}
                raise InputError(f"--set needs NAME=VALUE with a name among {sorted(known)}, got {name!r}")
        listed = split(options.features)
        self._in_formulas = [name for name in formula_columns(self.formulas, listed) if name not in listed]
        self.names = [*listed, *self._in_formulas]
        if not (self.names or self.formulas) and (needy := [name for name in names if name != "aalen-johansen"]):
            raise InputError(
                f"--model {needy[0]} needs --features, the columns to predict from, such as age,stage; or a --formula"
            )

    @property
    def causes(self) -> list[str]:
        """The causes that have a formula of their own."""
        return [cause for cause in self.formulas if cause]

    def _set(self, name: str, value: Any) -> bool:
        """Set a parameter in the models that have it, and tell whether any does."""
        having = [model for model in self.models.values() if name in model.get_params()]
        for model in having:
            model.set_params(**{name: value})
        return bool(having)

    def find(self, follow_up: FollowUp) -> list[int]:
        """The positions of the features."""
        inputs = follow_up.inputs
        listed, others = inputs.find(self.options.features, "--features"), inputs.find(self._in_formulas, "--formula")
        follow_up.keep_out(listed, "features")
        follow_up.keep_out(others, "formula")
        return list(dict.fromkeys([*listed, *others]))

    def read(
        self,
        follow_up: FollowUp,
        features: Sequence[int],
        complete: Sequence[int] = (),
        others: Sequence[int] = (),
        imputed: bool = False,
    ) -> tuple[Any, Outcome]:
        """Read the `features` and the outcome, with the `complete` columns and some `others`, which may have gaps."""
        inputs = follow_up.inputs
        categorical = inputs.find(self.options.categorical, "--categorical")
        if strays := [inputs.table.names[j] for j in categorical if j not in features]:
            raise InputError(f"--categorical needs columns among the --features, got {strays[0]!r}")
        gaps_allowed = imputed or all(map(takes_missing, self.models.values()))
        y = follow_up.read([*complete, *([] if gaps_allowed else features)], [*features, *others])
        inputs.check_same(follow_up.positions.values())
        X = inputs.by_imputation(lambda: inputs.covariates(features, categorical))
        if features:
            say("Features: " + _described(X[0] if isinstance(X, Imputed) else X))
        if self.formulas:
            self._set("formula", self._formula(y.causes))
        return X, y

    def _formula(self, causes: Sequence[Cause]) -> str | dict[Cause, str]:
        """One without a cause serves every cause that has none of its own."""
        own = {chosen_causes([name], causes, "formula")[0]: self.formulas[name] for name in self.causes}
        if not own:
            return self.formulas[""]
        return (dict.fromkeys(causes, self.formulas[""]) if "" in self.formulas else {}) | own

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


def _formulas(texts: Sequence[str]) -> dict[str, str]:
    """Each formula by its cause; by "" if it names none."""
    formulas: dict[str, str] = {}
    for parts in map(_FOR_CAUSE.fullmatch, texts):
        assert parts is not None
        if (cause := (parts[1] or "").strip()) in formulas:
            which = f"cause {cause!r}" if cause else "every cause"
            raise InputError(
                f"--formula is given twice for {which}. Write one for a single cause as 'CAUSE ~ age + sex'"
            )
        formulas[cause] = parts[2].strip()
    return formulas


def _value(text: str) -> Any:
    try:
        return ast.literal_eval(text.title() if text.lower() in ("true", "false", "none") else text)
    except ValueError, SyntaxError, TypeError:
        return text


def _described(X: pd.DataFrame, most: int = 50) -> str:
    parts = []
    for name, feature in X.iloc[:, :most].items():
        kind = f"{len(feature.cat.categories):,} categories" if feature.dtype == "category" else "number"
        missing = feature.isna().sum()
        parts.append(f"{name} ({kind}{f', {missing:,} missing' if missing else ''})")
    return ", ".join(parts) + f" and {X.shape[1] - most:,} more" * (X.shape[1] > most)
