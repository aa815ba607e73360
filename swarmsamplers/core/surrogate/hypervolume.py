"""The expected gain in hypervolume, for any number of objectives.

Seen from the reference point, the dominated region reaches some distance in each direction, and its volume
is proportional to the mean of those distances to the power of the number of objectives (Zhang and Golovin
2020, arXiv:2006.04655). So a few random directions and posterior samples estimate the gain.
"""

import numpy as np

from swarmsamplers.algorithms.base import Array

# The number of random directions, and of candidates whose gain is averaged over all posterior samples.
DIRECTIONS, MEASURED = 256, 64
# The outer reference point lies beyond both the front and the high quantile, by this share of their distance
# from the best value.
MARGIN = 0.3
QUANTILES = (0.5, 0.9)
MIDDLE_SHARE = 0.6  # the share of trials that use the median result as their reference point


def reference_point(front: Array, typical: Array, rng: np.random.Generator) -> Array:
    """Return the median of the ``typical`` results or, now and then, a point beyond the front's ends.

    The median directs trials to trade-offs that are good in every objective. The outer point rewards
    extending the front.
    """
    median, high = np.quantile(typical, QUANTILES, axis=0)
    if rng.random() < MIDDLE_SHARE and (front < median).all(axis=1).any():
        return median
    worst = np.maximum(front.max(axis=0), high)
    return worst + MARGIN * (worst - front.min(axis=0)) + 1e-6


class HypervolumeGain:
    """Measures samples of results against a front."""

    def __init__(self, front: Array, reference: Array, rng: np.random.Generator) -> None:
        directions = np.abs(rng.standard_normal((len(reference), DIRECTIONS)))
        directions /= np.linalg.norm(directions, axis=0)
        self._reference, extent = reference, np.maximum(reference - front.min(axis=0), 1e-9)
        self._scales = (1 / (directions * extent[:, None])).astype(np.float32)
        self._reached = np.maximum(self._distances(front).max(axis=0), 0)

    def _distances(self, results: Array) -> Array:
        """How far each result's dominated box reaches in each direction."""
        margins = np.clip(self._reference - results, -1e3, 1e3).astype(np.float32)
        distances = margins[..., 0, None] * self._scales[0]
        for objective in range(1, len(self._reference)):
            np.minimum(distances, margins[..., objective, None] * self._scales[objective], out=distances)
        return np.minimum(distances, 10, out=distances)  # so that its power cannot overflow

    def log_expected(self, samples: Array) -> Array:
        """Score samples of shape (samples, rows, objectives).

        Each row is first scored by one optimistic result, halfway between its mean and its best sample. Only
        the ``MEASURED`` rows that gain most by it, or come closest to a gain, are scored on all samples.
        """
        hopeful = self._distances((samples.min(axis=0) + samples.mean(axis=0)) / 2)
        scores = np.minimum((hopeful - self._reached).max(axis=1).astype(float), 0) + self._gains(hopeful)
        best = np.argsort(-scores)[:MEASURED]
        gains = self._gains(self._distances(samples[:, best])).mean(axis=0)
        scores = np.minimum(scores, 1) - 50
        scores[best[gains > 0]] = np.log(gains[gains > 0])
        return scores

    def _gains(self, distances: Array) -> Array:
        power = len(self._reference)
        return (
            (np.maximum(distances, self._reached) ** power - self._reached**power).mean(axis=-1).astype(float)
        )
