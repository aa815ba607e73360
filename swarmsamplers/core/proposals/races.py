"""Keeps workers that choose at the same moment, each unseen by the others, from choosing the same point."""

import zlib

import numpy as np
from numpy.typing import NDArray

from swarmsamplers.algorithms.base import Array
from swarmsamplers.core.population.turns import RACE_PERIOD
from swarmsamplers.core.space.dimensions import Space


def uncontested(points: Array, as_run: Array, leader: Array, space: Space, number: int) -> NDArray[np.bool_]:
    """Say of each candidate whether trial ``number`` may take it while an earlier trial is still choosing.

    Two trials can draw the same point only if every coordinate is on a grid, at a bound or the leader's.
    Such points are left to the earliest trial. Where there are no others, a hash of the point and the
    trial's number decide who may take it.
    """
    smooth = np.isinf(space.levels) & ~np.isnan(as_run)
    own = smooth & (points > 0) & (points < 1) & (np.abs(points - leader) > 1e-14)
    allowed = np.asarray(own.any(axis=1))
    for row in np.flatnonzero(~smooth.any(axis=1)):
        allowed[row] = zlib.crc32(as_run[row].tobytes()) % RACE_PERIOD == number % RACE_PERIOD
    return allowed
