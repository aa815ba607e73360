"""Ridge regression: a baseline for every result, and a start from which trees learn what is not linear."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any, Self

import numpy as np
from sklearn.linear_model import RidgeCV

from swarmsamplers._threads import one_blas_thread
from swarmsamplers.models.data import Indices, TrainingData
from swarmsamplers.models.predictor import Predictor
from swarmsamplers.models.scaling import Matrix, Scaling
from swarmsamplers.tables.cells import Floats

_MAX_LEVELS = 100  # of a category; rarer ones get no effect
_MAX_CELLS = 2_000_000  # of the design matrix; a sample of that size settles the coefficients


@dataclass(frozen=True)
class Ridge:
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


@dataclass(frozen=True)
class LinearModel(Predictor):
    """A ridge regression for each target, with an effect for each category. Its lines go on without end."""

    scalings: list[Scaling]
    ridges: list[Ridge]
    flat_target: bool

    @classmethod
    def fit(cls, data: TrainingData) -> Self:
        """Train. Copies of a row are merged, or leave-one-out errors would choose no penalty at all."""
        data, categorical = data.merged(), data.encoder.categorical
        numbers = [feature for feature in range(data.matrix.shape[1]) if feature not in categorical]
        weights = None if data.weights is None else data.weights / data.weights.mean()
        scalings, ridges = [], []
        for y in data.targets.T:
            scalings.append(scaling := replace(Scaling.fit(data.matrix, y, categorical), unbounded=numbers))
            standardised = scaling.apply(data.matrix), (y - scaling.centre) / scaling.scale
            ridges.append(Ridge.fit(*standardised, weights, np.arange(len(y)), categorical))
        return cls(scalings, ridges, data.target.ndim == 1)

    def refit(self, data: TrainingData, threads: int = 1) -> Self:
        """Train on other rows."""
        return self.fit(data)

    def predict(self, matrix: Floats, threads: int = 1) -> Floats:
        """Predict in the targets' units."""
        pairs = zip(self.scalings, self.ridges, strict=True)
        columns = [s.centre + s.scale * ridge.predict(s.apply(matrix)) for s, ridge in pairs]
        return columns[0] if self.flat_target else np.column_stack(columns)

    def slopes(self, feature: int) -> list[float]:
        """Give each target's rise for one unit of a numeric feature."""
        pairs = zip(self.scalings, self.ridges, strict=True)
        return [
            float(np.squeeze(ridge.effects[feature])) * s.scale / s.features[feature][3] for s, ridge in pairs
        ]

    def to_json(self) -> dict[str, Any]:
        """Give plain data that ``from_json`` reads back."""
        return asdict(self)

    @classmethod
    def from_json(cls, state: dict[str, Any]) -> Self:
        """Rebuild the model from ``to_json``'s result."""
        scalings, ridges = [Scaling(**s) for s in state["scalings"]], [Ridge(**r) for r in state["ridges"]]
        return cls(scalings, ridges, state["flat_target"])
