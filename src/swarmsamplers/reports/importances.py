"""Which columns matter to a model, and which parameters mattered to its search."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import optuna
import pandas as pd
from sklearn.inspection import permutation_importance
from sklearn.metrics import root_mean_squared_error

from swarmsamplers.tables.encoding import Floats
from swarmsamplers.tuning.search import quiet_optuna

_SHUFFLED_ROWS = 1000
_MOST_PARAMETERS_RANKED = 20


def column_importances(model: Any, X: pd.DataFrame, y: Floats, names: Sequence[str]) -> dict[str, float]:
    """Give the rise in RMSE when each of the columns ``names`` is shuffled, the largest first."""
    # A short test set is repeated, which shuffles it several times in one pass.
    rows = np.resize(np.random.default_rng(0).permutation(len(y)), _SHUFFLED_ROWS)
    X = X.iloc[rows].reset_index(drop=True)
    others = X.drop(columns=list(names))

    def score(model: Any, shuffled: pd.DataFrame, y: Floats) -> float:
        return -root_mean_squared_error(y, model.predict(shuffled.join(others)))

    result = permutation_importance(
        model, X[list(names)], y[rows], scoring=score, n_repeats=1, random_state=0
    )
    return dict(sorted(zip(names, result.importances_mean.tolist(), strict=True), key=lambda item: -item[1]))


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
