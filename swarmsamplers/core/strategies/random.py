"""Strategies that make no move, and draw their candidates anywhere."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from swarmsamplers.core.proposals.candidates import CANDIDATES, Candidates
from swarmsamplers.core.strategies.base import Strategy

if TYPE_CHECKING:
    from swarmsamplers.core.surrogate.screening import Score, Screen


class ScreenedStart(Strategy):
    """Takes the most promising of many random points."""

    name = "start"

    def draws(self) -> Iterator[Candidates]:
        stay = self.mover.crossed(Candidates.at(np.tile(self.mover.leader, (CANDIDATES, 1))))
        if self.scope.has_front(self.situation.space):
            self.situation.rng.random(CANDIDATES)
        yield stay.scattered(CANDIDATES, self.situation.rng)


class Random(Strategy):
    """Takes a random point. It ignores the predicted values, which know only the basins that were found."""

    name = "random"

    def gain(self, screen: "Screen") -> "Score":
        return lambda rows: np.zeros(len(rows))

    def draws(self) -> Iterator[Candidates]:
        yield self.mover.crossed(self.mover.moves(CANDIDATES)).scattered(CANDIDATES, self.situation.rng)
