"""CPU time and memory of the BP models, on one thread, beside their peers."""

import os
import time
import warnings
from pathlib import Path

import numpy as np
from sklearn.datasets import make_friedman1, make_friedman3
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPRegressor
from sklearn.preprocessing import scale
from threadpoolctl import threadpool_limits

from benchmarks import mealpy_env
from benchmarks.memory import with_peak
from benchmarks.models import PAGE, real_tables
from benchmarks.publish import CACHE, publish, table
from swarmsamplers.algorithms import ALGORITHMS
from swarmsamplers.models.bp import SwarmBPRegressor


def seconds(model, X, y, repeats):
    """The median CPU time of ``fit`` over several seeds."""
    times = []
    for seed in range(repeats):
        began = time.process_time()
        model.set_params(random_state=seed).fit(X, y)
        times.append(time.process_time() - began)
    return np.median(times)


def classic_search():
    CACHE.mkdir(exist_ok=True)
    cells = {name: [name.upper()] for name in ALGORITHMS}
    for n_rows in 100, 400, 4000:
        X, y = make_friedman3(n_rows, noise=0.1, random_state=0)
        np.savez(CACHE / "bp_speed.npz", X=X, y=y)
        peers = mealpy_env.run(Path(__file__).with_name("bp_mealpy_peer.py"), CACHE / "bp_speed.npz")
        for name, row in cells.items():
            ours = seconds(SwarmBPRegressor(name, recipe="classic", epochs=0), X, y, 5)
            row.append(f"{ours * 1e3:.0f} ms" + (f", {peers[name] / ours:.1f}×" if name in peers else ""))
    publish(
        PAGE,
        "bp-search-time",
        table(["algorithm", "100 rows", "400 rows", "4,000 rows"], cells.values()),
    )


def default_fit():
    X, y = real_tables.load("concrete", 1000)
    tables = {
        "concrete": (X.to_numpy(float), y),
        "Friedman 1": make_friedman1(1000, 8, noise=1, random_state=0),
    }
    X, y = real_tables.load("deliveries", 1000)
    tables["deliveries, first 8 numeric columns"] = X.select_dtypes("number").iloc[:, :8].to_numpy(float), y
    rows = []
    for name, (X, y) in tables.items():
        ours = seconds(SwarmBPRegressor(intervals=False, n_jobs=1), X, y, 3)
        peers = seconds(MLPRegressor(), X, y, 3), seconds(MLPRegressor(), scale(X), scale(y), 3)
        rows.append([name, f"{ours:.2f} s", *(f"{peer:.2f} s, {ours / peer:.1f}×" for peer in peers)])
    header = ["table", "default fit", "`MLPRegressor`, raw data", "`MLPRegressor`, standardised data"]
    publish(PAGE, "bp-fit-time", table(header, rows))


def long_table(n_rows):
    model = SwarmBPRegressor(intervals=False, n_jobs=1)
    spent = seconds(model, *make_friedman1(n_rows, 8, noise=1, random_state=0), 1)
    shape = f"{len(model.weights_)} × {model.network_}"
    return [f"{n_rows:,}", shape, f"{spent:.1f} s", f"{spent / n_rows * 1e3:.2f} ms"]


def long_tables():
    runs = [with_peak(long_table, n_rows) for n_rows in (10_000, 30_000, 100_000)]
    rows = [[*cells, f"{peak:.0f} MB"] for cells, peak in runs]
    publish(PAGE, "bp-rows", table(["rows", "networks", "time", "per row", "peak memory"], rows))


if __name__ == "__main__":
    warnings.simplefilter("ignore", ConvergenceWarning)
    os.environ |= {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}  # for the child processes
    with threadpool_limits(1):
        classic_search()
        default_fit()
        long_tables()
