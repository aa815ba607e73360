"""Finds blanks in columns that had none in training. A model has learnt nothing about such rows."""

import warnings
from collections.abc import Sequence

import numpy as np
import pandas as pd

from swarmsamplers.tables.cells import Cells, Flags, Floats, listed
from swarmsamplers.tables.schema import Schema, TableWarning

_USERS_FRAME = 4  # the stack level of the user's call to predict


class UnseenBlankWarning(TableWarning):
    """Some rows have a blank in a column that had none in training."""


def complete_columns(encoder: Schema, matrix: Floats) -> list[str]:
    """Name the input columns that have no blank in an encoded table."""
    with_gaps = set(np.compress(np.isnan(matrix).any(axis=0), encoder.sources))
    return [c.name for place, c in enumerate(encoder.columns) if c.features and place not in with_gaps]


def unseen_blanks(encoder: Schema, complete: Sequence[str], table: pd.DataFrame, matrix: Floats) -> Flags:
    """Warn of blanks in the ``complete`` columns of ``table``, encoded as ``matrix``, and mark their rows."""
    blanks, sources, watched = {}, encoder.sources, set(complete)
    labels = {str(label): label for label in table.columns}
    for feature in np.flatnonzero(np.isnan(matrix).any(axis=0)):
        if (column := encoder.columns[sources[feature]]).name in watched:
            rows = np.isnan(matrix[:, feature])
            # An unseen label is encoded as a blank too, but has its own warning.
            if column.kind == "category":
                rows &= Cells.of(table[labels[column.name]], column.name).missing(column.missing)
            blanks[column.name] = rows
    if counts := [f"{name} in {rows.sum():,} row(s)" for name, rows in blanks.items() if rows.any()]:
        warnings.warn(
            f"Blank, though never in training: {listed(counts, 10)}. The predictions for such rows are less "
            "sure, and have no interval.",
            UnseenBlankWarning,
            stacklevel=_USERS_FRAME,
        )
    return np.any([np.zeros(len(matrix), bool), *blanks.values()], axis=0)
