"""Reads the columns that decide how rows are split: their order in time, and their groups."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from swarmsamplers.tables.cells import Cells, Flags, Floats
from swarmsamplers.tables.columns import Column, Values
from swarmsamplers.tables.dates import is_serial
from swarmsamplers.tables.inference import guess_kind, settle_columns
from swarmsamplers.tables.labels import loosened, read_labels
from swarmsamplers.tables.numbers import numbers_in
from swarmsamplers.tables.options import Hints
from swarmsamplers.tables.schema import Schema


def holds_serial_dates(cells: Cells) -> bool:
    """Tell whether every cell could be a spreadsheet's count of days."""
    return bool(is_serial(numbers_in(cells)).all())


def read_times(
    column: Column, schema: Schema, values: Mapping[str, Values], cells: Cells, hints: Hints
) -> Floats:
    """Give the quantity that orders the rows."""
    if column.kind in ("number", "date", "duration"):
        return column.quantity(schema.with_clocks(values)[column.name])
    # The column orders the rows, but is not learnt from as a quantity.
    kind = guess_kind(replace(cells, categorical=False), hints.missing, alone=True)
    [column] = settle_columns(
        [cells], {cells.name: kind if kind in ("date", "duration") else "number"}, hints, ()
    )
    return column.quantity(column.read(cells, "--time needs a column of dates or numbers."))


def read_groups(cells: Cells, hints: Hints) -> NDArray[np.intp]:
    """Number the rows' groups from 0."""
    labels = read_labels(cells, hints.missing)
    check_complete(labels.isna(), cells.rows, f"--group needs a value in each row; {cells.name!r}")
    alike = pd.factorize(np.array([loosened(label) for label in labels.categories], object))[0]
    groups: NDArray[np.intp] = pd.factorize(alike[labels.codes])[0]
    if groups.max() < 2:
        raise ValueError(f"--group needs at least 3 groups, and {cells.name!r} has {groups.max() + 1}.")
    return groups


def check_complete(unknown: Flags, rows: pd.Index, need: str) -> None:
    """Name the first row whose value is ``unknown``."""
    if unknown.any():
        raise ValueError(f"{need} has none in row {rows[unknown.argmax()]}.")
