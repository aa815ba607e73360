"""What the estimators share: reading tables, predicting, and saving without pickle."""

import math
import os
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar, Self, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import Tags, check_array, check_consistent_length, check_random_state, column_or_1d
from sklearn.utils.validation import check_is_fitted, validate_data

from swarmsamplers._files import read_document, write_document
from swarmsamplers.tables import MAX_CELLS
from swarmsamplers.tables.encoding import Column, Floats, Kind, TableEncoder

Table: TypeAlias = pd.DataFrame | ArrayLike


class SwarmRegressor(RegressorMixin, BaseEstimator, ABC):
    """The base of the swarm-tuned regressors.

    Attributes
    ----------
    encoder_ : TableEncoder
        How the input columns are read.
    """

    kind: ClassVar[str]
    """The model's name in saved files and on the command line."""

    column_kinds: Mapping[str, Kind] | None
    random_state: Any

    @abstractmethod
    def fit(self, X: Table, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Search, then train the model on all of ``X``."""

    @abstractmethod
    def refit(self, X: Table, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Return a copy trained on other rows with what the search found, adding no trial to the study."""

    @abstractmethod
    def untuned(self) -> "SwarmRegressor":
        """Return the unfitted plain model that tuning should beat."""

    @abstractmethod
    def search_summary(self) -> dict[str, Any]:
        """Describe the search as JSON.

        The keys are ``best_params`` (a short dict), ``loss`` (the winner's), ``loss_name``, and
        ``convergence`` (the best loss so far at each ``convergence_unit``, such as "trial").
        """

    @abstractmethod
    def _predict(self, matrix: Floats) -> Floats: ...

    @abstractmethod
    def _get_state(self) -> dict[str, Any]:
        """Give as JSON what ``_predict`` needs."""

    @abstractmethod
    def _set_state(self, state: dict[str, Any]) -> None: ...

    def predict(self, X: Table) -> Floats:
        """Predict the target. Columns are matched by name; unseen categories count as missing, and warn."""
        check_is_fitted(self)
        if isinstance(X, pd.DataFrame) and hasattr(self, "feature_names_in_"):
            return self._predict(self.encoder_.transform(X, warn=True))
        X = validate_data(self, dense(X), reset=False, dtype=None, ensure_all_finite=False)
        return self._predict(self.encoder_.transform(pd.DataFrame(X, copy=False), by_name=False, warn=True))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the fitted model to one JSON file, for ``load_model``."""
        check_is_fitted(self)
        content = {
            "kind": self.kind,
            "named_columns": hasattr(self, "feature_names_in_"),
            "columns": self.encoder_.to_json(),
            "state": self._get_state(),
        }
        write_document(path, "model", content)

    def _read_training_data(
        self, X: Table, y: ArrayLike, sample_weight: ArrayLike | None
    ) -> tuple[Floats, Floats, Floats | None]:
        """Check and encode the arguments of ``fit``, setting ``encoder_`` and scikit-learn's attributes."""
        validate_data(self, X, y, skip_check_array=True)
        several = self.__sklearn_tags__().target_tags.multi_output
        self.encoder_, matrix, target, weights = encode_training_data(
            X, y, sample_weight, self.column_kinds, several_targets=several
        )
        self.n_features_in_ = len(self.encoder_.columns)
        return matrix, target, weights

    def _seed(self) -> int:
        """Give ``random_state`` itself if it is a number, and otherwise a number drawn from it."""
        generator = check_random_state(self.random_state)
        is_number = isinstance(self.random_state, int | np.integer)
        return int(self.random_state if is_number else generator.randint(2**31 - 1))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags


def encode_training_data(
    X: Table,
    y: ArrayLike,
    sample_weight: ArrayLike | None = None,
    column_kinds: Mapping[str, Kind] | None = None,
    *,
    several_targets: bool = False,
) -> tuple[TableEncoder, Floats, Floats, Floats | None]:
    """Check a training set, and give its encoder, matrix, target and weights."""
    if not isinstance(X, pd.DataFrame):
        X = check_array(dense(X), dtype=np.float64, ensure_all_finite="allow-nan", input_name="X")
    if isinstance(X, np.ndarray) and not column_kinds:
        encoder, matrix = TableEncoder([Column(str(i), "number") for i in range(X.shape[1])]), X
    else:
        encoder = TableEncoder.fit(table := pd.DataFrame(X, copy=False), column_kinds)
        matrix = encoder.transform(table)
    target = check_array(y, dtype=np.float64, ensure_2d=False, ensure_all_finite="allow-nan", input_name="y")
    if gaps := np.isnan(target).sum():
        raise ValueError(
            f"Input y contains NaN in {gaps:,} place(s). Drop the rows without a target from X and y."
        )
    if not several_targets:
        target = column_or_1d(target, warn=True)
    check_consistent_length(matrix, target)
    if sample_weight is None:
        return encoder, matrix, target, None
    weights = check_array(sample_weight, dtype=np.float64, ensure_2d=False, input_name="sample_weight")
    if weights.shape != (len(target),) or weights.min() < 0 or not weights.any():
        raise ValueError("sample_weight needs one weight for each row, none negative and not all zero.")
    return encoder, matrix, target, weights


def dense(X: Any) -> Any:
    """Give a sparse matrix as an array, and anything else as it is."""
    if not issparse(X):
        return X
    if (cells := math.prod(X.shape)) > MAX_CELLS:
        raise ValueError(
            f"The sparse X has {cells:,} cells, past the limit of {MAX_CELLS:,}. Pass categories as columns "
            "of a DataFrame, without one-hot encoding, or use a sample."
        )
    return X.toarray()


def load_model(path: str | os.PathLike[str]) -> SwarmRegressor:
    """Load a model from the file that its ``save`` wrote, or from a run folder of ``swarmsamplers tune``."""
    content = read_document(os.path.join(path, "model.json") if os.path.isdir(path) else path, "model")
    classes: dict[str, Any] = {cls.kind: cls for cls in reversed(SwarmRegressor.__subclasses__())}
    if content["kind"] not in classes:
        raise ValueError(
            f"{path} holds an unknown kind of model, {content['kind']!r}. Upgrade swarmsamplers."
        )
    model: SwarmRegressor = classes[content["kind"]]()
    model.encoder_ = TableEncoder.from_json(content["columns"])
    model.n_features_in_ = len(model.encoder_.columns)
    if content["named_columns"]:
        model.feature_names_in_ = np.array([column.name for column in model.encoder_.columns], dtype=object)
    model._set_state(content["state"])
    return model
