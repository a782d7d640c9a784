"""What ``--impute`` does to the features that were read."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

import firstevent as fe
from firstevent.cli.options import ImputationOptions
from firstevent.cli.terminal import say
from firstevent.core.errors import InputError
from firstevent.core.outcome import Outcome
from firstevent.files.follow_up import FollowUp


class Imputing:
    """What ``--impute`` asks for: the auxiliary columns, and then the imputations."""

    def __init__(self, follow_up: FollowUp, options: ImputationOptions, features: Sequence[int]) -> None:
        if options.impute is not None and options.imputation is not None:
            raise InputError("--impute draws imputations and --imputation reads them, so give only one")
        if options.auxiliary and options.impute is None:
            raise InputError("--auxiliary needs --impute")
        if options.impute is not None and not features:
            raise InputError("--impute fills in the predictors of a --model. Risks and scores cannot be imputed")
        self.inputs, self.m = follow_up.inputs, options.impute
        if options.imputation is None:
            self.inputs.imputable = set() if self.m else {self.inputs.table.names[j] for j in features}
        if self.m:
            self.inputs.not_imputed = ". --impute fills in only predictors: no outcome, risk, score or centre"
        self.positions = [j for j in self.inputs.find(options.auxiliary, "--auxiliary") if j not in features]
        follow_up.keep_out(self.positions, "auxiliary")

    def completed(self, X: Any, y: Outcome, seed: int, by: Any = None, centre: Any = None) -> Any:
        """`X` itself or, if that is asked for and it has gaps, its imputations."""
        if self.m is None:
            return X
        if not X.isna().any(axis=None):
            say("No predictor is missing, so nothing is imputed.")
            return X
        others = {**self.inputs.covariates(self.positions), **(by or {})}
        extra = pd.DataFrame({name: values for name, values in others.items() if name not in X}, X.index)
        tables = fe.impute(pd.concat([X, extra], axis=1), y, self.m, seed, centre=centre).select(list(X))
        used = "".join(f", {name}" for name in [*extra, *([] if centre is None else ["the centre"])])
        self.inputs.note(f"Imputed {self.m} times by chained equations, from the predictors{used} and the outcome.")
        return tables.map(lambda table: _with_attributes(table, X))


def _with_attributes(table: pd.DataFrame, original: pd.DataFrame) -> pd.DataFrame:
    table.attrs = original.attrs  # the codes behind value labels
    return table
