"""Quick look-ups in a report's tables, and the names that all of its written forms give to things."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from firstevent.core.types import Cause
from firstevent.core.words import cause_name, first_event_name, listing, time_name
from firstevent.report.tables import records

type Row = dict[str, Any]
UNNAMED = "model"
"""The name of a column of risks that was given none."""

MOST_IN_A_FIGURE = 4
"""More models than this are not drawn together, nor given a column each; the leading ones are drawn."""

MAY_BE_BIASED = "so the overall figures may be biased"
"""How the note of the check of censoring ends, in every release, if no weights can allow for the follow-up."""


class Contents:
    """A report's `tables` and `about`, from a file of format `version`, as they stand when this is made."""

    def __init__(self, tables: Mapping[str, pd.DataFrame], about: Mapping[str, Any], version: int) -> None:
        self.tables, self.about, self.version = tables, about, version
        self.unit: str | None = about["time_unit"]
        self.thresholds: list[float] = about.get("thresholds") or []  # those that were asked for
        self.rankings: list[str] = about.get("rankings") or []
        self._records: dict[str, list[Row]] = {}
        self._indexes: dict[tuple[str, ...], dict[tuple[Any, ...], list[Row]]] = {}

    def rows(self, table: str, /, **where: Any) -> list[Row]:
        """The rows of a table that have these values; none if there is no such table."""
        if table not in self._records:
            self._records[table] = records(self.tables[table]) if table in self.tables else []
        if (table, *where) not in self._indexes:
            index = self._indexes[table, *where] = {}
            for row in self._records[table]:
                index.setdefault(tuple(row.get(column) for column in where), []).append(row)
        return self._indexes[table, *where].get(tuple(where.values()), [])

    def row(self, table: str, /, **where: Any) -> Row | None:
        """The first of `rows`, if there is one."""
        return next(iter(self.rows(table, **where)), None)

    def has(self, table: str) -> bool:
        """Whether a table has rows."""
        return table in self.tables and len(self.tables[table]) > 0

    def estimated(self, metric: str) -> bool:
        """Whether any model has a value of this metric."""
        return any(known(row["value"]) for row in self.rows("metrics", metric=metric))

    @cached_property
    def targets(self) -> list[Target]:
        """Each cause and horizon."""
        return list(dict.fromkeys(Target(self, row["cause"], row["horizon"]) for row in self.rows("metrics")))

    @cached_property
    def models(self) -> list[str]:
        """Every model."""
        return distinct(self.rows("verdicts"), "model")

    @cached_property
    def n_keys(self) -> int:
        """The number of columns of risks."""
        return len(self.rows("verdicts"))

    @cached_property
    def is_unnamed(self) -> bool:
        """Whether there is one model, which has no name."""
        return self.models == [UNNAMED]

    @cached_property
    def causes(self) -> list[Cause]:
        """Every cause in the data, whether predicted or not."""
        recorded = [row["code"] for row in self.about["events"] if row["meaning"] == "cause"]
        return list(dict.fromkeys([*recorded, *(target.cause for target in self.targets)]))

    @property
    def estimator(self) -> str:
        """The name of the product-limit estimator of risk in these data."""
        return "Aalen–Johansen" if len(self.causes) > 1 else "Kaplan–Meier"

    @property
    def is_adjusted(self) -> bool:
        """Whether the headline figures allow for censoring, or entry, that depends on risk."""
        return self.about["censoring"] in ("cox", "strata")

    @property
    def is_pooled(self) -> bool:
        """Whether this was made from the centres' own reports, so that its ``metrics`` are pooled ones."""
        return bool(self.about.get("pooled_from"))

    @cached_property
    def cause_names(self) -> dict[Cause, str]:
        """The names that were given to causes."""
        return dict(self.about.get("cause_names") or ())

    def cause_name(self, cause: Cause) -> str:
        """Such as "death"."""
        return cause_name(cause, self.cause_names)

    def event_name(self, cause: Cause) -> str:
        """Such as "death before recurrence"."""
        return first_event_name(cause, self.causes, self.cause_names)

    def whose(self, models: Sequence[str]) -> str:
        """Such as " of cox", for a title about one model that has a name."""
        return f" of {models[0]}" if len(models) == 1 and not self.is_unnamed else ""

    def model_name(self, model: str) -> str:
        """A model in the middle of a sentence."""
        return "the model" if self.is_unnamed else quoted(model)

    @cached_property
    def subject(self) -> str:
        """Such as "of relapse and of death before relapse by 5 years"."""
        causes = some(f"of {self.event_name(cause)}" for cause in dict.fromkeys(each.cause for each in self.targets))
        horizons = sorted({target.horizon for target in self.targets})
        times = [f"{horizon:.10g}" for horizon in horizons[:-1]] if self.unit else [time_name(h) for h in horizons[:-1]]
        return f"{causes} by {listing([*times, time_name(horizons[-1], self.unit)])}"

    @property
    def title(self) -> str:
        """Such as "Risk of relapse by 5 years"."""
        return f"{'Risks' if len({target.cause for target in self.targets}) > 1 else 'Risk'} {self.subject}"


@dataclass(frozen=True)
class Target:
    """What is predicted, and the part of a `report` that is about it."""

    report: Contents
    cause: Cause
    horizon: float

    @property
    def key(self) -> dict[str, Any]:
        """The columns that select it."""
        return {"cause": self.cause, "horizon": self.horizon}

    def rows(self, table: str, /, **where: Any) -> list[Row]:
        """Its rows of a table that have these values."""
        return self.report.rows(table, **self.key, **where)

    def row(self, table: str, /, **where: Any) -> Row | None:
        """The first of `rows`, if there is one."""
        return self.report.row(table, **self.key, **where)

    def estimate(self, model: str, metric: str) -> Row | None:
        """A row of ``metrics``, if it has a value."""
        row = self.row("metrics", model=model, metric=metric)
        return row if row and known(row["value"]) else None

    def raised(self, model: str, code: str) -> Row | None:
        """The row of ``checks``, if this check raised a finding."""
        return self.row("checks", model=model, code=code, status="raised")

    @cached_property
    def may_be_biased(self) -> bool:
        """Whether follow-up leaves the overall figures unfit to answer any question."""
        rows = self.rows("checks", code="censoring-depends-on-risk", status="raised")
        return any((row["note"] or "").endswith(MAY_BE_BIASED) for row in rows)

    def contrasts(self, model: str, other: str, **where: Any) -> list[Row]:
        """The rows of ``contrasts`` for `model` less `other`, whichever way round the report has them."""
        rows = list(self.rows("contrasts", model=model, reference=other, **where))
        for row in self.rows("contrasts", model=other, reference=model, **where):
            turned = {"value": -row["value"], "lower": -row["upper"], "upper": -row["lower"]}
            rows.append(row | turned | {"model": model, "reference": other})
        return rows

    def contrast(self, model: str, other: str, metric: str) -> Row | None:
        """The one of `contrasts` that is in `metric`, if there is one."""
        return next(iter(self.contrasts(model, other, metric=metric)), None)

    def ranked(self, metric: str) -> list[Row]:
        """The models' rows of a score, from the best to the worst."""
        rows = [row for row in self.rows("metrics", metric=metric) if known(row["value"])]
        return sorted(rows, key=lambda row: row["value"] if metric == "brier" else -row["value"])

    @cached_property
    def models(self) -> list[str]:
        """The models that predict it."""
        return distinct(self.rows("verdicts"), "model")

    @cached_property
    def best_first(self) -> list[str]:
        """The models by their Brier score, and then those that have none by their AUC."""
        rows = [row for metric in ("brier", "scaled_brier", "auc") for row in self.ranked(metric)]
        return list(dict.fromkeys([*distinct(rows, "model"), *self.models]))

    def drawn(self, table: str, **where: Any) -> list[str]:
        """The models that have such rows, in the report's order; of many, only the leading ones."""
        having = [model for model in self.best_first if self.rows(table, model=model, **where)]
        return [model for model in self.models if model in having[:MOST_IN_A_FIGURE]]

    @property
    def n_cases(self) -> float:
        """The number of cases by the horizon; NaN if the report does not say."""
        row = self.row("weights")
        return row["n_cases" if "n_cases" in row else "n_events"] if row else math.nan  # format 1 has the second alone

    @property
    def name(self) -> str:
        """Such as "death before recurrence by 5 years"."""
        return f"{self.report.event_name(self.cause)} by {time_name(self.horizon, self.report.unit)}"

    def name_for(self, *models: str) -> str:
        """Its name, after that of the model if there is only one and it has a name."""
        return f"{models[0]}: {self.name}" if len(models) == 1 and not self.report.is_unnamed else self.name


def known(value: Any) -> bool:
    """Whether a cell holds a finite number."""
    return isinstance(value, int | float) and math.isfinite(value)


def distinct(rows: Iterable[Row], column: str) -> list[Any]:
    """The values of a column, each once, in order."""
    return list(dict.fromkeys(row[column] for row in rows))


def as_columns(rows: list[Row]) -> dict[str, Any]:
    """Rows as a dict of arrays, which charts take."""
    return {name: np.array([row[name] for row in rows]) for name in rows[0]}


def some(names: Iterable[Any], most: int = 6) -> str:
    """Such as "a, b and c", or "a, b and 7 others"."""
    names = list(names)
    return listing(names if len(names) <= most else [*names[: most - 1], f"{len(names) - most + 1:,} others"])


def joined(*sentences: str) -> str:
    """The sentences that are not empty."""
    return " ".join(filter(None, sentences))


def quoted(*models: str, most: int = 6) -> str:
    """Names of models in a sentence, where "new" or "full" would otherwise be read as words."""
    return some((f"“{model}”" for model in models), most)
