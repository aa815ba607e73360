"""Reads what Tune's trials cost from their reports."""

import time
from typing import Any, Literal

from ray.tune.result import TIME_TOTAL_S

from swarmsamplers.ray.objectives import Result, finite

CostOption = str | Literal[False] | None


def cost_metric(cost: Any) -> str:
    """Return the reported metric that a ``cost`` option stands for. Unless it names one, that is the time."""
    if cost is None or cost is False or (isinstance(cost, str) and cost == "time"):
        return str(TIME_TOTAL_S)
    if not (isinstance(cost, str) and cost):
        raise ValueError(
            f'cost={cost!r} is not valid: give "time", the name of a metric that the trainable reports, '
            "or False never to weigh cost."
        )
    return cost


class CostMeter:
    """What the running trials have cost so far. Until a trial reports its time, the clock is read."""

    def __init__(self, metric: str) -> None:
        self.metric = metric
        self._reported: dict[str, float] = {}
        self._began: dict[str, float] = {}

    def start(self, trial_id: str) -> None:
        """Note that a trial has been handed to Tune."""
        if self.metric == TIME_TOTAL_S:
            self._began[trial_id] = time.monotonic()

    def note_report(self, trial_id: str, report: Result) -> None:
        """Take in a flat report."""
        if (cost := finite(report.get(self.metric)) or 0) > 0:
            self._reported[trial_id] = cost

    def running(self) -> dict[str, float]:
        """Return the cost so far of each running trial that has any."""
        now = time.monotonic()
        return {trial_id: now - began for trial_id, began in self._began.items()} | self._reported

    def end(self, trial_id: str, report: Result) -> float | None:
        """Return a trial's whole cost, from its last report if that has one."""
        self.note_report(trial_id, report)
        self._began.pop(trial_id, None)
        return self._reported.pop(trial_id, None)
