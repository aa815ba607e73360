"""Chooses the rows on which trials are trained and validated."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.model_selection import (
    GroupKFold,
    GroupShuffleSplit,
    KFold,
    ShuffleSplit,
    TimeSeriesSplit,
    check_cv,
)

from swarmsamplers.models.data import Indices
from swarmsamplers.models.lsboost.boosting import TrainingSet

Folds = list[tuple[Indices, Indices]]

HOLDOUT_ABOVE = 5_000
"""A table with more rows is validated on a fifth of them, and a smaller one by five folds."""


def make_folds(data: TrainingSet, cv: Any, groups: ArrayLike | None, seed: int) -> Folds:
    """Split by ``cv``: None, a number of folds, "time", a scikit-learn splitter or pairs of row numbers."""
    rows = len(data.y)
    units = rows if groups is None else len(np.unique(groups))
    if units < 2:
        raise ValueError(f"Validation needs at least 2 rows or groups, but n_samples={units}.")
    if cv is None and rows > HOLDOUT_ABOVE:
        cv = (ShuffleSplit if groups is None else GroupShuffleSplit)(1, test_size=0.2, random_state=seed)
    elif cv is None or isinstance(cv, int | np.integer):
        count = min(5, units) if cv is None else cv
        cv = (KFold if groups is None else GroupKFold)(count, shuffle=True, random_state=seed)
    elif isinstance(cv, str) and cv == "time":
        # The first half is only ever trained on: a fold with little history misleads the search.
        last = [np.split(np.arange(rows), [rows * 4 // 5])]
        cv = last if rows > HOLDOUT_ABOVE or rows < 10 else TimeSeriesSplit(5, test_size=rows // 10)
    everything = np.arange(rows)
    splits = check_cv(cv).split(data.matrix, data.y, groups)
    return _usable(
        [(data.counted(everything[train]), data.counted(everything[test])) for train, test in splits]
    )


def subsample(data: TrainingSet, folds: Folds, size: int, seed: int) -> tuple[TrainingSet, Folds]:
    """Keep ``size`` random rows, each in the role that it has in ``folds``."""
    kept = np.sort(np.random.default_rng(seed).choice(len(data.y), size, replace=False))
    smaller = [(np.flatnonzero(np.isin(kept, a)), np.flatnonzero(np.isin(kept, b))) for a, b in folds]
    return data.take(kept), _usable(smaller)


def _usable(folds: Folds) -> Folds:
    if usable := [(train, test) for train, test in folds if len(train) and len(test)]:
        return usable
    raise ValueError("cv gives no fold with rows of positive weight both to train and to validate on.")
