"""The search's Gaussian process, fitted to pooled readings and averaged over how noisy they may be.

A reading is a smooth function of its setting, plus the setting's own offset, plus noise. The last two make up
the scatter, and only repeats tell them apart. The constant mean and the overall scale are integrated out.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import expit, log_softmax, logsumexp, softmax

from swarmsamplers.algorithms.base import Array, Indices
from swarmsamplers.core.space.dimensions import Space
from swarmsamplers.core.surrogate.model import Model, fit
from swarmsamplers.core.surrogate.warps import Warp
from swarmsamplers.summary.results import Readings

# The scatter's variances, relative to the kernel's, and their log-normal prior.
SCATTERS = np.logspace(-8, 2, 41)
LOG_PRIOR = log_softmax(-((np.log(SCATTERS) / 2) ** 2) / 2)
# The shares of the scatter that may be noise, each with its prior probability.
NOISE_SHARES = {1.0: 0.47, 0.75: 0.47, 0.3: 0.03, 0.03: 0.01, 1e-3: 0.01, 1e-6: 0.01}
# A quadrature rule for the standard normal distribution.
_NORMAL_POINTS, _NORMAL_WEIGHTS = np.array([-(3**0.5), 0, 3**0.5]), np.array([1, 4, 1]) / 6


class Hypotheses(NamedTuple):
    """What follows from each of some sizes of the scatter and the noise, one row each."""

    log_likelihood: Array
    scale: Array  # the factor of all variances
    noise: Array  # the variance of one reading
    means: Array  # of each setting's noiseless value
    variances: Array
    left_out: Array  # each setting's value as the other settings predict it


class ReadingsModel:
    """A model of some readings. It works on warped gaps to the lowest mean, which ``to_loss`` turns back.

    Attributes:
        values: Each setting's warped mean.
        hypotheses: The results for each size of the scatter and the noise.
        weights: The posterior probability of each hypothesis.
        noise: The standard deviation of one warped reading.
        log_odds_of_scatter: How much likelier the readings are with scatter than with none.
    """

    def __init__(self, space: Space, readings: Readings, warps: Sequence[Warp], steps: int) -> None:
        self.readings, self._low = readings, readings.means.min() / 2  # halves cannot overflow
        self._width = width_of(readings)
        gaps = (readings.means / 2 - self._low) / self._width
        found = fit(space, readings.rows, gaps, warps, steps)
        self._space, self._fit, self._gaps = space, found, gaps
        self._model = Model(space, readings.rows, gaps, found)
        self.values, inverse = found.warp(gaps).values, self._model.inverse
        slopes = 1e-6 / (inverse(self.values + 1e-6) - inverse(self.values))
        self._squares = readings.counts * (slopes * (readings.deviations / 2 / self._width)) ** 2
        self.prior = self._model.prior(readings.rows, readings.rows)

        squares = self._squares.sum()
        each = [_hypotheses(self.prior, self.values, readings.counts, squares, s) for s in NOISE_SHARES]
        self.hypotheses = Hypotheses(*map(np.concatenate, zip(*each, strict=True)))
        log_prior = np.add.outer(np.log([*NOISE_SHARES.values()]), LOG_PRIOR).ravel()
        log_posterior = self.hypotheses.log_likelihood + log_prior
        self.weights = softmax(log_posterior)
        self.noise = float(np.sqrt(self.weights @ self.hypotheses.noise))
        self.log_odds_of_scatter = logsumexp(log_posterior) - self.hypotheses.log_likelihood[0]

        # Predictions elsewhere take the likeliest hypothesis alone.
        likeliest = self.weights.argmax()
        share, scatter = [*NOISE_SHARES][likeliest // len(SCATTERS)], SCATTERS[likeliest % len(SCATTERS)]
        eigenvalues, vectors, _ = _spectrum(self.prior, readings.counts, share)
        inverse_covariance = vectors / (eigenvalues + scatter) @ vectors.T
        totals = inverse_covariance.sum(axis=0)
        self._mean_weights = totals / totals.sum()
        self._precision = inverse_covariance - np.outer(totals, self._mean_weights)
        self._scale = self.hypotheses.scale[likeliest]

    @property
    def explained(self) -> float:
        """The share of the readings' variance that the model predicts for a reading that it has not seen.

        A setting's other readings predict it if there are any, and otherwise the other settings do.
        """
        counts, errors = self.readings.counts, self.values - self.weights @ self.hypotheses.left_out
        unexplained = np.where(
            counts > 1, self._squares * (counts / np.maximum(counts - 1, 1)) ** 2, errors**2
        )
        total = counts @ (self.values - np.average(self.values, weights=counts)) ** 2 + self._squares.sum()
        return float(1 - unexplained.sum() / total) if total else 1.0

    def to_loss(self, values: Array) -> Array:
        """Turn warped values into losses. A guess far beyond the readings is cut short."""
        return 2 * (self._low + self._width * np.clip(self._model.inverse(values), -0.25, 1.25))

    def to_warped(self, loss: float) -> float:
        """Turn a loss within the range of the readings into a warped value."""
        return float(np.interp((loss / 2 - self._low) / self._width, self._gaps, self.values))

    def reading_at(self, value: float) -> tuple[float, float]:
        """Return the mean and the standard deviation of the loss that is read at a noiseless warped value."""
        gaps = self._model.inverse(value + self.noise * _NORMAL_POINTS)
        mean = _NORMAL_WEIGHTS @ gaps
        deviation = np.sqrt(_NORMAL_WEIGHTS @ (gaps - mean) ** 2)
        return float(2 * (self._low + self._width * mean)), float(2 * deviation * self._width)

    def predict(self, rows: Array) -> Array:
        """Return the warped value that is expected at each row."""
        covariance = self._model.prior(rows, self.readings.rows)
        return self._mean_weights @ self.values + covariance @ (self._precision @ self.values)

    def relevances(self) -> Array:
        """Return the probability that each parameter matters at all, from the likelihood without it.

        The kernel's bowl gives every parameter some slope and curvature, which would pass for an effect. One
        that is better left out stays out, so that two which stand in for each other are not both dismissed.
        """
        rows, cost, log_odds = self.readings.rows, self._model.cost, np.zeros(len(self._space))
        for axis in range(len(self._space)):
            without = np.where(np.arange(len(self._space)) == axis, np.nan, rows)
            log_odds[axis] = Model(self._space, without, self._gaps, self._fit).cost - cost
            if log_odds[axis] < 0:
                rows, cost = without, cost + log_odds[axis]
        return expit(log_odds)

    def changes(self, origin: Array, rows: Array) -> tuple[Array, Array]:
        """Return the mean and the standard deviation of the warped value's change from a row to others."""
        rows = np.vstack((origin, rows))
        own, known = self._model.prior(rows, rows), self._model.prior(rows, self.readings.rows)
        known -= known[0].copy()
        variances = own.diagonal() - 2 * own[0] + own[0, 0] - ((known @ self._precision) * known).sum(axis=1)
        means = known @ (self._precision @ self.values)
        return means[1:], np.sqrt(self._scale * np.maximum(variances[1:], 0))


def width_of(readings: Readings) -> float:
    """Return half of the difference in loss that a model of the readings takes as a gap of 1."""
    return max(readings.means.max() / 2 - readings.means.min() / 2, readings.deviations.max()) or 1.0


def _spectrum(prior: Array, counts: Indices, share: float) -> tuple[Array, Array, Array]:
    """Diagonalise the prior, with each setting scaled so that the scatter of its mean is 1."""
    whitening = (1 - share + share / counts) ** -0.5
    eigenvalues, vectors = np.linalg.eigh(prior * whitening * whitening[:, None])
    floor = 1e-12 * eigenvalues[-1]  # below it they are rounding errors
    return np.maximum(eigenvalues, floor), vectors * whitening[:, None], whitening


def _hypotheses(prior: Array, values: Array, counts: Indices, squares: float, share: float) -> Hypotheses:
    """Solve for all `SCATTERS` at once, in the eigenvectors of the prior.

    ``squares`` is the sum of the readings' squared differences from their own setting's mean.
    """
    total, noise = counts.sum(), share * SCATTERS
    eigenvalues, vectors, whitening = _spectrum(prior, counts, share)
    precisions = 1 / (eigenvalues + SCATTERS[:, None])
    rotated, ones = values @ vectors, vectors.sum(axis=0)
    mean_precision = precisions @ ones**2
    residuals = rotated - np.outer(precisions @ (rotated * ones) / mean_precision, ones)
    misfit = (residuals**2 * precisions).sum(axis=1) + squares / noise + 1e-300
    log_determinant = np.log(mean_precision) + (total - len(values)) * np.log(noise)
    log_determinant -= np.log(precisions).sum(axis=1) + 2 * np.log(whitening).sum()

    # Rasmussen and Williams, Gaussian Processes for Machine Learning, equation 5.12.
    alphas = (residuals * precisions) @ vectors.T
    diagonals = precisions @ (vectors**2).T - ((ones * precisions) @ vectors.T) ** 2 / mean_precision[:, None]
    diagonals = np.maximum(diagonals, 1e-300)
    scale, errors = misfit / max(total - 3, 1), noise[:, None] / counts
    return Hypotheses(
        -((total - 1) * np.log(misfit) + log_determinant) / 2,
        scale,
        scale * noise,
        values - errors * alphas,
        scale[:, None] * np.maximum(errors - errors**2 * diagonals, 0),
        values - alphas / diagonals,
    )
