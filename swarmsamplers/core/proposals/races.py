"""Keeps concurrent workers, which cannot see each other's choices yet, from choosing the same point."""

import zlib

import numpy as np
from numpy.typing import NDArray

from swarmsamplers.algorithms.base import Array
from swarmsamplers.core.population.turns import RACE_PERIOD
from swarmsamplers.core.space.dimensions import Space


def uncontested(points: Array, as_run: Array, leader: Array, space: Space, number: int) -> NDArray[np.bool_]:
    """Say of each candidate whether trial ``number`` may take it while an earlier trial is still choosing.

    Two trials can draw the same point only if every coordinate is on a grid, at a bound or equal to the
    leader's. Such points are left to the earliest trial. A point with no continuous parameter is always of
    that kind, so those points are shared out among the trials by a hash of the point and the trial's number.
    """
    smooth = np.isinf(space.levels) & ~np.isnan(as_run)
    own = smooth & (points > 0) & (points < 1) & (np.abs(points - leader) > 1e-14)
    allowed = np.asarray(own.any(axis=1))
    for row in np.flatnonzero(~smooth.any(axis=1)):
        allowed[row] = zlib.crc32(as_run[row].tobytes()) % RACE_PERIOD == number % RACE_PERIOD
    return allowed
