"""A model's `formula` and `missing` arguments, checked and learnt for each of its causes."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from firstevent.core.arguments import argument
from firstevent.core.checks import check_choice
from firstevent.core.covariates import Covariates
from firstevent.core.errors import InputError
from firstevent.core.labels import plain
from firstevent.core.outcome import Outcome
from firstevent.core.tables import column_names
from firstevent.core.types import Cause, Floats
from firstevent.models.formula.syntax import check_columns, formula_columns
from firstevent.models.formula.terms import Terms


def fills_missing(missing: Any) -> bool:
    """Whether the argument `missing` asks for missing values to be filled in."""
    check_choice(missing, "missing", ("error", "indicator"))
    return missing == "indicator"


def used_columns(formula: Any, table: Any) -> Any:
    """The columns of `table` that `formula` names. An array's are called ``x0``, ``x1``, …, and are all kept."""
    if formula is None:
        return table
    names = column_names(table)
    wanted = formula_columns(formula, names)
    if not wanted:
        raise InputError(f"{argument('formula')} needs at least one column; the model without any is AalenJohansen")
    for text in formula.values() if isinstance(formula, Mapping) else [formula]:
        check_columns(text, names)
    return table.loc[:, pd.Index(names).isin(wanted)] if isinstance(table, pd.DataFrame) else table


def learn_terms(
    formula: Any, missing: Any, causes: Sequence[Cause], covariates: Covariates, codes: Floats, y: Outcome
) -> list[Terms]:
    """The terms of each of `causes`. Causes with the same formula get the same object, so it can be built once.

    In a dict of formulas, ``.`` stands for the same columns under every cause.
    """
    texts = [formula] * len(causes)
    if isinstance(formula, Mapping):
        given = {str(plain(cause)): text for cause, text in formula.items()}
        known, needed = set(map(str, y.causes)), set(map(str, causes))
        if not needed <= set(given) <= known or len(given) < len(formula):
            raise InputError(
                f"{argument('formula')} needs one formula for each of the causes {list(causes)}, got {list(formula)}. "
                "Give '1' for a cause without predictors"
            )
        texts = [given[str(cause)] for cause in causes]
    counted, fills = y.timeline.unsort(y.timeline.weight) > 0, fills_missing(missing)
    learnt = {text: Terms.learn(text, covariates, codes, counted, fills=fills) for text in dict.fromkeys(texts)}
    return [learnt[text] for text in texts]
