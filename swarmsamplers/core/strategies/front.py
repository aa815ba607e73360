"""The usual strategy with several objectives: a member's move starts from many places on the front."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from swarmsamplers.core.proposals.candidates import CANDIDATES, Candidates
from swarmsamplers.core.strategies.base import Scope, Situation, Strategy
from swarmsamplers.core.strategies.leader import Leader

if TYPE_CHECKING:
    from swarmsamplers.core.surrogate.screening import Score, Screen

STEP_SHARES = (0.6, 1.3)  # the least and the greatest factor on a step


class Front(Strategy):
    """Applies each candidate's step to one of many leaders on the front, and varies the step's length."""

    name = "front"

    def gain(self, screen: Screen) -> Score:
        front = self.scope.front(self.space)
        assert front is not None
        return screen.volume_gain(self.scope.modelled, self.scope.leaders[0], front, self.rng)

    def draws(self) -> Iterator[Candidates]:
        mover = self.mover
        if not self.situation.screen:
            # Without mutation of single parameters, the members would cluster at one end of the front.
            yield mover.mutated_moves(1)
        yield self._spread(mover.mutated_moves(CANDIDATES))

    def _spread(self, candidates: Candidates) -> Candidates:
        space, rng, first, points = self.space, self.rng, self.mover.leader, candidates.points
        leaders = np.array([trial.position(space) for trial in self.scope.leaders])
        origins = np.where(np.isnan(leaders), first, leaders)[np.arange(len(points)) % len(leaders)]
        shares = np.exp(np.interp(rng.random((len(points), 1)), (0, 1), np.log(STEP_SHARES)))
        moved = np.clip(origins + shares * (points - first), 0, 1)
        same = space.options(points) == space.options(first[None])
        moved[:, space.choices] = np.where(same, origins[:, space.choices], points[:, space.choices])
        candidates.points = moved
        return candidates


def follow(situation: Situation, scope: Scope) -> Strategy:
    """Return the usual strategy within a scope: to follow its front if it has one, and else its leader."""
    return (Leader if scope.front(situation.space) is None else Front)(situation, scope)
