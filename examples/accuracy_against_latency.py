"""Find the forests that trade accuracy against the time of a prediction best."""

import timeit

import optuna
from sklearn.datasets import load_digits
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.model_selection import train_test_split

from swarmsamplers import HHOSampler

X, X_test, y, y_test = train_test_split(*load_digits(return_X_y=True), random_state=0)


def objective(trial):
    forest = ExtraTreesClassifier(
        n_estimators=trial.suggest_int("trees", 1, 100, log=True),
        max_depth=trial.suggest_int("depth", 2, 16),
        max_features=trial.suggest_float("features", 0.02, 0.5, log=True),
        random_state=0,
    ).fit(X, y)
    seconds = min(timeit.repeat(lambda: forest.predict(X_test), number=1))
    return forest.score(X_test, y_test), 1000 * seconds


optuna.logging.set_verbosity(optuna.logging.WARNING)
study = optuna.create_study(directions=["maximize", "minimize"], sampler=HHOSampler(seed=0))
study.optimize(objective, n_trials=40)
for trial in sorted(study.best_trials, key=lambda trial: trial.values):
    print(f"accuracy {trial.values[0]:.3f} in {trial.values[1]:.2f} ms with {trial.params['trees']} trees")
