"""Late in a study, searches along the valley in which the best trials lie."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from swarmsamplers.algorithms.base import Array, Indices
from swarmsamplers.core.observations import Observation
from swarmsamplers.core.outcomes import Tier
from swarmsamplers.core.proposals.candidates import CANDIDATES, Candidates
from swarmsamplers.core.proposals.rotation import Rotation
from swarmsamplers.core.strategies.base import Scope, Situation, Strategy

if TYPE_CHECKING:
    from swarmsamplers.core.surrogate.screening import Score, Screen

MAX_AXES = 20  # beyond this, the trials that are modelled are too few for a covariance
MAX_TRIALS = 80  # the best ones, which the valley's own surrogate learns from
# Both are numbers of trials per axis: AFTER must have finished before this strategy is used, and the best
# ELITE give the covariance of its frame.
AFTER, ELITE = 10, 6
# The frame's origin is the mean of the best TOP trials. LENGTHS are the shortest and the longest step, in
# standard deviations.
TOP, LENGTHS = 3, (0.35, 1.35)
MIN_EXTENT = 1e-12  # in a smaller valley, the trials differ by little more than rounding error
UNIT = 0.2  # one standard deviation of the valley's trials has this length in the kernel's inputs


class Valley(Strategy):
    """Moves the floats and long integer ranges in a rotated frame, and keeps the leader's other values."""

    name = "valley"

    def __init__(
        self, situation: Situation, scope: Scope, trials: list[Observation], axes: Indices, rotation: Rotation
    ) -> None:
        super().__init__(situation, scope)
        self._trials, self._axes, self._rotation = trials, axes, rotation

    @classmethod
    def plan(cls, situation: Situation, scope: Scope) -> Strategy | None:
        space, leader = situation.space, scope.leaders[0]
        names = leader.params.keys() - scope.held.keys() - space.enumerated
        free = np.array([name in names for name in space.names])
        size = int(free.sum())
        if (
            not 2 <= size <= MAX_AXES
            or len(scope.incumbents) < AFTER * size
            or scope.front(space) is not None
        ):
            return None
        trials = [t for t in scope.incumbents.best(space, MAX_TRIALS) if t.outcome.tier is Tier.FEASIBLE]
        rows = np.reshape([trial.row(space) for trial in trials], (-1, len(space)))
        held = np.nan_to_num(rows[:, ~free], nan=-1) == np.nan_to_num(leader.row(space)[~free], nan=-1)
        alike, elite = held.all(axis=1) & ~np.isnan(rows[:, free]).any(axis=1), ELITE * size
        if alike.sum() < min(elite, MAX_TRIALS // 2):
            return None
        rotation = Rotation(rows[alike][:elite, free], TOP, LENGTHS)
        if rotation.extent < MIN_EXTENT:
            return None
        return cls(
            situation, scope, [trials[row] for row in np.flatnonzero(alike)], free.nonzero()[0], rotation
        )

    def gain(self, screen: Screen) -> Score:
        return screen.improvement_in_frame(self._trials, self._in_frame)

    def _in_frame(self, rows: Array) -> Array:
        return UNIT * self._rotation.whiten(np.nan_to_num(rows[:, self._axes], nan=0.5))

    def draws(self) -> Iterator[Candidates]:
        yield self.mover.rotated_moves(self._rotation, self._axes, CANDIDATES)
