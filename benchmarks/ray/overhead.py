"""A searcher's own CPU time per trial, and its checkpoint, beside Ray's OptunaSearch. It starts no Ray."""

import tempfile
import time
import timeit
from functools import partial
from pathlib import Path

import numpy as np
import optuna
from ray import tune
from ray.tune.search.optuna import OptunaSearch
from threadpoolctl import threadpool_limits

from benchmarks.publish import publish, table
from swarmsamplers.ray import SEARCHERS, HHOSearch

WINDOWS = (slice(75, 125), slice(950, 1050))
SPACES = {
    "3 floats": {f"x{i}": tune.uniform(-5, 5) for i in range(3)},
    "10 mixed": {f"x{i}": tune.uniform(-5, 5) for i in range(4)}
    | {f"rate{i}": tune.loguniform(1e-4, 1) for i in range(2)}
    | {f"n{i}": tune.randint(-20, 20) for i in range(2)}
    | {f"c{i}": tune.choice([0, 1, 2, 3]) for i in range(2)},
}


def trials(searcher, space, count):
    """Run trials one at a time, and yield the searcher's CPU seconds for each."""
    searcher.set_search_properties("loss", "min", space, num_samples=count)
    rng = np.random.default_rng(0)
    centre = rng.uniform(0, 1, len(space))
    for n in range(count):
        start = time.process_time()
        config = searcher.suggest(f"{n:08x}")
        spent = time.process_time() - start
        gap = np.array([config[name] for name in space]) - centre
        result = {"loss": float(gap @ gap + np.sin(3 * gap).sum()), "training_iteration": 1}
        start = time.process_time()
        searcher.on_trial_result(f"{n:08x}", result)
        searcher.on_trial_complete(f"{n:08x}", result)
        yield spent + time.process_time() - start


def per_trial():
    rows = []
    for title, space in SPACES.items():
        searchers = [OptunaSearch(seed=0), *(kind(seed=0) for kind in SEARCHERS.values())]
        # In step, so that a change in the machine's load meets all alike.
        seconds = np.array(list(zip(*(trials(s, space, WINDOWS[-1].stop) for s in searchers), strict=True)))
        means = [seconds[window].mean(axis=0) for window in WINDOWS]
        for k, searcher in enumerate(searchers):
            cells = [f"{1000 * mean[k]:.1f} ({mean[k] / mean[0]:.2f})" for mean in means]
            rows.append([title, f"`{type(searcher).__name__}`", *cells])
    return table(["space", "searcher", "ms near trial 100 (ratio)", "ms near trial 1,000 (ratio)"], rows)


def checkpoints():
    rows = []
    for searcher in (HHOSearch(variant="unguided"), OptunaSearch(sampler=optuna.samplers.RandomSampler())):
        sum(trials(searcher, SPACES["10 mixed"], 10_000))
        with tempfile.TemporaryDirectory() as folder:
            path, seconds = Path(folder, "state"), []
            for call in (searcher.save, type(searcher)().restore):
                times = timeit.repeat(partial(call, path), "gc.enable()", time.process_time, 3, 1)
                seconds.append(f"{min(times):.2f}")
            rows.append([f"`{type(searcher).__name__}`", f"{path.stat().st_size / 1e6:.1f}", *seconds])
    return table(["searcher", "MB", "seconds to save", "seconds to restore"], rows)


if __name__ == "__main__":
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    with threadpool_limits(1):
        publish("docs/benchmarks/ray.md", "overhead", per_trial())
        publish("docs/benchmarks/ray.md", "checkpoint", checkpoints())
