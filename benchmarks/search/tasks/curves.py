"""Tasks that report a loss at each step. From a seed, a task gives a function from a trial to its training.

The pruner is designed on `TUNING`. `CHECK` shares no data set with it, and decides nothing.
"""

from functools import cache, partial
from typing import NamedTuple

import numpy as np

from benchmarks.search import simulation
from benchmarks.search.tasks import Task
from benchmarks.search.tasks.recorded import EPOCHS, lcbench_curves, recorded
from benchmarks.search.tasks.trained_curves import SCHEDULES, trained


class Training(NamedTuple):
    losses: np.ndarray  # after each step
    readings: np.ndarray  # the losses as the study sees them
    size: float  # of the model, which is known from the start
    seconds: float = np.nan  # for all the steps


@cache
def _noise(instance):
    return simulation.noise_of(recorded("lcbench", instance, 0)) / 2


def lcbench(instance, seed):
    """Recorded learning curves, with noise in each reading."""
    rng, noise = np.random.default_rng([seed, 3]), _noise(instance)

    def train(trial):
        measured = lcbench_curves(instance, trial, range(1, EPOCHS + 1))
        errors, units = measured["error"], trial.params["max_units"] * trial.params["num_layers"]
        readings = errors + noise * rng.standard_normal(EPOCHS)
        return Training(errors, readings, units, measured["time"][-1])

    return train


def grid(*arguments):
    """Curves from live training. An ordered value is asked for by its place. The first one is the size."""
    values, curves = trained(*arguments[:-1])  # the last argument is the seed, which a grid does not need

    def train(trial):
        places = tuple(trial.suggest_int(name, 0, len(options) - 1) for name, options in values.items())
        return Training(curves[places], curves[places], next(iter(values.values()))[places[0]])

    return train


def _suite(first_seed, instances, networks, boosted, folded):
    kinds = {
        "LCBench": [partial(lcbench, instance) for instance in instances],
        "networks": [partial(grid, "network", *pair) for pair in zip(networks, SCHEDULES, strict=True)],
        "boosting": [partial(grid, "boosting", name) for name in boosted],
        "folds": [partial(grid, "folds", *pair) for pair in zip(folded, (5, 10), strict=True)],
    }
    return [Task(kind, make, first_seed) for kind, makers in kinds.items() for make in makers]


TUNING = _suite(
    100,
    [126026, 167104, 168330, 168908, 167152, 167200],
    ["Auto", "digits", "concrete", "meats"],
    ["concrete", "Boston"],
    ["Carseats", "Auto"],
)
CHECK = _suite(
    0,
    [167184, 168910, 189862, 189906],
    ["College", "car_prices", "Credit", "cells"],
    ["car_prices", "deliveries"],
    ["SaratogaHouses", "College"],
)
