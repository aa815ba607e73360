"""Foresees the result of an unfinished trial from its curve, by the complete trials that began like it.

The result is regressed on the curve's latest level and on its fall over the last doubling of the steps. The
fall is what tells a slow starter from a trial that has levelled off. Priors stand in while trials are few.
"""

from collections.abc import Sequence

import numpy as np

from swarmsamplers.algorithms.base import Array
from swarmsamplers.core.curves import STRETCHES_PER_DOUBLING, Curve
from swarmsamplers.core.outcomes import Outcome

NEIGHBOURS = 8
SAME_METRIC = 0.2  # reports are taken for the result's own metric if they end within this share of it
OTHER_METRIC_TRIALS, OTHER_METRIC_CORRELATION = 5, 0.8  # what it takes to trust reports of another metric
# The priors on the coefficients, for each doubling of the steps that is left. A lead is expected to last.
LEVEL_SPREAD = 0.05
FALL, FALL_SPREAD = 0.4, 0.2  # as a share of the fall over the last doubling
NOISE = 0.5  # the prior's residual, as a share of how far the complete trials still had to go


def forecast(curves: Sequence[Curve], complete: Sequence[Outcome], rate: float = 1.0) -> tuple[Array, Array]:
    """Return the mean and the standard deviation of each curve's final loss.

    No curve may be empty. ``rate`` is the complete trials' :func:`exchange_rate`.
    """
    results = np.clip([outcome.loss for outcome in complete], -1e150, 1e150)
    ends = np.array([outcome.curve[-1] for outcome in complete])
    unit = max(np.abs(results).max(), 1e-150)
    results, exchange = results / unit, rate / unit

    # Each array has a row for each curve. The fall is over the same stretches for it and the complete trials.
    now = np.array([curve[-1].place for curve in curves])
    starts = [
        next((s for s in c[::-1] if s.place <= c[-1].place - STRETCHES_PER_DOUBLING), c[0]) for c in curves
    ]
    places = np.array([now, [start.place for start in starts]])
    own = exchange * np.array([[curve[-1].mean for curve in curves], [start.mean for start in starts]])
    others = exchange * np.stack([np.interp(places, *np.array(o.curve).T[::2]) for o in complete], axis=-1)
    level = others[0] - own[0, :, None]
    fall = others[1] - own[1, :, None] - level

    nearest = (level**2 + fall**2).argsort(axis=1, kind="stable")[:, :NEIGHBOURS]
    x = np.stack([np.take_along_axis(part, nearest, axis=1) for part in (level, fall)], axis=-1)
    y, count = results[nearest], nearest.shape[1]
    left = np.maximum(np.median(ends[:, 0]) - now, 0) / STRETCHES_PER_DOUBLING
    centre = np.column_stack((np.ones(len(now)), -FALL * left))
    spread = np.outer(left, (LEVEL_SPREAD, FALL_SPREAD)) + 0.1

    # Bayesian regression about the neighbours' mean, with a flat prior on the intercept.
    x_mean, y_mean = x.mean(axis=1), y.mean(axis=1)
    x = (x - x_mean[:, None]) * spread[:, None]
    residuals = y - y_mean[:, None] - np.einsum("cnk,ck->cn", x, centre / spread)
    to_go = np.take_along_axis(others[0] - exchange * ends[:, 2], nearest, axis=1)
    prior = NOISE**2 * (to_go**2).mean(axis=1) + 1e-20
    noise, gram = (prior + (residuals**2).sum(axis=1)) / count, x.transpose(0, 2, 1) @ x
    for _ in range(2):  # the noise and the coefficients depend on each other
        covariance = np.linalg.inv(
            gram / np.maximum(noise, 1e-10 * gram.trace(axis1=1, axis2=2))[:, None, None] + np.eye(2)
        )
        shift = np.einsum("ckl,cnl,cn->ck", covariance, x, residuals) / noise[:, None]
        unexplained = residuals - np.einsum("cnk,ck->cn", x, shift)
        noise = (prior + (unexplained**2).sum(axis=1)) / (count - 2 + covariance.trace(axis1=1, axis2=2))
    at = -x_mean * spread
    mean = y_mean + (at * (centre / spread + shift)).sum(axis=1)
    variance = noise * (1 + 1 / count) + np.einsum("ck,ckl,cl->c", at, covariance, at)
    return unit * mean, unit * np.sqrt(variance)


def exchange_rate(complete: Sequence[Outcome]) -> float:
    """How much the result changes with the reports: 1 for one metric, and 0 if they are not seen to agree."""
    results, reports = np.clip([(o.loss, o.curve[-1].mean) for o in complete], -1e150, 1e150).T
    if np.median(np.abs(reports - results)) <= SAME_METRIC * np.median(np.abs(results)):
        return 1.0
    return regression_slope(results, reports)


def regression_slope(results: Array, reports: Array, correlation: float = OTHER_METRIC_CORRELATION) -> float:
    """The slope of some trials' final losses on their last reports, or 0 unless the two clearly agree.

    They must agree among the better half too: most metrics tell good from bad, but few rank the good alike.
    """
    if len(results) < OTHER_METRIC_TRIALS:
        return 0.0
    better = results.argsort(kind="stable")[: max(len(results) // 2, OTHER_METRIC_TRIALS)]
    slope = _close_slope(results, reports, correlation)
    among_better = _close_slope(results[better], reports[better], correlation)
    return slope if np.sign(slope) == np.sign(among_better) else 0.0


def _close_slope(y: Array, x: Array, correlation: float) -> float:
    y, x = y - y.mean(), x - x.mean()
    spreads = np.linalg.norm(y), np.linalg.norm(x)
    if abs(y @ x) <= correlation * spreads[0] * spreads[1] or min(spreads) < 1e-100:
        return 0.0
    return float(y @ x / spreads[1] ** 2)
