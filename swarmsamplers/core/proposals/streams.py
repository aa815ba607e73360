"""Random numbers as functions of the seed and the trial, so that no generator has a state to store."""

import os
import zlib

import numpy as np

from swarmsamplers.algorithms.base import Array
from swarmsamplers.core.records import Record
from swarmsamplers.core.settings import Settings
from swarmsamplers.core.space.dimensions import Dimension, Point, Space

_TRIAL, _ITERATION, _STRATA, _VALUE, _OPTIONS = range(5)
NEAR = 0.4  # the share of each range that the starting points cover, when they are kept near an origin


class Streams:
    """The independent streams of one swarm.

    Attributes:
        origin: A point near which the starting points are drawn, or None to draw them anywhere. For a
            numeric parameter that it lacks, they are drawn near the centre of the range.
    """

    def __init__(self, settings: Settings, origin: Point | None = None) -> None:
        self._settings, self.origin = settings, origin
        self._seed = int.from_bytes(os.urandom(8)) if settings.seed is None else settings.seed

    def _rng(self, *stream: int) -> np.random.Generator:
        return np.random.default_rng((*stream, self._seed))

    def of_trial(self, number: int) -> np.random.Generator:
        """The generator for a trial's move."""
        return self._rng(_TRIAL, number)

    def of_iteration(self, iteration: int) -> Array:
        """The numbers that the algorithm draws once per iteration."""
        count = self._settings.algorithm.shared_draws
        return self._rng(_ITERATION, iteration).random(count) if count else np.empty(0)

    def start(self, record: Record, name: str, axis: Dimension) -> float:
        """One coordinate of a starting point. It needs no other parameter, as none may be known yet."""
        share = self._spread(record, name, axis)
        if self.origin is None or not (axis.ordered or name in self.origin):
            return share
        at = Space({name: axis}).coordinates(name, [self.origin[name]])[0] if name in self.origin else 0.5
        reach = NEAR / 2 if axis.ordered and record.trial else 0
        return float(np.interp(share, (0, 1), (max(at - reach, 0), min(at + reach, 1))))

    def _spread(self, record: Record, name: str, axis: Dimension) -> float:
        """A coordinate anywhere on the axis.

        With a stratified start, the members of an iteration form a Latin hypercube, and a choice
        runs through all its options before it repeats one.
        """
        key, size = zlib.crc32(name.encode(errors="replace")), self._settings.population_size
        within = self._rng(_VALUE, record.trial, key).random()
        if not self._settings.variant.stratified_start:
            return within
        if not axis.ordered:
            cycle, place = divmod(record.iteration * size + record.member, int(axis.levels))
            return (
                float(self._rng(_OPTIONS, cycle, key).permutation(int(axis.levels))[place] + within)
                / axis.levels
            )
        return (
            float(self._rng(_STRATA, record.iteration, key).permutation(size)[record.member] + within) / size
        )
