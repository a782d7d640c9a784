"""A published model, given by its linear predictor and its baseline."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np

from firstevent.core.errors import InputError
from firstevent.core.labels import plain
from firstevent.core.links import cloglog, inverse_cloglog
from firstevent.core.outcome import OutcomeLike
from firstevent.core.ties import count_before, is_after
from firstevent.core.types import Cause, Floats
from firstevent.models.base import IncidenceModel
from firstevent.models.equation.reading import Reading
from firstevent.models.equation.tables import Table, number_in, read_tables, read_time, strata_of, table_risks
from firstevent.models.formula.arithmetic import Columns, parse
from firstevent.models.strata import by_strata
from firstevent.models.valid_curves import valid_levels

_PROBABILITY = number_in(0, 1, "a probability from 0 to 1, not a percentage")
_NUMBER = number_in(-np.inf, np.inf, "numbers")


@dataclass(eq=False, repr=False)
class Equation(IncidenceModel):
    """A model as a paper prints it. It needs no fitting, and is taken wherever a fitted model is.

    With one linear predictor, the risk of `cause` is ``1 − (1 − baseline_risk)^exp(linear_predictor)``, as in a
    Fine–Gray model. With one for each cause, ``baseline_hazard·exp(linear_predictor)`` are the cumulative
    cause-specific hazards, each constant in rate between the times of its table, and they give the risks of all
    causes together. `save_model` and `load_model` keep an equation in a TOML file with these same names.

    Parameters
    ----------
    linear_predictor : str, or dict of str by cause
        Arithmetic in the columns' names, such as ``"0.04*(age - 60) + 0.7*(stage == 'III')"``. It is never run as
        code. A name with spaces goes between backticks.
    baseline_risk : dict, optional
        By horizon, the risk where the predictor is 0. Any table by time may instead be a dict of tables by
        condition, such as ``{"sex == 'F'": {5: 0.05}, "sex == 'M'": {5: 0.08}}``; everyone must meet exactly one.
    cause : int or str
        The cause of a single predictor.
    baseline_survival : dict, optional
        1 − `baseline_risk`, in its place.
    baseline_hazard : dict, optional
        The cumulative hazard by time where the predictor is 0; with a predictor for each cause, a dict of them.
    categories : dict of list, optional
        By column, all the values that it may have; any other is refused. Without it, a label that the predictor
        does not name counts as the reference.
    fill : dict, optional
        By column, what stands in for a missing value; ``missing(column)`` is 1 there. Otherwise it is refused.
    horizons : list of float, optional
        The only times for which tables of hazards are meant. By default, any time that they span.
    steps : dict, optional
        By time, the number m of equal steps in which the hazards h of the interval up to it are taken, so that
        survival is ``(1 − h/m)^m`` and not ``exp(−h)``. A product limit from a small cohort needs this.
    recalibration : dict, optional
        By horizon, ``[a, b]``: the risk's ``log(−log(1 − risk))`` is multiplied by b, and a is added. With
        ``[a, b, low, high]`` the risk is first held between those two. With a predictor for each cause, a dict of
        them, and only the causes in it are then predicted.
    description : str, optional
        Where the equation comes from, and the units of time and of the columns.

    Attributes
    ----------
    causes_ : tuple
        The causes that have a predictor.
    horizons_ : tuple of float
        The only times at which it gives risks. Absent if it gives them at any time up to `last_time_`.

    References
    ----------
    Royston P, Altman DG. External validation of a Cox prognostic model. BMC Med Res Methodol 2013;13:33.

    Examples
    --------
    >>> score = fe.Equation("0.04*(age - 60) + 0.7*(stage == 'III')", baseline_risk={5: 0.08})
    >>> people = pd.DataFrame({"age": [60, 70], "stage": ["I", "III"]})
    >>> score.predict_risk(people, cause=1, horizon=5).round(3)
    array([0.08 , 0.222])
    """

    _encoding = "codes"

    linear_predictor: str | Mapping[Cause, str]
    baseline_risk: Mapping[Any, Any] | None = None
    cause: Cause = 1
    _: KW_ONLY
    baseline_survival: Mapping[Any, Any] | None = None
    baseline_hazard: Mapping[Any, Any] | None = None
    categories: Mapping[str, Sequence[Any]] | None = None
    fill: Mapping[str, Any] | None = None
    horizons: Sequence[float] | None = None
    steps: Mapping[Any, Any] | None = None
    recalibration: Mapping[Any, Any] | None = None
    description: str | None = None

    def __post_init__(self) -> None:
        """Check the parameters, and set all that `fit` would."""
        if not isinstance(self.description, str | None):
            raise InputError(f"description needs text, got {self.description!r:.80}")
        self._all_causes = isinstance(self.linear_predictor, Mapping)
        self.causes_ = self._read_causes()
        self._predictors = [parse(text, name) for text, name in self._by_cause("linear_predictor")]
        self._baselines = self._read_baselines()
        self._steps = (
            None if self.steps is None else read_tables(self.steps, "steps", number_in(1, np.inf, "1 or more"))
        )
        self._lines = self._read_recalibration()
        tables = [table for each in (*self._baselines, self._steps or []) for table in each]
        nodes = [*self._predictors, *(table.condition for table in tables if table.condition)]
        self._reading = Reading(nodes, self.categories, self.fill)
        self._set_covariates(self._reading.covariates)
        self._set_times([table for each in self._baselines for table in each])
        self.exhausted_, self.training_digest_ = False, None

    def _read_causes(self) -> tuple[Cause, ...]:
        causes = tuple(map(plain, self.linear_predictor if self._all_causes else [self.cause]))
        if (
            not causes
            or not all(isinstance(each, int | str) for each in causes)
            or len({*map(str, causes)}) < len(causes)
        ):
            raise InputError(f"the equation needs causes that are distinct integers or text, got {list(causes)!r:.80}")
        if self._all_causes and self.cause != 1:
            raise InputError("cause goes with a single linear_predictor; with one for each cause, leave it out")
        return causes

    def _read_recalibration(self) -> dict[Cause, Table]:
        """The intercepts, slopes and bounds of the causes that have any."""
        if self.recalibration is None:
            return {}
        causes = self.causes_
        if self._all_causes and isinstance(self.recalibration, Mapping):
            causes = tuple(each for each in causes if str(each) in map(str, self.recalibration)) or causes
        parts = self._by_cause("recalibration", causes)
        return {cause: _read_lines(*part) for cause, part in zip(causes, parts, strict=True)}

    @property
    def predicted_causes_(self) -> tuple[Cause, ...]:
        """The causes whose risk it gives: all, unless only some have been recalibrated."""
        return tuple(self._lines) or self.causes_

    def _by_cause(self, name: str, causes: Sequence[Cause] = ()) -> list[tuple[Any, str]]:
        """The part of the parameter `name` for each of `causes`, or for all, and what messages call it."""
        causes = causes or self.causes_
        given = getattr(self, name)
        if not self._all_causes:
            return [(given, name)]
        parts = {str(plain(cause)): part for cause, part in given.items()} if isinstance(given, Mapping) else {}
        if set(parts) != set(map(str, causes)):
            raise InputError(f"{name} needs a table for each of the causes {list(self.causes_)}, got {given!r:.80}")
        return [(parts[str(cause)], f"{name} of cause {cause!r}") for cause in causes]

    def _read_baselines(self) -> list[list[Table]]:
        """Each cause's tables of cumulative hazards."""
        given = [name for name in _AS_HAZARD if getattr(self, name) is not None]
        if len(given) != 1:
            raise InputError(f"the equation needs exactly one of {', '.join(_AS_HAZARD)}, got {given or 'none'}")
        if self._all_causes and given != ["baseline_hazard"]:
            raise InputError(f"a linear_predictor for each cause needs baseline_hazard, got {given[0]}")
        if not self._all_causes and (self.steps is not None or self.horizons is not None):
            raise InputError("steps and horizons go with a linear_predictor for each cause")
        baselines = []
        for part, name in self._by_cause(given[0]):
            baselines.append(read_tables(part, name, _AS_HAZARD[given[0]]))
            if any((np.diff(table.values) < 0).any() for table in baselines[-1]):
                change = "rise" if given == ["baseline_survival"] else "fall"
                raise InputError(f"{name} needs cumulative values, which never {change} with time")
        return baselines

    def _set_times(self, tables: list[Table]) -> None:
        """Find the times at which there is a risk for everyone."""
        self.__dict__.pop("horizons_", None)
        self.last_time_ = float(min(table.times[-1] for table in tables))
        times = np.unique(np.concatenate([table.times[table.times <= self.last_time_] for table in tables]))
        if self.horizons is not None:
            times = np.unique([read_time(time, "horizons") for time in np.ravel(np.array(self.horizons, object))])
        required = [*self._lines.values(), *([] if self._all_causes else tables)]
        if self._lines:
            times = required[0].times if self.horizons is None else times
        if not len(times) or is_after(times[-1], self.last_time_) or not all(t.holds(times).all() for t in required):
            raise InputError(f"the equation needs each of its tables to cover all of its horizons, {_listed(times)}")
        if self.steps is not None and self.horizons is None:
            raise InputError("steps needs horizons, since risks between the times of its table are not defined")
        if required or self.horizons is not None:
            self.horizons_, self.last_time_ = tuple(times.tolist()), float(times[-1])
        self.time_grid_ = times

    def set_params(self, **params: Any) -> Self:
        """Change parameters, and read the equation again.

        Parameters
        ----------
        **params
            Any of the constructor's.

        Returns
        -------
        self
        """
        type(self)(**self.get_params(deep=False) | params)  # so that a refusal leaves this one as it was
        super().set_params(**params).__post_init__()
        return self

    def fit(self, X: Any, y: OutcomeLike) -> Self:
        """Check that `X` has the equation's columns. Nothing is learnt; `Recalibrated` adapts it to new data.

        Parameters
        ----------
        X : table
        y : Outcome or table
            Not used. This method lets an equation be cross-validated beside models that are fitted.

        Returns
        -------
        self
        """
        self._encode(X)
        return self

    def _require_every_cause(self, subject: str) -> None:
        if not self._all_causes:
            raise InputError(
                f"{subject} needs an equation of every cause, to know who is still event-free. Give linear_predictor "
                "and baseline_hazard by cause, even if there is only one"
            )
        super()._require_every_cause(subject)

    def _encode(self, X: Any) -> Floats:
        return self._reading.codes(X)

    def _within_follow_up(self, times: Floats, name: str, extrapolate: bool, X: Any = None) -> Floats:
        if not hasattr(self, "horizons_"):
            if is_after(times.max(initial=0), self.last_time_) and not extrapolate:
                raise InputError(
                    f"{name} {times.max():.12g} has no baseline: the equation's tables end at {self.last_time_:.12g}"
                )
            return np.minimum(times, self.last_time_)
        known = Table(np.append(0.0, self.time_grid_), np.append(0.0, self.time_grid_))
        if not (held := known.holds(times)).all():
            raise InputError(
                f"{name} {times[~held][0]:.12g} has no baseline: the equation gives risks at "
                f"{_listed(self.time_grid_)} only. Is it in the same unit of time?"
            )
        return known.at(times)

    def _predict(self, X: Floats, times: Floats) -> Floats:
        columns = self._reading.columns(X)
        predictors = np.column_stack([columns.evaluate(node, "the linear predictor") for node in self._predictors])
        if not self._lines:
            return self._uncorrected(predictors, columns, times)
        apart = 0.0 if self._all_causes else predictors  # added on the scale, since a risk can round to 1
        risks = self._uncorrected(predictors - apart, columns, self.time_grid_)
        risks = risks[:, [self.causes_.index(cause) for cause in self._lines]]
        for k, lines in enumerate(self._lines.values()):
            intercept, slope, low, high = lines.at(self.time_grid_).T
            with np.errstate(divide="ignore"):
                scale = np.clip(cloglog(np.minimum(risks[:, k], 1)) + apart, cloglog(low), cloglog(high))
            risks[:, k] = inverse_cloglog(intercept + slope * scale)
        return valid_levels(risks)[:, :, count_before(np.append(0.0, self.time_grid_), times)]

    def _uncorrected(self, predictors: Floats, columns: Columns, times: Floats) -> Floats:
        relative, risks = np.exp(np.minimum(predictors, 300)), np.empty((*predictors.shape, len(times)))
        layers = [*self._baselines, *([self._steps] if self._steps else [])]
        for rows, strata in by_strata([strata_of(tables, columns) for tables in layers]):
            tables = [each[stratum] for each, stratum in zip(layers, strata, strict=True)]
            steps = tables.pop() if self._steps else None
            risks[rows] = table_risks(relative[rows], tables, steps, times)
        return risks

    def get_state(self) -> dict[str, Any]:
        """Nothing is learnt, so the parameters are all that is saved.

        Returns
        -------
        dict
            Empty.
        """
        return {}

    def set_state(self, state: dict[str, Any]) -> None:
        """Do nothing, as nothing is learnt.

        Parameters
        ----------
        state : dict
        """

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = bool(self.fill)
        return tags


def _hazard_of_risk(value: Any, name: str) -> float:
    if (risk := _PROBABILITY(value, name)) == 1:
        raise InputError(f"{name} needs a risk below 1")
    return float(-np.log1p(-risk))


def _hazard_of_survival(value: Any, name: str) -> float:
    if (survival := _PROBABILITY(value, name)) == 0:
        raise InputError(f"{name} needs a survival above 0")
    return float(abs(np.log(survival)))


_AS_HAZARD = {
    "baseline_risk": _hazard_of_risk,
    "baseline_survival": _hazard_of_survival,
    "baseline_hazard": number_in(0, np.inf, "a finite, non-negative number"),
}


def _read_lines(given: Any, name: str) -> Table:
    def line(value: Any, where: str) -> list[float]:
        if not isinstance(value, list | tuple) or len(value) not in (2, 4) or _NUMBER(value[1], where) <= 0:
            raise InputError(f"{where} needs an intercept and a positive slope, such as [0.2, 0.9], got {value!r:.80}")
        bounds = [_PROBABILITY(each, where) for each in value[2:]] or [0.0, 1.0]
        if bounds[0] > bounds[1]:
            raise InputError(f"{where} needs the lower bound of the risks before the upper, got {value!r:.80}")
        return [_NUMBER(value[0], where), float(value[1]), *bounds]

    table, *others = read_tables(given, name, line)
    if others or table.condition:
        raise InputError(f"{name} needs one table for everyone")
    return table


def _listed(times: Floats) -> str:
    return ", ".join(f"{time:.12g}" for time in times[:20]) + (", …" if len(times) > 20 else "")
