"""What a strategy may look at, and what it provides."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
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
    from swarmsamplers.core.surrogate.costs import CostModel
    from swarmsamplers.core.surrogate.screening import Score, Screen

PATIENCE, PATIENCE_PER_PARAMETER = 10, 3  # the search has stalled after so many trials without a new best,
CONVERGED = 1e-4  # or once its best trials agree to this share of each range


def distances(a: Array, b: Array) -> Array:
    """Return the distance from each row of ``a`` to each row of ``b``."""
    return np.sqrt(np.abs((a * a).sum(axis=1)[:, None] + (b * b).sum(axis=1) - 2 * a @ b.T))


@dataclass(frozen=True)
class Situation:
    """The study as one trial finds it."""

    settings: Settings
    history: History
    population: Population
    screen: Screen | None
    turn: Turn
    rng: np.random.Generator
    clock: tuple[float, float]  # the papers' t and T
    shared: Array  # the random numbers of the trial's iteration
    costs: CostModel | None = None  # if the search weighs cost

    @property
    def space(self) -> Space:
        return self.history.ranges.space


@dataclass(frozen=True)
class Scope:
    """The part of the study within which a strategy works."""

    modelled: Archive  # the trials that the surrogate learns from
    incumbents: Archive  # the trials to improve on
    leaders: list[Observation]  # the first and the second, or many from a front
    held: Point  # values that every candidate takes

    @classmethod
    def of(cls, situation: Situation, modelled: Archive, incumbents: Archive, held: Point) -> Scope:
        """Follow the best of the ``incumbents``."""
        return cls(modelled, incumbents, incumbents.ranking.leaders(situation.space, situation.rng), held)

    def front(self, space: Space) -> Array | None:
        """Return the losses on the Pareto front, if there are several objectives and a feasible trial."""
        ranking = self.incumbents.ranking
        return (
            ranking.front(space).losses
            if isinstance(ranking, ParetoRanking) and ranking.front(space).trials
            else None
        )

    def has_stalled(self, space: Space) -> bool:
        """Say whether a single best trial has stood for long, or the best trials coincide."""
        trials, size = self.incumbents, len(self.leaders[0].params)
        patience = PATIENCE + PATIENCE_PER_PARAMETER * size
        if len(trials) <= patience or self.front(space) is not None:
            return False
        if self.leaders[0].number < trials.in_order[-patience].number:
            return True
        rows = np.nan_to_num([trial.row(space) for trial in trials.best(space, size + 2)], nan=-1)
        return bool(np.abs(rows - rows[0]).max() < CONVERGED)


class Strategy(ABC):
    """One way to search. A guided trial calls :meth:`gain` first, and scores what :meth:`draws` gives."""

    name: ClassVar[str]

    def __init__(self, situation: Situation, scope: Scope) -> None:
        self.situation, self.scope, self.space, self.rng = situation, scope, situation.space, situation.rng

    @classmethod
    def plan(cls, situation: Situation, scope: Scope) -> Strategy | None:
        """Return the strategy for a trial that it is offered, or None to decline it."""
        return cls(situation, scope)

    @abstractmethod
    def gain(self, screen: Screen) -> Score:
        """Return what a candidate is expected to gain."""

    @abstractmethod
    def draws(self) -> Iterator[Candidates]:
        """Yield batches of candidates, for as long as the caller finds nothing untried."""

    def contains(self, trial: Observation) -> bool:
        """Say whether a trial lies where this strategy searches."""
        return self.scope.incumbents.admits(trial)

    def stand_ins(self) -> list[Observation]:
        """Return trials to use in place of the members that lie outside this strategy's region."""
        return self.scope.incumbents.best(self.space, self.situation.settings.population_size)

    @cached_property
    def mover(self) -> Mover:
        """The algorithm's equations, applied to the members and to this scope's leaders."""
        at = self.situation
        flock = at.population.flock(self.space, self.scope.leaders, self.contains, self.stand_ins, self.rng)
        row = at.population.row_of(at.turn.member)
        return Mover(at.settings, self.space, flock, row, at.turn.dive, at.clock, at.shared, self.rng)
