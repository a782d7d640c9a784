from typing import NamedTuple

import numpy as np
import pytest

import firstevent as fe
from firstevent.estimation import newton
from firstevent.estimation.design import Design, gram
from firstevent.estimation.partial_likelihood import maximise
from firstevent.estimation.risk_sets import RiskSets


class Level(NamedTuple):
    beta: np.ndarray
    value: float


def cone(beta):
    """Its maximum is at 0, and from beyond 1 a whole Newton step lands further away."""
    return Level(beta, -float(np.hypot(1, beta[0])))


def test_steps_that_overshoot_are_halved():
    def next_step(point):
        step = -point.beta * (1 + point.beta**2)
        return step, abs(step[0]) < 1e-6

    point, step = newton.approach(cone, cone(np.array([2.5])), next_step)
    assert point.beta + step == pytest.approx(0, abs=1e-15)


def test_steps_that_lead_nowhere_are_refused():
    with pytest.raises(newton.NoMaximumError, match="unconverged"):
        newton.approach(cone, cone(np.array([3.0])), lambda point: (np.ones(1), False))


@pytest.mark.parametrize("guess", [0.3, 20.0, 1e6])
def test_a_guess_does_not_change_the_maximum(guess):
    y = fe.Outcome([1, 2, 3, 4], [1, 1, 0, 0])
    design = Design.of(y.timeline, np.array([[1.0], [0], [1], [0]]), ["x"])
    fit = maximise(RiskSets(y.timeline, y.timeline.code == 1), design, 0.0, "it", np.array([guess]))
    assert fit.coef == pytest.approx(np.log(2) / 2, abs=1e-8)


@pytest.mark.parametrize("p", [0, 1, 2, 5, 32, 33])
def test_weighted_products_of_columns(p):
    rng = np.random.default_rng(0)
    z, weight = rng.normal(size=(p, 1100)), rng.normal(size=1100)
    for each in (weight, np.abs(weight)):
        np.testing.assert_allclose(gram(z, each), (z * each) @ z.T, atol=1e-10)
