"""Penalised linear models: a baseline, a part of the blend, and a start from which trees learn the rest."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, Self

import numpy as np
from sklearn.linear_model import RidgeCV

from swarmsamplers._threads import one_blas_thread
from swarmsamplers.models.base.predictor import Predictor
from swarmsamplers.models.data.rows import Indices, TrainingData
from swarmsamplers.models.data.scaling import Matrix, Scaling, Standardised
from swarmsamplers.models.data.tasks import Classification, Task
from swarmsamplers.models.linear.logistic import fit_logistic
from swarmsamplers.tables.cells import Floats

_MAX_LEVELS = 100  # only this many of a category's commonest levels get an effect
_MAX_CELLS = 2_000_000  # the design matrix is sampled down to this size, which is enough for the coefficients


@dataclass(frozen=True)
class Ridge:
    """One score: an intercept and, for each feature, a slope or a list with an effect for each category."""

    intercept: float
    effects: list[float | list[float]]

    def terms(self, matrix: Matrix) -> Iterator[Floats]:
        """Yield each feature's contribution; a missing value contributes nothing."""
        for column, effect in zip(matrix.T, self.effects, strict=True):
            if isinstance(effect, list):
                yield np.append(effect, 0.0)[np.fmin(column, len(effect)).astype(int)]
            else:
                yield np.nan_to_num(column.astype(float), copy=False) * effect

    def predict(self, matrix: Matrix) -> Floats:
        """Give the standardised score."""
        return sum(self.terms(matrix), np.full(len(matrix), self.intercept))


def fit_ridges(data: Standardised, rows: Indices) -> list[Ridge]:
    """Fit each score on ``rows``, with the penalty that does best on rows left out."""
    levels = {feature: min(count, _MAX_LEVELS) for feature, count in data.categorical.items()}
    widths = [levels.get(feature, 1) for feature in range(data.matrix.shape[1])]
    if len(rows) < 3 or not sum(widths):
        return [Ridge(0.0, [0.0] * len(widths))] * np.size(data.scaling.y_centre)
    if len(rows) > (enough := max(2000, _MAX_CELLS // sum(widths))):
        rows = np.random.default_rng(0).choice(rows, enough, replace=False)
    design, weights = _design(data.matrix[rows], levels), None if data.weights is None else data.weights[rows]
    with one_blas_thread():
        if isinstance(data.task, Classification):
            fitted = fit_logistic(design, data.task.indicators(data.y[rows]), weights, data.scaling.y_centre)
        else:
            targets = data.y[rows].reshape(len(rows), -1).T
            ridges = [RidgeCV(np.logspace(-2, 4, 13)).fit(design, y, weights) for y in targets]
            fitted = [(ridge.intercept_, ridge.coef_) for ridge in ridges]

    def effects(coefficients: Floats) -> list[Any]:
        parts = np.split(coefficients, np.cumsum(widths)[:-1])
        return [part.tolist() if feature in levels else part.item() for feature, part in enumerate(parts)]

    return [Ridge(float(intercept), effects(coefficients)) for intercept, coefficients in fitted]


def linear_scores(ridges: Sequence[Ridge], matrix: Matrix) -> Floats:
    """Give a vector for one score, and otherwise a column for each."""
    columns = [ridge.predict(matrix) for ridge in ridges]
    return columns[0] if len(columns) == 1 else np.column_stack(columns)


def _design(matrix: Matrix, levels: Mapping[int, int]) -> Floats:
    columns = [
        column[:, None] == np.arange(levels[feature]) if feature in levels else np.nan_to_num(column)
        for feature, column in enumerate(matrix.T.astype(float))
    ]
    return np.column_stack(columns).astype(float)


@dataclass(frozen=True)
class LinearModel(Predictor):
    """Ridge or logistic regression, with an effect for each category."""

    task: Task
    scaling: Scaling
    ridges: list[Ridge]

    @classmethod
    def fit(cls, data: TrainingData, unbounded: Sequence[int] | None = None) -> Self:
        """Train. The model extrapolates in the features ``unbounded``, by default all numeric ones."""
        if unbounded is None:
            unbounded = sorted(set(range(data.matrix.shape[1])) - set(data.encoder.categorical))
        # Copies are merged, because cross-validation would otherwise test each on its twin, and so choose too
        # weak a penalty.
        rows = Standardised.of(data.merged())
        ridges = fit_ridges(rows, np.arange(len(rows.y)))
        return cls(data.task, replace(rows.scaling, unbounded=list(unbounded)), ridges)

    def refit(self, data: TrainingData, threads: int = 1) -> Self:
        """Train on other rows."""
        return self.fit(data, self.scaling.unbounded)

    def predict(self, matrix: Floats, threads: int = 1) -> Floats:
        """Predict from an encoded table."""
        scores = self.scaling.scores(linear_scores(self.ridges, self.scaling.apply(matrix)))
        return self.task.bounded(
            self.task.link(scores.reshape(len(matrix), *np.shape(self.scaling.y_centre)))
        )

    def slopes(self, feature: int) -> list[float]:
        """Give each target's rise for one unit of a numeric feature."""
        slopes = np.array([np.squeeze(ridge.effects[feature]) for ridge in self.ridges])
        return list((slopes * self.scaling.y_scale / self.scaling.x_scale[feature]).tolist())

    def to_json(self) -> dict[str, Any]:
        """Give plain data that ``from_json`` reads back."""
        return {"scaling": asdict(self.scaling), "ridges": list(map(asdict, self.ridges))}

    @classmethod
    def from_json(cls, state: dict[str, Any], task: Task) -> Self:
        """Rebuild the model from ``to_json``'s result."""
        return cls(task, Scaling(**state["scaling"]), [Ridge(**ridge) for ridge in state["ridges"]])
