"""Drawing one variable's missing values given the other variables: a step of the chained equations.

Each draw is a donor: the position of a known row, whose value fills the gap.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from firstevent.core.arrays import head_sums
from firstevent.core.types import Floats, Ints
from firstevent.estimation.newton import approach, climb

PRIOR_PRECISION = 0.25
"""Each coefficient has a normal prior with standard deviation 2, which keeps sparse and collinear models finite."""

N_DONORS = 4
"""The effective number of candidates, by Kish's formula, around a predicted value."""


@dataclass(frozen=True)
class Rows:
    """Some people's `terms`, the last being 1, with their weights and their group in each grouping."""

    terms: Floats
    weight: Floats
    groups: list[Ints]

    def take(self, rows: Ints) -> Rows:
        """Those at the positions `rows`."""
        return Rows(self.terms.take(rows, axis=0), self.weight[rows], [group[rows] for group in self.groups])

    def information(self, curvature: Floats | float = 1.0) -> Floats:
        """Z'WZ, plus the prior's precision."""
        scaled = self.terms * np.sqrt(self.weight * curvature)[:, None]
        return scaled.T @ scaled + PRIOR_PRECISION * np.eye(self.terms.shape[1])


def draw_numbers(
    known: Rows, values: Floats, unknown: Rows, strata: tuple[Ints, Ints], rng: np.random.Generator
) -> Ints:
    """Predictive mean matching: among the known rows with the nearest predictions, choose in proportion to weight.

    Rows match only within their stratum; `strata` has those of the known and of the unknown rows. Near a stratum's
    end the candidates lie to one side, so there the donor lends its residual, and the nearest known value is taken.

    A donor's prediction leaves that donor out, y − r / (1 − h) with h its leverage. Otherwise a model with many terms
    would match on the donors' own values, and the draws would vary too little.
    """
    inverse = np.linalg.inv(known.information())
    coef = inverse @ (known.weight * values @ known.terms)
    leverage = known.weight * np.einsum("ij,ij->i", known.terms @ inverse, known.terms)
    residual = (values - known.terms @ coef) / (1 - leverage)
    precision = np.full(len(values), 1 / max(np.average(residual**2, weights=known.weight), 1e-12))
    own, wanted = _random_intercepts(known, residual, precision, unknown, rng)
    predicted, wanted = values - residual + own, unknown.terms @ coef + wanted
    apart = 1 + np.ptp(np.concatenate([predicted, wanted]))  # so that one sort orders by stratum, then by prediction
    predicted, wanted = predicted + apart * strata[0], wanted + apart * strata[1]
    order, size = np.argsort(predicted), np.bincount(strata[0])
    size, end = size[strata[1]], np.cumsum(size)[strata[1]]
    half = round(N_DONORS / 2 * np.mean(known.weight**2) / np.mean(known.weight) ** 2)
    width = np.minimum(2 * half, size)
    centred = np.searchsorted(predicted[order], wanted) - half
    first = np.clip(centred, end - size, end - width)
    cumulative = head_sums(known.weight[order])
    chosen = np.searchsorted(cumulative, rng.uniform(cumulative[first], cumulative[first + width]), side="right") - 1
    donors, lopsided = order[np.minimum(chosen, first + width - 1)], first != centred
    donors[lopsided] = _nearest(values, (values[donors] + wanted - predicted[donors])[lopsided])
    return donors


def _nearest(values: Floats, targets: Floats) -> Ints:
    order = np.argsort(values)
    ascending = values[order]
    return order[np.searchsorted((ascending[1:] + ascending[:-1]) / 2, targets)]


def draw_categories(known: Rows, level: Ints, unknown: Rows, fits: dict[int, Floats], rng: np.random.Generator) -> Ints:
    """Multinomial logistic regression, fitted as each category against the commonest (Begg and Gray 1984).

    That estimates the same coefficients at a cost that is linear in the categories. `fits` keeps each category's
    coefficients from one round to the next, as starting values.
    """
    count = np.bincount(level)
    commonest = count.argmax()
    log_odds = np.tile(np.where(count > 0, 0.0, -np.inf), (len(unknown.weight), 1))
    for k in np.flatnonzero((count > 0) & (np.arange(len(count)) != commonest)).tolist():
        rows = np.flatnonzero((level == k) | (level == commonest))
        pair = known if len(rows) == len(level) else known.take(rows)
        prior = rng.normal(0, PRIOR_PRECISION**-0.5, known.terms.shape[1])  # so what the data leave open still varies
        prior[-1] += (marginal := np.log(count[k] / count[commonest]))
        start = fits.get(k, np.append(np.zeros(len(prior) - 1), marginal))
        fit = _logistic(pair, (level[rows] == k).astype(float), prior, start)
        variance = np.maximum(fit.probability * (1 - fit.probability), 1e-6)
        shift = _random_intercepts(pair, (fit.is_case - fit.probability) / variance, variance, unknown, rng)[1]
        fits[k], log_odds[:, k] = fit.beta, unknown.terms @ fit.beta + shift
    example = np.empty(len(count), np.int64)
    example[level] = np.arange(len(level))
    return example[(log_odds + rng.gumbel(size=log_odds.shape)).argmax(axis=1)]


class _Logistic:
    """The weighted log likelihood at `beta`, with a normal prior centred on `prior`."""

    def __init__(self, rows: Rows, is_case: Floats, prior: Floats, beta: Floats) -> None:
        self.rows, self.is_case, self.beta, self.departure = rows, is_case, beta, beta - prior
        log_odds = np.clip(rows.terms @ beta, -500, 500)
        odds = np.exp(log_odds)
        self.probability = odds / (1 + odds)
        log_likelihood = rows.weight @ (is_case * log_odds - np.log1p(odds))
        self.value = float(log_likelihood - PRIOR_PRECISION * self.departure @ self.departure / 2)

    def next_step(self) -> tuple[Floats, bool]:
        """Newton's step. It is the last if under one standard error, since the next would be about its square."""
        residual = self.rows.weight * (self.is_case - self.probability)
        score = residual @ self.rows.terms - PRIOR_PRECISION * self.departure
        step = np.linalg.solve(self.rows.information(self.probability * (1 - self.probability)), score)
        return step, step @ score < 1


def _logistic(rows: Rows, is_case: Floats, prior: Floats, start: Floats) -> _Logistic:
    """The prior makes the maximum finite. A draw needs it only to a fraction of a standard error, so stop early."""
    at = partial(_Logistic, rows, is_case, prior)
    fit, step = approach(at, at(start), _Logistic.next_step)
    return climb(at, fit, step) or fit


def _random_intercepts(
    known: Rows, residual: Floats, precision: Floats, unknown: Rows, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """Draw each group's intercept given its residuals, and return the sums for the known and the unknown rows.

    With I a group's summed precision and u its mean residual, the variance between groups τ² is DerSimonian and
    Laird's, and the intercept is normal with precision I + 1/τ² and mean I·u / (I + 1/τ²).
    """
    own, other = np.zeros(len(known.weight)), np.zeros(len(unknown.weight))
    for group, wanted in zip(known.groups, unknown.groups, strict=True):
        size = max(group.max(), wanted.max()) + 1
        information, score = np.bincount(group, precision, size), np.bincount(group, precision * (residual - own), size)
        seen, total = information > 0, information.sum()
        if (n_seen := np.count_nonzero(seen)) < 2:
            continue
        centred = score - information * score.sum() / total
        q = np.sum(centred[seen] ** 2 / information[seen])
        between = max(q - (n_seen - 1), 0) / (total - information @ information / total)
        variance = between / (1 + between * information)
        intercept = rng.normal(variance * centred + score.sum() / total, np.sqrt(variance))
        own, other = own + intercept[group], other + intercept[wanted]
    return own, other
