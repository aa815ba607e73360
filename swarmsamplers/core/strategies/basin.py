"""When the search has stalled, tries other basins, without forgetting what it has learnt."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from swarmsamplers.core.observations import Observation
from swarmsamplers.core.proposals.candidates import Candidates
from swarmsamplers.core.space.dimensions import Space
from swarmsamplers.core.strategies.base import Scope, Situation, Strategy
from swarmsamplers.core.strategies.leader import Leader
from swarmsamplers.core.strategies.random import Random

if TYPE_CHECKING:
    from swarmsamplers.core.surrogate.screening import Score, Screen

BLIND = 0.4  # the share of these trials that go to a random point
PATIENCE, PATIENCE_PER_PARAMETER = 10, 3  # trials without a new best
CONVERGED = 1e-4  # or the best trials agree to this share of each range
APART = 0.15  # a basin's best trial is this far from every better one, times √parameters
BEST, SAMPLE = 10, 100


class Basin(Leader):
    """Follows a good trial that is far from all better ones, within ``radius`` of it.

    This is Preuss's nearest-better clustering. Basins take turns: one that has had many trials waits.
    """

    name = "basin"

    def __init__(self, situation: Situation, scope: Scope, radius: float) -> None:
        super().__init__(situation, scope)
        self.radius = radius

    @staticmethod
    def applies(situation: Situation, scope: Scope) -> bool:
        return not (situation.starting or scope.has_front(situation.space))

    @classmethod
    def plan(cls, situation: Situation, scope: Scope, chance: float) -> Strategy | None:
        space, members = situation.space, situation.settings.population_size
        size = len(scope.leaders[0].params)
        if not _has_stalled(scope, space, size):
            return None
        trials = scope.incumbents.sample(space, SAMPLE, BEST)
        rows = np.nan_to_num([trial.row(space) for trial in trials], nan=0.5)
        squares = (rows * rows).sum(axis=1)
        distances = np.sqrt(np.abs(squares[:, None] + squares - 2 * rows @ rows.T))
        to_better = np.where(np.tri(len(rows), k=-1, dtype=bool), distances, np.inf).min(axis=1)
        heads = np.flatnonzero(to_better[1:] > APART * size**0.5) + 1
        if not len(heads) or situation.rng.random() < BLIND:
            return Random(situation, scope)
        radii = to_better[heads] / 2
        visits = (distances[heads] < radii[:, None]).sum(axis=1)
        chosen = np.argmin((visits + members) * np.arange(1, len(heads) + 1))
        nearest = [trials[row] for row in distances[heads[chosen]].argsort(kind="stable")[:members]]
        head = trials[heads[chosen]]
        return cls(situation, replace(scope, leaders=[head, head], stand_ins=nearest), float(radii[chosen]))

    def gain(self, screen: "Screen") -> "Score":
        scope = self.scope
        return screen.improvement(scope.modelled, scope.leaders[0], self.contains, self.inflation(), False)[1]

    def contains(self, trial: Observation) -> bool:
        gaps = trial.row(self.situation.space) - self.scope.leaders[0].row(self.situation.space)
        return bool(np.nansum(gaps**2) <= self.radius**2) and super().contains(trial)

    def confined(self, candidates: Candidates) -> Candidates:
        steps = candidates.points - self.mover.leader
        reach = self.radius * self.situation.rng.random((len(steps), 1)) ** 0.5
        lengths = np.maximum(np.linalg.norm(steps, axis=1, keepdims=True), reach)
        candidates.points -= steps * (1 - reach / lengths)
        return candidates


def _has_stalled(scope: Scope, space: Space, size: int) -> bool:
    archive, patience = scope.incumbents, PATIENCE + PATIENCE_PER_PARAMETER * size
    if len(archive) <= patience:
        return False
    if scope.leaders[0].number < archive.in_order[-patience].number:
        return True
    rows = np.nan_to_num([trial.row(space) for trial in archive.best(space, size + 2)], nan=-1)
    return bool(np.abs(rows - rows[0]).max() < CONVERGED)
