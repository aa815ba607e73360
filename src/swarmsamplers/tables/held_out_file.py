"""Reads a table to test on, just as the training table was read."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from swarmsamplers.tables.dataset import Dataset
from swarmsamplers.tables.new_rows import read_new_rows
from swarmsamplers.tables.options import ReadOptions
from swarmsamplers.tables.schema import Schema


def read_test_table(path: Path, training: Dataset, options: ReadOptions) -> Dataset:
    """Give the rows that have a target and some input."""
    columns = [
        replace(column, kind="category")
        if column.name == training.group_column and not column.is_input
        else column
        for column in training.schema.columns
    ]
    try:
        rows = read_new_rows(path, Schema([*columns, *training.target_columns]), training.layout, options)
    except ValueError as error:
        raise ValueError(f"In the test table: {error}") from None
    y = np.column_stack(
        [column.quantity(rows.X[column.name].to_numpy()) for column in training.target_columns]
    )
    inputs = rows.X[[column.name for column in training.schema.inputs]]
    kept = ~np.isnan(y).any(axis=1) & inputs.notna().any(axis=1).to_numpy()
    if kept.sum() < 2:
        raise ValueError(f"The test table needs at least 2 rows with inputs and {training.target!r}.")
    notes = rows.notes + [f"Dropped {(~kept).sum():,} row(s) with no target or no inputs."] * (not kept.all())

    X, times, groups = inputs[kept], None, None
    if (
        (time := training.time_column)
        and time in X
        and (column := training.schema.by_name[time]).kind != "category"
    ):
        times = column.quantity(X[time].to_numpy())
    if training.group_column is not None:
        groups = pd.factorize(rows.X[training.group_column][kept], use_na_sentinel=False)[0]
    y = y[kept].reshape(-1, *training.y.shape[1:])
    return replace(training, X=X, y=y, notes=notes, times=times, groups=groups)
