"""What a refit does when a fold or a resample leaves a category without events, or without people."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import numpy as np

from firstevent.core.errors import NotEstimableError
from firstevent.core.types import Floats
from firstevent.estimation.design import Design
from firstevent.estimation.partial_likelihood import PartialLikelihood, maximise
from firstevent.estimation.risk_sets import RiskSets

PRIOR_SD = 2.5
"""Of a log hazard ratio: wide enough to leave alone any that the data can estimate."""

_tolerant = ContextVar("tolerant", default=False)


@contextmanager
def tolerating_rare_categories() -> Iterator[None]:
    """Within this, Cox and Fine–Gray fits that an indicator leaves without a finite estimate get a weak prior."""
    token = _tolerant.set(True)
    try:
        yield
    finally:
        _tolerant.reset(token)


def maximise_despite_rare_categories(
    sets: RiskSets, design: Design, matrix: Floats, penalty: float, subject: str
) -> PartialLikelihood:
    """`maximise`; if that fails while tolerating, again with a normal prior on the indicators and their products."""
    try:
        return maximise(sets, design, penalty, subject)
    except NotEstimableError as error:
        if not _tolerant.get():
            raise
        is_zero = matrix == 0
        is_binary = (is_zero | (matrix == 1)).all(axis=0)
        ridge = np.where(is_binary, 1 / (PRIOR_SD * design.scale) ** 2, is_zero.mean(axis=0) > 0.5)
        try:
            return maximise(sets, design, penalty + ridge, subject)
        except NotEstimableError:
            raise error from None
