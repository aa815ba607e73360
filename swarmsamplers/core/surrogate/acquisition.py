"""Acquisition functions. They return logarithms, so that tiny scores can be ranked without underflow."""

import numpy as np
from scipy.special import erfcx, log_ndtr

from swarmsamplers.algorithms.base import Array

NOISE_AVERSION = 1.5  # the exponent of the discount on a reading that would be mostly noise

_LOG_ROOT_TAU = np.log(2 * np.pi) / 2


def log_expected_improvement(gain: Array, variance: Array) -> Array:
    """Return log E[max(g, 0)] for a normal g with the mean ``gain``."""
    sd = np.sqrt(variance)
    z = np.clip(gain / sd, -1e4, 30)
    return np.log(sd) - z * z / 2 + np.log1p(z * np.sqrt(np.pi / 2) * erfcx(-z / np.sqrt(2))) - _LOG_ROOT_TAU


def log_chance_negative(mean: Array, variance: Array) -> Array:
    """Return the log of the chance that a normal value is below 0."""
    return log_ndtr(-mean / np.sqrt(variance))


def log_worth_measuring(variance: Array, noise: float) -> Array:
    """Return a discount for points whose reading would be mostly noise, as in Huang et al.'s augmented EI."""
    return NOISE_AVERSION * np.log(1 + 1e-12 - np.sqrt(noise / (noise + variance)))
