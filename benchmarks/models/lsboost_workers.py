"""Wall time of one search as two cores are divided among more workers. Needs a quiet machine."""

import time

from sklearn.datasets import make_friedman1

from benchmarks.models import PAGE
from benchmarks.publish import publish, table
from swarmsamplers.models import SwarmLSBoostRegressor


def main(rows=20_000, n_trials=60):
    X, y = make_friedman1(rows, 20, noise=1, random_state=0)
    lines = []
    for workers in (1, 2, 4):
        started = time.perf_counter()
        model = SwarmLSBoostRegressor(n_trials=n_trials, workers=workers, n_jobs=2, random_state=0).fit(X, y)
        lines.append([workers, f"{time.perf_counter() - started:.1f}", f"{model.validation_mse_:.3f}"])
    publish(PAGE, "workers", table(["workers", "seconds", "validation MSE"], lines))


if __name__ == "__main__":
    main()
