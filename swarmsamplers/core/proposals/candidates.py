"""The candidates for one trial, in the unit cube."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from swarmsamplers.algorithms.base import Array, Indices

CANDIDATES = 256  # screened for a guided trial, or searched for a configuration that has not been tried


@dataclass
class Candidates:
    """Candidates, one row each."""

    points: Array
    moved: NDArray[np.bool_]  # which coordinates came from the move
    overshoot: Array  # from the point to where the move aimed, beyond the bounds
    scale: Array  # the length of one unit of the move's frame
    moves: Indices

    @classmethod
    def anywhere(cls, size: int, rng: np.random.Generator) -> Candidates:
        """Draw candidates at random, on ``size`` axes."""
        points, zeros = rng.random((CANDIDATES, size)), np.zeros((CANDIDATES, size))
        return cls(points, zeros.astype(bool), zeros, zeros, np.zeros(CANDIDATES, np.intp))

    def put(self, where: NDArray[np.bool_], values: Array) -> Candidates:
        """Replace some coordinates by values that the move did not give."""
        np.copyto(self.points, values, where=where)
        self.moved &= ~where
        self.overshoot = np.where(where, 0, self.overshoot)
        return self
