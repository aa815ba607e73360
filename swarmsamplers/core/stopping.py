"""Decides whether a running trial is unlikely to end on the front, which with one objective is the leader.

A trial's *deficit* to a rival on the front is the smaller of two gaps: how far it is behind the rival now,
and how far its curve, carried on, ends above the rival's. No curve shows a gain that has yet to begin, so the
study checks these forecasts in three ways:

- The deficit has to exceed the most that the best trials gained beyond their own forecasts.
- It needs a precedent: a trial that had at least half that deficit, and ran to its end.
- A few trials are never stopped, so that a late winner can come to light.

The search is told where a stopped trial was expected to end, so that it can tell a near miss from a poor one.
"""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import moocore
import numpy as np
from numpy.typing import NDArray

from swarmsamplers.algorithms.base import Array
from swarmsamplers.core.learning_curve import LearningCurve, Losses, Stretch
from swarmsamplers.core.timeline import Timeline

SPARED_EVERY = 20  # one trial in so many is never stopped
BEST, LATEST = 3, 20  # so many complete trials check the forecasts, and so many serve as precedents
DIVERGED = 3  # a trial stops after so many more NaN or infinite reports in a row than any complete one had
# Reports of another metric count once they correlate so closely with the results of at least so many trials.
CORRELATION, MIN_PAIRS = 0.98, 5


class CompleteTrial(NamedTuple):
    """A complete, feasible trial with finite losses."""

    losses: Losses
    curve: LearningCurve


def is_spared(number: int) -> bool:
    """Say whether a trial runs to its end whatever its curve, as a check on the verdicts."""
    return number % SPARED_EVERY == SPARED_EVERY - 1


def needed_rows(losses: Sequence[Losses]) -> list[int]:
    """Return which of the complete trials, given from first to latest, a :class:`Judge` needs."""
    if not losses:
        return []
    table, latest = np.array(losses), range(len(losses))[-LATEST:]
    return sorted({*_front(table), *_best(table).ravel().tolist(), *latest})


class Judge:
    """Gives verdicts on running trials, from some complete ones, which are given from first to latest.

    Attributes:
        obstacle: What keeps it from judging any trial, with the remedy, or None.
    """

    def __init__(self, complete: Sequence[CompleteTrial]) -> None:
        complete = [trial for trial in complete if trial.curve.reports]
        self._curves = curves = [trial.curve for trial in complete]
        self.obstacle: str | None = None
        if not complete:
            self.obstacle = (
                "no trial with reports has ended with a finite, feasible result, so there is none to compare "
                "with. Report each objective at every step, and enqueue a trial that is known to work."
            )
            return
        self._losses = losses = np.array([trial.losses for trial in complete])
        self._front, self._best = _front(losses), _best(losses)
        slopes = np.array([_slope(column, curves, objective) for objective, column in enumerate(losses.T)])
        self._timelines = Timeline.most_alike(curves, slopes)
        if not slopes.all():
            which = f" of objective {np.abs(slopes).argmin()}" if len(slopes) > 1 else ""
            self.obstacle = (
                f"the reports{which} are of another metric than the result, and do not rank the trials as "
                "it does. Report the value that the objective returns; of folds, the mean so far."
            )
        elif not all(timeline.has_time_to_judge() for timeline in self._timelines):
            self.obstacle = (
                "the trials report too seldom to be judged before they are nearly done. Report at least "
                "three times, at even intervals."
            )

    def is_hopeless(self, curve: LearningCurve) -> bool:
        """Judge a running trial. The verdict is the same however seldom it is asked for."""
        if self.obstacle:
            return False
        if curve.gap >= DIVERGED + max(other.longest_gap for other in self._curves):
            return not (curve.stretches and self._has_won(curve.stretches).all())
        return bool(_beaten_ending(self, curve.closed) and _beaten_ending(self, curve.stretches))

    def forecast(self, curve: LearningCurve) -> Losses | None:
        """Return the losses that a hopeless trial would have ended with, or None if it has diverged."""
        return None if curve.gap else _beaten_ending(self, curve.stretches)

    def warning(self, name: str, stopped: Sequence[bool]) -> str | None:
        """Say why nothing is being pruned, if it is time to. ``stopped`` tells that of each ended trial."""
        if self.obstacle and len(stopped) >= LATEST and not any(stopped[-LATEST:]):
            return f"{name} has pruned none of the last {LATEST} trials, because {self.obstacle}"
        return None

    def _beaten_ending_on(self, timeline: Timeline, stretches: Sequence[Stretch]) -> Losses | None:
        """Return the losses that the trial is expected to end with if a rival beats it, or else None."""
        line, rivals = timeline.line(stretches), self._front
        if not timeline.is_judged(line)[-1]:
            return None
        before, now = line.times[-2:]
        # These arrays are by trial and objective. The running trial is the last.
        times = np.array([now / 8, now / 4, now / 2, before, now, math.inf])
        levels = np.array([each.at(times) for each in (*timeline.lines, line)]).transpose(2, 0, 1)
        eighth, quarter, half, previous, level, final = levels
        doublings = math.log2(timeline.horizon / now)
        forecast = _forecast(quarter, half, level, doublings)
        surprise = forecast - final
        if now / 4 >= line.times[0]:  # this trial may start twice as late as the best did
            surprise = np.maximum(surprise, _forecast(eighth, quarter, half, doublings + 1) - final)
        of_best = np.take_along_axis(surprise, self._best, axis=0).max(axis=0, initial=0)

        # These are by rival and objective. The latest complete trials have deficits as the running one does.
        lags = level[-LATEST - 1 :, None] - level[rivals]
        shortfalls = forecast[-LATEST - 1 :, None] - final[rivals]
        deficits = np.where(timeline.adds_up, lags, np.minimum(lags, shortfalls))
        deficit, precedent = deficits[-1], deficits[:-1].max(axis=0)
        was_behind = previous[-1] - previous[rivals]  # so that one spike does not decide
        excess = np.minimum(deficit - np.maximum(surprise[rivals], of_best), was_behind)

        beats = ((excess >= 0) & (deficit <= 2 * precedent)).all(axis=1) & (excess > 0).any(axis=1)
        beats &= [timeline.lines[row].times[0] <= before for row in rivals]
        if not (beats.any() and (beats & ~self._has_won(stretches)).any()):
            return None
        # The deficit gives a slow starter the benefit of every doubt, and the present lag gives it none.
        return tuple((self._losses[rivals] + (deficit + lags[-1]) / 2)[beats].mean(axis=0).tolist())

    def _has_won(self, stretches: Sequence[Stretch]) -> NDArray[np.bool]:
        """By rival: whether the objective returns its best report, and one of these is better than that."""
        results = self._losses[self._front]
        least = [_least(self._curves[row].stretches) for row in self._front]
        wins = np.isclose(results, least, rtol=1e-6, atol=0) & (_least(stretches) < results)
        return np.asarray(wins.any(axis=1))


@lru_cache(maxsize=256)  # the closed stretches stay the same for many reports
def _beaten_ending(judge: Judge, stretches: tuple[Stretch, ...]) -> Losses | None:
    """Return where a trial is expected to end, if it is beaten on every timeline."""
    if len(stretches) < 2:
        return None
    for timeline in judge._timelines:
        if not (ending := judge._beaten_ending_on(timeline, stretches)):
            return None
    return ending


def _forecast(at_a_quarter: Array, at_half: Array, level: Array, doublings: float) -> Array:
    """Carry a curve on. Its fall keeps growing or shrinking from one doubling of the time to the next.

    That is exact for a power law. The growth is at most 2, which is that of a straight line.
    """
    fall, earlier_fall = np.maximum(at_half - level, 0), at_a_quarter - at_half
    growth = fall / np.maximum(np.maximum(earlier_fall, fall / 2), 1e-300)
    growth = np.where(np.abs(growth - 1) < 1e-6, 1 + 1e-6, growth)  # the sum below divides by growth - 1
    return level - fall * growth * (growth**doublings - 1) / (growth - 1)


def _slope(losses: Array, curves: Sequence[LearningCurve], objective: int) -> float:
    """Return how much an objective's result rises with each unit of its reports, or 0 if that is unclear."""
    reported = 0
    for loss, curve in zip(losses.tolist(), curves, strict=True):
        values = [part[objective] for stretch in curve.stretches for part in (stretch.last, stretch.least)]
        values.append(sum(s.size * s.mean[objective] for s in curve.stretches) / curve.reports)
        reported += any(math.isclose(loss, value, rel_tol=1e-6) for value in values)
    if 2 * reported >= len(curves):  # the result is one of the reports, or their mean
        return 1
    if len(curves) < MIN_PAIRS:
        return 0
    # Most metrics tell good from bad, but few rank the good alike. So the better half has to agree too.
    reports = np.array([curve.stretches[-1].last[objective] for curve in curves])
    halves = slice(None), losses.argsort(kind="stable")[: max(len(losses) // 2, MIN_PAIRS)]
    with np.errstate(all="ignore"):
        both = np.array([np.corrcoef(losses[rows], reports[rows])[0, 1] for rows in halves])
    sign = int((both > CORRELATION).all()) - int((both < -CORRELATION).all())
    return sign and sign * float(losses.std() / reports.std())


def _front(losses: Array) -> list[int]:
    return np.flatnonzero(moocore.is_nondominated(losses)).tolist()


def _best(losses: Array) -> NDArray[np.intp]:
    """The rows of the best few trials in each objective."""
    return losses.argsort(axis=0, kind="stable")[:BEST]


def _least(stretches: Sequence[Stretch]) -> Array:
    return np.min([stretch.least for stretch in stretches], axis=0)
