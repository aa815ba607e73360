"""Puts learning curves on one time axis, so that trials are compared at the same stage of their runs."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from swarmsamplers.algorithms.base import Array
from swarmsamplers.core.learning_curve import LearningCurve, Stretch

# A trial is judged from this share of the typical trial's time, to this share of the longest one's.
JUDGED_FROM, JUDGED_UNTIL = 1 / 16, 3 / 4
MAX_LONGER = 4  # where trials differ in length, one may run up to so many times as long as any before


class TimedCurve(NamedTuple):
    """A curve's mean losses, by objective, at the middle of each stretch."""

    times: Array
    levels: Array

    def at(self, times: Array) -> list[Array]:
        """Interpolate each objective. Beyond its ends the curve is level."""
        return [np.interp(times, self.times, levels) for levels in self.levels]


class Timeline:
    """The complete trials' curves over time, which is either the step or the number of reports.

    Attributes:
        lines: The curves, with each objective's reports multiplied by its slope, to be in the loss's unit.
        horizon: The latest time at which a running trial may be expected to end.
        adds_up: By objective, whether it has only ever risen, as the seconds spent so far do.
    """

    def __init__(self, curves: Sequence[LearningCurve], slopes: Array, by_step: bool) -> None:
        self._slopes, self._by_step = slopes, by_step
        # Time begins one interval before the first report, so that steps may count on from a checkpoint.
        starts = [2 * c.stretches[0].last_step - c.stretches[1].last_step for c in curves if c.reports > 1]
        self._origin = min(np.median(starts or 0), min(curve.last_step for curve in curves) - 1e-3)
        ends = np.array([c.last_step - self._origin if by_step else c.reports for c in curves])
        self._spread = np.log(ends).std().round(6)
        self._earliest, self._latest = JUDGED_FROM * np.median(ends), JUDGED_UNTIL * ends.max()
        self.horizon = ends.max() * min(ends.max() / ends.min(), MAX_LONGER)
        self.lines = [self.line(curve.stretches) for curve in curves]
        self.adds_up = np.all([(np.diff(line.levels) > 0).all(axis=1) for line in self.lines], axis=0)

    @classmethod
    def most_alike(cls, curves: Sequence[LearningCurve], slopes: Array) -> list[Timeline]:
        """Return the timeline on which the trials end more alike, or both in a tie.

        Steps may count updates or seconds, whose total varies from trial to trial while the number of
        reports does not. Or the total may be fixed, and the number of reports vary.
        """
        both = [cls(curves, slopes, by_step) for by_step in (True, False)]
        return [each for each in both if each._spread <= min(other._spread for other in both)]

    def line(self, stretches: Sequence[Stretch]) -> TimedCurve:
        """Put a curve on this timeline."""
        sizes, steps, _, means, *_ = zip(*stretches, strict=True)
        counts = np.cumsum(sizes) - np.subtract(sizes, 1) / 2
        return TimedCurve(
            np.subtract(steps, self._origin) if self._by_step else counts, (self._slopes * means).T
        )

    def is_judged(self, line: TimedCurve) -> NDArray[np.bool]:
        """Say of each of a curve's times whether it may be judged there. A forecast needs one doubling."""
        times = line.times
        return np.asarray(
            (times[0] > 0) & (times >= max(self._earliest, 2 * times[0])) & (times <= self._latest)
        )

    def has_time_to_judge(self) -> bool:
        """Say whether any of the complete trials reported at a time when it could have been judged."""
        return any(self.is_judged(line).any() for line in self.lines)
