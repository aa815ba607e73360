"""Tasks whose settings differ in cost. Recorded ones give their seconds, and live ones are timed."""

from functools import partial

import numpy as np

from benchmarks.search.simulation import Run
from benchmarks.search.tasks import Task
from benchmarks.search.tasks.grids import trained
from benchmarks.search.tasks.live import BOOSTER, small_table, suggest_booster
from benchmarks.search.tasks.recorded import SCENARIOS


def timed(scenario, instance, seed):
    """A recorded error rate, with the recorded time of its training."""

    def objective(trial):
        measured = SCENARIOS[scenario](instance, trial)
        return Run(measured["error"], measured["error"], measured["time"])

    return objective


def _error(model, x_test, y_test):
    return float(np.mean((model.predict(x_test) - y_test) ** 2))


def _booster(trial, x, y):
    import lightgbm

    trees = trial.suggest_int("trees", 4, 2048, log=True)
    return lightgbm.train(suggest_booster(trial, leaves=256), lightgbm.Dataset(x, y, params=BOOSTER), trees)


def trees_and_leaves(name, seed):
    """LightGBM with 4 to 2,048 trees of 2 to 256 leaves."""
    x, x_test, y, y_test = small_table(name, rows=2000)
    return lambda trial: _error(_booster(trial, x, y), x_test, y_test)


def families(name, seed):
    """A choice among five families of models, from a linear one to forests and boosting."""
    from sklearn import ensemble, linear_model, neighbors, svm

    x, x_test, y, y_test = small_table(name, rows=2000)

    def objective(trial):
        log = partial(trial.suggest_float, log=True)
        family = trial.suggest_categorical("family", ["ridge", "knn", "svr", "forest", "lightgbm"])
        if family == "lightgbm":
            return _error(_booster(trial, x, y), x_test, y_test)
        if family == "ridge":
            model = linear_model.Ridge(log("alpha", 1e-3, 1e3))
        elif family == "knn":
            model = neighbors.KNeighborsRegressor(trial.suggest_int("k", 1, 60, log=True))
        elif family == "svr":
            model = svm.SVR(
                C=log("C", 1e-2, 1e2), gamma=log("gamma", 1e-3, 1), epsilon=log("epsilon", 1e-2, 1)
            )
        else:
            model = ensemble.RandomForestRegressor(
                trial.suggest_int("forest_trees", 4, 256, log=True),
                min_samples_leaf=trial.suggest_int("leaf", 1, 50, log=True),
                max_features=trial.suggest_float("features", 0.2, 1),
                random_state=0,
            )
        return _error(model.fit(x, y), x_test, y_test)

    return objective


def _suite(first_seed, fcnet, mlp, nas, xgboost, either, tables):
    kinds = {
        "FCNet": [partial(trained, name) for name in fcnet],
        "MLP": [partial(trained, name) for name in mlp],
        "NAS": [partial(trained, name) for name in nas],
        "XGBoost": [partial(timed, "xgboost", instance) for instance in xgboost],
        "choice of learners": [partial(timed, "either", instance) for instance in either],
        "live LightGBM": [partial(trees_and_leaves, name) for name in tables],
        "live families": [partial(families, name) for name in tables],
    }
    return [Task(kind, make, first_seed) for kind, makers in kinds.items() for make in makers]


TUNING = _suite(
    100,
    ["naval_propulsion", "protein_structure"],
    ["car", "vehicle", "kc1", "blood_transfusion"],
    ["cifar10"],
    [14, 188, 1480, 182],
    [1050, 40496, 41142, 41156],
    ["concrete"],
)
CHECK = _suite(
    0,
    ["parkinsons_telemonitoring", "slice_localization"],
    ["phoneme", "australian", "segment", "credit_g"],
    ["cifar100", "imagenet"],
    [18, 54, 1494, 4538],
    [470, 1464, 40498, 41164],
    ["SaratogaHouses", "deliveries"],
)
