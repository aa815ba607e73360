"""A trial's learning curve, kept small by averaging its reports over stretches of growing length."""

import math
from collections.abc import Sequence
from typing import NamedTuple

STRETCHES_PER_DOUBLING = 4  # new stretches each time the number of reports doubles

Losses = tuple[float, ...]  # one for each objective


class Stretch(NamedTuple):
    """A summary of consecutive reports. Averaging them also damps their noise."""

    size: int
    mean_step: float
    last_step: float
    mean: Losses
    least: Losses
    last: Losses


class LearningCurve(NamedTuple):
    """The stretches of the finite reports. A gap is a run of reports that are not finite."""

    stretches: tuple[Stretch, ...] = ()
    reports: int = 0
    gap: int = 0  # since the last finite report
    longest_gap: int = 0

    @property
    def last_step(self) -> float:
        """The step of the last finite report."""
        return self.stretches[-1].last_step if self.stretches else -math.inf

    @property
    def closed(self) -> tuple[Stretch, ...]:
        """The stretches that no further report will change."""
        is_full = _place(self.reports + 1) > _place(self.reports)
        return self.stretches if is_full else self.stretches[:-1]

    def extended(self, step: float, losses: Sequence[float]) -> LearningCurve:
        """Return the curve with one more report, at a later step."""
        if not all(abs(loss) < 1e150 for loss in losses):
            return self._replace(gap=self.gap + 1, longest_gap=max(self.longest_gap, self.gap + 1))
        last, closed = tuple(losses), self.closed
        stretch = Stretch(1, step, step, last, last, last)
        if len(closed) < len(self.stretches):
            before = self.stretches[-1]
            size = before.size + 1
            mean_step = before.mean_step + (step - before.mean_step) / size
            mean = tuple(old + (new - old) / size for old, new in zip(before.mean, last, strict=True))
            stretch = Stretch(
                size, mean_step, step, mean, tuple(map(min, before.least, last, strict=False)), last
            )
        return LearningCurve((*closed, stretch), self.reports + 1, 0, self.longest_gap)


def _place(reports: int) -> int:
    return int(STRETCHES_PER_DOUBLING * math.log2(reports + 1))
