"""The Aalen–Johansen estimate of every cause's cumulative incidence."""

from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from firstevent.core.arrays import divide, head_sums
from firstevent.core.checks import check_level, non_negative
from firstevent.core.estimate import Estimate
from firstevent.core.intervals import critical_value, wilson
from firstevent.core.jit import kernel
from firstevent.core.outcome import Outcome, OutcomeLike, as_outcome, unrounded
from firstevent.core.ties import count_through, is_after
from firstevent.core.types import Cause, Floats, Ints
from firstevent.estimation.product_limit import ProductLimit
from firstevent.estimation.status import status_at


class IncidenceCurves:
    """Every cause's cumulative incidence: step functions that change at `times`.

    `aalen_johansen` returns it. The whole curves are worked out when they are first used.

    Parameters
    ----------
    y : Outcome
    level : float
        The confidence level of the limits.

    Attributes
    ----------
    times : array of shape (n_times,)
        The distinct durations.
    incidence, se : arrays of shape (n_causes, n_times)
    table : DataFrame
        ``time``, ``cause``, ``incidence``, ``se``, ``lower``, ``upper`` and ``n_at_risk``, at each of `times`.

    Examples
    --------
    >>> curves = fe.aalen_johansen(fe.Outcome([1, 2, 3, 4], [1, 0, 2, 0]))
    >>> curves.incidence
    array([[0.25 , 0.25 , 0.25 , 0.25 ],
           [0.   , 0.   , 0.375, 0.375]])
    """

    def __init__(self, y: Outcome, level: float = 0.95) -> None:
        self.y, self.level = y, check_level(level)
        self._timeline = unrounded(y)[0].timeline
        self._end = min(y.timeline.check_fit(), self._timeline.check_fit())

    @property
    def causes(self) -> tuple[Cause, ...]:
        """The causes, in the order of the arrays."""
        return self.y.causes

    @cached_property
    def _starts(self) -> Ints:
        starts = self._timeline.starts
        return starts[: starts.searchsorted(count_through(self._timeline.time, self._end)) + 1]

    @cached_property
    def times(self) -> Floats:
        """The distinct durations."""
        return self._timeline.time[self._starts[:-1]]

    @cached_property
    def _weighting(self) -> ProductLimit:
        return ProductLimit(self._timeline, self._end)

    @cached_property
    def _curves(self) -> Floats:
        timeline, weighting = self._timeline, self._weighting
        curves = np.empty((2, len(self.causes), len(self._starts) - 1))
        unit = np.empty(0, np.int64) if timeline.cluster is None else timeline.cluster
        rows = timeline.code, weighting.weight, weighting.share, weighting.others
        entrant, first = timeline.entries
        for k in range(len(self.causes)):
            own = np.zeros((timeline.n_units if len(unit) or len(entrant) else 0, 3))
            _curve(k + 1, *rows, self._starts, unit, entrant, first, own, curves[0, k], curves[1, k])
        return curves

    @property
    def incidence(self) -> Floats:
        """Each cause's risk by each of `times`."""
        return self._curves[0]

    @property
    def se(self) -> Floats:
        """The standard errors of `incidence`."""
        return self._curves[1]

    def at(self, horizon: float, *, cause: Cause | None = None, level: float | None = None) -> Estimate:
        """Give one risk, with influence values.

        Parameters
        ----------
        horizon : float
            An event at exactly this time counts.
        cause : int or str
            May be left out if there is one cause.
        level : float, optional
            By default, that of the curves.

        Returns
        -------
        Estimate
        """
        return status_at(self.y, cause, horizon).observed(self.level if level is None else level)

    @cached_property
    def table(self) -> pd.DataFrame:
        """One row per cause and distinct duration."""
        return self._rows(self.times, slice(None))

    def table_at(self, times: ArrayLike) -> pd.DataFrame:
        """Give the rows of `table` at chosen times.

        Parameters
        ----------
        times : array-like
            With rounded times, one inside a step has the value at the step's start.

        Returns
        -------
        DataFrame
        """
        times = non_negative(np.atleast_1d(times), "times")
        if is_after(last := times.max(initial=0.0), self._end):
            self.y.timeline.check_horizon(last, "times")
        return self._rows(times, count_through(self.times, times) - 1)

    def _rows(self, times: Floats, step: Ints | slice) -> pd.DataFrame:
        incidence, se = self.incidence[:, step], self.se[:, step]
        if not isinstance(step, slice):  # before the first duration nothing has happened
            incidence, se = incidence * (step >= 0), se * (step >= 0)
        lower, upper = wilson(incidence, se, critical_value(self.y.timeline, self.level), self._size(times))
        columns = {"incidence": incidence, "se": se, "lower": lower, "upper": upper}
        return pd.DataFrame(
            {
                "time": np.tile(times, len(self.causes)),
                "cause": pd.Index(self.causes).repeat(len(times)),
                **{name: values.ravel() for name, values in columns.items()},
                "n_at_risk": np.tile(self.y.timeline.n_at_risk(times), len(self.causes)),
            },
            copy=False,
        )

    def _size(self, times: Floats) -> Floats:
        """Kish's effective number of people at each time, which gives a risk of 0 or 1 its interval."""
        timeline = self._timeline
        stops = timeline.stops(times)
        ipcw = self._weighting.ipcw * (timeline.code > 0)
        ended, ended_squares = head_sums(ipcw)[stops], head_sums(ipcw**2)[stops]
        free, free_squares = (timeline.event_free(timeline.weight**power, times) for power in (1, 2))
        each = np.divide(1 - ended, free, out=np.zeros(len(times)), where=free > 1e-9)
        return divide(1.0, ended_squares + each**2 * free_squares)

    def __repr__(self) -> str:
        return f"IncidenceCurves(causes={list(self.causes)}, {len(self.times):,} times up to {self.times[-1]:g})"


def aalen_johansen(y: OutcomeLike, *, level: float = 0.95) -> IncidenceCurves:
    """Estimate ``P(T <= t, D = k)`` for every cause k and time t.

    Censoring and entry are taken to be independent of the outcome. Standard errors are the infinitesimal
    jackknife, which without weights or clusters equals the Greenwood-type delta method. With one cause, the estimate
    is one minus Kaplan and Meier's.

    Parameters
    ----------
    y : Outcome or table with columns ``duration`` and ``event``
    level : float
        The confidence level of the limits, which are Wilson's on the effective sample size.

    Returns
    -------
    IncidenceCurves

    References
    ----------
    Aalen and Johansen, Scand J Stat 1978;5:141.

    Examples
    --------
    >>> fe.aalen_johansen(fe.Outcome([1, 2, 3, 4], [1, 0, 2, 0])).at(3, cause=2).value
    0.375
    """
    return IncidenceCurves(as_outcome(y), level)


@kernel
def _curve(
    cause: int,
    code: Ints,
    weight: Floats,
    share: Floats,
    others: Floats,
    starts: Ints,
    unit: Ints,
    entrant: Ints,
    first: Ints,
    own: Floats,
    incidence: Floats,
    se: Floats,
) -> None:
    """Fill in one cause's curve and its standard error at every time, in one sweep.

    An event e of weight w, with R others at risk and Y = R + w, adds J_e (0 for another cause) to F, giving F_e. It
    also scales all that is added later, F − F_e, by R/Y. So the derivative of F in the log weight of a row is

        for each of the others, per unit of weight:   −J_e/Y + (F − F_e)·w/(R·Y)
        for the row e itself:                         J_e·R/Y − (F − F_e)·w/Y

    Summed over the events so far, the first is A + B·F, common to everyone at risk. A unit's influence value is thus
    ``a + b·F + v·(A + B·F)``, where its `own` a, b and weight at risk v change only when one of its rows enters
    (a, b −= w·A, w·B) or ends (the reverse, plus the second line). The sum of squares then follows from the six running
    sums aa, ab, …, vv of their products over the units.
    """
    n, clustered = len(code), len(unit) > 0
    waiting = np.zeros(n, np.bool_)
    for row in entrant:
        waiting[row] = True
    aa = ab = bb = av = bv = vv = squares = 0.0
    for row in range(n):
        w = weight[row] * (not waiting[row])
        squares += w * w
        if clustered:
            vv += w * (2 * own[unit[row], 2] + w)
            own[unit[row], 2] += w
        elif len(entrant):
            own[row, 2] = w
    vv = vv if clustered else squares
    risk = common_a = common_b = 0.0
    e = 0
    for t in range(len(starts) - 1):
        i = starts[t]
        while i < starts[t + 1]:
            entering = e < len(entrant) and first[e] <= i
            row = entrant[e] if entering else i
            w = weight[row]
            if entering:
                da, db, dv = -w * common_a, -w * common_b, w
                e += 1
            else:
                da, db, dv = w * common_a, w * common_b, -w
                if code[i] > 0 and w > 0:
                    inverse = 1 / (others[i] + w)
                    jump = share[i] * w * (code[i] == cause)
                    risk += jump
                    step = w * inverse / others[i] if others[i] > 0 else 0.0
                    back = w * inverse if others[i] > 0 else 0.0
                    da += jump * (1 - w * inverse) + risk * back
                    db -= back
                    common_a -= jump * inverse + risk * step
                    common_b += step
                i += 1
            a, b, v = 0.0, 0.0, w
            if clustered or len(entrant):
                u = unit[row] if clustered else row
                a, b, v = own[u, 0], own[u, 1], own[u, 2]
                own[u, 0], own[u, 1], own[u, 2] = a + da, b + db, v + dv
            aa += da * (2 * a + da)
            bb += db * (2 * b + db)
            vv += dv * (2 * v + dv)
            ab += a * db + da * (b + db)
            av += a * dv + da * (v + dv)
            bv += b * dv + db * (v + dv)
        common = common_a + common_b * risk
        variance = aa + risk * (2 * ab + risk * bb) + common * (2 * (av + risk * bv) + common * vv)
        certain = risk > 1 - 1e-12
        incidence[t] = 1.0 if certain else risk
        se[t] = np.sqrt(variance) if variance > 0 and not certain else 0.0
