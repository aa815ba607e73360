"""The scikit-learn estimators that tune and train LSBoost."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from swarmsamplers._docstrings import documented
from swarmsamplers.models.base.classifier import SwarmClassifier
from swarmsamplers.models.base.regressor import SwarmRegressor
from swarmsamplers.models.data.rows import Table
from swarmsamplers.models.data.tasks import Classification
from swarmsamplers.models.lsboost.explanations import number_parts, probability_parts
from swarmsamplers.models.lsboost.search import LSBoostEstimator
from swarmsamplers.tables.cells import Floats
from swarmsamplers.tables.schema import Schema


@documented()
@dataclass(repr=False, eq=False)
class SwarmLSBoostRegressor(SwarmRegressor, LSBoostEstimator):
    """Least-squares gradient boosting that tunes itself.

    It takes arrays or DataFrames with numbers, text, dates and missing values.

    Attributes:
        validation_mse_: Another name for ``validation_loss_``.

    Examples:
        >>> from sklearn.datasets import load_diabetes
        >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
        >>> model = SwarmLSBoostRegressor(n_trials=3, random_state=0).fit(X, y)
        >>> low, high = model.predict_interval(X[:3], coverage=0.9)
        >>> bool((low < model.predict(X[:3])).all())
        True
    """

    def explain(self, X: Table) -> tuple[pd.DataFrame, Floats]:
        """Split each row's prediction into a part for each input column, and a baseline.

        Returns:
            A DataFrame of the parts, in the target's units, and each row's baseline. They add up to the
            prediction. For trees with plain leaves, the parts are LightGBM's SHAP values.
        """
        matrix, _ = self._encode(X)
        return _by_column(number_parts(self.predictor_, matrix, self.threads), self.encoder_, X)

    @property
    def validation_mse_(self) -> float:
        return self.validation_loss_


@documented()
@dataclass(repr=False, eq=False)
class SwarmLSBoostClassifier(SwarmClassifier, LSBoostEstimator):
    """Gradient boosting on the log loss that tunes itself, for two or more classes.

    Examples:
        >>> from sklearn.datasets import load_iris
        >>> X, y = load_iris(return_X_y=True, as_frame=True)
        >>> model = SwarmLSBoostClassifier(n_trials=3, random_state=0).fit(X, y)
        >>> model.predict(X[:2]).tolist(), model.predict_proba(X[:2]).shape
        ([0, 0], (2, 3))
    """

    def explain(self, X: Table, label: Any = None) -> tuple[pd.DataFrame, Floats]:
        """Split each row's probability of ``label`` into a part for each input column, and a baseline.

        By default that is the positive one of two classes and, of more, each row's predicted label.
        """
        matrix, _ = self._encode(X)
        if label is not None:
            classes = Classification(self.predictor_.task.classes).encode([label]).astype(int)
        elif self.labelling_.positive is not None:
            classes = np.array([self.labelling_.positive])
        else:
            classes = self.predictor_.predict(matrix, self.threads).argmax(axis=1)
        parts = probability_parts(self.predictor_, matrix, np.resize(classes, len(matrix)), self.threads)
        return _by_column(parts, self.encoder_, X)


def _by_column(of_features: Floats, encoder: Schema, X: Table) -> tuple[pd.DataFrame, Floats]:
    parts = np.zeros((len(of_features), len(encoder.columns)))
    np.add.at(parts.T, encoder.sources, of_features[:, :-1].T)
    index = X.index if isinstance(X, pd.DataFrame) else None
    return pd.DataFrame(parts, index, list(encoder.by_name)), of_features[:, -1]
