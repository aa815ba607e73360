"""Sets of finished trials: all of them, or those that share some values."""

from collections import Counter
from collections.abc import Callable, Hashable
from itertools import islice

from swarmsamplers.core.observations import Observation
from swarmsamplers.core.population.ranking import Ranking
from swarmsamplers.core.space.dimensions import Option, Point, Space

# The surrogate learns from at most SAMPLE trials, so that its cost does not grow with the study: the best
# SAMPLE_BEST, and the latest of the others.
SAMPLE, SAMPLE_BEST = 100, 30
MAX_SUBSETS = 256  # the size of an archive's cache of subsets


class Archive:
    """The trials that ``admits`` lets in, by number and by rank. The order of adding does not matter."""

    def __init__(self, ranking: Ranking, admits: Callable[[Observation], bool] = bool) -> None:
        self.ranking, self.in_order, self.admits = ranking, ranking.in_order, admits
        self._arrivals: list[Observation] = []
        self._subsets: dict[Hashable, tuple[Archive, int]] = {}
        self._counts: tuple[Space | None, int, Counter[Option]] = None, 0, Counter()

    def __len__(self) -> int:
        return len(self.in_order)

    def add(self, trial: Observation) -> None:
        """Take in a finished trial."""
        self.ranking.add(trial)
        self._arrivals.append(trial)

    def having(self, option: Option) -> Archive:
        """Return the trials that took an option."""
        return self._subset(option, lambda trial: trial.params.get(option[0]) == option[1])

    def allowing(self, values: Point) -> Archive:
        """Return the trials that match ``values`` or lack those parameters, or all trials if none does."""

        def allows(trial: Observation) -> bool:
            return all(trial.params.get(name, value) == value for name, value in values.items())

        return (values and self._subset(frozenset(values.items()), allows)) or self

    def since(self, number: int) -> Archive:
        """Return the trials from ``number`` on, or all if there are none such."""
        return (number and self._subset(number, lambda trial: trial.number >= number)) or self

    def _subset(self, key: Hashable, test: Callable[[Observation], bool]) -> Archive:
        if key not in self._subsets:
            self._subsets[key] = Archive(type(self.ranking)(), lambda t: test(t) and self.admits(t)), 0
        subset, read = self._subsets.pop(key)
        for trial in filter(subset.admits, self._arrivals[read:]):
            subset.add(trial)
        self._subsets[key] = subset, len(self._arrivals)
        if len(self._subsets) > MAX_SUBSETS:
            del self._subsets[next(iter(self._subsets))]  # the one that was used longest ago
        return subset

    def best(self, space: Space, count: int) -> list[Observation]:
        """Return the ``count`` trials that rank highest."""
        return list(islice(self.ranking.best_first(space), count))

    def option_counts(self, space: Space) -> Counter[Option]:
        """Return how often each value of a choice, or of a short range, has been proposed."""
        _, read, counts = self._counts if self._counts[0] is space else (space, 0, Counter())
        for trial in self._arrivals[read:]:
            counts.update(space.options_in(trial.params | (trial.remapped or {})))
        self._counts = space, len(self._arrivals), counts
        return counts

    def sample(self, space: Space, among: int | None = None) -> list[Observation]:
        """Return a bounded sample of the first ``among`` trials, by rank: the best ones and the latest."""
        count = len(self) if among is None else among
        latest = self.in_order[max(count - SAMPLE, 0) : count]
        chosen = set(latest)
        if count > SAMPLE:
            chosen = set(islice(self.ranking.best_first(space, up_to=latest[-1].number), SAMPLE_BEST))
            chosen.update([trial for trial in latest if trial not in chosen][SAMPLE_BEST - SAMPLE :])
        return self.ranking.sort(chosen - self.ranking.out_of_range(space) or chosen)
