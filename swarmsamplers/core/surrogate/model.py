"""The surrogate's interface: `fit` finds how to model some values, and a `Model` predicts them.

Rows are points of the unit cube as they run, with NaN for a parameter that is not asked for. They come
best first.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from swarmsamplers.algorithms.base import Array, Indices
from swarmsamplers.core.space.dimensions import Space
from swarmsamplers.core.surrogate.features import feature_counts, to_features
from swarmsamplers.core.surrogate.gaussian_process import NOISE, STEPS, Kernel, Posterior, fit_kernel
from swarmsamplers.core.surrogate.warps import Warp, unwarped

IDLE_LENGTH = 5  # an idle parameter's length scale is so many times the shortest,
IDLE_EFFECT = 6  # and its predicted effect is under so many standard deviations
_LINE = np.linspace(0, 1, 5)


class Fit(NamedTuple):
    """The kernel and the warp that best explain some values. It can be reused for similar values."""

    kernel: Kernel
    warp: Warp = unwarped


def fit(
    space: Space,
    rows: Array,
    values: Array,
    warps: Sequence[Warp] = (unwarped,),
    steps: int = STEPS,
    noise: float = NOISE,
) -> Fit:
    """Fit a kernel under each warp, with a round bowl and without, and keep the likeliest."""
    # In a conditional space, distances scale with the number of parameters in a typical trial.
    varying = max(1.0, (~np.isnan(rows)).sum() / max(len(rows), 1))
    x, counts, fits = to_features(rows, space), feature_counts(space), []
    for warp in warps:
        y, log_jacobian, _ = warp(values)
        for is_round in (False, True):
            kernel = fit_kernel(x, y, counts, varying, is_round, steps, noise)
            fits.append((kernel.cost - log_jacobian, Fit(kernel, warp)))
    return min(fits, key=lambda pair: pair[0])[1]


class Model:
    """Predicts warped values. Rows that have no value are pending: they only lower the variance nearby.

    A ``guess`` of the values' variance keeps the model from being overconfident when it has few values.

    Attributes:
        fitted: The predicted mean at each of the rows.
        noise: The variance of one reading.
        cost: The negative log likelihood of the warped values, less a constant.
        inverse: Turns warped values back into the given ones.
    """

    def __init__(self, space: Space, rows: Array, values: Array, fit: Fit, guess: float = 0) -> None:
        y, _, self.inverse = fit.warp(values)
        self._space, self._posterior = space, Posterior(fit.kernel, to_features(rows, space), y, guess)
        self._lengths = fit.kernel.lengths
        self.fitted, self.noise = self._posterior.fitted, self._posterior.noise
        self.cost = self._posterior.cost

    def predict(self, rows: Array) -> tuple[Array, Array]:
        """Return the mean and the variance of the noiseless value at each row."""
        return self._posterior.predict(to_features(rows, self._space))

    def prior(self, rows: Array, others: Array) -> Array:
        """Return the covariance of two sets of rows before any value is known, up to a common factor."""
        return self._posterior.prior(to_features(rows, self._space), to_features(others, self._space))

    def steps(self, order: Indices) -> Array:
        """Return how clearly the values rise at each place in an ``order`` of their rows, as t statistics."""
        return self._posterior.steps(order)

    def idle(self, row: Array) -> NDArray[np.bool_]:
        """Say of each parameter whether it is idle: it shows no effect along its axis through ``row``.

        Choices and short ranges never count as idle.
        """
        lengths = self._lengths[feature_counts(self._space).cumsum() - 1]
        idle: NDArray[np.bool_] = (lengths > IDLE_LENGTH * lengths.min()) & ~np.isnan(row)
        idle &= [name not in self._space.enumerated for name in self._space.names]
        if idle.any():
            lines = np.where(np.eye(len(row), dtype=bool)[idle, None], _LINE[:, None], row)
            mean, variance = np.reshape(self.predict(lines.reshape(-1, len(row))), (2, -1, len(_LINE)))
            idle[idle] = np.ptp(mean, axis=1) < IDLE_EFFECT * np.sqrt(variance.max(axis=1))
        return idle
