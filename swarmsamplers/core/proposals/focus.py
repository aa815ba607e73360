"""The part of the space that one trial searches."""

from dataclasses import dataclass, field

import numpy as np

from swarmsamplers.algorithms.base import Indices
from swarmsamplers.core.observations import Observation
from swarmsamplers.core.population.archive import Archive
from swarmsamplers.core.proposals.rotation import Rotation
from swarmsamplers.core.space.dimensions import Point, Space


@dataclass(frozen=True)
class Valley:
    """The best trials round the leader, and the frame that they span on some axes."""

    trials: list[Observation]
    axes: Indices
    rotation: Rotation


@dataclass(frozen=True)
class Focus:
    """Where a move goes, whom it follows, and which trials it has to improve on."""

    modelled: Archive  # the trials that the surrogate learns from
    incumbents: Archive  # the trials to improve on
    leaders: list[Observation]  # the first and the second, or many from a front
    held: Point = field(default_factory=dict)  # values that every candidate takes
    stand_ins: list[Observation] = field(default_factory=list)  # for the members that stand elsewhere
    anywhere: float = 0.0  # the share of candidates that are drawn at random
    blind: bool = False  # whether to ignore the predicted values, which know only the basins that were found
    donor: Observation | None = None  # a trial from elsewhere, whose values some candidates borrow
    radius: float | None = None  # how far the focus reaches from its leader, in the unit cube
    valley: Valley | None = None

    @property
    def follows_front(self) -> bool:
        """Whether the leaders were drawn from a Pareto front."""
        return len(self.leaders) > 2

    def contains(self, trial: Observation, space: Space) -> bool:
        """Say whether a trial lies within the focus."""
        if self.radius and np.nansum((trial.row(space) - self.leaders[0].row(space)) ** 2) > self.radius**2:
            return False
        return self.incumbents.admits(trial)


def main_focus(
    archive: Archive, space: Space, pinned: Point, members: int, rng: np.random.Generator
) -> Focus:
    """Follow the best trial that agrees with the ``pinned`` values, and learn from all trials."""
    incumbents = archive.subset(pinned, required=False)
    if not len(incumbents) or incumbents is archive:
        return Focus(archive, archive, archive.ranking.leaders(space, rng), pinned)
    return Focus(
        archive, incumbents, incumbents.ranking.leaders(space, rng), pinned, incumbents.best(space, members)
    )
