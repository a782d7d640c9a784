"""From each earlier format of a saved model to the next. An upgraded model predicts exactly what it did."""

import math
from typing import Any

import numpy as np

from firstevent.core.covariates import Covariates
from firstevent.models.formula import Terms

type State = dict[str, Any]


def upgraded(format: int, name: str, parameters: State, state: State | None) -> tuple[State, State | None]:
    """The parameters and the state, in today's format, of the model called `name`."""
    if format == 1 and name == "fine-gray":
        parameters = {"ties": "breslow", "censoring": "marginal"} | parameters
        state = state and state | {"n_censoring_groups_": 1}
    if format == 1 and name in ("cox", "fine-gray") and state is not None:
        state = state | _by_cause(state)
    return parameters, state


def _by_cause(state: State) -> State:
    """Format 1 had one matrix of coefficients and one of steps, with tied events taken all at once."""
    terms = Terms.of_columns(Covariates(**state["covariates_"])).to_state()
    coefs, df = np.atleast_2d(state["coef_"]), state["degrees_of_freedom_"]
    covariances = state["covariance_"].reshape(*coefs.shape, -1)
    predictors = []
    for coef, covariance, reference, steps in zip(
        coefs, covariances, state["offset_"], state["hazard_steps_"].T, strict=True
    ):
        own, count = steps != 0, np.count_nonzero(steps)
        baseline = {"times": state["event_times_"][own], "steps": steps[own], "bounds": np.array([0, count])}
        predictors.append(
            {
                "terms": terms,
                "coef": coef,
                "reference": reference,
                "mean": math.ceil(reference),
                "baseline": baseline | {"counts": np.ones(count, np.int64), "decline": np.zeros(count)},
                "uncertainty": {"covariance": covariance, "df": np.full(len(coef), float(df))},
                "log_likelihood": math.nan,
                "penalty": math.nan,
                "df": df,
            }
        )
    return {"linear_predictors_": predictors, "strata_support_": [None] * len(coefs), "risk_errors_": None}
