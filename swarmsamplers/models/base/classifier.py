"""What the classifiers share: labels, their probabilities, and training again on other rows."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils.validation import check_is_fitted

from swarmsamplers.models.base.estimator import SwarmEstimator
from swarmsamplers.models.base.thresholds import best_labelling, labelling_of
from swarmsamplers.models.data.rows import Table, TrainingData
from swarmsamplers.models.data.splits import Folds
from swarmsamplers.models.data.tasks import Classification, Task
from swarmsamplers.reports.scores import Labelling
from swarmsamplers.tables.cells import Floats


@dataclass(repr=False, eq=False, kw_only=True)
class SwarmClassifier(ClassifierMixin, SwarmEstimator):
    """The base of the classifiers.

    Args:
        threshold: For two classes, the probability from which ``predict`` gives the positive one. "balanced"
            and "f1" choose the probability with the best out-of-fold balanced accuracy or F1. By default a
            row gets its likeliest label.
        positive: Which of two classes is the positive one; by default the rarer.

    Attributes:
        classes_: The labels, in the order of ``predict_proba``'s columns.
        positive_: The positive class, or None if there are more than two.
        threshold_: The threshold as a probability, or None.
    """

    threshold: float | str | None = None
    positive: Any = None

    labelling_: Labelling = field(init=False)

    @property
    def positive_(self) -> Any:
        """The positive one of two classes, or None if there are more."""
        check_is_fitted(self)
        place = self.labelling_.positive
        return None if place is None else self.predictor_.task.classes[place]

    @property
    def threshold_(self) -> float | None:
        """The probability from which a row is labelled positive, or None if it gets the likeliest label."""
        check_is_fitted(self)
        return self.labelling_.threshold

    @property
    def classes_(self) -> NDArray[Any]:
        """The labels as they were written, in the order of ``predict_proba``'s columns."""
        check_is_fitted(self)
        classes = self.predictor_.task.classes
        return np.array(classes, object if isinstance(classes[0], str) else None)

    def predict_proba(self, X: Table) -> Floats:
        """Give each row's probability of each of ``classes_``. Columns are matched by name."""
        matrix, _ = self._encode(X)
        return self.predictor_.predict(matrix, self.threads)

    def predict(self, X: Table) -> NDArray[Any]:
        """Give each row's likeliest label or, with a ``threshold``, the label that follows from it."""
        probabilities = self.predict_proba(X)
        return np.take(self.classes_, self.labelling_.of(probabilities))

    def score(self, X: Table, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Give the accuracy."""
        probabilities = self.predict_proba(X)
        predicted = self.labelling_.of(probabilities)
        actual = Classification(self.predictor_.task.classes).positions(y)
        return float(accuracy_score(np.nan_to_num(actual, nan=-1), predicted, sample_weight=sample_weight))

    def refit(
        self, X: Table, y: ArrayLike, sample_weight: ArrayLike | None = None, groups: ArrayLike | None = None
    ) -> Self:
        """Return a copy trained on other rows of the same columns and classes, without searching again.

        It keeps ``positive_`` and ``threshold_``.
        """
        return self._refitted(X, y, sample_weight, groups)[0]

    def _task(self, y: ArrayLike) -> Task:
        return Classification.of(y)

    def _prepare(self, data: TrainingData) -> None:
        self.labelling_ = labelling_of(data, self.positive, self.threshold)

    def _task_options(self) -> dict[str, Any]:
        return {"threshold": self.threshold, "positive": self.positive}

    def _needs_folds(self) -> bool:
        return isinstance(self.threshold, str)

    def _calibrate(self, data: TrainingData, folds: Folds | None, predicted: Floats | None = None) -> None:
        super()._calibrate(data, folds, predicted)
        if isinstance(self.threshold, str) and (positive := self.labelling_.positive) is not None:
            if self.oof_prediction_ is None:
                raise ValueError(
                    f"threshold={self.threshold!r} needs training. Give a probability, or epochs."
                )
            self.labelling_ = best_labelling(self.threshold, positive, data, self.oof_prediction_)

    def _to_json(self) -> dict[str, Any]:
        return super()._to_json() | vars(self.labelling_)

    @classmethod
    def _from_json(cls, content: dict[str, Any]) -> Self:
        model = super()._from_json(content)
        model.labelling_ = Labelling(content["positive"], content["threshold"])
        return model
