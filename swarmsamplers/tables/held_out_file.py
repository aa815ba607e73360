"""Reads a table to test on, just as the training table was read."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from swarmsamplers.tables.dataset import Dataset
from swarmsamplers.tables.doubts import check_codes
from swarmsamplers.tables.files.header import name_key
from swarmsamplers.tables.new_rows import read_new_rows
from swarmsamplers.tables.options import ReadOptions
from swarmsamplers.tables.schema import Schema, cells_of
from swarmsamplers.tables.targets import read_target


def read_test_table(path: Path, train: Dataset, how: ReadOptions, confirmed: Collection[str] = ()) -> Dataset:
    """Give the rows that have a target and some input.

    The ``confirmed`` columns are not checked for numbers that look like codes for missing values.
    """
    trained = dict(train.X.items()) | dict(zip(train.targets, np.atleast_2d(train.y.T), strict=True))
    columns = {column.name: column for column in (*train.schema.columns, *train.target_columns)}
    numbers = [name for name, column in columns.items() if column.kind == "number"]
    for name in numbers:  # Column.read needs the training range to tell percentages from fractions
        columns[name] = replace(columns[name], range=[np.nanmin(trained[name]), np.nanmax(trained[name])])
    if (group := train.group_column) and not columns[group].is_input:
        columns[group] = replace(columns[group], kind="category")
    try:
        rows = read_new_rows(path, Schema(list(columns.values())), train.layout, how)
        cells, unchecked = cells_of(rows.X), set(map(name_key, confirmed))
        for name in (name for name in numbers if name_key(name) not in unchecked):
            check_codes(cells[name], rows.X[name].to_numpy(), np.append(trained[name], rows.X[name]))
        y = np.column_stack([read_target(column, cells[column.name]) for column in train.target_columns])
    except ValueError as error:
        raise ValueError(f"In the test table: {error}") from None
    inputs = rows.X[[column.name for column in train.schema.inputs]]
    kept = ~np.isnan(y).any(axis=1) & inputs.notna().any(axis=1).to_numpy()
    if kept.sum() < 2:
        raise ValueError(f"The test table needs at least 2 rows with inputs and {train.target!r}.")
    notes = rows.notes + [f"Dropped {(~kept).sum():,} row(s) with no target or no inputs."] * (not kept.all())

    times, groups = None, pd.factorize(rows.X[group][kept], use_na_sentinel=False)[0] if group else None
    if train.times is not None and (time := columns[train.time_column or ""]).is_quantity:
        times = time.quantity(train.schema.with_clocks(train.schema.read(cells))[time.name])[kept]
        if early := (times < train.times.max()).sum():
            notes.append(f"{early:,} row(s) are earlier than the last training row, so test no forecast.")
    y = y[kept].reshape(-1, *train.y.shape[1:])
    return replace(train, X=inputs[kept], y=y, notes=notes, times=times, groups=groups)
