"""Centres and scales a model's inputs and target."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from swarmsamplers.models.data.rows import Indices, TrainingData
from swarmsamplers.models.data.tasks import Classification, Task
from swarmsamplers.tables.cells import Floats

Matrix = NDArray[np.floating[Any]]

# In units of an input's scale.
_FAR = 1e30  # stays finite in single precision
_SATURATED = 1e6  # saturates any unit of a network


@dataclass(frozen=True)
class Scaling:
    """Each input's and each target's centre and scale, and the range to which each input is held."""

    x_centre: list[float]
    x_scale: list[float]
    y_centre: Any
    """The score of a model that has learnt nothing: a number, or a list with one for each score."""
    y_scale: Any
    x_low: list[float]
    x_high: list[float]
    unbounded: list[int] = field(default_factory=list)
    """The inputs that may leave their range."""

    @classmethod
    def fit(cls, data: TrainingData) -> Self:
        """Standardise a training set, which linear parts and LightGBM's single precision both need."""
        features, categorical, y = [], data.encoder.categorical, data.target
        for feature, column in enumerate(data.matrix.T):
            known = column[~np.isnan(column)]
            if feature in categorical or not len(known):
                features.append((0.0, float(categorical.get(feature, 0)), 0.0, 1.0))
            else:
                low, centre, high = np.quantile(known, [0, 0.5, 1]).tolist()
                features.append((low, high, centre, _deviation(known) if low < high else 1.0))
        x_low, x_high, x_centre, x_scale = np.reshape(features, (-1, 4)).T.tolist()
        if isinstance(data.task, Classification):
            y_centre, y_scale = data.task.prior(y, data.weights).squeeze(), np.array(1.0)
        else:
            y_centre = y.mean(axis=0)
            y_scale = np.reshape([_deviation(column) or 1.0 for column in data.targets.T], y.shape[1:])
        return cls(x_centre, x_scale, y_centre.tolist(), y_scale.tolist(), x_low, x_high)

    @classmethod
    def of_network(
        cls, x_centre: list[float], x_scale: list[float], y_centre: list[float], y_scale: list[float]
    ) -> Self:
        """Give a network's scaling. Its tanh units saturate anyway, so the inputs are hardly clipped."""
        low, high = (
            [centre + reach * scale for centre, scale in zip(x_centre, x_scale, strict=True)]
            for reach in (-_SATURATED, _SATURATED)
        )
        return cls(x_centre, x_scale, y_centre, y_scale, low, high)

    def apply(self, matrix: Floats, precision: type[np.floating[Any]] = np.float32) -> Matrix:
        """Scale inputs, clipped to their range so that a typo cannot make a linear part's output explode."""
        scaled = np.empty(matrix.shape, precision, order="F")
        unbounded = set(self.unbounded)
        features = zip(self.x_low, self.x_high, self.x_centre, self.x_scale, strict=True)
        for feature, (low, high, centre, scale) in enumerate(features):
            if feature in unbounded:
                low, high = centre - _FAR * scale, centre + _FAR * scale
            scaled[:, feature] = (matrix[:, feature].clip(low, high) - centre) / scale
        return scaled

    def targets(self, target: Floats) -> Floats:
        """Give a target in the model's units."""
        return np.asarray((target - self.y_centre) / self.y_scale)

    def scores(self, standardised: Floats) -> Floats:
        """Give a model's scores in the target's units, or as logarithms of odds."""
        return np.asarray(standardised * self.y_scale + self.y_centre)


@dataclass
class Standardised:
    """Training rows with standardised inputs, and a standardised target or the classes' codes."""

    task: Task
    scaling: Scaling
    matrix: Matrix
    y: Floats
    weights: Floats | None
    categorical: Mapping[int, int]

    @classmethod
    def of(cls, data: TrainingData) -> Self:
        """Standardise an encoded table."""
        y, weights = data.target, data.weights
        counted = data if weights is None or weights.all() else data.take(np.flatnonzero(weights))
        scaling = Scaling.fit(counted)
        if weights is not None:
            weights = weights / weights[weights > 0].mean()
        if not data.task.classes:
            y = scaling.targets(y)
        return cls(data.task, scaling, scaling.apply(data.matrix), y, weights, data.encoder.categorical)

    def take(self, rows: Indices) -> Self:
        """Give some of the rows."""
        weights = None if self.weights is None else self.weights[rows]
        return replace(self, matrix=self.matrix[rows], y=self.y[rows], weights=weights)


def _deviation(values: Floats) -> float:
    """Give the standard deviation. Scaling by a power of two keeps the squares finite, and is exact."""
    exponent = np.frexp(np.abs(values).max())[1]
    return float(np.ldexp(np.ldexp(values, -exponent).std(), exponent))
