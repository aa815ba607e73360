"""The synthetic problem of the HHO-LSBoost tutorials: the classic space searched in four ways."""

import time

import numpy as np
import optuna
from scipy.special import expit
from sklearn.metrics import root_mean_squared_error
from sklearn.model_selection import ShuffleSplit, train_test_split

from benchmarks.models import PAGE
from benchmarks.publish import publish, table
from swarmsamplers.models import SwarmLSBoostRegressor

SEEDS = range(3)
NOISE = 0.15
HAWKS, ITERATIONS = 15, 30
GRID = {
    "n_estimators": np.linspace(10, 200, 8).round().astype(int).tolist(),
    "learning_rate": np.linspace(0.01, 0.3, 8).tolist(),
    "min_child_samples": np.linspace(1, 30, 8).round().astype(int).tolist(),
}


def problem(seed):
    generator = np.random.default_rng(seed)
    x = generator.uniform(size=(6, 800))
    y = 0.8 * x[0] ** 2 + 1.5 * np.sin(x[1]) + 0.5 * expit(x[2]) + 0.2 * x[3] * x[4] + 0.1 * x[5]
    return train_test_split(x.T, y + NOISE * generator.normal(size=800), test_size=0.2, random_state=seed)


def models(seed):
    default = SwarmLSBoostRegressor(intervals=False, random_state=seed, n_jobs=1)

    def classic(algorithm, **budget):
        return SwarmLSBoostRegressor(
            algorithm,
            **budget,
            intervals=False,
            space="classic",
            cv=ShuffleSplit(1, test_size=0.2, random_state=seed),
            pruner=optuna.pruners.NopPruner(),
            random_state=seed,
            n_jobs=1,
        )

    return {
        "untuned": default.untuned(),
        "8×8×8 grid": classic(optuna.samplers.GridSampler(GRID, seed=seed), n_trials=1 + 8**3),
        "random search": classic("random", n_trials=HAWKS * ITERATIONS),
        "paper HHO, 15 hawks, 30 iterations": classic(
            "hho", variant="paper", population_size=HAWKS, max_iterations=ITERATIONS
        ),
        "the default (wide space, five folds)": default,
    }


def main():
    results = {}
    for seed in SEEDS:
        X, X_test, y, y_test = problem(seed)
        for name, model in models(seed).items():
            started = time.process_time()
            model.fit(X, y)
            trials = len(model.study_.get_trials(deepcopy=False)) if model.study_ else 0
            rmse = root_mean_squared_error(y_test, model.predict(X_test))
            results.setdefault(name, []).append((trials, rmse, time.process_time() - started))
    means = {name: np.mean(runs, axis=0) for name, runs in results.items()}
    rows = [
        [name, f"{trials:.0f}", f"{rmse:.4f}", f"{seconds:.2f}"]
        for name, (trials, rmse, seconds) in means.items()
    ]
    publish(PAGE, "tutorial", table(["method", "trials", "test RMSE", "CPU seconds"], rows))


if __name__ == "__main__":
    main()
