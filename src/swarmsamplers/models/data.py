"""Checks the arguments of ``fit``, and turns them into the numbers that every model learns from."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import issparse
from sklearn.utils import check_array, check_consistent_length, column_or_1d

from swarmsamplers.tables import MAX_CELLS
from swarmsamplers.tables.encoding import Column, Floats, Kind, TableEncoder

Table: TypeAlias = pd.DataFrame | ArrayLike
Indices = NDArray[np.intp]


@dataclass(frozen=True)
class TrainingData:
    """An encoded table and its target, which has one dimension, or a column for each of several targets."""

    encoder: TableEncoder
    matrix: Floats
    target: Floats
    weights: Floats | None = None

    @classmethod
    def read(
        cls,
        X: Table,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        column_kinds: Mapping[str, Kind] | None = None,
        *,
        several_targets: bool = False,
    ) -> Self:
        """Learn how to encode ``X``, and encode it."""
        if not isinstance(X, pd.DataFrame):
            X = check_array(dense(X), dtype=np.float64, ensure_all_finite="allow-nan", input_name="X")
        if isinstance(X, np.ndarray) and not column_kinds:
            encoder, matrix = TableEncoder([Column(str(i), "number") for i in range(X.shape[1])]), X
        else:
            encoder = TableEncoder.fit(table := pd.DataFrame(X, copy=False), column_kinds)
            matrix = encoder.transform(table)
        return cls.checked(encoder, matrix, y, sample_weight, several_targets=several_targets)

    @classmethod
    def checked(
        cls,
        encoder: TableEncoder,
        matrix: Floats,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        several_targets: bool = False,
    ) -> Self:
        """Join a table that is encoded already with its target and weights."""
        target = check_array(
            y, dtype=np.float64, ensure_2d=False, ensure_all_finite="allow-nan", input_name="y"
        )
        if gaps := np.isnan(target).sum():
            raise ValueError(
                f"Input y contains NaN in {gaps:,} place(s). Drop the rows without a target from X and y."
            )
        if not several_targets:
            target = column_or_1d(target, warn=True)
        check_consistent_length(matrix, target)
        if sample_weight is None:
            return cls(encoder, matrix, target)
        weights = check_array(sample_weight, dtype=np.float64, ensure_2d=False, input_name="sample_weight")
        if weights.shape != (len(target),) or weights.min() < 0 or not weights.any():
            raise ValueError("sample_weight needs one weight for each row, none negative and not all zero.")
        return cls(encoder, matrix, target, weights)

    def __len__(self) -> int:
        return len(self.target)

    @property
    def targets(self) -> Floats:
        """The target with a column for each, even if there is only one."""
        return self.target.reshape(len(self), -1)


def dense(X: Any) -> Any:
    """Give a sparse matrix as an array, and anything else as it is."""
    if not issparse(X):
        return X
    if (cells := math.prod(X.shape)) > MAX_CELLS:
        raise ValueError(
            f"The sparse X has {cells:,} cells, past the limit of {MAX_CELLS:,}. Pass categories as columns "
            "of a DataFrame, without one-hot encoding, or use a sample."
        )
    return X.toarray()
