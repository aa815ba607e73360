"""What the classifiers share: labels, their probabilities, and training again on other rows."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils.validation import check_is_fitted

from swarmsamplers.models.base.estimator import SwarmEstimator
from swarmsamplers.models.data.rows import Table
from swarmsamplers.models.data.tasks import Classification, Task
from swarmsamplers.tables.cells import Floats


class SwarmClassifier(ClassifierMixin, SwarmEstimator):
    """The base of the classifiers."""

    @property
    def classes_(self) -> NDArray[Any]:
        """The labels as they were written, in the order of ``predict_proba``'s columns."""
        check_is_fitted(self)
        classes = self.predictor_.task.classes
        return np.array(classes, object if isinstance(classes[0], str) else None)

    def predict_proba(self, X: Table) -> Floats:
        """Give each row's probability of each of ``classes_``. Columns are matched by name."""
        matrix = self._encode(X)
        return self.predictor_.predict(matrix, self.threads)

    def predict(self, X: Table) -> NDArray[Any]:
        """Give each row's likeliest label."""
        return np.take(self.classes_, self.predict_proba(X).argmax(axis=1))

    def score(self, X: Table, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Give the accuracy."""
        predicted = self.predict_proba(X).argmax(axis=1)
        actual = Classification(self.predictor_.task.classes).positions(y)
        return float(accuracy_score(np.nan_to_num(actual, nan=-1), predicted, sample_weight=sample_weight))

    def refit(
        self, X: Table, y: ArrayLike, sample_weight: ArrayLike | None = None, groups: ArrayLike | None = None
    ) -> Self:
        """Return a copy trained on other rows of the same columns and classes, without searching again."""
        return self._refitted(X, y, sample_weight, groups)[0]

    def _task(self, y: ArrayLike) -> Task:
        return Classification.of(y)
