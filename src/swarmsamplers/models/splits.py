"""Divides rows into those to train on and those to validate or test on."""

from collections.abc import Iterable
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import (
    GroupKFold,
    GroupShuffleSplit,
    KFold,
    ShuffleSplit,
    TimeSeriesSplit,
    check_cv,
)

from swarmsamplers.models.data import Indices, TrainingData
from swarmsamplers.tables.cells import Floats

Fold = tuple[Indices, Indices]
Folds = list[Fold]

HOLDOUT_ABOVE = 5_000
"""A table with more rows is validated on a fifth of them, and a smaller one by five folds."""

_TRENDING = 0.5  # correlation with the order of the rows


def make_folds(data: TrainingData, cv: Any, seed: int, given: tuple[Any, Any, Any] | None = None) -> Folds:
    """Split for validation, leaving out rows without weight.

    Args:
        data: The rows, with their groups and copies.
        cv: None, a number of folds, a share to hold out, "time", a splitter or pairs of row numbers.
        seed: For shuffling.
        given: The X, y and groups that the user passed, for a splitter of the user's own.
    """
    everything = np.arange(len(data))
    splits: Iterable[Any]
    if isinstance(cv, str):
        if cv != "time":
            raise ValueError(f'cv={cv!r} is not known: give a number, "time", a splitter or pairs of rows.')
        splits = [_without_copies(data, *fold) for fold in _forward_folds(data)]
    elif cv is None or isinstance(cv, Real):
        splits = [_without_copies(data, *fold) for fold in _shuffled_folds(data, cv, seed)]
    else:
        splits = check_cv(cv).split(*(given or (data.matrix, data.target, data.groups)))
    counted = np.ones(len(data), bool) if data.weights is None else data.weights > 0
    parts = ([np.sort(everything[rows]) for rows in split] for split in splits)
    return usable([(train[counted[train]], test[counted[test]]) for train, test in parts])


def _shuffled_folds(data: TrainingData, cv: Any, seed: int) -> Iterable[Fold]:
    units = data.units
    count = len(data) if units is None else len(np.unique(units))
    if count < 2:
        raise ValueError(f"Validation needs at least 2 rows or groups, but n_samples={count}.")
    if cv is None:
        cv = 0.2 if len(data) > HOLDOUT_ABOVE else min(5, count)
    if isinstance(cv, Integral):
        splitter = (KFold if units is None else GroupKFold)(cv, shuffle=True, random_state=seed)
    elif 0 < cv < 1:
        splitter = (ShuffleSplit if units is None else GroupShuffleSplit)(1, test_size=cv, random_state=seed)
    else:
        raise ValueError(f"cv={cv!r} is not valid: give a whole number of folds, or a share between 0 and 1.")
    return splitter.split(data.matrix, groups=units)


def _forward_folds(data: TrainingData) -> Iterable[Fold]:
    rows = len(data)
    if rows > HOLDOUT_ABOVE or rows < 10:
        return [(np.arange(rows * 4 // 5), np.arange(rows * 4 // 5, rows))]
    # The first half is only ever trained on: a fold with little history misleads the search.
    return TimeSeriesSplit(5, test_size=rows // 10).split(data.matrix)


def hold_out(data: TrainingData, share: float, seed: int, times: Floats | None = None) -> Fold:
    """Choose the test rows: the latest by the sorted ``times``, whole groups, or a random share."""
    rows = np.arange(len(data))
    if times is not None:
        cut = np.searchsorted(times, times[int(len(rows) * (1 - share)) % len(rows)])
        train, test = rows[:cut], rows[cut:]
    else:
        train, test = next(iter(_shuffled_folds(data, share, seed)))
    train, test = _without_copies(data, train, test)
    if len(train) < 10 or len(test) < 2:
        raise ValueError(
            f"That leaves {len(train)} rows to train on and {len(test)} to test on. "
            "Change --test-size (test_size in Python)."
        )
    return train, test


def _without_copies(data: TrainingData, train: Indices, test: Indices) -> Fold:
    """Where time or groups decide the sides, a copy of a training row is not scored."""
    if data.copies is None:
        return train, test
    return train, test[~np.isin(data.copies[test], data.copies[train])]


def usable(folds: Folds) -> Folds:
    """Drop the folds that have an empty side."""
    if kept := [(train, test) for train, test in folds if len(train) and len(test)]:
        return kept
    raise ValueError("cv gives no fold with rows of positive weight both to train and to validate on.")


def look_forward(folds: Folds) -> bool:
    """Tell whether every fold validates on rows that come after all its training rows."""
    return all(train.max() < test.min() for train, test in folds)


def trending_features(matrix: Any, categorical: Iterable[int]) -> list[int]:
    """Give the numeric features that rise or fall with the order of the rows, as time does."""
    with np.errstate(divide="ignore", invalid="ignore"):
        correlations = pd.DataFrame(matrix, copy=False).corrwith(pd.Series(np.arange(len(matrix))))
    return sorted(set(np.flatnonzero(correlations.abs() > _TRENDING).tolist()) - set(categorical))
