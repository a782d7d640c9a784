"""Which rows of a long table, as mice, Stata and SAS write it, belong to each imputation."""

from typing import Any

import numpy as np
import pandas as pd

from firstevent.core.arguments import argument
from firstevent.core.arrays import positions_by
from firstevent.core.errors import InputError
from firstevent.core.limits import MAX_IMPUTATIONS
from firstevent.core.types import Bools, Ints

PERSON_COLUMNS = (".id", "_mi_id")
"""The columns by which mice and Stata identify a person in a long table."""


def long_rows(imputation: Any, person: Any, gaps: Bools) -> tuple[Ints, Ints | None]:
    """The positions in a long table of each imputation's rows, person by person, and of the original rows if present.

    `gaps` marks the table's missing cells. A person whom no imputation lists keeps the original row, as in Stata's
    style ``mlong``.
    """
    name = argument("imputation")
    number, labels = pd.factorize(np.asarray(imputation), sort=True)
    if number.min(initial=0) < 0 or not 2 <= len(labels) <= MAX_IMPUTATIONS + 1:
        got = "missing values" if number.min(initial=0) < 0 else f"{len(labels):,} distinct values"
        raise InputError(f"{name} needs a column that numbers 2 to {MAX_IMPUTATIONS:,} imputations, got {got}")
    blocks = positions_by(number)
    has_original = str(labels[0]) in ("0", "0.0") and (
        gaps[blocks[0]].sum() > gaps[blocks[1]].sum() or len(blocks[0]) > len(blocks[1])
    )
    if person is None:
        place = np.empty(len(number), np.int64)
        for block in blocks:
            place[block] = np.arange(len(block))
    else:
        place = pd.Index(np.asarray(person)[blocks[0]]).unique().get_indexer(pd.Index(np.asarray(person)))
    listed = np.sort(place[blocks[int(has_original and person is not None)]])
    rows = np.tile(blocks[0], (len(blocks), 1))
    for j, block in enumerate(blocks):
        own = np.sort(place[block])
        expected = np.arange(len(block)) if j == 0 else listed
        need = f"{name} needs each of the same people once in every imputation, but imputation {labels[j]}"
        if own[0] >= 0 and (own[1:] == own[:-1]).any():
            raise InputError(f"{need} lists someone twice")
        if own[0] < 0 or not np.array_equal(own, expected):
            raise InputError(f"{need} has {len(block):,} rows that do not match the {len(blocks[0]):,} of the first")
        rows[j, place[block]] = block
    return (rows[1:], rows[0]) if has_original else (rows, None)
