"""Scales on which values can be modelled. Near an optimum, a root or a log spreads the small gaps apart."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from swarmsamplers.algorithms.base import Array


class Warped(NamedTuple):
    """Values as they are modelled."""

    values: Array
    log_jacobian: float
    inverse: Callable[[Array], Array]


Warp = Callable[[Array], Warped]


def _lower_quartile(gaps: Array) -> float:
    positive = np.sort(gaps[gaps > 0])
    return positive[len(positive) // 4] if len(positive) else 1.0


def unwarped(values: Array) -> Warped:
    """Model the values as they are."""
    return Warped(values, 0.0, lambda y: y)


def square_root(gaps: Array) -> Warped:
    """Model the roots of the gaps to the best value."""
    shift = _lower_quartile(gaps)
    y = np.sqrt(gaps + shift)
    return Warped(y, -np.log(2 * y).sum(), lambda y: np.maximum(y, 0) ** 2 - shift)


def logarithm(gaps: Array) -> Warped:
    """Model the logs of the gaps to the best value."""
    shift = _lower_quartile(gaps)
    y = np.log(gaps + shift)
    return Warped(y, -y.sum(), lambda y: np.exp(np.minimum(y, 50)) - shift)
