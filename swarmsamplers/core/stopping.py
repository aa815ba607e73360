"""Decides whether a running trial is unlikely to beat the leader in the end.

A trial has to be both behind the leader's curve at the same steps, and falling too slowly to reach the end of
that curve. The first condition spares trials like the leader, and the second spares slow starters.
"""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from swarmsamplers.algorithms.base import Array

JUDGED = 1 / 16, 3 / 4  # between these shares of the longest trial's steps
LEVEL_WINDOW = 0.7  # a curve's level is the mean of its reports after this share of the steps so far
# The margin for being behind: a share of the way that the leader still had to go, plus standard errors.
REMAINING_SHARE, NOISE_MARGIN = 0.1, 0.3
# The fall over each doubling of the steps that is left, as a share of the fall over the last one. It is
# greater for a curve that is still gathering speed.
SLOWING_PACE, QUICKENING_PACE = 0.5, 1.6
SURPRISES = 2  # a trial may gain so many times what the leader gained unexpectedly
LONGER = 4  # where trials differ in length, one may run so many times as long as any before
CORRELATION, WITNESSES = 0.98, 5  # of another metric with the result, over at least so many trials
DIVERGED = 3  # reports in a row that are not finite, where the leader's were


class Reports(NamedTuple):
    """A trial's finite reports, in the order of their steps."""

    steps: Array
    losses: Array

    @classmethod
    def of(cls, by_step: Mapping[int, float], sign: float) -> "Reports":
        """Turn reported values into losses."""
        steps, values = np.fromiter(by_step, float), np.fromiter(by_step.values(), float)
        rows = steps.argsort()
        rows = rows[np.abs(values[rows]) < 1e150]
        return cls(steps[rows], sign * values[rows])


class Complete(NamedTuple):
    """A complete trial's result, and its reported values by step. Both are in the study's own sign."""

    result: float
    reports: Mapping[int, float]


def is_hopeless(reports: Mapping[int, float], complete: Sequence[Complete], sign: int) -> bool:
    """Judge a running trial's reports.

    Args:
        reports: Its values by step.
        complete: Some complete trials with reports. The first is the leader.
        sign: 1 if results are minimised, and -1 if they are maximised.
    """
    if not complete:
        return False
    leader, ends = complete[0], [max(trial.reports) for trial in complete]
    if not _is_result_reported(leader):
        pairs = sign * np.array([(t.result, t.reports[end]) for t, end in zip(complete, ends, strict=True)])
        results, last_reports = pairs[(np.abs(pairs) < 1e150).all(axis=1)].T
        sign *= _agreement(results, last_reports)
    own, best = Reports.of(reports, sign), Reports.of(leader.reports, sign)
    if not (sign and len(best.steps)):
        return False
    last_finite = own.steps[-1] if len(own.steps) else -math.inf
    missed = (best.steps > last_finite) & (best.steps <= max(reports))
    if missed.sum() >= DIVERGED and sum(step > last_finite for step in reports) >= DIVERGED:
        return True
    # The objective may return its best report, and then a trial with a better one has already won.
    if len(own.steps) < 2 or own.losses.min() <= best.losses.min():
        return False
    return _trails(own, best, max(ends), LONGER if min(ends) < JUDGED[1] * max(ends) else 1)


def _is_result_reported(trial: Complete) -> bool:
    """Say whether a result is one of the trial's reports or their mean, and so of the same metric."""
    values = trial.reports.values()
    return any(math.isclose(trial.result, v, rel_tol=1e-6) for v in (sum(values) / len(values), *values))


def _agreement(results: Array, reports: Array) -> int:
    """The sign of a close correlation, among all trials and among the better half, or else 0."""
    if len(results) < WITNESSES:
        return 0
    better = results.argsort(kind="stable")[: max(len(results) // 2, WITNESSES)]
    with np.errstate(all="ignore"):
        both = np.array([np.corrcoef(results[rows], reports[rows])[0, 1] for rows in (slice(None), better)])
    return int((both > CORRELATION).all()) - int((both < -CORRELATION).all())


def _trails(own: Reports, best: Reports, last_step: float, stretch: float) -> bool:
    # Time counts from one interval before the first step, unless the steps count from about 1 already.
    first, interval = min(own.steps[0], best.steps[0]), own.steps[1] - own.steps[0]
    origin = 0 if 0 < first <= 4 * interval else first - interval
    times, end = own.steps - origin, last_step - origin
    recent = (times > LEVEL_WINDOW * times[-1]) & (own.steps >= best.steps[0])
    if not (recent.any() and JUDGED[0] * end <= times[-1] <= JUDGED[1] * end):
        return False
    leader, goal, doublings = np.interp(own.steps, *best), best.losses[-1], math.log2(end / times[-1])
    lags, leader_level = (own.losses - leader)[recent], leader[recent].mean()
    lag = min(lags.mean(), np.sort(lags)[(len(lags) - 1) // 2])  # one spike must not decide
    # What the leader gained beyond its own pace, as after a warm-up or a drop of the learning rate.
    surprise = max(leader_level - _pace(*_last_falls(times, leader)) * doublings - goal, 0)
    margin = REMAINING_SHARE * abs(leader_level - goal) + SURPRISES * surprise
    if lag <= margin + NOISE_MARGIN * _noise(best.losses) / math.sqrt(len(lags)):
        return False
    return bool(leader_level + lag - _reach(times, own.losses, doublings + math.log2(stretch)) > goal)


def _reach(times: Array, losses: Array, doublings: float) -> float:
    """How far a trial may still fall. A curve that has yet to bend falls twice as far in each doubling."""
    fall, earlier_fall = _last_falls(times, losses)
    steady = _pace(fall, earlier_fall) * doublings
    if fall <= 0 or (fall <= earlier_fall and len(times) > 2):
        return steady
    growth = fall / earlier_fall if fall / 2 < earlier_fall < fall else 2  # two reports show no bend
    return max(steady, fall * growth * (growth**doublings - 1) / (growth - 1))


def _pace(fall: float, earlier_fall: float) -> float:
    """The fall to expect from each further doubling of the time."""
    return max(fall, 0) * (SLOWING_PACE if fall < earlier_fall else QUICKENING_PACE)


def _last_falls(times: Array, losses: Array) -> tuple[float, float]:
    """The fall over the last doubling of the time, and over the one before."""
    half = max(int(times.searchsorted(times[-1] / 2, "right")), 2)
    return _fall(times, losses), _fall(times[:half], losses[:half])


def _fall(times: Array, losses: Array) -> float:
    """The least-squares fall over the last doubling of the time, from at least two reports."""
    first = min(times.searchsorted(times[-1] / 2), len(times) - 2)
    x = np.log2(times[first:])
    x -= x.mean()
    return float(-(x @ losses[first:]) / (x @ x))


def _noise(losses: Array) -> float:
    """The standard deviation of a report, from the median second difference of a curve's later half."""
    bends = np.sort(np.abs(np.diff(losses[len(losses) // 2 - 1 :], 2)))
    return float(bends[len(bends) // 2]) / (0.6745 * math.sqrt(6)) if len(bends) else 0.0
