"""The ridge regression from which boosting can start, so that the trees only learn what is not linear."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import RidgeCV

from swarmsamplers._threads import one_blas_thread
from swarmsamplers.models.data import Indices
from swarmsamplers.tables.encoding import Floats

Matrix = NDArray[np.floating[Any]]

_MAX_LEVELS = 100  # of a category; rarer ones are left to the trees
_MAX_CELLS = 2_000_000  # of the design matrix; a sample of that size settles the coefficients


@dataclass(frozen=True)
class LinearStart:
    """An intercept and, for each feature, a slope or a list with an effect for each category."""

    intercept: float
    effects: list[float | list[float]]

    @classmethod
    def fit(
        cls, matrix: Matrix, y: Floats, weights: Floats | None, rows: Indices, categorical: Mapping[int, int]
    ) -> Self:
        """Fit on ``rows`` of a standardised matrix, choosing the penalty by leave-one-out error."""
        levels = {feature: min(count, _MAX_LEVELS) for feature, count in categorical.items()}
        widths = [levels.get(feature, 1) for feature in range(matrix.shape[1])]
        if len(rows) < 3 or not sum(widths):
            return cls(0.0, [0.0] * len(widths))
        if len(rows) > (enough := max(2000, _MAX_CELLS // sum(widths))):
            rows = np.random.default_rng(0).choice(rows, enough, replace=False)
        design = np.column_stack(
            [
                column[:, None] == np.arange(levels[feature]) if feature in levels else np.nan_to_num(column)
                for feature, column in enumerate(matrix[rows].T.astype(float))
            ]
        ).astype(float)
        with one_blas_thread():
            ridge = RidgeCV(np.logspace(-2, 4, 13)).fit(
                design, y[rows], None if weights is None else weights[rows]
            )
        parts = np.split(ridge.coef_, np.cumsum(widths)[:-1])
        effects = [part.tolist() if feature in levels else part.item() for feature, part in enumerate(parts)]
        return cls(float(ridge.intercept_), effects)

    def terms(self, matrix: Matrix) -> Iterator[Floats]:
        """Yield each feature's contribution; a missing value contributes nothing."""
        for column, effect in zip(matrix.T, self.effects, strict=True):
            if isinstance(effect, list):
                yield np.append(effect, 0.0)[np.fmin(column, len(effect)).astype(int)]
            else:
                yield np.nan_to_num(column.astype(float), copy=False) * effect

    def predict(self, matrix: Matrix) -> Floats:
        """Predict the standardised target."""
        return sum(self.terms(matrix), np.full(len(matrix), self.intercept))
