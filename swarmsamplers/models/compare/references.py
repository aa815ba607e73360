"""Two other kinds of model, which show how well a table can be predicted without any search."""

from collections.abc import Callable
from typing import Any

import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from swarmsamplers.models.data.rows import Table, TrainingData
from swarmsamplers.models.data.scaling import Standardised
from swarmsamplers.models.linear.model import LinearModel
from swarmsamplers.tables.cells import Floats

Predict = Callable[[Table], Floats]

_TREES = 100
_MOST_LEVELS = 30
_MOST_ROWS_FOR_A_TREE = 20_000


def fit_linear(data: TrainingData, seed: int) -> Predict:
    """Fit ridge or logistic regression."""
    return _on_tables(data, LinearModel.fit(data.grouped(None, copies=True)).predict)


def fit_forest(data: TrainingData, seed: int) -> Predict:
    """Fit scikit-learn's random forest, with categories one-hot."""
    rows, task = Standardised.of(data), data.task
    one_hot = OneHotEncoder(max_categories=_MOST_LEVELS, handle_unknown="ignore", sparse_output=False)
    trees = RandomForestClassifier if task.classes else RandomForestRegressor
    forest = make_pipeline(
        make_column_transformer((one_hot, list(rows.categorical)), remainder="passthrough"),
        trees(_TREES, max_samples=min(len(data), _MOST_ROWS_FOR_A_TREE), random_state=seed),
    ).fit(rows.matrix, rows.y)

    def predict(matrix: Floats) -> Any:
        if not task.classes:
            return rows.scaling.scores(forest.predict(rows.scaling.apply(matrix)))
        # Add one vote, split evenly among the classes, so that a class with no votes does not get probability
        # 0 and an infinite log loss.
        votes = _TREES * forest.predict_proba(rows.scaling.apply(matrix)) + 1 / len(task.classes)
        return votes / (_TREES + 1)

    return _on_tables(data, predict)


def _on_tables(data: TrainingData, predict: Callable[[Floats], Any]) -> Predict:
    names = list(data.encoder.by_name)
    return lambda X: predict(data.encoder.transform(pd.DataFrame(X).set_axis(names, axis=1)))
