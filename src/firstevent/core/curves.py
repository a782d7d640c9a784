"""Predicted cumulative incidence curves on a grid of times, whatever made them."""

import copy
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from firstevent.core.arguments import argument
from firstevent.core.checks import as_floats, check_time, common_index, non_negative, probabilities
from firstevent.core.curve_tables import read_long, read_wide
from firstevent.core.errors import InputError
from firstevent.core.labels import plain_list
from firstevent.core.outcome import Outcome, cause_code
from firstevent.core.precision import PROBABILITY_SLACK
from firstevent.core.tables import count_rows
from firstevent.core.ties import count_through, is_after, is_tied
from firstevent.core.types import Cause, Floats

_SLACK = 0.01
"""How far the mean curves may fall, or their sum stray from 1, through rounding or a model's noise."""
_CELLS_IN_CACHE = 100_000


class Curves:
    """Each person's predicted risk of each cause by each of a grid of times.

    It is taken wherever a fitted model is, and needs no ``X``. A time past the grid is refused. Curves that fall on
    average, as survival curves do, are refused too, and so is an array whose axes could be read in two ways.

    Parameters
    ----------
    values : array, CPU tensor, or dict by cause of arrays of shape (n, T)
        Of shape (n, K + 1, T), with the probability of being event-free first, as firstevent's models and hazardous
        give them; or (n, K, T) or (n, T), with `causes` named. The rows are those of the outcome. It is not copied.
    times : array-like of shape (T,)
        Distinct times, in the order of the last axis.
    causes : code or list of codes, optional
        The causes, in the order of the middle axis. Left out, they are all the outcome's causes, in its order.
    between : "linear" or "step"
        Between two times of the grid, join the risks by a straight line, or keep the earlier one. Before the grid,
        the risk starts from 0 at time 0.

    Attributes
    ----------
    values : array of shape (n, K, T)
        The risks, without the event-free curve.
    times : array of shape (T,)
        The grid, ascending.
    causes : tuple or None

    Examples
    --------
    >>> curves = fe.Curves([[0.1, 0.3], [0.2, 0.6]], times=[1, 5], causes="relapse")
    >>> curves.at(3)
    array([0.2, 0.4])
    """

    def __init__(
        self, values: Any, times: ArrayLike, causes: Cause | Sequence[Cause] | None = None, *, between: str = "linear"
    ) -> None:
        if between not in ("linear", "step"):
            raise InputError(f"{argument('between')} needs 'linear' or 'step', got {between!r}")
        by_cause = isinstance(values, Mapping)
        if by_cause and (causes is not None or not values):
            raise InputError("values, as a dict, needs at least one cause as a key, and then causes must be left out")
        causes = list(values) if by_cause else causes
        self.causes: tuple[Cause, ...] | None = None if causes is None else tuple(plain_list(causes))
        if self.causes is not None and not 0 < len(self.causes) == len(set(map(str, self.causes))):
            raise InputError(f"causes needs at least one cause, and each once, got {list(self.causes)}")
        parts = {f"values of {cause!r}": part for cause, part in values.items()} if by_cause else {"values": values}
        self.index, self.between = common_index(**parts), between
        arrays = [_as_array(part) for part in parts.values()]
        if by_cause and (len(shapes := {part.shape for part in arrays}) > 1 or arrays[0].ndim != 2):
            raise InputError(f"values needs arrays of one shape, (people, times), for every cause, got {list(shapes)}")
        array, grid = np.stack(arrays, axis=1) if by_cause else arrays[0], _grid(times)
        array = self._with_cause_axis(array, len(grid))
        order = np.argsort(grid)
        self.times: Floats = grid[order]
        self.values: Floats = self._checked(array if (np.diff(order) > 0).all() else array[:, :, order])
        if not by_cause and array.shape[1] == len(self.causes or ()):
            _refuse_two_readings(array, order)

    def _with_cause_axis(self, array: Floats, n_times: int) -> Floats:
        if array.ndim not in (2, 3) or array.shape[-1] != n_times or not array.size:
            raise InputError(
                f"values needs people on its first axis and the {n_times:,} times on its last, got shape {array.shape}"
            )
        if array.ndim == 2 and len(self.causes or ()) != 1:
            raise InputError(f"causes needs to name the one cause whose risks are in values of shape {array.shape}")
        array = array[:, None] if array.ndim == 2 else array
        if self.causes is not None and array.shape[1] - len(self.causes) not in (0, 1):
            raise InputError(
                f"values needs a curve for each of the causes {list(self.causes)}, with or without an event-free "
                f"curve first, got shape {array.shape}"
            )
        return array

    def _checked(self, array: Floats) -> Floats:
        """Check the curves, whose times ascend, and leave out the event-free one."""
        total, low, high = np.zeros(array.shape[1:]), 0.0, 1.0
        for part in np.array_split(array, min(-(-array.size // _CELLS_IN_CACHE), len(array))):
            low, high = np.minimum(low, part.min()), np.maximum(high, part.max())
            total += part.sum(axis=0, dtype=np.float64)
        if not (low >= -PROBABILITY_SLACK and high <= 1 + PROBABILITY_SLACK):
            probabilities(array, "values", ndim=3)
        array, mean = array if (low, high) == (0, 1) else np.clip(array, 0, 1), total / len(array)
        if len(mean) != len(self.causes or ()):
            if len(mean) < 2 or np.abs(mean.sum(axis=0) - 1).max() > _SLACK:
                raise InputError(
                    f"values of shape {array.shape} is read as the event-free curve and then each cause's, but these "
                    "do not sum to 1. If it holds no event-free curve, name each of its causes in causes"
                )
            array, mean = array[:, 1:], mean[1:]
        if (fall := mean[:, 0] - mean[:, -1]).max() > min(_SLACK, (1 - mean[:, -1].min()) / 2):
            first, last = mean[fall.argmax(), [0, -1]]
            raise InputError(
                f"values needs cumulative risks, but a cause's mean falls from {first:.3g} to {last:.3g} over time. "
                "For survival curves pass one minus them; an event-free curve goes first, and is not among causes"
            )
        return array

    @classmethod
    def from_long(
        cls,
        table: Any,
        *,
        id: str = "id",
        time: str = "time",
        risk: str = "risk",
        cause: str | None = None,
        causes: Cause | None = None,
        ids: ArrayLike | None = None,
        between: str = "linear",
    ) -> Curves:
        """Read a table with one row for each person, cause and time.

        Parameters
        ----------
        table : table
        id, time, risk : str
            The names of its columns.
        cause : str, optional
            The name of its column of causes.
        causes : code, optional
            Without such a column, the one cause that the risks are of.
        ids : array-like, optional
            The identifier of each row of the outcome. By default people are taken in order of first appearance.
        between : "linear" or "step"

        Returns
        -------
        Curves

        Examples
        --------
        >>> table = {"id": ["b", "b", "a", "a"], "time": [1, 5, 1, 5], "risk": [0.2, 0.6, 0.1, 0.3]}
        >>> fe.Curves.from_long(table, causes=1, ids=["a", "b"]).at(5)
        array([0.3, 0.6])
        """
        return cls(*read_long(table, id, time, risk, cause, causes, ids), between=between)

    @classmethod
    def from_wide(
        cls, table: Any, pattern: str = "risk_{cause}_{time}", *, causes: Cause | None = None, between: str = "linear"
    ) -> Curves:
        """Read a table with one row for each person, and a column for each cause and time.

        Parameters
        ----------
        table : table
            Columns whose names do not fit `pattern` are not read.
        pattern : str
            The columns' names, with ``{time}`` and, for several causes, ``{cause}``.
        causes : code, optional
            If `pattern` has no ``{cause}``, the one cause that the risks are of.
        between : "linear" or "step"

        Returns
        -------
        Curves

        Examples
        --------
        >>> fe.Curves.from_wide({"p1": [0.1, 0.2], "p5": [0.3, 0.6]}, "p{time}", causes=1).times
        array([1., 5.])
        """
        return cls(*read_wide(table, pattern, causes), between=between)

    def check_rows(self, X: Any) -> None:
        """Raise unless a table is of as many people, with the same index if both came from pandas.

        Parameters
        ----------
        X : table, array or None
        """
        if X is not None and (n := count_rows(X)) != len(self):
            raise InputError(f"X needs the {len(self):,} people whose curves these are, got {n:,} rows")
        common_index(None, curves=None if self.index is None else pd.DataFrame(index=self.index), X=X)

    def matched_to(self, y: Outcome) -> Curves:
        """Check that the curves are of the people and causes of an outcome.

        Parameters
        ----------
        y : Outcome

        Returns
        -------
        Curves
            The same, with `causes` named as in `y`.
        """
        y.check_rows(pd.DataFrame(index=self.index) if self.index is not None else self.values, "the curves")
        if self.causes is None and self.values.shape[1] != len(y.causes):
            raise InputError(
                f"the curves are of {self.values.shape[1]} causes besides being event-free, but y has "
                f"{list(y.causes)}. Name them with Curves(…, causes=…)"
            )
        matched = copy.copy(self)
        spelling = {str(cause): cause for cause in y.causes}
        matched.causes = tuple(spelling.get(str(cause), cause) for cause in self.causes or y.causes)
        return matched

    def one_cause(self, cause: Cause | None) -> Cause:
        """Spell a cause as the curves do.

        Parameters
        ----------
        cause : int, str or None
            None stands for the only one. Unnamed causes are numbered from 1.

        Returns
        -------
        int or str
        """
        return self._labels[cause_code(self._labels, cause) - 1]

    @property
    def _labels(self) -> Sequence[Cause]:
        return self.causes or range(1, self.values.shape[1] + 1)

    def at(self, times: ArrayLike, *, cause: Cause | None = None) -> Floats:
        """Read off each person's risk.

        Parameters
        ----------
        times : float or array-like of shape (m,)
            Up to the last time of the grid.
        cause : int or str, optional
            It may be left out if there is one. Unnamed causes are numbered from 1.

        Returns
        -------
        array of shape (n,) or (n, m)
        """
        asked = np.array([check_time(times)]) if np.ndim(times) == 0 else non_negative(times, "times")
        if is_after(last := asked.max(initial=0.0), self.times[-1]):
            raise InputError(
                f"{argument('horizon')} {last:.12g} is past the last time of the curves, {self.times[-1]:.12g}. "
                "Choose an earlier one, or predict further"
            )
        values = self.values[:, cause_code(self._labels, cause) - 1]
        if values.dtype == np.float64 and np.ndim(times) and np.array_equal(asked, self.times[: len(asked)]):
            return np.broadcast_to(values[:, : len(asked)], (len(values), len(asked)))  # a view that cannot be changed
        passed = count_through(self.times, asked)
        risks = _columns(values, np.maximum(passed - 1, 0))
        risks[:, passed == 0] = 0.0
        earlier = np.append(0.0, self.times)[passed]
        if self.between == "linear" and (off := ~is_tied(asked, earlier)).any():
            share = (asked[off] - earlier[off]) / (self.times[passed[off]] - earlier[off])
            risks[:, off] += share * (_columns(values, passed[off]) - risks[:, off])
        return risks if np.ndim(times) else risks[:, 0]

    def __len__(self) -> int:
        return len(self.values)

    def __repr__(self) -> str:
        causes = f"{self.values.shape[1]} causes" if self.causes is None else f"causes={list(self.causes)}"
        return f"Curves({len(self):,} people, {causes}, {len(self.times):,} times up to {self.times[-1]:g})"


def _from_tensor(values: Any) -> Any:
    """The array behind a PyTorch tensor; anything else as it is."""
    if not (hasattr(values, "detach") and hasattr(values, "device")):
        return values
    if values.device.type != "cpu":
        raise InputError(f"a tensor needs to be on the CPU, but it is on {values.device}; call .cpu() first")
    tensor = values.detach()
    return (tensor.float() if tensor.element_size() < 4 else tensor).numpy()  # NumPy has no bfloat16


def _as_array(values: Any) -> Floats:
    values = _from_tensor(values)
    if type(values) is np.ndarray and values.dtype == np.float32:  # it is widened as its columns are read
        return values
    try:
        ndim = np.ndim(values)
    except ValueError:
        raise InputError("values needs an array, but its rows differ in length") from None
    return as_floats(values, "values", ndim=ndim)


def _columns(values: Floats, which: Any) -> Floats:
    return as_floats(values[:, which], "values", ndim=2)


def _grid(times: ArrayLike) -> Floats:
    grid = non_negative(np.atleast_1d(_from_tensor(times)), "times")
    ordered = np.sort(grid)
    if not len(grid) or is_tied(ordered[1:], ordered[:-1]).any():
        raise InputError(f"times needs at least one time and no repeats, got {grid}")
    return grid


def _refuse_two_readings(array: Floats, order: Any) -> None:
    """With as many causes as times, only the rise of the curves can tell which axis is time."""
    if array.shape[1] != array.shape[2] or np.array_equal(array, swapped := array.transpose(0, 2, 1)):
        return
    as_given, other = (np.maximum(-np.diff(each[:, :, order]), 0).sum() for each in (array, swapped))
    if other <= as_given:
        raise InputError(
            f"values of shape {array.shape} could be (people, causes, times) or (people, times, causes). "
            "Pass a dict by cause of arrays of shape (people, times)"
        )
