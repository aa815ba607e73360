"""What a strategy may look at, and what it provides."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from swarmsamplers.algorithms.base import Array
from swarmsamplers.core.history import History
from swarmsamplers.core.observations import Observation
from swarmsamplers.core.population.archive import Archive
from swarmsamplers.core.population.members import Population
from swarmsamplers.core.population.pareto import ParetoRanking
from swarmsamplers.core.population.turns import Turn
from swarmsamplers.core.proposals.candidates import Candidates
from swarmsamplers.core.proposals.moves import Mover
from swarmsamplers.core.settings import Settings
from swarmsamplers.core.space.dimensions import Point, Space

if TYPE_CHECKING:  # SciPy is slow to import, and an unguided search does without it
    from swarmsamplers.core.surrogate.screening import Score, Screen

# Factors on the predicted variance. A kernel fitted to few trials predicts too little, so it is raised. Once
# there are GREEDY_AFTER trials, the share GREEDY_SHARE of them lower it instead, and stay near the best.
EXPLORING, GREEDY = 2.5, 0.25
GREEDY_AFTER, GREEDY_SHARE = 25, 0.5


@dataclass(frozen=True)
class Situation:
    """The study as one trial finds it."""

    settings: Settings
    history: History
    population: Population
    screen: "Screen | None"
    turn: Turn
    rng: np.random.Generator
    clock: tuple[float, float]  # the papers' t and T
    shared: Array  # the random numbers of the trial's iteration
    starting: bool

    @property
    def space(self) -> Space:
        return self.history.ranges.space


@dataclass(frozen=True)
class Scope:
    """The part of the study within which a strategy works."""

    modelled: Archive  # the trials that the surrogate learns from
    incumbents: Archive  # the trials to improve on
    leaders: list[Observation]  # the first and the second, or many from a front
    held: Point = field(default_factory=dict)  # values that every candidate takes
    stand_ins: list[Observation] = field(default_factory=list)  # for the members that stand elsewhere

    @classmethod
    def whole(cls, situation: Situation, pinned: Point) -> "Scope":
        """Follow the best trial that agrees with the ``pinned`` values, and learn from all trials."""
        archive, space, rng = situation.population.archive, situation.space, situation.rng
        incumbents = archive.subset(pinned, required=False)
        if not len(incumbents) or incumbents is archive:
            return cls(archive, archive, archive.ranking.leaders(space, rng), pinned)
        stand_ins = incumbents.best(space, situation.settings.population_size)
        return cls(archive, incumbents, incumbents.ranking.leaders(space, rng), pinned, stand_ins)

    def has_front(self, space: Space) -> bool:
        """Say whether there are several objectives, and a feasible trial."""
        ranking = self.incumbents.ranking
        return isinstance(ranking, ParetoRanking) and bool(ranking.front(space).trials)


class Strategy(ABC):
    """One way to search. A guided trial calls :meth:`gain` first, and scores what :meth:`draws` gives."""

    name: ClassVar[str]

    def __init__(self, situation: Situation, scope: Scope) -> None:
        self.situation, self.scope = situation, scope

    @abstractmethod
    def draws(self) -> Iterator[Candidates]:
        """Yield batches of candidates, for as long as the caller finds nothing untried."""

    def gain(self, screen: "Screen") -> "Score":
        """Return what a candidate is expected to gain. With noise, the model may choose another leader."""
        scope, rng = self.scope, self.situation.rng
        if scope.has_front(self.situation.space):
            return screen.volume_gain(scope.modelled, scope.incumbents, scope.leaders[0], rng)
        leader, score = screen.improvement(
            scope.modelled, scope.leaders[0], self.contains, self.inflation(), not scope.held
        )
        self.scope = replace(scope, leaders=[leader, *scope.leaders[1:]])
        return score

    def inflation(self) -> float:
        """Draw the factor on the predicted variance."""
        greedy = len(self.scope.modelled) >= GREEDY_AFTER and self.situation.rng.random() < GREEDY_SHARE
        return GREEDY if greedy else EXPLORING

    def contains(self, trial: Observation) -> bool:
        """Say whether a trial lies where this strategy searches."""
        return self.scope.incumbents.admits(trial)

    def confined(self, candidates: Candidates) -> Candidates:
        """Bring candidates to where this strategy searches."""
        return candidates

    @cached_property
    def mover(self) -> Mover:
        """The algorithm's equations, applied to the members and to this scope's leaders."""
        at, scope = self.situation, self.scope
        flock = at.population.flock(at.space, scope.leaders, scope.stand_ins, self.contains, at.rng)
        row = at.population.row_of(at.turn.member)
        return Mover(at.settings, at.space, flock, row, at.turn.dive, at.clock, at.shared, at.rng)
