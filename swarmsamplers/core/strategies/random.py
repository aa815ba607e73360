"""When the search has stalled, samples the whole space at random."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from swarmsamplers.core.proposals.candidates import Candidates
from swarmsamplers.core.strategies.base import Scope, Situation, Strategy, distances

if TYPE_CHECKING:
    from swarmsamplers.core.surrogate.screening import Score, Screen


class Random(Strategy):
    """Takes a random point far from any trial. The surrogate knows only the basins that were found."""

    name = "random"

    @classmethod
    def plan(cls, situation: Situation, scope: Scope) -> Strategy | None:
        return cls(situation, scope) if scope.has_stalled(situation.space) else None

    def gain(self, screen: Screen) -> Score:
        tried = np.nan_to_num([t.row(self.space) for t in self.scope.modelled.sample(self.space)], nan=0.5)
        return lambda rows: np.log(distances(np.nan_to_num(rows, nan=0.5), tried).min(axis=1) + 1e-12)

    def draws(self) -> Iterator[Candidates]:
        yield Candidates.anywhere(len(self.space), self.rng)
