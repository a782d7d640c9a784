"""Simulators and bundled cohorts."""

from firstevent.datasets.cohorts import load_lung, load_mgus2, load_rotterdam
from firstevent.datasets.simulated import (
    make_synthetic_competing_complex,
    make_synthetic_competing_weibull,
    true_complex_incidence,
    true_weibull_incidence,
)

__all__ = [
    "load_lung",
    "load_mgus2",
    "load_rotterdam",
    "make_synthetic_competing_complex",
    "make_synthetic_competing_weibull",
    "true_complex_incidence",
    "true_weibull_incidence",
]
