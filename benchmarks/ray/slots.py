"""The share of a cluster's slots that stays busy while trials only sleep. It needs a quiet machine."""

import tempfile
import time

import numpy as np
from ray import tune
from ray.tune.search.optuna import OptunaSearch

from benchmarks.publish import publish, table
from swarmsamplers.ray import HHOSearch, newest_first, start_ray

SLOTS, TRIALS, MEAN_SECONDS = 8, 100, 2


def sleep(config):
    start = time.time()
    time.sleep(np.random.default_rng(int(config["x"] * 1e9)).uniform(0.5, 1.5) * MEAN_SECONDS)
    return {"loss": (config["x"] - 0.3) ** 2 + (config["y"] - 0.6) ** 2, "start": start, "end": time.time()}


def row(searcher, scheduler=None):
    with tempfile.TemporaryDirectory() as folder:
        began = time.time()
        results = tune.Tuner(
            sleep,
            param_space={"x": tune.uniform(0, 1), "y": tune.uniform(0, 1)},
            tune_config=tune.TuneConfig(
                "min",
                "loss",
                searcher,
                scheduler,
                num_samples=TRIALS,
                max_concurrent_trials=SLOTS,
                reuse_actors=True,
            ),
            run_config=tune.RunConfig(storage_path=folder, verbose=0),
        ).fit()
        ended = time.time()
        start, end = np.array([[result.metrics["start"], result.metrics["end"]] for result in results]).T
    steady = np.sort(start)[TRIALS // 4], start.max()
    shares = [
        (end.clip(a, b) - start.clip(a, b)).sum() / (b - a) / SLOTS for a, b in (steady, (began, ended))
    ]
    return [
        f"`{type(searcher).__name__}`",
        "`newest_first()`" if scheduler else "Tune's",
        *(f"{share:.1%}" for share in shares),
    ]


if __name__ == "__main__":
    with start_ray(num_cpus=SLOTS, log_to_driver=False):
        rows = [row(HHOSearch(seed=0), newest_first()), row(HHOSearch(seed=0)), row(OptunaSearch(seed=0))]
    header = ["searcher", "scheduler", "busy, once started", "busy, over the whole `fit`"]
    publish("docs/benchmarks/ray.md", "slots", table(header, rows))
