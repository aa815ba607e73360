"""Works out how a Tune trial ended. Tune reports a finished trial and one that was stopped early alike."""

import traceback
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from ray.tune.schedulers import FIFOScheduler

from swarmsamplers.core.outcomes import FAILED, Outcome, completed, pruned
from swarmsamplers.ray.objectives import Metric, Mode, Result, Value, finite, given, reported, signed

TRAINING_ITERATION = "training_iteration"  # Tune adds it to every report


class Ending(NamedTuple):
    """How a trial ended, with its last value of the metric and, if it was pruned, how far it got.

    With several objectives the value is a tuple, in the order of the metrics.
    """

    state: Literal["complete", "pruned", "failed"]
    value: Value | None = None
    progress: float = 0

    @classmethod
    def of(cls, value: Value | None, pruned_at: float | None = None) -> Ending:
        """The ending of a trial whose last report was ``value``. Without one it has failed."""
        if value is None:
            return cls("failed")
        return cls("complete", value) if pruned_at is None else cls("pruned", value, pruned_at)

    def outcome(self, mode: Mode | None, forecast: Value | None = None) -> Outcome:
        """The ending in the swarm's terms. ``forecast`` is what a pruned trial was expected to end with."""
        if self.value is None:
            return FAILED
        losses, expected = signed(self.value, mode), None if forecast is None else signed(forecast, mode)
        return pruned(self.progress, losses, expected) if self.state == "pruned" else completed(losses)


@dataclass
class ProgressTracker:
    """Tracks how far trials have got, in order to tell a pruned trial from a complete one.

    A trial is pruned if a scheduler stopped it at a point that another trial has been let past, or
    short of ``max_t`` where that is given. One that returned, or met a ``stop`` condition, is complete.
    ``SwarmScheduler`` says which trials it has stopped, since their steps may be on different scales.
    """

    max_t: float | None = None
    stop: dict[str, float] = field(default_factory=dict)
    furthest: float = 0  # the most progress after which any trial was allowed to continue
    latest: dict[str, tuple[float, Value | None]] = field(default_factory=dict)  # by id: progress, value

    def set_stop_conditions(self, stop: Any) -> None:
        """Take in a run's ``stop`` argument."""
        self.stop = {key: float(limit) for key, limit in stop.items()} if isinstance(stop, dict) else {}

    def note_report(self, trial_id: str, result: Result, metric: Metric) -> None:
        """Note a flat report that did not stop its trial."""
        progress = step_of(result) or 0
        self.latest[trial_id] = progress, reported(result, metric)
        self.furthest = max(self.furthest, progress)

    def ending(self, trial_id: str, result: Result | None, metric: Metric, error: bool = False) -> Ending:
        """Classify a trial by its last flat report, which one stopped while paused or pending lacks.

        Tune gives no report with an error. Only ``Repeater`` does: the mean of the repeats that succeeded,
        with the error flag of whichever ended last. So a report outweighs the flag.
        """
        progress, value = self.latest.pop(trial_id, (0, None))
        if result:
            continued_at, progress, value = progress, step_of(result) or 0, reported(result, metric)
            met_stop_condition = any(
                (finite(result.get(key)) or 0) >= limit for key, limit in self.stop.items() if key in result
            )
            # A function that returns has already had its last report passed on as an ordinary one.
            if progress in (0, continued_at) or met_stop_condition or type(_scheduler()) is FIFOScheduler:
                return Ending.of(value)
        short = progress <= self.furthest if self.max_t is None else progress < self.max_t
        short = short or trial_id in getattr(_scheduler(), "stopped", ())
        return Ending.of(None if error and not result else given(value, metric), progress if short else None)


def step_of(result: Result) -> float | None:
    """Return a flat report's progress in the scheduler's unit, if it states any."""
    return finite(result.get(getattr(_scheduler(), "_time_attr", TRAINING_ITERATION)))


def forecast_of(trial_id: str, metric: Metric) -> Value | None:
    """Return the value that a trial was expected to end with, if ``SwarmScheduler`` has stopped it."""
    return reported(getattr(_scheduler(), "stopped", {}).get(trial_id, {}), metric)


def _scheduler() -> Any:
    """The scheduler of the Tune run that is calling, or None if it cannot be found.

    Tune gives searchers and callbacks neither the scheduler nor the reason for a stop, and marks every last
    report as done. So only the call stack shows that a run has no scheduler, and thus that a trial which
    ends early by itself is complete, or in which unit a scheduler counts. Without it, progress is counted
    in iterations, and ``max_t`` or the other trials' progress decides.
    """
    for frame, _ in traceback.walk_stack(None):
        if frame.f_globals.get("__name__", "").startswith("ray.tune."):
            scheduler = getattr(frame.f_locals.get("self"), "scheduler_alg", None)
            if scheduler is not None:
                return scheduler
    return None
