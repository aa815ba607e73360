"""Holds out test rows, and measures a model and its search on them."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np
import optuna
import pandas as pd
from numpy.typing import NDArray
from sklearn import metrics
from sklearn.model_selection import GroupShuffleSplit, ShuffleSplit

from swarmsamplers.models.estimator import SwarmRegressor
from swarmsamplers.tables.dataset import Dataset
from swarmsamplers.tables.encoding import Floats
from swarmsamplers.tuning.search import quiet_optuna

Rows = NDArray[np.intp]

_MOST_COLUMNS_SHUFFLED = 40
_MOST_PARAMETERS_RANKED = 20


def hold_out(dataset: Dataset, share: float, seed: int) -> tuple[Dataset, int]:
    """Move the test rows (the latest, whole groups, or a random share) to the end, and say where they begin.

    Both parts are then slices, which saves a copy of the table.
    """
    rows = np.arange(len(dataset.y))
    if dataset.times is not None:
        cut = np.searchsorted(dataset.times, dataset.times[int(len(rows) * (1 - share)) % len(rows)])
        train, test = rows[:cut], rows[cut:]
    else:
        splitter = (ShuffleSplit if dataset.groups is None else GroupShuffleSplit)(
            1, test_size=share, random_state=seed
        )
        train, test = map(np.sort, next(splitter.split(rows, groups=dataset.groups)))
    if len(train) < 10 or len(test) < 2:
        raise ValueError(
            f"That leaves {len(train)} rows to train on and {len(test)} to test on. Change --test-size."
        )
    order = np.concatenate([train, test])
    groups = None if dataset.groups is None else dataset.groups[order]
    return replace(dataset, X=dataset.X.iloc[order], y=dataset.y[order], groups=groups), len(train)


def score(actual: Floats, tuned: Floats, untuned: Floats, groups: Rows | None) -> dict[str, Any]:
    """Give both models' test metrics, with bootstrap intervals for the tuned RMSE and for its gain."""
    scores: dict[str, Any] = {
        name: {
            "rmse": float(metrics.root_mean_squared_error(actual, predicted)),
            "mae": float(metrics.mean_absolute_error(actual, predicted)),
            "r2": float(metrics.r2_score(actual, predicted)),
        }
        for name, predicted in (("tuned", tuned), ("untuned", untuned))
    }
    # Whole groups are resampled; pooling many rows into 2,000 random lots keeps the cost flat.
    generator = np.random.default_rng(0)
    units = np.arange(len(actual)) if groups is None else np.unique(groups, return_inverse=True)[1]
    lots = generator.permutation(units.max() + 1)[units] % 2000
    draws = generator.integers(lots.max() + 1, size=(1000, lots.max() + 1))
    sizes = np.bincount(lots)[draws].sum(axis=1)
    ours, plain = (
        np.sqrt(np.bincount(lots, (p - actual) ** 2)[draws].sum(axis=1) / sizes) for p in (tuned, untuned)
    )
    several = lots.max() >= 4
    gains = 1 - ours / np.maximum(plain, np.finfo(float).eps)
    return scores | {
        "rmse_interval": np.quantile(ours, [0.025, 0.975]).tolist() if several else None,
        "gain": 1 - scores["tuned"]["rmse"] / scores["untuned"]["rmse"] if scores["untuned"]["rmse"] else 0.0,
        "gain_interval": np.quantile(gains, [0.025, 0.975]).tolist() if several else None,
    }


def verdict(test: dict[str, Any]) -> str:
    """Say what tuning brought, and whether the model is of any use."""
    if test["tuned"]["r2"] >= 0:
        return _gain(test)
    return (
        "The test R² is below 0: the model predicts the test rows worse than their mean does. Look for "
        f"outliers and rows that are no data; or the inputs may say little about the target. {_gain(test)}"
    )


def _gain(test: dict[str, Any]) -> str:
    """Say in a sentence what tuning brought, and whether the test rows can tell."""
    gain, interval = test["gain"], test["gain_interval"]
    change = f"Tuning {'lowered' if gain >= 0 else 'raised'} the test RMSE by {abs(gain):.1%}"
    if interval is None:
        return f"{change}, but the test set is too small to say how sure that is."
    low, high = interval if gain >= 0 else (-interval[1], -interval[0])
    return f"{change} (95% interval: {low:.1%} to {high:.1%})" + (
        ", which could be chance." if low <= 0 else "."
    )


def column_importances(model: SwarmRegressor, X: pd.DataFrame, y: Floats) -> dict[str, float]:
    """Give the rise in RMSE when each column is shuffled, the largest first."""
    columns, generator = model.encoder_.columns, np.random.default_rng(0)
    promise = getattr(model, "feature_importances_", np.zeros(len(columns)))
    names = [columns[i].name for i in np.argsort(-promise, kind="stable") if columns[i].features]
    rows = np.resize(generator.permutation(len(y)), 1000)  # a short test set is shuffled several times
    X, y = X.iloc[rows], y[rows]
    unshuffled, rises = metrics.root_mean_squared_error(y, model.predict(X)), {}
    for name in names[:_MOST_COLUMNS_SHUFFLED]:
        shuffled = X.copy(deep=False)
        shuffled[name] = X[name].array[generator.permutation(len(y))]
        rises[name] = float(metrics.root_mean_squared_error(y, model.predict(shuffled)) - unshuffled)
    return dict(sorted(rises.items(), key=lambda item: -item[1]))


def parameter_importances(study: optuna.Study | None) -> dict[str, float]:
    """Rank parameters by their effect on the first step's loss, which pruned trials have too."""
    trials = (
        [trial for trial in study.get_trials(deepcopy=False) if 1 in trial.intermediate_values]
        if study
        else []
    )
    losses = [trial.intermediate_values[1] for trial in trials]
    if len(set(losses)) < 10 or len(trials[0].params) > _MOST_PARAMETERS_RANKED:
        return {}
    with (
        quiet_optuna(),
        warnings.catch_warnings(action="ignore", category=optuna.exceptions.ExperimentalWarning),
    ):
        first_steps = optuna.create_study()
        for trial, loss in zip(trials, losses, strict=True):
            first_steps.add_trial(
                optuna.create_trial(params=trial.params, distributions=trial.distributions, value=loss)
            )
        evaluator = optuna.importance.MeanDecreaseImpurityImportanceEvaluator(seed=0)
        importances = optuna.importance.get_param_importances(first_steps, evaluator=evaluator)
    return {name: float(share) for name, share in importances.items()}
