"""One call from a table to a trained network, its starting weights, and evidence of what the swarm added."""

from dataclasses import dataclass
from typing import Any

from numpy.typing import ArrayLike
from sklearn.metrics import mean_squared_error

from swarmsamplers.models.bp.estimator import SwarmBPRegressor
from swarmsamplers.models.data.rows import Table, TrainingData, take_rows
from swarmsamplers.models.data.splits import hold_out


@dataclass(frozen=True)
class HoldoutResult:
    """What ``fit_with_holdout`` found.

    Attributes:
        model: Trained on every row, from the starts found on the training rows: see its ``initial_weights_``.
        test_mse: The held-out error of the model ("swarm start"), of the same recipe from random weights
            ("ordinary start"), and of one unregularised network ("plain BP").
    """

    model: SwarmBPRegressor
    test_mse: dict[str, float]


def fit_with_holdout(
    X: Table, y: ArrayLike, *, test_size: float = 0.2, random_state: int = 0, **options: Any
) -> HoldoutResult:
    """Fit a ``SwarmBPRegressor``, and compare it on held-out rows with ordinary initialisation.

    Args:
        X: An array or a DataFrame.
        y: One or several targets.
        test_size: The share of the rows to hold out, or their number.
        random_state: The seed of the split and of the fits.
        **options: Further options of ``SwarmBPRegressor``.

    Examples:
        >>> from sklearn.datasets import load_diabetes
        >>> result = fit_with_holdout(*load_diabetes(return_X_y=True), hidden_layer_sizes=(2,))
        >>> list(result.test_mse)
        ['swarm start', 'ordinary start', 'plain BP']
    """
    data = TrainingData.read(X, y, None, options.get("column_kinds"), several_targets=True)
    data = data.grouped(None, copies=options.get("group_copies", True))
    train, test = hold_out(data, test_size if test_size < 1 else (test_size - 0.5) / len(data), random_state)
    X_train, X_test = take_rows(X, train), take_rows(X, test)
    y_train, y_test = data.target[train], data.target[test]
    swarm = SwarmBPRegressor(random_state=random_state, **options).fit(X_train, y_train)
    models = {
        "swarm start": swarm,
        "ordinary start": swarm.with_random_starts().fit(X_train, y_train),
        "plain BP": swarm.untuned().fit(X_train, y_train),
    }
    errors = {
        name: float(mean_squared_error(y_test, model.predict(X_test))) for name, model in models.items()
    }
    return HoldoutResult(swarm.refit(X, y), errors)
