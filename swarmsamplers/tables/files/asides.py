"""Finds the rows of a table that are not data: empty ones, notes, units and repeated headers."""

import re
from collections.abc import Sequence
from itertools import islice

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from swarmsamplers.tables.cells import TEXT, Cells, flags
from swarmsamplers.tables.files.header import NUMBER, TIME, WORD, looks
from swarmsamplers.tables.numbers import is_number

BLANK, NOTE, UNITS, HEADER, SUMMARY = "nothing", "a note", "units", "the header again", "totals or statistics"


def find_asides(cells: pd.DataFrame, header: Sequence[str] | None) -> pd.Series:
    """Say what each row holds that is not data. The result is indexed by row number."""
    present = ~np.array([np.asarray(values.array.isna()) for _, values in cells.items()])
    filled, first = present.sum(axis=0, dtype=np.int16), int(present.any(axis=1).argmax())
    found = dict.fromkeys(cells.index[filled == 0], BLANK)
    leading = Cells.of(cells.iloc[:, first], "")
    if leading.is_text and cells.shape[1] > 1:
        lone = leading.take(np.flatnonzero((filled == 1) & present[first]))
        if len(lone):
            words = looks([[text or ""] for text in lone.text.to_pylist()])[:, 0] == WORD
            found |= dict.fromkeys(lone.rows[words], NOTE)
        names = [name.strip() for name in header or []]
        starts = pa.array(["#", "//", *filter(None, names), *filter(None, header or [])], TEXT)
        suspects = np.flatnonzero(flags(pc.is_in(leading.array, starts)))
        rows = row_texts(cells.iloc[suspects]) if len(suspects) else []
        for number, row in zip(cells.index[suspects], rows, strict=True):
            if row == names:
                found[number] = HEADER
            elif sorted(row) == sorted(names):
                raise ValueError(f"row {number} repeats the header in another order; give all rows one order")
            elif row[first] in ("#", "//") and row[first] not in names:
                found[number] = NOTE
    top = list(islice((at for at, number in enumerate(cells.index) if number not in found), 2))
    if len(top) == 2 and _holds_units(row_texts(cells.iloc[top])):
        found[cells.index[top[0]]] = UNITS
    return pd.Series(found, dtype=object).sort_index()


def row_texts(rows: pd.DataFrame) -> list[list[str]]:
    """Give a few rows as lists of strings."""
    return [
        ["" if pd.isna(cell) is True else str(cell).strip() for cell in row] for row in rows.to_numpy(object)
    ]


def _holds_units(rows: list[list[str]]) -> bool:
    """Tell whether the first row has no values, and words above the second row's numbers."""
    if any(map(is_number, rows[0])):
        return False
    first, second = looks(rows)
    words = ((first == WORD) & (second == NUMBER)).sum()
    bracketed = any(re.fullmatch(r"[\[(].*[])]", cell) for cell in rows[0])
    return TIME not in first and bool(words >= 2 or (words and bracketed))
