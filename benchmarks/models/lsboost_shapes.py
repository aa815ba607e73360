"""LSBoost on a wide table, on a long one with two classes, and predicting many rows. Linux only.

Name a part to run only that: wide, long, predict.
"""

import sys
import tempfile
import time
import warnings
from pathlib import Path
from timeit import timeit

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
from swarmsamplers import cli, models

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
    line = ["two classes", *(f"{cost:.0f}" for cost in tune_long("classification", rows))]
    publish(PAGE, "long-classes", table([f"{rows:,} rows", "CPU seconds", "peak MB"], [line]))


def predict(rows=54_000):
    X, y = make_friedman1(rows, COLUMNS, noise=1, random_state=0)
    X, y = pd.DataFrame(X).add_prefix("x"), np.asarray(pd.qcut(y, 5, list("abcde")))
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    model = models.SwarmLSBoostClassifier(n_trials=5, random_state=0, n_jobs=1).fit(X[:2000], y[:2000])
    boosters, scaled = (
        model.predictor_.boosters,
        np.ascontiguousarray(model.predictor_.scaling.apply(X.values)),
    )
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        model.save(saved := f"{folder}/model.json")
        X.to_csv(new := f"{folder}/new.csv", index=False, float_format="%.5f")
        ways = {
            "LightGBM alone": lambda: [booster.predict(scaled, num_threads=1) for booster in boosters],
            "`predict_proba`": lambda: model.predict_proba(X),
            "`swarmsamplers predict`": lambda: cli.main(
                ["predict", saved, new, "--out", f"{folder}/out.csv"]
            ),
        }
        seconds = {name: timeit(way, timer=time.process_time, number=1) for name, way in ways.items()}
    lines = [
        [name, f"{each:.1f}", f"{each / seconds['LightGBM alone']:.2f}"] for name, each in seconds.items()
    ]
    trees = sum(booster.num_trees() for booster in boosters)
    publish(PAGE, "predict", table([f"{rows:,} rows, {trees:,} trees", "CPU seconds", "ratio"], lines))


if __name__ == "__main__":
    parts = {"wide": wide, "long": long, "predict": predict}
    for part in sys.argv[1:] or parts:
        parts[part]()
