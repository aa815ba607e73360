"""The surrogate's interface: `fit` finds how to model some values, and a `Model` predicts them.

Rows are points of the unit cube as they run, with NaN for a parameter that is not asked for. They come
best first.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from swarmsamplers.algorithms.base import Array
from swarmsamplers.core.space.dimensions import Space
from swarmsamplers.core.surrogate.features import feature_counts, to_features
from swarmsamplers.core.surrogate.gaussian_process import (
    DEFAULT_EFFORT,
    Effort,
    Kernel,
    Posterior,
    fit_kernel,
)
from swarmsamplers.core.surrogate.warps import Warp, unwarped


class Fit(NamedTuple):
    """The kernel, and the warp of the values, that explain them best. It serves for similar values too."""

    kernel: Kernel
    warp: Warp = unwarped


def fit(
    space: Space,
    rows: Array,
    values: Array,
    warps: Sequence[Warp] = (unwarped,),
    effort: Effort = DEFAULT_EFFORT,
    held: int = 0,
) -> Fit:
    """Fit a kernel under each warp, and keep the likeliest. ``held`` parameters are equal in all rows."""
    # In a conditional space, the parameters that one trial has set the scale of the distances.
    varying = max(1.0, (~np.isnan(rows)).sum() / max(len(rows), 1) - held)
    x, counts, fits = to_features(rows, space), feature_counts(space), []
    for warp in warps:
        y, log_jacobian, _ = warp(values)
        kernel = fit_kernel(x, y, counts, space.choices, varying, effort)
        fits.append((kernel.cost - log_jacobian, Fit(kernel, warp)))
    return min(fits, key=lambda pair: pair[0])[1]


class Model:
    """Predicts warped values. Rows beyond the values are pending: they leave less to learn nearby.

    Attributes:
        fitted: The predicted mean at each of the rows.
        noise: The variance of one reading.
        inverse: Turns warped values back into the given ones.
    """

    def __init__(self, space: Space, rows: Array, values: Array, fit: Fit) -> None:
        y, _, self.inverse = fit.warp(values)
        self._space, self._posterior = space, Posterior(fit.kernel, to_features(rows, space), y)
        self.fitted, self.noise = self._posterior.fitted, self._posterior.noise

    def predict(self, rows: Array) -> tuple[Array, Array]:
        """Return the mean and the variance of the noiseless value at each row."""
        return self._posterior.predict(to_features(rows, self._space))
