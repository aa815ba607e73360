"""Checks the arguments of ``fit``, and turns them into the numbers that every model learns from."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import _safe_indexing, check_array, check_consistent_length, column_or_1d

from swarmsamplers.models.data.copies import find_copies, same_inputs
from swarmsamplers.models.data.tasks import REGRESSION, Task
from swarmsamplers.tables.cells import Floats
from swarmsamplers.tables.schema import ColumnKinds, Schema, as_table

type Table = pd.DataFrame | ArrayLike
Indices = NDArray[np.intp]


class Given(NamedTuple):
    """The arguments of ``fit``, as the user passed them."""

    X: Table
    y: ArrayLike
    sample_weight: ArrayLike | None = None
    groups: ArrayLike | None = None


@dataclass(frozen=True)
class TrainingData:
    """An encoded table and its target, which has one dimension, or a column for each of several targets."""

    encoder: Schema
    matrix: Floats
    target: Floats
    task: Task = REGRESSION
    weights: Floats | None = None
    groups: Indices | None = None
    """A number for each row. Rows that share one stay on one side of a split."""
    copies: Indices | None = None
    """The same, for rows that are copies of each other."""

    @classmethod
    def read(
        cls,
        X: Table,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        column_kinds: ColumnKinds | None = None,
        *,
        task: Task = REGRESSION,
        several_targets: bool = False,
    ) -> Self:
        """Learn how to encode ``X``, and encode it."""
        if not isinstance(X := as_table(X), pd.DataFrame):
            # An array holds only numbers, unless some of its columns are declared to be something else.
            dtype = None if column_kinds else np.float64
            X = check_array(
                X, dtype=dtype, ensure_all_finite=False if column_kinds else "allow-nan", input_name="X"
            )
        if isinstance(X, np.ndarray) and not column_kinds:
            encoder, matrix = Schema.of_numbers(X), X
        else:
            encoder = Schema.fit(table := pd.DataFrame(X, copy=False), column_kinds)
            matrix = encoder.transform(table)
        return cls.checked(encoder, matrix, y, sample_weight, task=task, several_targets=several_targets)

    @classmethod
    def checked(
        cls,
        encoder: Schema,
        matrix: Floats,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        task: Task = REGRESSION,
        several_targets: bool = False,
    ) -> Self:
        """Join a table that is encoded already with its target and weights."""
        target = task.encode(y)
        if not several_targets:
            target = column_or_1d(target, warn=True)
        check_consistent_length(matrix, target)
        if sample_weight is None:
            return cls(encoder, matrix, target, task)
        weights = check_array(sample_weight, dtype=np.float64, ensure_2d=False, input_name="sample_weight")
        if weights.shape != (len(target),) or weights.min() < 0 or not weights.any():
            raise ValueError("sample_weight needs one weight for each row, none negative and not all zero.")
        return cls(encoder, matrix, target, task, weights)

    def grouped(self, groups: ArrayLike | None, *, copies: bool) -> Self:
        """Note which rows belong together: the user's ``groups`` and, if asked, the copies of each row."""
        labels = None
        if groups is not None:
            check_consistent_length(self.target, groups := column_or_1d(groups))
            if pd.isna(groups).any():
                raise ValueError("groups has a missing value. Give every row a group.")
            labels = np.unique(groups, return_inverse=True)[1]
        elif copies and self.task.classes and self.weights is not None:
            # A table of counts has one weighted row for each class of the same inputs. They stay together:
            # a model that trained on only some of them would learn that the held-out class never occurs.
            inputs = same_inputs(self.matrix)
            pairs = pd.unique(inputs * len(self.task.classes) + self.target)
            labels = inputs if 1 < inputs.max() + 1 < len(pairs) == len(self) else None
        return replace(self, groups=labels, copies=find_copies(self.matrix, self.targets) if copies else None)

    def loss(self, predicted: Floats) -> float:
        """Give the weighted mean loss of predictions of these rows."""
        return float(np.average(self.task.losses(self.target, predicted), weights=self.weights))

    def take(self, rows: Indices | slice) -> Self:
        """Give some of the rows."""
        arrays = {name: value[rows] for name, value in vars(self).items() if isinstance(value, np.ndarray)}
        return replace(self, **arrays)  # type: ignore[arg-type]

    def merged(self) -> Self:
        """Drop the rows without weight, and merge each set of copies into one row with their total weight."""
        data = self if self.weights is None or self.weights.all() else self.take(np.flatnonzero(self.weights))
        if data.copies is None:
            return data
        _, firsts, labels = np.unique(data.copies, return_index=True, return_inverse=True)
        return replace(
            data.take(firsts), weights=np.bincount(labels, data.weights).astype(float), copies=None
        )

    @property
    def units(self) -> Indices | None:
        """Each row's label for a shuffled split: its group or set of copies. None splits single rows."""
        return self.copies if self.groups is None else self.groups

    def __len__(self) -> int:
        return len(self.target)

    @property
    def targets(self) -> Floats:
        """The target with a column for each, even if there is only one."""
        return self.target.reshape(len(self), -1)

    @property
    def predicted_shape(self) -> tuple[int, ...]:
        """The shape of a model's predictions for these rows."""
        return (len(self), len(self.task.classes)) if self.task.classes else self.target.shape


def take_rows(X: Table, rows: Indices) -> Table:
    """Give some rows of a table of any kind."""
    return _safe_indexing(as_table(X), rows)
