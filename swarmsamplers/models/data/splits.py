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

from swarmsamplers.models.data.rows import Given, Indices, TrainingData
from swarmsamplers.tables.cells import Floats

Fold = tuple[Indices, Indices]
Folds = list[Fold]

HOLDOUT_ABOVE = 5_000
"""A table with more rows is validated on a fifth of them, and a smaller one by five folds."""

_FEWEST_ROWS = 2  # the fewest training rows that a class needs
_TRENDING = 0.5  # a feature trends if its absolute correlation with the row number exceeds this


def make_folds(data: TrainingData, cv: Any, seed: int, given: Given | None = None) -> Folds:
    """Split for validation, leaving out rows without weight.

    Args:
        data: The rows, with their groups and copies.
        cv: None, a number of folds, a share to hold out, "time", a splitter or pairs of row numbers.
        seed: For shuffling.
        given: What the user passed, for a splitter of the user's own.
    """
    everything = np.arange(len(data))
    splits: Iterable[Any]
    if isinstance(cv, str):
        if cv != "time":
            raise ValueError(f'cv={cv!r} is not known: give a number, "time", a splitter or pairs of rows.')
        if data.groups is not None:
            raise ValueError(
                'A split by time, as with cv="time", cannot keep groups on one side. To forecast the groups '
                'that the model knows, leave out groups. To predict for new groups, leave out cv="time".'
            )
        splits = [_without_copies(data, *fold) for fold in _forward_folds(data)]
    elif cv is None or isinstance(cv, Real):
        splits = [_without_copies(data, *fold) for fold in _shuffled_folds(data, cv, seed)]
    else:
        X, y, _, groups = given or (data.matrix, data.target, None, data.groups)
        splits = check_cv(cv).split(X, y, groups)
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
    if not (2 <= cv <= count if isinstance(cv, Integral) else 0 < cv < 1):  # type: ignore[operator]
        raise ValueError(
            f"cv={cv!r} is not valid: give a whole number of folds from 2 to {count:,}, or a share between "
            "0 and 1."
        )
    if (strata := data.task.strata(data.target)) is not None:
        return _stratified_folds(strata, np.arange(len(data)) if units is None else units, cv, seed)
    if isinstance(cv, Integral):
        splitter = (KFold if units is None else GroupKFold)(cv, shuffle=True, random_state=seed)
    else:
        splitter = (ShuffleSplit if units is None else GroupShuffleSplit)(1, test_size=cv, random_state=seed)
    return splitter.split(data.matrix, groups=units)


def _stratified_folds(strata: Indices, units: Indices, cv: Any, seed: int) -> Folds:
    """Make stratified folds: sort the units (rows or groups) by class, and assign them round-robin.

    A group that holds several classes counts as its rarest class.

    scikit-learn's ``StratifiedGroupKFold`` takes minutes for a million units, and holds out no share.
    """
    units = np.unique(units, return_inverse=True)[1]
    rarity = np.bincount(strata).argsort(kind="stable").argsort()
    np.minimum.at(rarest := np.full(units.max() + 1, len(rarity)), units, rarity[strata])
    generator = np.random.default_rng(seed)
    places = np.lexsort([generator.random(len(rarest)), rarest]).argsort()[units]
    if isinstance(cv, Integral):
        sides = [places % int(cv) == fold for fold in range(cv)]
    else:
        # Hold out one in every 1/cv of the sorted units, from a random offset. If that is none, hold out the
        # last.
        held = (places * cv + generator.random()) % 1 >= 1 - cv
        too_rare = np.bincount(strata, ~held)[strata] < _FEWEST_ROWS
        held &= ~np.isin(units, units[too_rare])
        sides = [held if held.any() else places == places.max()]
    return [(np.flatnonzero(~held), np.flatnonzero(held)) for held in sides]


def check_classes(data: TrainingData, rows: Indices | slice = slice(None), where: str = "") -> None:
    """Raise an error if a class has too few of ``rows`` to be both trained and validated on."""
    if (strata := data.task.strata(data.target[rows])) is None:
        return
    counted = None if data.weights is None else data.weights[rows] > 0
    counts = np.bincount(strata, counted, len(data.task.classes)).astype(int)
    if rare := np.flatnonzero(counts < _FEWEST_ROWS).tolist():
        others = f" So do {len(rare) - 1:,} other class(es)." * (len(rare) > 1)
        raise ValueError(
            f"The class {data.task.classes[rare[0]]!r} has {counts[rare[0]]} row(s){where}"
            f"{'' if counted is None else ' of positive weight'}, too few to split.{others} Each needs "
            f"{_FEWEST_ROWS}: add rows of it, merge it with another class, or remove its rows."
        )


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
    check_classes(data, train, " before the rows that are held out for the test" * (times is not None))
    return train, test


def _without_copies(data: TrainingData, train: Indices, test: Indices) -> Fold:
    """Drop the test rows that are copies of training rows. A split by time or by groups can leave some."""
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
