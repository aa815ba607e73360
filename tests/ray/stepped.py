"""An objective that is pickled whole, since Ray's workers cannot import the tests."""

import os

from optuna.distributions import FloatDistribution

from swarmsamplers.tuning.objective import Step, SteppedObjective


def bowl(at_start=None):
    class Bowl(SteppedObjective):
        n_steps, first_trials = 4, ({"x": 3.0},)

        def __init__(self):
            self.space = {"x": FloatDistribution(-5, 5)}

        def run(self, params, threads=1):
            if at_start:
                at_start(params)
            for step in (3, 2, 1, 0):
                yield Step((params["x"] - 1) ** 2 + step, {"ran": {"pid": os.getpid(), "threads": threads}})

        def identity(self):
            return {}

    return Bowl()
