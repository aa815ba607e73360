"""Sets of finished trials: all of them, or those that share some values."""

from collections import Counter
from itertools import islice

from swarmsamplers.core.observations import Observation
from swarmsamplers.core.population.ranking import Ranking
from swarmsamplers.core.space.dimensions import Point, Space

MAX_SUBSETS = 256  # kept between trials

Option = tuple[str, float]  # a parameter's name and one of its values


class Archive:
    """Trials, both by number and by rank. The order in which they are added does not matter.

    It holds only trials that have the ``required`` values, and no other value of a ``pinned`` parameter.
    """

    def __init__(self, ranking: Ranking, required: Point | None = None, pinned: Point | None = None) -> None:
        self.ranking, self.required, self.pinned = ranking, required or {}, pinned or {}
        self.in_order = ranking.in_order
        self._arrivals: list[Observation] = []
        self._subsets: dict[tuple[frozenset[Option], bool], tuple[Archive, int]] = {}
        self._counts: tuple[Space | None, int, Counter[Option]] = None, 0, Counter()

    def __len__(self) -> int:
        return len(self.in_order)

    def admits(self, trial: Observation) -> bool:
        """Say whether a trial belongs here."""
        params = trial.params
        return self.required.items() <= params.items() and all(
            params.get(name, value) == value for name, value in self.pinned.items()
        )

    def add(self, trial: Observation) -> None:
        """Take in a finished trial."""
        self.ranking.add(trial)
        self._arrivals.append(trial)

    def subset(self, values: Point, required: bool = True) -> "Archive":
        """Return the trials with these values and, unless they are ``required``, those without the names."""
        if not values:
            return self
        key = frozenset(values.items()), required
        if key in self._subsets:
            subset, read = self._subsets.pop(key)
        elif required:
            subset, read = Archive(type(self.ranking)(), self.required | values, self.pinned), 0
        else:
            subset, read = Archive(type(self.ranking)(), self.required, self.pinned | values), 0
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

    def sample(self, space: Space, size: int, best: int, among: int | None = None) -> list[Observation]:
        """Return up to ``size`` of the first ``among`` trials, by rank: the ``best`` ones and the latest."""
        count = len(self) if among is None else among
        latest = self.in_order[max(count - size, 0) : count]
        chosen = set(latest)
        if count > size:
            chosen = set(islice(self.ranking.best_first(space, up_to=latest[-1].number), best))
            chosen.update([trial for trial in latest if trial not in chosen][best - size :])
        return self.ranking.sort(chosen - self.ranking.out_of_range(space) or chosen)
