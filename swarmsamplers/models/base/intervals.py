"""Conformal prediction intervals from out-of-fold errors.

A small booster learns how large the error tends to be for a row. Each error, divided by the size that was
expected for it, is a score, and an interval is the expected size times a quantile of the scores (Lei,
G'Sell, Rinaldo, Tibshirani and Wasserman, "Distribution-free predictive inference for regression", 2018).
"""

import math
from dataclasses import dataclass
from numbers import Real
from typing import Any, Literal, Self

import lightgbm
import numpy as np
from sklearn.model_selection import GroupKFold, KFold

from swarmsamplers.models.data.rows import Indices, TrainingData
from swarmsamplers.tables.cells import Floats

Validation = Literal["shuffled", "groups", "forward", "custom"]

_MOST_ROWS = 20_000
_MOST_SCORES = 2000
_FEWEST_ROWS_TO_LEARN = 60
_FOLDS = 5
_MOST_TREES = 100
_BOOSTER = {
    "objective": "gamma",  # positive values, whose logarithm the trees model
    "learning_rate": 0.15,
    "num_leaves": 4,
    "extra_trees": True,
    "min_data_in_leaf": 20,
    "max_bin": 31,
    "deterministic": True,
    "force_col_wise": True,
    "num_threads": 1,
    "verbosity": -1,
}


@dataclass(frozen=True)
class Errors:
    """How far the predictions of one target miss."""

    unit: float
    """The mean absolute error."""
    size: lightgbm.Booster | None
    """A row's expected error, in units. Without it, that is 1 for all rows."""
    scores: list[float]
    """Evenly spaced quantiles of the scores: all of them, unless they are very many."""

    @classmethod
    def fit(cls, data: TrainingData, actual: Floats, predicted: Floats, forward: bool) -> Self:
        """Learn from predictions of ``data``'s rows by models that had not seen them."""
        errors = np.abs(actual - predicted)
        unit = float(np.average(errors, weights=data.weights))
        size, scores = None, errors / (unit or 1)
        if unit and len(data) >= _FEWEST_ROWS_TO_LEARN:
            size, expected = _learn_size(data, _features(data.matrix, predicted, unit), scores, forward)
            scores = scores / expected
        count = min(len(scores), _MOST_SCORES)
        # Each level lies just below k/count, so that rounding cannot skip the kth score.
        levels = (np.arange(1, count + 1) - 1e-6) / count
        return cls(
            unit, size, np.quantile(scores, levels, weights=data.weights, method="inverted_cdf").tolist()
        )

    def half_width(self, matrix: Floats, predicted: Floats, level: float) -> Floats:
        """Give each interval's half-width, such that the share ``level`` of the known errors fit within."""
        width = self.unit * self.scores[math.ceil(level * len(self.scores) - 1e-9) - 1]
        if self.size is None:
            return np.full(len(matrix), width)
        expected = self.size.predict(_features(matrix, predicted, self.unit), num_threads=1)
        return width * np.asarray(expected)


@dataclass(frozen=True)
class Intervals:
    """The errors of each target, from ``count`` rows that were held out as ``validation`` says."""

    errors: list[Errors]
    count: int
    validation: Validation

    @classmethod
    def fit(cls, data: TrainingData, out_of_fold: Floats, validation: Validation) -> Self:
        """Learn from each row's out-of-fold prediction, which is NaN for a row that has none."""
        predicted = out_of_fold.reshape(len(data), -1)
        known = ~np.isnan(predicted).any(axis=1)
        rows = np.flatnonzero(known if data.weights is None else known & (data.weights > 0))
        if not len(rows):
            raise ValueError("No row has an out-of-fold prediction.")
        if len(rows) > _MOST_ROWS:
            rows = np.sort(np.random.default_rng(0).choice(rows, _MOST_ROWS, replace=False))
        data, forward = data.take(rows), validation == "forward"
        pairs = zip(data.targets.T, predicted[rows].T, strict=True)
        count = len(data) if data.copies is None else len(np.unique(data.copies))
        return cls([Errors.fit(data, *pair, forward) for pair in pairs], count, validation)

    def allow(self, coverage: float) -> bool:
        """Tell whether there are enough errors for this coverage."""
        return self._rank(coverage) <= self.count

    def around(self, matrix: Floats, predicted: Floats, coverage: float) -> tuple[Floats, Floats]:
        """Give the lower and upper ends, in the shape of ``predicted``."""
        if not (isinstance(coverage, Real) and 0 < coverage < 1):
            raise ValueError(
                f"coverage={coverage!r} is not valid: give a share between 0 and 1, such as 0.9."
            )
        if not self.allow(coverage):
            needed = math.ceil(coverage / (1 - coverage) - 1e-9)
            raise ValueError(
                f"A coverage of {coverage:g} needs the errors of {needed:,} rows, and the model has "
                f"{self.count:,}. Ask for less, or train on more rows."
            )
        level, columns = self._rank(coverage) / self.count, predicted.reshape(len(matrix), -1).T
        widths = [each.half_width(matrix, p, level) for each, p in zip(self.errors, columns, strict=True)]
        half = np.transpose(widths).reshape(predicted.shape)
        return predicted - half, predicted + half

    def _rank(self, coverage: float) -> int:
        """Give the rank of the conformal quantile among the known scores: ⌈(count + 1) · coverage⌉."""
        return max(1, math.ceil((self.count + 1) * coverage - 1e-9))

    def to_json(self) -> dict[str, Any]:
        """Give plain data that ``from_json`` reads back."""
        errors = [vars(each) | {"size": each.size and each.size.model_to_string()} for each in self.errors]
        return vars(self) | {"errors": errors}

    @classmethod
    def from_json(cls, state: dict[str, Any]) -> Self:
        """Rebuild the intervals from ``to_json``'s result."""
        errors = [
            Errors(each["unit"], each["size"] and lightgbm.Booster(model_str=each["size"]), each["scores"])
            for each in state["errors"]
        ]
        return cls(errors, state["count"], state["validation"])


def _features(matrix: Floats, predicted: Floats, unit: float) -> Floats:
    return np.column_stack([matrix, predicted / unit])


def _learn_size(
    data: TrainingData, features: Floats, errors: Floats, forward: bool
) -> tuple[lightgbm.Booster | None, Floats]:
    """Fit a booster to the size of the errors. Give it, and each row's out-of-fold expected error."""
    units = data.units
    folds: list[tuple[Indices, Indices]]
    if units is None:
        folds = list(KFold(_FOLDS, shuffle=not forward, random_state=None if forward else 0).split(features))
    elif (count := min(_FOLDS, len(np.unique(units)))) > 1:
        folds = list(GroupKFold(count).split(features, groups=units))
    else:
        return None, np.ones(len(data))
    weights = None if data.weights is None else data.weights / data.weights.mean()
    categorical = list(data.encoder.categorical)
    rows = lightgbm.Dataset(features, errors + 0.01, weight=weights, categorical_feature=categorical)
    stop = lightgbm.early_stopping(5, verbose=False)
    tried: Any = lightgbm.cv(_BOOSTER, rows, _MOST_TREES, folds, callbacks=[stop], return_cvbooster=True)[
        "cvbooster"
    ]
    trees, expected = max(tried.best_iteration, 0) or _MOST_TREES, np.empty(len(data))
    for booster, (_, held) in zip(tried.boosters, folds, strict=True):
        expected[held] = booster.predict(features[held], num_iteration=trees, num_threads=1)
    return lightgbm.train(_BOOSTER, rows, trees), expected
