"""Two other kinds of model, which show what a table allows without any search."""

from collections.abc import Callable
from typing import Any

import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from swarmsamplers.models.data import Table, TrainingData
from swarmsamplers.models.linear import LinearModel
from swarmsamplers.models.scaling import Scaling
from swarmsamplers.tables.cells import Floats
from swarmsamplers.tables.schema import ColumnKinds

Predict = Callable[[Table], Floats]

_MOST_LEVELS = 30
_MOST_ROWS_FOR_A_TREE = 20_000


def fit_linear(X: Table, y: Floats, column_kinds: ColumnKinds, seed: int) -> Predict:
    """Fit ridge regression."""
    data = TrainingData.read(X, y, None, column_kinds).grouped(None, copies=True)
    return _on_tables(data, LinearModel.fit(data).predict)


def fit_forest(X: Table, y: Floats, column_kinds: ColumnKinds, seed: int) -> Predict:
    """Fit scikit-learn's random forest, with categories one-hot."""
    data = TrainingData.read(X, y, None, column_kinds)
    scaling = Scaling.fit(data.matrix, data.target, data.encoder.categorical)
    one_hot = OneHotEncoder(max_categories=_MOST_LEVELS, handle_unknown="ignore", sparse_output=False)
    forest = make_pipeline(
        make_column_transformer((one_hot, list(data.encoder.categorical)), remainder="passthrough"),
        RandomForestRegressor(max_samples=min(len(data), _MOST_ROWS_FOR_A_TREE), random_state=seed),
    )
    forest.fit(scaling.apply(data.matrix), (data.target - scaling.centre) / scaling.scale)
    return _on_tables(data, lambda rows: scaling.centre + scaling.scale * forest.predict(scaling.apply(rows)))


def _on_tables(data: TrainingData, predict: Callable[[Floats], Any]) -> Predict:
    return lambda X: predict(data.encoder.transform(pd.DataFrame(X), by_name=False))
