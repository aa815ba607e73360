"""Tune on a noisy score, and compare the best reading and the summary with what fresh runs really give."""

import numpy as np
import optuna
from sklearn.datasets import load_diabetes
from sklearn.model_selection import train_test_split
from sklearn.svm import SVR

from swarmsamplers import HHOSampler, summarize

X, y = load_diabetes(return_X_y=True)


def error(params, seed):
    """The mean absolute error on a random fifth of the rows."""
    X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.2, random_state=seed)
    return np.abs(SVR(**params).fit(X_train, y_train).predict(X_test) - y_test).mean()


def objective(trial):
    trial.suggest_float("C", 1, 1e3, log=True)
    trial.suggest_float("gamma", 0.1, 100, log=True)
    trial.suggest_float("epsilon", 0.1, 10, log=True)
    return error(trial.params, seed=trial.number)


optuna.logging.set_verbosity(optuna.logging.WARNING)
study = optuna.create_study(sampler=HHOSampler(seed=0))
study.optimize(objective, n_trials=60)
summary = summarize(study)
print(summary)

fresh = np.mean([error(summary.params, seed) for seed in range(1000, 1100)])
print(f"\nbest reading {study.best_value:.1f}, summary {summary.value:.1f}, 100 fresh runs {fresh:.1f}")
