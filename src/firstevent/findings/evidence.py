"""All that a check may read: the finished tables of one model, cause and horizon, and the report's description."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from firstevent.core.errors import NotEstimableError
from firstevent.core.predictions import Key
from firstevent.estimation.censoring_choice import ALPHA
from firstevent.metrics.grouped import SMALL_GROUP
from firstevent.metrics.scores import FEWEST_CASES
from firstevent.report.contents import MAY_BE_BIASED


class Metric(NamedTuple):
    """A row of ``metrics``, with its p-value from ``tests`` if it has one there."""

    value: float
    se: float
    lower: float
    upper: float
    p_value: float


@dataclass(frozen=True, eq=False)
class Evidence:
    """One key's rows of the report's tables.

    Attributes
    ----------
    omitted : why a table has no rows for this key
    """

    key: Key
    tables: Mapping[str, pd.DataFrame]
    omitted: Mapping[str, str]
    about: Mapping[str, Any]

    def table(self, name: str) -> pd.DataFrame:
        """A table; raises `NotEstimableError`, with the reason, if it has no rows."""
        if name in self.omitted:
            raise NotEstimableError(self.omitted[name])
        return self.tables[name]

    def row(self, name: str) -> dict[Any, Any]:
        """The row of a table that has only one."""
        if name not in self._rows:
            table = self.table(name)
            self._rows[name] = dict(zip(table.columns, table.to_numpy(object)[0], strict=True))
        return self._rows[name]

    @cached_property
    def _rows(self) -> dict[str, dict[Any, Any]]:
        return {}

    def metric(self, name: str) -> Metric:
        """A metric; raises `NotEstimableError`, with the reason, if it could not be estimated."""
        if isinstance(metric := self._metrics[name], str):
            raise NotEstimableError(metric)
        return metric

    @cached_property
    def _metrics(self) -> dict[str, Metric | str]:
        metrics, tests = self.tables["metrics"], self.tables["tests"]
        p_values = dict(zip(tests["metric"], tests["p_value"], strict=True))
        columns = (metrics[name].tolist() for name in ("metric", "note", "value", "se", "lower", "upper"))
        return {
            name: note if np.isnan(value) else Metric(value, se, lower, upper, p_values.get(name, np.nan))
            for name, note, value, se, lower, upper in zip(*columns, strict=True)
        }

    def group_test(self, name: str) -> Metric | None:
        """A row of ``group_tests``, if that test could be made."""
        return self._group_tests.get(name)

    @cached_property
    def _group_tests(self) -> dict[str, Metric]:
        columns = (self.tables["group_tests"][field].tolist() for field in ("test", *Metric._fields))
        return {test: Metric(*figures) for test, *figures in zip(*columns, strict=True)}

    @cached_property
    def groups(self) -> pd.DataFrame:
        """The groups of risk, or the levels of a ranking; ``is_lost`` marks those in `lost_groups`."""
        table = self.tables["calibration" if "calibration" in self.tables else "ranking_levels"]
        return table.assign(is_lost=_is_lost(table))

    @property
    def lost_groups(self) -> list[int]:
        """The numbers of the groups whose follow-up runs out before the horizon, with a good part still event-free."""
        return (np.flatnonzero(self.groups["is_lost"]) + 1).tolist()

    @cached_property
    def hides_lost_tenth(self) -> bool:
        """Whether a tenth of the risks would be among `lost_groups`, but lies in a wider group that is not."""
        if self.lost_groups or (table := self.tables.get("groupings")) is None:
            return False
        return bool(_is_lost(table[table["n_groups"] <= 10]).any())

    @cached_property
    def biased_centres(self) -> list[str]:
        """In a pooled report, the centres whose own figures `may_be_biased`."""
        if (table := self.tables.get("checks_by")) is None:
            return []
        return table.loc[table["note"].str.endswith(MAY_BE_BIASED, na=False), "level"].tolist()

    @cached_property
    def may_be_biased(self) -> bool:
        """Whether follow-up depends on the risks in a way for which the overall figures cannot allow.

        Either no weights were found, or they have to stand for whole groups of risk that nobody was followed in.
        """
        p_value = self.about["censoring_p_value"]
        if p_value is None or p_value >= ALPHA:
            return bool(self.biased_centres)
        return self.about["dependence"]["left_in"] or bool(self.lost_groups) or self.hides_lost_tenth

    @property
    def groups_may_be_biased(self) -> bool:
        """Whether the groups of risk share the fault of overall figures that `may_be_biased`."""
        return self.may_be_biased and (self.about["censoring_in_groups"] != "marginal" or self.hides_lost_tenth)

    def require_sound_weights(self) -> None:
        """Raise `NotEstimableError` if the overall figures `may_be_biased`."""
        if self.may_be_biased:
            raise NotEstimableError(f"{self.about['dependence']['driver']}, and no weights can allow for that")

    def require_sound_groups(self) -> None:
        """Raise `NotEstimableError` if the `groups_may_be_biased`."""
        if self.groups_may_be_biased:
            self.require_sound_weights()

    @property
    def is_internal(self) -> bool:
        """Whether the model was developed on these people, with or without resampling."""
        return self.about["source"] in ("cross-validated", "apparent")

    @cached_property
    def n_cases(self) -> int:
        """The number of people who are cases, and have any weight."""
        return int(self.row("weights")["n_cases"])

    def require_cases(self) -> None:
        """Raise `NotEstimableError` if the cases are too few to show more than an error on average."""
        if self.n_cases < FEWEST_CASES:
            raise NotEstimableError(f"it needs {FEWEST_CASES} cases, and the data hold {self.n_cases}")


def _is_lost(groups: pd.DataFrame) -> pd.Series:
    undecided = groups["upper"] - groups["observed"] - 2 * groups["se"]
    return (groups["n_at_risk"] == 0) & (groups["n_censored"] >= SMALL_GROUP) & (undecided > 0.1)
