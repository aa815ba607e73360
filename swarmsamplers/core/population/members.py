"""Derives each member's position from the finished trials, whatever order they arrive in."""

from bisect import bisect
from collections.abc import Callable
from operator import attrgetter

import numpy as np

from swarmsamplers.core.observations import Observation
from swarmsamplers.core.outcomes import Tier
from swarmsamplers.core.population.archive import Archive
from swarmsamplers.core.population.ranking import Ranking
from swarmsamplers.core.proposals.frame import Flock
from swarmsamplers.core.settings import Settings
from swarmsamplers.core.space.dimensions import Space

_number = attrgetter("number")


class Member:
    """One member's trials by number, with its current and its best trial after each of them."""

    def __init__(self, ranking: Ranking, always_accepted: set[str]) -> None:
        self._ranking, self._always_accepted = ranking, always_accepted
        self._trials: list[Observation] = []
        self._states: list[tuple[Observation, Observation]] = []

    @property
    def current(self) -> Observation:
        """The trial at which the member stands."""
        return self._states[-1][0]

    @property
    def best(self) -> Observation:
        """The member's best trial."""
        return self._states[-1][1]

    def add(self, trial: Observation) -> None:
        """Add one of the member's trials. If it arrives out of order, replay the trials after it."""
        place, beats = bisect(self._trials, trial.number, key=_number), self._ranking.beats
        self._trials.insert(place, trial)
        del self._states[place:]
        for new in self._trials[place:]:
            current, best = self._states[-1] if self._states else (new, new)
            always = new.record and new.record.move in self._always_accepted
            if (always and new.outcome.tier is not Tier.FAILED) or beats(new.outcome, current.outcome):
                current = new
            self._states.append((current, new if beats(new.outcome, best.outcome) else best))


class Population:
    """The members, and the archive of all trials."""

    def __init__(self, settings: Settings, ranking: Ranking) -> None:
        self.members: dict[int, Member] = {}
        self.archive = Archive(ranking)
        self._settings = settings
        self._always = {move.name for move in settings.algorithm.moves if move.acceptance == "always"}

    def add(self, trial: Observation) -> None:
        """Take in a finished trial. An outside point goes to member ``number % population_size``."""
        self.archive.add(trial)
        index = trial.record.member if trial.record else trial.number % self._settings.population_size
        if index not in self.members:
            self.members[index] = Member(self.archive.ranking, self._always)
        self.members[index].add(trial)

    def row_of(self, member: int) -> int:
        """Return a member's row in the flock. A member with no finished trial uses another's row."""
        indices = sorted(self.members)
        return indices.index(member) if member in self.members else member % len(indices)

    def flock(
        self,
        space: Space,
        leaders: list[Observation],
        belongs: Callable[[Observation], bool],
        stand_ins: Callable[[], list[Observation]],
        rng: np.random.Generator,
    ) -> Flock:
        """Return the members, in the order of their indices, and two leaders as points of the unit cube.

        A member's trial that fails the test ``belongs`` is replaced by one of the ``stand_ins``.
        """
        members = [member for _, member in sorted(self.members.items())]
        trials = [member.current for member in members] + [member.best for member in members]
        if not all(map(belongs, trials)):
            others = stand_ins()
            trials = [
                trial if belongs(trial) else others[row % len(members) % len(others)]
                for row, trial in enumerate(trials)
            ]
        trials += leaders[:2]
        points = np.array([trial.position(space) for trial in trials])
        missing = np.isnan(points)
        if missing.any():
            points[missing] = rng.random(int(missing.sum()))
        size = len(members)
        velocity = np.zeros((size, len(space)))
        if self._settings.algorithm.has_memory:
            for row, record in enumerate(member.current.record for member in members):
                if record and record.velocity:
                    velocity[row] = space.gather(record.named(record.velocity), 0.0)
        return Flock(points[:size], points[size:-2], velocity, points[-2], points[-1])
