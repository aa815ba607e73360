"""The one place that says which of two results is better, and who leads."""

import math
from bisect import insort
from collections.abc import Iterable, Iterator
from itertools import islice
from operator import attrgetter
from statistics import median_high

import numpy as np

from swarmsamplers.core.observations import Observation
from swarmsamplers.core.outcomes import Outcome, Tier
from swarmsamplers.core.space.dimensions import Space

SECOND_AMONG = 64  # how far down the ranking the second leader is looked for
# An improvement counts as a gain only if it exceeds this share of the distance from the first trials' median
# loss to the best loss.
MIN_GAIN = 0.02

_number = attrgetter("number")


def _key(trial: Observation) -> tuple[int, float, tuple[float, ...], int]:
    tier, shortfall, losses = trial.outcome[:3]
    return tier, shortfall, losses, trial.number


class Ranking:
    """Orders results by tier, then by violation or progress, then by loss. The earlier trial wins a tie.

    Trials that lie outside the present ranges come last, since they cannot be run again.
    """

    def __init__(self) -> None:
        self.in_order: list[Observation] = []  # by number
        self._ranked: list[Observation] = []
        self._space: Space | None = None
        self._out_of_range: set[Observation] = set()
        self._unchecked: list[Observation] = []

    def add(self, trial: Observation) -> None:
        """Take in a finished trial."""
        insort(self.in_order, trial, key=_number)
        insort(self._ranked, trial, key=_key)
        self._unchecked.append(trial)

    def beats(self, outcome: Outcome, other: Outcome) -> bool:
        """Say whether one result is strictly better than another."""
        return outcome[:3] < other[:3]

    def sort(self, trials: Iterable[Observation]) -> list[Observation]:
        """Return some trials, best first."""
        return sorted(trials, key=_key)

    def best(self, others: Iterable[Observation] = ()) -> Observation | None:
        """Return the best trial, in any range, of those that have been added and of ``others``."""
        return min([*self._ranked[:1], *others], key=_key, default=None)

    def out_of_range(self, space: Space) -> set[Observation]:
        """Return the trials that ran in wider ranges than the present ones, and lie outside these."""
        if space is not self._space:
            self._space, self._out_of_range = space, set()
            self._unchecked = list(self._ranked) if space.narrowed else []
        if space.narrowed:
            self._out_of_range.update(trial for trial in self._unchecked if not trial.in_range(space))
        self._unchecked.clear()
        return self._out_of_range

    def best_first(self, space: Space, up_to: float = math.inf) -> Iterator[Observation]:
        """Yield the trials by rank, as they ranked when trial number ``up_to`` was the last."""
        outside = self.out_of_range(space)
        yield from (trial for trial in self._ranked if trial.number <= up_to and trial not in outside)
        yield from (trial for trial in self._ranked if trial.number <= up_to and trial in outside)

    def leaders(self, space: Space, rng: np.random.Generator) -> list[Observation]:
        """Return the first and the second leader. The first is the best trial.

        The second is the best trial that was worse than an earlier one. So, as in AVOA's code, a leader that
        is overtaken does not become the second.
        """
        trials = self.best_first(space)
        previous = first = next(trials)
        # The lowest trial number among the trials that rank higher, and among those that are strictly better.
        earliest = earliest_better = math.inf
        for trial in islice(trials, SECOND_AMONG):
            if trial.outcome.tier is Tier.FAILED:
                break
            earliest = min(earliest, previous.number)
            if self.beats(previous.outcome, trial.outcome):
                earliest_better = earliest
            if earliest_better < trial.number:
                return [first, trial]
            previous = trial
        return [first, first]

    def trials_without_gain(self, space: Space, limit: int) -> int:
        """Return for how many trials, up to ``limit``, the best result has hardly improved."""
        best = next(self.best_first(space)).outcome
        alike = [t.outcome.loss for t in self.in_order[:limit] if t.outcome[:2] == best[:2]]
        close = best.loss + MIN_GAIN * (median_high(alike or [best.loss]) - best.loss)
        ages, oldest = {trial: age for age, trial in enumerate(reversed(self.in_order[-limit:]))}, 0
        for trial in self.best_first(space):
            if oldest == limit or trial.outcome[:2] != best[:2] or trial.outcome.loss > close:
                break
            oldest = max(oldest, ages.get(trial, limit))
        return oldest
