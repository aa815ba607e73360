"""A quick objective, and ways for it to go wrong."""

import os

from optuna.distributions import FloatDistribution

from swarmsamplers.tuning.objective import Step, SteppedObjective


class Bowl(SteppedObjective):
    n_steps = 3
    first_trials = ({"x": 0.5, "y": 0.5},)

    def __init__(self, centre=0.2, trouble=None, after=0):
        self.space = {"x": FloatDistribution(-1, 1), "y": FloatDistribution(-1, 1)}
        self.centre, self.trouble, self.steps_left = centre, trouble, after

    def run(self, params, threads=1):
        for step in range(self.n_steps):
            self.steps_left -= 1
            if self.steps_left < 0 and self.trouble:
                self.trouble()
            loss = (params["x"] - self.centre) ** 2 + params["y"] ** 2 + 1 / (step + 1)
            yield Step(loss, {"process": os.getpid(), "threads": threads})

    def identity(self):
        return {"centre": self.centre}


def interrupt():
    raise KeyboardInterrupt


def fail():
    raise ArithmeticError("the objective is broken")


def die():
    os._exit(1)
