"""A frame that turns and stretches with the best points, so that moves can follow a slanted valley."""

import numpy as np

from swarmsamplers.algorithms.base import Algorithm, Array, Indices
from swarmsamplers.core.proposals.frame import Box, Flock, FramedScene, moving_frame

MAX_CONDITION = 1e14  # the largest condition number that the covariance may have
MIN_SPREAD = 0.1  # the scale floor of the moving frame that is drawn within the rotated coordinates


class Rotation:
    """Coordinates in which the best points have unit covariance, centred on the mean of the top few.

    Args:
        elite: The best points, best first. Better ones weigh more.
        top: How many of them are averaged into the origin. A single point would stall the search sooner.
        lengths: The least and the greatest length of a step, in standard deviations.
    """

    def __init__(self, elite: Array, top: int, lengths: tuple[float, float]) -> None:
        weights = np.log((len(elite) + 0.5) / np.arange(1, len(elite) + 1))
        weights /= weights.sum()
        gaps = elite - weights @ elite
        variances, axes = np.linalg.eigh((gaps.T * weights) @ gaps)
        deviations = np.sqrt(np.maximum(variances, max(variances[-1] / MAX_CONDITION, 1e-300)))
        self.extent = float(deviations[-1])
        self._origin, self._log_lengths = elite[:top].mean(axis=0), np.log(lengths)
        self._basis, self._inverse = (axes * deviations).T, axes / deviations
        self._elite = self.whiten(elite)

    def whiten(self, points: Array) -> Array:
        """Return points in these coordinates."""
        return (points - self._origin) @ self._inverse

    def moves(
        self,
        algorithm: Algorithm,
        count: int,
        clock: tuple[float, float],
        shared: Array,
        rng: np.random.Generator,
    ) -> tuple[Array, Indices]:
        """Return ``count`` unclipped candidates and their moves. The best points stand in for the members."""
        x, reach = self._elite[1:], np.full(self._elite.shape[1], 3.0)
        flock, box = Flock(x, x, np.zeros_like(x), self._elite[0], self._elite[1]), Box(-reach, reach)
        frame, movers = moving_frame(flock, box, count, rng, MIN_SPREAD), rng.integers(len(x), size=count)
        aim, moves = FramedScene(flock, movers, box, frame, clock, shared, rng).moved(algorithm)
        return self.step(aim, rng), moves

    def step(self, aim: Array, rng: np.random.Generator) -> Array:
        """Step from the origin towards each whitened row of ``aim``, and return the points unwhitened.

        A move gives only the direction, and noise is added to it. The equations' own steps shrink too fast
        and point in too few directions, so the best points would soon collapse into a subspace.
        """
        move = _unit(np.clip(np.nan_to_num(aim), -1e6, 1e6))
        directions = _unit(move + rng.standard_normal(aim.shape))
        lengths = np.exp(rng.uniform(self._log_lengths[0], self._log_lengths[1], (len(aim), 1)))
        return self._origin + (lengths * directions) @ self._basis


def _unit(rows: Array) -> Array:
    """Scale each row so that the mean of its squares is 1."""
    return rows / (np.sqrt((rows * rows).mean(axis=1, keepdims=True)) + 1e-300)
