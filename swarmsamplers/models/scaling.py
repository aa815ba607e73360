"""Standardises a table for the boosters and the linear model."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from swarmsamplers.models.data import Indices, TrainingData
from swarmsamplers.models.tasks import Classification, Task
from swarmsamplers.tables.cells import Floats

Matrix = NDArray[np.floating[Any]]

_FAR = 1e30  # stays finite in single precision


@dataclass(frozen=True)
class Scaling:
    """Standardises inputs and target, which the linear parts and LightGBM's single precision both need."""

    features: list[tuple[float, float, float, float]]
    """Each feature's lowest and highest value, centre and scale."""
    centre: Any
    """The score of a model that has learnt nothing: a number, or a list if there are several scores."""
    scale: Any
    unbounded: list[int] = field(default_factory=list)
    """The features that may leave their training range."""

    @classmethod
    def fit(cls, data: TrainingData) -> Self:
        """Measure a training set."""
        features, categorical, y = [], data.encoder.categorical, data.target
        for feature, column in enumerate(data.matrix.T):
            known = column[~np.isnan(column)]
            if feature in categorical or not len(known):
                features.append((0.0, float(categorical.get(feature, 0)), 0.0, 1.0))
            else:
                low, centre, high = np.quantile(known, [0, 0.5, 1]).tolist()
                features.append((low, high, centre, _deviation(known) if low < high else 1.0))
        if isinstance(data.task, Classification):
            return cls(features, data.task.prior(y, data.weights).squeeze().tolist(), 1.0)
        scales = np.reshape([_deviation(column) or 1.0 for column in data.targets.T], y.shape[1:])
        return cls(features, y.mean(axis=0).tolist(), scales.tolist())

    def apply(self, matrix: Floats) -> Matrix:
        """Standardise inputs, held to the training range so that no linear part runs away on a typo."""
        scaled = np.empty(matrix.shape, np.float32, order="F")
        unbounded = set(self.unbounded)
        for feature, (low, high, centre, scale) in enumerate(self.features):
            if feature in unbounded:
                low, high = centre - _FAR * scale, centre + _FAR * scale
            scaled[:, feature] = (matrix[:, feature].clip(low, high) - centre) / scale
        return scaled

    def scores(self, standardised: Floats) -> Floats:
        """Give a model's scores in the target's units, or as logarithms of odds."""
        return np.asarray(standardised * self.scale + self.centre)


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
            y = (y - scaling.centre) / scaling.scale
        return cls(data.task, scaling, scaling.apply(data.matrix), y, weights, data.encoder.categorical)

    def take(self, rows: Indices) -> Self:
        """Give some of the rows."""
        weights = None if self.weights is None else self.weights[rows]
        return replace(self, matrix=self.matrix[rows], y=self.y[rows], weights=weights)


def _deviation(values: Floats) -> float:
    """The squares of extreme values overflow or vanish. Dividing by a power of two first changes no digit."""
    exponent = np.frexp(np.abs(values).max())[1]
    return float(np.ldexp(np.ldexp(values, -exponent).std(), exponent))
