"""What a predicted value is worth. Scores are logarithms, which stay apart where the values underflow."""

import numpy as np
from scipy.special import erfcx, log_ndtr

from swarmsamplers.algorithms.base import Array

_LOG_ROOT_TAU = np.log(2 * np.pi) / 2


def log_expected_improvement(gain: Array, variance: Array) -> Array:
    """Return log E[max(g, 0)] for a normal g with the mean ``gain``."""
    sd = np.sqrt(variance)
    z = np.clip(gain / sd, -1e4, 30)
    return np.log(sd) - z * z / 2 + np.log1p(z * np.sqrt(np.pi / 2) * erfcx(-z / np.sqrt(2))) - _LOG_ROOT_TAU


def log_chance_negative(mean: Array, variance: Array) -> Array:
    """Return the log of the chance that a normal value is below 0."""
    return log_ndtr(-mean / np.sqrt(variance))
