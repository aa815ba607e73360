"""Extrapolates a trend linearly beyond the training range, where tanh units would flatten out."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from swarmsamplers.models.data.rows import TrainingData
from swarmsamplers.models.linear.model import LinearModel
from swarmsamplers.tables.cells import Floats


@dataclass(frozen=True)
class Trend:
    """Some features' training range, and for each of them a linear model's slope for every target."""

    features: list[int]
    low: list[float]
    high: list[float]
    slopes: list[list[float]]

    @classmethod
    def fit(cls, data: TrainingData, features: list[int]) -> Self:
        """Find the training range and the linear slopes of the numeric ``features``."""
        linear = LinearModel.fit(data)
        low, high = (
            np.take(ends, features).tolist() for ends in (linear.scaling.x_low, linear.scaling.x_high)
        )
        return cls(features, low, high, list(map(linear.slopes, features)))

    def split(self, matrix: Floats) -> tuple[Floats, Floats]:
        """Give the rows clipped to the training range, and what extrapolation adds to each target."""
        inside = matrix.copy()
        inside[:, self.features] = matrix[:, self.features].clip(self.low, self.high)
        return inside, np.nan_to_num((matrix - inside)[:, self.features]) @ np.array(self.slopes)
