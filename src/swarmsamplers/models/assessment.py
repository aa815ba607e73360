"""Tunes a model on part of a table, and measures it on the rest."""

import time
import warnings
from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.model_selection import GroupShuffleSplit, ShuffleSplit

from swarmsamplers.models.data import Indices
from swarmsamplers.models.regressor import SwarmRegressor
from swarmsamplers.reports import importances, scores
from swarmsamplers.tables.dataset import Dataset
from swarmsamplers.tables.encoding import Floats, UnknownCategoryWarning

_MOST_COLUMNS_SHUFFLED = 40


@dataclass(frozen=True)
class Assessment:
    """A model that was tested and then refitted on all rows, and what the test found."""

    model: SwarmRegressor[Any]
    summary: dict[str, Any]
    rows: Indices
    """The test rows' numbers in the file."""
    actual: Floats
    predicted: Floats


def assess(model: Any, dataset: Dataset, cut: int) -> Assessment:
    """Fit ``model`` on the rows before ``cut``, and test it on the others."""
    X, y, groups = dataset.X, dataset.y, dataset.groups
    train, test = slice(cut), slice(cut, None)
    started = time.monotonic()
    model.fit(X.iloc[train], y[train], **({} if groups is None else {"groups": groups[train]}))
    search = model.search_summary() | {
        "algorithm": model.algorithm,
        "seconds": round(time.monotonic() - started, 1),
    }
    if (study := model.study_) is not None:
        search["trials"] = Counter(
            t.state.name.lower() for t in study.get_trials(False) if t.state.is_finished()
        )

    X_test, actual = X.iloc[test], y[test]
    # The test rows may well hold labels that the training rows lack.
    with warnings.catch_warnings(action="ignore", category=UnknownCategoryWarning):
        predicted = model.predict(X_test)
        untuned = model.untuned().fit(X.iloc[train], y[train]).predict(X_test)
        summary = {
            "test": scores.score(actual, predicted, untuned, None if groups is None else groups[test]),
            "search": search,
            "column_importances": importances.column_importances(model, X_test, actual, _promising(model)),
            "parameter_importances": importances.parameter_importances(study),
        }
    return Assessment(model.refit(X, y), summary, X_test.index.to_numpy(), actual, predicted)


def _promising(model: SwarmRegressor[Any]) -> list[str]:
    """Name the input columns that are worth shuffling: on a wide table, those that training used most."""
    columns = model.encoder_.columns
    use = getattr(model, "feature_importances_", np.zeros(len(columns)))
    names = [columns[i].name for i in np.argsort(-use, kind="stable") if columns[i].features]
    return names[:_MOST_COLUMNS_SHUFFLED]


def hold_out(dataset: Dataset, share: float, seed: int) -> tuple[Dataset, int]:
    """Move the test rows (the latest, whole groups, or a random share) to the end, and say where they begin.

    Both parts are then slices, which saves a copy of the table.
    """
    rows = np.arange(len(dataset.y))
    if dataset.times is not None:
        cut = np.searchsorted(dataset.times, dataset.times[int(len(rows) * (1 - share)) % len(rows)])
        train, test = rows[:cut], rows[cut:]
    else:
        splitter = (ShuffleSplit if dataset.groups is None else GroupShuffleSplit)(
            1, test_size=share, random_state=seed
        )
        train, test = map(np.sort, next(splitter.split(rows, groups=dataset.groups)))
    if len(train) < 10 or len(test) < 2:
        raise ValueError(
            f"That leaves {len(train)} rows to train on and {len(test)} to test on. Change --test-size."
        )
    order = np.concatenate([train, test])
    groups = None if dataset.groups is None else dataset.groups[order]
    return replace(dataset, X=dataset.X.iloc[order], y=dataset.y[order], groups=groups), len(train)
