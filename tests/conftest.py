from types import SimpleNamespace

import matplotlib
import pytest
from hypothesis import settings
from threadpoolctl import threadpool_limits

import reference

matplotlib.use("Agg")
threadpool_limits(1, "blas")  # several test processes share the cores
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=30)
settings.load_profile("seeded")


@pytest.fixture(params=list(reference.FOLDERS))
def cohort(request):
    """Each reference cohort."""
    return reference.cohort(request.param)


@pytest.fixture(params=range(4))
def case(cohort, request):
    """Each cause and horizon of each cohort: ``y``, ``risk``, ``fg``, ``X``, ``at`` and R's values, ``r``."""
    r, valid = cohort.expected["valid"][request.param], cohort.valid
    risk, fg = (valid[r["columns"][model]] for model in ("csc", "fg"))
    at = {"cause": r["cause"], "horizon": r["horizon"]}
    return SimpleNamespace(y=valid, risk=risk, fg=fg, X=valid[cohort.covariates], at=at, r=r)
