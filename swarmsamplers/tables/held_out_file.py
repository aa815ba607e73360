"""Reads a table to test on, just as the training table was read."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from swarmsamplers.tables.cells import Cells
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
    columns = [
        replace(column, kind="category")
        if column.name == training.group_column and not column.is_input
        else column
        for column in training.schema.columns
    ]
    try:
        rows = read_new_rows(path, Schema([*columns, *training.target_columns]), training.layout, options)
        _check_codes(rows.X, training, confirmed)
        targets = [(column, Cells.of(rows.X[column.name], column.name)) for column in training.target_columns]
        y = np.column_stack([read_target(*target, options.hints(None)) for target in targets])
    except ValueError as error:
        raise ValueError(f"In the test table: {error}") from None
    inputs = rows.X[[column.name for column in training.schema.inputs]]
    kept = ~np.isnan(y).any(axis=1) & inputs.notna().any(axis=1).to_numpy()
    if kept.sum() < 2:
        raise ValueError(f"The test table needs at least 2 rows with inputs and {training.target!r}.")
    notes = rows.notes + [f"Dropped {(~kept).sum():,} row(s) with no target or no inputs."] * (not kept.all())

    X, times, groups = inputs[kept], None, None
    if (
        training.time_column in X
        and (time := training.schema.by_name[str(training.time_column)]).kind != "category"
    ):
        timing = Schema(
            [column for column in training.schema.inputs if column.name in (time.name, time.clock)]
        )
        times = time.quantity(timing.with_clocks(timing.read(cells_of(X), ""))[time.name])
        if training.times is not None and (early := (times < training.times.max()).sum()):
            notes.append(f"{early:,} row(s) are earlier than the last training row, so test no forecast.")
    if training.group_column is not None:
        groups = pd.factorize(rows.X[training.group_column][kept], use_na_sentinel=False)[0]
    y = y[kept].reshape(-1, *training.y.shape[1:])
    return replace(training, X=X, y=y, notes=notes, times=times, groups=groups)


def _check_codes(test: pd.DataFrame, training: Dataset, confirmed: Collection[str]) -> None:
    """Stop at a value such as -999, as training does, if only the test table has it."""
    trained = dict(zip(training.targets, training.y.reshape(len(training.y), -1).T, strict=True))
    keys = set(map(name_key, confirmed))
    for column in *training.schema.inputs, *training.target_columns:
        if column.kind == "number" and name_key(name := column.name) not in keys:
            numbers = test[name].to_numpy()
            known = np.concatenate([trained[name] if name in trained else training.X[name], numbers])
            check_codes(Cells.of(test[name], name), numbers, known)
