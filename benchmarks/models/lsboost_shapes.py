"""LSBoost on a wide table, and on a long one with two classes against a number. Linux only.

Name a part to run only that: wide, long.
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import optuna
import pandas as pd
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.datasets import make_friedman1
from sklearn.metrics import log_loss, root_mean_squared_error
from threadpoolctl import threadpool_limits

from benchmarks.memory import with_peak
from benchmarks.models import PAGE
from benchmarks.models.lsboost_scale import COLUMNS, tune
from benchmarks.publish import publish, table
from swarmsamplers import models

TEST_ROWS = 2000


def friedman(rows, columns, task):
    """Give Friedman's first problem. Its two classes say whether the target is above its median."""
    X, y = make_friedman1(rows, columns, noise=1, random_state=0)
    return X, np.where(y > np.median(y), "high", "low") if task == "classification" else y


def fit_wide(task, rows, columns):
    """Give the CPU seconds of a default fit, and its test loss over untuned LightGBM's."""
    X, y = friedman(rows + TEST_ROWS, columns, task)
    classifies = task == "classification"
    ours = models.SwarmLSBoostClassifier if classifies else models.SwarmLSBoostRegressor
    untuned = LGBMClassifier if classifies else LGBMRegressor

    def test_loss(model):
        if classifies:
            return log_loss(y[rows:], model.predict_proba(X[rows:]))
        return root_mean_squared_error(y[rows:], model.predict(X[rows:]))

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    with threadpool_limits(1):
        started = time.process_time()
        model = ours(random_state=0, n_jobs=1).fit(X[:rows], y[:rows])
        seconds = time.process_time() - started
        return seconds, test_loss(model) / test_loss(untuned(n_jobs=1, verbose=-1).fit(X[:rows], y[:rows]))


def tune_long(task, rows):
    """Give the CPU seconds and the peak MB of the whole command."""
    X, y = friedman(rows, COLUMNS, task)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        pd.DataFrame(X).add_prefix("x").assign(y=y).to_csv(path, index=False, float_format="%.5f")
        return with_peak(tune, path, Path(folder, "run"))


def wide(rows=300, columns=1000):
    lines = []
    for task in ("regression", "classification"):
        (seconds, ratio), peak = with_peak(fit_wide, task, rows, columns)
        lines.append([task, f"{seconds:.0f}", f"{peak:.0f}", f"{ratio:.3f}"])
    header = [f"{rows:,} rows, {columns:,} columns", "CPU seconds", "peak MB", "test loss ÷ untuned"]
    publish(PAGE, "wide", table(header, lines))


def long(rows=1_000_000):
    costs = {task: tune_long(task, rows) for task in ("regression", "classification")}
    lines = [[task, *(f"{cost:.0f}" for cost in pair)] for task, pair in costs.items()]
    lines.append(["ratio", *(f"{r:.2f}" for r in np.divide(costs["classification"], costs["regression"]))])
    publish(PAGE, "long-classes", table([f"{rows:,} rows", "CPU seconds", "peak MB"], lines))


if __name__ == "__main__":
    parts = {"wide": wide, "long": long}
    for part in sys.argv[1:] or parts:
        parts[part]()
