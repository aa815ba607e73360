"""Standardises a table for the boosters and the linear model."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from swarmsamplers.tables.cells import Floats

Matrix = NDArray[np.floating[Any]]

_FAR = 1e30  # stays finite in single precision


@dataclass(frozen=True)
class Scaling:
    """Standardises inputs and target, which the linear parts and LightGBM's single precision both need."""

    features: list[tuple[float, float, float, float]]
    """Each feature's lowest and highest value, centre and scale."""
    centre: float
    scale: float
    unbounded: list[int] = field(default_factory=list)
    """The features that may leave their training range."""

    @classmethod
    def fit(cls, matrix: Floats, y: Floats, categorical: Mapping[int, int]) -> Self:
        """Measure a training set."""
        features = []
        for feature, column in enumerate(matrix.T):
            known = column[~np.isnan(column)]
            if feature in categorical or not len(known):
                features.append((0.0, float(categorical.get(feature, 0)), 0.0, 1.0))
            else:
                low, centre, high = np.quantile(known, [0, 0.5, 1]).tolist()
                features.append((low, high, centre, _deviation(known) if low < high else 1.0))
        return cls(features, float(y.mean()), _deviation(y) or 1.0)

    def apply(self, matrix: Floats) -> Matrix:
        """Standardise inputs, held to the training range so that no linear part runs away on a typo."""
        scaled = np.empty(matrix.shape, np.float32, order="F")
        unbounded = set(self.unbounded)
        for feature, (low, high, centre, scale) in enumerate(self.features):
            if feature in unbounded:
                low, high = centre - _FAR * scale, centre + _FAR * scale
            scaled[:, feature] = (matrix[:, feature].clip(low, high) - centre) / scale
        return scaled


def _deviation(values: Floats) -> float:
    """The squares of extreme values overflow or vanish. Dividing by a power of two first changes no digit."""
    exponent = np.frexp(np.abs(values).max())[1]
    return float(np.ldexp(np.ldexp(values, -exponent).std(), exponent))
