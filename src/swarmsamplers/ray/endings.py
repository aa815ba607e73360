"""Works out how a Tune trial ended. Tune reports a finished trial and one that was stopped early alike."""

import math
import traceback
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from ray.tune.schedulers import FIFOScheduler

from swarmsamplers.core.curves import Curve
from swarmsamplers.core.outcomes import FAILED, Outcome, completed, pruned

Result = Mapping[str, Any]

TRAINING_ITERATION = "training_iteration"  # Tune adds it to every report


class Ending(NamedTuple):
    """How a trial ended, with its last value of the metric and, if it was pruned, how far it got."""

    state: Literal["complete", "pruned", "failed"]
    value: float | None = None
    progress: float = 0

    @classmethod
    def of(cls, value: Any, pruned_at: float | None = None) -> "Ending":
        """The ending of a trial whose last report was ``value``, which may be anything."""
        number = finite(value)
        if number is None:
            return cls("failed")
        return cls("complete", number) if pruned_at is None else cls("pruned", number, pruned_at)

    def outcome(self, mode: str | None, curve: Curve) -> Outcome:
        """The ending and the curve of the metric, in the swarm's terms."""
        if self.value is None:
            return FAILED
        sign = -1 if mode == "max" else 1
        loss, curve = sign * self.value, tuple(s._replace(mean=sign * s.mean) for s in curve)
        return pruned(self.progress, loss, curve) if self.state == "pruned" else completed(loss, (), curve)


@dataclass
class ProgressTracker:
    """Tracks how far trials have got, in order to tell a pruned trial from a complete one.

    A trial is pruned if a scheduler stopped it at a point that another trial has been let past, or
    short of ``max_t`` where that is given. One that returned, or met a ``stop`` condition, is complete.
    """

    max_t: float | None = None
    stop: dict[str, float] = field(default_factory=dict)
    furthest: float = 0  # the most progress after which any trial was allowed to continue
    latest: dict[str, tuple[float, float | None]] = field(default_factory=dict)  # by id: progress, value

    def set_stop_conditions(self, stop: Any) -> None:
        """Take in a run's ``stop`` argument."""
        self.stop = {key: float(limit) for key, limit in stop.items()} if isinstance(stop, dict) else {}

    def note_report(self, trial_id: str, result: Result, metric: str) -> None:
        """Note a flat report that did not stop its trial."""
        progress = step_of(result) or 0
        self.latest[trial_id] = progress, finite(result.get(metric))
        self.furthest = max(self.furthest, progress)

    def ending(self, trial_id: str, result: Result | None, metric: str, error: bool = False) -> Ending:
        """Classify a trial by its last flat report, which one stopped while paused or pending lacks.

        Tune gives no report with an error. Only ``Repeater`` does: the mean of the repeats that succeeded,
        with the error flag of whichever ended last. So a report outweighs the flag.
        """
        progress, value = self.latest.pop(trial_id, (0, None))
        if result:
            continued_at, progress, value = progress, step_of(result) or 0, result.get(metric)
            met_stop_condition = any(
                (finite(result.get(key)) or 0) >= limit for key, limit in self.stop.items() if key in result
            )
            # A function that returns has already had its last report passed on as an ordinary one.
            if progress in (0, continued_at) or met_stop_condition or type(_scheduler()) is FIFOScheduler:
                return Ending.of(value)
        short = progress <= self.furthest if self.max_t is None else progress < self.max_t
        return Ending.of(None if error and not result else value, progress if short else None)


def finite(value: Any) -> float | None:
    """Return a reported value as a float, or None if it is not a finite number."""
    try:
        return float(value) if math.isfinite(value) else None
    except (TypeError, ValueError, OverflowError, RuntimeError):  # PyTorch raises the last
        return None


def step_of(result: Result) -> float | None:
    """Return a flat report's progress in the scheduler's unit, if it states any."""
    return finite(result.get(getattr(_scheduler(), "_time_attr", TRAINING_ITERATION)))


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
