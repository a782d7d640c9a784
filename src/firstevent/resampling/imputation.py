"""Multiple imputation of missing predictors by chained equations."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import ndtri

from firstevent.core.arguments import argument
from firstevent.core.checks import check_count
from firstevent.core.covariates import Covariates
from firstevent.core.errors import InputError
from firstevent.core.imputed import Imputed
from firstevent.core.labels import factorise
from firstevent.core.limits import MAX_IMPUTATIONS, MAX_PREDICTION_CELLS
from firstevent.core.outcome import Outcome, OutcomeLike, as_outcome, case_weights
from firstevent.core.progress import stage
from firstevent.core.seeds import generator
from firstevent.core.tables import as_table
from firstevent.core.threads import sharing_cores
from firstevent.core.types import Bools, Floats, Ints
from firstevent.estimation.risk_sets import RiskSets
from firstevent.resampling.conditionals import Rows, draw_categories, draw_numbers

MAX_THREADS, FEWEST_CELLS = 4, 100_000
"""Chains run side by side, if they are large enough to gain by it. The imputations are the same either way."""

MAX_TERMS = 1_000
MIN_OBSERVED = 5
MIN_STRATUM = 30
CASES_PER_TERM = 20
"""The events that a cause needs for its interaction with time to enter the imputation models."""


def impute(
    X: Any,
    y: OutcomeLike,
    m: int = 20,
    random_state: Any = 0,
    *,
    centre: ArrayLike | None = None,
    n_iter: int = 5,
) -> Imputed:
    """Fill in missing predictors `m` times, by chained equations that use the outcome.

    Each incomplete column is drawn in turn given all the others, each cause's event indicator, and each cause's
    Nelson–Aalen hazard over the person's follow-up. Numbers are drawn by predictive mean matching among people with
    the same event and a similar follow-up, so they are always values that someone has. Categories, and numbers with
    two values, are drawn by logistic regression. Each imputation fits these models to its own Bayesian bootstrap
    sample, which makes the imputations proper.

    Values are taken to be missing at random given the other columns and the outcome. Include every variable of the
    analysis, and the subgroups that it reports on. The models are additive in the columns, numbers entering by their
    normal scores, so interactions and U-shaped effects are weakened in the imputed values.

    Parameters
    ----------
    X : table or array of shape (n, p)
        Predictors, with gaps. Text and categorical columns are categories.
    y : Outcome, or table with ``duration`` and ``event``
        Its weights weigh the models and the donors, its clusters get random intercepts, and its entry times are a
        predictor. Several rows for one person (``id``) are refused.
    m : int, default 20
        The number of imputations. Take about as many as the percentage of incomplete rows.
    random_state : int, generator or None, default 0
    centre : array-like of shape (n,), optional
        Centres, which get random intercepts. A variable that a centre never recorded is then drawn with the spread
        seen between the other centres.
    n_iter : int, default 5
        Rounds through the incomplete columns. Raise it if strongly related columns are missing together.

    Returns
    -------
    Imputed
        `m` copies of `X` with the gaps filled: data frames with its index and types or, for an array, arrays.

    Notes
    -----
    The tables have seen the outcome. Use them to validate a finished model or to fit one, but not to cross-validate.

    References
    ----------
    White IR, Royston P. Imputing missing covariate values for the Cox model. Stat Med 2009;28:1982–98.

    van Buuren S, Groothuis-Oudshoorn K. mice: multivariate imputation by chained equations in R. J Stat Softw
    2011;45(3).

    Examples
    --------
    >>> X, y = fe.datasets.load_mgus2(return_X_y=True)
    >>> X.loc[X.index[::4], "hgb"] = np.nan
    >>> tables = fe.impute(X, y, m=5)
    >>> len(tables), int(tables.missing["hgb"].sum()), bool(tables[0].isna().any(axis=None))
    (5, 340, False)
    """
    m, n_iter = check_count(m, "m", 2, MAX_IMPUTATIONS), check_count(n_iter, "n_iter", 1, 1_000)
    if isinstance(X, Imputed):
        raise InputError("X needs one table with gaps, but it is Imputed already")
    y, table, rng = as_outcome(y), as_table(X), generator(random_state)
    y.check_rows(X if isinstance(X, pd.DataFrame) else table, "X")
    if y.n_people < len(y):
        raise InputError(
            f"impute cannot use an outcome with {argument('id')} and several rows for a person, who would get "
            "different values in different rows. Impute a table with one row for each person, using their whole "
            "follow-up, and then join each imputation to the rows"
        )
    if m * table.size > MAX_PREDICTION_CELLS:
        raise InputError(f"{m:,} imputations of {table.size:,} cells are over the limit of {MAX_PREDICTION_CELLS:,}")
    covariates = Covariates.of(table)
    codes = covariates.codes(table, allow_missing=True)
    weight = case_weights(y)
    variables = _variables(covariates, codes, weight > 0)
    incomplete = sorted((each for each in variables if len(each.gaps)), key=lambda each: len(each.gaps))
    groupings = [] if y.cluster is None else [y.cluster]
    if centre is not None:
        y.check_rows(centre, "centre")
        groupings.append(factorise(centre, "centre")[0])
    hazards = _nelson_aalen(y)
    start = np.column_stack([*(each.terms for each in variables), *_outcome_terms(y, hazards), np.ones(len(y))])
    strata = [_strata(y.code, np.sum(hazards, axis=0), each) for each in incomplete]
    rounds, tables = n_iter if len(incomplete) > 1 else 1, []
    chain = partial(_chain, start, incomplete, strata, weight, groupings, rounds)
    most = MAX_THREADS if start.size > FEWEST_CELLS else 1
    with stage("Imputing", m) as step, sharing_cores() as cores, ThreadPoolExecutor(min(cores, most)) as pool:
        for donors in pool.map(chain, rng.spawn(m), buffersize=2 * most):
            tables.append(_completed(table, incomplete, donors))
            step.update(len(tables))
    return Imputed(tables, pd.DataFrame(np.isnan(codes), columns=getattr(table, "columns", covariates.names)))


@dataclass(frozen=True)
class _Variable:
    """One column of `X`.

    Attributes
    ----------
    position : its place in `X`
    place : its columns among the terms of the imputation models
    terms : those columns: a number's normal scores, or centred indicators; 0 where it is missing
    level : each row's category, from 0; None for a number
    observed, gaps : the rows that can give a value, and those that need one
    """

    position: int
    place: slice
    terms: Floats
    level: Ints | None
    observed: Ints
    gaps: Ints


def _variables(covariates: Covariates, codes: Floats, counted: Bools) -> list[_Variable]:
    variables, width = [], 0
    for j, (name, labels) in enumerate(zip(covariates.names, covariates.categories, strict=True)):
        missing = np.isnan(codes[:, j])
        observed = np.flatnonzero(~missing & counted)
        if missing.any() and len(observed) < MIN_OBSERVED:
            got = f"only {len(observed)} of the {MIN_OBSERVED} values needed" if len(observed) else "no values"
            raise InputError(f"column {name!r} has {got}, so it cannot be imputed. Leave it out, or fill it in")
        level, values = pd.factorize(codes[:, j], sort=True)
        is_number = labels is None and len(values) != 2
        n_terms = 1 if is_number or len(values) == 2 else len(values)
        if width + n_terms > MAX_TERMS:
            raise InputError(f"X needs at most {MAX_TERMS:,} numbers and categories in all to be imputed, and has more")
        terms = _normal_scores(level) if is_number else level[:, None] == np.arange(n_terms)
        terms = np.where(missing[:, None], 0, terms - terms[observed].mean(axis=0))
        place, width = slice(width, width + n_terms), width + n_terms
        variables.append(_Variable(j, place, terms, None if is_number else level, observed, np.flatnonzero(missing)))
    return variables


def _normal_scores(level: Ints) -> Floats:
    """The normal quantile of each value's mid-rank, as one column. Skew and outliers then do not sway the models."""
    count = np.bincount(level + 1)[1:]
    return ndtri((np.cumsum(count) - count / 2) / count.sum())[level, None]


def _outcome_terms(y: Outcome, hazards: list[Floats]) -> list[Floats]:
    """The event indicators and cumulative hazards, standardised.

    Under proportional hazards, a predictor's mean is linear in these only if its effect is small. For a strong one it
    bends with time, and differently for those with an event, so the root of the total hazard and its products with the
    indicators are added.
    """
    events = [y.code == k + 1 for k in range(len(y.causes))]
    root = np.sqrt(np.sum(hazards, axis=0))
    products = [root * event for event in events if np.count_nonzero(event) >= CASES_PER_TERM]
    numbers = [*hazards, *([root] if products else []), *products, *([] if y.entry is None else [y.entry])]
    return [event - event.mean() for event in events] + [(x - x.mean()) / (x.std() or 1) for x in numbers]


def _strata(code: Ints, hazard: Floats, variable: _Variable) -> tuple[Ints, Ints]:
    """Groups with one event and a similar total hazard, for the observed rows and for the gaps. Each has donors.

    The spread and skew of a strong predictor change with the event and its time. Donors matched on the mean alone
    lose that, which biases its hazard ratio towards 1. An event with d donors is cut into
    √(d / 30) bands, so that bands and donors both grow with the data; rare events join the commonest.
    """
    count = np.bincount(code[variable.observed], minlength=code.max() + 1)
    event = np.where(count[code] >= MIN_STRATUM, code, count.argmax())
    stratum, first = np.zeros(len(code), np.int64), 0
    for k in np.unique(event):
        ascending = np.sort(hazard[variable.observed][event[variable.observed] == k])
        n_bands = max(int(np.sqrt(len(ascending) / MIN_STRATUM)), 1)
        cuts = np.unique(ascending[np.arange(1, n_bands) * len(ascending) // n_bands])
        cuts = cuts[np.diff(np.searchsorted(ascending, cuts), prepend=0) >= MIN_STRATUM]  # ties can leave few below
        stratum[event == k] = first + np.searchsorted(cuts, hazard[event == k], side="right")
        first += len(cuts) + 1
    return stratum[variable.observed], stratum[variable.gaps]


def _nelson_aalen(y: Outcome) -> list[Floats]:
    """For each cause, the marginal cumulative hazard from each person's entry to the end of their follow-up."""
    timeline = y.timeline
    by_cause = (RiskSets(timeline, timeline.code == k + 1, efron=False) for k in range(len(y.causes)))
    return [timeline.unsort(sets.nelson_aalen()) for sets in by_cause]


def _chain(
    terms: Floats,
    incomplete: list[_Variable],
    strata: list[tuple[Ints, Ints]],
    weight: Floats,
    groupings: list[Ints],
    rounds: int,
    rng: np.random.Generator,
) -> list[Ints]:
    """One imputation: for each gap in each incomplete variable, the row whose value fills it."""
    terms, resampled = terms.copy(), weight * rng.exponential(size=len(weight))
    donors = [rng.choice(each.observed, len(each.gaps)) for each in incomplete]
    for each, rows in zip(incomplete, donors, strict=True):
        terms[each.gaps, each.place] = each.terms[rows]
    fits: list[dict[int, Floats]] = [{} for _ in incomplete]
    for _ in range(rounds):
        for j, each in enumerate(incomplete):
            terms[:, each.place] = 0  # so that it does not predict itself
            known, unknown = (
                Rows(terms.take(rows, axis=0), resampled[rows], [group[rows] for group in groupings])
                for rows in (each.observed, each.gaps)
            )
            if each.level is None:
                chosen = draw_numbers(known, each.terms[each.observed, 0], unknown, strata[j], rng)
            else:
                chosen = draw_categories(known, each.level[each.observed], unknown, fits[j], rng)
            donors[j] = each.observed[chosen]
            terms[:, each.place] = each.terms
            terms[each.gaps, each.place] = each.terms[donors[j]]
    return donors


def _completed(table: Any, incomplete: list[_Variable], donors: list[Ints]) -> Any:
    completed = table.copy()
    for each, rows in zip(incomplete, donors, strict=True):
        source = np.arange(len(table))
        source[each.gaps] = rows
        if isinstance(table, pd.DataFrame):
            completed.isetitem(each.position, table.iloc[source, each.position].set_axis(table.index))
        else:
            completed[:, each.position] = table[source, each.position]
    return completed
