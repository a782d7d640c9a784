"""The Aalen–Johansen estimate of every cause's cumulative incidence."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from firstevent.core.checks import check_level, non_negative
from firstevent.core.estimate import Estimate
from firstevent.core.intervals import critical_value, wilson
from firstevent.core.jit import kernel
from firstevent.core.outcome import Outcome, OutcomeLike, as_outcome
from firstevent.core.ties import count_through
from firstevent.core.types import Cause, Floats, Ints
from firstevent.estimation.status import marginal_weighting, status_at


@dataclass(frozen=True, eq=False, repr=False)
class IncidenceCurves:
    """Step functions that change at `times`, the distinct durations.

    Attributes
    ----------
    incidence, se : arrays of shape (n_causes, n_times)
    """

    y: Outcome
    times: Floats
    incidence: Floats
    se: Floats
    level: float

    @property
    def causes(self) -> tuple[Cause, ...]:
        """The causes, in the order of the arrays."""
        return self.y.causes

    def at(self, horizon: float, *, cause: Cause, level: float | None = None) -> Estimate:
        """The risk of `cause` by `horizon`; an event at exactly that time counts."""
        return status_at(self.y, cause, horizon).observed(self.level if level is None else level)

    @cached_property
    def table(self) -> pd.DataFrame:
        """One row per cause and distinct duration."""
        return self._rows(self.times, slice(None))

    def table_at(self, times: ArrayLike) -> pd.DataFrame:
        """As `table`, at chosen times."""
        times = non_negative(np.atleast_1d(times), "times")
        self.y.timeline.check_horizon(times.max(initial=0.0), "times")
        step = count_through(self.times, times) - 1
        return self._rows(times, step)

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
        timeline = self.y.timeline
        stops = timeline.stops(times)
        mass = marginal_weighting(timeline, timeline.last_time).mass * (timeline.code > 0)
        ended, ended_squares = (np.concatenate([[0.0], np.cumsum(values)])[stops] for values in (mass, mass**2))
        staying, staying_squares = (timeline.event_free(timeline.weight**power, times) for power in (1, 2))
        each = np.divide(1 - ended, staying, out=np.zeros(len(times)), where=staying > 1e-9)
        squares = ended_squares + each**2 * staying_squares
        return np.divide(1, squares, out=np.zeros(len(times)), where=squares > 0)

    def __repr__(self) -> str:
        return f"IncidenceCurves(causes={list(self.causes)}, {len(self.times):,} times up to {self.times[-1]:g})"


def aalen_johansen(y: OutcomeLike, *, level: float = 0.95) -> IncidenceCurves:
    """Estimate ``P(T <= t, D = k)`` for every cause k and time t.

    Censoring and entry are taken to be independent of the outcome. Standard errors are the infinitesimal
    jackknife, which without weights or clusters equals the Greenwood-type delta method.
    """
    y, level = as_outcome(y), check_level(level)
    timeline = y.timeline
    weighting = marginal_weighting(timeline, timeline.last_time)
    starts = timeline.starts
    incidence, se = np.empty((2, len(y.causes), len(starts) - 1))
    unit = np.empty(0, np.int64) if timeline.cluster is None else timeline.cluster
    rows = timeline.code, weighting.weight, weighting.share, weighting.rest
    entrant, first = timeline.entries
    for k in range(len(y.causes)):
        own = np.zeros((timeline.n_units if len(unit) or len(entrant) else 0, 3))
        _curve(k + 1, *rows, starts, unit, entrant, first, own, incidence[k], se[k])
    return IncidenceCurves(y, timeline.time[starts[:-1]], incidence, se, level)


@kernel
def _curve(
    cause: int,
    code: Ints,
    weight: Floats,
    share: Floats,
    rest: Floats,
    starts: Ints,
    unit: Ints,
    entrant: Ints,
    first: Ints,
    own: Floats,
    incidence: Floats,
    se: Floats,
) -> None:
    """Fill in one cause's curve and its standard error at every time, in one sweep.

    At any time a unit's influence value is ``a + b·F + v·(A + B·F)``. F, A and B are common to all, while the
    unit's `own` a, b and weight at risk v change only when one of its rows enters or ends. So the sum of squares
    follows from the six running sums of their products.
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
                    inverse = 1 / (rest[i] + w)
                    jump = share[i] * w * (code[i] == cause)
                    risk += jump
                    step = w * inverse / rest[i] if rest[i] > 0 else 0.0
                    back = w * inverse if rest[i] > 0 else 0.0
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
