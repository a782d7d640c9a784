"""One refit: a seeded copy of a model, fitted to some rows and asked about others."""

import copy
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import clone

from firstevent.core.arguments import argument
from firstevent.core.covariates import Covariates
from firstevent.core.errors import InputError
from firstevent.core.outcome import Outcome
from firstevent.core.tables import as_table, take_rows
from firstevent.core.ties import is_after
from firstevent.core.types import Cause, Floats, Ints
from firstevent.models.any_model import final_to_fit, fit_model, model_causes
from firstevent.models.base import RiskModel
from firstevent.models.predict import predict_curves
from firstevent.models.rare_categories import tolerating_rare_categories
from firstevent.resampling.folds import Split

type Target = tuple[Cause, float]
"""A cause and a horizon."""


class Fit(NamedTuple):
    """The predictions of one refit.

    Attributes
    ----------
    causes : all those that it can predict
    cut_short : whether the training follow-up ended before a horizon, so that risks were carried forward
    n_unseen : the number of people with a category that the training rows lacked
    """

    risks: dict[Target, Any]
    causes: list[Cause]
    cut_short: bool = False
    n_unseen: int = 0


@dataclass(frozen=True, eq=False)
class Study:
    """What all refits share. Each model is judged on those of `causes` that it predicts.

    Attributes
    ----------
    times : the horizons, and the earlier times at which out-of-fold risks are scored too
    named_causes : those of `causes` that the user asked for by name
    """

    X: Any
    y: Outcome
    causes: Sequence[Cause]
    horizons: Sequence[float]
    times: Floats
    splits: Sequence[Split]
    named_causes: Sequence[Cause] = ()

    def refit(self, model: Any, seed: int, train: Ints, test: Ints | None, times_drawn: Ints | None = None) -> Fit:
        """Fit to the rows `train`, each counted `times_drawn` times, and predict curves for the rows `test`.

        Without `test`, everyone gets risks at the horizons. firstevent's models count a row by its weight, so that no
        copy of it lands on both sides of an inner split.
        """
        if times_drawn is not None and not isinstance(final_to_fit(model), RiskModel):
            train, times_drawn = train.repeat(times_drawn), None
        X, y = take_rows(self.X, train), self.y.subgroup(train)
        if times_drawn is not None:
            y = y.replace(weight=times_drawn * (1.0 if y.weight is None else y.weight))
        with tolerating_rare_categories():
            fitted = fit_model(seeded(model, seed), X, y)
        cut_short = is_after(max(self.horizons), y.timeline.last_time) and not y.timeline.exhausted
        known = model_causes(fitted)
        offered = [cause for cause in y.causes if str(cause) in map(str, known or self.causes)]
        causes, times = [cause for cause in self.causes if cause in offered], np.array(self.horizons)
        if not causes:
            raise InputError(
                f"{argument('cause')} needs to be among those that the model predicts, {offered}, got {self.causes}"
            )
        if test is not None:
            causes, times = offered, times if hasattr(final_to_fit(model), "horizons_") else self.times
        asked, n_unseen = take_rows(self.X, np.arange(len(self.y)) if test is None else test), 0
        try:
            curves = predict_curves(fitted, asked, causes, times)
        except ValueError:
            asked, n_unseen = _with_seen_categories(asked, X, fitted)
            if not n_unseen:
                raise
            curves = predict_curves(fitted, asked, causes, times)
        risks = {(c, t): curves[:, k, j].copy() for k, c in enumerate(causes) for j, t in enumerate(times.tolist())}
        return Fit(risks, offered, cut_short, n_unseen)


def named_models(models: Any, y: Outcome) -> dict[str, Any]:
    """Check `models`: a dict by name, or one, which is named after its class."""
    if not isinstance(models, Mapping):
        models = {type(final_to_fit(models)).__name__: models}
    if not models or not all(isinstance(name, str) and name for name in models):
        raise InputError(f"models needs a model, or a dict of models by name, got the keys {list(models)}")
    for name, model in models.items():
        if isinstance(model, type) or not (hasattr(model, "fit") and hasattr(model, "get_params")):
            arrived = f"the class {model.__name__} itself" if isinstance(model, type) else type(model).__name__
            raise InputError(
                f"models needs estimators to fit afresh, such as CauseSpecificCox(), but {name!r} is {arrived}. "
                "Risks and fitted models go to validate"
            )
        if any(getattr(part, "training_digest_", None) == y.digest for part in _parts(clone(model))):
            raise InputError(f"model {name!r} holds a part that was fitted to these same people, and is not refitted")
    return dict(models)


def seeded(model: Any, seed: int) -> Any:
    """A copy with each open ``random_state`` set, each open ``n_jobs`` at 1, and no progress bar."""
    model, rng = copy.deepcopy(clone(model)), np.random.default_rng(seed)
    for part in _parts(model):
        settings = getattr(part, "__dict__", {})
        if settings.get("random_state", 0) is None:
            part.random_state = int(rng.integers(2**31))
        if "n_jobs" in settings and (part.n_jobs is None or part.n_jobs < 0):
            part.n_jobs = 1
        if "show_progressbar" in settings:
            part.show_progressbar = False
    return model


def _parts(value: Any) -> Iterator[Any]:
    """The estimators and splitters in `value`, at any depth, those in a search's grid included."""
    if isinstance(value, list | tuple | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _parts(item)
    elif not isinstance(value, type) and (hasattr(value, "get_params") or hasattr(value, "get_n_splits")):
        yield value
        yield from _parts(value.get_params(deep=False) if hasattr(value, "get_params") else ())


def _with_seen_categories(asked: Any, trained: Any, fitted: Any) -> tuple[Any, int]:
    """Put the commonest training category in place of any other, and count the rows that changed."""
    try:
        table, covariates = as_table(asked), Covariates.of(trained)
    except ValueError:  # not a table of covariates, so only the model knows how to read it
        return asked, 0
    frame, known = pd.DataFrame(table).copy(), pd.DataFrame(as_table(trained))
    changed = np.zeros(len(frame), bool)
    coded = {name for each in getattr(fitted, "linear_predictors_", ()) for name in each.terms.numbers_as_categories}
    for j, (name, labels) in enumerate(zip(covariates.names, covariates.categories, strict=True)):
        if not (labels or name in coded or known.iloc[:, j].isna().all()):
            continue
        commonest = next(iter(known.iloc[:, j].mode()), np.nan)  # a column that was always missing stays so
        unseen = (~frame.iloc[:, j].isin(known.iloc[:, j]) & frame.iloc[:, j].notna()).to_numpy()
        frame.isetitem(j, frame.iloc[:, j].mask(unseen, commonest).array)
        changed |= unseen
    return frame if isinstance(table, pd.DataFrame) else frame.to_numpy(), int(changed.sum())
