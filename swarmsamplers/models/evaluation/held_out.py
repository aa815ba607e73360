"""Divides a table that was read from a file into training and test rows."""

import warnings
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from swarmsamplers.models.data.blanks import complete_columns, unseen_blanks
from swarmsamplers.models.data.copies import find_copies
from swarmsamplers.models.data.rows import Indices, TrainingData
from swarmsamplers.models.data.splits import hold_out
from swarmsamplers.models.data.tasks import REGRESSION, Classification
from swarmsamplers.tables.cells import Flags
from swarmsamplers.tables.dataset import Dataset
from swarmsamplers.tables.schema import Schema, TableWarning


@dataclass(frozen=True)
class HeldOut:
    """The training rows, the test rows, and the ``whole`` rows on which the saved model is trained.

    ``whole`` begins with the training rows.
    """

    train: Dataset
    test: Dataset
    whole: Dataset
    share: float
    """The share of the rows that the further checks hold out."""
    own_file: bool = False
    new: Flags | None = None
    """Which rows of a test file are no copies of training rows, if there are any copies."""
    ordered: bool = False
    """Whether the test rows are the last of the file."""

    @classmethod
    def within(cls, dataset: Dataset, share: float, seed: int, *, shuffle: bool, group_copies: bool) -> Self:
        """Hold out the latest rows, whole groups, the last rows of the file, or a random share."""
        data = encoded(dataset)
        order = dataset.times if shuffle else np.arange(len(data), dtype=float)
        train, test = hold_out(data.grouped(dataset.groups, copies=group_copies), share, seed, order)
        del data
        unscored = np.setdiff1d(np.arange(len(dataset.y)), np.concatenate([train, test]))
        # With the rows in this order, both parts are slices, which saves a copy of the table.
        whole = _take(dataset, np.concatenate([np.sort(train), np.sort(test), unscored]))
        cut = len(train)
        return cls(
            _take(whole, slice(cut)),
            _take(whole, slice(cut, cut + len(test))),
            whole,
            share,
            ordered=not shuffle,
        )

    @classmethod
    def beside(cls, dataset: Dataset, test: Dataset, share: float) -> Self:
        """Test on a table of its own, which the saved model does not learn from."""
        schema = Schema.fit(dataset.X, dataset.schema.by_name)
        with warnings.catch_warnings(record=True, action="always", category=TableWarning) as caught:
            known, tested = schema.transform(dataset.X), schema.transform(test.X, warn=True)
            unseen_blanks(schema, complete_columns(schema, known), test.X, tested)
        matrix = np.concatenate([known, tested])
        test = replace(test, notes=[*test.notes, *(str(warning.message) for warning in caught or [])])
        labels = find_copies(matrix, np.concatenate([dataset.y, test.y]).reshape(len(matrix), -1))
        new = None if labels is None else ~np.isin(labels[len(dataset.y) :], labels[: len(dataset.y)])
        if new is not None and not new.any():
            raise ValueError("Every row of the test table is also a training row. Give --test other rows.")
        return cls(dataset, test, dataset, share, own_file=True, new=new)


def encoded(dataset: Dataset) -> TrainingData:
    """Give a table as the numbers that a model learns from."""
    task = Classification(tuple(dataset.classes)) if dataset.classes else REGRESSION
    kinds = dataset.schema.by_name
    return TrainingData.read(dataset.X, dataset.written_y, None, kinds, task=task, several_targets=True)


def _take(dataset: Dataset, rows: Indices | slice) -> Dataset:
    groups, times = (None if values is None else values[rows] for values in (dataset.groups, dataset.times))
    return replace(dataset, X=dataset.X.iloc[rows], y=dataset.y[rows], groups=groups, times=times)  # type: ignore[arg-type]
