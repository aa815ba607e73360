"""A model of the target's logarithm, on which effects that multiply are easier to learn."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy.stats import skew

from swarmsamplers.models.base.predictor import Predictor
from swarmsamplers.models.data.rows import TrainingData
from swarmsamplers.models.data.tasks import REGRESSION, Task
from swarmsamplers.tables.cells import Floats

_SKEWED = 0.7
_WIDEST = 1e9  # the largest allowed ratio of an input's maximum to its entry in Logarithms.units
_STEPS = 20  # the weight is a multiple of 5%


def suits_log_scale(data: TrainingData) -> bool:
    """Tell whether the target is positive, and has a long upper tail."""
    return bool(data.target.min() > 0) and _is_skewed(data.target)


def _is_skewed(values: Floats) -> bool:
    return len(np.unique(values)) > 2 and bool(skew((values - values.min()) / np.ptp(values)) > _SKEWED)


@dataclass(frozen=True)
class Logarithms:
    """Transforms the target to the log scale, and predictions back from it.

    Skewed inputs that are never negative are transformed too. That makes a power law a straight line, and
    keeps the exponential of a linear part from exploding on the largest values.
    """

    units: list[float]
    """For each feature, its least positive value, or 0 if the feature is left as it is."""
    ceiling: float
    """The cap on predicted logarithms: the largest in training, plus the width of their training range."""
    factor: float = 1.0
    """Corrects the bias of transforming back: the exponential of a mean logarithm is not the mean."""

    @classmethod
    def of(cls, data: TrainingData, factor: float = 1.0) -> Self:
        """Choose the inputs to transform."""
        units = [0.0] * data.matrix.shape[1]
        for feature, column in enumerate(data.matrix.T):
            known = column[~np.isnan(column)]
            if feature not in data.encoder.categorical and _is_skewed(known) and known.min() >= 0:
                units[feature] = float(max(known[known > 0].min(), known.max() / _WIDEST))
        low, high = np.log([data.target.min(), data.target.max()]).tolist()
        return cls(units, 2 * high - low, factor)

    def inputs(self, matrix: Floats) -> Floats:
        """Transform an encoded table by arcsinh, which is nearly a logarithm but is also defined at 0."""
        features, logs = np.flatnonzero(self.units), matrix.copy()
        logs[:, features] = np.arcsinh(matrix[:, features] / np.take(self.units, features))
        return logs

    def rows(self, data: TrainingData) -> TrainingData:
        """Give the rows on the log scale, weighted by their targets, since large ones dominate the MSE."""
        weights = data.target / data.target.mean() * (1 if data.weights is None else data.weights)
        matrix, target = self.inputs(data.matrix), np.log(data.target)
        return replace(data, matrix=matrix, target=target, weights=weights, task=REGRESSION)

    def restored(self, logs: Floats) -> Floats:
        """Give predicted logarithms in the target's units."""
        return self.factor * np.exp(np.minimum(logs, self.ceiling))

    def calibrated(self, held: TrainingData, logs: Floats) -> Self:
        """Set the factor so that the out-of-fold predictions ``logs``, restored, have the target's mean."""
        actual, predicted = (np.average(v, weights=held.weights) for v in (held.target, self.restored(logs)))
        return replace(self, factor=float(self.factor * actual / predicted))


@dataclass(frozen=True)
class LogScale:
    """A ``model`` that was trained on ``logarithms.rows``, and predicts in the target's units."""

    task: Task
    model: Predictor
    logarithms: Logarithms

    def predict(self, matrix: Floats, threads: int = 1) -> Floats:
        """Predict from an encoded table."""
        logs = self.model.predict(self.logarithms.inputs(matrix), threads)
        return self.task.bounded(self.logarithms.restored(logs))

    def refit(self, data: TrainingData, threads: int = 1) -> Self:
        """Train on other rows, whose targets must be positive, and keep the factor."""
        logarithms = Logarithms.of(data, self.logarithms.factor)
        return type(self)(data.task, self.model.refit(logarithms.rows(data), threads), logarithms)

    def for_fold(self, index: int) -> Self:
        """Give the cheaper model to train in one fold."""
        return replace(self, model=self.model.for_fold(index))

    def to_json(self) -> dict[str, Any]:
        """Give plain data. The mixture that holds this part reads it back."""
        return {"model": self.model.to_json(), "logarithms": vars(self.logarithms)}


def log_weight(held: TrainingData, plain: Floats, on_log_scale: Floats) -> float:
    """Give the log scale's weight with the least MSE, from both scales' out-of-fold predictions.

    A few large rows decide that MSE, partly by luck. So the weight is capped at the one from weighting each
    scale by the inverse of its own MSE (Bates and Granger, 1969), which is a half if they are equally good.
    """
    most = held.loss(plain) / (held.loss(plain) + held.loss(on_log_scale) or 1)
    weights = [step / _STEPS for step in range(round(most * _STEPS) + 1)]
    return min(weights, key=lambda weight: held.loss(weight * on_log_scale + (1 - weight) * plain))
