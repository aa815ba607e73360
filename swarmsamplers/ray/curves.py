"""Gathers the reports of running trials into curves, in the metric's own sign."""

from dataclasses import dataclass, field
from typing import Any

from swarmsamplers.core.curves import Curve, Stretch, extended, place_of
from swarmsamplers.ray.endings import step_of
from swarmsamplers.ray.objectives import Metric, Result, finite


@dataclass
class RunningCurves:
    """The last step and the curve of each running trial, by id."""

    by_id: dict[str, tuple[float, Curve]] = field(default_factory=dict)

    def note_report(self, trial_id: str, result: Result, metric: Metric) -> None:
        """Add a flat report. Of several at one step the first counts, as in Optuna."""
        if not isinstance(metric, str):  # the swarm forecasts only a single objective
            return
        step, value = step_of(result), finite(result.get(metric))
        last, curve = self.by_id.get(trial_id, (None, ()))
        if step is None or value is None or step == last:
            return
        if last is not None and step < last:  # the trial has been started again, and repeats these steps
            curve = tuple(stretch for stretch in curve if stretch.place < place_of(step))
        self.by_id[trial_id] = step, extended(curve, step, value)

    def pop(self, trial_id: str) -> Curve:
        """Return the curve of a trial that has ended, and forget it."""
        return self.by_id.pop(trial_id, (0, ()))[1]

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "RunningCurves":
        """Read the stored form of ``by_id``."""
        return cls({id: (float(step), curve_from_json(curve)) for id, (step, curve) in stored.items()})


def curve_from_json(stored: Any) -> Curve:
    """Read a stored curve."""
    return tuple(Stretch(int(place), int(reports), float(mean)) for place, reports, mean in stored)
