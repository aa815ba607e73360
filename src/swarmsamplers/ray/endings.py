"""Works out how a Tune trial ended. Tune reports a finished trial and one that was stopped early alike."""

import math
import traceback
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from ray.air.constants import TRAINING_ITERATION
from ray.tune.execution.tune_controller import TuneController
from ray.tune.schedulers import FIFOScheduler

from swarmsamplers.core.outcomes import FAILED, Outcome, completed, pruned

Result = Mapping[str, Any]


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

    def outcome(self, mode: str | None) -> Outcome:
        """What the ending is worth to the swarm."""
        if self.value is None:
            return FAILED
        loss = -self.value if mode == "max" else self.value
        return pruned(self.progress, loss) if self.state == "pruned" else completed(loss)


@dataclass
class Referee:
    """Follows the reports after which trials went on, and so knows when one has been cut short.

    A trial is pruned if a scheduler stopped it at a point that another trial has been let past, or
    short of ``max_t`` where that is given. One that returned, or met a ``stop`` condition, is complete.
    """

    max_t: float | None = None
    stop: dict[str, float] = field(default_factory=dict)
    furthest: float = 0
    latest: dict[str, tuple[float, float | None]] = field(default_factory=dict)  # progress and value

    def stop_at(self, stop: Any) -> None:
        """Take in a run's ``stop`` argument."""
        self.stop = {key: float(limit) for key, limit in stop.items()} if isinstance(stop, dict) else {}

    def went_on(self, trial_id: str, result: Result, metric: str) -> None:
        """Note a flat report that did not stop its trial."""
        progress = _progress(result, _scheduler())
        self.latest[trial_id] = progress, finite(result.get(metric))
        self.furthest = max(self.furthest, progress)

    def ending(self, trial_id: str, result: Result | None, metric: str, error: bool = False) -> Ending:
        """Judge a trial by its last flat report. One that was stopped while paused or pending has none."""
        progress, value = self.latest.pop(trial_id, (0, None))
        if result:
            scheduler, passed = _scheduler(), progress
            progress, value = _progress(result, scheduler), result.get(metric)
            met = any(
                (finite(result.get(key)) or 0) >= limit for key, limit in self.stop.items() if key in result
            )
            if progress in (0, passed) or met or type(scheduler) is FIFOScheduler:
                return Ending.of(None if error else value)
        short = progress <= self.furthest if self.max_t is None else progress < self.max_t
        return Ending.of(None if error else value, progress if short else None)


def finite(value: Any) -> float | None:
    """Return a reported value as a float, or None if it is not a finite number."""
    try:
        return float(value) if math.isfinite(value) else None
    except (TypeError, ValueError, OverflowError, RuntimeError):  # the last is a tensor's
        return None


def _progress(result: Result, scheduler: Any) -> float:
    return finite(result.get(getattr(scheduler, "_time_attr", TRAINING_ITERATION))) or 0


def _scheduler() -> Any:
    """The scheduler of the Tune run that is calling, if one is. Tune does not pass it on.

    Without it, trials that end themselves at different lengths could not be told from pruned ones.
    """
    for frame, _ in traceback.walk_stack(None):
        if frame.f_globals.get("__name__") == TuneController.__module__ and "self" in frame.f_locals:
            return frame.f_locals["self"].scheduler_alg
    return None
