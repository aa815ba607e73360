"""Chooses the setting to use, and estimates its value without the luck that made it look best.

One model of all settings finds the promising ones. A second is fitted to those alone, because poor settings
are often far noisier than good ones. Its posterior needs no further correction for the choice.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq
from scipy.special import ndtr

from swarmsamplers.algorithms.base import Array, Indices
from swarmsamplers.core.space.dimensions import Space
from swarmsamplers.core.surrogate import warps
from swarmsamplers.summary.regression import ReadingsModel, width_of
from swarmsamplers.summary.results import Readings

MAX_SETTINGS = 250  # in one model, so that its cost stays flat
MIN_SETTINGS = 10  # in the second model
CONTENDERS = 3  # the best settings of the first model are always in the second
OUTLIER = 6  # a setting is left out of the second if its gap to the best is so many times the lower quartile
CAUTION = 0.5  # standard deviations that count against a setting, so that one lucky reading does not decide
LOG_ODDS = 6  # against scatter, beyond which there is taken to be none
# Nor is there any if so many of the closest pairs of settings differ by under this share of the noise.
PAIRS, AGREEMENT = 8, 0.1
SMALL = 0.1  # both need the scatter to be under this share of the promising settings' range of losses


class Estimate(NamedTuple):
    """A setting's place in the readings, its expected loss with an interval, and the noise of a reading."""

    place: int
    loss: float
    interval: tuple[float, float]
    noise: float


class Overview(NamedTuple):
    """A model of the settings at some ``places``, which are all of them unless there are very many."""

    model: ReadingsModel
    places: Indices


def overview_of(space: Space, readings: Readings) -> Overview:
    """Fit the first model. A long study is sampled at random, as its best readings are the luckiest."""
    places = np.arange(len(readings.means))
    if len(places) > MAX_SETTINGS:
        shares = readings.counts / readings.counts.sum()
        places = np.sort(np.random.default_rng(0).choice(places, MAX_SETTINGS, replace=False, p=shares))
    scales = warps.unwarped, warps.square_root, warps.logarithm
    return Overview(ReadingsModel(space, readings.take(places), scales, steps=8), places)


def best_reading(readings: Readings) -> Estimate:
    """Return the best feasible setting, taken at its word."""
    place = int(readings.feasible.argmax())
    loss = float(readings.means[place])
    return Estimate(place, loss, (loss, loss), 0.0)


def estimate(space: Space, readings: Readings, overview: Overview, coverage: float) -> Estimate:
    """Choose a feasible setting, and estimate its loss."""
    places = _promising(readings, overview)
    promising = readings.take(places)
    model = ReadingsModel(space, promising, _scales(promising), steps=3)
    if not readings.deviations.any() and _shows_no_noise(model, overview.model):
        return best_reading(readings)
    means = model.weights @ model.hypotheses.means
    variances = model.weights @ (model.hypotheses.variances + (model.hypotheses.means - means) ** 2)
    best = np.where(model.readings.feasible, means + CAUTION * np.sqrt(variances), np.inf).argmin()
    mixture = model.weights, model.hypotheses.means[:, best], np.sqrt(model.hypotheses.variances[:, best])
    ends = [_quantile(*mixture, (1 + side * coverage) / 2) for side in (-1, 1)]
    (loss, noise), (low, _), (high, _) = map(model.reading_at, (means[best], *ends))
    return Estimate(int(places[best]), loss, (min(low, loss), max(high, loss)), noise)


def _scales(readings: Readings) -> list[warps.Warp]:
    """The losses as they are and, if they are positive, their logs: noise is often a share of a loss."""
    shift = readings.means[0] / 2 / width_of(readings)

    def logarithm(gaps: Array) -> warps.Warped:
        y = np.log1p(gaps / shift)
        return warps.Warped(y, -np.log(gaps + shift).sum(), lambda y: shift * np.expm1(y))

    return [warps.unwarped, logarithm] if 1e-12 < shift < 1 else [warps.unwarped]


def _promising(readings: Readings, overview: Overview) -> Indices:
    """Return the half of the settings that are predicted to be most like the best feasible one.

    Each is judged by the other settings. Its own reading would favour the lucky ones, and hide noise.
    """
    model, count = overview.model, len(readings.means)
    predicted = np.concatenate(
        [model.predict(rows) for rows in np.array_split(readings.rows, 1 + count // 2000)]
    )
    fitted = predicted.copy()
    predicted[overview.places] = model.weights @ model.hypotheses.left_out
    fitted[overview.places] = model.weights @ model.hypotheses.means
    feasible = np.flatnonzero(readings.feasible)
    contenders = feasible[fitted[feasible].argsort(kind="stable")[:CONTENDERS]]
    distances = np.abs(predicted - predicted[feasible].min())
    places = distances.argsort(kind="stable")[: np.clip(count // 2, MIN_SETTINGS, MAX_SETTINGS)]

    gaps = np.abs(readings.means / 2 - readings.means[feasible[0]] / 2)
    ascending = np.sort(gaps[gaps > 0]) if gaps.any() else gaps
    limit = OUTLIER * ascending[min(max(len(ascending) // 4, MIN_SETTINGS // 2), len(ascending) - 1)]
    places = np.union1d(places, contenders)
    places = places[gaps[places] <= limit]
    return places if readings.feasible[places].any() else np.union1d(places, feasible[:1])


def _shows_no_noise(model: ReadingsModel, overall: ReadingsModel) -> bool:
    """Say whether there is good evidence against noise, given that no repeat has differed."""
    readings = model.readings
    if readings.counts.max() > 1:
        return True
    # Noise that vanishes beside a steep objective's whole range can still decide among its best settings.
    # It would also keep the best quarter of the readings apart.
    apart = np.quantile(readings.means / 2, 0.25) - readings.means[0] / 2
    if min(model.reading_at(model.values[0])[1] / 2, apart) > SMALL * width_of(readings):
        return False
    if min(model.log_odds_of_scatter, overall.log_odds_of_scatter) < -LOG_ODDS:
        return True
    # A rugged function leaves scatter too, but unlike noise it vanishes between close settings.
    first, second = np.triu_indices(len(readings.means), 1)
    own = model.prior.diagonal()
    closest = (own[first] + own[second] - 2 * model.prior[first, second]).argsort()[:PAIRS]
    differences = (model.values[first[closest]] - model.values[second[closest]]) / model.noise
    return bool(len(closest) == PAIRS and np.mean(differences**2) / 2 < AGREEMENT**2)


def _quantile(weights: Array, means: Array, deviations: Array, probability: float) -> float:
    """Return a quantile of a mixture of normal distributions."""
    deviations = np.maximum(deviations, 1e-15)
    low, high = (means - 10 * deviations).min(), (means + 10 * deviations).max()
    return brentq(lambda x: weights @ ndtr((x - means) / deviations) - probability, low, high, xtol=1e-15)
