"""The share of workers' time that is spent in trials of a second's sleep, on a local Ray's simulated CPUs.

Give the numbers of workers as arguments. Each worker is a process of about 150 MB.
"""

import os
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import numpy as np
from optuna.distributions import FloatDistribution
from ray import tune
from ray.tune.search.optuna import OptunaSearch

from benchmarks.publish import publish, table
from swarmsamplers.optuna.quiet import quiet_optuna
from swarmsamplers.ray import HHOSearch, as_param_space, newest_first, start_ray
from swarmsamplers.tuning.coordinator import Coordinator
from swarmsamplers.tuning.objective import Step, SteppedObjective
from swarmsamplers.tuning.options import Search
from swarmsamplers.tuning.ray_backend import run_on_ray

SPACE = {f"x{i}": FloatDistribution(0, 1) for i in range(3)}
WINDOW, LONGEST_START, TRIALS = 15, 400, 100_000  # seconds, seconds, and more than can run


def sleeper(log):
    def sleep(params):
        start = time.time()
        time.sleep(1)
        with open(log, "a") as file:
            print(os.getpid(), start, time.time(), file=file)
        return {"loss": sum((value - 0.3) ** 2 for value in params.values())}

    return sleep


class Window(tune.Stopper):
    """Opens once every worker has run a trial, and stops the search soon after it has closed."""

    def __init__(self, log, workers):
        self.log, self.workers, self.began, self.looked = log, workers, time.time(), 0
        self.marks = []  # the time and the driver's CPU time, at the opening and the close

    def __call__(self, trial_id, result):
        return False

    def stop_all(self):
        now = time.time()
        if not self.marks and now > self.looked + 0.5:
            self.looked, seen = now, {line.split()[0] for line in self.log.read_text().splitlines()}
            if len(seen) >= self.workers or now > self.began + LONGEST_START:
                self.marks.append((now, time.process_time()))
        elif len(self.marks) == 1 and now > self.marks[0][0] + WINDOW:
            self.marks.append((now, time.process_time()))
        return len(self.marks) == 2 and now > self.marks[1][0] + 2

    def cell(self):
        (opening, cpu_before), (close, cpu_after) = self.marks
        _, start, end = np.loadtxt(self.log).T
        busy = (end.clip(opening, close) - start.clip(opening, close)).sum()
        return f"{busy / (close - opening) / self.workers:.1%} ({1000 * (cpu_after - cpu_before) / busy:.0f})"


def with_our_backend(window):
    sleep = sleeper(window.log)

    class Sleeping(SteppedObjective):
        space, n_steps = SPACE, 1

        def run(self, params, threads=1):
            yield Step(sleep(params)["loss"])

        def identity(self):
            return {}

    search = Search(n_trials=TRIALS, seed=0, workers=window.workers, ray="local")
    with quiet_optuna(), closing(Coordinator(Sleeping(), search)) as coordinator:
        coordinator.out_of_time = window.stop_all
        run_on_ray(coordinator)


def with_a_tuner(searcher):
    def fit(window):
        options = {"num_samples": TRIALS, "max_concurrent_trials": window.workers, "reuse_actors": True}
        tune.Tuner(
            sleeper(window.log),
            param_space=as_param_space(SPACE),
            tune_config=tune.TuneConfig("min", "loss", searcher(seed=0), newest_first(), **options),
            run_config=tune.RunConfig(storage_path=str(window.log.parent), stop=window, verbose=0),
        ).fit()

    return fit


def measure(search, workers):
    with tempfile.TemporaryDirectory() as folder:
        (log := Path(folder, "trials")).touch()
        search(window := Window(log, workers))
        print(workers, cell := window.cell(), flush=True)
        return cell


if __name__ == "__main__":
    counts = [int(count) for count in sys.argv[1:]] or [4, 16, 64, 128]
    searches = with_our_backend, with_a_tuner(HHOSearch), with_a_tuner(OptunaSearch)
    rows = []
    for count in counts:
        with start_ray(num_cpus=count, log_to_driver=False):
            rows.append([count, *(measure(search, count) for search in searches)])
    header = ["workers", "`ray=`", "Tuner, `HHOSearch`", "Tuner, `OptunaSearch`"]
    publish("docs/benchmarks/ray.md", "workers", table(header, rows))
