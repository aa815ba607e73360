"""The usual strategy with several objectives: a member's move starts from many places on the front."""

from collections.abc import Iterator

import numpy as np

from swarmsamplers.core.proposals.candidates import CANDIDATES, Candidates
from swarmsamplers.core.strategies.base import Strategy

STEP_SHARES = (0.6, 1.3)  # the least and the greatest factor on a step


class Front(Strategy):
    """Takes each candidate's step from one of many leaders, and varies its length."""

    name = "front"

    def draws(self) -> Iterator[Candidates]:
        mover = self.mover
        if not self.situation.screen:
            # Members that follow a front bunch at one end of it, unless single values are varied too.
            yield mover.crossed(mover.moves(1))
        yield self._spread(mover.crossed(mover.moves(CANDIDATES)))

    def _spread(self, candidates: Candidates) -> Candidates:
        space, rng, first, points = (
            self.situation.space,
            self.situation.rng,
            self.mover.leader,
            candidates.points,
        )
        leaders = np.array([trial.position(space) for trial in self.scope.leaders])
        origins = np.where(np.isnan(leaders), first, leaders)[np.arange(len(points)) % len(leaders)]
        shares = np.exp(np.interp(rng.random((len(points), 1)), (0, 1), np.log(STEP_SHARES)))
        moved = np.clip(origins + shares * (points - first), 0, 1)
        same = space.options(points) == space.options(first[None])
        moved[:, space.choices] = np.where(same, origins[:, space.choices], points[:, space.choices])
        candidates.points = moved
        return candidates
