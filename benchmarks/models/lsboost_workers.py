"""Wall time of one search as two cores are divided among more workers. Needs a quiet machine."""

import time

import numpy as np
from sklearn.datasets import make_friedman1

from benchmarks.models import PAGE
from benchmarks.publish import publish, table
from swarmsamplers.models import SwarmLSBoostRegressor


def main(rows=20_000, n_trials=60, seeds=3):
    X, y = make_friedman1(rows, 20, noise=1, random_state=0)
    lines = []
    for workers in (1, 2, 4):
        started, errors = time.perf_counter(), []
        for seed in range(seeds):  # a search's cost depends much on where it goes
            model = SwarmLSBoostRegressor(n_trials=n_trials, workers=workers, n_jobs=2, random_state=seed)
            errors.append(model.fit(X, y).validation_mse_)
        lines.append([workers, f"{(time.perf_counter() - started) / seeds:.1f}", f"{np.mean(errors):.3f}"])
    publish(PAGE, "workers", table(["workers", "seconds", "validation MSE"], lines))


if __name__ == "__main__":
    main()
