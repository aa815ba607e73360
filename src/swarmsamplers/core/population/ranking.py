"""The one place that says which of two results is better, and who leads."""

import math
from bisect import insort
from collections.abc import Iterable, Iterator
from itertools import islice

from swarmsamplers.core.observations import Observation
from swarmsamplers.core.outcomes import Outcome, Tier
from swarmsamplers.core.space.dimensions import Space

SECOND_AMONG = 64  # how far down the ranking the second leader is looked for


def _key(trial: Observation) -> tuple[int, float, float, int]:
    tier, shortfall, loss = trial.outcome[:3]
    return tier, shortfall, loss, trial.number


class Ranking:
    """Orders results by tier, then by violation or progress, then by loss. The earlier trial wins a tie.

    Trials that lie outside the present ranges come last, since they cannot be run again.
    """

    def __init__(self) -> None:
        self._ranked: list[Observation] = []
        self._space: Space | None = None
        self._out_of_range: set[Observation] = set()
        self._unchecked: list[Observation] = []

    def add(self, trial: Observation) -> None:
        """Take in a finished trial."""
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

    def best_first(self, space: Space) -> Iterator[Observation]:
        """Yield all trials by rank."""
        outside = self.out_of_range(space)
        yield from (trial for trial in self._ranked if trial not in outside)
        yield from (trial for trial in self._ranked if trial in outside)

    def leaders(self, space: Space) -> tuple[Observation, Observation]:
        """Return the best trial, and as in AVOA's code the best of those that came after a better one."""
        trials = self.best_first(space)
        previous = first = next(trials)
        earliest = earliest_better = math.inf  # numbers, among the trials that rank higher
        for trial in islice(trials, SECOND_AMONG):
            if trial.outcome.tier is Tier.FAILED:
                break
            earliest = min(earliest, previous.number)
            if self.beats(previous.outcome, trial.outcome):
                earliest_better = earliest
            if earliest_better < trial.number:
                return first, trial
            previous = trial
        return first, first
