"""The candidates for one trial, in the unit cube."""

from dataclasses import dataclass

import numpy as np

from swarmsamplers.algorithms.base import Array, Indices

CANDIDATES = 256  # screened for a guided trial, or searched for a configuration that has not been tried


@dataclass
class Candidates:
    """Candidates, one row each."""

    points: Array
    overshoot: Array  # from the point to where the move aimed, beyond the bounds
    scale: Array
    moves: Indices

    @classmethod
    def at(cls, points: Array) -> "Candidates":
        """Candidates that no move made."""
        return cls(points, np.zeros_like(points), np.zeros_like(points), np.zeros(len(points), np.intp))

    def scattered(self, count: int, rng: np.random.Generator) -> "Candidates":
        """Put the first ``count`` candidates anywhere."""
        self.points[:count] = rng.random((count, self.points.shape[1]))
        self.overshoot[:count] = 0
        return self
