"""A frame of the best points that serves several generations, since it costs more than one to build."""

import numpy as np

from swarmsamplers.algorithms.base import Algorithm, Array, Indices
from swarmsamplers.core.proposals.rotation import Rotation

TOP, LENGTHS = 5, (0.92, 1.15)
POINTS_PER_MOVE = 3  # a frame serves one move for this many of the points that shaped it


class ReusedRotation(Rotation):
    """Keeps its axes, which change slowly, and draws all its generations' moves at once.

    The origin and the best point change fast, so each generation's moves start from the present ones.
    """

    def __init__(
        self,
        elite: Array,
        size: int,
        algorithm: Algorithm,
        clock: tuple[float, float],
        shared: Array,
        rng: np.random.Generator,
    ) -> None:
        super().__init__(elite, TOP, LENGTHS)
        self.generations_left = count = max(1, len(elite) // (POINTS_PER_MOVE * size))
        aims, moves = self.moves(algorithm, count * size, clock, shared, rng)
        self._from_best = (aims - self.whiten(elite[0])).reshape(count, size, -1)
        self._moves = moves.reshape(count, size)

    def step(self, aim: Array, rng: np.random.Generator) -> Array:
        """Leave the drawn moves in these coordinates. They become steps in their own generation."""
        return aim

    def next_generation(self, elite: Array, rng: np.random.Generator) -> tuple[Array, Indices]:
        """Return unclipped candidates around the present best points, and their moves."""
        self.generations_left -= 1
        self._origin = elite[:TOP].sum(axis=0) / TOP
        aims = self.whiten(elite[0]) + self._from_best[self.generations_left]
        return super().step(aims, rng), self._moves[self.generations_left]

    def second_dives(self, failed: Array, offsets: Array, rng: np.random.Generator) -> Array:
        """Return the second tries of these candidates. The offsets are in the frame's coordinates."""
        return super().step(self.whiten(failed) + offsets, rng)
