"""Tune a classifier with a conditional space, pruning, and a limit on the model's size."""

import numpy as np
import optuna
from sklearn.datasets import load_wine
from sklearn.model_selection import StratifiedKFold
from sklearn.preprocessing import scale
from sklearn.svm import SVC

from swarmsamplers import HHOSampler, SwarmPruner

X, y = load_wine(return_X_y=True)
X = scale(X)


def objective(trial):
    model = SVC(C=trial.suggest_float("C", 1e-2, 1e2, log=True))
    model.kernel = trial.suggest_categorical("kernel", ["linear", "rbf", "poly"])
    if model.kernel != "linear":
        model.gamma = trial.suggest_float("gamma", 1e-3, 1, log=True)
    if model.kernel == "poly":
        model.degree = trial.suggest_int("degree", 2, 4)

    scores = []
    for fold, (train, test) in enumerate(StratifiedKFold(5).split(X, y)):
        scores.append(model.fit(X[train], y[train]).score(X[test], y[test]))
        trial.report(np.mean(scores), fold)
        if trial.should_prune():
            raise optuna.TrialPruned
    trial.set_constraint("support vectors", len(model.support_) - 40)  # feasible when at most 0
    return np.mean(scores)


optuna.logging.set_verbosity(optuna.logging.WARNING)
study = optuna.create_study(direction="maximize", sampler=HHOSampler(seed=0), pruner=SwarmPruner())
study.optimize(objective, n_trials=50)
print(f"accuracy {study.best_value:.3f} with {study.best_params}")
