"""A BP study's time on a running Ray with two CPUs, beside that with two local workers."""

import time

import numpy as np
from sklearn.datasets import load_diabetes

from benchmarks.publish import publish, table
from swarmsamplers.models import SwarmBPRegressor
from swarmsamplers.ray import start_ray

STUDIES = {
    "default recipe, 45 trials": {},
    "classic recipe, 300 trials": {"recipe": "classic", "n_trials": 300},
}
REPEATS = 2


def seconds(**options):
    began = time.monotonic()
    SwarmBPRegressor(intervals=False, workers=2, **options).fit(*load_diabetes(return_X_y=True))
    return time.monotonic() - began


if __name__ == "__main__":
    rows = []
    with start_ray(num_cpus=2, log_to_driver=False):
        for name, options in STUDIES.items():
            # In turns, so that a change in the machine's load meets both alike.
            times = [
                [seconds(random_state=seed, ray=ray, **options) for ray in (None, "local")]
                for seed in range(REPEATS)
            ]
            here, on_ray = np.mean(times, axis=0)
            rows.append([name, f"{here:.1f}", f"{on_ray:.1f}", f"{on_ray / here:.2f}"])
    publish("docs/benchmarks/ray.md", "bp", table(["study", "local workers, s", "Ray, s", "ratio"], rows))
