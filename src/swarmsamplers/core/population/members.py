"""Folds finished trials into members and leaders, to the same result in any order."""

from bisect import bisect_left, insort
from collections.abc import Iterator
from itertools import islice
from operator import attrgetter

import numpy as np

from swarmsamplers.algorithms.base import Array
from swarmsamplers.core.history import Trial
from swarmsamplers.core.population.ranking import Tier
from swarmsamplers.core.proposals.frame import Flock
from swarmsamplers.core.settings import Settings
from swarmsamplers.core.space.dimensions import Space

SECOND_AMONG = 64  # how far down the ranking the second leader is looked for

_number = attrgetter("number")


class Member:
    """Stands at the best of its trials since its last move of the kind that is always accepted."""

    def __init__(self, trial: Trial) -> None:
        self.at = self.best = trial
        self._since = [trial]
        self._anchor = -1

    def add(self, trial: Trial, always: bool) -> None:
        """Take in one of the member's trials."""
        self.best = min(self.best, trial)
        if trial.number < self._anchor:
            return
        if trial is not self._since[0]:
            insort(self._since, trial, key=_number)
        if always:
            self._anchor = trial.number
            del self._since[: bisect_left(self._since, trial.number, key=_number)]
        self.at = min(self._since) if always else min(self.at, trial)


class Population:
    """The members, and all trials from best to worst and from first to last."""

    def __init__(self, settings: Settings) -> None:
        self.members: dict[int, Member] = {}
        self.ranked: list[Trial] = []
        self.in_order: list[Trial] = []
        self._settings = settings
        self._always = {move.name for move in settings.algorithm.moves if move.acceptance == "always"}
        # What follows holds for one space, and is worked out again when that changes.
        self._space: Space | None = None
        self._positions: dict[Trial, Array] = {}
        self._strays: set[Trial] = set()
        self._unplaced: list[Trial] = []

    def add(self, trial: Trial) -> None:
        """Take in a finished trial. An outside point is offered to the member that its number picks."""
        insort(self.ranked, trial)
        insort(self.in_order, trial, key=_number)
        self._unplaced.append(trial)
        record = trial.record
        index = record.member if record else trial.number % self._settings.population_size
        always = record is not None and record.move in self._always and trial.outcome.tier is not Tier.FAILED
        self.members.setdefault(index, Member(trial)).add(trial, always)

    def strays(self, space: Space) -> set[Trial]:
        """Return the trials that the present ranges have left behind."""
        if space is not self._space:
            self._space, self._positions, self._strays = space, {}, set()
            self._unplaced = list(self.in_order) if space.narrowed else []
        if space.narrowed:
            self._strays.update(trial for trial in self._unplaced if not trial.inside(space))
        self._unplaced.clear()
        return self._strays

    def best_first(self, space: Space) -> Iterator[Trial]:
        """Yield the trials by rank, but the strays last."""
        strays = self.strays(space)
        yield from (trial for trial in self.ranked if trial not in strays)
        yield from (trial for trial in self.ranked if trial in strays)

    def leaders(self, space: Space) -> tuple[Trial, Trial]:
        """Return the best trial, and the best of those that came after a better one."""
        trials = self.best_first(space)
        first = next(trials)
        earliest = first
        for trial in islice(trials, SECOND_AMONG):
            if trial.outcome.tier is Tier.FAILED:
                break
            if trial.number < earliest.number:
                earliest = trial
            elif trial.outcome.rank > earliest.outcome.rank:
                return first, trial
        return first, first

    def flock(self, space: Space, rng: np.random.Generator) -> Flock:
        """Return the members, in the order of their indices, and the leaders as points of the unit cube."""
        members = [member for _, member in sorted(self.members.items())]
        trials = (
            [member.at for member in members] + [member.best for member in members] + [*self.leaders(space)]
        )
        known = self._positions
        self._positions = {t: known[t] if t in known else t.position(space) for t in set(trials)}
        points = np.array([self._positions[trial] for trial in trials])
        missing = np.isnan(points)
        if missing.any():
            points[missing] = rng.random(int(missing.sum()))
        size = len(members)
        velocity = np.zeros((size, len(space)))
        if self._settings.algorithm.has_memory:
            for row, record in enumerate(member.at.record for member in members):
                if record and record.velocity:
                    velocity[row] = space.gather(record.named(record.velocity), 0.0)
        return Flock(points[:size], points[size:-2], velocity, points[-2], points[-1])
