"""Reads a table to test on, just as the training table was read."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from swarmsamplers.tables.columns import Column, Values
from swarmsamplers.tables.dataset import Dataset
from swarmsamplers.tables.doubts import check_codes
from swarmsamplers.tables.files.header import name_key
from swarmsamplers.tables.new_rows import read_new_rows
from swarmsamplers.tables.options import ReadOptions
from swarmsamplers.tables.schema import Schema, cells_of
from swarmsamplers.tables.targets import read_target


def read_test_table(
    path: Path, training: Dataset, options: ReadOptions, confirmed: Collection[str] = ()
) -> Dataset:
    """Give the rows that have a target and some input. The ``confirmed`` columns hold no missing codes."""
    trained = dict(training.X.items()) | dict(zip(training.targets, np.atleast_2d(training.y.T), strict=True))
    columns = [
        _for_testing(c, trained[c.name], training)
        for c in (*training.schema.columns, *training.target_columns)
    ]
    try:
        rows = read_new_rows(path, Schema(columns), training.layout, options)
        cells = cells_of(rows.X)
        for name in [
            c.name for c in columns if c.kind == "number" and name_key(c.name) not in map(name_key, confirmed)
        ]:
            check_codes(cells[name], numbers := rows.X[name].to_numpy(), np.append(trained[name], numbers))
        y = np.column_stack([read_target(column, cells[column.name]) for column in training.target_columns])
    except ValueError as error:
        raise ValueError(f"In the test table: {error}") from None
    inputs = rows.X[[column.name for column in training.schema.inputs]]
    kept = ~np.isnan(y).any(axis=1) & inputs.notna().any(axis=1).to_numpy()
    if kept.sum() < 2:
        raise ValueError(f"The test table needs at least 2 rows with inputs and {training.target!r}.")
    notes = rows.notes + [f"Dropped {(~kept).sum():,} row(s) with no target or no inputs."] * (not kept.all())

    X, times, groups = inputs[kept], None, None
    if (time := training.schema.by_name.get(training.time_column or "")) and time.kind in (
        "number",
        "date",
        "duration",
    ):
        times = time.quantity(training.schema.with_clocks(training.schema.read(cells))[time.name])[kept]
        if training.times is not None and (early := (times < training.times.max()).sum()):
            notes.append(f"{early:,} row(s) are earlier than the last training row, so test no forecast.")
    if training.group_column is not None:
        groups = pd.factorize(rows.X[training.group_column][kept], use_na_sentinel=False)[0]
    y = y[kept].reshape(-1, *training.y.shape[1:])
    return replace(training, X=X, y=y, notes=notes, times=times, groups=groups)


def _for_testing(column: Column, trained: Values, training: Dataset) -> Column:
    """Read the --group column too, and give numbers the training range, which tells 12% from 12."""
    if column.name == training.group_column and not column.is_input:
        return replace(column, kind="category")
    return (
        replace(column, range=[np.nanmin(trained), np.nanmax(trained)]) if column.kind == "number" else column
    )
