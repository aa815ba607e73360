"""A model of the target's logarithm. Where effects multiply, it is the better half of a blend."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy.stats import skew

from swarmsamplers.models.base.predictor import Predictor
from swarmsamplers.models.data.rows import TrainingData
from swarmsamplers.models.data.tasks import REGRESSION, Task
from swarmsamplers.tables.cells import Floats

_SKEWED = 0.7


def suits_log_scale(data: TrainingData) -> bool:
    """Tell whether the target is positive, and has a long upper tail."""
    y = data.target
    return bool(0 < y.min() < y.max() and skew((y - y.min()) / np.ptp(y)) > _SKEWED)


def logged(data: TrainingData) -> TrainingData:
    """Give the rows with the logarithm of their target."""
    return replace(data, target=np.log(data.target), task=REGRESSION)


@dataclass(frozen=True)
class LogScale:
    """Predicts ``factor`` times the exponential of what ``model`` does."""

    task: Task
    model: Predictor
    ceiling: float
    """On the log scale. A trend may rise as far again as the target has, and a typo overflows nothing."""
    factor: float = 1.0
    """The exponential of a mean logarithm is below the mean."""

    @classmethod
    def of(cls, model: Predictor, data: TrainingData) -> Self:
        """Wrap a model that was trained on ``logged(data)``."""
        low, high = np.log([data.target.min(), data.target.max()]).tolist()
        return cls(data.task, model, 2 * high - low)

    def calibrated(self, held: TrainingData, logs: Floats) -> Self:
        """Set the factor, so that the out-of-fold predictions ``logs`` have the total of their rows."""
        actual, predicted = (np.average(v, weights=held.weights) for v in (held.target, self.restored(logs)))
        return replace(self, factor=float(self.factor * actual / predicted))

    def restored(self, logs: Floats) -> Floats:
        """Give predictions of ``model`` in the target's units."""
        return self.task.bounded(self.factor * np.exp(np.minimum(logs, self.ceiling)))

    def predict(self, matrix: Floats, threads: int = 1) -> Floats:
        """Predict from an encoded table."""
        return self.restored(self.model.predict(matrix, threads))

    def refit(self, data: TrainingData, threads: int = 1) -> Self:
        """Train on other rows, whose targets must be positive, and keep the factor."""
        return replace(self.of(self.model.refit(logged(data), threads), data), factor=self.factor)

    def for_fold(self, index: int) -> Self:
        """Give the model's stand-in."""
        return replace(self, model=self.model.for_fold(index))

    def to_json(self) -> dict[str, Any]:
        """Give plain data. The mixture that holds this part reads it back."""
        return {"model": self.model.to_json(), "ceiling": self.ceiling, "factor": self.factor}


def log_weight(held: TrainingData, plain: Floats, on_log_scale: Floats) -> float:
    """Give the log scale's weight, a multiple of 5%, from both scales' out-of-fold predictions."""
    return min((step / 20 for step in range(21)), key=lambda w: held.loss(w * on_log_scale + (1 - w) * plain))
