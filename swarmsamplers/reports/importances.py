"""Which columns matter to a model, and which parameters mattered to its search."""

import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import optuna
import pandas as pd
from numpy.typing import NDArray
from sklearn.dummy import DummyRegressor
from sklearn.inspection import permutation_importance

from swarmsamplers.optuna.quiet import quiet_optuna
from swarmsamplers.reports.scores import error
from swarmsamplers.tables.cells import Floats

Predict = Callable[[pd.DataFrame], Sequence[Floats]]
"""Gives each target's predictions."""

_SHUFFLED_ROWS = 600, 1000
_MOST_PARAMETERS_RANKED = 20
_EFFECT_VALUES, _EFFECT_LABELS = 15, 10


def column_importances(
    predict: Predict, X: pd.DataFrame, y: Floats, names: Sequence[str]
) -> list[dict[str, float]]:
    """For each column of ``y``, give the rise in error as each of ``names`` is shuffled, largest first."""
    # A short test set is repeated, which shuffles it several times in one pass.
    rows = np.resize(np.random.default_rng(0).permutation(len(y)), np.clip(len(y), *_SHUFFLED_ROWS))
    X = X.iloc[rows].reset_index(drop=True)
    others = X.drop(columns=list(names))

    def score(_: Any, shuffled: pd.DataFrame, y: Floats) -> dict[str, float]:
        pairs = zip(y.T, predict(shuffled.join(others)), strict=True)
        return {str(target): -error(*pair) for target, pair in enumerate(pairs)}

    results = permutation_importance(
        DummyRegressor(), X[list(names)], y[rows], scoring=score, n_repeats=1, random_state=0
    )
    rises = (zip(names, result.importances_mean.tolist(), strict=True) for result in results.values())
    return [dict(sorted(pairs, key=lambda pair: -pair[1])) for pairs in rises]


def representatives(predicted: Floats, count: int) -> tuple[NDArray[np.intp], Floats]:
    """Choose about ``count`` rows, and weights under which they predict on average what all rows do.

    The rows are lined up by their prediction and cut into strata, of which each gives one. Strata are small
    where predictions are unusual: a random sample would miss the few rows that carry a rare class's risk.
    """
    columns = predicted.reshape(len(predicted), -1)
    if len(columns) <= count:
        return np.arange(len(columns)), np.ones(len(columns))
    order = np.lexsort([columns.max(axis=1), columns.argmax(axis=1)])
    unusual = np.abs(columns - np.median(columns, axis=0)).sum(axis=1)[order]
    sizes = np.cumsum(1 + unusual / (unusual.mean() or 1))
    _, firsts, weights = np.unique(np.ceil(count * sizes / sizes[-1]), return_index=True, return_counts=True)
    return order[firsts + weights // 2], weights.astype(float)


def column_effect(
    predict: Callable[[pd.DataFrame], Floats],
    X: pd.DataFrame,
    name: str,
    labels: bool,
    sample: NDArray[np.intp],
    weights: Floats,
) -> tuple[pd.Series, Floats]:
    """Give some values of a column, and the mean of each column of predictions if all rows had that value.

    This is partial dependence. The values are the commonest ``labels``, or else spread over the middle 96%.
    The rows ``sample``, with their ``weights``, stand for all.
    """
    known = X[name].dropna()
    if labels:
        values = pd.Series(known.value_counts().index[:_EFFECT_LABELS])
    else:
        places = np.linspace(0.02, 0.98, _EFFECT_VALUES) * (len(known) - 1)
        values = known.sort_values().iloc[places.round().astype(int)].drop_duplicates()
    rows = X.iloc[np.tile(sample, len(values))].copy()
    rows[name] = values.repeat(len(sample)).array
    return values, np.average(predict(rows).reshape(len(values), len(sample), -1), 1, weights)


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
