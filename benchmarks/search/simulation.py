"""Runs one study, with simulated workers and simulated noise."""

import heapq
import warnings
from typing import NamedTuple

import numpy as np
import optuna
from threadpoolctl import threadpool_limits

NOISE = 0.1  # a noisy reading's standard deviation, as a share of the gap from random's median to its best


class Run(NamedTuple):
    """What an objective with noise of its own, or with a known cost, returns."""

    true: float
    read: float
    seconds: float


def results(sampler, objective, trials, workers=1, seed=0, noise=0.0, objectives=1):
    """Return the true values and the readings, in the order in which uneven trials finish."""
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = optuna.create_study(sampler=sampler, directions=["minimize"] * objectives)
    rng, running, values, readings, now = np.random.default_rng([seed, 2]), [], [], [], 0.0
    with warnings.catch_warnings(action="ignore"), threadpool_limits(1):
        while len(values) < trials:
            while len(running) < workers and len(running) + len(values) < trials:
                trial = study.ask()
                heapq.heappush(running, (now + rng.lognormal(0, 0.7), trial.number, objective(trial)))
            now, number, value = heapq.heappop(running)
            true, read = value[:2] if isinstance(value, Run) else (value, value)
            values.append(true)
            readings.append(np.asarray(read) + noise * rng.standard_normal())
            study.tell(number, readings[-1].tolist())
    return np.array(values, float), np.array(readings)


def noise_of(objective):
    values, _ = results(optuna.samplers.RandomSampler(0), objective, 200)
    return NOISE * (np.median(values) - values.min())


def apparent_best(values, readings):
    """After each trial, the true value of the trial whose reading is the best so far."""
    is_best = readings == np.minimum.accumulate(readings)
    return values[np.maximum.accumulate(np.where(is_best, np.arange(len(values)), 0))]
