"""A weighted mean of trained models, and the choice of its weights."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import product
from typing import Any, Self

import numpy as np

from swarmsamplers.models.base.predictor import Predictor
from swarmsamplers.models.blend.log_scale import Logarithms, LogScale
from swarmsamplers.models.bp.ensemble import NetworkEnsemble
from swarmsamplers.models.data.rows import TrainingData
from swarmsamplers.models.data.tasks import REGRESSION, Task
from swarmsamplers.models.linear.model import LinearModel
from swarmsamplers.models.lsboost.boosting import Ensemble
from swarmsamplers.tables.cells import Floats

PARTS: dict[str, type[Predictor]] = {"lsboost": Ensemble, "bp": NetworkEnsemble, "linear": LinearModel}

_STEPS = 20  # weights are multiples of 5%
_MOST_ROWS = 20_000


@dataclass(frozen=True)
class Mixture(Predictor):
    """A weighted mean of trained parts, optionally mixed with a second mixture on the log scale.

    ``weights`` has an entry for every part, but ``parts`` holds only those whose weight is above 0.
    """

    task: Task
    parts: dict[str, Predictor]
    weights: dict[str, float]
    log: LogScale | None = None
    log_weight: float = 0.0
    """The log scale's share of the whole. The ``weights`` divide the rest."""

    def predict(self, matrix: Floats, threads: int = 1) -> Floats:
        """Predict from an encoded table."""
        predictions = {name: part.predict(matrix, threads) for name, part in self.parts.items()}
        mixed = mix(predictions, self.weights)
        if self.log is not None:
            mixed = mixed + self.log_weight * (self.log.predict(matrix, threads) - mixed)
        return self.task.bounded(mixed)

    def refit(self, data: TrainingData, threads: int = 1) -> Self:
        """Train each part on other rows, and keep the weights.

        The log-scale part is dropped if any target is 0 or less.
        """
        parts = {name: part.refit(data, threads) for name, part in self.parts.items()}
        if self.log is None or data.target.min() <= 0:
            return type(self)(data.task, parts, self.weights)
        return replace(self, task=data.task, parts=parts, log=self.log.refit(data, threads))

    def for_fold(self, index: int) -> Self:
        """Give each part's cheaper model for one fold."""
        parts = {name: part.for_fold(index) for name, part in self.parts.items()}
        return replace(self, parts=parts, log=self.log and self.log.for_fold(index))

    def to_json(self) -> dict[str, Any]:
        """Give plain data that ``from_json`` reads back."""
        return {
            "weights": self.weights,
            "parts": {name: part.to_json() for name, part in self.parts.items()},
            "log": self.log and self.log.to_json(),
            "log_weight": self.log_weight,
        }

    @classmethod
    def from_json(cls, state: dict[str, Any], task: Task) -> Self:
        """Rebuild the mixture from ``to_json``'s result."""
        parts = {name: PARTS[name].from_json(saved, task) for name, saved in state["parts"].items()}
        if log := state["log"]:
            log = LogScale(task, cls.from_json(log["model"], REGRESSION), Logarithms(**log["logarithms"]))
        return cls(task, parts, state["weights"], log, state["log_weight"])


def mix(predictions: Mapping[str, Floats], weights: Mapping[str, float]) -> Floats:
    """Give the weighted mean of the parts' predictions."""
    return np.asarray(sum(weights[name] * values for name, values in predictions.items() if weights[name]))


def best_weights(data: TrainingData, predictions: Mapping[str, Floats]) -> dict[str, float]:
    """Give the weights, adding up to 1, under which these predictions of ``data`` have the least loss."""
    rows = np.random.default_rng(0).permutation(len(data))[:_MOST_ROWS]
    data, predictions = data.take(rows), {name: values[rows] for name, values in predictions.items()}
    shares = (
        steps for steps in product(range(_STEPS, -1, -1), repeat=len(predictions)) if sum(steps) == _STEPS
    )
    tried = (dict(zip(predictions, (step / _STEPS for step in steps), strict=True)) for steps in shares)
    return min(tried, key=lambda weights: data.loss(mix(predictions, weights)))
