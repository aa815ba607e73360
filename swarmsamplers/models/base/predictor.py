"""What every trained model offers. It knows encoded tables only, and nothing of the search that found it."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from typing import Any, Self

import numpy as np

from swarmsamplers.models.data.rows import TrainingData
from swarmsamplers.models.data.splits import Folds
from swarmsamplers.models.data.tasks import Task
from swarmsamplers.tables.cells import Floats


class Predictor(ABC):
    """A trained model, with all that is needed to train it again."""

    task: Task

    @abstractmethod
    def predict(self, matrix: Floats, threads: int = 1) -> Floats:
        """Predict in the target's units, or give a column with each class's probability."""

    @abstractmethod
    def refit(self, data: TrainingData, threads: int = 1) -> Predictor:
        """Give the same model trained on other rows."""

    def for_fold(self, index: int) -> Predictor:
        """Give the model to train in one fold of a cross-validation. It may be a cheaper stand-in."""
        return self

    @abstractmethod
    def to_json(self) -> dict[str, Any]:
        """Give plain data that ``from_json`` reads back."""

    @classmethod
    @abstractmethod
    def from_json(cls, state: dict[str, Any], task: Task) -> Self:
        """Rebuild a model from what ``to_json`` gave."""


def fold_models(
    predictor: Predictor, data: TrainingData, folds: Folds, threads: int = 1
) -> Iterator[Predictor]:
    """Train ``predictor`` again on each fold's training rows."""
    for index, (train, _) in enumerate(folds):
        yield predictor.for_fold(index).refit(data.take(train), threads)


def out_of_fold(models: Iterable[Predictor], data: TrainingData, folds: Folds, threads: int = 1) -> Floats:
    """Predict each fold's validation rows with its model. A row that no fold validates on gets NaN."""
    predicted = np.full(data.predicted_shape, np.nan)
    for model, (_, held) in zip(models, folds, strict=True):
        predicted[held] = model.predict(data.matrix[held], threads)
    return predicted


def cross_validated(predictor: Predictor, data: TrainingData, folds: Folds, threads: int = 1) -> Floats:
    """Give the out-of-fold predictions of ``predictor``, trained again on each fold."""
    return out_of_fold(fold_models(predictor, data, folds, threads), data, folds, threads)
