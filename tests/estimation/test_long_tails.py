"""Limits under delayed entry, where a few early events carry much of the variance."""

import numpy as np
import pytest
from benchmarks.designs.design import accused
from benchmarks.designs.follow_up import changing_people, entering
from scipy import stats

import firstevent as fe
from firstevent.core.intervals import in_unit_range
from firstevent.estimation.long_tails import with_long_tails


def count_of(n_events, size=1.0, **options):
    """A Poisson count, each event of which adds `size`."""
    y, influence = fe.Outcome(np.arange(1, 101), np.zeros(100, int), causes=[1]), size * (np.arange(100) < n_events)
    return fe.Estimate("count", n_events * size, y, influence, **options)


@pytest.mark.parametrize("n_events", [5, 20, 60])
def test_a_poisson_count_gets_about_its_exact_upper_limit(n_events):
    plain, (jeffreys, garwood) = count_of(n_events), stats.gamma.ppf(0.975, [n_events + 0.5, n_events + 1])
    wide = with_long_tails(plain)
    assert plain.upper + 1 < jeffreys < wide.upper < garwood
    assert (wide.value, wide.se, wide.lower) == (plain.value, plain.se, plain.lower)
    assert wide.without_influence().p_value_against(wide.upper) == pytest.approx(0.05)
    assert with_long_tails(count_of(n_events, -1.0)).lower == pytest.approx(-wide.upper)


def test_the_range_is_kept_and_no_variance_is_no_trouble():
    assert with_long_tails(count_of(4, 0.12, limits=in_unit_range)).upper == 1
    assert with_long_tails(count_of(0)).upper == 0


@pytest.mark.parametrize("seed", [2, 3, 13, 35])
def test_true_risks_whose_early_events_went_unseen_are_not_accused(seed):
    """In these samples some group of risk falls far short, or the plain limits of the gap leave out 0."""
    rng = np.random.default_rng(seed)
    y, risk = entering(rng, changing_people(rng, 3_000, 0.5, (0.7, 0.7, 0.7)), 0.4)
    report = fe.validate(y, risk, cause=1, horizon=70, n_resamples=0)
    gap = report.metrics.set_index("metric").loc["difference"]
    assert not accused(report) and gap.upper - gap.value > 2.15 * gap.se
